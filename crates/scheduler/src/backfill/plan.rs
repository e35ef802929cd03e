//! What will be in use when: the running jobs up to their limits, and the bookings of the jobs that wait.
//!
//! It counts amounts on each node, and leaves open which CPUs and devices a booking gets.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use sluice_model::{GPU, GresUnit, Name, NodeShare, NodeSpec, Run, Timestamp, Uid, is_gpu_share};

use super::openings::{Amounts, Openings};
use super::profile::Profile;
use crate::gres::is_same_hardware;
use crate::ledger::{Entry, Grip};
use crate::licences::{LicenceKey, drawn_by};
use crate::tenancy::Tenancy;
use crate::{Holding, NodeIndex, Site};

/// One CPU or device. Jobs that share it take a part, and this divides by every likely number of them.
pub(crate) const WHOLE: u64 = 720_720 * 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Gauge {
    Cpus,
    Memory,
    /// By name and type.
    Gres(Name, Option<Name>),
}

#[derive(Debug)]
pub(crate) struct Plan {
    nodes: Vec<Timeline>,
    licences: BTreeMap<LicenceKey, Profile>,
    bookings: u64,
    pub(super) openings: Openings,
}

#[derive(Clone, Debug, Default)]
struct Timeline {
    cpus: Profile,
    memory: Profile,
    /// The other gauges, and those of the node's parts that reservations have.
    others: Vec<(Gauge, Option<Name>, Profile)>,
    bookings: Profile,
    blockades: Profile,
    tenants: Vec<Tenant>,
    has_owners: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Tenant {
    window: Range<Timestamp>,
    tenancy: Tenancy,
}

/// What the unit counts on, and how much one of it weighs. Shares count as parts of their GPU.
pub(crate) fn gauge_of(spec: &NodeSpec, unit: &GresUnit) -> (Gauge, u64) {
    let is_its_gpu = |gpu: &&GresUnit| &*gpu.name == GPU && gpu.index.is_some() && gpu.index == unit.index;
    match spec.gres.iter().find(is_its_gpu).filter(|_| is_gpu_share(&unit.name)) {
        Some(gpu) => (Gauge::Gres(gpu.name.clone(), gpu.kind.clone()), (WHOLE / unit.count.max(1)).max(1)),
        None => (Gauge::Gres(unit.name.clone(), unit.kind.clone()), if unit.index.is_some() { WHOLE } else { 1 }),
    }
}

/// A job that is on its way out counts as gone: any lag would push those booked after it out of their gaps.
pub(super) fn end_of(Holding { run, grip, .. }: Holding, now: Timestamp) -> Timestamp {
    match grip {
        Grip::Completing => now,
        _ => (run.planned_end() + now.since(run.suspended_since.unwrap_or(now))).max(now),
    }
}

impl Timeline {
    fn profile(&self, gauge: &Gauge, part: Option<&Name>) -> Option<&Profile> {
        match (gauge, part) {
            (Gauge::Cpus, None) => Some(&self.cpus),
            (Gauge::Memory, _) => Some(&self.memory),
            _ => self.others.iter().find(|it| it.0 == *gauge && it.1.as_ref() == part).map(|it| &it.2),
        }
    }

    fn profile_mut(&mut self, gauge: Gauge, part: Option<&Name>) -> &mut Profile {
        if (&gauge, part) == (&Gauge::Cpus, None) {
            return &mut self.cpus;
        }
        let at = self.others.iter().position(|it| it.0 == gauge && it.1.as_ref() == part).unwrap_or_else(|| {
            self.others.push((gauge, part.cloned(), Profile::default()));
            self.others.len() - 1
        });
        &mut self.others[at].2
    }

    fn enter_tenant(&mut self, tenant: Tenant, entry: Entry) {
        self.has_owners |= tenant.tenancy.is_exclusive();
        match entry {
            Entry::Claim => self.tenants.push(tenant),
            Entry::Release => _ = self.tenants.iter().rposition(|it| *it == tenant).map(|at| self.tenants.remove(at)),
        }
    }
}

impl Plan {
    pub fn new(site: &Site) -> Self {
        let nodes = vec![Timeline::default(); site.inventory.specs().len()];
        let mut plan = Self { nodes, licences: BTreeMap::new(), bookings: 0, openings: Openings::new(site) };
        site.roster.holders(None).filter_map(|job| Holding::of(job)).for_each(|it| plan.add_running(site, it));
        plan
    }

    pub fn add_running(&mut self, site: &Site, holding: Holding) {
        self.enter(site, holding, &(site.now..end_of(holding, site.now)), Entry::Claim);
    }

    pub fn book(&mut self, site: &Site, run: &Run, user: Uid, entry: Entry) {
        let window = run.started..run.planned_end();
        entry.apply(&mut self.bookings, 1);
        self.enter(site, Holding::running(run, user), &window, entry);
        for node in run.held().filter_map(|(_, share)| site.inventory.find(&share.node)) {
            self.nodes[node].bookings.enter(&window, 1, entry);
        }
    }

    fn enter(&mut self, site: &Site, holding: Holding, window: &Range<Timestamp>, entry: Entry) {
        self.enter_licences(holding.run, window, entry);
        self.enter_nodes(site, holding, window, entry);
    }

    pub(super) fn enter_licences(&mut self, run: &Run, window: &Range<Timestamp>, entry: Entry) {
        for (key, count) in drawn_by(run) {
            self.licences.entry(key).or_default().enter(window, count, entry);
        }
    }

    pub(super) fn enter_nodes(&mut self, site: &Site, holding: Holding, window: &Range<Timestamp>, entry: Entry) {
        for node in holding.run.allocation.blockade.iter().filter_map(|name| site.inventory.find(&name)) {
            self.nodes[node].blockades.enter(window, 1, entry);
        }
        for (_, share) in holding.run.held() {
            if let Some(node) = site.inventory.find(&share.node) {
                self.enter_share(site, node, holding, share, window, entry);
            }
        }
    }

    fn enter_share(
        &mut self,
        site: &Site,
        node: NodeIndex,
        holding: Holding,
        share: &NodeShare,
        window: &Range<Timestamp>,
        entry: Entry,
    ) {
        let (run, spec, timeline) = (holding.run, &site.inventory.specs()[node], &mut self.nodes[node]);
        let reserved = run.reservation.as_ref().and_then(|name| site.calendar.get(name)?.parts.get(&node));
        let reserved = reserved.filter(|part| share.cpus.difference(&part.cpus).is_empty());
        let part = reserved.and(run.reservation.as_ref());
        let mut amounts = Amounts { memory: share.memory.0, ..Amounts::default() };
        if holding.grip != Grip::Suspended {
            let each = WHOLE / u64::from(run.allocation.sharers.unwrap_or(1).max(1));
            let cpus = share.held_cpus().len() + share.siblings.len();
            timeline.profile_mut(Gauge::Cpus, part).enter(window, cpus * each, entry);
            amounts.cpus = if part.is_none() { cpus * each } else { 0 };
        }
        timeline.memory.enter(window, share.memory.0, entry);
        for unit in spec.gres.iter().filter(|unit| !share.gres.is_empty() && !unit.is_inexhaustible) {
            let (gauge, weight) = gauge_of(spec, unit);
            let is_reserved =
                reserved.is_some_and(|it| it.gres.iter().any(|it| is_same_hardware(&it.name, &unit.name)));
            let (part, held) = (part.filter(|_| is_reserved), unit.held_in(&share.gres));
            timeline.profile_mut(gauge, part).enter(window, held.saturating_mul(weight), entry);
            if part.is_none() && &*unit.name == GPU {
                amounts.gpus = amounts.gpus.saturating_add(held);
            }
        }
        self.openings.enter(node, window, amounts, entry);
        let tenancy = Tenancy::of(holding.user, &run.allocation);
        timeline.enter_tenant(Tenant { window: window.clone(), tenancy }, entry);
    }

    pub fn bookings(&self) -> u64 {
        self.bookings
    }

    pub fn has_bookings(&self) -> bool {
        self.bookings > 0
    }

    /// `part` names the reservation whose part of the node is meant; otherwise it is the rest.
    pub fn peak(&self, node: NodeIndex, gauge: &Gauge, part: Option<&Name>, window: &Range<Timestamp>) -> u64 {
        self.nodes[node].profile(gauge, part).map_or(0, |profile| profile.peak(window))
    }

    pub fn licence_peak(&self, key: &LicenceKey, window: &Range<Timestamp>) -> u64 {
        self.licences.get(key).map_or(0, |profile| profile.peak(window))
    }

    pub fn admits(&self, node: NodeIndex, tenancy: &Tenancy, window: &Range<Timestamp>) -> bool {
        let timeline = &self.nodes[node];
        let clashes = |it: &Tenant| {
            it.tenancy.clashes_with(tenancy) && it.window.start < window.end && window.start < it.window.end
        };
        timeline.blockades.peak(window) == 0
            && (!(tenancy.is_exclusive() || timeline.has_owners) || !timeline.tenants.iter().any(clashes))
    }

    pub fn is_vacant(&self, node: NodeIndex, window: &Range<Timestamp>) -> bool {
        let timeline = &self.nodes[node];
        [&timeline.cpus, &timeline.memory, &timeline.blockades].iter().all(|profile| profile.peak(window) == 0)
    }

    pub fn next_booking(&self, node: NodeIndex, from: Timestamp) -> Option<Timestamp> {
        self.nodes[node].bookings.next_use(from)
    }

    /// When a job last came to the node or left it.
    pub fn last_change(&self, node: NodeIndex, until: Timestamp) -> Option<Timestamp> {
        self.nodes[node].cpus.last_change(until)
    }

    /// When the node next gives anything back.
    pub fn next_fall(&self, node: NodeIndex, after: Timestamp) -> Option<Timestamp> {
        let timeline = &self.nodes[node];
        let profiles = [&timeline.cpus, &timeline.memory, &timeline.blockades]
            .into_iter()
            .chain(timeline.others.iter().map(|it| &it.2));
        let tenancies = timeline.tenants.iter().take_while(|_| timeline.has_owners).map(|it| it.window.end);
        profiles.filter_map(|profile| profile.next_fall(after)).chain(tenancies.filter(|end| *end > after)).min()
    }

    pub fn next_licence_fall(&self, name: &Name, after: Timestamp) -> Option<Timestamp> {
        self.licences.iter().filter(|(key, _)| key.name() == name).filter_map(|(_, it)| it.next_fall(after)).min()
    }

    /// The first time from then on after which no more than `most` of the node's CPUs are in use for that long.
    pub fn first_fit(&self, node: NodeIndex, from: Timestamp, length: Duration, most: u64) -> Timestamp {
        self.nodes[node].cpus.first_fit(from, length, most)
    }
}
