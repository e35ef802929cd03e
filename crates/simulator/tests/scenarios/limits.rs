//! The limits of associations and QOS.

use sluice_model::grammar::TimeLimit;
use sluice_model::message::{Adjustment, Change, JobEdit, JobVerb, Reply, RequeueScope};
use sluice_model::{Cause, JobId};

use crate::scenario::{Scenario, minutes, seconds};

/// Users 1 and 2 are in the account `lab`, which has these limits. User 1 is acting.
fn lab(enforced: &str, nodes: u32, settings: &str, limits: &str) -> Scenario {
    let mut cluster = Scenario::enforcing(enforced, nodes, settings);
    cluster.account("lab", limits).user(1, "lab", "").user(2, "lab", "").acting_as(1);
    cluster
}

#[test]
fn a_job_over_a_group_limit_keeps_no_nodes_and_starts_when_the_limit_allows() {
    let mut cluster = lab("limits", 2, "", "GrpTRES=cpu=6");
    let jobs = ["tasks=4", "tasks=3", "tasks=2"].map(|words| cluster.submit(words));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "AssocGrpCpuLimit", "RUNNING"]);
    cluster.restart();
    cluster.control(jobs[0], JobVerb::Cancel).unwrap();
    assert_eq!(cluster.state(jobs[1]), "RUNNING");
    let last = cluster.submit("tasks=2");
    assert_eq!(cluster.state(last), "AssocGrpCpuLimit");
    assert_eq!(cluster.account("lab", "GrpTRES=cpu=7").state(last), "RUNNING");
}

#[test]
fn the_first_to_set_a_limit_wins() {
    let mut cluster = lab("limits", 4, "PartitionName=gated Nodes=ALL QOS=gate", "MaxTRES=cpu=1");
    cluster.qos("gate", "MaxTRES=cpu=2").qos("wide", "MaxTRES=cpu=3").qos("vip", "MaxTRES=cpu=3 flags=OVER_PART_QOS");
    for (words, state) in [
        ("tasks=2", "AssocMaxCpuPerJobLimit"),
        ("tasks=2 partition=gated", "RUNNING"),
        ("tasks=3 qos=wide", "RUNNING"),
        ("tasks=3 qos=wide partition=gated", "QOSMaxCpuPerJobLimit"),
        ("tasks=3 qos=vip partition=gated", "RUNNING"),
    ] {
        let job = cluster.submit(words);
        assert_eq!(cluster.state(job), state, "{words}");
    }
}

#[test]
fn an_account_that_is_moved_takes_its_jobs_along() {
    let mut cluster = lab("limits", 1, "", "");
    let first = cluster.submit("");
    cluster.account("faculty", "GrpJobs=1").account("lab", "parent=faculty");
    let second = cluster.submit("");
    assert_eq!([first, second].map(|job| cluster.state(job)), ["RUNNING", "AssocGrpJobsLimit"]);
}

#[test]
fn what_a_job_would_get_counts_and_not_only_what_it_asks_for() {
    let mut cluster = lab("limits", 4, "", "MaxTRES=cpu=3,node=2");
    let (whole, range) = (cluster.submit("exclusive"), cluster.submit("nodes=1-4"));
    assert_eq!(cluster.state(whole), "AssocMaxCpuPerJobLimit");
    assert_eq!(cluster.job(range).node_count(), 2);
}

#[test]
fn jobs_that_share_a_node_count_it_once() {
    let mut cluster = lab("limits", 2, "", "GrpTRES=node=1");
    let jobs = ["on=n2 tasks=2", "tasks=2", ""].map(|words| cluster.submit(words));
    assert_eq!(cluster.shares(jobs[1]), "n2:2:2");
    assert_eq!(cluster.state(jobs[2]), "AssocGrpNodeLimit");
}

#[test]
fn the_tasks_of_an_array_and_the_components_of_a_job_each_count() {
    let mut cluster = lab("limits", 2, "", "MaxJobs=2 MaxSubmit=5");
    assert_eq!(cluster.try_submit("array=1-6"), Err(Cause::AccountingPolicy));
    let array = cluster.submit("array=1-3 runs=60");
    assert_eq!(cluster.tasks(array), ["1 RUNNING", "2 RUNNING", "3 AssocMaxJobsLimit"]);
    cluster.pass(seconds(61));

    let mut pair = cluster.submission("");
    pair.components = vec![pair.request.clone()];
    let Ok(Reply::Submitted(pair)) = cluster.change(Change::Submit(pair.into())) else { panic!("refused") };
    assert_eq!(cluster.state(pair), "AssocMaxJobsLimit");
    cluster.pass(seconds(61));
    assert_eq!(cluster.state(pair), "RUNNING");
}

#[test]
fn deny_on_limit_refuses_only_what_could_never_run() {
    let mut cluster = lab("limits", 2, "", "");
    cluster.qos("normal", "flags=DENY_ON_LIMIT GrpTRES=cpu=4 MinTRES=cpu=2 MaxTRESMins=cpu=40");
    for words in ["tasks=5", "tasks=1", "tasks=2 time=21"] {
        assert_eq!(cluster.try_submit(words), Err(Cause::AccountingPolicy), "{words}");
    }
    let jobs = [cluster.submit("tasks=4"), cluster.submit("tasks=4")];
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "QOSGrpCpuLimit"]);
    assert_eq!(cluster.job(jobs[0]).time_limit, TimeLimit::minutes(10));
}

#[test]
fn a_time_limit_comes_from_the_limits_and_only_an_operator_lifts_it() {
    let mut cluster = lab("limits", 1, "", "MaxWall=30 MaxTRESMins=cpu=40");
    let jobs = ["", "tasks=2 time=25 time-min=5", "time=31"].map(|words| cluster.submit(words));
    assert_eq!(jobs.map(|job| cluster.job(job).time_limit), [30, 20, 31].map(TimeLimit::minutes));
    let longer = [JobEdit::TimeLimit(Adjustment::Set(TimeLimit::minutes(50)))];
    cluster.update(jobs[2], &longer).unwrap();
    assert_eq!(cluster.state(jobs[2]), "AssocMaxWallDurationPerJobLimit");
    cluster.acting_as(0).update(jobs[2], &longer).unwrap();
    assert_eq!(cluster.state(jobs[2]), "RUNNING");
}

#[test]
fn flags_and_factors_of_a_qos_stretch_other_limits() {
    let mut cluster = lab("limits", 4, "PartitionName=short Nodes=ALL MaxTime=10 MaxNodes=1", "MaxTRES=cpu=2");
    cluster.qos("long", "flags=PARTITION_TIME_LIMIT,PARTITION_MAX_NODES").qos("double", "limit-factor=2");
    cluster.qos("quarter", "flags=RELATIVE MaxTRES=cpu=25");
    for (words, state) in [
        ("partition=short time=20", "PartitionTimeLimit"),
        ("partition=short time=20 nodes=2 qos=long", "RUNNING"),
        ("tasks=4 qos=double", "RUNNING"),
        ("tasks=4 qos=quarter", "RUNNING"),
        ("tasks=5 qos=quarter", "QOSMaxCpuPerJobLimit"),
    ] {
        let job = cluster.submit(words);
        assert_eq!(cluster.state(job), state, "{words}");
    }
}

#[test]
fn a_used_up_budget_ends_jobs_unless_it_is_kept_safely() {
    let settings = "PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=YEARLY";
    let mut cluster = lab("limits", 1, settings, "GrpTRESMins=cpu=100");
    let job = cluster.submit("tasks=4 time=60");
    cluster.pass(minutes(24));
    cluster.restart();
    assert_eq!(cluster.state(job), "RUNNING");
    cluster.pass(seconds(61));
    let next = cluster.submit("time=1");
    assert_eq!([job, next].map(|job| cluster.state(job)), ["TIMEOUT", "AssocGrpCPUMinutesLimit"]);
    assert_eq!(cluster.account("lab", "reset").state(next), "RUNNING");

    let mut cluster = lab("safe", 2, settings, "GrpTRESMins=cpu=100");
    let jobs = ["tasks=2 time=30", "tasks=2 time=21", "tasks=2 time=20"].map(|words| cluster.submit(words));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "AssocGrpCPUMinutesLimit", "RUNNING"]);
    cluster.account("lab", "GrpTRESMins=cpu=1").pass(minutes(10));
    assert_eq!(cluster.state(jobs[0]), "RUNNING");
}

#[test]
fn a_running_job_ends_at_a_limit_on_its_minutes_that_was_lowered() {
    let mut cluster = lab("limits", 1, "", "");
    let job = cluster.submit("tasks=2 time=60");
    cluster.account("lab", "MaxTRESMins=cpu=20").pass(minutes(9));
    assert_eq!(cluster.state(job), "RUNNING");
    cluster.pass(minutes(1));
    assert_eq!(cluster.state(job), "TIMEOUT");
}

#[test]
fn a_limit_on_run_minutes_eases_as_time_passes() {
    let mut cluster = lab("limits", 1, "", "GrpTRESRunMins=cpu=100");
    let jobs = [cluster.submit("time=60"), cluster.submit("time=60")];
    cluster.pass(minutes(19));
    assert_eq!(cluster.state(jobs[1]), "AssocGrpCPURunMinutesLimit");
    cluster.pass(minutes(6));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "RUNNING"]);
}

#[test]
fn only_so_many_jobs_gain_priority_by_age() {
    let mut cluster = lab("limits", 1, "PriorityWeightAge=1000\nPriorityMaxAge=100", "MaxJobsAccrue=1");
    let [_, first, second] = [(); 3].map(|()| cluster.submit("exclusive"));
    let has_aged = |cluster: &Scenario, job: JobId| cluster.job(job).priority > 1;
    cluster.pass(minutes(20));
    cluster.restart();
    assert_eq!([has_aged(&cluster, first), has_aged(&cluster, second)], [true, false]);
    cluster.control(first, JobVerb::Cancel).unwrap();
    cluster.pass(minutes(10));
    assert!((50..=100).contains(&cluster.job(second).priority));
}

#[test]
fn with_assoc_limit_stop_no_job_passes_one_that_waits_for_a_limit() {
    let mut cluster = lab("limits", 1, "SchedulerParameters=assoc_limit_stop", "MaxJobs=1");
    let jobs = [cluster.submit(""), cluster.submit(""), cluster.acting_as(2).submit("")];
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "AssocMaxJobsLimit", "Priority"]);
    cluster.acting_as(1).control(jobs[1], JobVerb::Cancel).unwrap();
    assert_eq!(cluster.state(jobs[2]), "RUNNING");
}

#[test]
fn what_an_operator_lets_pass_survives_a_new_name_but_not_a_move() {
    let mut cluster = Scenario::enforcing("limits,qos", 1, "");
    cluster.qos("short", "MaxWall=5").account("art", "qos=normal,short MaxTRES=cpu=1 MaxWall=10").user(1, "art", "");
    let jobs = [(); 2].map(|()| cluster.acting_as(1).submit("hold"));
    let lifted = [JobEdit::TimeLimit(Adjustment::Set(TimeLimit::minutes(50))), JobEdit::Tasks(2)];
    for (job, edit) in jobs.into_iter().zip([JobEdit::Name("new".into()), JobEdit::Qos(Some("short".into()))]) {
        cluster.acting_as(0).update(job, &lifted).unwrap();
        cluster.acting_as(1).update(job, &[edit]).unwrap();
        cluster.control(job, sluice_model::message::JobVerb::Release).unwrap();
    }
    assert_eq!(jobs.map(|job| cluster.state(job)), ["RUNNING", "QOSMaxWallDurationPerJobLimit"]);
}

#[test]
fn a_job_that_has_ended_is_requeued_only_within_the_limit_on_submissions() {
    let mut cluster = lab("limits", 1, "", "MaxSubmit=1");
    let ended = cluster.submit("runs=5");
    cluster.pass(seconds(10));
    let running = cluster.submit("runs=20");
    let requeue = || JobVerb::Requeue(RequeueScope::Any, None);
    assert_eq!(cluster.control(ended, requeue()), Err(Cause::AccountingPolicy));
    cluster.pass(seconds(30));
    cluster.control(ended, requeue()).unwrap();
    assert_eq!(cluster.control(running, requeue()), Err(Cause::AccountingPolicy));
}
