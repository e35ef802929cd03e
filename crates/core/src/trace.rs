//! The lines that `DebugFlags` add to the log. With no flag set, none is put into words.

use std::fmt::Display;

use sluice_config::DebugFlag;
use sluice_model::{Job, NodeShare, Run};

use crate::{Cluster, Effect, Note};

impl Cluster {
    pub(crate) fn trace(&mut self, flag: DebugFlag, line: impl Display) {
        if self.settings().debugging.flags.has(flag) {
            self.emit(Effect::Log(Note::Traced(flag, line.to_string())));
        }
    }

    /// Follows a change of a job's record.
    pub(crate) fn trace_job(&mut self, before: Option<&Job>, job: &Job) {
        if self.settings().debugging.flags.is_empty() {
            return;
        }
        let (id, state) = (job.id, job.state().name());
        if before.map(Job::state) != Some(job.state()) {
            self.trace(DebugFlag::TraceJobs, format_args!("JobId={id} is {state}, after {} restarts", job.restarts));
            if let Some(part) = job.component {
                self.trace(DebugFlag::Hetjob, format_args!("JobId={}+{} is {state}", part.leader, part.offset));
            }
        }
        let open = |job: &Job| job.awaited.as_ref().map_or([0, 0], |it| [it.unfulfilled.len(), it.failed.len()]);
        if before.map_or([0, 0], open) != open(job) {
            let [unfulfilled, failed] = open(job);
            self.trace(
                DebugFlag::Dependency,
                format_args!("JobId={id} has {unfulfilled} unfulfilled, {failed} failed"),
            );
        }
        if before.and_then(Job::accrues_since).is_none() && job.accrues_since().is_some() {
            self.trace(DebugFlag::Accrue, format_args!("JobId={id} accrues age"));
        }
        match (before.and_then(Job::run), job.run()) {
            (None, Some(run)) => self.trace_start(run),
            (Some(earlier), Some(run)) if earlier.has_yielded != run.has_yielded => {
                let deed = if run.has_yielded { "yields its CPUs" } else { "has its CPUs back" };
                self.trace(DebugFlag::Gang, format_args!("JobId={id} {deed}"));
            }
            _ => {}
        }
    }

    fn trace_start(&mut self, run: &Run) {
        let id = run.id.job;
        if run.is_backfilled {
            self.trace(DebugFlag::Backfill, format_args!("JobId={id} starts out of turn in {}", run.partition));
        }
        for (name, count) in &run.allocation.licences {
            self.trace(DebugFlag::Licence, format_args!("JobId={id} takes {name}:{count}"));
        }
        for NodeShare { node, cpus, memory, gres, .. } in &run.allocation.nodes {
            self.trace(
                DebugFlag::SelectType,
                format_args!("JobId={id} gets CPUs {cpus} and {} MB of {node}", memory.0),
            );
            for hold in gres {
                let device = hold.index.map(|index| format!(" (device {index})")).unwrap_or_default();
                self.trace(
                    DebugFlag::Gres,
                    format_args!("JobId={id} gets {}:{} of {node}{device}", hold.name, hold.count),
                );
            }
        }
    }
}
