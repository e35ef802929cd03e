//! What scheduling costs on large clusters and long queues, counted in slices of work and in rounds.

use std::time::Duration;

use sluice_core::Cluster;
use sluice_model::message::{Change, JobFilter, JobVerb, NodeStateEdit, Reply};
use sluice_model::{JobId, Nonce, ReceiptId, Timestamp};
use sluice_simulator::caller;

use crate::scenario::{Scenario, minutes, seconds};

/// The core alone, without the emulated nodes and the audits that cost as much as the cluster is large.
struct Bare {
    scenario: Scenario,
    cluster: Cluster,
    now: Timestamp,
}

impl Bare {
    fn with_nodes(count: u32, settings: &str) -> Self {
        let scenario = Scenario::with_nodes_and(count, &format!("SlurmdTimeout=0\n{settings}"));
        Self { cluster: scenario.world.cluster().clone(), now: scenario.world.now(), scenario }
    }

    fn submit(&mut self, words: &str) -> JobId {
        let (root, submission) = (caller(0), self.scenario.submission(words));
        let receipt = ReceiptId(root.uid(), Nonce::default());
        let reply = self.cluster.change(receipt, &root, Change::Submit(submission.into()));
        self.cluster.discard_receipt(receipt);
        let Reply::Submitted(job) = reply else { panic!("{reply:?}") };
        job
    }

    /// Returns how many slices it took until there was nothing more to do for the moment.
    fn settle(&mut self) -> usize {
        let mut is_busy = || {
            self.cluster.settle();
            self.cluster.next_due().is_some_and(|due| due <= self.now)
        };
        1 + std::iter::repeat_with(&mut is_busy).take_while(|is_busy| *is_busy).count()
    }

    fn pass(&mut self, duration: Duration) {
        self.now = self.now + duration;
        self.cluster.advance(self.now);
    }

    /// How many jobs wait, and how many of them are booked.
    fn waiting(&self) -> (usize, usize) {
        let (root, all) = (caller(0), JobFilter::default());
        let views = self.cluster.list_jobs(&root, &all).unwrap();
        let starts: Vec<_> = views.filter(|view| view.job.is_pending()).map(|view| view.expected_start).collect();
        (starts.len(), starts.iter().flatten().count())
    }

    /// A job on every node, one that waits for them all, and so many of all sorts behind it.
    fn fill(&mut self, nodes: u32, jobs: u32) {
        self.submit(&format!("nodes={nodes} exclusive time=60"));
        self.submit(&format!("nodes={nodes} exclusive time=60"));
        for turn in 0..jobs {
            let shape = match turn % 4 {
                0 => format!("nodes={} exclusive", 1 + turn % 7),
                1 => format!("tasks={}", 1 + turn % 9),
                _ => format!("cpus-per-task={} mem={}00", 1 + turn % 3, 1 + turn % 11),
            };
            self.submit(&format!("{shape} time={}", 10 + turn % 97));
        }
    }
}

#[test]
fn a_plan_costs_about_the_same_on_ten_times_the_nodes_and_then_nothing() {
    let slices = [200, 2000].map(|nodes| {
        let mut bare = Bare::with_nodes(nodes, "");
        bare.fill(nodes, 1000);
        let slices = bare.settle();
        assert_eq!(bare.waiting(), (1001, 1001));

        bare.cluster.take_activity();
        bare.pass(minutes(10));
        assert_eq!(bare.settle(), 1);
        assert!(bare.cluster.next_due().is_none_or(|due| due > bare.now + minutes(10)));
        bare.submit("nodes=3 time=5");
        assert_eq!((bare.settle(), bare.waiting()), (1, (1002, 1002)));
        assert!(bare.cluster.take_activity().1.finished_round.is_none());
        slices
    });
    // One look at each node for each job would take 100 slices on the larger.
    assert!(slices[1] <= slices[0] * 2 && slices[1] < 25, "{slices:?}");
}

#[test]
fn a_gap_on_many_nodes_is_filled_without_a_look_at_each_for_each_job() {
    let mut bare = Bare::with_nodes(2000, "");
    bare.submit("exclusive time=60");
    bare.submit("nodes=2000 exclusive time=60");
    (0..300).for_each(|_| _ = bare.submit("time=30"));
    let slices = bare.settle();
    assert_eq!(bare.waiting(), (1, 1));
    assert!(slices < 12, "{slices}");
}

#[test]
fn a_large_plan_keeps_to_a_day_but_for_the_first_job_of_a_partition() {
    let booked = |parameters: &str| {
        let mut bare = Bare::with_nodes(2, &format!("PartitionName=other Nodes=ALL\nSchedulerParameters={parameters}"));
        (0..56).for_each(|_| _ = bare.submit("nodes=2 exclusive time=60"));
        (0..2).for_each(|_| _ = bare.submit("partition=other time=60"));
        bare.settle();
        bare.waiting().1
    };
    let cases = ["bf_node_space_size=100", "bf_node_space_size=2", "bf_node_space_size=2,bf_window=9999"];
    assert_eq!(cases.map(booked), [50 + 1, 24 + 1, 55 + 2]);
}

#[test]
fn a_job_is_booked_around_a_reservation_of_most_nodes() {
    let mut cluster = Scenario::with_nodes(40);
    cluster.submit("nodes=40 exclusive time=60");
    cluster.try_reserve("most", "nodes=n[1-38] start=70").unwrap();
    let jobs = ["nodes=2", "nodes=3"].map(|nodes| cluster.submit(&format!("{nodes} exclusive time=30")));
    cluster.pass(seconds(1));
    let expected = |job| cluster.job(job).expected_start.unwrap().since(cluster.world.now()) + seconds(1);
    assert_eq!(jobs.map(expected), [minutes(60), minutes(130)]);
}

#[test]
fn a_job_that_was_known_to_fit_is_judged_anew_when_a_node_goes() {
    let mut cluster = Scenario::with_nodes(2);
    let running = cluster.submit("exclusive time=60");
    let wide = cluster.submit("nodes=2 exclusive time=60");
    assert_eq!(cluster.state(wide), "Resources");
    cluster.set_nodes("n2", NodeStateEdit::Drain).unwrap();
    let narrow = cluster.submit("time=600");
    cluster.control(running, JobVerb::Cancel).unwrap();
    assert_eq!(cluster.state(narrow), "RUNNING");
}
