//! One walk through the queue in order of priority, in which each job starts or is booked.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Bound;
use std::time::Duration;

use imbl::OrdMap;
use sluice_config::Backfill;
use sluice_model::message::RoundSize;
use sluice_model::{JobId, Reason, Run, Shared, Timestamp};

use super::preemptable::Preemptable;
use super::prospects::Prospects;
use super::quota::Quota;
use super::{Estimate, Plan, search};
use crate::party::Party;
use crate::queue::{ClassId, Head, Lane};
use crate::{Company, Decision, Holding, NodeSet, Queue, Site, Wake};

/// A visit costs about as much as a look at so many nodes, before it looks at any.
const WORK_OF_A_VISIT: u64 = 50;
/// What it costs to enter a node, or a running job's share of one, in a new plan.
const WORK_OF_AN_ENTRY: u64 = 4;
/// What it costs to see whether preempting one more job would help.
const WORK_OF_A_VICTIM: u64 = 10;
/// A round that has done so much, and is out of date, books no more: it only starts what still can start.
const WORK_BEFORE_HURRYING: u64 = 10_000_000;
/// Slurm's `bf_window`. Where the site sets none, a node shows as planned if it is booked within this time.
const USUAL_WINDOW: Duration = Duration::from_hours(24);

#[derive(Debug)]
pub(super) struct Round {
    pub plan: Plan,
    preemptable: Preemptable,
    /// The next job of each class that still has one to visit.
    turns: BinaryHeap<Reverse<Head>>,
    classes: BTreeMap<ClassId, Course>,
    /// The last in order of the jobs that were booked.
    last_booked: Option<Head>,
    booked_nodes: u64,
    quota: Quota,
    /// Only where a round may stop short.
    prospects: Option<Prospects>,
    pub estimates: OrdMap<JobId, Estimate>,
    pub planned_nodes: Shared<NodeSet>,
    pub work: u64,
    /// It has started a job, or made room for one.
    pub is_fruitful: bool,
    /// The turns that it took, and those of them in which it looked for room.
    turns_taken: u64,
    visits: u64,
}

/// How far the round has got with a class.
#[derive(Clone, Copy, Debug, Default)]
struct Course {
    has_turn: bool,
    /// None of its jobs can start or be booked in this round.
    is_over: bool,
    /// The start of its last booking. The next job cannot have an earlier one.
    not_before: Option<Timestamp>,
    bookings: u64,
}

enum Visit {
    Decided(Decision),
    Booked,
    ClassIsOver,
}

impl Round {
    pub fn new(queue: &Queue, site: &Site) -> Self {
        let turns: BinaryHeap<_> =
            queue.heads.values().flatten().chain(&queue.deferred).copied().map(Reverse).collect();
        let running = site.roster.holders(None).filter_map(|job| job.run()).map(|run| run.allocation.nodes.len());
        Self {
            plan: Plan::new(site),
            preemptable: Preemptable::new(site),
            classes: turns.iter().map(|turn| (turn.0.class, Course { has_turn: true, ..Course::default() })).collect(),
            work: (turns.len() + running.sum::<usize>() + site.inventory.specs().len()) as u64 * WORK_OF_AN_ENTRY,
            prospects: Prospects::are_enough(site).then(|| Prospects::new(turns.clone())),
            turns,
            last_booked: None,
            booked_nodes: 0,
            quota: Quota::default(),
            estimates: OrdMap::new(),
            planned_nodes: site.inventory.no_nodes().into(),
            is_fruitful: false,
            turns_taken: 0,
            visits: 0,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.is_complete() || self.prospects.as_ref().is_some_and(Prospects::are_gone)
    }

    /// Whether every job has had its turn.
    pub fn is_complete(&self) -> bool {
        self.turns.is_empty()
    }

    fn give_turn(&mut self, turn: Head) {
        let course = self.classes.entry(turn.class).or_default();
        course.has_turn = true;
        self.turns.push(Reverse(turn));
        if let Some(prospects) = self.prospects.as_mut().filter(|_| course.not_before.is_none()) {
            prospects.add(turn);
        }
    }

    pub fn size(&self, policy: &Backfill) -> RoundSize {
        let was_cut_short = self.quota.is_spent(policy);
        RoundSize { depth: self.turns_taken, tried: self.visits, bookings: self.plan.bookings(), was_cut_short }
    }

    /// Gives a new job a turn. Returns whether it should have come before a job that is booked already.
    pub fn admit(&mut self, turn: Head) -> bool {
        let course = self.classes.entry(turn.class).or_default();
        if !course.has_turn && !course.is_over {
            self.give_turn(turn);
        }
        self.last_booked.is_some_and(|last| turn < last)
    }

    pub fn make_way_for(&mut self, tier: u16, site: &Site) {
        self.work += self.preemptable.make_way_for(tier, &mut self.plan, site);
    }

    /// Drops the next turn, and the rest of its class with it.
    pub fn skip(&mut self) {
        self.turns.pop();
    }

    /// Visits one job. One that starts keeps its turn, as it may be an array with more tasks.
    pub fn step<'a>(
        &mut self,
        queue: &mut Queue,
        site: &Site<'a>,
        company: &dyn Fn(JobId) -> Company<'a>,
        policy: &Backfill,
    ) -> Option<Decision> {
        self.work += WORK_OF_A_VISIT;
        if let Some(prospects) = self.prospects.as_mut().filter(|prospects| !prospects.have_hope()) {
            prospects.examine_next(|turn| queue.could_start(turn, site, company, Some(&mut self.plan)));
            return None;
        }
        let Reverse(turn) = self.turns.pop()?;
        self.prospects.iter_mut().for_each(|prospects| prospects.pass(turn));
        self.turns_taken += 1;
        let mut next = queue.turn_from(Bound::Included(turn), turn.class, site.settings);
        let mut decision = None;
        if next == Some(turn) {
            match self.visit(turn, queue, site, company, policy) {
                Visit::Decided(decided) => decision = Some(decided),
                Visit::Booked => next = queue.turn_from(Bound::Excluded(turn), turn.class, site.settings),
                Visit::ClassIsOver => (next, self.classes.entry(turn.class).or_default().is_over) = (None, true),
            }
        }
        self.classes.entry(turn.class).or_default().has_turn = false;
        next.into_iter().for_each(|next| self.give_turn(next));
        decision
    }

    fn visit<'a>(
        &mut self,
        turn: Head,
        queue: &mut Queue,
        site: &Site<'a>,
        company: &dyn Fn(JobId) -> Company<'a>,
        policy: &Backfill,
    ) -> Visit {
        let (Some(class), Some(job)) = (queue.classes.get(&turn.class), site.roster.job(turn.job)) else {
            return Visit::ClassIsOver;
        };
        let (lane, mut is_parked) = (class.lane.clone(), class.is_parked());
        if !class.can_be_planned() || !self.quota.may_test(job, &lane, policy) {
            return Visit::ClassIsOver;
        }
        self.visits += 1;
        self.make_way_for(turn.tier(), site);
        let party = match queue.party(turn, site, company(turn.job)) {
            Ok(party) => party,
            Err(obstacle) => {
                queue.park(turn.class, obstacle);
                return Visit::ClassIsOver;
            }
        };
        let is_first = self.classes.get(&turn.class).is_none_or(|course| course.not_before.is_none());
        if is_first && let Some(decision) = self.start(&party, queue, site) {
            return Visit::Decided(decision);
        }
        // The first job of a partition has to be booked, or it could starve.
        let hurries = queue.planner.is_stale && self.work > WORK_BEFORE_HURRYING && self.quota.has_booked_in(&lane);
        let may_book = self.quota.may_book(&lane, policy) && !hurries;
        queue.mind_patience(&party, site);
        // The pass in order may have stopped short of this class, and so not have found why it waits. Finding out
        // costs a placement. For a plain job, a booking shows as well that only other jobs are in its way.
        let is_unjudged = is_first && !is_parked && may_book;
        let is_plain =
            site.calendar.is_empty() && party.alone().is_some() && !party.lacks_licences(site) && !party.is_limited();
        if is_unjudged && !is_plain {
            is_parked = park_if_hindered(turn, &party, queue, site);
        }
        let bookings = self.plan.bookings();
        let can_be_planned = queue.classes.get(&turn.class).is_some_and(|class| class.can_be_planned());
        let visit = if policy.one_booking_per_job && self.estimates.contains_key(&turn.job) {
            Visit::Booked
        } else if may_book && can_be_planned && queue.may_hold_room(turn, &party, site) {
            self.book(turn, &lane, &party, site, policy)
        } else {
            Visit::ClassIsOver
        };
        if is_unjudged && is_plain && self.plan.bookings() == bookings {
            is_parked = park_if_hindered(turn, &party, queue, site);
        }
        if !is_parked {
            self.quota.note_waiting(job, &lane, policy);
        }
        visit
    }

    fn start<'a>(&mut self, party: &Party<'a>, queue: &mut Queue, site: &Site<'a>) -> Option<Decision> {
        if site.settings.preemption.is_on() {
            self.work += site.ready.count_ones(..) as u64 + self.preemptable.count() * WORK_OF_A_VICTIM;
        }
        let mut decision = match search::start(party, site, &mut self.plan, &mut self.work) {
            Some(runs) => Decision::Start(runs),
            None => queue.try_preempting(party, site, |until| {
                let mut unbooked = site.ready.clone();
                let is_booked = |node: &usize| self.plan.next_booking(*node, site.now).is_some_and(|it| it < until);
                site.ready.ones().filter(is_booked).for_each(|node| unbooked.remove(node));
                unbooked
            })?,
        };
        self.is_fruitful = true;
        if let Decision::Start(runs) = &mut decision {
            queue.restraint.forget(party.leader());
            for run in runs {
                run.is_backfilled = true;
                self.plan.add_running(site, Holding::running(run, party.members[0][0].shape.user));
            }
        }
        Some(decision)
    }

    fn book<'a>(&mut self, turn: Head, lane: &Lane, party: &Party<'a>, site: &Site<'a>, policy: &Backfill) -> Visit {
        let horizon = self.horizon(lane, party, site, policy);
        let bookings = if party.copies > 1 { party.copies.min(policy.max_booked_per_array.into()) } else { 1 };
        // No room is kept for more of a class's jobs than its limits would let run at once.
        let places = party.bids().map(|bid| bid.places_left(site).unwrap_or(u64::MAX)).max().unwrap_or(0);
        for _ in 0..bookings {
            let course = self.classes.entry(turn.class).or_default();
            course.bookings += 1;
            if course.bookings > places {
                return Visit::ClassIsOver;
            }
            let times = course.not_before.unwrap_or(site.now).max(site.now)..=site.now + horizon;
            let Some(runs) = search::book(party, site, &mut self.plan, times, &mut self.work) else {
                return Visit::ClassIsOver;
            };
            course.not_before = runs.first().map(|run| run.started);
            self.last_booked = self.last_booked.max(Some(turn));
            runs.iter().for_each(|run| self.note_booking(run, site, policy));
            self.quota.note_booking(lane);
            if !self.quota.may_book(lane, policy) {
                break;
            }
        }
        if bookings < party.copies { Visit::ClassIsOver } else { Visit::Booked }
    }

    /// How far ahead the party can be booked.
    fn horizon<'a>(&self, lane: &Lane, party: &Party<'a>, site: &Site<'a>, policy: &Backfill) -> Duration {
        match policy.window {
            Some(window) => window,
            // The first job of a partition has to be booked, or it could starve.
            None if self.booked_nodes >= u64::from(policy.large_plan) && self.quota.has_booked_in(lane) => USUAL_WINDOW,
            // Unless the site asks for it, licences are not kept for a job that waits for one without a time limit.
            None if !policy.books_licences && party.lacks_licences(site) => Run::UNLIMITED / 2,
            None => Run::UNLIMITED,
        }
    }

    fn note_booking(&mut self, run: &Run, site: &Site, policy: &Backfill) {
        let nodes: Vec<_> = run.held().filter_map(|(_, share)| site.inventory.find(&share.node)).collect();
        self.work += nodes.len() as u64;
        self.booked_nodes += nodes.len() as u64;
        let is_near = run.started <= site.now + policy.window.unwrap_or(USUAL_WINDOW);
        if is_near {
            self.planned_nodes.make_mut().extend(nodes.iter().copied());
        }
        if self.estimates.get(&run.id.job).is_none_or(|earlier| run.started < earlier.start) {
            self.estimates.insert(run.id.job, Estimate { start: run.started, nodes: nodes.into(), is_near });
        }
    }
}

/// Returns whether more than a lack of room keeps the class waiting.
fn park_if_hindered<'a>(turn: Head, party: &Party<'a>, queue: &mut Queue, site: &Site<'a>) -> bool {
    let for_licences = party.lacks_licences(site).then_some((Wake::LicenceFreed, Reason::Licences));
    let Some(obstacle) = for_licences.or_else(|| queue.obstacle(turn.class, party, site)) else { return false };
    queue.park(turn.class, obstacle);
    true
}
