//! One way in which a job could run: in one partition, and in one reservation or in none.

use std::time::Duration;

use sluice_model::grammar::TimeLimit;
use sluice_model::{Allocation, Job, PartitionState, QosId, Reason, ReservationFlags, Run, RunId, Timestamp};

use crate::access::{Access, Venue};
use crate::accounts::{Bound, Terms};
use crate::backfill::{Estimate, Plan};
use crate::offer::Offer;
use crate::outlook::Outlook;
use crate::{NodeSet, Pool, Reserved, Shape, Site, Wake, partition_limit};

pub(crate) struct Bid<'a> {
    pub job: &'a Job,
    pub shape: Shape<'a>,
    pub venue: Option<Venue<'a>>,
    pub terms: Terms<'a>,
    pub bounds: Vec<Bound>,
    /// Cut to what a deadline leaves.
    pub limit: TimeLimit,
    /// What the last round had in mind for it. Later jobs were planned around that, so it keeps to those nodes.
    pub booking: Option<Estimate>,
}

/// What keeps a job out of the passes' way, and until when.
pub(crate) type Obstacle = (Wake, Reason);

/// How long a gap has to be for a job with this limit. One with none outlasts those that started before it.
pub(crate) fn length_of(limit: TimeLimit) -> Duration {
    limit.duration().unwrap_or(Run::UNLIMITED + Duration::from_hours(24))
}

impl<'a> Bid<'a> {
    /// In the order in which they are to be tried: under this QOS, or under any of the job's.
    pub fn all(job: &'a Job, pool: &'a Pool, qos: Option<QosId>, site: &Site<'a>) -> Result<Vec<Self>, Obstacle> {
        let is_meant = |terms: &Terms| qos.is_none() || terms.qos.map(|it| it.id) == qos;
        let each = site
            .all_terms(job.request(), job.owner().uid, pool)
            .filter(is_meant)
            .map(|terms| Self::under(job, terms, site));
        let all = each.reduce(|one, other| match (one, other) {
            (Ok(one), Ok(other)) => Ok(one.into_iter().chain(other).collect()),
            (Ok(bids), Err(_)) | (Err(_), Ok(bids)) => Ok(bids),
            (Err((_, reason)), Err(_)) => Err((Wake::AnyLimit, reason)),
        });
        all.unwrap_or(Err((Wake::Configuration, Reason::InvalidQos)))
    }

    fn under(job: &'a Job, terms: Terms<'a>, site: &Site<'a>) -> Result<Vec<Self>, Obstacle> {
        let (request, mut shape) = (job.request(), terms.shape(site));
        shape.waited = site.now.since(job.eligible.unwrap_or(site.now));
        if let Some(obstacle) = terms.bar(site).or_else(|| bar(job, &shape).map(|it| (Wake::Configuration, it))) {
            return Err(obstacle);
        }
        let minutes_to =
            |deadline: Timestamp| u32::try_from(deadline.since(site.now).as_secs() / 60).unwrap_or(u32::MAX);
        let left = request.deadline.map_or(TimeLimit::Unlimited, |it| TimeLimit::minutes(minutes_to(it).max(1)));
        let bounds = terms.bounds(site);
        let limit = terms.time_limit(&bounds).min(left);
        let bid =
            |venue| Self { job, shape: shape.clone(), venue, terms, bounds: bounds.clone(), limit, booking: None };
        let bids: Vec<Self> = venues(job, site).into_iter().map(bid).collect();
        let first = bids.first().ok_or((Wake::Configuration, Reason::Reservation))?;
        first.limit_on_request(site).map_or(Ok(bids), Err)
    }

    /// With `--time-min`, less than `limit`.
    pub fn least_limit(&self) -> TimeLimit {
        self.job.request().time_min.map_or(self.limit, |least| least.min(self.limit))
    }

    /// With nothing in the way but reservations. `None` if the job's own is not on then.
    pub fn outlook(&self, site: &Site<'a>, start: Timestamp, limit: TimeLimit) -> Option<Outlook<'a>> {
        let window = start..start + length_of(limit);
        if let Some(venue) = self.venue.filter(|venue| !venue.is_flexible() || venue.confines) {
            venue.reserved.occurrence(start, site.now).filter(|occurrence| occurrence.start <= start)?;
        }
        let access = Access::new(site, self.venue, &window, self.job.request().notice_to_give_way());
        Some(Outlook { access, window, ..Outlook::default() })
    }

    /// Under a plan, the job takes the nodes that are booked soonest, which leaves the others to longer jobs, and
    /// its limit is cut to the gap if it allows that.
    pub fn start_now(&self, site: &Site<'a>, among: &NodeSet, plan: Option<&Plan>) -> Option<Run> {
        let own = self.booking.as_ref().filter(|booking| booking.is_for(site.now));
        let rank = |offer: &Offer| {
            let booked = plan.and_then(|plan| plan.next_booking(offer.node, site.now));
            let is_not_own = own.is_none_or(|own| !own.has(offer.node));
            (is_not_own.into(), offer.weight().into(), booked.map_or(i64::MAX, Timestamp::seconds))
        };
        let with_limit = |limit| {
            let mut outlook = Outlook { ledger: Some(site.ledger), plan, ..self.outlook(site, site.now, limit)? };
            if own.is_some() || plan.is_some_and(Plan::has_bookings) {
                outlook.rank = Some(&rank);
            }
            let on = |nodes: &NodeSet| self.place_within_limits(site, nodes, &outlook, limit)?.ok();
            // They would come first anyway, and this spares it a look at all the others.
            let on_own_nodes = own.filter(|_| site.takes_any_nodes(&self.shape)).and_then(|own| {
                let mut nodes = site.inventory.no_nodes();
                nodes.extend(own.nodes.iter().copied().filter(|node| among.contains(*node)));
                on(&nodes)
            });
            on_own_nodes.or_else(|| on(among))
        };
        with_limit(self.limit).or_else(|| {
            let least = Some(self.least_limit()).filter(|least| plan.is_some() && *least < self.limit)?;
            let minutes = |limit| (length_of(limit).as_secs() / 60) as u32;
            let (mut best, mut fits, mut too_long) = (with_limit(least)?, minutes(least), minutes(self.limit));
            while fits + 1 < too_long {
                let middle = fits.midpoint(too_long);
                match with_limit(TimeLimit::minutes(middle)) {
                    Some(run) => (best, fits) = (run, middle),
                    None => too_long = middle,
                }
            }
            Some(best)
        })
    }

    /// Whether no reservation would bear on it if it started now.
    pub fn is_unhindered(&self, site: &Site<'a>) -> bool {
        self.outlook(site, site.now, self.limit).is_some_and(|outlook| outlook.access.is_unhindered())
    }

    /// The caller gives it its serial number.
    pub fn run(&self, allocation: Allocation, start: Timestamp, time_limit: TimeLimit) -> Run {
        let (id, partition) = (RunId { job: self.job.id, serial: 0 }, self.shape.pool.partition.name.clone());
        let reservation = self.venue.map(|venue| venue.reserved.reservation.name.clone());
        Run { time_limit, reservation, ..Run::new(id, partition, allocation.into(), start) }
    }

    /// The nodes that the job could be given. One that names all of its nodes needs no others.
    pub fn reach(&self, site: &Site<'a>) -> NodeSet {
        let mut nodes = site.candidates(&self.shape);
        Access::within(self.venue).narrow(&mut nodes);
        let listed = self.shape.request.required_nodes.as_ref().map(|listed| site.inventory.known(listed.iter()));
        let nodes = listed.filter(|listed| site.place_on_idle(&self.shape, listed).is_ok()).unwrap_or(nodes);
        site.with_blockade(&self.shape, nodes)
    }

    pub fn lacks_licences(&self, site: &Site<'a>) -> bool {
        let Some(wanted) = &self.shape.request.licences else { return false };
        let Some(outlook) = self.outlook(site, site.now, self.least_limit()) else { return false };
        let are_free = |outlook| site.free_licences(Some(wanted), &outlook, &mut self.reach(site)).is_some();
        // A hierarchical resource may lie over none of the nodes that would do, and then waiting would not help.
        !are_free(Outlook { ledger: Some(site.ledger), ..outlook }) && are_free(Outlook::default())
    }

    /// Why the job could not start even if every other job ended.
    pub fn obstacle(&self, site: &Site<'a>) -> Option<Obstacle> {
        let Some(outlook) = self.outlook(site, site.now, self.limit) else {
            return Some((Wake::Configuration, Reason::Reservation));
        };
        let fits = |outlook: &Outlook, nodes| site.place(&self.shape, nodes, outlook).is_some();
        if fits(&outlook, site.in_service) {
            return None;
        }
        let unhindered = Outlook { access: Access::within(self.venue), ..Outlook::default() };
        if fits(&unhindered, site.in_service) {
            let by_maintenance = outlook.access.is_under_maintenance(self.shape.pool);
            let reason = if by_maintenance { Reason::ReservedForMaintenance } else { Reason::ReservedForOthers };
            return Some((Wake::ReservationOver, reason));
        }
        Some(match fits(&unhindered, &self.shape.pool.nodes) {
            true => (Wake::NodeInService, self.missing_nodes(site)),
            false => (Wake::Configuration, self.misfit(site)),
        })
    }

    fn missing_nodes(&self, site: &Site) -> Reason {
        let mut missing = site.inventory.known(self.shape.request.required_nodes.iter().flat_map(|it| it.iter()));
        missing.difference_with(site.in_service);
        match missing.is_clear() {
            true => Reason::NodesUnavailable,
            false => Reason::RequiredNodesUnavailable(site.inventory.host_list(&missing)),
        }
    }

    fn misfit(&self, site: &Site) -> Reason {
        let (pool, demand) = (self.shape.pool, self.shape.demand(None));
        if self.venue.is_some() && site.place_on_idle(&self.shape, &pool.nodes).is_ok() {
            Reason::Reservation
        } else if pool.nodes.count_ones(..) < demand.min_nodes as usize && !pool.nodes.is_clear() {
            Reason::PartitionNodeLimit
        } else if pool.cpus < u64::from(demand.cpus) {
            Reason::PartitionConfig
        } else {
            Reason::BadConstraints
        }
    }
}

/// What keeps a job from starting in this partition, however many nodes are free.
fn bar(job: &Job, shape: &Shape) -> Option<Reason> {
    let (owner, partition) = (job.owner(), &shape.pool.partition);
    match partition.state {
        _ if !partition.admits_groups_of(owner) => {
            Some(Reason::NotInGroup(owner.uid, partition.name.clone(), partition.allow_groups.clone()))
        }
        PartitionState::Down => Some(Reason::PartitionDown),
        PartitionState::Inactive => Some(Reason::PartitionInactive),
        PartitionState::Up | PartitionState::Drain => partition_limit(job.request(), shape),
    }
}

/// The reservations that the job names or, if it names none, the magnetic ones that are on and then none at all.
pub(crate) fn venues<'a>(job: &Job, site: &Site<'a>) -> Vec<Option<Venue<'a>>> {
    let (request, owner) = (job.request(), job.owner());
    let admits =
        |it: &&Reserved| it.reservation.takes_jobs_of(owner, &site.accounts_of(request), &site.settings.slurm_user);
    let ways = |reserved: &'a Reserved| {
        let roams = reserved.reservation.flags.intersects(ReservationFlags::FLEX | ReservationFlags::ANY_NODES);
        let inside = (!reserved.nodes.is_clear()).then_some(Venue { reserved, confines: true });
        inside.into_iter().chain((roams || inside.is_none()).then_some(Venue { reserved, confines: false })).map(Some)
    };
    if request.reservations.is_empty() {
        let draws = |it: &&Reserved| {
            it.reservation.flags.contains(ReservationFlags::MAGNETIC)
                && it.is_active(site.now)
                && job.component.is_none()
        };
        return site.calendar.iter().filter(draws).filter(admits).flat_map(ways).chain([None]).collect();
    }
    request.reservations.iter().filter_map(|name| site.calendar.get(name)).flat_map(ways).collect()
}
