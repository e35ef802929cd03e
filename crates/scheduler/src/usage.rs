//! What is in use on one node.

use std::collections::BTreeMap;

use sluice_model::grammar::Megabytes;
use sluice_model::message::Capacity;
use sluice_model::{GresHold, Name, NodeShare, Uid};

use crate::ledger::{Entry, Grip};
use crate::tenancy::Tenancy;
use crate::{Holding, Shape};

/// The lists are in order, so that equal usage compares equal.
#[derive(Clone, Debug, PartialEq)]
pub struct Usage {
    /// Those on which some job runs.
    pub cpus: u32,
    pub memory: Megabytes,
    pub jobs: u32,
    pub completing_jobs: u32,
    /// Jobs that have the node's leaf switch or block to themselves.
    pub(crate) blockades: u32,
    layers: Vec<Layer>,
    tenants: Vec<Tenant>,
    gres: Vec<GresHold>,
    /// The part of `gres` that the jobs in each reservation hold.
    gres_in_reservations: BTreeMap<Name, Vec<GresHold>>,
}

/// The jobs that hold their CPUs on the same terms.
#[derive(Clone, Debug, PartialEq)]
struct Layer {
    terms: Terms,
    /// How many of them hold each CPU.
    holders: Vec<u32>,
    cpus: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Terms {
    partition: Name,
    tier: u16,
    exposure: u16,
    is_shared: bool,
    has_yielded: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Tenant {
    tenancy: Tenancy,
    jobs: u32,
}

pub(crate) static IDLE: Usage = Usage {
    cpus: 0,
    memory: Megabytes(0),
    jobs: 0,
    completing_jobs: 0,
    blockades: 0,
    layers: Vec::new(),
    tenants: Vec::new(),
    gres: Vec::new(),
    gres_in_reservations: BTreeMap::new(),
};

impl Layer {
    fn holders_of(&self, cpu: u32) -> u32 {
        self.holders.get(cpu as usize).copied().unwrap_or(0)
    }
}

impl Usage {
    /// Whether no job runs on it. One that has yielded it may wait for it.
    pub fn is_free(&self, cpu: u32) -> bool {
        self.layers.iter().all(|layer| layer.terms.has_yielded || layer.holders_of(cpu) == 0)
    }

    pub(crate) fn is_open_to(&self, shape: &Shape, cpu: u32) -> bool {
        let partition = &shape.pool.partition;
        let mut sharers = 0;
        for layer in self.layers.iter().filter(|layer| layer.holders_of(cpu) > 0) {
            let terms = &layer.terms;
            if terms.has_yielded && (terms.tier, shape.exposure) < (partition.priority_tier, terms.exposure) {
                continue;
            }
            if !terms.is_shared || shape.depth == 0 {
                return false;
            }
            if terms.partition == partition.name {
                sharers += layer.holders_of(cpu);
            } else if shape.settings.preemption.mode.is_gang || terms.tier > partition.priority_tier {
                return false;
            }
        }
        sharers < u32::from(shape.depth.max(1))
    }

    /// Whether the CPUs that are open to a job which shares none are just those outside `cpus`.
    pub(crate) fn is_plain(&self) -> bool {
        self.layers.iter().all(|layer| !layer.terms.has_yielded)
    }

    /// In how many of the first `count` stretches of `span` CPUs no job holds any.
    pub(crate) fn free_spans(&self, span: u32, count: u32) -> u32 {
        let is_free = |layer: &Layer, at: u32| (at * span..(at + 1) * span).all(|cpu| layer.holders_of(cpu) == 0);
        (0..count).filter(|at| self.layers.iter().all(|layer| is_free(layer, *at))).count() as u32
    }

    pub fn is_blocked(&self) -> bool {
        self.blockades > 0
    }

    /// The user who has the node to themselves.
    pub fn owner(&self) -> Option<Uid> {
        self.tenants.iter().find(|it| it.tenancy.is_for_user_alone).map(|it| it.tenancy.user)
    }

    /// The same for an MCS label.
    pub fn label(&self) -> Option<&Name> {
        self.tenants.iter().find(|it| it.tenancy.is_for_label_alone)?.tenancy.label.as_ref()
    }

    pub(crate) fn admits(&self, tenancy: &Tenancy) -> bool {
        !self.tenants.iter().any(|it| it.tenancy.clashes_with(tenancy))
    }

    /// How many of these CPUs the partition's jobs hold.
    pub(crate) fn cpus_in(&self, partition: &Name, cpus: std::ops::Range<u32>) -> u32 {
        let layers = || self.layers.iter().filter(|layer| layer.terms.partition == *partition);
        cpus.filter(|cpu| layers().any(|layer| layer.holders_of(*cpu) > 0)).count() as u32
    }

    pub fn gres(&self) -> &[GresHold] {
        &self.gres
    }

    pub fn allocated(&self) -> Capacity {
        let gpus = self.gres().iter().filter(|hold| &*hold.name == sluice_model::GPU);
        Capacity {
            cpus: self.cpus.into(),
            memory: self.memory.0,
            gpus: gpus.fold(0, |sum, it| it.count.saturating_add(sum)),
        }
    }

    pub(crate) fn gres_in(&self, reservation: &str) -> &[GresHold] {
        self.gres_in_reservations.get(reservation).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn enter(&mut self, holding: Holding, share: &NodeShare, node_cpus: u32, entry: Entry) {
        entry.apply(&mut self.jobs, 1);
        entry.apply(&mut self.completing_jobs, u32::from(holding.grip == Grip::Completing));
        entry.apply(&mut self.memory.0, share.memory.0);
        self.enter_tenant(holding, entry);
        share.gres.iter().for_each(|hold| enter_gres(&mut self.gres, hold, entry));
        if let Some(reservation) = &holding.run.reservation {
            let held = self.gres_in_reservations.entry(reservation.clone()).or_default();
            share.gres.iter().for_each(|hold| enter_gres(held, hold, entry));
            self.gres_in_reservations.retain(|_, held| !held.is_empty());
        }
        if holding.grip != Grip::Suspended {
            self.enter_cpus(holding, share, node_cpus, entry);
        }
    }

    fn enter_cpus(&mut self, holding: Holding, share: &NodeShare, node_cpus: u32, entry: Entry) {
        let run = holding.run;
        let terms = Terms {
            partition: run.partition.clone(),
            tier: run.allocation.tier,
            exposure: run.allocation.exposure,
            is_shared: run.allocation.sharers.is_some(),
            has_yielded: holding.grip == Grip::Yielded,
        };
        let at = self.layers.binary_search_by(|layer| layer.terms.cmp(&terms)).unwrap_or_else(|at| {
            self.layers.insert(at, Layer { terms, holders: vec![0; node_cpus as usize], cpus: 0 });
            at
        });
        for cpu in share.taken_cpus().filter(|cpu| *cpu < node_cpus) {
            let was_free = self.is_free(cpu);
            entry.apply(&mut self.layers[at].holders[cpu as usize], 1);
            entry.apply(&mut self.layers[at].cpus, 1);
            let has_changed = was_free != self.is_free(cpu);
            entry.apply(&mut self.cpus, has_changed.into());
        }
        if self.layers[at].cpus == 0 {
            self.layers.remove(at);
        }
    }

    fn enter_tenant(&mut self, holding: Holding, entry: Entry) {
        let tenancy = Tenancy::of(holding.user, &holding.run.allocation);
        let at = self.tenants.binary_search_by(|it| it.tenancy.cmp(&tenancy)).unwrap_or_else(|at| {
            self.tenants.insert(at, Tenant { tenancy, jobs: 0 });
            at
        });
        entry.apply(&mut self.tenants[at].jobs, 1);
        if self.tenants[at].jobs == 0 {
            self.tenants.remove(at);
        }
    }
}

fn enter_gres(held: &mut Vec<GresHold>, hold: &GresHold, entry: Entry) {
    let key = (&hold.name, &hold.kind, hold.index);
    let at = held.binary_search_by_key(&key, |held| (&held.name, &held.kind, held.index)).unwrap_or_else(|at| {
        held.insert(at, GresHold { count: 0, ..hold.clone() });
        at
    });
    entry.apply(&mut held[at].count, hold.count);
    if held[at].count == 0 {
        held.remove(at);
    }
}
