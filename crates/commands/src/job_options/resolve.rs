//! Settles what concerns several options, and makes the request. It asks nothing of the controller.

use std::collections::HashSet;
use std::path::Path;
use std::str::FromStr;

use sluice_model::grammar::{HostList, NodeCount, NodeDistribution};
use sluice_model::{Cause, JobRequest, MemoryRule, ResourceRequest};

use super::{Command, JobOptions, Sourced, host_file};
use crate::console::{self, Failure};
use crate::getopt::{Applied, Value};

/// Both of two options that exclude each other were typed, or both were inherited.
pub(super) struct Clash;

/// Of two options that exclude each other, a typed one beats one from the environment.
pub(super) fn stronger<T>(first: Option<Sourced<T>>, second: Option<Sourced<T>>) -> Result<Option<T>, Clash> {
    match (first, second) {
        (Some(first), Some(second)) if first.is_typed() == second.is_typed() => Err(Clash),
        (Some(first), Some(second)) => Ok(Some(if first.is_typed() { first.value } else { second.value })),
        (first, second) => Ok(first.or(second).map(|only| only.value)),
    }
}

pub(super) fn value<T: Clone>(option: &Option<Sourced<T>>) -> Option<T> {
    option.as_ref().map(|given| given.value.clone())
}

pub(super) fn is_typed<T>(option: &Option<Sourced<T>>) -> bool {
    option.as_ref().is_some_and(Sourced::is_typed)
}

pub fn distinct_hosts(list: &HostList) -> u32 {
    u32::try_from(list.iter().collect::<HashSet<_>>().len()).unwrap_or(u32::MAX)
}

pub fn is_arbitrary(resources: &ResourceRequest) -> bool {
    resources.distribution.is_some_and(|order| order.nodes == Some(NodeDistribution::Arbitrary))
}

impl JobOptions {
    /// The job that the options ask for. The command adds the default name, and what it knows of its own process.
    pub fn resolve(&self) -> Result<JobRequest, Failure> {
        if self.quiet && self.verbosity > 0 {
            return Err(Failure::error("don't specify both --verbose (-v) and --quiet (-Q)"));
        }
        self.explain_options();
        if self.request.begin.zip(self.request.deadline).is_some_and(|(begin, deadline)| begin > deadline) {
            return Err(Failure::error("Incompatible begin and deadline time specification"));
        }
        let unparsed = &self.unparsed;
        let mut resources = ResourceRequest {
            nodes: value(&self.nodes),
            tasks: value(&self.tasks),
            tasks_per_node: value(&self.tasks_per_node),
            tasks_per_core: value(&self.tasks_per_core),
            threads_per_core: value(&self.threads_per_core),
            cpus_per_task: self.cpus_per_task()?,
            memory: self.memory()?,
            sharing: stronger(self.exclusive, self.oversubscribe)
                .map_err(|Clash| Failure::fatal("--exclusive and --oversubscribe options are mutually exclusive"))?,
            set_aside: stronger(self.core_spec, self.thread_spec)
                .map_err(|Clash| Failure::fatal("-S/--core-spec and --thred-spec options are mutually exclusive"))?,
            constraint: self.judged(&unparsed.constraint, Cause::InvalidFeature)?,
            prefer: self.judged(&unparsed.prefer, Cause::InvalidFeature)?,
            licences: self.judged(&unparsed.licences, Cause::InvalidLicences)?,
            ..self.resources.clone()
        };
        self.settle_gres(&mut resources)?;
        self.settle_purpose(&mut resources);
        self.settle_hosts(&mut resources)?;
        self.settle_counts(&mut resources)?;
        self.settle_threads(&mut resources)?;
        Ok(JobRequest {
            name: value(&self.name).unwrap_or_default(),
            resources: resources.into(),
            array: self.judged(&unparsed.array, Cause::InvalidArray)?.map(Box::new),
            dependencies: self.judged(&unparsed.dependencies, Cause::Dependency)?.map(Box::new),
            ..self.request.clone()
        })
    }

    fn judged<T: FromStr>(&self, text: &Option<Value>, cause: Cause) -> Result<Option<T>, Failure> {
        text.as_ref().map(|text| text.parse().map_err(|_| self.refused(cause.into()))).transpose()
    }

    fn cpus_per_task(&self) -> Result<Option<u32>, Failure> {
        if is_typed(&self.cpus_per_task) || is_typed(&self.tres_cpus_per_task) {
            let clash = "You can not have --tres-per-task=cpu= and --cpus-per-task please use one or the other";
            return stronger(self.cpus_per_task, self.tres_cpus_per_task).map_err(|Clash| Failure::fatal(clash));
        }
        // A job sets both variables, and it is this one that a script changes.
        Ok(value(&self.cpus_per_task).or(value(&self.tres_cpus_per_task)))
    }

    fn memory(&self) -> Result<Option<MemoryRule>, Failure> {
        let per_node = self.memory_per_node.map(|size| size.map(MemoryRule::PerNode));
        stronger(per_node, self.memory_per_cpu.map(|size| size.map(MemoryRule::PerCpu))).map_err(|Clash| {
            Failure::fatal(if is_typed(&per_node) {
                "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive."
            } else {
                "SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are mutually exclusive."
            })
        })
    }

    fn settle_hosts(&self, resources: &mut ResourceRequest) -> Applied {
        let file = |value: &Value| value.contains('/').then(|| host_file::read(Path::new(value.as_os_str())));
        resources.excluded_nodes = match self.unparsed.exclude.as_ref().and_then(file) {
            Some(hosts) => Some(hosts?),
            None => self.judged(&self.unparsed.exclude, Cause::InvalidNodeName)?,
        };
        resources.required_nodes = if let Some(path) = &self.unparsed.node_file {
            let named = Failure::error("Invalid --nodefile node file").with_status(super::BAD_OPTION);
            Some(host_file::read(Path::new(path.as_os_str())).map_err(|failure| failure.then(named))?)
        } else if let Some(list) = &self.unparsed.node_list {
            Some(
                file(list)
                    .unwrap_or_else(|| list.parse().map_err(|_| Failure::fatal("Invalid node list specified")))?,
            )
        } else if let Some(path) = std::env::var_os("SLURM_HOSTFILE").filter(|path| !path.is_empty()) {
            resources.distribution.get_or_insert_default().nodes = Some(NodeDistribution::Arbitrary);
            let failed = |failure: Failure| failure.then(Failure::error("Failure getting NodeNames from hostfile"));
            let hosts = host_file::read(&Path::new(".").join(path)).map_err(failed)?;
            if self.tasks.is_some_and(|tasks| tasks.is_typed() && tasks.value as usize > hosts.len()) {
                return Err(failed(Failure::error("Too few NodeNames in Slurm Hostfile")));
            }
            Some(hosts)
        } else {
            None
        };
        if !is_arbitrary(resources)
            && let Some(list) = &mut resources.required_nodes
        {
            *list = list.distinct();
        }
        Ok(())
    }

    fn settle_counts(&self, resources: &mut ResourceRequest) -> Applied {
        if is_arbitrary(resources) {
            return self.settle_arbitrary(resources);
        }
        // The job's count of tasks was for the job's count of nodes.
        if is_typed(&self.nodes) && !is_typed(&self.tasks) && resources.tasks_per_node.is_some() {
            resources.tasks = None;
        }
        let listed = || resources.required_nodes.as_ref().map(distinct_hosts);
        let fewest_nodes = resources.nodes.as_ref().map(|count| count.min).or_else(listed).unwrap_or(1);
        let Some(tasks) = resources.tasks else {
            let levels = [resources.sockets_per_node, resources.cores_per_socket, resources.threads_per_core];
            let per_node = levels.into_iter().flatten().fold(1, u32::saturating_mul);
            let is_exact = resources.nodes.as_ref().is_some_and(|count| count.max == Some(count.min));
            let is_shaped = match self.command {
                Command::Srun => (is_exact || resources.nodes.is_none()) && levels.iter().all(Option::is_some),
                _ => (is_exact || self.node_shape.is_some()) && levels.iter().any(Option::is_some),
            };
            if is_shaped && resources.tasks_per_node.is_none() {
                resources.tasks = Some(per_node.saturating_mul(fewest_nodes));
            }
            return Ok(());
        };
        if tasks < fewest_nodes && (!self.quiet || self.command == Command::Srun) {
            console::warning(format_args!(
                "can't run {tasks} processes on {fewest_nodes} nodes, setting nnodes to {tasks}"
            ));
        }
        resources.fit_nodes_to_tasks(fewest_nodes);
        if let Some(NodeDistribution::Plane(size)) = resources.distribution.and_then(|order| order.nodes)
            && fewest_nodes.min(tasks).saturating_sub(1).saturating_mul(size.get()) >= tasks
        {
            return Err(Failure::error("Too few processes for the requested {plane,node} distribution"));
        }
        Ok(())
    }

    /// The list names the node of each task in turn, so it decides both counts.
    fn settle_arbitrary(&self, resources: &mut ResourceRequest) -> Applied {
        if is_typed(&self.nodes) && (self.command == Command::Srun || is_arbitrary(&self.resources)) {
            return Err(Failure::error("--nodes is incompatible with --distribution=arbitrary"));
        }
        let Some(list) = &mut resources.required_nodes else {
            return match &self.step.job {
                Some(_) => Ok(()),
                None => Err(Failure::error(
                    "With Arbitrary distribution you need to specify a nodelist or hostfile with the -w option",
                )),
            };
        };
        let listed = u32::try_from(list.len()).unwrap_or(u32::MAX);
        let tasks = resources.tasks.filter(|_| is_typed(&self.tasks)).unwrap_or(listed);
        if tasks != listed
            && self.step.job.is_some()
            && self.unparsed.node_list.as_ref().is_some_and(|list| !list.contains('/'))
        {
            return Err(Failure::error(format_args!(
                "You asked for {tasks} tasks but hostlist specified {listed} nodes"
            )));
        }
        *list = list.iter().take(tasks as usize).collect();
        resources.nodes = Some(NodeCount::exactly(distinct_hosts(list)));
        resources.tasks = Some(tasks);
        Ok(())
    }
}
