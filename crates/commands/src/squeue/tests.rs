use std::collections::HashMap;
use std::convert::Infallible;
use std::time::Duration;

use sluice_model::TresKind::{Billing, Cpu, Memory, Node};
use sluice_model::accounting::Bill;
use sluice_model::grammar::{Megabytes, TaskSet, TimeLimit};
use sluice_model::message::{Demand, JobView};
use sluice_model::{
    Allocation, ArrayPart, ArrayTasks, BlobId, Gid, Hold, JobId, JobKind, JobRequest, JobSpec, JobState, NodeShare,
    Phase, Reason, Run, RunId, Uid, User,
};

use super::*;
use crate::columns::Style;

const NOW: Timestamp = Timestamp::from_seconds(1_000_000);

fn pending(id: u32, reason: Reason) -> JobView {
    let owner =
        User { uid: Uid(5001), gid: Gid(5001), name: "ada".into(), group_name: "lab".into(), groups: Vec::new() };
    let mut request =
        JobRequest { name: "solve".into(), partitions: vec!["main".into()].into(), ..JobRequest::default() };
    request.launch.work_dir = "/home/ada".into();
    let kind = JobKind::Batch { script: BlobId::default(), environment: BlobId::default() };
    let job = Job {
        buffer: None,
        id: JobId(id),
        spec: JobSpec { owner: owner.into(), kind: kind.into(), request }.into(),
        phase: Phase::Pending,
        array: None,
        hold: None,
        awaited: None,
        trail: Default::default(),
        submitted: NOW,
        eligible: None,
        restarts: 0,
        arrival: id.into(),
        component: None,
        last_exit: None,
        accrual: None,
    };
    JobView {
        expected_nodes: None,
        preemptable_from: None,
        gres: None,
        requested_tres: Default::default(),
        job: job.into(),
        array: None,
        reason,
        priority: 1,
        priorities: Default::default(),
        time_limit: TimeLimit::minutes(10),
        demand: Demand {
            min_nodes: 1,
            nodes: 1,
            tasks: 1,
            cpus: 1,
            cpus_per_task: 1,
            min_cpus_per_node: 1,
            memory: None,
            total_memory: Megabytes(0),
        },
        may_requeue: true,
        expected_start: None,
        awaited_arrays: Vec::new(),
        partition_sharing: None,
    }
}

fn running(id: u32, seconds: u64) -> JobView {
    let share = |node: &str| NodeShare {
        node: node.into(),
        cpus: TaskSet::from(0..=1),
        usable_cpus: 2,
        memory: Megabytes(512),
        tasks: 1,
        ..NodeShare::default()
    };
    let nodes = vec![share("n1"), share("n2")];
    let mut view = pending(id, Reason::None);
    let allocation = Allocation { nodes, cpus_per_task: 2, ..Allocation::default() };
    let (run, started) = (RunId { job: JobId(id), serial: 1 }, NOW.minus(Duration::from_secs(seconds)));
    let tres = [(Cpu, 4), (Memory, 1024), (Node, 2), (Billing, 4)].into_iter().collect();
    let bill = Bill { tres, ..Bill::default() }.into();
    let run = Run { time_limit: view.time_limit, bill, ..Run::new(run, "main".into(), allocation.into(), started) };
    view.job.make_mut().phase = Phase::Running(Box::new(run));
    view
}

fn in_array(mut view: JobView, tasks: &str) -> JobView {
    let tasks = tasks.parse().map_or_else(|_| ArrayTasks::Many(tasks.parse().expect("a task list")), ArrayTasks::One);
    view.job.make_mut().array = Some(ArrayPart { array: JobId(7), tasks });
    view
}

fn options(args: &[&str]) -> Result<Options, Failure> {
    Options::parse(args.iter().map(OsString::from).collect())
}

fn squeue(args: &[&str], views: &[JobView]) -> String {
    let options = options(args).expect("valid options");
    let (layout, order) = arrangement(&options, &job_columns::CATALOG, "job").expect("a valid format");
    let filter = options.filter().expect("a filter that can match");
    let context = Context { now: NOW, ..Context::new(&options, &"test".into()) };
    let mut rows = jobs::rows(views.iter().cloned().map(Box::new).collect(), &options, context);
    if options.splits_partitions {
        rows = jobs::split_by_partition(rows, &filter.partitions, &HashMap::from([("urgent".into(), 5)]));
    }
    let (mut text, mut line) = (Vec::new(), Vec::new());
    let mut print = |row: &jobs::JobRow| {
        layout.write_row(row, &Style::default(), &mut line);
        text.extend_from_slice(&line);
        Ok::<_, Infallible>(())
    };
    for row in jobs::sorted(&rows, &order) {
        let Ok(()) = if options.unfolds_arrays() { row.unfold(&mut print) } else { print(row) };
    }
    Text::from(text).to_string()
}

#[test]
fn waiting_jobs_come_first_and_then_those_that_started_last() {
    let views = [running(1, 65), running(2, 5), pending(3, Reason::Resources), pending(4, Reason::Priority)];
    let expected = [
        "                 4      main    solve      ada PD       0:00      1 (Priority)\n",
        "                 3      main    solve      ada PD       0:00      1 (Resources)\n",
        "                 2      main    solve      ada  R       0:05      2 n[1-2]\n",
        "                 1      main    solve      ada  R       1:05      2 n[1-2]\n",
    ];
    assert_eq!(squeue(&[], &views), expected.concat());
    assert_eq!(squeue(&["-o%i %L", "-S-S"], &views), "2 9:55\n1 8:55\n3 10:00\n4 10:00\n");
}

#[test]
fn the_waiting_records_of_an_array_share_a_line() {
    let views = [
        in_array(pending(7, Reason::Resources), "2-3,5"),
        in_array(running(8, 0), "1"),
        in_array(pending(9, Reason::Held(Hold::User)), "4"),
    ];
    assert_eq!(squeue(&["-o%i %A %r", "-Si"], &views), "7_1 8 None\n7_[2-5] 7 Resources,JobHeldUser\n");
    assert_eq!(squeue(&["-r", "-o%i", "-Si"], &views), "7_1\n7_4\n7_2\n7_3\n7_5\n");
}

#[test]
fn patterns_are_expanded_on_request() {
    let views = [in_array(running(8, 0), "1")];
    let fields = "-OStdOut:|,StdErr:|,tres-alloc:";
    assert_eq!(squeue(&[fields], &views), "/home/ada/slurm-%A_%a.out|(null)|cpu=4,mem=1G,node=2,billing=4\n");
    assert_eq!(squeue(&["--expand-patterns", "-OStdOut:"], &views), "/home/ada/slurm-7_1.out\n");
}

#[test]
fn priority_lists_a_job_in_each_partition_and_puts_the_higher_tier_first() {
    let mut view = pending(1, Reason::Resources);
    view.job.make_mut().spec.make_mut().request.partitions = vec!["main".into(), "urgent".into()].into();
    assert_eq!(squeue(&["-o%P"], &[view.clone()]), "main,urgent\n");
    view.priorities = [("main".into(), 9), ("urgent".into(), 4)].into();
    assert_eq!(squeue(&["-o%P,%Q", "-P", "-S-p"], &[view]), "urgent,4\nmain,9\n");
}

#[test]
fn an_empty_list_matches_no_job_and_start_means_pending() {
    let filter = |args| options(args).expect("valid options").filter();
    assert_eq!(filter(&["-j", ""]), None);
    assert_eq!(filter(&["--start"]).map(|filter| filter.states), Some(vec![JobState::Pending]));
}

#[test]
fn bad_options_get_the_messages_of_slurm() {
    for (args, message) in [
        (&["-j", "1,abc"][..], "Invalid job id: abc"),
        (&["-s", "2"], "Invalid job_step id: 2.??"),
        (&["-tsleepy"], "Invalid job state specified: sleepy"),
        (&["-j", "2", "3"], "Unrecognized option: 3"),
        (&["-o%i", "-Oname"], "-O (--Format) is incompatible with -o (--format)"),
        (&["-l", "-o%i"], "mutually exclusive"),
        (&["-i0"], "--iterate=0"),
    ] {
        let failure = options(args).err().map(|failure| failure.to_string()).unwrap_or_default();
        assert!(failure.contains(message), "{args:?}: {failure}");
    }
}
