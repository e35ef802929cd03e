//! Jobs that start all at once or not at all: one job, or the components of a heterogeneous one.

use std::cmp::Reverse;
use std::time::Duration;

use sluice_model::{Job, JobId, Name, QosId, Reason, Run, Shared};

use crate::backfill::Plan;
use crate::bid::{Bid, Obstacle};
use crate::ledger::Entry;
use crate::{Holding, Ledger, NodeSet, Site, Stake, Wake};

/// What the rest of its array or heterogeneous job means for a job whose turn it is.
pub enum Company<'a> {
    /// It stands for so many jobs that may start: more than one for an array.
    Alone(u64),
    /// It cannot start until `Wake::Family` of this id.
    HeldBack(JobId, Reason),
    /// These start together: every component, the job itself included.
    Together(Vec<&'a Shared<Job>>),
}

pub(crate) struct Party<'a> {
    /// For each job, the ways in which it could run. None of the lists is empty.
    pub members: Vec<Vec<Bid<'a>>>,
    pub copies: u64,
}

impl<'a> Party<'a> {
    /// A job has a turn of its own in each of its partitions. The other components can use any of theirs.
    pub fn new(
        job: JobId,
        partition: &Name,
        qos: Option<QosId>,
        company: Company<'a>,
        site: &Site<'a>,
    ) -> Result<Self, Obstacle> {
        let (mut members, copies) = match company {
            Company::HeldBack(family, reason) => return Err((Wake::Family(family), reason)),
            Company::Alone(copies) => {
                let job = site.roster.job(job).ok_or((Wake::Configuration, Reason::None))?;
                (vec![bids(job, std::slice::from_ref(partition), qos, site)?], copies)
            }
            Company::Together(components) => {
                let each = components.into_iter().map(|job| match job.leads() {
                    true => bids(job, std::slice::from_ref(partition), qos, site),
                    false => bids(job, &job.request().partitions, None, site),
                });
                (each.collect::<Result<Vec<_>, _>>()?, 1)
            }
        };
        if members.len() > 1 {
            // The choosiest go first, or another could take the very node that they need.
            members.sort_by_cached_key(|bids| {
                (Reverse(bids[0].shape.request.required_nodes.is_some()), reach_of(bids, site).count_ones(..))
            });
        }
        Ok(Self { members, copies })
    }

    /// A job that is in no queue, with all of its partitions.
    pub fn of_new(job: &'a Job, site: &Site<'a>) -> Result<Self, Obstacle> {
        Ok(Self { members: vec![bids(job, &job.request().partitions, None, site)?], copies: 1 })
    }

    pub fn bids(&self) -> impl Iterator<Item = &Bid<'a>> {
        self.members.iter().flatten()
    }

    /// The job that stands in the queue.
    pub fn leader(&self) -> JobId {
        let job = self.members[0][0].job;
        job.component.map_or(job.id, |component| component.leader)
    }

    /// The bids of a job that starts alone.
    pub fn alone(&self) -> Option<&[Bid<'a>]> {
        self.members.first().filter(|_| self.members.len() == 1).map(Vec::as_slice)
    }

    pub fn reach(&self, site: &Site<'a>) -> NodeSet {
        self.members.iter().fold(site.inventory.no_nodes(), |all, bids| &all | &reach_of(bids, site))
    }

    /// The plan is left as it was.
    pub fn start_now(&self, site: &Site<'a>, among: &NodeSet, mut plan: Option<&mut Plan>) -> Option<Vec<Run>> {
        if let Some(bids) = self.alone() {
            return bids.iter().find_map(|bid| bid.start_now(site, among, plan.as_deref())).map(|run| vec![run]);
        }
        let user = self.members[0][0].shape.user;
        let (mut ledger, mut untouched, mut runs) = (site.ledger.clone(), among.clone(), Vec::new());
        let mut accounts = site.accounts.clone();
        for bids in &self.members {
            // Components get nodes of their own where there are enough, and share otherwise.
            let so_far = Site { ledger: &ledger, accounts: &accounts, ..*site };
            let on = |nodes| bids.iter().find_map(|bid| bid.start_now(&so_far, nodes, plan.as_deref()));
            let Some(run) = on(&untouched).or_else(|| on(among)) else { break };
            untouched.difference_with(&site.nodes_of(&run.allocation));
            ledger.claim(site.inventory, Holding::running(&run, user));
            accounts.tallies.claim(&Stake::of_run(bids[0].job, &run, site));
            plan.iter_mut().for_each(|plan| plan.book(site, &run, user, Entry::Claim));
            runs.push(run);
        }
        if let Some(plan) = plan {
            runs.iter().for_each(|run| plan.book(site, run, user, Entry::Release));
        }
        (runs.len() == self.members.len()).then_some(runs)
    }

    /// Until the first of them stops holding out for `--switches`.
    pub fn patience_left(&self) -> Option<Duration> {
        self.bids().filter_map(|bid| bid.shape.patience_left()).min()
    }

    pub fn lacks_licences(&self, site: &Site<'a>) -> bool {
        self.members.iter().any(|bids| bids.iter().all(|bid| bid.lacks_licences(site)))
    }

    /// They could start but for `max_powered_nodes`.
    fn lack_of_power(&self, site: &Site<'a>) -> Option<Obstacle> {
        let unlimited = site.power.without_limit()?;
        let fits = |power| self.start_now(&Site { power, ..*site }, site.ready, None).is_some();
        (fits(&unlimited) && !fits(site.power)).then_some((Wake::RoomFreed, Reason::MaxPoweredUpNodes))
    }

    /// Why one of them would find no place even if every other job ended.
    pub fn lack_of_nodes(&self, site: &Site<'a>) -> Option<Obstacle> {
        self.members.iter().find_map(|bids| {
            let obstacles: Vec<Obstacle> = bids.iter().map(|bid| bid.obstacle(site)).collect::<Option<_>>()?;
            obstacles.into_iter().max_by_key(|(wake, _)| *wake)
        })
    }

    /// Why they could not start even then, although each would find a place.
    pub fn other_obstacle(&self, site: &Site<'a>) -> Option<Obstacle> {
        self.limit_on_room(site).or_else(|| self.lack_of_power(site)).or_else(|| self.lack_of_room_for_all(site))
    }

    fn lack_of_room_for_all(&self, site: &Site<'a>) -> Option<Obstacle> {
        let idle = (self.members.len() > 1 && self.patience_left().is_none()).then(|| Ledger::new(site.inventory))?;
        let fits = |nodes| self.start_now(&Site { ledger: &idle, ..*site }, nodes, None).is_some();
        if fits(site.in_service) {
            None
        } else if fits(&site.inventory.all_nodes()) {
            Some((Wake::NodeInService, Reason::NodesUnavailable))
        } else if self.is_limited() || !site.calendar.is_empty() || !site.power.are_all_up(site.in_service) {
            // Each takes its nodes in turn, so whether all fit depends on those too.
            Some((Wake::AnyLimit, Reason::BadConstraints))
        } else {
            Some((Wake::Configuration, Reason::BadConstraints))
        }
    }
}

fn bids<'a>(job: &'a Job, partitions: &[Name], qos: Option<QosId>, site: &Site<'a>) -> Result<Vec<Bid<'a>>, Obstacle> {
    let (mut all, mut obstacle) = (Vec::new(), (Wake::Configuration, Reason::PartitionConfig));
    for pool in partitions.iter().filter_map(|name| site.pool(name)) {
        match Bid::all(job, pool, qos, site) {
            Ok(bids) => all.extend(bids),
            Err((_, reason)) if partitions.len() > 1 && site.settings.enforcement.limits => {
                obstacle = (Wake::AnyLimit, reason)
            }
            Err(why) => obstacle = why,
        }
    }
    if all.is_empty() { Err(obstacle) } else { Ok(all) }
}

fn reach_of<'a>(bids: &[Bid<'a>], site: &Site<'a>) -> NodeSet {
    bids.iter().fold(site.inventory.no_nodes(), |all, bid| &all | &bid.reach(site))
}
