//! `--no-kill`: a job loses a node, and goes on with the others.

use sluice_model::message::{Event, Order};
use sluice_model::{EndCause, Exit, Job, Name, Phase};

use crate::{Attended, Cluster, Effect};

/// What `srun` takes for the status of tasks that it has lost.
const LOST: Exit = Exit::Code(1);

impl Cluster {
    /// Returns whether the job goes on. It cannot without its last node, or without the one that runs its script.
    /// A step that had tasks there ends, unless it has `--no-kill` too.
    pub(super) fn outlive(&mut self, job: &Job, node: &Name) -> bool {
        let Phase::Running(run) = &job.phase else { return false };
        let Some((lost, share)) = run.held().find(|(_, share)| share.node == *node) else { return false };
        let is_vital = run.allocation.nodes.len() == 1 || (lost == 0 && job.has_script());
        if is_vital || !job.request().outlives_nodes || run.is_configuring() {
            return false;
        }
        self.emit(Effect::Tell(Attended::job(job.id), Event::NodeFailed(node.clone())));
        self.order(node, Order::EndRun(run.id, EndCause::NodeFailure));
        self.owe_epilog(job, share);
        let there = self.steps_of(run.id).filter(|step| step.unfinished().any(|share| share.node == *node));
        for step in there.cloned().collect::<Vec<_>>() {
            self.step_ended_on(step.id, node, LOST, None);
            if !step.outlives_nodes && step.ending.is_none() {
                self.end_step(step.id, EndCause::NodeFailure);
            }
        }
        let kept = run.held().map(|(position, _)| position).filter(|position| *position != lost).collect();
        // The end of a step has changed the record.
        if let Some(mut job) = self.jobs.copy(job.id)
            && let Phase::Running(run) = &mut job.phase
        {
            run.keep_nodes(&kept);
            run.trail.failed_node = Some(node.clone());
            self.save(job);
        }
        self.proceed(job.id);
        true
    }
}
