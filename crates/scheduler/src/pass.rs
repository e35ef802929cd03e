//! Starting jobs in order of priority.
//!
//! A pass goes through the classes' first jobs. A job that has to wait for room fences off the nodes that it could
//! use, so that no later job delays it. The pass stays where it stopped: until something is given back or jumps the
//! queue, only jobs that arrive behind that point are looked at. What it leaves waiting is for backfill.

use std::borrow::Cow;
use std::ops::Bound;

use imbl::{OrdMap, OrdSet};
use sluice_model::{JobId, Name, Reason, ReservationFlags, Run, Shared, Timestamp};

use crate::bid::{Bid, Obstacle, length_of};
use crate::party::Party;
use crate::preempt::Clearing;
use crate::queue::{ClassId, Head, Lane};
use crate::{Company, NodeSet, Queue, Reserved, Site, Wake};

/// The caller carries it out, and takes a job that starts out of the queue, before it asks for the next.
#[derive(Debug)]
pub enum Decision {
    /// One job, or the components of one. A run can overlap jobs that then have to yield their CPUs to it.
    Start(Vec<Run>),
    /// These jobs are to make room.
    Preempt(Vec<JobId>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    /// The last job that had to wait for room.
    cursor: Option<Head>,
    /// By the reservation that the waiting jobs are confined to.
    fences: OrdMap<Option<Name>, Shared<NodeSet>>,
    /// Lanes with a job that waits for room.
    blocked: OrdSet<Lane>,
    /// Those of them that have no node outside the fence.
    closed: OrdSet<Lane>,
    /// Jobs that wait for room alone, rather than for an earlier job of their lane.
    short_of_room: OrdSet<JobId>,
}

enum Verdict {
    Decided(Decision),
    Wait(Reason),
    Park(Obstacle),
}

impl Progress {
    pub fn has_passed(&self, head: Head) -> bool {
        self.cursor.is_some_and(|cursor| head <= cursor)
    }

    pub fn is_short_of_room(&self, job: JobId) -> bool {
        self.short_of_room.contains(&job)
    }

    fn open_to<'a>(&self, party: &Party, site: &Site<'a>) -> Cow<'a, NodeSet> {
        let mut open = Cow::Borrowed(site.ready);
        for fence in party.bids().filter_map(|bid| self.fences.get(&confinement(bid))) {
            open.to_mut().difference_with(fence);
        }
        open
    }

    fn wait<'a>(&mut self, head: Head, reason: &Reason, lane: &Lane, party: &Party<'a>, site: &Site<'a>) {
        let reach = party.reach(site);
        let is_first = self.blocked.insert(lane.clone()).is_none();
        if *reason == Reason::Resources && (is_first || (&reach & site.ready).is_subset(&self.open_to(party, site))) {
            self.short_of_room.insert(head.job);
        }
        for bid in party.bids() {
            let fence = self.fences.entry(confinement(bid)).or_insert_with(|| site.inventory.no_nodes().into());
            fence.make_mut().union_with(&reach);
        }
        // Later jobs of the lane could be drawn into a reservation, and name other ones.
        let draws_jobs = |it: &Reserved| it.reservation.flags.contains(ReservationFlags::MAGNETIC);
        let fence =
            self.fences.get(&None).filter(|_| lane.reservation.is_none() && !site.calendar.iter().any(draws_jobs));
        let is_closed =
            |fence| site.pool(&lane.partition).is_some_and(|it| (&*it.nodes & site.in_service).is_subset(fence));
        if fence.is_some_and(|fence| is_closed(fence)) {
            self.closed.insert(lane.clone());
        }
    }
}

fn confinement(bid: &Bid) -> Option<Name> {
    bid.venue.filter(|venue| venue.confines).map(|venue| venue.reserved.reservation.name.clone())
}

impl Queue {
    pub fn decide_in_order<'a>(&mut self, site: &Site<'a>, company: &dyn Fn(JobId) -> Company<'a>) -> Option<Decision> {
        self.keep_time(site);
        loop {
            let head = self.next_head()?;
            self.work.visits += 1;
            let lane = self.classes.get(&head.class)?.lane.clone();
            let party = self.party(head, site, company(head.job));
            match party
                .as_ref()
                .map_or_else(|obstacle| Verdict::Park(obstacle.clone()), |it| self.judge(head, it, site))
            {
                Verdict::Decided(decision) => {
                    if let Decision::Start(runs) = &decision {
                        self.planner.note_start(runs, site);
                        self.restraint.forget(head.job);
                    }
                    return Some(decision);
                }
                Verdict::Park(obstacle) => self.park(head.class, obstacle),
                Verdict::Wait(reason) => {
                    self.progress.cursor = Some(head);
                    if let Some(party) = party.ok().filter(|party| self.may_hold_room(head, party, site)) {
                        self.progress.wait(head, &reason, &lane, &party, site);
                    }
                }
            }
        }
    }

    fn next_head(&self) -> Option<Head> {
        let after_cursor = (self.progress.cursor.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let open = self.heads.iter().filter(|(lane, _)| !self.progress.closed.contains(*lane));
        open.filter_map(|(_, heads)| heads.range(after_cursor).next().copied()).min()
    }

    fn judge<'a>(&mut self, head: Head, party: &Party<'a>, site: &Site<'a>) -> Verdict {
        if !site.settings.preemption.reclaims_licences && party.lacks_licences(site) {
            return Verdict::Park((Wake::LicenceFreed, Reason::Licences));
        }
        let open = self.progress.open_to(party, site);
        if self.needs_plan(head, party, site) {
            if party.start_now(site, &open, None).is_some() {
                return Verdict::Wait(Reason::Priority);
            }
        } else {
            if let Some(runs) = party.start_now(site, &open, None) {
                return Verdict::Decided(Decision::Start(runs));
            }
            if let Some(decision) = self.try_preempting(party, site, |_| NodeSet::clone(&open)) {
                return Verdict::Decided(decision);
            }
        }
        self.mind_patience(party, site);
        let for_licences = || party.lacks_licences(site).then_some((Wake::RoomFreed, Reason::Licences));
        let obstacle = self.obstacle(head.class, party, site).or_else(for_licences);
        obstacle.map_or(Verdict::Wait(Reason::Resources), Verdict::Park)
    }

    /// Why the class's first job could not start even if every other job ended. To show that it would find a place
    /// costs as much as the job is wide, so that is remembered where time cannot change it.
    pub(crate) fn obstacle<'a>(&mut self, class: ClassId, party: &Party<'a>, site: &Site<'a>) -> Option<Obstacle> {
        let is_timeless = matches!(party.alone(), Some([bid]) if bid.is_unhindered(site));
        if !(is_timeless && self.placeable.contains(&class)) {
            if let Some(obstacle) = party.lack_of_nodes(site) {
                return Some(obstacle);
            }
            self.placeable.extend(is_timeless.then_some(class));
        }
        party.other_obstacle(site)
    }

    /// Fences protect neither licences nor parked jobs, and keep no blockade out, so only the plan can say whether this
    /// job would delay another.
    fn needs_plan(&self, head: Head, party: &Party, site: &Site) -> bool {
        let reaches_past_fences =
            || party.bids().any(|bid| bid.shape.request.licences.is_some() || bid.shape.takes_leaves);
        site.settings.backfill.is_some()
            && (self.deferred.get_min().is_some_and(|first| *first < head)
                || (self.progress.cursor.is_some() && reaches_past_fences()))
    }

    /// `among` gives the nodes that are open to a run which lasts until then.
    pub(crate) fn try_preempting<'a>(
        &mut self,
        party: &Party<'a>,
        site: &Site<'a>,
        among: impl Fn(Timestamp) -> NodeSet,
    ) -> Option<Decision> {
        if !site.settings.preemption.is_on() {
            return None;
        }
        let among = among(site.now + party.bids().map(|bid| length_of(bid.limit)).max()?);
        let clearing = Clearing::new(party, site, &among);
        if let Some(time) = clearing.as_ref().err().and_then(|no_room| no_room.until) {
            self.look_again_at(time);
        }
        let decision = clearing.ok()?.decision(party, site, &among)?;
        let family =
            |id: &JobId| site.roster.job(*id).and_then(|job| job.array.as_ref()).map_or(*id, |part| part.array);
        if let Decision::Preempt(victims) = &decision
            && let Err(due) = self.restraint.attempt(party.leader(), victims.iter().map(family).collect(), site.now)
        {
            self.look_again_at(due);
            return None;
        }
        Some(decision)
    }

    /// A job that holds out for `--switches` gets another turn when it stops.
    pub(crate) fn mind_patience(&mut self, party: &Party, site: &Site) {
        if let Some(left) = party.patience_left() {
            self.look_again_at(site.now + left);
        }
    }

    /// `bf_min_prio_reserve` and `bf_min_age_reserve`: whether later jobs have to keep out of this one's way.
    pub(crate) fn may_hold_room(&mut self, head: Head, party: &Party, site: &Site) -> bool {
        let Some(policy) = &site.settings.backfill else { return true };
        let too_young = policy.min_age.saturating_sub(party.members[0][0].shape.waited);
        if !too_young.is_zero() {
            self.look_again_at(site.now + too_young);
        }
        let least = party.members[0][0].priority_to_reserve().unwrap_or(policy.min_priority.into());
        too_young.is_zero() && u64::from(head.priority()) >= least
    }
}
