//! The environment of a job's processes, and the `SLURM_*` variables in it that describe the job.

use std::collections::BTreeMap;
use std::fmt::Display;

use bstr::ByteSlice;
use minicbor::{Decode, Encode};

use super::{Array, Job, OpenMode, Run};
use crate::grammar::{Distribution, Licences, NodeDistribution, RepeatedCounts};
use crate::{MemoryRule, Shared, Text};

/// What follows `SLURM_` in the names that describe a job, a step or a task. A final `*` stands for any ending.
const PARENT_VARIABLES: &str = "ARRAY_* CONTAINER* CPU_BIND* CPUS_* DIST_PLANESIZE DISTRIBUTION GPUS* GTIDS HET_SIZE JOB_* JOBID \
    LABELIO LAUNCH_NODE_IPADDR LOCALID MEM_BIND* MEM_PER_* NNODES NODEID NODELIST NPROCS NTASKS* OPEN_MODE OVERCOMMIT \
    PACK_SIZE PRIO_PROCESS PROCID PTY_* RESTART_COUNT SHARDS_ON_NODE SRUN_COMM_* STEP_* STEPID STEPMGR SUBMIT_* TASK_PID TASKS_PER_NODE \
    THREADS_PER_CORE TOPOLOGY_ADDR* TRES_* UMASK UNBUFFEREDIO";

/// What stands between a variable's name and the number of the component that it is for. The second is the older.
const GROUP_MARKS: [&str; 2] = ["_HET_GROUP_", "_PACK_GROUP_"];

/// What follows `SLURM_` in the names that each component of a heterogeneous job has a copy of.
const COMPONENT_VARIABLES: &str = "JOB_ID JOB_NAME JOB_ACCOUNT JOB_QOS JOB_RESERVATION JOB_PARTITION JOB_NODELIST \
    JOB_NUM_NODES JOB_CPUS_PER_NODE MEM_PER_CPU MEM_PER_NODE NPROCS NTASKS TASKS_PER_NODE";
/// More of them, which a batch script also lacks under their plain names.
const COMPONENT_OPTIONS: &str = "CPUS_PER_TASK DIST_PLANESIZE DISTRIBUTION NTASKS_PER_CORE NTASKS_PER_NODE \
    NTASKS_PER_SOCKET OVERCOMMIT THREADS_PER_CORE TRES_PER_TASK";
/// And those that only `salloc` makes a copy of.
const COMPONENT_ALIASES: &str = "JOBID NNODES NODELIST";

fn full_names(lists: &[&'static str]) -> impl Iterator<Item = String> {
    lists.iter().flat_map(|list| list.split(' ')).map(|name| format!("SLURM_{name}"))
}

/// The name of one component's copy of a variable.
pub fn component_variable(name: &str, offset: usize) -> String {
    format!("{name}{}{offset}", GROUP_MARKS[0])
}

/// Whether a variable describes the job or step that it was set for, and so would mislead a job submitted from there.
pub fn describes_job(name: &[u8]) -> bool {
    name.strip_prefix(b"SLURM_").is_some_and(|name| {
        GROUP_MARKS.iter().any(|mark| name.contains_str(mark))
            || PARENT_VARIABLES.split(' ').any(|known| match known.strip_suffix('*') {
                Some(start) => name.starts_with(start.as_bytes()),
                None => name == known.as_bytes(),
            })
    })
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(transparent)]
pub struct Environment(#[n(0)] BTreeMap<Text, Text>);

impl Environment {
    pub fn of_this_process() -> Self {
        std::env::vars_os().collect()
    }

    /// From `NAME=value` entries, each ended by a zero byte. Of two with one name, the later counts.
    pub fn from_block(block: &[u8]) -> Self {
        block.split(|&byte| byte == 0).filter_map(|entry| entry.split_once_str("=")).collect()
    }

    /// The reverse of `from_block`.
    pub fn to_block(&self) -> Text {
        bstr::concat(self.iter().flat_map(|(name, value)| [name, &b"="[..], value, b"\0"])).into()
    }

    pub fn get(&self, name: &str) -> Option<&Text> {
        self.0.get(&name.into())
    }

    pub fn set(&mut self, name: &str, value: impl Display) {
        self.set_text(name, value.to_string().into());
    }

    pub fn set_text(&mut self, name: &str, value: Text) {
        self.0.insert(name.into(), value);
    }

    /// Leaves a value that is there already.
    pub fn set_default(&mut self, name: &str, value: impl Into<Text>) {
        self.0.entry(name.into()).or_insert_with(|| value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(&name.into());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.0.iter()
    }

    /// Drops what describes the job in which this environment was taken, if it was taken in one.
    pub fn forget_parent_job(&mut self) {
        if self.get("SLURM_JOB_ID").is_some() {
            self.0.retain(|name, _| !describes_job(name));
        }
    }

    /// Sets the variables that a batch script, `salloc`'s command and the tasks of `srun`'s own allocation share.
    pub fn describe_job(&mut self, job: &Job, array: Option<&Array>, cluster_name: &str) {
        self.describe_extras(job);
        let request = job.request();
        self.describe_owner_and_times(job);
        self.set("SLURM_CLUSTER_NAME", cluster_name);
        self.set("SLURM_JOB_ID", job.id);
        self.set("SLURM_JOBID", job.id);
        self.set_text("SLURM_JOB_NAME", request.name.clone());
        self.set_text("SLURM_SUBMIT_DIR", request.origin.directory.clone());
        self.set("SLURM_SUBMIT_HOST", &request.origin.host);
        self.set_some("SLURM_JOB_ACCOUNT", request.account.as_ref());
        self.set_some("SLURM_JOB_QOS", job.qos());
        self.set_some("SLURM_JOB_RESERVATION", Some(job.reservations().join(",")).filter(|names| !names.is_empty()));
        self.set_some("SLURM_JOB_DEPENDENCY", request.dependencies.as_ref());
        self.set_some("SLURM_NETWORK", request.network.as_ref());
        self.set_some("SLURM_RESTART_COUNT", Some(job.restarts).filter(|&count| count > 0));
        let open_mode = request.launch.open_mode.map(|mode| if mode == OpenMode::Append { "a" } else { "t" });
        self.set_some("SLURM_OPEN_MODE", open_mode);
        self.describe_array(job, array);
        if let Some(run) = job.run() {
            self.describe_run(job, run);
        }
    }

    pub(crate) fn describe_array(&mut self, job: &Job, array: Option<&Array>) {
        if let (Some(array), Some(task)) = (array, job.array_task()) {
            self.set("SLURM_ARRAY_JOB_ID", array.id);
            self.set("SLURM_ARRAY_TASK_ID", task);
            self.set("SLURM_ARRAY_TASK_COUNT", array.count);
            self.set("SLURM_ARRAY_TASK_MIN", array.first);
            self.set("SLURM_ARRAY_TASK_MAX", array.last);
            self.set("SLURM_ARRAY_TASK_STEP", array.stride);
        }
    }

    /// Each step gets these anew: `salloc` does not name the owner, and a time limit can change.
    pub fn describe_owner_and_times(&mut self, job: &Job) {
        let owner = job.owner();
        self.set("SLURM_JOB_USER", &owner.name);
        self.set("SLURM_JOB_UID", owner.uid);
        self.set("SLURM_JOB_GID", owner.gid);
        if let Some(run) = job.run() {
            self.set("SLURM_JOB_START_TIME", run.started.seconds());
            self.set("SLURM_JOB_END_TIME", run.planned_end().seconds());
        }
    }

    /// For the script of a heterogeneous job, after `describe_job` of its first component. With one job, it does nothing.
    pub fn describe_components(&mut self, jobs: &[Shared<Job>]) {
        if jobs.len() > 1 {
            full_names(&[COMPONENT_OPTIONS]).for_each(|name| self.remove(&name));
            self.copy_components(jobs, &[COMPONENT_VARIABLES, COMPONENT_OPTIONS]);
        }
    }

    /// For `salloc`'s command. `jobs` has one for each component.
    pub fn describe_allocation(&mut self, jobs: &[Shared<Job>], cluster_name: &str) {
        let Some(leader) = jobs.first() else { return };
        self.describe_job(leader, None, cluster_name);
        self.forget_default_memory(leader);
        full_names(&["JOB_USER JOB_UID JOB_GID JOB_DEPENDENCY"]).for_each(|name| self.remove(&name));
        if jobs.len() > 1 {
            let lists = [COMPONENT_VARIABLES, COMPONENT_OPTIONS, COMPONENT_ALIASES];
            full_names(&lists).for_each(|name| self.remove(&name));
            self.copy_components(jobs, &lists);
            self.set("SLURM_JOB_ID", leader.id);
            let counts = (0..jobs.len()).filter_map(|offset| self.get(&component_variable("SLURM_NTASKS", offset)));
            let tasks: u64 = counts.filter_map(|count| count.to_string().parse::<u64>().ok()).sum();
            if tasks > 0 {
                self.set_both(["SLURM_NTASKS", "SLURM_NPROCS"], tasks);
            }
        }
    }

    /// Only a batch script is told of memory that its job did not ask for.
    pub fn forget_default_memory(&mut self, job: &Job) {
        if job.request().resources.memory.is_none() {
            full_names(&["MEM_PER_CPU MEM_PER_NODE"]).for_each(|name| self.remove(&name));
        }
    }

    fn copy_components(&mut self, jobs: &[Shared<Job>], lists: &[&'static str]) {
        self.set_both(["SLURM_HET_SIZE", "SLURM_PACK_SIZE"], jobs.len());
        for (offset, job) in jobs.iter().enumerate() {
            let mut own = Self::default();
            own.describe_job(job, None, "");
            for name in full_names(lists) {
                let copies = GROUP_MARKS
                    .map(|mark| own.get(&name).map(|value| (format!("{name}{mark}{offset}"), value.clone())));
                self.extend(copies.into_iter().flatten());
            }
        }
    }

    fn describe_run(&mut self, job: &Job, run: &Run) {
        let (asked, allocation) = (&job.request().resources, &run.allocation);
        self.set("SLURM_JOB_PARTITION", &run.partition);
        self.set_both(["SLURM_JOB_NODELIST", "SLURM_NODELIST"], allocation.host_list());
        let manager = allocation.nodes.first().filter(|_| job.request().step_manager);
        self.set_some("SLURM_STEPMGR", manager.map(|share| &share.node));
        self.set_both(["SLURM_JOB_NUM_NODES", "SLURM_NNODES"], allocation.nodes.len());
        let cpus = allocation.nodes.iter().map(|share| share.usable_cpus);
        self.set("SLURM_JOB_CPUS_PER_NODE", RepeatedCounts(cpus.clone().collect()));
        let tasks = if asked.tasks.or(asked.tasks_per_node).is_some() {
            self.set_both(["SLURM_NTASKS", "SLURM_NPROCS"], allocation.tasks());
            allocation.nodes.iter().map(|share| share.tasks).collect()
        } else {
            cpus.map(|cpus| (cpus / allocation.cpus_per_task.max(1)).max(1)).collect()
        };
        self.set("SLURM_TASKS_PER_NODE", RepeatedCounts(tasks));
        self.set_some("SLURM_NTASKS_PER_NODE", asked.tasks_per_node);
        self.set_some("SLURM_NTASKS_PER_SOCKET", asked.tasks_per_socket);
        self.set_some("SLURM_NTASKS_PER_CORE", asked.tasks_per_core);
        self.set_some("SLURM_THREADS_PER_CORE", asked.threads_per_core);
        self.set_some("SLURM_OVERCOMMIT", asked.overcommit.then_some(1));
        self.set_some("SLURM_JOB_SEGMENT_SIZE", asked.segment);
        if !allocation.licences.is_empty() {
            self.set("SLURM_JOB_LICENSES", Licences { items: allocation.licences.clone(), ..Licences::default() });
        }
        // A limit on the memory of a CPU can raise the count.
        let cpus_per_task = asked.cpus_per_task.map(|cpus| cpus.max(allocation.cpus_per_task));
        self.describe_request(cpus_per_task, allocation.memory, asked.distribution);
        self.describe_gres(&asked.gres, cpus_per_task);
    }

    /// Sets the variables of the options that a step can give anew. Those that are `None` stay as they are.
    pub fn describe_request(
        &mut self,
        cpus_per_task: Option<u32>,
        memory: Option<MemoryRule>,
        distribution: Option<Distribution>,
    ) {
        self.set_some("SLURM_CPUS_PER_TASK", cpus_per_task);
        self.set_some("SLURM_TRES_PER_TASK", cpus_per_task.map(|cpus| format!("cpu={cpus}")));
        let is_size = |(MemoryRule::PerNode(size) | MemoryRule::PerCpu(size)): &MemoryRule| size.0 > 0;
        if let Some(memory) = memory.filter(is_size) {
            let (name, rival, size) = match memory {
                MemoryRule::PerNode(size) => ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", size),
                MemoryRule::PerCpu(size) => ("SLURM_MEM_PER_CPU", "SLURM_MEM_PER_NODE", size),
            };
            self.set(name, size.0);
            self.remove(rival);
        }
        if let Some(NodeDistribution::Plane(size)) = distribution.and_then(|distribution| distribution.nodes) {
            self.set("SLURM_DISTRIBUTION", "plane");
            self.set("SLURM_DIST_PLANESIZE", size);
        } else {
            self.set_some("SLURM_DISTRIBUTION", distribution);
        }
    }

    /// For a variable that also goes by an older name.
    pub fn set_both(&mut self, names: [&str; 2], value: impl Display) {
        let value = Text::from(value.to_string());
        self.extend(names.map(|name| (name, value.clone())));
    }

    fn describe_extras(&mut self, job: &Job) {
        let extras = job.request().extras();
        let texts = [("SLURM_CONTAINER", &extras.container), ("SLURM_CONTAINER_ID", &extras.container_id)];
        self.extend(texts.into_iter().filter_map(|(name, text)| Some((name, text.clone()?))));
        self.set_some("SLURM_PROFILE", extras.profile);
        self.0.extend(job.buffer.iter().flat_map(|buffer| buffer.variables.0.clone()));
    }

    pub fn set_some(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }
}

impl<N: Into<Text>, V: Into<Text>> Extend<(N, V)> for Environment {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, variables: I) {
        self.0.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    }
}

impl<N: Into<Text>, V: Into<Text>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_odd_values_and_the_last_of_two_entries() {
        let environment = Environment::from_block(b"A=1\0no value\0B=x=\xff\ny\0A=2\0");
        let expected: [(&[u8], &[u8]); 2] = [(b"A", b"2"), (b"B", b"x=\xff\ny")];
        assert_eq!(environment, expected.into_iter().collect());
    }

    #[test]
    fn only_an_environment_from_inside_a_job_loses_its_resource_variables() {
        let own = [("SLURM_CONF", "/c"), ("SLURM_EXPORT_ENV", "NONE"), ("NTASKS", "1")];
        let mut environment: Environment = own.into_iter().collect();
        environment.set("SLURM_MEM_PER_CPU", 100);
        environment.forget_parent_job();
        assert!(environment.get("SLURM_MEM_PER_CPU").is_some());
        environment.extend([("SLURM_JOB_ID", "7"), ("SLURM_STEPID", "0"), ("SLURM_NTASKS_PER_NODE", "2")]);
        environment.forget_parent_job();
        assert_eq!(environment, own.into_iter().collect());
    }
}
