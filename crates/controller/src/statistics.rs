//! The figures for `sdiag`. Whoever adds to them holds the lock for a few additions, and for nothing else.

use std::collections::{BTreeMap, VecDeque};
use std::hint::black_box;
use std::mem::{replace, take};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use sluice_core::{Cluster, Stage};
use sluice_model::message::{BackfillStatistics, Calls, JobCounts, PassStatistics, Report, Request, Statistics};
use sluice_model::{Name, Timestamp, Uid};

use crate::context::lock;
use crate::rpc::{self, Kind};

const SECONDS_IN_A_DAY: i64 = 86_400;
const CLOCK_READINGS: usize = 1000;
const WAITING_ORDERS_SHOWN: usize = 25;

/// The orders that wait to be written to one connection, each with its node.
pub(crate) type Backlog = Mutex<VecDeque<(Kind, Name)>>;

pub(crate) struct Recorder {
    tallies: Mutex<Tallies>,
    backlogs: Mutex<Vec<Weak<Backlog>>>,
    clock_latency: Duration,
}

#[derive(Default)]
struct Tallies {
    today: Period,
    lifetime_jobs: JobCounts,
    /// What the round that is under way has taken so far.
    round_time: Duration,
    requests_in_hand: u64,
    by_type: BTreeMap<Kind, Calls>,
    by_user: BTreeMap<Uid, Calls>,
}

/// What starts anew at midnight.
#[derive(Clone, Copy, Default)]
struct Period {
    since: Timestamp,
    jobs: JobCounts,
    passes: PassStatistics,
    backfill: BackfillStatistics,
}

/// A request that is being served. Its time counts when it is dropped.
pub(crate) struct Call<'a> {
    recorder: &'a Recorder,
    kind: Kind,
    user: Uid,
    began: Instant,
}

fn microseconds(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

impl Default for Recorder {
    fn default() -> Self {
        let began = Instant::now();
        (0..CLOCK_READINGS).for_each(|_| _ = black_box(Timestamp::now()));
        let tallies = Tallies { today: Period::new(Timestamp::now()), ..Tallies::default() };
        Self { clock_latency: began.elapsed(), tallies: tallies.into(), backlogs: Mutex::default() }
    }
}

impl Period {
    fn new(since: Timestamp) -> Self {
        Self { since, ..Self::default() }
    }
}

impl Tallies {
    fn add(&mut self, kind: Kind, user: Uid, add: impl Fn(&mut Calls)) {
        add(self.by_type.entry(kind).or_default());
        add(self.by_user.entry(user).or_default());
    }
}

impl Recorder {
    /// A watch or a node's connection lasts for as long as the other end likes, so it is counted and not timed.
    pub fn begin_call(&self, request: &Request, user: Uid) -> Option<Call<'_>> {
        let call = self.begin(rpc::of_request(request)?, user);
        Some(call).filter(|_| matches!(request, Request::Query(_) | Request::Change(..) | Request::KeptChange(..)))
    }

    pub fn begin_report(&self, report: &Report, user: Uid) -> Option<Call<'_>> {
        Some(self.begin(rpc::of_report(report)?, user))
    }

    fn begin(&self, kind: Kind, user: Uid) -> Call<'_> {
        let mut tallies = lock(&self.tallies);
        tallies.add(kind, user, |calls| calls.count += 1);
        tallies.requests_in_hand += 1;
        Call { recorder: self, kind, user, began: Instant::now() }
    }

    pub fn count_registration(&self, user: Uid) {
        lock(&self.tallies).add(rpc::REGISTRATION, user, |calls| calls.count += 1);
    }

    pub fn new_backlog(&self) -> Arc<Backlog> {
        let (backlog, mut backlogs) = (Arc::default(), lock(&self.backlogs));
        if backlogs.len() == backlogs.capacity() {
            backlogs.retain(|earlier| earlier.strong_count() > 0);
            let open = backlogs.len();
            backlogs.reserve(open);
        }
        backlogs.push(Arc::downgrade(&backlog));
        backlog
    }

    /// `Cluster::settle`, with its stages timed.
    pub fn settle(
        &self,
        cluster: &mut Cluster,
        vitals: &crate::vitals::Vitals,
    ) -> sluice_model::message::SchedulerWork {
        let (mut in_order, mut backfill) = (Duration::ZERO, Duration::ZERO);
        let mut current = (Stage::InOrder, Instant::now());
        let mut enter = |stage| {
            let (left, entered) = replace(&mut current, (stage, Instant::now()));
            *if left == Stage::InOrder { &mut in_order } else { &mut backfill } += current.1 - entered;
        };
        cluster.settle_in_stages(&mut enter);
        enter(Stage::InOrder);

        let ((jobs, work), now) = (cluster.take_activity(), Timestamp::now());
        let Tallies { today, lifetime_jobs, round_time, .. } = &mut *self.tallies_at(now);
        today.jobs += jobs;
        *lifetime_jobs += jobs;
        if work.visits > 0 {
            vitals.time(|it| &mut it.passes, in_order);
            today.passes.time.add(microseconds(in_order));
            today.passes.depth.add(work.visits);
            today.passes.queue_length.add(work.queue_length);
        }
        *round_time = if work.queue_length > 0 { *round_time + backfill } else { backfill };
        let rounds = &mut today.backfill;
        rounds.rounds_abandoned += u64::from(work.has_abandoned_round);
        if let Some(round) = work.finished_round {
            vitals.time(|it| &mut it.rounds, *round_time);
            rounds.time.add(microseconds(take(round_time)));
            rounds.depth.add(round.depth);
            rounds.tried.add(round.tried);
            rounds.bookings.add(round.bookings);
            rounds.queue_length.add(work.queue_length);
            rounds.rounds_cut_short += u64::from(round.was_cut_short);
            rounds.last_finished = Some(now);
        }
        work
    }

    pub fn reset(&self) {
        let mut tallies = lock(&self.tallies);
        tallies.today = Period::new(Timestamp::now());
        tallies.by_type.clear();
        tallies.by_user.clear();
    }

    pub fn read(&self, cluster: &Cluster, accounting_backlog: u64) -> Statistics {
        let (taken, waiting) = (Timestamp::now(), self.waiting_orders());
        let tallies = self.tallies_at(taken);
        let Period { since, jobs, passes, backfill } = tallies.today;
        Statistics {
            taken,
            since,
            requests_in_hand: tallies.requests_in_hand,
            jobs,
            lifetime_jobs: tallies.lifetime_jobs,
            pending_jobs: cluster.pending_jobs(),
            running_jobs: cluster.running_jobs(),
            passes,
            backfill,
            clock_latency: microseconds(self.clock_latency),
            calls_by_type: tallies.by_type.iter().map(|(kind, calls)| ((*kind).into(), *calls)).collect(),
            calls_by_user: tallies.by_user.iter().map(|(user, calls)| (*user, *calls)).collect(),
            accounting_backlog,
            ..waiting
        }
    }

    /// Statistics with nothing else in them.
    fn waiting_orders(&self) -> Statistics {
        let (mut counts, mut first) = (BTreeMap::<Kind, u64>::new(), Vec::new());
        for backlog in lock(&self.backlogs).iter().filter_map(Weak::upgrade) {
            for &(kind, ref node) in lock(&backlog).iter() {
                *counts.entry(kind).or_default() += 1;
                first.extend((first.len() < WAITING_ORDERS_SHOWN).then(|| (kind.into(), node.clone())));
            }
        }
        let waiting_orders = counts.into_iter().map(|(kind, count)| (kind.into(), count)).collect();
        Statistics { waiting_orders, first_waiting_orders: first, ..Statistics::default() }
    }

    fn tallies_at(&self, now: Timestamp) -> MutexGuard<'_, Tallies> {
        let midnight = Timestamp::from_seconds(now.seconds() - now.seconds().rem_euclid(SECONDS_IN_A_DAY));
        let mut tallies = lock(&self.tallies);
        if tallies.today.since < midnight {
            tallies.today = Period::new(midnight);
        }
        tallies
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let time = microseconds(self.began.elapsed());
        let mut tallies = lock(&self.recorder.tallies);
        // The rows can have been reset since the call was counted.
        tallies.add(self.kind, self.user, |calls| {
            *calls = Calls { count: calls.count.max(1), total_time: calls.total_time + time };
        });
        tallies.requests_in_hand -= 1;
    }
}
