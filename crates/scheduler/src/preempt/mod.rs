//! Making room for a job by preempting jobs of lower tiers or QOS: those of the lowest, and as few as will do.

mod restraint;
mod search;
mod victims;

use std::collections::BTreeSet;

use sluice_model::{JobId, PreemptAction, Run, Timestamp};

pub(crate) use self::restraint::Restraint;
use self::search::Search;
use self::victims::{Victim, lower_jobs};
use crate::bid::Bid;
use crate::ledger::Grip;
use crate::outlook::Outlook;
use crate::party::Party;
use crate::{Decision, Holding, Ledger, NodeSet, Site};

/// The room that a party would have, found for one member after another.
pub(crate) struct Clearing<'a> {
    /// Without the victims and the jobs that are on their way out, and with `runs`.
    ledger: Ledger,
    gone: BTreeSet<JobId>,
    victims: Vec<Victim<'a>>,
    pub runs: Vec<Run>,
}

/// Preempting would not help, or not before a job that is exempt now can be preempted.
pub(crate) struct NoRoom {
    pub until: Option<Timestamp>,
}

impl<'a> Clearing<'a> {
    pub fn new(party: &Party<'a>, site: &Site<'a>, among: &NodeSet) -> Result<Self, NoRoom> {
        if !site.settings.preemption.reclaims_licences && party.lacks_licences(site) {
            return Err(NoRoom { until: None });
        }
        let mut clearing =
            Self { ledger: site.ledger.clone(), gone: BTreeSet::new(), victims: Vec::new(), runs: Vec::new() };
        let mut until = None;
        for bids in &party.members {
            let run = bids.iter().find_map(|bid| clearing.make_room(bid, party, site, among, &mut until));
            let run = run.ok_or(NoRoom { until })?;
            clearing.ledger.claim(site.inventory, Holding::running(&run, bids[0].shape.user));
            clearing.runs.push(run);
        }
        // Nobody makes room that the party's limits would keep it out of.
        if party.is_limited() && !clearing.victims.is_empty() {
            let (mut vacated, user) = (clearing.ledger.clone(), party.members[0][0].shape.user);
            clearing.runs.iter().for_each(|run| vacated.release(site.inventory, Holding::running(run, user)));
            party.start_now(&Site { ledger: &vacated, ..*site }, among, None).ok_or(NoRoom { until })?;
        }
        Ok(clearing)
    }

    pub fn victims(&self) -> impl Iterator<Item = JobId> {
        self.victims.iter().map(|victim| victim.job.id)
    }

    /// `None` if the party has to wait for jobs that are on their way out.
    pub fn decision(&self, party: &Party<'a>, site: &Site<'a>, among: &NodeSet) -> Option<Decision> {
        let ended = self.victims.iter().filter(|victim| victim.action != PreemptAction::Suspend);
        let ended: Vec<_> = ended.map(|victim| victim.job.component.map_or(victim.job.id, |it| it.leader)).collect();
        if !ended.is_empty() {
            return Some(Decision::Preempt(ended));
        }
        let mut ledger = (!self.victims.is_empty()).then(|| site.ledger.clone())?;
        self.victims.iter().for_each(|victim| victim.leave(&mut ledger, site));
        party.start_now(&Site { ledger: &ledger, ..*site }, among, None).map(Decision::Start)
    }

    fn make_room(
        &mut self,
        bid: &Bid<'a>,
        party: &Party<'a>,
        site: &Site<'a>,
        among: &NodeSet,
        exempt_until: &mut Option<Timestamp>,
    ) -> Option<Run> {
        let outlook = bid.outlook(site, site.now, bid.limit)?;
        let reach = bid.reach(site);
        let among = among & &reach;
        // A victim that is on its way out can be on a node that takes no job for the moment.
        let mut before_long = &reach & site.in_service;
        before_long.difference_with(site.ready);
        before_long.union_with(&among);
        let (mut candidates, mut has_leavers) = (Vec::new(), false);
        let mut lower = lower_jobs(bid, site, &before_long);
        if !bid.job.leads() {
            // Components have their turn with the first. A victim whose turn is earlier would take its room back.
            let firsts: Vec<&Bid<'a>> = party.bids().filter(|it| it.job.leads()).collect();
            lower.retain(|victim| {
                firsts.iter().any(|it| site.may_preempt(it.job, it.shape.pool, it.terms.qos, victim.job).is_some())
            });
        }
        for victim in lower {
            let until = site.exempt_until(victim.job, victim.holding.run);
            if victim.holding.grip == Grip::Completing || victim.holding.run.preemption.is_some() {
                has_leavers = true;
                if self.gone.insert(victim.job.id) {
                    self.ledger.release(site.inventory, victim.holding);
                }
            } else if victim.action != PreemptAction::Suspend && until > site.now {
                *exempt_until = Some(exempt_until.map_or(until, |earlier| earlier.min(until)));
            } else if victim.action != PreemptAction::Suspend || victim.holding.grip == Grip::Running {
                candidates.extend(Some(victim).filter(|it| !self.gone.contains(&it.job.id)));
            }
        }
        let place = |ledger: &Ledger, among: &NodeSet| {
            let allocation = site.place(&bid.shape, among, &Outlook { ledger: Some(ledger), ..outlook.clone() })?;
            Some(bid.run(allocation, site.now, bid.limit))
        };
        let as_it_is = place(&self.ledger, if has_leavers { &before_long } else { &among });
        if as_it_is.is_some() || candidates.is_empty() {
            return as_it_is;
        }
        let needed = Search::new(bid, site, outlook.clone(), candidates, &self.ledger).needed(&among, &self.ledger)?;
        for victim in needed {
            victim.leave(&mut self.ledger, site);
            self.gone.insert(victim.job.id);
            self.victims.push(victim);
        }
        place(&self.ledger, &among)
    }
}
