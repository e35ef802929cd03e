//! What holds on any cluster with any queue, checked by brute force from what the commands would show.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fastrand::Rng;
use sluice_model::message::JobVerb;
use sluice_model::{JobId, Timestamp};

use crate::scenario::{Scenario, minutes, seconds};

const SEEDS: u64 = 60;
const LICENCES: u64 = 4;

/// CPUs, thousands of megabytes, and GPUs.
type Amounts = [u64; 3];

#[derive(Clone, Copy)]
struct Ask {
    nodes: usize,
    each: Amounts,
    licences: u64,
    minutes: u64,
}

/// A job that runs or is booked.
struct Use {
    time: Range<Timestamp>,
    nodes: BTreeSet<String>,
    ask: Ask,
}

struct Trial {
    cluster: Scenario,
    random: Rng,
    nodes: BTreeMap<String, Amounts>,
    /// In order of priority.
    jobs: BTreeMap<JobId, Ask>,
}

impl Trial {
    fn new(seed: u64, settings: &str) -> Self {
        Self::with_nodes(2 + seed % 4, seed, settings)
    }

    fn with_nodes(count: u64, seed: u64, settings: &str) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut node = |at| (format!("n{at}"), [2 * random.u64(1..=3), 2 * random.u64(1..=3), random.u64(0..=2)]);
        let nodes: BTreeMap<_, _> = (1..=count).map(&mut node).collect();
        let lines = nodes.iter().map(|(name, [cpus, memory, gpus])| {
            let gres = if *gpus > 0 { format!("Gres=gpu:{gpus}") } else { String::new() };
            format!("NodeName={name} CPUs={cpus} RealMemory={memory}000 {gres}\n")
        });
        let text = format!(
            "SlurmdTimeout=0\nGresTypes=gpu\nLicenses=seat:{LICENCES}\n{settings}\n{}",
            lines.collect::<String>()
        );
        let with_gpus = nodes.iter().filter(|(_, [.., gpus])| *gpus > 0);
        let devices: String = with_gpus
            .map(|(name, [.., gpus])| format!("NodeName={name} Name=gpu File=/dev/gpu[0-{}]\n", gpus - 1))
            .collect();
        Self { cluster: Scenario::with_files(&text, &[("gres.conf", &devices)]), random, nodes, jobs: BTreeMap::new() }
    }

    /// It runs for this part of its limit.
    fn submit(&mut self, percent: u64, more: &str) -> Option<JobId> {
        let random = &mut self.random;
        let mut seldom = |most| if random.u8(..4) == 0 { random.u64(1..=most) } else { 0 };
        let (gpus, licences) = (seldom(2), seldom(LICENCES));
        let each = [random.u64(1..=4), random.u64(1..=3), gpus];
        let ask = Ask { nodes: random.usize(1..=self.nodes.len().min(5)), each, licences, minutes: random.u64(1..=20) };
        let mut words = format!("nodes={} cpus-per-task={} mem={}000 {more}", ask.nodes, each[0], each[1]);
        words += &format!(" time={} runs={}", ask.minutes, (ask.minutes * 60 * percent / 100).max(1));
        words.extend((gpus > 0).then(|| format!(" gres=gpu:{gpus}")));
        words.extend((licences > 0).then(|| format!(" licences=seat:{licences}")));
        let job = self.cluster.try_submit(&words).ok()?;
        self.jobs.insert(job, ask);
        Some(job)
    }

    fn churn(&mut self, more: &[&str]) {
        match self.random.u8(..10) {
            0..6 => {
                let (percent, more) = (self.random.u64(10..=130), more[self.random.usize(..more.len())]);
                self.submit(percent, more);
            }
            6 => {
                if let Some(job) = self.random.choice(self.jobs.keys().copied().collect::<Vec<_>>()) {
                    _ = self.cluster.control(job, JobVerb::Cancel);
                }
            }
            _ => self.cluster.pass(seconds(self.random.u64(1..300))),
        }
        self.jobs.retain(|job, _| self.cluster.jobs(job).first().is_some_and(|view| !view.job.has_ended()));
    }

    fn use_of(&self, job: JobId) -> Option<Use> {
        let (view, ask) = (self.cluster.jobs(job).pop().filter(|view| !view.job.has_ended())?, self.jobs[&job]);
        let (start, nodes) = match view.job.run() {
            Some(run) => (run.started, run.allocation.host_list()),
            None => (view.expected_start?, view.expected_nodes.clone()?),
        };
        Some(Use { time: start..start + minutes(ask.minutes), nodes: nodes.iter().collect(), ask })
    }

    fn waiting(&self) -> Vec<JobId> {
        self.jobs
            .keys()
            .copied()
            .filter(|job| self.cluster.jobs(job).iter().any(|view| view.job.is_pending()))
            .collect()
    }

    /// Whether the job could run from this time on beside all of these.
    fn fits(&self, ask: Ask, now: Timestamp, uses: &[Use]) -> bool {
        let starts =
            uses.iter().map(|it| it.time.start).filter(|start| (now..now + minutes(ask.minutes)).contains(start));
        let moments: Vec<Timestamp> = starts.chain([now]).collect();
        let peak = |amount: &dyn Fn(&Use) -> u64| {
            let at = |moment| uses.iter().filter(|it| it.time.contains(moment)).map(amount).sum::<u64>();
            moments.iter().map(at).max().unwrap_or(0)
        };
        let has_room = |(name, has): &(&String, &Amounts)| {
            (0..3).all(|at| {
                peak(&|it| if it.nodes.contains(*name) { it.ask.each[at] } else { 0 }) + ask.each[at] <= has[at]
            })
        };
        self.nodes.iter().filter(has_room).count() >= ask.nodes
            && peak(&|it| it.ask.licences) + ask.licences <= LICENCES
    }

    fn assert_nothing_is_given_twice(&self, seed: u64) {
        let views: Vec<_> = self.jobs.keys().flat_map(|job| self.cluster.jobs(job)).collect();
        let runs: Vec<_> =
            views.iter().filter(|view| !view.job.has_ended()).filter_map(|view| view.job.run()).collect();
        assert!(runs.iter().map(|run| self.jobs[&run.id.job].licences).sum::<u64>() <= LICENCES, "seed {seed}");
        for (name, [cpus, memory, gpus]) in &self.nodes {
            let on_node = runs.iter().flat_map(|run| run.held().map(move |(_, share)| (run, share)));
            let shares: Vec<_> = on_node.filter(|(_, share)| *share.node == **name).collect();
            let running = shares.iter().filter(|(run, _)| run.suspended_since.is_none());
            let held: Vec<u32> = running.flat_map(|(_, share)| share.cpus.iter()).collect();
            assert_eq!(held.len(), held.iter().collect::<BTreeSet<_>>().len(), "seed {seed}");
            assert!(held.iter().all(|cpu| u64::from(*cpu) < *cpus), "seed {seed}");
            assert!(shares.iter().map(|(_, share)| share.memory.0).sum::<u64>() <= memory * 1000, "seed {seed}");
            let holds = shares.iter().flat_map(|(_, share)| &share.gres);
            assert!(holds.map(|hold| hold.count).sum::<u64>() <= *gpus, "seed {seed}");
        }
    }
}

#[test]
fn nothing_is_given_twice_under_any_policy() {
    let tiers = "PreemptType=preempt/partition_prio\nPartitionName=top Nodes=ALL PriorityTier=2";
    let policies = [
        "SchedulerType=sched/builtin\nPartitionName=top Nodes=ALL".into(),
        format!("{tiers}\nPreemptMode=REQUEUE"),
        format!("{tiers}\nPreemptMode=CANCEL\nPartitionName=DEFAULT GraceTime=30\nPreemptParameters=reclaim_licenses"),
        format!("{tiers}\nPreemptMode=SUSPEND,GANG\nPartitionName=DEFAULT OverSubscribe=FORCE:2"),
    ];
    for seed in 0..SEEDS {
        let mut trial = Trial::new(seed / 4, &policies[seed as usize % policies.len()]);
        for _ in 0..60 {
            trial.churn(&["", "", "partition=top", "partition=top,main"]);
            trial.assert_nothing_is_given_twice(seed);
        }
        trial.cluster.pass(minutes(2000));
        let left: Vec<_> = trial.jobs.keys().flat_map(|job| trial.cluster.jobs(job)).collect();
        assert!(left.iter().all(|view| view.job.has_ended()), "seed {seed}");
    }
}

#[test]
fn no_job_waits_that_could_run_harmlessly() {
    let mut checked = 0;
    for seed in 0..SEEDS {
        let mut trial = Trial::new(seed, "");
        for _ in 0..40 {
            trial.churn(&[""]);
            let waiting = trial.waiting();
            let running = trial.jobs.keys().filter(|job| !waiting.contains(job));
            let mut uses: Vec<Use> = running.filter_map(|job| trial.use_of(*job)).collect();
            for job in waiting {
                assert!(
                    !trial.fits(trial.jobs[&job], trial.cluster.world.now(), &uses),
                    "seed {seed}: job {job} could start"
                );
                uses.extend(trial.use_of(job));
                checked += 1;
            }
        }
    }
    assert!(checked > 1000, "{checked}");
}

#[test]
fn each_job_is_booked_at_the_earliest_time_that_has_room() {
    let mut checked = 0;
    for seed in 0..SEEDS / 10 {
        let mut trial = Trial::with_nodes(4 + seed * 4, seed, "");
        (0..60).for_each(|_| _ = trial.submit(100, ""));
        trial.cluster.pass(seconds(2));
        let waiting = trial.waiting();
        let running = trial.jobs.keys().filter(|job| !waiting.contains(job));
        let mut uses: Vec<Use> = running.filter_map(|job| trial.use_of(*job)).collect();
        for booked in waiting.iter().map(|job| trial.use_of(*job).unwrap()) {
            let ends: BTreeSet<Timestamp> = uses.iter().map(|it| it.time.end).collect();
            let earliest = ends.into_iter().find(|time| trial.fits(booked.ask, *time, &uses));
            assert_eq!(earliest, Some(booked.time.start), "seed {seed}");
            uses.push(booked);
            checked += 1;
        }
    }
    assert!(checked > 150, "{checked}");
}

#[test]
fn with_true_limits_no_expected_start_ever_moves_back() {
    let mut overtaken = 0;
    for seed in 0..SEEDS {
        let (mut trial, mut promised) = (Trial::new(seed, ""), BTreeMap::new());
        for _ in 0..30 {
            let new = trial.submit(100, "");
            let pause = seconds(trial.random.u64(1..120));
            trial.cluster.pass(pause);
            let waiting = trial.waiting();
            overtaken += new.filter(|job| !waiting.contains(job)).map_or(0, |_| waiting.len());
            for (job, start) in trial.jobs.keys().filter_map(|job| Some((*job, trial.use_of(*job)?.time.start))) {
                assert!(promised.insert(job, start).is_none_or(|before| start <= before), "seed {seed}: job {job}");
            }
        }
    }
    assert!(overtaken > 100, "{overtaken}");
}

#[test]
fn a_wide_job_does_not_starve_under_a_stream_of_small_ones() {
    for seed in 0..SEEDS / 4 {
        let (mut cluster, mut random) = (Scenario::with_nodes(4), Rng::with_seed(seed));
        let mut small = |cluster: &mut Scenario| {
            let limit = random.u64(1..=30);
            cluster.submit(&format!("tasks={} time={limit} runs={}", random.u8(1..=3), random.u64(1..=limit * 60)));
        };
        (0..5).for_each(|_| small(&mut cluster));
        let (wide, submitted) = (cluster.submit("nodes=4 exclusive"), cluster.world.now());
        for _ in 0..90 {
            small(&mut cluster);
            cluster.pass(seconds(20));
        }
        assert!(cluster.job(wide).job.run().is_some_and(|run| run.started <= submitted + minutes(30)), "seed {seed}");
    }
}
