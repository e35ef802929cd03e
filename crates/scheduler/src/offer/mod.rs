//! What one node can give one job.

mod share;
mod units;

use sluice_config::AllocationUnit;
use sluice_model::grammar::{Megabytes, TaskSet};
use sluice_model::{MemoryRule, NodeShare, NodeSpec};

use self::units::Units;
use crate::backfill::{Amounts, Gauge, WHOLE};
use crate::gres::{Stock, Want};
use crate::outlook::Outlook;
use crate::{NodeIndex, Shape, Usage};

#[derive(Clone, Copy)]
pub(crate) struct Offer<'a> {
    pub node: NodeIndex,
    /// The most tasks that fit.
    pub capacity: u32,
    shape: &'a Shape<'a>,
    spec: &'a NodeSpec,
    usage: &'a Usage,
    outlook: &'a Outlook<'a>,
    units: Units,
    /// The free units that the node's memory, the plan and the partition's limits leave room for.
    affordable: u32,
    free_memory: u64,
}

impl<'a> Offer<'a> {
    pub fn new(
        node: NodeIndex,
        spec: &'a NodeSpec,
        usage: &'a Usage,
        shape: &'a Shape<'a>,
        outlook: &'a Outlook<'a>,
    ) -> Option<Self> {
        if !usage.admits(&shape.tenancy) || usage.is_blocked() || !outlook.admits(node, &shape.tenancy) {
            return None;
        }
        let units = Units::new(spec, shape);
        let mut offer = Self { node, capacity: 0, shape, spec, usage, outlook, units, affordable: 0, free_memory: 0 };
        offer.affordable = Some(offer.units_within_limits()).filter(|units| *units > 0)?;
        offer.afford_memory()?;
        let least = offer.units_for(shape.base_tasks, shape.wants.least_gpus(shape.base_tasks));
        offer.capacity = if least <= offer.affordable { offer.tasks_in(offer.affordable) } else { 0 };
        if !shape.wants.each.is_empty() && offer.capacity > 0 {
            offer.afford_gres();
        }
        offer.capacity -= offer.capacity % shape.task_group;
        (offer.capacity >= shape.base_tasks).then_some(offer)
    }

    /// Whether the node has nothing that an idle one with the same hardware would not.
    pub fn is_typical(node: NodeIndex, outlook: &Outlook) -> bool {
        outlook.ledger.is_none_or(|ledger| !ledger.occupied().contains(node)) && !outlook.access.divides(node)
    }

    /// The same from another node. Both have to be typical, and of one rack.
    pub fn moved_to(self, node: NodeIndex, spec: &'a NodeSpec) -> Self {
        Self { node, spec, ..self }
    }

    /// Whether it would give the same share as the other did. They have to be of one rack, and asked for the same.
    pub fn would_give(&self, share: &NodeShare, like: &Self) -> bool {
        let can_afford_it = || {
            self.spec.gres.is_empty()
                && !self.shape.takes_a_socket_for_each_task()
                && share.usable_cpus <= self.affordable * self.units.usable_cpus
                && share.memory.0 <= self.free_memory
        };
        [self.node, like.node].into_iter().all(|node| Self::is_typical(node, self.outlook))
            && (self.outlook.plan.is_none() || can_afford_it())
    }

    /// What a plan has to leave free here, at the least, for so many tasks and GPUs.
    pub fn amounts_for(&self, tasks: u32, gpus: u64) -> Amounts {
        let (units, has) = (self.units_for(tasks, gpus), Amounts::of(self.spec, self.shape.settings));
        let cpus = (u64::from(units) * u64::from(self.units.span)).min(has.cpus / WHOLE);
        Amounts {
            cpus: cpus * self.shape.weight_of_a_cpu(),
            memory: self.memory_for(units, gpus).0.min(has.memory),
            gpus,
        }
    }

    /// The units that the job could take, in order.
    fn open_units(&self) -> Vec<u32> {
        let (spec, units, access) = (self.spec, self.units, &self.outlook.access);
        let for_gpus = self.cores_kept_for_gpus();
        let is_divided = access.divides(self.node);
        let is_open = |cpu: u32| {
            self.usage.is_open_to(self.shape, cpu)
                && (!is_divided || access.allows_cpu(self.node, cpu))
                && !for_gpus.contains(units.core_of(cpu))
        };
        let all = (0..units.count).filter(|unit| units.is_whole(spec, *unit));
        let open: Vec<u32> = all.filter(|unit| units.cpus_of(spec, *unit).all(is_open)).collect();
        let partition = &self.shape.pool.partition;
        let Some(limit) = partition.max_cpus_per_socket else { return open };
        let socket_cpus = units.per_socket * units.span;
        let within_limit =
            open.chunk_by(|one, next| one / units.per_socket == next / units.per_socket).flat_map(|run| {
                let first = run[0] / units.per_socket * socket_cpus;
                let sockets_spanned = (spec.sockets / units.count).max(1);
                let used = self.usage.cpus_in(&partition.name, first..first + socket_cpus);
                run.iter().take((limit.saturating_mul(sockets_spanned).saturating_sub(used) / units.span) as usize)
            });
        within_limit.copied().collect()
    }

    /// They are not for a job without a GPU.
    fn cores_kept_for_gpus(&self) -> TaskSet {
        let is_kept_out = self.spec.restricted_cores_per_gpu > 0
            && !self.shape.wants.has_gpus()
            && self.shape.unit != AllocationUnit::Node;
        if is_kept_out { self.spec.cores_kept_for_gpus() } else { TaskSet::default() }
    }

    fn count_open_units(&self) -> u32 {
        let is_plain = self.usage.is_plain()
            && self.shape.depth == 0
            && self.spec.specialised_cpus.is_empty()
            && self.spec.restricted_cores_per_gpu == 0
            && self.shape.pool.partition.max_cpus_per_socket.is_none()
            && !self.outlook.access.divides(self.node);
        match self.usage.cpus {
            0 if is_plain => self.units.count,
            _ if is_plain && self.units.span == 1 => self.free_cpus(),
            _ if is_plain && self.free_cpus() < self.units.span => 0,
            _ if is_plain => self.usage.free_spans(self.units.span, self.units.count),
            _ => self.open_units().len() as u32,
        }
    }

    fn units_within_limits(&self) -> u32 {
        let (partition, spec) = (&self.shape.pool.partition, self.spec);
        let for_jobs = spec.cpus.saturating_sub(spec.specialised_cpus.len() as u32);
        let mut cpus = u64::from(u32::MAX);
        if let Some(limit) = partition.max_cpus_per_node {
            cpus = limit.saturating_sub(self.usage.cpus_in(&partition.name, 0..spec.cpus)).into();
        }
        let planned = self.outlook.planned(self.node, &Gauge::Cpus);
        if planned > 0 {
            let access = &self.outlook.access;
            let is_allowed = |cpu: &u32| access.allows_cpu(self.node, *cpu) && !spec.specialised_cpus.contains(*cpu);
            let allowed =
                if access.divides(self.node) { (0..spec.cpus).filter(is_allowed).count() as u32 } else { for_jobs };
            let spare = (u64::from(allowed) * WHOLE).saturating_sub(planned) / self.shape.weight_of_a_cpu();
            cpus = cpus.min(spare);
        }
        match (cpus / u64::from(self.units.span.min(for_jobs).max(1))) as u32 {
            0 => 0,
            most => most.min(self.count_open_units()),
        }
    }

    fn afford_memory(&mut self) -> Option<()> {
        let shape = self.shape;
        if !shape.settings.memory_is_consumed {
            self.free_memory = u64::MAX;
            return Some(());
        }
        let used = self.usage.memory.0.max(self.outlook.planned(self.node, &Gauge::Memory));
        self.free_memory = self.memory_for_jobs().saturating_sub(used);
        // A whole node comes with at most all of its memory, however many CPUs it has.
        if let Some(MemoryRule::PerCpu(each)) = shape.memory.filter(|_| shape.unit != AllocationUnit::Node) {
            let cpus = self.free_memory.min(self.memory_ceiling()) / each.0.max(1);
            self.affordable = (cpus / u64::from(self.units.usable_cpus)).min(self.affordable.into()) as u32;
            return Some(());
        }
        let gpus = shape.wants.least_gpus(shape.base_tasks);
        (self.memory_for(self.units_for(shape.base_tasks, gpus), gpus).0 <= self.free_memory).then_some(())
    }

    fn afford_gres(&mut self) {
        let (wants, stock) = (&self.shape.wants, self.stock());
        let served = wants.each.iter().map(|want| want.tasks_served(self.supply_from(&stock, want)));
        self.capacity = served.fold(self.capacity, u32::min);
        // Amounts say enough, unless it matters where the devices lie or the wants compete.
        if wants.enforces_binding || wants.each.len() > 1 || wants.each.iter().any(|want| want.per_socket > 0) {
            while self.capacity > 0 && self.share(self.capacity, &[]).is_none() {
                self.capacity -= 1;
            }
        }
    }

    fn stock(&self) -> Stock<'a> {
        Stock::new(self.node, self.spec, self.usage, self.shape, self.outlook)
    }

    /// How much the job can have here, given the CPUs and memory that have to come with each GPU.
    pub fn supply(&self, want: &Want) -> u64 {
        self.supply_from(&self.stock(), want)
    }

    fn supply_from(&self, stock: &Stock, want: &Want) -> u64 {
        let wants = &self.shape.wants;
        let by_cpus = (self.affordable * self.units.usable_cpus).checked_div(wants.cpus_per_gpu).map(u64::from);
        let memory = self.free_memory.min(self.memory_ceiling());
        let by_memory = wants.memory_per_gpu.and_then(|each| memory.checked_div(each.0));
        [by_cpus, by_memory].into_iter().flatten().filter(|_| want.is_gpu()).fold(stock.supply(want), u64::min)
    }

    fn memory_for_jobs(&self) -> u64 {
        self.spec.memory.0.saturating_sub(self.spec.specialised_memory.0)
    }

    fn memory_ceiling(&self) -> u64 {
        match self.shape.memory_limit() {
            Some(MemoryRule::PerNode(limit)) if limit.0 > 0 => limit.0.min(self.memory_for_jobs()),
            _ => self.memory_for_jobs(),
        }
    }

    fn tasks_in(&self, units: u32) -> u32 {
        let (shape, request) = (self.shape, self.shape.request);
        let mut cpus = u64::from(units * self.units.usable_cpus);
        if let Some(MemoryRule::PerCpu(each)) = shape.memory.filter(|_| shape.settings.memory_is_consumed) {
            cpus = cpus.min(self.memory_ceiling() / each.0.max(1));
        }
        let by_cpus = cpus as u32 / shape.cpus_per_task;
        let limits = [
            (!request.overcommit || by_cpus == 0).then_some(by_cpus),
            self.units.max_tasks.filter(|_| !request.overcommit).map(|tasks| tasks * units),
            request.tasks_per_socket.map(|tasks| tasks.saturating_mul(self.spec.sockets)),
            shape.tasks_per_node,
        ];
        limits.into_iter().flatten().fold(shape.settings.max_tasks_per_node, u32::min)
    }

    fn units_for(&self, tasks: u32, gpus: u64) -> u32 {
        let tasks = if self.shape.request.overcommit { 1 } else { tasks };
        let for_gpus = gpus.saturating_mul(self.shape.wants.cpus_per_gpu.into()).try_into().unwrap_or(u32::MAX);
        let cpus = tasks
            .saturating_mul(self.shape.cpus_per_task)
            .max(for_gpus)
            .max(self.shape.min_cpus_per_node)
            .max(self.shape.cpus_for_all_memory(self.spec));
        let for_tasks = self.units.max_tasks.map_or(1, |each| tasks.div_ceil(each));
        cpus.div_ceil(self.units.usable_cpus).max(for_tasks)
    }

    fn memory_for(&self, units: u32, gpus: u64) -> Megabytes {
        let cpus = u64::from(units) * u64::from(self.units.usable_cpus);
        let whole_node = match self.shape.memory_limit() {
            Some(MemoryRule::PerCpu(limit)) if limit.0 > 0 => limit.0.saturating_mul(cpus).min(self.memory_for_jobs()),
            _ => self.memory_ceiling(),
        };
        Megabytes(match (self.shape.memory, self.shape.wants.memory_per_gpu) {
            (_, Some(each)) => each.0.saturating_mul(gpus),
            (Some(MemoryRule::PerCpu(each)), _) => each.0.saturating_mul(cpus).min(self.memory_ceiling()),
            (Some(MemoryRule::PerNode(Megabytes(0))), _) => whole_node,
            (Some(MemoryRule::PerNode(memory)), _) => memory.0,
            (None, _) if self.shape.settings.memory_is_consumed => whole_node,
            (None, _) => 0,
        })
    }

    /// Whether the job would have enough if all the nodes that it may take were like this one.
    pub fn has_even_share_of(&self, shape: &Shape) -> bool {
        let nodes = shape.max_nodes.unwrap_or(u32::MAX).max(1);
        let has = |want: &Want| want.per_job == 0 || self.supply(want) >= want.per_job.div_ceil(nodes.into());
        self.capacity >= shape.tasks.unwrap_or(0).div_ceil(nodes) && shape.wants.each.iter().all(has)
    }

    pub fn weight(&self) -> u32 {
        self.spec.weight
    }

    pub fn free_cpus(&self) -> u32 {
        self.spec.cpus.saturating_sub(self.usage.cpus)
    }

    /// The most tasks that fit into the smallest share that the job can have here.
    pub fn tasks_in_least_share(&self) -> u32 {
        let tasks = self.shape.base_tasks;
        self.tasks_in(self.units_for(tasks, self.shape.wants.least_gpus(tasks))).min(self.capacity)
    }
}
