//! Heterogeneous jobs. The first component stands in the queue for all of them, and they end with it.

use sluice_model::{Exit, Job, Outcome, Phase, Shared};

use crate::Cluster;

impl Cluster {
    /// Every component that is still listed, the job itself included. None for a plain job.
    pub(crate) fn components_of<'a>(&'a self, job: &Job) -> impl Iterator<Item = &'a Shared<Job>> + use<'a> {
        self.jobs.components(job.component)
    }

    /// Only a running component other than the first can end alone, and none is requeued alone.
    pub(crate) fn end_other_components(&mut self, job: &Job, outcome: Outcome, exit: Option<Exit>) {
        if !job.leads() && matches!(job.phase, Phase::Running(_)) && outcome != Outcome::Requeued {
            return;
        }
        let others = self.components_of(job).filter(|other| other.id != job.id);
        for other in others.map(|other| Job::clone(other)).collect::<Vec<_>>() {
            match (&other.phase, outcome) {
                (Phase::Pending, Outcome::Requeued) => {}
                (Phase::Completing(..) | Phase::Ended(..), Outcome::Requeued) => self.requeue_ended(other),
                _ => self.end_alone(other, outcome, exit),
            }
        }
    }
}
