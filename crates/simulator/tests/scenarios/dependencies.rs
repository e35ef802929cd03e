use sluice_model::Cause;
use sluice_model::message::{JobEdit, JobVerb};

use crate::scenario::{Scenario, minutes, seconds};

#[test]
fn a_dependant_starts_in_the_moment_that_it_may() {
    let mut cluster = Scenario::with_nodes(1);
    cluster.submit("runs=10");
    let next = cluster.submit("after=afterok:1");
    cluster.restart();
    cluster.pass(seconds(10));
    assert_eq!(cluster.job(next).job.run().unwrap().started, cluster.world.now());
}

#[test]
fn a_delay_counts_from_the_start() {
    let mut cluster = Scenario::with_nodes(1);
    cluster.submit("begin=30");
    let delayed = cluster.submit("after=after:1+2");
    cluster.pass(seconds(149));
    assert_eq!(cluster.state(delayed), "Dependency");
    cluster.pass(seconds(1));
    assert_eq!(cluster.state(delayed), "RUNNING");
}

#[test]
fn an_array_is_awaited_as_a_whole_or_by_task() {
    let mut cluster = Scenario::with_nodes(4);
    cluster.submit("array=1-3%1 runs=10");
    let waiting =
        ["afterok:1_1", "after:1", "afterok:1", "afternotok:1"].map(|terms| cluster.submit(&format!("after={terms}")));
    let mut after_ten_seconds = || {
        cluster.pass(seconds(10));
        waiting.map(|job| cluster.state(job))
    };
    assert_eq!(after_ten_seconds(), ["RUNNING", "Dependency", "Dependency", "Dependency"]);
    assert_eq!(after_ten_seconds(), ["RUNNING", "RUNNING", "Dependency", "Dependency"]);
    assert_eq!(after_ten_seconds(), ["RUNNING", "RUNNING", "RUNNING", "DependencyNeverSatisfied"]);
}

#[test]
fn a_task_cancelled_while_it_waited_counts_as_failed() {
    let mut cluster = Scenario::with_nodes(1);
    cluster.submit("array=1-3 hold runs=1");
    let (whole, task) = (cluster.submit("after=afterok:1"), cluster.submit("after=afternotok:1_2"));
    cluster.control("1_2", JobVerb::Cancel).unwrap();
    assert_eq!(cluster.state(task), "RUNNING");
    cluster.control("1", JobVerb::Release).unwrap();
    cluster.pass(seconds(1));
    assert_eq!(cluster.state(whole), "DependencyNeverSatisfied");
}

#[test]
fn corresponding_tasks_are_paired_even_with_those_that_ended_earlier() {
    let mut cluster = Scenario::with_nodes(2);
    cluster.submit("array=1-5%1 runs=10");
    cluster.control("1_2", JobVerb::Cancel).unwrap();
    cluster.pass(seconds(10));
    let paired = cluster.submit("array=1-5 after=aftercorr:1");
    assert_eq!(cluster.tasks(paired), ["1 RUNNING", "2 DependencyNeverSatisfied", "3-5 Dependency"]);
    cluster.pass(seconds(10));
    assert_eq!(cluster.tasks(paired)[2..], ["3 RUNNING", "4-5 Dependency"]);
}

#[test]
fn one_failure_cancels_a_long_chain() {
    let mut cluster = Scenario::with_nodes(1);
    let first = cluster.submit("runs=1 exit=1");
    let last = (0..200).fold(first, |before, _| cluster.submit(&format!("after=afterok:{before} kill-on-invalid-dep")));
    cluster.pass(seconds(1));
    assert_eq!(cluster.state(last), "CANCELLED");
}

#[test]
fn a_job_that_awaits_very_many_hears_of_the_last_success_and_the_first_failure_at_once() {
    let mut cluster = Scenario::with_nodes(1);
    cluster.submit("array=1-200 runs=1");
    let failing = cluster.submit("begin=10 runs=1 exit=1 nice=-1");
    let terms: String = (1..=200).map(|task| format!(":1_{task}")).collect();
    let all = cluster.submit(&format!("after=afterok{terms}"));
    let doomed = cluster.submit(&format!("after=afterok{terms}:{failing}"));
    cluster.pass(seconds(12));
    assert_eq!([cluster.state(all), cluster.state(doomed)], ["Dependency", "DependencyNeverSatisfied"]);
    cluster.pass(seconds(39));
    assert_eq!(cluster.state(all), "RUNNING");
}

#[test]
fn singletons_run_one_at_a_time_in_order() {
    let mut cluster = Scenario::with_nodes(1);
    let jobs = [(); 3].map(|()| cluster.submit("name=nightly after=singleton runs=10"));
    cluster.pass(seconds(10));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["COMPLETED", "RUNNING", "Dependency"]);
}

#[test]
fn a_job_that_is_gone_counts_as_over_but_not_as_a_success() {
    let mut cluster = Scenario::with_nodes(1);
    cluster.submit("runs=1");
    cluster.pass(minutes(6));
    assert_eq!(cluster.try_submit("after=afterok:1"), Err(Cause::Dependency));
    let any = cluster.submit("after=afterany:1");
    assert_eq!(cluster.state(any), "RUNNING");
}

#[test]
fn a_circle_is_refused_however_long() {
    let mut cluster = Scenario::with_nodes(1);
    let first = cluster.submit("array=1-2 hold");
    let last = (0..50).fold(first, |before, _| cluster.submit(&format!("after=afterany:{before}")));
    let back = JobEdit::Dependencies(format!("afterany:{last}").parse().unwrap());
    assert_eq!(cluster.update("1_2", &[back]), Err(Cause::CircularDependency));
    assert_eq!(cluster.tasks(first), ["1-2 JobHeldUser"]);
}

#[test]
fn tasks_with_no_counterpart_follow_the_whole_array() {
    for (exit, expected) in [(0, "RUNNING"), (1, "DependencyNeverSatisfied")] {
        let mut cluster = Scenario::with_nodes(1);
        let first = cluster.submit(&format!("array=0 runs=5 exit={exit}"));
        let second = cluster.submit(&format!("array=0-2 after=aftercorr:{first}"));
        cluster.pass(seconds(5));
        assert_eq!([0, 1, 2].map(|task| cluster.state(format!("{second}_{task}"))), [expected; 3]);
    }
}
