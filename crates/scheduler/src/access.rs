//! What reservations keep from a job over one stretch of time, and what its own confines it to.

use std::ops::Range;
use std::time::Duration;

use sluice_model::{GPU, GresUnit, Name, ReservationFlags, ReservedPart, Timestamp};

use crate::gres::{is_other_form, is_same_hardware};
use crate::{NodeIndex, NodeSet, Pool, Reserved, Site, Usage};

/// The reservation that a job would run in.
#[derive(Clone, Copy)]
pub(crate) struct Venue<'a> {
    pub reserved: &'a Reserved,
    /// Otherwise the job can also use what is nobody's.
    pub confines: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Access<'a> {
    confined_to: Option<&'a Reserved>,
    /// The reservations that are in the way, each with the end of its first occurrence that is.
    others: Vec<(&'a Reserved, Timestamp)>,
    /// Those that would be, if the job did not borrow from them or its own overlap them. They keep their licences,
    /// and the devices of a kind that its own lacks.
    overlapped: Vec<&'a Reserved>,
}

impl Venue<'_> {
    fn has(&self, flag: ReservationFlags) -> bool {
        self.reserved.reservation.flags.contains(flag)
    }

    /// Whether the job may run outside the reservation's times.
    pub fn is_flexible(&self) -> bool {
        self.has(ReservationFlags::FLEX)
    }

    /// Whether the job may use what it shares with the other reservation.
    fn overlaps(&self, other: &Reserved) -> bool {
        let is_maintenance = other.reservation.flags.contains(ReservationFlags::MAINT);
        self.confines && (self.has(ReservationFlags::MAINT) || (self.has(ReservationFlags::OVERLAP) && !is_maintenance))
    }
}

impl<'a> Access<'a> {
    /// A job that gives way at this much `notice` may borrow from reservations that can wait so long for it.
    pub fn new(site: &Site<'a>, venue: Option<Venue<'a>>, window: &Range<Timestamp>, notice: Option<Duration>) -> Self {
        let mut access = Self::within(venue);
        for other in site.calendar.iter().filter(|other| !venue.is_some_and(|it| std::ptr::eq(it.reserved, *other))) {
            let lends = notice.zip(other.reservation.max_start_delay).is_some_and(|(notice, delay)| notice <= delay);
            match other.occurrence(window.start, site.now).filter(|it| it.start < window.end) {
                Some(_) if lends || venue.is_some_and(|venue| venue.overlaps(other)) => access.overlapped.push(other),
                Some(occurrence) => access.others.push((other, occurrence.end)),
                None => {}
            }
        }
        access
    }

    /// As if there were no other reservations.
    pub fn within(venue: Option<Venue<'a>>) -> Self {
        Self { confined_to: venue.filter(|venue| venue.confines).map(|venue| venue.reserved), ..Self::default() }
    }

    /// Whether no reservation bears on the job.
    pub fn is_unhindered(&self) -> bool {
        self.confined_to.is_none() && self.others.is_empty() && self.overlapped.is_empty()
    }

    pub fn others(&self) -> impl Iterator<Item = &'a Reserved> {
        self.others.iter().map(|(reserved, _)| *reserved)
    }

    /// The reservations whose stock of this licence is not for the job.
    pub fn rivals_for_licence(&self, name: &str, layer: Option<u32>) -> impl Iterator<Item = &'a Reserved> {
        let has_own = self.confined_to.is_some_and(|own| own.licences_of(name, layer) > 0);
        self.others().chain(self.overlapped.iter().copied().filter(move |_| !has_own))
    }

    /// Takes out the nodes of which nothing is left to the job.
    pub fn narrow(&self, nodes: &mut NodeSet) {
        if let Some(own) = self.confined_to {
            nodes.intersect_with(&own.nodes);
        }
        for other in self.others() {
            let shared: Vec<NodeIndex> = other.parts.keys().copied().filter(|node| nodes.contains(*node)).collect();
            nodes.difference_with(&other.nodes);
            nodes.extend(shared);
        }
    }

    /// Whether another reservation has all of the node.
    pub fn closes(&self, node: NodeIndex) -> bool {
        self.others().any(|other| other.nodes.contains(node) && !other.parts.contains_key(&node))
    }

    /// Whether a reservation is in the way that Slurm takes for maintenance of the whole partition.
    pub fn is_under_maintenance(&self, pool: &Pool) -> bool {
        self.others().any(|Reserved { reservation, nodes, .. }| {
            let has = |flag| reservation.flags.contains(flag);
            has(ReservationFlags::ALL_NODES)
                || (has(ReservationFlags::PART_NODES) && reservation.partition.as_ref() == Some(&pool.partition.name))
                || (has(ReservationFlags::MAINT) && pool.nodes.is_subset(nodes))
        })
    }

    /// When the first of the reservations that are in the way ends, on this node or anywhere.
    pub fn reopens(&self, node: Option<NodeIndex>) -> Option<Timestamp> {
        let in_the_way = self.others.iter().filter(|(other, _)| node.is_none_or(|node| other.nodes.contains(node)));
        in_the_way.map(|(_, end)| *end).min()
    }

    /// Whether the job may use only a part of the node.
    pub fn divides(&self, node: NodeIndex) -> bool {
        self.own_part(node).is_some() || self.other_parts(node).next().is_some()
    }

    pub fn allows_cpu(&self, node: NodeIndex, cpu: u32) -> bool {
        self.own_part(node).is_none_or(|part| part.cpus.contains(cpu))
            && self.other_parts(node).all(|part| !part.cpus.contains(cpu))
    }

    /// How much of the unit the job's side has, used or not.
    pub fn allowed_of(&self, node: NodeIndex, unit: &GresUnit) -> u64 {
        let of_same_gpu = |part: &'a ReservedPart| part.gres.iter().filter(|hold| is_other_form(unit, hold));
        match self.own_part(node).filter(|_| self.is_reserved(&unit.name)) {
            _ if unit.is_inexhaustible => unit.count,
            Some(part) if of_same_gpu(part).any(|hold| &*hold.name == GPU) => unit.count,
            Some(part) => unit.held_in(&part.gres).min(unit.count),
            None if self.rivals_for_gres(node).any(|(_, part)| of_same_gpu(part).next().is_some()) => 0,
            None => unit.count.saturating_sub(self.rivals_for_gres(node).map(|(_, it)| unit.held_in(&it.gres)).sum()),
        }
    }

    /// How much of what `allowed_of` gives is in use. It matters where a unit is a count, which sides can share.
    pub fn used_of(&self, node: NodeIndex, unit: &GresUnit, usage: &Usage) -> u64 {
        let used_in = |reservation: &Name| unit.held_in(usage.gres_in(reservation));
        match self.own_part_name(node).filter(|_| self.is_reserved(&unit.name)) {
            Some(own) => used_in(own),
            None => {
                let of_rivals = self.rivals_for_gres(node).map(|(name, it)| used_in(name).min(unit.held_in(&it.gres)));
                unit.held_in(usage.gres()).saturating_sub(of_rivals.sum())
            }
        }
    }

    /// Whether the job's reservation has any of this resource. If not, the job can have what is nobody's.
    pub fn is_reserved(&self, gres: &str) -> bool {
        let mut holds = self.confined_to.iter().flat_map(|own| own.parts.values()).flat_map(|part| &part.gres);
        holds.any(|hold| is_same_hardware(&hold.name, gres))
    }

    /// The name of the job's reservation, if that has only a part of this node.
    pub fn own_part_name(&self, node: NodeIndex) -> Option<&'a Name> {
        self.confined_to.filter(|own| own.parts.contains_key(&node)).map(|own| &own.reservation.name)
    }

    fn own_part(&self, node: NodeIndex) -> Option<&'a ReservedPart> {
        self.confined_to?.parts.get(&node)
    }

    fn rivals_for_gres(&self, node: NodeIndex) -> impl Iterator<Item = (&'a Name, &'a ReservedPart)> {
        let has_part = self.own_part(node).is_some();
        let rivals = self.others().chain(self.overlapped.iter().copied().filter(move |_| has_part));
        rivals.filter_map(move |rival| Some((&rival.reservation.name, rival.parts.get(&node)?)))
    }

    fn other_parts(&self, node: NodeIndex) -> impl Iterator<Item = &'a ReservedPart> {
        self.others().filter_map(move |other| other.parts.get(&node))
    }
}
