use sluice_model::message::{Change, JobFilter, JobVerb, NodeStateEdit};
use sluice_model::{CpuUse, StepRequest};

use crate::scenario::{Scenario, minutes, resources, seconds};

#[test]
fn with_no_kill_a_job_goes_on_until_it_loses_the_node_of_its_script() {
    let mut cluster = Scenario::with_nodes_and(4, "SlurmdTimeout=10\nReturnToService=1\nEpilog=/bin/true");
    let job = cluster.submit("nodes=4 no-kill no-requeue");
    for (words, outlives_nodes) in
        [("nodes=1 on=n2", true), ("nodes=4", true), ("nodes=4", false), ("nodes=1 on=n3", false)]
    {
        let step = StepRequest {
            resources: resources(words),
            cpu_use: CpuUse::Exact,
            overlap: true,
            outlives_nodes,
            ..Default::default()
        };
        cluster.change(Change::CreateStep(job, step.into())).unwrap();
    }
    cluster.world.disconnect("n2");
    cluster.pass(seconds(10));
    assert_eq!((cluster.state(job), cluster.shares(job)), ("RUNNING".into(), "n1:1:1 n3:1:1 n4:1:1".into()));
    let filter = JobFilter::default();
    let steps = cluster.world.cluster().list_steps(&cluster.caller, &filter).unwrap();
    assert_eq!(steps.filter_map(|view| view.step.id.number.numbered()).collect::<Vec<_>>(), [1, 3]);

    cluster.world.reboot("n4");
    cluster.restart();
    assert_eq!((cluster.shares(job), cluster.node("n2").state().complete()), ("n1:1:1 n3:1:1".into(), "idle".into()));
    cluster.set_nodes("n1", NodeStateEdit::Down).unwrap();
    cluster.pass(minutes(1));
    assert_eq!(cluster.state(job), "NODE_FAIL");
}

#[test]
fn with_no_kill_an_allocation_ends_with_its_last_node() {
    let mut cluster = Scenario::with_nodes(2);
    let job = cluster.submit("attended nodes=2 no-kill");
    cluster.set_nodes("n1", NodeStateEdit::Down).unwrap();
    assert_eq!(cluster.shares(job), "n2:1:1");
    cluster.set_nodes("n2", NodeStateEdit::Down).unwrap();
    assert_eq!(cluster.state(job), "NODE_FAIL");
}

/// A job on `n1` stays completing, as its node is cut off.
fn with_a_completing_job(settings: &str) -> Scenario {
    let mut cluster = Scenario::new(&format!(
        "CompleteWait=30\n{settings}\nNodeName=n[1-4] CPUs=4 RealMemory=4000\nPartitionName=own Nodes=n[1-2]\n\
         PartitionName=near Nodes=n[2-3]\nPartitionName=far Nodes=n4"
    ));
    cluster.change(Change::DeletePartition("main".into())).unwrap();
    let job = cluster.submit("partition=own on=n1");
    cluster.world.disconnect("n1");
    cluster.control(job, JobVerb::Cancel).unwrap();
    cluster
}

#[test]
fn no_job_starts_for_complete_wait_or_until_the_completing_job_is_gone() {
    let mut cluster = with_a_completing_job("");
    let job = cluster.submit("partition=far");
    cluster.pass(seconds(29));
    assert_eq!(cluster.state(job), "Resources");
    cluster.pass(seconds(1));
    assert_eq!(cluster.state(job), "RUNNING");

    let mut cluster = with_a_completing_job("");
    let job = cluster.submit("partition=far");
    cluster.world.connect_all();
    cluster.pass(seconds(1));
    assert_eq!(cluster.state(job), "RUNNING");
}

#[test]
fn reduce_completing_frag_holds_only_the_partitions_that_overlap() {
    let mut cluster = with_a_completing_job("SchedulerParameters=reduce_completing_frag");
    let jobs = ["own", "near", "far"].map(|name| cluster.submit(&format!("partition={name}")));
    assert_eq!(jobs.map(|job| cluster.job(job).job.is_pending()), [true, true, false]);
    cluster.pass(seconds(30));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING"; 3]);
}

#[test]
fn inactive_limit_ends_an_allocation_whose_command_is_out_of_reach() {
    let mut cluster = Scenario::with_nodes_and(1, "InactiveLimit=20\nPartitionName=roots Nodes=ALL RootOnly=YES");
    let jobs = ["attended", "attended partition=roots", ""].map(|words| cluster.submit(words));
    cluster.restart();
    cluster.pass(seconds(19));
    assert_eq!(jobs.map(|job| cluster.job(job).job.has_ended()), [false; 3]);
    cluster.pass(seconds(2));
    assert_eq!(jobs.map(|job| cluster.job(job).job.has_ended()), [true, false, false]);
}
