//! Backfill: starting a job ahead of its turn where that delays no job before it.
//!
//! A round books each waiting job, in order, at the earliest time that the plan has room for it, and starts those that
//! fit now. It is done in slices and keeps its place across inputs. A job that ends meanwhile stays in its plan, so
//! that its room goes to the first in line and not to whoever is next; the following round sees it gone.

mod forecast;
mod openings;
mod plan;
mod preemptable;
mod profile;
mod prospects;
mod quota;
mod round;
mod search;
mod sweep;

use std::time::Duration;

use imbl::OrdMap;
use sluice_config::{Backfill, Pace};
use sluice_model::{JobId, OverSubscribe, Reason, Run, Shared, Timestamp};

pub(crate) use self::openings::Amounts;
pub(crate) use self::plan::{Gauge, Plan, WHOLE, gauge_of};
use self::prospects::Prospects;
use self::round::Round;
use crate::bid::Obstacle;
use crate::party::Party;
use crate::queue::Head;
use crate::{Company, Decision, Holding, NodeIndex, NodeSet, Queue, Site, Wake};

/// The work that fits into about two milliseconds. A unit is a look at one node.
pub const SLICE: u64 = 20_000;
/// A job that can start this much before its booking still takes the booked nodes.
const PUNCTUALITY: Duration = Duration::from_secs(1);
/// After a round the planner rests for about as long as the round took.
const WORK_PER_MILLISECOND: u64 = SLICE / 2;
/// It rests so many times as long after a round that started nothing, or while nothing could start.
const IDLE_REST: u32 = 10;
/// How old the expected starts may get while no job could start anyway.
const REFRESH: Duration = Duration::from_secs(1);

/// When and where a waiting job will start, if the jobs before it use all of their time.
#[derive(Clone, Debug)]
pub struct Estimate {
    pub start: Timestamp,
    /// In order.
    pub nodes: Shared<Vec<NodeIndex>>,
    /// Whether the start is near enough for the nodes to be shown.
    pub is_near: bool,
}

impl Estimate {
    pub(crate) fn is_for(&self, start: Timestamp) -> bool {
        self.start <= start + PUNCTUALITY
    }

    pub(crate) fn has(&self, node: NodeIndex) -> bool {
        self.nodes.binary_search(&node).is_ok()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Planner {
    round: Unshared<Round>,
    /// Something has changed that the round does not know of.
    is_stale: bool,
    /// Of the last round.
    finished: Option<Timestamp>,
    took: Duration,
    was_fruitful: bool,
    pub due: Option<Timestamp>,
    estimates: OrdMap<JobId, Estimate>,
    planned_nodes: Shared<NodeSet>,
}

/// A snapshot goes without it: it is large, changes all the time, and can be made anew.
#[derive(Debug)]
struct Unshared<T>(Option<Box<T>>);

impl<T> Default for Unshared<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for Unshared<T> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl Planner {
    pub fn plan(&mut self) -> Option<&mut Plan> {
        self.round.0.as_mut().map(|round| &mut round.plan)
    }

    pub fn outdate(&mut self) {
        self.is_stale = true;
    }

    /// The order of the queue has changed, so the round's turns no longer hold. Returns whether it had any left.
    pub fn abandon(&mut self) -> bool {
        self.round.0.take().is_some_and(|round| !round.is_finished())
    }

    pub fn note_arrival(&mut self, turn: Head) {
        self.is_stale |= self.round.0.as_mut().is_some_and(|round| round.admit(turn));
    }

    pub fn note_departure(&mut self, job: JobId) {
        self.estimates.remove(&job);
        self.is_stale |= self.round.0.as_mut().is_some_and(|round| round.estimates.remove(&job).is_some());
    }

    pub fn note_start(&mut self, runs: &[Run], site: &Site) {
        let Some(round) = &mut self.round.0 else { return };
        for (run, job) in runs.iter().filter_map(|run| Some((run, site.roster.job(run.id.job)?))) {
            round.plan.add_running(site, Holding::running(run, job.owner().uid));
            self.is_stale |= round.estimates.contains_key(&job.id);
        }
    }

    fn rest(&self, policy: &Backfill) -> Duration {
        policy.interval.min(if self.was_fruitful { self.took } else { self.took * IDLE_REST })
    }

    /// With nothing left to plan. A rest that is due stays so, or a queue that keeps running empty would never let it.
    fn clear(&mut self) {
        let finished = self.finished.filter(|_| !self.took.is_zero());
        *self = Self { finished, took: self.took, was_fruitful: self.was_fruitful, ..Self::default() };
    }

    /// While nothing could start, a round only renews the estimates, and can wait a little.
    fn next_round(&self, site: &Site, policy: &Backfill) -> Option<Timestamp> {
        let shares =
            |it: &crate::Pool| matches!(it.partition.over_subscribe, OverSubscribe::Yes(_) | OverSubscribe::Force(_));
        let could_start = !site.ledger.with_room().is_disjoint(site.ready)
            || site.settings.preemption.is_on()
            || site.settings.only_memory_is_consumed
            || site.pools.iter().any(shares);
        let pause = match policy.pace {
            _ if could_start => self.rest(policy),
            Pace::Live => (self.took * IDLE_REST).min(policy.interval).max(REFRESH),
            Pace::Replay => return None,
        };
        // The clock can have been set back.
        Some(self.finished.filter(|finished| *finished <= site.now).map_or(site.now, |finished| finished + pause))
    }

    /// Returns whether the round has just come to its end.
    fn publish(&mut self, round: &Round, site: &Site, policy: &Backfill) -> bool {
        if !round.is_finished() {
            return false;
        }
        match round.is_complete() {
            true => self.estimates = round.estimates.clone(),
            // The jobs that it has not come to keep to their earlier bookings.
            false => self.estimates.extend(round.estimates.iter().map(|(job, estimate)| (*job, estimate.clone()))),
        }
        self.planned_nodes = round.planned_nodes.clone();
        self.was_fruitful = round.is_fruitful;
        let is_news = self.finished.is_none();
        if is_news {
            self.finished = Some(site.now);
            self.took = match policy.pace {
                Pace::Live => Duration::from_millis(round.work / WORK_PER_MILLISECOND),
                Pace::Replay => Duration::ZERO,
            };
        }
        is_news
    }
}

impl Queue {
    pub fn estimate(&self, job: JobId) -> Option<&Estimate> {
        let of_round = self.planner.round.0.as_ref().and_then(|round| round.estimates.get(&job));
        of_round.or_else(|| self.planner.estimates.get(&job))
    }

    /// Of the last round that came to its end.
    pub fn estimates(&self) -> impl Iterator<Item = (JobId, &Estimate)> {
        self.planner.estimates.iter().map(|(job, estimate)| (*job, estimate))
    }

    /// For a copy of the queue on which something is tried out: its next round begins at once.
    pub fn cut_rest_short(&mut self) {
        (self.planner.finished, self.planner.is_stale) = (None, true);
    }

    /// The jobs whose turn this is. If others were booked after them, they are reminded of their own bookings.
    pub(crate) fn party<'a>(&self, turn: Head, site: &Site<'a>, company: Company<'a>) -> Result<Party<'a>, Obstacle> {
        let class = self.classes.get(&turn.class).ok_or((Wake::Configuration, Reason::None))?;
        let mut party = Party::new(turn.job, &class.lane.partition, class.qos, company, site)?;
        if site.settings.enforcement.stops_at_limit
            && self.first_stopped_in(&class.lane.partition).is_some_and(|it| it < turn)
        {
            return Err((Wake::AnyLimit, Reason::Priority));
        }
        if self.planner.estimates.len() > 1 {
            party.members.iter_mut().flatten().for_each(|bid| bid.booking = self.estimate(bid.job.id).cloned());
        }
        Ok(party)
    }

    /// Whether a job that waits is booked on the node.
    pub fn is_planned(&self, node: NodeIndex) -> bool {
        self.planner.planned_nodes.contains(node)
    }

    /// For when `decide_in_order` has no more. `effort` is how much work it may still do: if that runs out,
    /// `next_due` says so.
    pub fn backfill<'a>(
        &mut self,
        site: &Site<'a>,
        company: &dyn Fn(JobId) -> Company<'a>,
        effort: &mut u64,
    ) -> Option<Decision> {
        let policy = site.settings.backfill.as_ref()?;
        if self.heads.is_empty() && self.deferred.is_empty() {
            self.planner.clear();
            return None;
        }
        let needs_new_round = self.planner.is_stale || self.planner.round.0.is_none();
        if needs_new_round && Prospects::are_enough(site) && !self.could_any_start(site, company) {
            (self.planner.round.0, self.planner.due) = (None, None);
            return None;
        }
        let mut round = self.round_to_work_on(site, policy)?;
        let mut decision = None;
        while decision.is_none() && *effort > 0 && !round.is_finished() {
            let work = round.work;
            decision = round.step(self, site, company, policy);
            *effort = effort.saturating_sub(round.work - work);
        }
        let planner = &mut self.planner;
        if planner.publish(&round, site, policy) {
            self.work.finished_round = Some(round.size(policy));
        }
        planner.due = match (round.is_finished(), planner.is_stale) {
            (false, _) => Some(site.now),
            (true, true) => planner.next_round(site, policy),
            (true, false) => None,
        };
        planner.round.0 = Some(round);
        // Parking a class can have sent the pass in order back to its start.
        decision.or_else(|| self.decide_in_order(site, company))
    }

    fn round_to_work_on(&mut self, site: &Site, policy: &Backfill) -> Option<Box<Round>> {
        let planner = &mut self.planner;
        let is_resting = planner.finished.is_some_and(|it| (it..it + planner.rest(policy)).contains(&site.now));
        let goes_on = planner.finished.is_none() || !planner.is_stale || is_resting;
        if let Some(round) = planner.round.0.take().filter(|_| goes_on) {
            return Some(round);
        }
        planner.due = planner.next_round(site, policy);
        planner.due.filter(|due| *due <= site.now)?;
        (planner.is_stale, planner.finished) = (false, None);
        Some(Box::new(Round::new(self, site)))
    }
}
