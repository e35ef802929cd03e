//! A job's end: the outcome is decided, the nodes clear one by one, and the job is over or pending again.

use sluice_model::message::{Event, Order};
use sluice_model::{EndCause, Ending, Exit, Job, JobId, Name, Outcome, Phase, Run, RunId};

use crate::state::Timer;
use crate::{Attended, Cluster, Effect, MailEvent, Note};

pub(crate) fn end_cause(outcome: Outcome) -> EndCause {
    match outcome {
        Outcome::Completed | Outcome::Failed | Outcome::OutOfMemory => EndCause::Finished,
        Outcome::TimeLimit | Outcome::Deadline => EndCause::TimeLimit,
        Outcome::NodeFailure => EndCause::NodeFailure,
        Outcome::Requeued => EndCause::Requeued,
        Outcome::Preempted => EndCause::Preempted,
        Outcome::Cancelled(_) | Outcome::DependencyNeverSatisfied | Outcome::Abandoned => EndCause::Cancelled,
    }
}

impl Cluster {
    /// Decides the outcome. The first decision stands, except that any other overrules a requeue still under way.
    pub(crate) fn end(&mut self, job: Job, outcome: Outcome, exit: Option<Exit>) {
        if job.component.is_some() && job.ending().is_none_or(|ending| ending.outcome == Outcome::Requeued) {
            self.end_other_components(&job, outcome, exit);
        }
        let leader = job.component.map(|component| component.leader);
        self.end_alone(job, outcome, exit);
        // The script may have been waiting for this component's prologs.
        leader.into_iter().for_each(|leader| self.proceed(leader));
    }

    pub(crate) fn end_alone(&mut self, mut job: Job, outcome: Outcome, exit: Option<Exit>) {
        let ending = Ending { outcome, at: self.now, exit };
        match std::mem::replace(&mut job.phase, Phase::Pending) {
            Phase::Pending => self.conclude(job, None, ending),
            Phase::Running(mut run) => {
                run.wake(self.now);
                self.abandon_prologs(&mut run);
                self.order_nodes(&run, &Order::EndRun(run.id, end_cause(outcome)));
                run.awaits_controller_epilog = self.settings().scripts.controller_epilog.are_set();
                self.begin_completing(Job { phase: Phase::Completing(run, ending), ..job });
            }
            Phase::Completing(run, requeue) if requeue.outcome == Outcome::Requeued => {
                self.complete(job, run, Ending { outcome, ..requeue });
            }
            Phase::Completing(..) | Phase::Ended(..) => {}
        }
    }

    fn begin_completing(&mut self, mut job: Job) {
        self.begin_controller_epilog(&job);
        let held = job.run().into_iter().flat_map(Run::held);
        let silent: Vec<_> = held.filter(|(_, share)| self.nodes.is_written_off(&share.node)).collect();
        silent.iter().for_each(|(_, share)| self.owe_epilog(&job, share));
        let silent = silent.into_iter().map(|(position, _)| position).collect();
        if let Phase::Completing(mut run, ending) = std::mem::replace(&mut job.phase, Phase::Pending) {
            run.released = run.released.union(&silent);
            self.complete(job, run, ending);
        }
    }

    /// The script or the allocation's command is over.
    pub(crate) fn exit(&mut self, mut job: Job, exit: Exit) {
        match &mut job.phase {
            Phase::Completing(_, ending) | Phase::Ended(_, ending) if ending.exit.is_none() => {
                ending.exit = Some(exit);
                self.save(job);
            }
            Phase::Running(run) if run.preemption.is_some() => self.evict(job),
            Phase::Running(_) => {
                let outcome = match exit {
                    Exit::SUCCESS => Outcome::Completed,
                    Exit::OUT_OF_MEMORY => Outcome::OutOfMemory,
                    _ => Outcome::Failed,
                };
                self.end(job, outcome, Some(exit));
            }
            _ => {}
        }
    }

    pub(crate) fn release_node(&mut self, id: RunId, node: &Name) {
        let Some(mut job) = self.jobs.copy(id.job) else { return };
        let Phase::Completing(mut run, ending) = std::mem::replace(&mut job.phase, Phase::Pending) else { return };
        if run.id == id && run.allocation.position(node).is_some_and(|position| run.released.insert(position)) {
            self.complete(job, run, ending);
        }
    }

    /// Stands for a `Report::Cleared` from each of the run's nodes, where there is no `Epilog`.
    pub fn clear_all_nodes(&mut self, id: RunId) {
        let Some(mut job) = self.jobs.copy(id.job) else { return };
        let Phase::Completing(mut run, ending) = std::mem::replace(&mut job.phase, Phase::Pending) else { return };
        if run.id == id {
            run.released = (0..run.allocation.nodes.len() as u32).collect();
            self.complete(job, run, ending);
        }
    }

    /// Whatever the job had on this node is lost, and the node will say nothing about it.
    pub(crate) fn lose_node_of(&mut self, id: JobId, node: &Name) {
        let Some(mut job) = self.jobs.copy(id) else { return };
        let Some(run) = job.run().map(|run| run.id) else { return };
        let steps = self.steps_of(run).filter(|step| step.layout.position(node).is_some());
        for step in steps.map(|step| step.id).collect::<Vec<_>>() {
            self.emit(Effect::Tell(Attended::step(step), Event::NodeFailed(node.clone())));
        }
        if self.outlive(&job, node) {
            return;
        }
        if let Phase::Running(running) = &mut job.phase {
            running.trail.failed_node = Some(node.clone());
            // A node goes by the first cause that it hears, so the output says why, even for a requeue.
            self.order_nodes(running, &Order::EndRun(run, EndCause::NodeFailure));
            let outcome =
                if self.may_requeue(&job) && job.is_batch() { Outcome::Requeued } else { Outcome::NodeFailure };
            self.end(job, outcome, None);
        }
        if let Some(job) = self.jobs.get(id).cloned()
            && let Phase::Completing(completing, _) = &job.phase
            && let Some((_, share)) = completing.held().find(|(_, share)| share.node == *node)
        {
            self.owe_epilog(&job, share);
        }
        self.release_node(run, node);
    }

    pub(crate) fn may_requeue(&self, job: &Job) -> bool {
        job.request().requeue.unwrap_or(self.settings().job_requeue)
    }

    pub(crate) fn complete(&mut self, job: Job, run: Box<Run>, ending: Ending) {
        let is_clear = run.released.len() >= run.allocation.nodes.len() as u64 && !run.awaits_controller_epilog;
        let mut job = Job { phase: Phase::Completing(run, ending), ..job };
        if !is_clear || self.awaits_stage_out(&mut job) {
            return self.save(job);
        }
        let Phase::Completing(run, _) = std::mem::replace(&mut job.phase, Phase::Pending) else { return };
        for step in self.steps_of(run.id).map(|step| step.id).collect::<Vec<_>>() {
            self.close_step(step);
        }
        self.epilog_variables.remove(&run.id);
        self.conclude(job, Some(run), ending);
    }

    fn conclude(&mut self, job: Job, run: Option<Box<Run>>, ending: Ending) {
        self.emit(Effect::Log(Note::Ended(job.id, ending.outcome.state())));
        self.journal.counts.count_end(ending.outcome, job.count());
        let mut job = Job { phase: Phase::Ended(run, ending), ..job };
        self.note_run_over(&mut job);
        self.note_completion(&job);
        let recurs = job.run().is_some() && !matches!(ending.outcome, Outcome::Cancelled(_));
        let next_turn = self.next_cron_time(&job, self.now).filter(|_| recurs);
        if ending.outcome == Outcome::Requeued || next_turn.is_some() {
            self.note_job(None, &job.clone().into());
            if ending.outcome != Outcome::Requeued {
                self.note_end(&job, ending);
            }
            next_turn.into_iter().for_each(|time| job.spec.make_mut().request.begin = Some(time));
            return self.queue_again(job);
        }
        self.disable_cron_entry(&job);
        self.timers.set(Timer::Unattended(Attended::job(job.id)), None);
        self.save(job.clone());
        self.note_end(&job, ending);
    }

    /// Overturns an outcome that was decided already.
    pub(crate) fn requeue_ended(&mut self, mut job: Job) {
        match &mut job.phase {
            Phase::Completing(_, ending) => {
                ending.outcome = Outcome::Requeued;
                self.save(job);
            }
            _ => self.queue_again(job),
        }
    }

    /// Takes a job that has ended, or would have, back into the queue, in its old place.
    fn queue_again(&mut self, job: Job) {
        if job.request().extras().cron.is_none() {
            self.mail(&job, MailEvent::Requeued);
        }
        self.forget_failure(&job);
        let restarts = job.restarts.saturating_add(1);
        let last_exit = job.ending().and_then(|ending| ending.exit).filter(|exit| matches!(exit, Exit::Code(_)));
        self.save(Job {
            phase: Phase::Pending,
            restarts,
            last_exit,
            submitted: self.now,
            eligible: None,
            awaited: None,
            ..job
        });
    }
}
