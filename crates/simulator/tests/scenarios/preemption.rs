//! Jobs that make room for others, or take turns with them.

use sluice_model::JobId;
use sluice_model::grammar::Signal;
use sluice_model::message::JobVerb;

use crate::scenario::{Scenario, minutes, seconds};

/// `main` is the lowest tier, under `mid` and `top`.
fn tiers(nodes: u32, settings: &str) -> Scenario {
    Scenario::new(&format!(
        "PreemptType=preempt/partition_prio\n{settings}\nNodeName=n[1-{nodes}] CPUs=4 RealMemory=4000\n\
         PartitionName=mid Nodes=ALL PriorityTier=2\nPartitionName=top Nodes=ALL PriorityTier=3"
    ))
}

fn states<const N: usize>(cluster: &Scenario, jobs: [JobId; N]) -> [String; N] {
    jobs.map(|job| cluster.state(job))
}

#[test]
fn one_wide_job_goes_rather_than_several_narrow_ones() {
    let mut cluster = tiers(6, "PreemptMode=CANCEL");
    let [a, b, c] = [(); 3].map(|()| cluster.submit("exclusive"));
    let wide = cluster.submit("nodes=3 exclusive");
    let urgent = cluster.submit("partition=top nodes=3 exclusive");
    assert_eq!(states(&cluster, [a, b, c, wide, urgent]), ["RUNNING", "RUNNING", "RUNNING", "PREEMPTED", "RUNNING"]);
}

#[test]
fn on_one_node_the_fewest_and_then_the_smallest_go() {
    for (wanted, expected) in [(1, ["RUNNING", "RUNNING", "PREEMPTED"]), (2, ["PREEMPTED", "RUNNING", "RUNNING"])] {
        let mut cluster = tiers(1, "PreemptMode=CANCEL");
        let jobs = [2, 1, 1].map(|cpus| cluster.submit(&format!("cpus-per-task={cpus}")));
        cluster.submit(&format!("partition=top cpus-per-task={wanted}"));
        assert_eq!(states(&cluster, jobs), expected);
    }
}

#[test]
fn the_lowest_tier_goes_first_and_an_equal_never() {
    let mut cluster = tiers(2, "PreemptMode=REQUEUE");
    let (mid, low) = (cluster.submit("partition=mid exclusive"), cluster.submit("exclusive"));
    let top = cluster.submit("partition=top exclusive");
    let equal = cluster.submit("partition=mid exclusive");
    assert_eq!(states(&cluster, [mid, low, top, equal]), ["RUNNING", "Resources", "RUNNING", "Resources"]);
    assert_eq!(cluster.job(low).job.restarts, 1);
}

#[test]
fn nobody_is_preempted_for_a_job_that_could_not_start_anyway() {
    let mut cluster = tiers(2, "PreemptMode=CANCEL");
    let (low, _) = (cluster.submit("exclusive"), cluster.submit("partition=top exclusive"));
    let wide = cluster.submit("partition=top nodes=2 exclusive");
    assert_eq!(states(&cluster, [low, wide]), ["RUNNING", "Resources"]);
}

#[test]
fn a_job_that_cannot_be_requeued_is_cancelled() {
    let mut cluster = tiers(1, "PreemptMode=REQUEUE");
    let low = cluster.submit("exclusive no-requeue");
    cluster.submit("partition=top");
    assert_eq!(cluster.state(low), "PREEMPTED");
}

#[test]
fn a_victim_has_its_grace_time_through_a_restart_and_no_second_is_taken() {
    let mut cluster = tiers(2, "PreemptMode=CANCEL\nPartitionName=DEFAULT GraceTime=120");
    let (spared, victim) = (cluster.submit("exclusive"), cluster.submit("exclusive"));
    let urgent = cluster.submit("partition=top exclusive");
    assert_eq!(cluster.world.signals_to(victim), [Signal::CONT, Signal::TERM]);
    cluster.restart();
    cluster.pass(seconds(119));
    assert_eq!(states(&cluster, [victim, urgent]), ["RUNNING", "Resources"]);
    cluster.pass(seconds(1));
    assert_eq!(states(&cluster, [spared, victim, urgent]), ["RUNNING", "PREEMPTED", "RUNNING"]);
}

#[test]
fn a_young_job_is_exempt_until_its_time_is_up() {
    let mut cluster = tiers(1, "PreemptMode=CANCEL\nPreemptExemptTime=10");
    let low = cluster.submit("exclusive");
    let urgent = cluster.submit("partition=top");
    cluster.pass(seconds(599));
    assert_eq!(states(&cluster, [low, urgent]), ["RUNNING", "Resources"]);
    cluster.pass(seconds(1));
    assert_eq!(states(&cluster, [low, urgent]), ["PREEMPTED", "RUNNING"]);
}

#[test]
fn the_parameters_choose_other_victims() {
    let survivors = |parameters: &str| {
        let mut cluster = tiers(2, &format!("PreemptMode=CANCEL\nLicenses=seat\nPreemptParameters={parameters}"));
        let old = cluster.submit("exclusive licences=seat");
        cluster.pass(seconds(1));
        let young = cluster.submit("partition=mid exclusive");
        cluster.submit(if parameters.contains("licen") {
            "partition=top on=n2 licences=seat"
        } else {
            "partition=top"
        });
        [old, young].map(|job| cluster.state(job) == "RUNNING")
    };
    assert_eq!(survivors("strict_order"), [false, true]);
    assert_eq!(survivors("youngest_first"), [true, false]);
    assert_eq!(survivors("min_exempt_priority=1"), [true, true]);
    assert_eq!(survivors("reclaim_licenses"), [false, false]);
}

#[test]
fn a_suspended_victim_keeps_its_place_and_its_time() {
    let mut cluster = tiers(1, "PreemptMode=SUSPEND,GANG\nMinJobAge=0");
    let (victim, spared) = (cluster.submit("cpus-per-task=3 time=10"), cluster.submit("time=600"));
    let urgent = cluster.submit("partition=top cpus-per-task=2 runs=3600");
    let later = cluster.submit("time=1");
    assert_eq!(states(&cluster, [victim, spared, urgent, later]), ["SUSPENDED", "RUNNING", "RUNNING", "Resources"]);
    cluster.restart();
    cluster.pass(minutes(69));
    assert_eq!(states(&cluster, [victim, urgent, later]), ["RUNNING", "COMPLETED", "Resources"]);
    cluster.pass(minutes(1));
    assert_eq!(states(&cluster, [victim, later]), ["TIMEOUT", "RUNNING"]);
}

#[test]
fn suspending_frees_no_memory() {
    let mut cluster = tiers(1, "PreemptMode=SUSPEND,GANG");
    let low = cluster.submit("cpus-per-task=4 mem=3500");
    let urgent = cluster.submit("partition=top mem=1000");
    assert_eq!(states(&cluster, [low, urgent]), ["RUNNING", "Resources"]);
}

#[test]
fn jobs_that_share_cpus_take_turns() {
    let mut cluster = Scenario::with_nodes_and(1, "PreemptMode=GANG\nPartitionName=DEFAULT OverSubscribe=FORCE:3");
    let jobs = [(); 4].map(|()| cluster.submit("cpus-per-task=4"));
    let running =
        |cluster: &Scenario| jobs.iter().filter(|job| cluster.state(job) == "RUNNING").map(|job| job.0).collect();
    let mut turns: Vec<Vec<u32>> = Vec::new();
    for _ in 0..5 {
        turns.push(running(&cluster));
        cluster.pass(seconds(30));
    }
    assert_eq!(turns, [[1], [2], [3], [1], [2]]);
    assert_eq!(cluster.state(jobs[3]), "Resources");
    cluster.control(jobs[2], JobVerb::Cancel).unwrap();
    assert_eq!(running(&cluster).len(), 1);
}

#[test]
fn a_job_that_shares_goes_where_it_has_the_fewest_to_share_with() {
    let mut cluster = Scenario::with_nodes_and(2, "PartitionName=DEFAULT OverSubscribe=FORCE:4");
    let jobs = [(); 4].map(|()| cluster.submit("cpus-per-task=4"));
    assert_eq!(jobs.map(|job| cluster.shares(job)), ["n1:4:1", "n2:4:1", "n1:4:1", "n2:4:1"]);
}

#[test]
fn a_heterogeneous_job_preempts_for_all_of_its_components_or_for_none() {
    for (mode, expected) in [("CANCEL", "PREEMPTED"), ("SUSPEND,GANG", "SUSPENDED")] {
        let mut cluster = tiers(2, &format!("PreemptMode={mode}"));
        let (low, equal) = (cluster.submit("exclusive"), cluster.submit("partition=top exclusive runs=60"));
        cluster.submit("partition=top exclusive : partition=top exclusive");
        assert_eq!(states(&cluster, [low, equal]), ["RUNNING", "RUNNING"]);
        cluster.pass(seconds(60));
        assert_eq!(states(&cluster, [low, JobId(4)]), [expected, "RUNNING"]);
    }
}

#[test]
fn a_job_is_not_booked_behind_its_victims_and_so_is_not_overtaken() {
    for mode in ["CANCEL", "SUSPEND,GANG"] {
        let mut cluster = tiers(3, &format!("PreemptMode={mode}"));
        let (began, low) = (cluster.world.now(), cluster.submit("exclusive time=600"));
        cluster.submit("partition=top exclusive time=10");
        let wide = cluster.submit("partition=top nodes=3 exclusive time=10");
        let long = cluster.submit("partition=top exclusive time=60");
        let short = cluster.submit("exclusive time=5");
        assert_eq!(states(&cluster, [low, wide, long, short]), ["RUNNING", "Resources", "Priority", "RUNNING"]);
        assert_eq!(cluster.job(wide).expected_start, Some(began + minutes(10)));
        cluster.pass(minutes(10));
        assert_eq!(cluster.state(wide), "RUNNING");
    }
}

#[test]
fn a_forecast_names_the_victims_and_leaves_them_alone() {
    let mut cluster = tiers(1, "PreemptMode=CANCEL");
    let low = cluster.submit("exclusive");
    let request = cluster.submission("partition=top").request;
    let forecast = cluster.world.cluster().forecast(&cluster.caller, request).unwrap();
    assert_eq!((forecast.start, forecast.victims), (cluster.world.now(), vec![low]));
    assert_eq!(cluster.state(low), "RUNNING");
}

#[test]
fn nobody_is_preempted_for_a_licence_unless_the_site_says_so() {
    let mut cluster = tiers(2, "PreemptMode=CANCEL\nLicenses=seat");
    let jobs = ["licences=seat", "partition=top licences=seat"].map(|words| cluster.submit(words));
    cluster.pass(seconds(5));
    assert_eq!(states(&cluster, jobs), ["RUNNING", "Licenses"]);
}

#[test]
fn a_component_preempts_nobody_whose_turn_comes_before_its_own() {
    let mut cluster = tiers(2, "PreemptMode=REQUEUE");
    let low = cluster.submit("nodes=2 exclusive");
    cluster.submit("exclusive : partition=top exclusive on=n2");
    assert_eq!((cluster.state(low), cluster.job(low).job.restarts), ("RUNNING".to_owned(), 0));
}

#[test]
fn a_heterogeneous_job_does_not_take_a_low_tier_s_room_at_a_high_tier_s_turn() {
    let mut cluster = tiers(2, "PreemptMode=REQUEUE");
    let low = cluster.submit("partition=main,mid exclusive : exclusive");
    let high = cluster.submit("partition=mid nodes=2 exclusive");
    assert_eq!(states(&cluster, [low, high]), ["RUNNING", "Resources"]);
    assert_eq!(cluster.job(low).job.restarts, 0);
}
