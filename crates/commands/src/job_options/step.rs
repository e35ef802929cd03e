//! The step that `srun`'s options ask for, before it is fitted to a job.

use sluice_model::grammar::NodeCount;
use sluice_model::{CpuUse, JobRequest, ResourceRequest, Sharing, StepRequest, StepRole, StepStreams, Text};

use super::JobOptions;
use super::resolve::{Clash, stronger, value};
use crate::console::Failure;

impl JobOptions {
    pub fn step_request(&self, request: &JobRequest) -> Result<StepRequest, Failure> {
        let (asked, launch) = (&*request.resources, &request.launch);
        if self.step.relative.is_some() && (asked.required_nodes.is_some() || asked.excluded_nodes.is_some()) {
            return Err(Failure::error("-r,--relative not allowed with -w,--nodelist or -x,--exclude."));
        }
        if self.step.terminal.is_some()
            && [&launch.stdin, &launch.stdout, &launch.stderr].iter().any(|name| name.is_some())
        {
            return Err(Failure::error("--error/--input/--output are incompatible with --pty"));
        }
        // For a job of its own, `srun --exclusive` speaks of that job, and of the step only if it counts its tasks.
        let exclusive = self.exclusive.filter(|given| self.step.job.is_some() && given.value != Sharing::Oversubscribe);
        let overlap =
            stronger(exclusive.map(|given| given.map(|_| false)), self.step.overlap.map(|given| given.map(|()| true)))
                .map_err(|Clash| Failure::error("--exclusive and --overlap are mutually exclusive"))?;
        let is_counted = asked.tasks.or(asked.tasks_per_node).is_some();
        let is_sized = overlap == Some(false)
            || (is_counted && self.step.job.is_none() && asked.sharing == Some(Sharing::Exclusive))
            || asked.cpus_per_task.or(asked.gres.cpus_per_gpu).or(value(&self.threads_per_core)).is_some();
        let is_exclusive = self.exclusive.is_some_and(|given| given.is_typed() && given.value == Sharing::Exclusive);
        if self.step.whole && (self.step.exact || is_exclusive) {
            return Err(Failure::error("--exact and --whole are mutually exclusive."));
        }
        let cpu_use = if self.step.exact || (is_sized && !self.step.whole) { CpuUse::Exact } else { CpuUse::Whole };
        let file = |name: &Option<Text>| {
            name.as_ref().filter(|name| is_file(name)).map(|name| launch.work_dir.as_path().join(name.as_path()).into())
        };
        Ok(StepRequest {
            role: if self.step.interactive { StepRole::Interactive } else { StepRole::Tasks },
            streams: StepStreams {
                stdin: file(&launch.stdin),
                stdout: file(&launch.stdout),
                stderr: file(&launch.stderr),
            },
            name: if self.step.interactive { "interactive".into() } else { request.name.clone() },
            resources: ResourceRequest { sharing: None, licences: None, ..asked.clone() },
            cpu_use: if self.takes_nothing() { CpuUse::Whole } else { cpu_use },
            outlives_nodes: self.step.no_kill,
            overlap: self.takes_nothing() || overlap.unwrap_or(false),
            relative: self.step.relative,
            time_limit: request.time_limit,
            origin: request.origin.clone(),
        })
    }

    /// Such a step sees all that its job has on its nodes, and keeps no other step from any of it.
    fn takes_nothing(&self) -> bool {
        self.step.job.is_some() && (self.step.interactive || self.step.external_launcher)
    }

    /// Drops the sizes, the job's above all, that are meant for steps of ordinary tasks.
    pub(super) fn settle_purpose(&self, resources: &mut ResourceRequest) {
        if !self.takes_nothing() {
            return;
        }
        *resources = if self.step.interactive {
            ResourceRequest { nodes: Some(NodeCount::exactly(1)), tasks: Some(1), ..ResourceRequest::default() }
        } else {
            let tasks = self.tasks.filter(|tasks| tasks.is_typed()).map(|tasks| tasks.value);
            ResourceRequest { nodes: resources.nodes.take(), tasks, overcommit: true, ..ResourceRequest::default() }
        };
    }

    /// For a `--multi-prog` file that names so many ranks: without `--ntasks`, it decides. Returns the step's tasks.
    pub fn tasks_for_ranks(&mut self, named: u32) -> u32 {
        let nodes = self.nodes.as_ref().map_or(1, |nodes| nodes.value.min);
        let implied = nodes.saturating_mul(value(&self.tasks_per_node).unwrap_or(1));
        if self.tasks.is_none() && named > implied {
            self.tasks = self.sourced(named);
        }
        value(&self.tasks).unwrap_or(implied)
    }
}

/// The other forms are `all`, `none` and a rank.
fn is_file(name: &[u8]) -> bool {
    !name.eq_ignore_ascii_case(b"all") && !name.eq_ignore_ascii_case(b"none") && !name.iter().all(u8::is_ascii_digit)
}
