//! Why a job waits: the filters' counts, its place in the queue, and whether it has any chance now.

use std::collections::BTreeMap;

use sluice_model::grammar::Megabytes;
use sluice_model::message::{Filter, Place, Screening};
use sluice_model::{Job, JobId, Timestamp};

use crate::access::Access;
use crate::bid::{length_of, venues};
use crate::filter::{CHAIN, apply};
use crate::outlook::Outlook;
use crate::{Company, NodeIndex, NodeSet, Pool, Queue, Shape, Site};

struct Sieve {
    left: NodeSet,
    rejected: BTreeMap<Filter, u64>,
}

impl Sieve {
    fn pass(&mut self, filter: Filter, narrow: impl FnOnce(&mut NodeSet)) {
        let before = self.left.count_ones(..);
        narrow(&mut self.left);
        *self.rejected.entry(filter).or_default() += (before - self.left.count_ones(..)) as u64;
    }

    fn keep(&mut self, filter: Filter, passes: impl Fn(NodeIndex) -> bool) {
        self.pass(filter, |nodes| nodes.clone().ones().filter(|node| !passes(*node)).for_each(|it| nodes.remove(it)));
    }
}

impl Queue {
    pub fn screen<'a>(&self, job: &'a Job, pool: &'a Pool, site: &Site<'a>) -> Screening {
        let (request, terms) = (job.request(), site.terms(job.request(), job.owner().uid, pool));
        let shape = terms.shape(site);
        let limit = terms.time_limit(&terms.bounds(site));
        let window = site.now..site.now + length_of(request.time_min.map_or(limit, |least| least.min(limit)));
        let venue = venues(job, site).into_iter().last().flatten();
        let access = Access::new(site, venue, &window, request.notice_to_give_way());
        let booked = self.booked_ahead(job, window.end, site);
        let outlook = Outlook { ledger: Some(site.ledger), access, window, ..Outlook::default() };

        let mut sieve = Sieve { left: NodeSet::clone(&pool.nodes), rejected: BTreeMap::new() };
        for filter in CHAIN {
            sieve.pass(filter, |nodes| apply(filter, nodes, &shape, shape.request.constraint.as_ref(), site.inventory));
        }
        if let Some(listed) = shape.request.required_nodes.as_ref().map(|it| site.inventory.known(it.iter()))
            && site.place_on_idle(&shape, &listed).is_ok()
        {
            sieve.pass(Filter::NotListed, |nodes| nodes.intersect_with(&listed));
        }
        sieve.pass(Filter::OutOfService, |nodes| nodes.intersect_with(site.in_service));
        sieve.pass(Filter::OutsideReservation, |nodes| Access::within(venue).narrow(nodes));
        sieve.pass(Filter::Reserved, |nodes| outlook.access.narrow(nodes));
        sieve.pass(Filter::NotReady, |nodes| nodes.intersect_with(site.ready));
        let sharing = Shape { depth: shape.sharers.unwrap_or(0), ..shape.clone() };
        // Only for each GPU does 0 mean none rather than all.
        let none = Some(Megabytes(0));
        let mut without_memory = Shape { memory: None, ..sharing.clone() };
        without_memory.wants.memory_per_gpu = none;
        let mut only_cpus = Shape { wants: Default::default(), ..without_memory.clone() };
        only_cpus.wants.memory_per_gpu = none;
        let wanted =
            [(Filter::CpusInUse, only_cpus), (Filter::GresInUse, without_memory), (Filter::MemoryInUse, sharing)];
        for (filter, wanted) in wanted {
            sieve.keep(filter, |node| site.offer(node, &wanted, &outlook).is_some());
        }
        sieve.pass(Filter::Booked, |nodes| nodes.difference_with(&booked));

        Screening {
            partition: pool.partition.name.clone(),
            nodes: pool.nodes.count_ones(..) as u64,
            rejected: sieve.rejected.into_iter().filter(|(_, count)| *count > 0).collect(),
            needed: shape.demand(None).nodes.max(shape.min_nodes).into(),
            component: job.component.map(|component| component.offset),
        }
    }

    /// The nodes that jobs ahead of this one are booked on before that time.
    fn booked_ahead(&self, job: &Job, until: Timestamp, site: &Site) -> NodeSet {
        let (mut nodes, own) = (site.inventory.no_nodes(), self.turns_of(job, site).min());
        let leader = job.component.map_or(job.id, |component| component.leader);
        for (id, estimate) in self.estimates().filter(|(_, estimate)| estimate.start < until) {
            let is_news = estimate.nodes.iter().any(|node| !nodes.contains(*node));
            let Some(other) = site.roster.job(id).filter(|_| is_news) else { continue };
            let other = other.component.and_then(|it| site.roster.job(it.leader)).unwrap_or(other);
            if other.id != leader && own.is_none_or(|own| self.turns_of(other, site).any(|turn| turn < own)) {
                nodes.extend(estimate.nodes.iter().copied());
            }
        }
        nodes
    }

    /// Each with the first job in line there. It reads all jobs that are ahead.
    pub fn places(&self, job: &Job, site: &Site) -> Vec<(Place, JobId)> {
        let mut turns: Vec<_> = self.turns_of(job, site).collect();
        turns.sort_unstable();
        let mut places: Vec<(Place, JobId)> = Vec::new();
        for own in turns {
            let Some(partition) = self.classes.get(&own.class).map(|class| &class.lane.partition) else { continue };
            if places.iter().any(|(place, _)| place.partition == *partition) {
                continue;
            }
            let (mut place, mut first) = (Place { partition: partition.clone(), position: 1, of: 0 }, own);
            for (id, class) in self.classes.iter().filter(|(_, class)| class.lane.partition == *partition) {
                if *id == own.class || !class.is_parked() {
                    let mut ahead = self.turns_in(*id, class, site.settings).take_while(|turn| *turn < own).peekable();
                    first = ahead.peek().map_or(first, |turn| first.min(*turn));
                    place.position += ahead.count() as u64;
                    place.of += class.len();
                }
            }
            places.push((place, first.job));
        }
        places
    }

    /// Whether it fits beside the running jobs and the bookings so far. If not, the rest of this round will not help.
    pub fn has_chance<'a>(&mut self, job: &Job, site: &Site<'a>, company: &dyn Fn(JobId) -> Company<'a>) -> bool {
        let parties: Vec<_> =
            self.turns_of(job, site).flat_map(|turn| self.party(turn, site, company(turn.job))).collect();
        parties.iter().any(|party| party.start_now(site, site.ready, self.planner.plan()).is_some())
    }
}
