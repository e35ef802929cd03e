//! The cluster that a trace is replayed on, and what of a traced job's request has a meaning there.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::time::Duration;

use sluice_config::{Config, Faults, Pace};
use sluice_model::grammar::NodeCount;
use sluice_model::message::{Registration, Submission, SubmissionKind};
use sluice_model::{JobRequest, List, MemoryRule, Name, NodeSpec, ResourceRequest, Timestamp};

use crate::node::Node;
use crate::trace::TracedJob;

/// One partition, first come first served, with backfill.
pub fn one_core_nodes(count: u32) -> Result<Config, Faults> {
    Config::parse(&format!(
        "SelectTypeParameters=CR_Core\nNodeName=n[1-{count}] CPUs=1\nPartitionName=main Nodes=ALL Default=YES"
    ))
}

/// Has backfill keep room for only the first so many waiting jobs of each partition, or for all of them.
/// Fails where there is no backfill.
pub fn reserve_for_first(mut config: Config, depth: Option<NonZeroU32>) -> Option<Config> {
    config.settings.backfill.as_mut()?.max_booked_per_partition = depth.map(NonZeroU32::get);
    Some(config)
}

/// No script runs, no node fails, no record is read, and whoever ran a job in the trace may do so again.
pub(super) fn without_outside_world(mut config: Config) -> Config {
    let settings = &mut config.settings;
    let scripts = &mut settings.scripts;
    (scripts.prolog, scripts.epilog, scripts.controller_prolog, scripts.controller_epilog) = Default::default();
    (settings.slurmd_timeout, settings.min_job_age, settings.max_job_count) = (None, Some(Duration::ZERO), u32::MAX);
    (settings.history.has_jobs, settings.history.has_steps) = (false, false);
    (settings.power.suspend_program, settings.power.max_powered_nodes) = (None, None);
    settings.backfill.iter_mut().for_each(|backfill| backfill.pace = Pace::Replay);
    for partition in &mut config.partitions {
        (partition.allow_groups, partition.alloc_nodes, partition.root_only) = Default::default();
    }
    config
}

/// Where gres.conf is not at hand, or leaves it to detection, a node has the devices that slurm.conf promises.
pub(super) fn registration(spec: &NodeSpec, config: &Config, now: Timestamp) -> Registration {
    let mut registration = Node::new(spec.clone(), &config.gres, now).registration();
    if spec.accept_gres(&spec.gres, &registration.machine.gres).is_err() {
        registration.machine.gres.clone_from(&spec.gres);
    }
    registration
}

/// What the cluster has. A request is stripped of the rest, so that any trace can run on any cluster.
pub(super) struct Offerings {
    partitions: BTreeSet<Name>,
    /// For a job that names none of them.
    fallback: Option<Name>,
    gres: BTreeSet<String>,
    licences: BTreeSet<Name>,
    counts_memory: bool,
    largest_node_cpus: u32,
}

impl Offerings {
    pub fn of(config: &Config) -> Self {
        let units = config.nodes.iter().flat_map(|node| &node.gres);
        let typed = units.clone().filter_map(|unit| Some(format!("{}:{}", unit.name, unit.kind.as_ref()?)));
        let default = config.partitions.iter().find(|partition| partition.is_default);
        Self {
            partitions: config.partitions.iter().map(|partition| partition.name.clone()).collect(),
            fallback: default.or(config.partitions.first()).map(|partition| partition.name.clone()),
            gres: units.map(|unit| unit.name.to_string()).chain(typed).collect(),
            licences: config.settings.licences.items.iter().map(|(name, _)| name.clone()).collect(),
            counts_memory: config.settings.memory_is_consumed,
            largest_node_cpus: config.nodes.iter().map(|node| node.cpus).max().unwrap_or(0),
        }
    }

    pub fn submission(&self, job: &TracedJob) -> Submission {
        let known: List<Name> = job.partitions.iter().filter(|it| self.partitions.contains(*it)).cloned().collect();
        let request = JobRequest {
            partitions: if known.is_empty() { self.fallback.iter().cloned().collect() } else { known },
            resources: self.resources(job).into(),
            time_limit: job.time_limit,
            account: job.account.clone(),
            ..JobRequest::default()
        };
        let kind = SubmissionKind::Batch { script: "#!/bin/sh\n".into(), environment: "".into() };
        Submission { request, kind, immediate: false, as_user: None, as_group: None, components: Vec::new() }
    }

    fn resources(&self, job: &TracedJob) -> ResourceRequest {
        let can_hold_it = |nodes: &u32| (job.cpus.div_ceil(self.largest_node_cpus.max(1))..=job.cpus).contains(nodes);
        let gres = job.gres.iter().filter_map(|(name, count)| {
            let untyped = name.split(':').next();
            Some((Some(name.as_str()).into_iter().chain(untyped).find(|name| self.gres.contains(*name))?, *count))
        });
        let licences = job.licences.iter().filter(|(name, _)| self.licences.contains(name));
        let mut resources = ResourceRequest {
            tasks: Some(job.cpus),
            nodes: job.nodes.filter(can_hold_it).map(NodeCount::exactly),
            memory: job.memory_per_cpu.filter(|_| self.counts_memory).map(MemoryRule::PerCpu),
            licences: counted(licences.map(|(name, count)| (name.as_str(), *count))),
            ..ResourceRequest::default()
        };
        resources.gres.per_job = counted(gres);
        resources
    }
}

/// As a user would type it: `NAME:COUNT,...`.
fn counted<'a, T: std::str::FromStr>(items: impl Iterator<Item = (&'a str, u64)>) -> Option<T> {
    let items: Vec<String> = items.map(|(name, count)| format!("{name}:{count}")).collect();
    Some(items).filter(|items| !items.is_empty())?.join(",").parse().ok()
}
