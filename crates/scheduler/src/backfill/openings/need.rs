//! What a job needs of the openings. It errs only towards too little.

use std::time::Duration;

use sluice_model::{MemoryRule, Timestamp};

use super::{Amounts, Opening};
use crate::bid::{Bid, length_of};
use crate::inventory::members_within;
use crate::outlook::Outlook;
use crate::{NodeSet, Site};

pub(crate) struct Need {
    pub(super) footprint: Footprint,
    pub(super) extent: Extent,
}

/// What it needs of each node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Footprint {
    least: Amounts,
    pub is_whole_node: bool,
    per_task: Amounts,
    pub most_tasks: u32,
}

/// What it needs of all its nodes together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub length: Duration,
    pub nodes: u32,
    /// These two are zero where any nodes that are enough in number would have enough.
    pub tasks: u32,
    pub gpus: u64,
    /// The tasks have to fit on so many.
    pub most_nodes: u32,
}

/// What an opening can give towards an extent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Supply {
    pub tasks: u32,
    pub gpus: u64,
}

impl Extent {
    /// Whether the other fits wherever this one does.
    pub fn is_at_least(&self, other: &Self) -> bool {
        self.length >= other.length
            && self.nodes >= other.nodes
            && self.tasks >= other.tasks
            && self.gpus >= other.gpus
            && self.most_nodes <= other.most_nodes
    }
}

impl Need {
    /// On these nodes. `None` where the openings do not count what the job would use, or it names its nodes.
    pub fn of<'a>(bid: &Bid<'a>, nodes: &NodeSet, site: &Site<'a>, work: &mut u64) -> Option<Self> {
        let (shape, request, idle) = (&bid.shape, bid.shape.request, Outlook::default());
        if bid.venue.is_some() || request.required_nodes.is_some() || request.set_aside.is_some() {
            return None;
        }
        let samples = site.inventory.racks().iter().filter_map(|rack| members_within(nodes, rack.clone()).next());
        let offers: Vec<_> = samples.filter_map(|node| site.offer(node, shape, &idle)).collect();
        *work += offers.len() as u64;
        let most_tasks = offers.iter().map(|offer| offer.capacity).max()?;
        let (most_nodes, tasks) = (shape.max_nodes.unwrap_or(u32::MAX), shape.tasks.unwrap_or(0));
        let on_others = most_nodes.saturating_sub(1).saturating_mul(most_tasks);
        let least_tasks = tasks.saturating_sub(on_others).max(shape.base_tasks);
        let gpus = shape.wants.gpus_among(shape.wants.each.iter().map(|want| want.per_job));
        let least_gpus = shape.wants.least_gpus(least_tasks).max(if most_nodes == 1 { gpus } else { 0 });

        let on_each = || offers.iter().map(|offer| (offer, offer.amounts_for(least_tasks, least_gpus)));
        let least = on_each().map(|(_, amounts)| amounts).reduce(|one, other| one.with(other, u64::min))?;
        let has = |node: usize| Amounts::of(&site.inventory.specs()[node], site.settings);
        let is_whole_node = on_each().all(|(offer, amounts)| amounts.cpus >= has(offer.node).cpus);
        let mut footprint = Footprint { least, is_whole_node, per_task: Amounts::default(), most_tasks: 0 };
        let mut extent = Extent {
            length: length_of(bid.least_limit()),
            nodes: shape.min_nodes,
            tasks: 0,
            gpus: if gpus > least_gpus.saturating_mul(shape.min_nodes.into()) { gpus } else { 0 },
            most_nodes: u32::MAX,
        };
        if tasks > least_tasks.saturating_mul(shape.min_nodes) {
            (extent.tasks, footprint.most_tasks) = (tasks, most_tasks);
            extent.most_nodes = if most_nodes < tasks { most_nodes } else { u32::MAX };
            let cpus = if request.overcommit { 0 } else { u64::from(shape.cpus_per_task) };
            footprint.per_task.cpus = cpus * shape.weight_of_a_cpu();
            if let Some(MemoryRule::PerCpu(each)) = shape.memory.filter(|_| site.settings.memory_is_consumed) {
                footprint.per_task.memory = each.0.saturating_mul(cpus);
            }
            footprint.per_task.gpus = shape.wants.gpus_among(shape.wants.each.iter().map(|want| want.per_task));
        }
        Some(Self { footprint, extent })
    }

    pub(super) fn fits(&self, opening: &Opening, start: Timestamp) -> bool {
        opening.room.covers(self.footprint.least) && opening.end.since(start) >= self.extent.length
    }

    pub(super) fn supply(&self, Opening { room, .. }: &Opening) -> Supply {
        let tasks = room.with(self.footprint.per_task, |free, each| free.checked_div(each).unwrap_or(u64::MAX));
        let tasks = tasks.cpus.min(tasks.memory).min(tasks.gpus).min(self.footprint.most_tasks.into());
        Supply { tasks: tasks as u32, gpus: room.gpus.min(u32::MAX.into()) }
    }
}
