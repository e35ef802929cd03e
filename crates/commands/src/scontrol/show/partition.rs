//! `show partition`.

use sluice_model::grammar::HostList;
use sluice_model::message::{PartitionView, Query, Reply, Visibility};
use sluice_model::{AccessList, MemoryRule, Name, Partition};
use sluice_rest::slurm::cluster::partitions::{Partitions, job_defaults};

use super::record::{Layout, NULL, Record};
use crate::console::Failure;
use crate::getopt::Value;
use crate::scontrol::session::Session;

const UNLIMITED: &str = "UNLIMITED";

pub fn partitions(session: &mut Session, visibility: Visibility) -> Result<Vec<PartitionView>, Failure> {
    let pick = |reply| if let Reply::Partition(view) = reply { Some(view) } else { None };
    let found = session.collect(Query::Partitions(visibility), pick)?;
    found.map_err(|error| session.failed("slurm_load_partitions error", &error))
}

pub fn show(session: &mut Session, name: Option<&Value>) -> Result<(), Failure> {
    let mut views = partitions(session, session.options.visibility)?;
    views.retain(|view| name.is_none_or(|name| *view.partition.name == **name));
    if let Some(structured) = session.options.structured {
        return session.print(structured, |call| Partitions::of(call, views));
    }
    match (views.is_empty(), name) {
        (true, Some(name)) => session.not_found("Partition", name),
        (true, None) => session.remark("No partitions in the system"),
        (false, _) => views.iter().try_for_each(|view| record(view, session.options.layout).print(session.out)),
    }
}

fn yes_or_no(flag: &bool) -> &'static str {
    if *flag { "YES" } else { "NO" }
}

fn folded(names: &[Name]) -> Option<HostList> {
    (!names.is_empty()).then(|| names.iter().collect())
}

pub(super) fn record(view: &PartitionView, layout: Layout) -> Record {
    let partition = &*view.partition;
    let mut record = Record::new(layout);
    record.pair("PartitionName", &partition.name);
    access(&mut record, partition);
    limits(&mut record, partition);
    record.line_if_set("NodeSets", (!partition.node_sets.is_empty()).then(|| partition.node_sets.join(",")));
    record.line().pair_or("Nodes", folded(&partition.nodes), NULL);
    record
        .line()
        .pair("PriorityJobFactor", partition.priority_job_factor)
        .pair("PriorityTier", partition.priority_tier);
    record
        .pair("RootOnly", yes_or_no(&partition.root_only))
        .pair("ReqResv", yes_or_no(&partition.requires_reservation));
    record.pair("OverSubscribe", partition.over_subscribe);
    record.line().pair_or("OverTimeLimit", partition.over_time_limit, "NONE");
    record.pair_or("PreemptMode", partition.preempt_mode.as_ref(), "OFF");
    record.line().pair("State", partition.state).pair("TotalCPUs", view.cpus).pair("TotalNodes", partition.nodes.len());
    record.pair_or("SelectTypeParameters", partition.select_parameters.as_ref(), "NONE");
    defaults(&mut record, partition);
    record.line_if_set("Topology", partition.topology.as_ref());
    record.line().pair_or("TRES", (!partition.nodes.is_empty()).then_some(&view.tres), NULL);
    record.line_if_set("TRESBillingWeights", partition.billing_weights.as_ref());
    record
}

fn access(record: &mut Record, partition: &Partition) {
    record.line().list_or("AllowGroups", &partition.allow_groups, "ALL");
    for (what, AccessList { allow, deny }) in [("Accounts", &partition.accounts), ("Qos", &partition.qos_access)] {
        let (verb, names) = if allow.is_empty() && !deny.is_empty() { ("Deny", deny) } else { ("Allow", allow) };
        record.list_or(&format!("{verb}{what}"), names, "ALL");
    }
    record.line().pair_or("AllocNodes", folded(&partition.alloc_nodes), "ALL");
    record.pair_if_set("Alternate", partition.alternate.as_ref()).pair("Default", yes_or_no(&partition.is_default));
    if let Some(binding) = &partition.cpu_bind {
        record.pair("CpuBind", binding).blank();
    }
    record.pair_or("QoS", partition.qos.as_ref(), "N/A");
}

fn limits(record: &mut Record, partition: &Partition) {
    record.line().pair_or("DefaultTime", partition.default_time.map(|limit| limit.padded()), "NONE");
    record.pair("DisableRootJobs", yes_or_no(&partition.disable_root_jobs));
    record.pair("ExclusiveUser", yes_or_no(&partition.exclusive_user));
    record.pair("ExclusiveTopo", yes_or_no(&partition.exclusive_topo));
    record.pair("GraceTime", partition.grace_seconds).pair("Hidden", yes_or_no(&partition.hidden));
    record.line().pair_or("MaxNodes", partition.max_nodes, UNLIMITED).pair("MaxTime", partition.max_time.padded());
    record.pair("MinNodes", partition.min_nodes).pair("LLN", yes_or_no(&partition.lln));
    record.pair_or("MaxCPUsPerNode", partition.max_cpus_per_node, UNLIMITED);
    record.pair_or("MaxCPUsPerSocket", partition.max_cpus_per_socket, UNLIMITED);
}

fn defaults(record: &mut Record, partition: &Partition) {
    record.line().list_or("JobDefaults", &job_defaults(partition), NULL).line();
    for (kind, rule) in [("Def", partition.default_memory), ("Max", partition.max_memory)] {
        let (unit, size) = match rule {
            Some(MemoryRule::PerCpu(size)) => ("CPU", size.0),
            Some(MemoryRule::PerNode(size)) => ("Node", size.0),
            None => ("Node", 0),
        };
        record.pair_or(&format!("{kind}MemPer{unit}"), Some(size).filter(|&size| size > 0), UNLIMITED);
    }
}
