//! What earlier searches have ruled out. Bookings only take room away, so it stays ruled out, also for larger jobs.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use sluice_model::Timestamp;

use super::Place;
use super::need::{Extent, Footprint};
use crate::NodeSet;

/// Each set costs a bit for every node of the cluster. At so many, all is forgotten.
const MAX_NODE_SETS: usize = 1024;
/// Each search reads through its trail. At this length, the older half is forgotten.
const MAX_TRAIL: usize = 512;

/// The maps are only looked up, so their order does not matter.
#[derive(Debug, Default)]
pub(super) struct Marks(HashMap<NodeSet, HashMap<Footprint, Trail, RandomState>, RandomState>);

/// The marks of the jobs that need the same of the same nodes.
#[derive(Debug, Default)]
pub(super) struct Trail(Vec<(Extent, Mark)>);

#[derive(Clone, Debug, Default)]
pub(super) struct Mark {
    pub not_before: Timestamp,
    /// No opening before this place is of use from then on, but for `lasting`.
    pub resume: Place,
    /// For each node with such an opening, the first. One that lasts for months must not hold `resume` back.
    pub lasting: Arc<[Place]>,
}

impl Marks {
    pub fn of(&mut self, nodes: &NodeSet, footprint: Footprint) -> &mut Trail {
        if self.0.len() >= MAX_NODE_SETS {
            self.0.clear();
        }
        self.0.entry(nodes.clone()).or_default().entry(footprint).or_default()
    }
}

impl Trail {
    pub fn best_for(&self, extent: &Extent) -> Mark {
        let of_smaller = self.0.iter().filter(|(other, _)| extent.is_at_least(other));
        let (mut not_before, mut furthest) = (Timestamp::default(), None::<&Mark>);
        for (_, mark) in of_smaller {
            not_before = not_before.max(mark.not_before);
            furthest = furthest.filter(|it| it.resume > mark.resume).or(Some(mark));
        }
        Mark { not_before, ..furthest.cloned().unwrap_or_default() }
    }

    pub fn add(&mut self, extent: Extent, mark: Mark) {
        self.0.retain(|(other, its)| !(other.is_at_least(&extent) && its.not_before <= mark.not_before));
        if self.0.len() >= MAX_TRAIL {
            self.0.drain(..MAX_TRAIL / 2);
        }
        self.0.push((extent, mark));
    }
}
