//! Partitions, as they are shown.

use http::Method;
use sluice_model::grammar::{HostList, TimeLimit};
use sluice_model::message::{PartitionView, Query, Reply, Visibility};
use sluice_model::{MemoryRule, Name, OverSubscribe, OverTimeLimit, Partition, PartitionState, PowerDelay};

use super::scope::{Listing, OnePartition};
use super::{capped, replies};
use crate::Version::{V41, V43};
use crate::shape::{Amount, Stream, Table, Vocabulary, object, words};
use crate::slurm::freshness::Freshness;
use crate::{Call, Problem, Routes};

/// The top bits by which Slurm marks its bare numbers.
const PER_CPU: i64 = i64::MIN;
const FORCED: u16 = 1 << 15;

pub(super) fn add_routes(routes: &mut Routes) {
    routes.add((Method::GET, "partitions/"), "get_partitions", "List the partitions", get_all).paged();
    routes.add((Method::GET, "partition/{partition_name}"), "get_partition", "Show a partition", get_one);
}

fn pick(reply: Reply) -> Option<PartitionView> {
    if let Reply::Partition(view) = reply { Some(view) } else { None }
}

fn get_all(call: &mut Call, Listing(scope): Listing) -> Result<Partitions, Problem> {
    let freshness = scope.check_news(call, |last| last.partitions)?;
    let partitions = replies(call, Query::Partitions(scope.visibility_or(Visibility::Usual)), pick)?;
    Ok(Partitions { partitions: call.list(partitions)?, freshness })
}

fn get_one(call: &mut Call, OnePartition(scope): OnePartition) -> Result<Partitions, Problem> {
    let name = &scope.name;
    let freshness = scope.check_news(call, |last| last.partitions)?;
    let all: Vec<_> = call.clients.controller.collect(Query::Partitions(scope.visibility_or(Visibility::All)), pick)?;
    let view = all.into_iter().find(|view| view.partition.name == *name);
    let view = view.ok_or_else(|| Problem::invalid_query(format_args!("there is no partition {name}")))?;
    Ok(Partitions { partitions: call.list([Ok(view)].into_iter())?, freshness })
}

#[derive(Default)]
pub struct Partitions {
    partitions: Stream<PartitionView>,
    freshness: Freshness,
}

impl Partitions {
    /// Those that a command has chosen.
    pub fn of(call: &mut Call, views: Vec<PartitionView>) -> Result<Self, Problem> {
        if views.is_empty() {
            call.warn("No partitions to dump");
        }
        Ok(Self { partitions: call.list(views.into_iter().map(Ok))?, freshness: Freshness::ask(call)? })
    }
}

object!(shows Partitions, "openapi_partition_resp", "Partitions.", |t: &mut Table<Partitions>| {
    t.shows_part("partitions", "The partitions, in the order of the configuration", |it| &it.partitions).required();
    t.shows("last_update", "The time of this answer", |it| it.freshness.last_update()).required();
});

words!(StateWord: INACTIVE, UNKNOWN, UP, DOWN, DRAIN);
words!(SharingFlag: Force = "force");
words!(SelectWord:
    CPU, SOCKET, CORE, BOARD, MEMORY, ONE_TASK_PER_CORE, PACK_NODES, CORE_DEFAULT_DIST_BLOCK, LLN, LINEAR,
);

object!(shows PartitionView, "partition_info", "A partition. Memory is in megabytes.", |t| {
    extent(t);
    access(t);
    defaults(t);
    limits(t);
    scheduling(t);
});

type Fields = Table<PartitionView>;

fn extent(t: &mut Fields) {
    t.shows_part("name", "Its name", |it| &it.partition.name);
    t.shows_blank::<String>("cluster", "Always empty");
    t.shows("partition/state", "Whether it takes and starts jobs", |it| {
        vec![match it.partition.state {
            PartitionState::Up => StateWord::UP,
            PartitionState::Down => StateWord::DOWN,
            PartitionState::Drain => StateWord::DRAIN,
            PartitionState::Inactive => StateWord::INACTIVE,
        }]
    });
    t.shows("nodes/allowed_allocation", "The hosts that may submit; empty for all", |it| {
        folded(&it.partition.alloc_nodes)
    });
    t.shows("nodes/configured", "Its nodes", |it| folded(&it.partition.nodes));
    t.shows("nodes/total", "How many they are", |it| capped(it.partition.nodes.len()));
    t.shows("node_sets", "The node sets through which they were named", |it| it.partition.node_sets.join(","));
    t.shows("cpus/task_binding", "CpuBind, as Slurm's bits", |it| it.partition.cpu_bind.as_deref().map(binding_bit));
    t.shows("cpus/total", "The CPUs of its nodes", |it| capped(it.cpus));
    t.shows_part("tres/billing_weights", "TRESBillingWeights", |it| &it.partition.billing_weights);
    t.shows("tres/configured", "The trackable resources of its nodes", |it| {
        (!it.partition.nodes.is_empty()).then(|| it.tres.to_string())
    });
    t.shows_part("topology", "The topology that it uses", |it| &it.partition.topology).since(V43);
}

fn access(t: &mut Fields) {
    t.shows("accounts/allowed", "The accounts that may use it; empty for all", |it| {
        it.partition.accounts.allow.join(",")
    });
    t.shows("accounts/deny", "The accounts that may not", |it| it.partition.accounts.deny.join(","));
    t.shows("groups/allowed", "The groups that may use it; empty for all", |it| it.partition.allow_groups.join(","));
    t.shows("qos/allowed", "The QOS that may use it; empty for all", |it| it.partition.qos_access.allow.join(","));
    t.shows("qos/deny", "The QOS that may not", |it| it.partition.qos_access.deny.join(","));
    t.shows_part("qos/assigned", "The QOS whose limits it takes on", |it| &it.partition.qos);
    t.shows_part("alternate", "Where jobs go while it takes none", |it| &it.partition.alternate);
}

const BARE_MEMORY: &str = "Either of the next two; the sign bit marks the one for a CPU";

fn defaults(t: &mut Fields) {
    t.shows("defaults/memory_per_cpu", BARE_MEMORY, |it| marked(it.partition.default_memory));
    t.shows("defaults/partition_memory_per_cpu", "DefMemPerCPU", |it| per_cpu(it.partition.default_memory));
    t.shows("defaults/partition_memory_per_node", "DefMemPerNode", |it| per_node(it.partition.default_memory));
    t.shows("defaults/time", "DefaultTime, in minutes", |it| it.partition.default_time.map_or(Amount::Unset, minutes));
    t.shows("defaults/job", "DefCpuPerGPU and DefMemPerGPU", |it| job_defaults(&it.partition).join(","));
}

fn limits(t: &mut Fields) {
    t.shows("maximums/cpus_per_node", "MaxCPUsPerNode", |it| Amount::or_infinite(it.partition.max_cpus_per_node));
    t.shows("maximums/cpus_per_socket", "MaxCPUsPerSocket", |it| Amount::or_infinite(it.partition.max_cpus_per_socket));
    t.shows("maximums/memory_per_cpu", BARE_MEMORY, |it| marked(it.partition.max_memory));
    t.shows("maximums/partition_memory_per_cpu", "MaxMemPerCPU", |it| per_cpu(it.partition.max_memory));
    t.shows("maximums/partition_memory_per_node", "MaxMemPerNode", |it| per_node(it.partition.max_memory));
    t.shows("maximums/nodes", "MaxNodes", |it| Amount::or_infinite(it.partition.max_nodes));
    t.shows("maximums/shares", "The count of jobs below, plus 32768 if sharing is forced", |it| {
        sharers(it) | if is_forced(it) { FORCED } else { 0 }
    });
    t.shows("maximums/oversubscribe/jobs", "How many jobs may share a resource; 0 for EXCLUSIVE", sharers);
    t.shows("maximums/oversubscribe/flags", "Whether jobs share without asking", |it| {
        Vec::from_iter(is_forced(it).then_some(SharingFlag::Force))
    });
    t.shows("maximums/time", "MaxTime, in minutes", |it| minutes(it.partition.max_time));
    t.shows("maximums/over_time_limit", "OverTimeLimit, in minutes", |it| match it.partition.over_time_limit {
        None => Amount::Unset,
        Some(OverTimeLimit::Unlimited) => Amount::Infinite,
        Some(OverTimeLimit::Minutes(minutes)) => Amount::Is(minutes),
    });
    t.shows("minimums/nodes", "MinNodes", |it| it.partition.min_nodes);
}

fn scheduling(t: &mut Fields) {
    t.shows("select_type", "The parts of its own SelectTypeParameters", |it| {
        let parts = it.partition.select_parameters.iter().flat_map(|text| text.split('_'));
        parts.filter_map(SelectWord::named).collect::<Vec<_>>()
    })
    .since(V41);
    t.shows("priority/job_factor", "PriorityJobFactor", |it| it.partition.priority_job_factor);
    t.shows("priority/tier", "PriorityTier", |it| it.partition.priority_tier);
    t.shows("grace_time", "The seconds that a preempted job has left", |it| it.partition.grace_seconds);
    t.shows("timeouts/resume", "ResumeTimeout, in seconds", |it| seconds::<u16>(it.partition.resume_timeout));
    t.shows("timeouts/suspend", "SuspendTimeout, in seconds", |it| seconds::<u16>(it.partition.suspend_timeout));
    t.shows("suspend_time", "SuspendTime, in seconds", |it| seconds::<u32>(it.partition.suspend_time));
}

/// The items of `JobDefaults`.
pub fn job_defaults(partition: &Partition) -> Vec<String> {
    let cpus = partition.default_cpus_per_gpu.map(|cpus| format!("DefCpuPerGPU={cpus}"));
    cpus.into_iter().chain(partition.default_memory_per_gpu.map(|size| format!("DefMemPerGPU={}", size.0))).collect()
}

fn folded(names: &[Name]) -> String {
    names.iter().collect::<HostList>().to_string()
}

fn binding_bit(binding: &str) -> u32 {
    const BITS: [(&str, u32); 5] = [("threads", 2), ("cores", 4), ("sockets", 8), ("ldoms", 16), ("none", 32)];
    BITS.iter().find(|(name, _)| name.starts_with(binding)).map_or(0, |(_, bit)| *bit)
}

fn marked(rule: Option<MemoryRule>) -> i64 {
    match rule {
        None => 0,
        Some(MemoryRule::PerNode(size)) => size.0.cast_signed(),
        Some(MemoryRule::PerCpu(size)) => size.0.cast_signed() | PER_CPU,
    }
}

fn per_cpu(rule: Option<MemoryRule>) -> Amount<u64> {
    if let Some(MemoryRule::PerCpu(size)) = rule { Amount::Is(size.0) } else { Amount::Unset }
}

/// Slurm shows no rule at all as 0 for a node.
fn per_node(rule: Option<MemoryRule>) -> Amount<u64> {
    match rule {
        None => Amount::Is(0),
        Some(MemoryRule::PerNode(size)) => Amount::Is(size.0),
        Some(MemoryRule::PerCpu(_)) => Amount::Unset,
    }
}

fn minutes(limit: TimeLimit) -> Amount<u32> {
    if let TimeLimit::Minutes(minutes) = limit { Amount::Is(minutes.get()) } else { Amount::Infinite }
}

fn seconds<N: TryFrom<u32>>(delay: Option<PowerDelay>) -> Amount<N> {
    match delay {
        None => Amount::Unset,
        Some(PowerDelay::Infinite) => Amount::Infinite,
        Some(PowerDelay::Seconds(seconds)) => Amount::or_infinite(seconds.try_into().ok()),
    }
}

fn sharers(view: &PartitionView) -> u16 {
    match view.partition.over_subscribe {
        OverSubscribe::Exclusive => 0,
        OverSubscribe::No => 1,
        OverSubscribe::Yes(jobs) | OverSubscribe::Force(jobs) => jobs,
    }
}

fn is_forced(view: &PartitionView) -> bool {
    matches!(view.partition.over_subscribe, OverSubscribe::Force(_))
}
