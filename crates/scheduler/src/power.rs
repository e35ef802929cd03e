//! Which nodes would have to boot before a job could run on them.

use sluice_model::Allocation;

use crate::{Inventory, NodeIndex, NodeSet, Site};

/// From what a job likes best to what it likes least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wakefulness {
    Up,
    /// It boots, or is about to.
    Waking,
    /// It draws no power.
    Asleep,
}

#[derive(Clone, Debug)]
pub struct PowerMap {
    not_up: NodeSet,
    not_up_count: usize,
    asleep: NodeSet,
    /// `max_powered_nodes`
    limit: Option<usize>,
}

impl PowerMap {
    /// With every node up.
    pub fn new(inventory: &Inventory, limit: Option<usize>) -> Self {
        Self { not_up: inventory.no_nodes(), not_up_count: 0, asleep: inventory.no_nodes(), limit }
    }

    pub fn of(&self, node: NodeIndex) -> Wakefulness {
        match (self.not_up.contains(node), self.asleep.contains(node)) {
            (false, _) => Wakefulness::Up,
            (true, false) => Wakefulness::Waking,
            (true, true) => Wakefulness::Asleep,
        }
    }

    pub fn set(&mut self, node: NodeIndex, state: Wakefulness) {
        self.not_up_count -= usize::from(self.not_up.contains(node));
        self.not_up.set(node, state != Wakefulness::Up);
        self.not_up_count += usize::from(self.not_up.contains(node));
        self.asleep.set(node, state == Wakefulness::Asleep);
    }

    pub fn are_all_up(&self, nodes: &NodeSet) -> bool {
        self.not_up_count == 0 || self.not_up.is_disjoint(nodes)
    }

    /// Those of these nodes that are at least so awake.
    pub fn at_least(&self, state: Wakefulness, nodes: &NodeSet) -> NodeSet {
        let mut nodes = nodes.clone();
        match state {
            Wakefulness::Up => nodes.difference_with(&self.not_up),
            Wakefulness::Waking => nodes.difference_with(&self.asleep),
            Wakefulness::Asleep => {}
        }
        nodes
    }

    /// These nodes, parted by how awake they are, the most awake first.
    pub(crate) fn tiers(&self, nodes: &NodeSet) -> [NodeSet; 3] {
        let waking = self.at_least(Wakefulness::Waking, &(nodes & &self.not_up));
        [self.at_least(Wakefulness::Up, nodes), waking, nodes & &self.asleep]
    }

    /// Whether the limit lets all of these nodes be on.
    pub fn allows(&self, nodes: impl Iterator<Item = NodeIndex>) -> bool {
        self.limit.is_none_or(|limit| {
            nodes.filter(|node| self.asleep.contains(*node)).count()
                <= limit.saturating_sub(self.asleep.count_zeroes(..))
        })
    }

    /// `None` if there is no limit anyway.
    pub(crate) fn without_limit(&self) -> Option<Self> {
        self.limit.map(|_| Self { limit: None, ..self.clone() })
    }
}

impl Site<'_> {
    pub(crate) fn has_power_for(&self, allocation: &Allocation) -> bool {
        self.power.allows(allocation.nodes.iter().filter_map(|share| self.inventory.find(&share.node)))
    }
}
