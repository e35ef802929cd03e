use sluice_model::message::{Change, JobVerb, Reply, RequeueScope};
use sluice_model::{Cause, JobId, StepNumber, StepRequest, StepRole};

use crate::scenario::{Scenario, seconds};

fn states(cluster: &Scenario, job: JobId) -> Vec<String> {
    (0..2).map(|offset| cluster.state(format!("{job}+{offset}"))).collect()
}

#[test]
fn no_component_starts_until_all_can_and_all_end_with_the_script() {
    let mut cluster = Scenario::with_nodes(2);
    cluster.submit("on=n2 exclusive runs=10");
    let job = cluster.try_submit("runs=5 : on=n2").unwrap();
    assert_eq!(states(&cluster, job), ["Resources", "Resources"]);
    cluster.restart();
    cluster.pass(seconds(10));
    assert_eq!(states(&cluster, job), ["RUNNING", "RUNNING"]);
    cluster.pass(seconds(5));
    assert_eq!(states(&cluster, job), ["COMPLETED", "COMPLETED"]);
}

#[test]
fn a_component_leaves_another_the_node_that_it_needs() {
    let mut cluster = Scenario::with_nodes(2);
    cluster.try_submit("exclusive : exclusive on=n1").unwrap();
    assert_eq!([cluster.shares(JobId(1)), cluster.shares(JobId(2))], ["n2:4:1", "n1:4:1"]);
}

#[test]
fn components_share_a_node_only_if_they_must() {
    let mut cluster = Scenario::with_nodes(1);
    let job = cluster.try_submit("tasks=1 : tasks=3").unwrap();
    assert_eq!((states(&cluster, job), cluster.node("n1").allocated_cpus), (vec!["RUNNING".into(); 2], 4));
    let never = cluster.try_submit("tasks=2 : tasks=3").unwrap();
    assert_eq!(cluster.state(never), "BadConstraints");
}

#[test]
fn a_held_component_holds_back_the_whole() {
    let mut cluster = Scenario::with_nodes(2);
    let job = cluster.try_submit("tasks=1 : hold").unwrap();
    assert_eq!(states(&cluster, job), ["None", "JobHeldUser"]);
    assert_eq!(cluster.control("1+1", JobVerb::Cancel), Err(Cause::LoneComponent));
    cluster.control("1+1", JobVerb::Release).unwrap();
    assert_eq!(states(&cluster, job), ["RUNNING", "RUNNING"]);
}

#[test]
fn a_requeue_brings_back_a_component_that_was_cancelled_alone() {
    let mut cluster = Scenario::with_nodes(2);
    let job = cluster.try_submit("tasks=1 : tasks=1").unwrap();
    cluster.control("1+1", JobVerb::Cancel).unwrap();
    assert_eq!(states(&cluster, job), ["RUNNING", "CANCELLED"]);
    cluster.control(job, JobVerb::Requeue(RequeueScope::Any, None)).unwrap();
    assert_eq!(states(&cluster, job), ["RUNNING", "RUNNING"]);
}

#[test]
fn one_bad_component_refuses_the_whole() {
    let mut cluster = Scenario::with_nodes(2);
    assert_eq!(cluster.try_submit("tasks=1 : partition=nowhere"), Err(Cause::InvalidPartition));
    assert_eq!(cluster.submit(""), JobId(1));
}

#[test]
fn a_step_has_one_number_in_every_component() {
    let mut cluster = Scenario::with_nodes(2);
    cluster.try_submit("tasks=1 : tasks=1").unwrap();
    let mut create = |job, role| {
        let request = StepRequest { role, overlap: true, ..StepRequest::default() };
        cluster.change(Change::CreateStep(JobId(job), request.into())).map(|reply| match reply {
            Reply::StepCreated(step) => step.number,
            reply => panic!("{reply:?}"),
        })
    };
    assert_eq!(create(2, StepRole::Tasks), Ok(StepNumber::Numbered(0)));
    assert_eq!(create(1, StepRole::Tasks), Ok(StepNumber::Numbered(1)));
    assert_eq!(create(2, StepRole::Joining(1)), Ok(StepNumber::Numbered(1)));
    assert_eq!(create(2, StepRole::Joining(1)), Err(Cause::DuplicateStep));
    assert_eq!(create(2, StepRole::Joining(2)), Err(Cause::InvalidJobId));
}

#[test]
fn to_cancel_a_component_that_is_being_requeued_cancels_all() {
    let mut cluster = Scenario::with_nodes(2);
    let job = cluster.submit("on=n1 : on=n2");
    cluster.world.disconnect("n2");
    cluster.control(job, JobVerb::Requeue(RequeueScope::Any, None)).unwrap();
    cluster.control(format!("{job}+1"), JobVerb::Cancel).unwrap();
    cluster.world.connect_all();
    assert_eq!(states(&cluster, job), ["CANCELLED", "CANCELLED"]);
}

#[test]
fn a_job_can_be_resumed_after_a_component_has_left_the_list() {
    let mut cluster = Scenario::with_nodes_and(2, "MinJobAge=2");
    let job = cluster.submit("on=n1 : on=n2");
    cluster.control(job, JobVerb::Suspend).unwrap();
    cluster.control(format!("{job}+1"), JobVerb::Cancel).unwrap();
    cluster.pass(seconds(10));
    assert_eq!(cluster.jobs(job).len(), 1);
    assert_eq!(cluster.control(job, JobVerb::Resume), Ok(()));
    assert_eq!(cluster.state(job), "RUNNING");
}
