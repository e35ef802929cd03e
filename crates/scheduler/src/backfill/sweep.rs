//! The search for a start that heeds everything, and looks at every node.
//!
//! A sweep goes forward through the times at which nodes give something back, and keeps a running total of what they
//! offer. Only when that looks enough is a placement tried.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;
use std::time::Duration;

use sluice_config::AllocationUnit;
use sluice_model::{Run, Timestamp};

use super::search::{place, shape_at};
use super::{Plan, WHOLE};
use crate::bid::{Bid, length_of};
use crate::outlook::Outlook;
use crate::{NodeIndex, NodeSet, Shape, Site};

/// After so many placements have failed, the sweep moves on in growing strides, so that no search takes long.
const EXACT_ATTEMPTS: u32 = 64;

pub(super) struct Sweep<'a, 's> {
    bid: &'s Bid<'a>,
    site: &'s Site<'a>,
    plan: &'s Plan,
    length: Duration,
    /// When each node is next worth a look.
    looks: BinaryHeap<Reverse<(Timestamp, NodeIndex)>>,
    /// The nodes that made an offer at their last look, and for how many tasks.
    offering: NodeSet,
    capacities: Vec<u32>,
    capacity: u64,
    work: u64,
}

impl<'a, 's> Sweep<'a, 's> {
    pub fn search(
        bid: &'s Bid<'a>,
        site: &'s Site<'a>,
        plan: &'s Plan,
        nodes: &NodeSet,
        times: RangeInclusive<Timestamp>,
        work: &mut u64,
    ) -> Option<Run> {
        let mut sweep = Self {
            bid,
            site,
            plan,
            length: length_of(bid.least_limit()),
            looks: BinaryHeap::new(),
            offering: site.inventory.no_nodes(),
            capacities: vec![0; site.inventory.specs().len()],
            capacity: 0,
            work: 0,
        };
        sweep.looks = nodes.ones().map(|node| Reverse((sweep.first_chance(node, *times.start()), node))).collect();
        let found = sweep.run(times);
        *work += sweep.work + nodes.count_ones(..) as u64;
        found
    }

    fn run(&mut self, times: RangeInclusive<Timestamp>) -> Option<Run> {
        let (bid, site) = (self.bid, self.site);
        let (mut time, mut failures) = (*times.start(), 0);
        while time <= *times.end() {
            let Some(outlook) = bid.outlook(site, time, bid.least_limit()) else {
                time = bid.venue?.reserved.occurrence(time, site.now).filter(|next| next.start > time)?.start;
                continue;
            };
            let outlook = Outlook { plan: Some(self.plan), ..outlook };
            let shape = shape_at(bid, site, time);
            self.look_at_due_nodes(&shape, &outlook);
            let mut next = self.looks.peek().map(|Reverse((time, _))| *time);
            if self.looks_enough() {
                if let Some(run) = self.try_placing(&shape, &outlook) {
                    return Some(run);
                }
                let licences = shape.request.licences.iter().flat_map(|licences| &licences.items);
                let falls = licences.filter_map(|(name, _)| self.plan.next_licence_fall(name, time));
                let relents = shape.patience_left().map(|left| time + left);
                next = falls.chain(next).chain(outlook.access.reopens(None)).chain(relents).min();
                failures += 1;
            } else if outlook.access.reopens(None).is_some() {
                failures += 1;
            }
            let stride = if failures > EXACT_ATTEMPTS { time.since(*times.start()) / 8 } else { Duration::ZERO };
            time = next?.max(time + stride);
        }
        None
    }

    fn look_at_due_nodes(&mut self, shape: &Shape, outlook: &Outlook) {
        let time = outlook.window.start;
        while let Some(&Reverse((_, node))) = self.looks.peek().filter(|Reverse((due, _))| *due <= time) {
            self.looks.pop();
            self.look_at(node, shape, outlook);
            let next = self.plan.next_fall(node, time).into_iter().chain(outlook.access.reopens(Some(node))).min();
            self.looks.extend(next.map(|next| Reverse((self.first_chance(node, next), node))));
        }
    }

    fn look_at(&mut self, node: NodeIndex, shape: &Shape, outlook: &Outlook) {
        let offer = if outlook.access.closes(node) { None } else { self.site.offer(node, shape, outlook) };
        let capacity = offer.map_or(0, |offer| offer.capacity);
        self.capacity = self.capacity - u64::from(self.capacities[node]) + u64::from(capacity);
        self.capacities[node] = capacity;
        self.offering.set(node, capacity > 0);
        self.work += 1;
    }

    /// Skips the times at which the node has too few CPUs.
    fn first_chance(&self, node: NodeIndex, from: Timestamp) -> Timestamp {
        let (shape, spec) = (&self.bid.shape, &self.site.inventory.specs()[node]);
        if self.bid.venue.is_some_and(|venue| venue.reserved.parts.contains_key(&node)) {
            return from;
        }
        let cpus = u64::from(spec.cpus).saturating_sub(spec.specialised_cpus.len());
        let least = if shape.unit == AllocationUnit::Node { cpus } else { shape.min_cpus_per_node.into() };
        self.plan.first_fit(node, from, self.length, (cpus * WHOLE).saturating_sub(least * shape.weight_of_a_cpu()))
    }

    fn looks_enough(&self) -> bool {
        let shape = &self.bid.shape;
        self.capacity >= shape.tasks.unwrap_or(shape.min_nodes).into()
            && self.offering.count_ones(..) >= shape.min_nodes as usize
    }

    fn try_placing(&mut self, shape: &Shape, outlook: &Outlook) -> Option<Run> {
        self.work += self.offering.count_ones(..) as u64;
        let run = place(self.bid, self.site, &self.offering, outlook);
        if run.is_none() {
            // Since their last look, the window may have slid into a booking on some of them.
            self.offering.clone().ones().for_each(|node| self.look_at(node, shape, outlook));
        }
        run
    }
}
