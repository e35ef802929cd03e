//! A request as it comes out in one partition: defaults filled in, and the counts made to agree.

use std::time::Duration;

use sluice_config::{AllocationUnit, McsSelection, Settings};
use sluice_model::accounting::QosFlags;
use sluice_model::grammar::{CpuDistribution, HostList, Megabytes};
use sluice_model::message::Demand;
use sluice_model::{Hold, MemoryRule, Name, NodeSpec, OverSubscribe, ResourceRequest, Sharing, Uid};

use crate::Pool;
use crate::backfill::WHOLE;
use crate::gres::Wants;
use crate::tenancy::Tenancy;

#[derive(Clone, Debug)]
pub struct Shape<'a> {
    pub request: &'a ResourceRequest,
    pub pool: &'a Pool,
    pub(crate) settings: &'a Settings,
    pub(crate) user: Uid,
    pub min_nodes: u32,
    /// `None`: as many as the tasks need.
    pub max_nodes: Option<u32>,
    /// `None`: `base_tasks` on each node.
    pub(crate) tasks: Option<u32>,
    /// The tasks that every node gets at least.
    pub(crate) base_tasks: u32,
    pub(crate) tasks_per_node: Option<u32>,
    /// A node gets a multiple of so many tasks, as they share a GPU.
    pub(crate) task_group: u32,
    pub(crate) cpus_per_task: u32,
    pub(crate) min_cpus_per_node: u32,
    pub memory: Option<MemoryRule>,
    pub(crate) unit: AllocationUnit,
    pub(crate) tenancy: Tenancy,
    /// No other job may run below its leaf switches or in its blocks.
    pub(crate) takes_leaves: bool,
    /// `--nodelist` names more nodes than `--nodes` allows, so it only says which to choose from.
    pub(crate) picks_among_listed: bool,
    pub(crate) wants: Wants,
    /// How many of the partition's jobs may hold one CPU, if this job shares its CPUs.
    pub(crate) sharers: Option<u16>,
    /// How many of them may in this attempt. With zero, only idle CPUs will do.
    pub(crate) depth: u16,
    /// From the job's becoming eligible to the start that is being tried.
    pub(crate) waited: Duration,
    /// The flags of its QOS, some of which lift the partition's limits.
    pub leeway: QosFlags,
    /// That of its QOS, under `preempt/qos`.
    pub(crate) exposure: u16,
}

impl<'a> Shape<'a> {
    pub fn new(request: &'a ResourceRequest, user: Uid, pool: &'a Pool, settings: &'a Settings) -> Self {
        Self::with_leeway(request, user, pool, settings, QosFlags::empty())
    }

    pub(crate) fn with_leeway(
        request: &'a ResourceRequest,
        user: Uid,
        pool: &'a Pool,
        settings: &'a Settings,
        leeway: QosFlags,
    ) -> Self {
        let partition = &pool.partition;
        let (least_allowed, most_allowed) = crate::limits::node_limits(partition, leeway);
        let listed = request.required_nodes.as_ref().map_or(0, distinct_hosts);
        let (wants, implied) = Wants::new(request, partition, settings);
        let asked_max = implied.nodes.or(request.nodes.as_ref().and_then(|nodes| nodes.max));
        let picks_among_listed = asked_max.is_some_and(|max| max < listed);
        let tasks_per_node = request.tasks_per_node.filter(|tasks| *tasks > 0).or(implied.tasks_per_node);
        let tasks = request.tasks.filter(|tasks| *tasks > 0).or(implied.tasks);
        let is_even = |group: &u32| *group > 0 && tasks.is_some_and(|tasks| tasks % group == 0);
        let task_group = request.gres.tasks_per_gpu.filter(is_even).unwrap_or(1);

        let mut min_nodes = implied.nodes.unwrap_or(request.nodes.as_ref().map_or(1, |nodes| nodes.min.max(1)));
        if !picks_among_listed {
            min_nodes = min_nodes.max(listed);
        }
        if let (None, Some(tasks), Some(each)) = (&request.nodes, tasks, tasks_per_node) {
            min_nodes = min_nodes.max(tasks.div_ceil(each));
        }
        // Without --nodes the job takes the nodes that its counted features need.
        if let (None, Some(constraint)) = (&request.nodes, &request.constraint) {
            min_nodes = min_nodes.max(constraint.counts().iter().map(|(_, count)| *count).max().unwrap_or(0));
        }
        let most = asked_max.or(tasks).unwrap_or(u32::MAX);
        min_nodes = min_nodes.max(least_allowed.min(most));
        let max_nodes = [asked_max, tasks.map(|tasks| tasks / task_group), most_allowed, wants.most_nodes()];
        let max_nodes = max_nodes.into_iter().flatten().min();

        let is_exclusive = request.sharing == Some(Sharing::Exclusive)
            || partition.over_subscribe == OverSubscribe::Exclusive
            || request.set_aside.is_some()
            || request.switches_features;
        let cpus_per_task = request.cpus_per_task.unwrap_or(1).max(1);
        let mut shape = Self {
            request,
            pool,
            settings,
            user,
            min_nodes,
            max_nodes: max_nodes.map(|max| max.max(min_nodes)),
            tasks: tasks.map(|tasks| tasks.max(min_nodes.saturating_mul(task_group))),
            base_tasks: tasks_per_node.filter(|_| tasks.is_none()).unwrap_or(task_group),
            tasks_per_node,
            task_group,
            cpus_per_task,
            min_cpus_per_node: request.min_cpus_per_node.unwrap_or(1).max(cpus_per_task),
            memory: request.memory.or(partition.default_memory).or(settings.default_memory),
            unit: if is_exclusive { AllocationUnit::Node } else { pool.allocation_unit(settings) },
            tenancy: Tenancy {
                user,
                label: request.mcs_label.clone(),
                is_for_user_alone: request.sharing == Some(Sharing::ExclusiveUser) || partition.exclusive_user,
                is_for_label_alone: match settings.hooks.mcs.as_ref().map(|mcs| mcs.selection) {
                    Some(McsSelection::All) => request.mcs_label.is_some(),
                    Some(McsSelection::OnDemand) => {
                        request.mcs_label.is_some() && request.sharing == Some(Sharing::ExclusiveMcs)
                    }
                    Some(McsSelection::None) | None => false,
                },
            },
            takes_leaves: request.sharing == Some(Sharing::ExclusiveTopo) || partition.exclusive_topo,
            picks_among_listed,
            wants,
            sharers: match partition.over_subscribe {
                OverSubscribe::Force(jobs) => Some(jobs),
                OverSubscribe::Yes(jobs) if request.sharing == Some(Sharing::Oversubscribe) => Some(jobs),
                OverSubscribe::No if settings.only_memory_is_consumed && !is_exclusive => Some(u16::MAX),
                _ => None,
            },
            depth: 0,
            waited: Duration::ZERO,
            leeway,
            exposure: 0,
        };
        if shape.wants.memory_per_gpu.is_some() {
            shape.memory = None;
        }
        if shape.memory == Some(MemoryRule::PerCpu(Megabytes(0))) {
            shape.memory = Some(MemoryRule::PerNode(Megabytes(0)));
        }
        shape.pay_for_memory_with_cpus();
        shape
    }

    /// The CPUs that a node has to have. The last node can be given fewer, if it gets fewer tasks.
    pub(crate) fn cpus_for_full_node(&self) -> u32 {
        let per_node = self.tasks_per_node.filter(|_| !self.request.overcommit).unwrap_or(1);
        let tasks = per_node.min(self.tasks.unwrap_or(u32::MAX));
        self.min_cpus_per_node.max(tasks.saturating_mul(self.cpus_per_task))
    }

    /// `MaxMemPerCPU` does not refuse a job that wants more: it gives the job more CPUs.
    fn pay_for_memory_with_cpus(&mut self) {
        let Some(MemoryRule::PerCpu(Megabytes(limit @ 1..))) = self.memory_limit() else { return };
        let cpus_for = |memory: Megabytes| u32::try_from(memory.0.div_ceil(limit)).unwrap_or(u32::MAX).max(1);
        match self.memory {
            Some(MemoryRule::PerCpu(memory)) => {
                let factor = cpus_for(memory);
                self.cpus_per_task = self.cpus_per_task.saturating_mul(factor);
                self.memory = Some(MemoryRule::PerCpu(Megabytes(memory.0.div_ceil(factor.into()))));
            }
            Some(MemoryRule::PerNode(memory)) => {
                self.min_cpus_per_node = self.min_cpus_per_node.max(cpus_for(memory));
                if self.base_tasks == 1 && self.tasks.is_none_or(|tasks| tasks == self.min_nodes) {
                    self.cpus_per_task = self.cpus_per_task.max(cpus_for(memory));
                }
            }
            None => {}
        }
    }

    /// With `--mem=0`, the CPUs that `MaxMemPerCPU` asks for this node's memory.
    pub(crate) fn cpus_for_all_memory(&self, spec: &NodeSpec) -> u32 {
        match (self.request.memory.and(self.memory), self.memory_limit()) {
            (Some(MemoryRule::PerNode(Megabytes(0))), Some(MemoryRule::PerCpu(Megabytes(limit @ 1..)))) => {
                spec.memory.0.div_ceil(limit).try_into().unwrap_or(u32::MAX)
            }
            _ => 1,
        }
    }

    pub(crate) fn memory_limit(&self) -> Option<MemoryRule> {
        self.pool.partition.max_memory.or(self.settings.max_memory)
    }

    /// How many nodes to take if they are there, even where fewer would hold the tasks.
    pub(crate) fn wanted_nodes(&self) -> u32 {
        let takes_most = self.request.spread || self.aims_at_top_of_range();
        self.max_nodes.filter(|_| takes_most).unwrap_or(self.min_nodes)
    }

    /// A count of nodes with no maximum only says how few will do.
    pub(crate) fn aims_at_top_of_range(&self) -> bool {
        self.request.nodes.as_ref().is_some_and(|nodes| nodes.max.is_some()) && !self.request.use_min_nodes
    }

    /// Options that ask for another order of nodes win over a tree, but for a job that counts its switches.
    pub(crate) fn follows_tree(&self) -> bool {
        let has_other_order = self.settings.topology.is_optional || self.is_least_loaded_first();
        !self.request.spread && !self.request.contiguous && (self.request.switches.is_some() || !has_other_order)
    }

    /// How much longer the job holds out for `--switches`.
    pub(crate) fn patience_left(&self) -> Option<Duration> {
        let patience = self.request.switches?.patience.min(self.settings.topology.max_switch_wait);
        Some(patience.saturating_sub(self.waited)).filter(|left| !left.is_zero())
    }

    /// How many of the node's CPUs are left to its system: the job's own count, or else the node's.
    pub(crate) fn cpus_set_aside(&self, spec: &NodeSpec) -> u32 {
        self.request.set_aside.map_or(spec.specialised_cpus.len() as u32, |amount| amount.cpus_on(spec))
    }

    pub(crate) fn takes_all_gres(&self) -> bool {
        self.unit == AllocationUnit::Node && self.sharers.is_none_or(|jobs| jobs == 1)
    }

    pub(crate) fn fills_sockets(&self) -> bool {
        let asked = self.request.distribution.and_then(|distribution| distribution.sockets);
        asked.map_or(self.settings.fills_sockets, |sockets| sockets == CpuDistribution::Block)
    }

    /// As far as there are free ones: tasks go round the sockets even where a job gets each socket whole.
    pub(crate) fn takes_a_socket_for_each_task(&self) -> bool {
        let is_counted_otherwise = self.tasks_per_node.or(self.request.tasks_per_socket).is_some();
        self.unit == AllocationUnit::Socket
            && self.cpus_per_task == 1
            && !(is_counted_otherwise || self.request.overcommit || self.fills_sockets())
    }

    /// How much of a CPU the job takes up in a plan.
    pub(crate) fn weight_of_a_cpu(&self) -> u64 {
        WHOLE / u64::from(self.sharers.unwrap_or(1).max(1))
    }

    pub(crate) fn is_least_loaded_first(&self) -> bool {
        self.settings.lln || self.pool.partition.lln
    }

    /// The figures that the commands show for a job that has not started. A held job's are from its request alone.
    pub fn demand(&self, hold: Option<Hold>) -> Demand {
        let tasks = self.tasks.unwrap_or(self.min_nodes.saturating_mul(self.base_tasks));
        let is_range = self.request.nodes.as_ref().is_some_and(|nodes| nodes.max != Some(nodes.min));
        let is_open_ended = is_range && self.tasks.is_none() && self.request.tasks_per_node.is_none();
        let cpus = if is_open_ended {
            1
        } else if self.request.overcommit {
            self.min_nodes
        } else {
            tasks
        }
        .saturating_mul(self.cpus_per_task);
        let gpus = self.wants.gpus_among(self.wants.each.iter().map(|want| want.total(self.min_nodes, tasks)));
        let cpus = cpus.max(gpus.saturating_mul(self.wants.cpus_per_gpu.into()).try_into().unwrap_or(u32::MAX));
        let on_each_node = |memory: Megabytes| memory.0.saturating_mul(self.min_nodes.into());
        let total_memory = match self.memory {
            _ if let Some(each) = self.wants.memory_per_gpu => each.0.saturating_mul(gpus),
            Some(MemoryRule::PerCpu(memory)) => memory.0.saturating_mul(cpus.into()),
            Some(MemoryRule::PerNode(memory)) if memory.0 > 0 => on_each_node(memory),
            _ => on_each_node(self.pool.largest_node_memory),
        };
        let expected_nodes = match (&self.request.nodes, hold) {
            (Some(_), Some(_)) => self.min_nodes,
            (Some(_), None) => self.wanted_nodes().min(self.pool.partition.nodes.len().try_into().unwrap_or(u32::MAX)),
            (None, Some(_)) => tasks.div_ceil(self.pool.largest_node_cpus),
            (None, None) => cpus.div_ceil(self.pool.largest_node_cpus),
        };
        Demand {
            nodes: self.min_nodes.max(expected_nodes),
            min_nodes: self.min_nodes,
            tasks,
            cpus,
            cpus_per_task: self.cpus_per_task,
            min_cpus_per_node: self.cpus_for_full_node(),
            memory: self.memory,
            total_memory: Megabytes(total_memory),
        }
    }

    /// The job's own, or the default that stands in for it. So is the next.
    pub fn cpus_per_gpu(&self) -> Option<u32> {
        Some(self.wants.cpus_per_gpu).filter(|cpus| *cpus > 0)
    }

    pub fn memory_per_gpu(&self) -> Option<Megabytes> {
        self.wants.memory_per_gpu
    }

    /// The name, the kind and the total of each generic resource that the job asks for.
    pub fn gres_totals(&self, demand: &Demand) -> impl Iterator<Item = (&Name, Option<&Name>, u64)> + Clone {
        self.wants.each.iter().map(|want| (&want.name, want.kind.as_ref(), want.total(demand.min_nodes, demand.tasks)))
    }
}

fn distinct_hosts(hosts: &HostList) -> u32 {
    let names: std::collections::BTreeSet<String> = hosts.iter().collect();
    names.len().try_into().unwrap_or(u32::MAX)
}
