//! What is in use now. It follows from the live allocations alone, through `claim` and `release`.

use std::ops::{AddAssign, SubAssign};

use imbl::{OrdMap, Vector};
use sluice_model::grammar::TaskSet;
use sluice_model::message::Capacity;
use sluice_model::{Job, NodeShare, Phase, Run, Shared, Uid};

use crate::licences::{LicenceKey, drawn_by};
use crate::usage::IDLE;
use crate::{Inventory, NodeIndex, NodeSet, Usage};

#[derive(Clone, Debug, PartialEq)]
pub struct Ledger {
    nodes: Vector<Shared<Usage>>,
    /// The nodes that have a CPU on which no job runs.
    with_room: Shared<NodeSet>,
    /// Those of them on which no job runs at all.
    unused: Shared<NodeSet>,
    /// The nodes that a job has a part of, or blocks.
    occupied: Shared<NodeSet>,
    licences: OrdMap<LicenceKey, u64>,
    /// Of all nodes. The sums wrap, so that no amount is too large to be taken out again.
    allocated: Capacity,
}

/// A live run, and how it holds its allocation.
#[derive(Clone, Copy, Debug)]
pub struct Holding<'a> {
    pub run: &'a Run,
    pub(crate) user: Uid,
    pub(crate) grip: Grip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grip {
    Running,
    /// By an operator. It leaves its CPUs to others, and keeps all else.
    Suspended,
    /// By the scheduler. It leaves its CPUs only to jobs of a higher tier, and to those that it shares them with.
    Yielded,
    Completing,
}

impl<'a> Holding<'a> {
    pub fn of(job: &'a Job) -> Option<Self> {
        let (run, grip) = match &job.phase {
            Phase::Running(run) if run.has_yielded => (run, Grip::Yielded),
            Phase::Running(run) if run.suspended_since.is_some() => (run, Grip::Suspended),
            Phase::Running(run) => (run, Grip::Running),
            Phase::Completing(run, _) => (run, Grip::Completing),
            Phase::Pending | Phase::Ended(..) => return None,
        };
        Some(Self { run, user: job.owner().uid, grip })
    }

    pub(crate) fn running(run: &'a Run, user: Uid) -> Self {
        Self { run, user, grip: Grip::Running }
    }

    fn positions(&self) -> TaskSet {
        self.run.held().map(|(position, _)| position).collect()
    }

    fn shares(&self, positions: &TaskSet) -> impl Iterator<Item = &'a NodeShare> {
        let nodes = &self.run.allocation.nodes;
        positions.iter().filter_map(|position| nodes.get(position as usize))
    }
}

/// Whether a share is entered or struck out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    Claim,
    Release,
}

impl Entry {
    pub fn apply<T: AddAssign + SubAssign>(self, total: &mut T, amount: T) {
        match self {
            Self::Claim => *total += amount,
            Self::Release => *total -= amount,
        }
    }
}

impl Ledger {
    pub fn new(inventory: &Inventory) -> Self {
        let idle = Shared::from(IDLE.clone());
        Self {
            nodes: inventory.specs().iter().map(|_| idle.clone()).collect(),
            with_room: inventory.all_nodes().into(),
            unused: inventory.all_nodes().into(),
            occupied: inventory.no_nodes().into(),
            licences: OrdMap::new(),
            allocated: Capacity::default(),
        }
    }

    pub fn usage(&self, node: NodeIndex) -> &Usage {
        &self.nodes[node]
    }

    pub fn allocated(&self) -> Capacity {
        self.allocated
    }

    pub(crate) fn licences_used(&self, key: &LicenceKey) -> u64 {
        self.licences.get(key).copied().unwrap_or(0)
    }

    pub(crate) fn with_room(&self) -> &NodeSet {
        &self.with_room
    }

    pub(crate) fn unused(&self) -> &NodeSet {
        &self.unused
    }

    pub(crate) fn occupied(&self) -> &NodeSet {
        &self.occupied
    }

    pub fn claim(&mut self, inventory: &Inventory, holding: Holding) {
        self.enter_licences(holding, Entry::Claim);
        self.enter_blockade(inventory, holding, Entry::Claim);
        self.enter_shares(inventory, holding, &holding.positions(), Entry::Claim);
    }

    pub fn release(&mut self, inventory: &Inventory, holding: Holding) {
        self.enter_licences(holding, Entry::Release);
        self.enter_blockade(inventory, holding, Entry::Release);
        self.enter_shares(inventory, holding, &holding.positions(), Entry::Release);
    }

    /// Follows a change of a job's record. A wide job that gives back one node pays for that node alone.
    /// Returns whether anything may have come free.
    pub fn update(&mut self, inventory: &Inventory, before: Option<Holding>, after: Option<Holding>) -> bool {
        if let (Some(before), Some(after)) = (before, after)
            && before.grip == after.grip
            && before.run.reservation == after.run.reservation
            && std::ptr::eq(&*before.run.allocation, &*after.run.allocation)
        {
            let given_back = after.run.released.difference(&before.run.released);
            self.enter_shares(inventory, before, &given_back, Entry::Release);
            return !given_back.is_empty();
        }
        if let Some(before) = before {
            self.release(inventory, before);
        }
        if let Some(after) = after {
            self.claim(inventory, after);
        }
        before.is_some()
    }

    fn enter_licences(&mut self, holding: Holding, entry: Entry) {
        for (key, count) in drawn_by(holding.run) {
            let used = self.licences.entry(key.clone()).or_default();
            entry.apply(used, count);
            if *used == 0 {
                self.licences.remove(&key);
            }
        }
    }

    fn enter_blockade(&mut self, inventory: &Inventory, holding: Holding, entry: Entry) {
        for node in holding.run.allocation.blockade.iter().filter_map(|name| inventory.find(&name)) {
            entry.apply(&mut self.nodes[node].make_mut().blockades, 1);
            self.reindex(inventory, node);
        }
    }

    fn enter_shares(&mut self, inventory: &Inventory, holding: Holding, positions: &TaskSet, entry: Entry) {
        for share in holding.shares(positions) {
            // A node can have left slurm.conf, or lost CPUs, since the job started.
            let Some(node) = inventory.find(&share.node) else { continue };
            let usage = self.nodes[node].make_mut();
            let others = self.allocated.with(usage.allocated(), u64::wrapping_sub);
            usage.enter(holding, share, inventory.specs()[node].cpus, entry);
            self.allocated = others.with(usage.allocated(), u64::wrapping_add);
            self.reindex(inventory, node);
        }
    }

    /// Also for a node whose specialised CPUs have changed.
    pub fn reindex(&mut self, inventory: &Inventory, node: NodeIndex) {
        let usage = &self.nodes[node];
        let has_room = usage.cpus < inventory.specs()[node].effective_cpus().max(1) && !usage.is_blocked();
        let is_occupied = usage.jobs > 0 || usage.is_blocked();
        let is_unused = has_room && usage.cpus == 0;
        for (nodes, is_in) in
            [(&mut self.with_room, has_room), (&mut self.unused, is_unused), (&mut self.occupied, is_occupied)]
        {
            if nodes.contains(node) != is_in {
                nodes.make_mut().set(node, is_in);
            }
        }
    }
}
