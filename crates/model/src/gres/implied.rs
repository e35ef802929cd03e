//! What follows from a request's generic resources, unless it says otherwise.

use super::GPU;
use crate::grammar::{Gres, GresList, NodeCount};
use crate::{Name, ResourceRequest};

impl GresList {
    /// Of a list for each task: the task is bound to what it asked for, of all kinds together.
    pub fn implied_binding(&self) -> Option<String> {
        let mut names: Vec<&Name> = Vec::new();
        for gres in self.items.iter().filter(|gres| gres.count > 0) {
            names.extend((!names.contains(&&gres.name)).then_some(&gres.name));
        }
        let items = names.into_iter().map(|name| format!("gres/{name}:per_task:{}", self.count_of(name)));
        items.reduce(|all, next| all + "+" + &next)
    }
}

impl ResourceRequest {
    /// `--gpus` over `--gpus-per-task`, or the GPUs times `--ntasks-per-gpu`.
    pub fn implied_tasks(&self) -> Option<u32> {
        let gres = &self.gres;
        let gpus = |list: &Option<GresList>| list.as_ref().map(|list| list.count_of(GPU)).filter(|&count| count > 0);
        let nodes = self.nodes.as_ref().map_or(1, |nodes| nodes.min.max(1));
        let tasks = match gres.tasks_per_gpu {
            Some(each) => gpus(&gres.per_job)
                .or(gpus(&gres.per_node).and_then(|count| count.checked_mul(nodes.into())))?
                .checked_mul(each.into())?,
            None => gpus(&gres.per_job)? / gpus(&gres.per_task)?,
        };
        u32::try_from(tasks).ok().filter(|&tasks| tasks > 0)
    }

    /// The counts of a job's tasks and nodes that follow from those of its GPUs.
    pub fn imply_counts(&mut self) {
        let gres = &self.gres;
        let implied_nodes = |item: &Gres| {
            let [job, node, ..] = gres.counts_of(item);
            u32::try_from(job? / node?).ok().filter(|&nodes| nodes > 0)
        };
        let allows = |nodes: &u32| {
            self.nodes.as_ref().is_none_or(|range| (range.min..=range.max.unwrap_or(u32::MAX)).contains(nodes))
        };
        if let Some(nodes) = gres.wanted().find_map(implied_nodes).filter(allows) {
            self.nodes = Some(NodeCount::exactly(nodes));
        }
        if self.tasks.is_none() || self.gres.tasks_per_gpu.is_some() {
            self.tasks = self.implied_tasks().or(self.tasks);
        }
        let is_per_task = self.gres.per_task.iter().flat_map(|list| &list.items).any(|gres| gres.count > 0);
        if is_per_task && self.tasks.or(self.tasks_per_node).is_none() && self.gres.per_node.is_none() {
            self.tasks = self.nodes.as_ref().and_then(|nodes| nodes.max.filter(|most| *most == nodes.min));
        }
    }
}
