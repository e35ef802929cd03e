//! Whom jobs are charged to, who may manage them, and what a QOS lets them do.

use sluice_model::accounting::{
    Account, AdminLevel, Member, RegistryChange, RegistryEntry, RegistryKey, RemoteLicence,
};
use sluice_model::message::{JobEdit, JobVerb, NodeStateEdit};
use sluice_model::{Cause, JobId};

use crate::scenario::{Scenario, seconds};

fn labels(cluster: &Scenario, job: JobId) -> String {
    let job = cluster.job(job).job;
    format!("{} {}", job.request().account.as_deref().unwrap_or("-"), job.qos().map_or("-", |qos| qos.as_str()))
}

#[test]
fn without_slurmdbd_any_account_and_qos_are_accepted() {
    let mut cluster = Scenario::with_nodes(1);
    let (named, plain) = (cluster.submit("account=Any qos=any"), cluster.submit(""));
    assert_eq!([labels(&cluster, named), labels(&cluster, plain)], ["any any", "- -"]);
}

#[test]
fn a_job_needs_an_association_and_one_of_its_qos() {
    let mut cluster = Scenario::enforcing("qos", 1, "");
    cluster.qos("fast", "").account("art", "").account("bio", "qos=fast").user(1, "art", "").user(1, "bio", "");
    assert_eq!(cluster.acting_as(2).try_submit(""), Err(Cause::InvalidAccount));
    assert_eq!(cluster.acting_as(1).try_submit("qos=fast"), Err(Cause::InvalidQos));
    let job = cluster.submit("hold");
    assert_eq!(labels(&cluster, job), "art normal");
    cluster.update(job, &[JobEdit::Account(Some("bio".into()))]).unwrap();
    cluster.restart();
    assert_eq!(labels(&cluster, job), "bio fast");
}

#[test]
fn a_waiting_job_loses_its_qos_and_is_cancelled_with_its_association() {
    let mut cluster = Scenario::enforcing("qos", 1, "");
    cluster.qos("fast", "").account("art", "").user(1, "art", "").acting_as(1);
    let jobs = [cluster.submit("exclusive"), cluster.submit("")];
    cluster.user(1, "art", "qos=fast");
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "InvalidQOS"]);
    let id = cluster.standing("user1").association.id;
    cluster.change_registry(RegistryChange::Remove(RegistryKey::Association(id)));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["CANCELLED", "CANCELLED"]);
}

#[test]
fn jobs_outlast_a_registry_that_is_empty_for_a_while() {
    let mut cluster = Scenario::enforcing("limits", 1, "");
    cluster.account("art", "").user(1, "art", "MaxJobs=1").acting_as(1);
    let jobs = [cluster.submit(""), cluster.submit("")];
    let registry = cluster.registry().clone();
    cluster.world.set_registry(Default::default());
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "InvalidAccount"]);
    cluster.world.set_registry(registry);
    cluster.pass(seconds(1));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "AssocMaxJobsLimit"]);
}

#[test]
fn an_association_that_comes_back_has_the_same_usage_before_and_after_a_restart() {
    let mut cluster = Scenario::enforcing("limits", 1, "");
    cluster.account("art", "").user(1, "art", "").acting_as(1).submit("runs=60");
    let registry = cluster.registry().clone();
    cluster.world.set_registry(Default::default());
    cluster.pass(seconds(90));
    cluster.world.set_registry(registry);
    let before = cluster.standing("user1").consumption.raw_seconds;
    cluster.restart();
    assert_eq!(cluster.standing("user1").consumption.raw_seconds, before);
}

#[test]
fn a_partitions_list_of_accounts_covers_those_beneath_them() {
    let mut cluster = Scenario::enforcing(
        "qos",
        1,
        "EnforcePartLimits=ALL\nPartitionName=side Nodes=ALL AllowAccounts=art DenyQos=fast",
    );
    cluster.qos("fast", "").account("art", "qos=normal,fast").account("sketch", "parent=art").account("bio", "");
    cluster.user(1, "sketch", "").user(1, "bio", "").acting_as(1);
    assert!(cluster.try_submit("partition=side").is_ok());
    assert_eq!(cluster.try_submit("partition=side account=bio"), Err(Cause::InvalidAccount));
    assert_eq!(cluster.try_submit("partition=side qos=fast"), Err(Cause::InvalidQos));
}

#[test]
fn coordinators_operators_and_administrators_each_reach_further() {
    let mut cluster = Scenario::enforcing("associations", 1, "");
    cluster.account("art", "").account("bio", "").user(1, "art", "").user(2, "bio", "");
    let (art, bio) = (cluster.acting_as(1).submit(""), cluster.acting_as(2).submit(""));
    let coordinated = Account { name: "art".into(), coordinators: ["user3".into()].into(), ..Account::default() };
    cluster.put(RegistryEntry::Account(coordinated.into())).acting_as(3);
    assert_eq!([art, bio].map(|job| cluster.control(job, JobVerb::Cancel)), [Ok(()), Err(Cause::AccessDenied)]);

    let member = |admin_level| RegistryEntry::Member(Member { name: "user3".into(), admin_level }.into());
    cluster.put(member(AdminLevel::Operator));
    assert_eq!(cluster.control(bio, JobVerb::Cancel), Ok(()));
    assert_eq!(cluster.set_nodes("n1", NodeStateEdit::Drain), Err(Cause::InvalidUser));
    assert_eq!(cluster.put(member(AdminLevel::Administrator)).set_nodes("n1", NodeStateEdit::Drain), Ok(()));
}

#[test]
fn a_job_runs_under_the_best_of_its_qos_that_has_room() {
    let mut cluster = Scenario::enforcing("limits,qos", 1, "");
    cluster
        .qos("fast", "priority=9 MaxJobs=1")
        .qos("slow", "MaxJobs=1")
        .account("art", "qos=fast,slow")
        .user(1, "art", "");
    let jobs = [(); 3].map(|()| cluster.acting_as(1).submit("qos=slow,fast"));
    assert_eq!(jobs.map(|job| labels(&cluster, job)), ["art fast", "art slow", "art slow,fast"]);
    cluster.control(jobs[1], JobVerb::Cancel).unwrap();
    assert_eq!((cluster.state(jobs[2]), labels(&cluster, jobs[2])), ("RUNNING".into(), "art slow".into()));
}

#[test]
fn a_qos_preempts_those_that_it_lists_each_in_its_own_way() {
    let mut cluster = Scenario::enforcing("qos", 1, "PreemptType=preempt/qos\nPreemptMode=REQUEUE");
    cluster.qos("low", "").qos("spot", "mode=CANCEL grace=30").qos("high", "preempt=low,spot");
    cluster.account("art", "qos=normal,low,spot,high").user(1, "art", "").acting_as(1);
    let victims = [cluster.submit("qos=low tasks=2"), cluster.submit("qos=spot tasks=2")];
    let high = cluster.submit("qos=high tasks=4");
    assert_eq!(cluster.state(high), "Resources");
    cluster.pass(seconds(31));
    assert_eq!(cluster.state(high), "RUNNING");
    assert_eq!((cluster.job(victims[0]).job.restarts, cluster.state(victims[1])), (1, "PREEMPTED".into()));
}

#[test]
fn a_victim_with_a_list_of_qos_does_not_take_its_room_back() {
    let mut cluster = Scenario::enforcing("limits", 1, "PreemptType=preempt/qos\nPreemptMode=REQUEUE");
    cluster.qos("high", "priority=1 preempt=normal MaxJobs=0").qos("top", "preempt=normal");
    cluster.account("art", "").user(1, "art", "").acting_as(1);
    let jobs = [cluster.submit("qos=high,normal tasks=4"), cluster.submit("qos=top,normal tasks=4")];
    assert_eq!((cluster.state(jobs[1]), labels(&cluster, jobs[1])), ("RUNNING".into(), "art top".into()));
    assert_eq!(cluster.job(jobs[0]).job.restarts, 1);
}

#[test]
fn a_suspended_job_of_a_lower_qos_resumes_after_its_preemptor() {
    let mut cluster = Scenario::enforcing("qos", 1, "PreemptType=preempt/qos\nPreemptMode=SUSPEND,GANG");
    cluster.qos("high", "preempt=normal").account("art", "qos=normal,high").user(1, "art", "").acting_as(1);
    let jobs = [cluster.submit("tasks=4"), cluster.submit("qos=high tasks=4 runs=100")];
    cluster.pass(seconds(90));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["SUSPENDED", "RUNNING"]);
    cluster.pass(seconds(20));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "COMPLETED"]);
}

#[test]
fn within_a_qos_only_a_higher_priority_preempts() {
    let settings = "PreemptType=preempt/qos\nPreemptMode=CANCEL\nPriorityWeightAssoc=100";
    let mut cluster = Scenario::enforcing("qos", 1, settings);
    cluster.qos("normal", "within").account("art", "priority=1").user(1, "art", "").user(2, "art", "priority=2");
    let first = [(); 2].map(|()| cluster.acting_as(1).submit("tasks=4"));
    assert_eq!(first.map(|job| cluster.state(job)), ["RUNNING", "Resources"]);
    let higher = cluster.acting_as(2).submit("tasks=4");
    assert_eq!([first[0], higher].map(|job| cluster.state(job)), ["PREEMPTED", "RUNNING"]);
}

#[test]
fn remote_licences_that_are_used_elsewhere_are_not_given_out() {
    let mut cluster = Scenario::enforcing("none", 1, "");
    let licence = |last_consumed| {
        let (name, server, allowed) = ("cad".into(), "flex".into(), [("cluster".into(), 80)].into());
        RegistryEntry::Licence(
            RemoteLicence { name, server, count: 10, last_consumed, allowed, ..RemoteLicence::default() }.into(),
        )
    };
    assert_eq!(cluster.put(licence(3)).try_submit("licences=cad@flex:9"), Err(Cause::InvalidLicences));
    let job = cluster.submit("licences=cad@flex:8");
    assert_eq!(cluster.state(job), "Licenses");
    assert_eq!(cluster.put(licence(2)).state(job), "RUNNING");
}

#[test]
fn a_run_is_billed_by_its_partitions_weights() {
    let settings = "Licenses=cad:4\nAccountingStorageTRES=license/cad\n\
                    PartitionName=dear Nodes=ALL TRESBillingWeights=CPU=2.5,Mem=0.25G,license/cad=3";
    let mut cluster = Scenario::with_nodes_and(1, settings);
    let job = cluster.submit("partition=dear tasks=3 mem=2G licences=cad");
    assert_eq!(cluster.job(job).allocated_tres().unwrap().to_string(), "cpu=3,mem=2G,node=1,billing=11,license/cad=1");
}
