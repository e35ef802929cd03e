//! An allocation or a step lasts only as long as the `srun` or `salloc` that made it stays in touch.

use std::time::Duration;

use sluice_model::{EndCause, JobId, JobKind, Outcome, Phase, StepId, StepNumber};

use crate::Cluster;
use crate::state::Timer;

/// An allocation, or one of a job's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Attended {
    pub job: JobId,
    pub step: Option<StepNumber>,
}

impl Attended {
    pub fn job(job: JobId) -> Self {
        Self { job, step: None }
    }

    pub fn step(id: StepId) -> Self {
        Self { job: id.run.job, step: Some(id.number) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attendance {
    Present,
    /// The client has just made it, and will be along.
    Expected,
    /// The client closed its connection, as it does when it is killed. One that is alive comes straight back.
    Left,
    /// The controller restarted or the network failed, and the client may take a while to notice.
    Unknown,
}

impl Attendance {
    fn patience(self) -> Option<Duration> {
        match self {
            Self::Present => None,
            Self::Left => Some(Duration::from_secs(2)),
            Self::Expected => Some(Duration::from_secs(30)),
            Self::Unknown => Some(Duration::from_mins(5)),
        }
    }
}

impl Cluster {
    pub fn attend(&mut self, attended: Attended, attendance: Attendance) {
        let limit = self.inactive_limit(attended).filter(|_| attendance == Attendance::Unknown);
        let patience = limit.or(attendance.patience());
        self.timers.set(Timer::Unattended(attended), patience.map(|patience| self.now + patience));
    }

    /// It is for allocations, and not for those in a `RootOnly` partition.
    fn inactive_limit(&self, attended: Attended) -> Option<Duration> {
        let limit = self.settings().departures.inactive_limit.filter(|_| attended.step.is_none())?;
        let (job, site) = (self.jobs.get(attended.job)?, self.site());
        let is_roots = job.partitions().iter().filter_map(|name| site.pool(name)).any(|pool| pool.partition.root_only);
        (!is_roots).then_some(limit)
    }

    pub(crate) fn abandon(&mut self, attended: Attended) {
        let Some(job) = self.jobs.copy(attended.job) else { return };
        match (attended.step, job.run()) {
            // The end of a job takes its script's `srun` along, and the tasks still have `KillWait` to save their work.
            (Some(number), Some(run)) if matches!(job.phase, Phase::Running(_)) => {
                self.end_step(StepId { run: run.id, number }, EndCause::Killed)
            }
            (None, _) if *job.spec.kind == JobKind::Attended && job.leads() => self.end(job, Outcome::Abandoned, None),
            _ => {}
        }
    }
}
