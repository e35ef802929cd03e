use bstr::ByteSlice;
use sluice_model::derived::TaskListLength;
use sluice_model::grammar::{Megabytes, TaskSet, TimeLimit};
use sluice_model::message::{Demand, JobView, PartitionView};
use sluice_model::{
    ArrayPart, ArrayTasks, BlobId, Gid, Job, JobId, JobKind, JobRequest, JobSpec, MemoryRule, Partition, Phase, Reason,
    Uid, User,
};

use super::*;

const NOW: Timestamp = Timestamp::from_seconds(1_000_000);

fn waiting(request: JobRequest) -> JobView {
    let owner = User { uid: Uid(5), gid: Gid(6), name: "ada".into(), group_name: "lab".into(), groups: Vec::new() };
    let kind = JobKind::Batch { script: BlobId::default(), environment: BlobId::default() };
    let job = Job {
        buffer: None,
        id: JobId(7),
        spec: JobSpec { owner: owner.into(), kind: kind.into(), request }.into(),
        phase: Phase::Pending,
        array: Some(ArrayPart { array: JobId(7), tasks: ArrayTasks::Many(TaskSet::from(1..=9)) }),
        hold: None,
        awaited: None,
        trail: Default::default(),
        submitted: NOW,
        eligible: None,
        restarts: 0,
        arrival: 0,
        component: None,
        last_exit: None,
        accrual: None,
    };
    let (memory, total_memory) = (None, Megabytes(0));
    JobView {
        expected_nodes: None,
        preemptable_from: None,
        gres: None,
        requested_tres: Default::default(),
        job: job.into(),
        array: None,
        reason: Reason::Resources,
        priority: 1,
        priorities: Default::default(),
        time_limit: TimeLimit::minutes(10),
        demand: Demand {
            min_nodes: 1,
            nodes: 2,
            tasks: 2,
            cpus: 2,
            cpus_per_task: 1,
            min_cpus_per_node: 1,
            memory,
            total_memory,
        },
        may_requeue: true,
        expected_start: None,
        awaited_arrays: Vec::new(),
        partition_sharing: None,
    }
}

fn shown(request: JobRequest, layout: Layout) -> Vec<u8> {
    let style = Style { layout, details: false, times: TimeFormat::standard(), now: NOW };
    job::record(&waiting(request), &style, TaskListLength::Usual).as_bytes().into()
}

fn elaborate() -> JobRequest {
    let mut request = JobRequest {
        name: b"caf\xe9"[..].into(),
        comment: Some("a b".into()),
        kill_on_invalid_dependency: Some(true),
        mail_types: "END".parse().ok(),
        ..JobRequest::default()
    };
    let resources = request.resources.make_mut();
    (resources.nodes, resources.spread) = ("2-4".parse().ok(), true);
    request
}

#[test]
fn some_lines_of_a_job_appear_only_when_set() {
    let (plain, full) = (shown(JobRequest::default(), Layout::Lines), shown(elaborate(), Layout::Lines));
    for line in ["Comment=a b ", "KillOInInvalidDependent=Yes,SpreadJob=Yes", "MailUser=ada MailType=END"] {
        assert!(full.contains_str(format!("\n   {line}\n")), "{line}");
    }
    assert_eq!(plain.lines().count() + 3, full.lines().count());
    assert!(plain.contains_str(" NumNodes=2 ") && full.contains_str(" NumNodes=2-4 "));
}

#[test]
fn one_line_has_the_same_pairs_and_the_users_bytes() {
    let line = shown(elaborate(), Layout::OneLine);
    assert!(line.starts_with(b"JobId=7 ArrayJobId=7 ArrayTaskId=1-9 JobName=caf\xe9 UserId=ada(5) GroupId=lab(6) "));
    assert_eq!(line, shown(elaborate(), Layout::Lines).replace("\n   ", " "));
}

#[test]
fn a_partition_names_the_list_and_the_memory_rule_that_count() {
    let mut partition = Partition::new("short".into());
    partition.accounts.deny = vec!["x".into(), "y".into()];
    partition.default_memory = Some(MemoryRule::PerCpu(Megabytes(2048)));
    let view = PartitionView { partition: partition.into(), cpus: 0, tres: Default::default() };
    let record = partition::record(&view, Layout::Lines);
    for line in
        ["AllowGroups=ALL DenyAccounts=x,y AllowQos=ALL", "Nodes=(null)", "DefMemPerCPU=2048 MaxMemPerNode=UNLIMITED"]
    {
        assert!(record.as_bytes().contains_str(format!("\n   {line}\n")), "{line}");
    }
}
