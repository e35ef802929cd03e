//! Usage, its decay and its reset, and the factors that accounting adds to priorities.

use std::time::Duration;

use crate::scenario::{Scenario, minutes, seconds};

fn two_users(settings: &str) -> Scenario {
    let mut cluster = Scenario::enforcing("limits", 1, settings);
    cluster.account("lab", "").user(1, "lab", "").user(2, "lab", "").acting_as(1);
    cluster
}

fn usage(cluster: &Scenario, name: &str) -> u64 {
    cluster.standing(name).consumption.raw_seconds.round() as u64
}

#[test]
fn usage_counts_up_the_tree_while_a_job_runs_and_outlasts_restarts() {
    let mut cluster = two_users("PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=YEARLY");
    cluster.qos("dear", "usage-factor=1.5");
    cluster.submit("tasks=2 runs=100");
    cluster.acting_as(2).submit("qos=dear runs=100");
    cluster.pass(seconds(40));
    cluster.restart();
    assert_eq!(["user1", "user2", "lab"].map(|name| usage(&cluster, name)), [80, 60, 140]);
    cluster.pass(seconds(200));
    cluster.restart();
    assert_eq!(["user1", "user2", "root"].map(|name| usage(&cluster, name)), [200, 150, 350]);
    cluster.user(1, "lab", "reset").restart();
    assert_eq!(["user1", "user2", "root"].map(|name| usage(&cluster, name)), [0, 150, 150]);
}

#[test]
fn a_running_job_shows_in_the_usage_at_each_period_and_at_its_end() {
    let mut cluster = two_users("PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=YEARLY\nPriorityCalcPeriod=1");
    cluster.submit("runs=100");
    for (wait, shown) in [(50, 0), (20, 60), (40, 100)] {
        cluster.pass(seconds(wait));
        assert_eq!(usage(&cluster, "user1"), shown);
    }
}

#[test]
fn usage_halves_in_a_half_life() {
    let mut cluster = two_users("PriorityDecayHalfLife=60");
    cluster.submit("tasks=4 runs=60");
    cluster.pass(minutes(1));
    let at_first = cluster.standing("lab").consumption.raw_seconds;
    cluster.pass(minutes(60));
    assert!((238.0..240.0).contains(&at_first));
    assert!((cluster.standing("lab").consumption.raw_seconds / at_first - 0.5).abs() < 1e-6);
}

#[test]
fn usage_is_reset_each_period_but_for_a_qos_without_decay() {
    let mut cluster = two_users("PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=DAILY");
    cluster.qos("grant", "flags=NO_DECAY GrpWall=2").submit("qos=grant");
    cluster.pass(minutes(5));
    assert_eq!(usage(&cluster, "user1"), 120);
    // The clock starts at 22:13.
    cluster.pass(Duration::from_hours(2));
    assert_eq!(usage(&cluster, "user1"), 0);
    let job = cluster.submit("qos=grant");
    assert_eq!(cluster.state(job), "QOSGrpWallLimit");
}

#[test]
fn the_less_served_user_goes_first() {
    let mut cluster = two_users("PriorityWeightFairshare=1000");
    cluster.submit("exclusive runs=400");
    let jobs = [cluster.submit("exclusive"), cluster.acting_as(2).submit("exclusive")];
    cluster.pass(seconds(399));
    assert_eq!(jobs.map(|job| cluster.job(job).priority), [500, 1000]);
    cluster.pass(seconds(2));
    assert_eq!(jobs.map(|job| cluster.state(job)), ["Resources", "RUNNING"]);
}

#[test]
fn association_and_qos_priorities_count_against_the_highest() {
    let priority = |flags: &str| {
        let mut cluster = two_users(&format!("PriorityWeightQOS=1000\nPriorityWeightAssoc=100\n{flags}"));
        cluster.qos("normal", "priority=1").qos("fast", "priority=4").account("lab", "priority=2").user(
            2,
            "lab",
            "priority=8",
        );
        let job = cluster.submit("");
        cluster.job(job).priority
    };
    assert_eq!([priority(""), priority("PriorityFlags=NO_NORMAL_QOS,NO_NORMAL_ASSOC")], [275, 1200]);
}
