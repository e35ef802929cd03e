//! A step's record, from its creation until it has ended on each of its nodes.

use sluice_config::DebugFlag;
use sluice_model::message::Order;
use sluice_model::{EndCause, Exit, Job, Name, Phase, RecordKey, RunId, Shared, Step, StepId, StepNumber, Usage};

use crate::state::Timer;
use crate::{Attended, Cluster};

impl Cluster {
    pub(crate) fn steps_of(&self, run: RunId) -> impl Iterator<Item = &Shared<Step>> {
        let from_first = self.steps.range(StepId { run, number: StepNumber::Numbered(0) }..);
        from_first.take_while(move |(id, _)| id.run == run).map(|(_, step)| step)
    }

    /// The parts of the step with this id, or else the id itself.
    pub(crate) fn parts_of(&self, id: StepId) -> Vec<StepId> {
        let StepNumber::Numbered(number) = id.number else { return vec![id] };
        let part = |offset| StepId { number: StepNumber::Part(number, offset), ..id };
        let parts: Vec<_> = self.steps.range(part(0)..=part(u32::MAX)).map(|(id, _)| *id).collect();
        if parts.is_empty() { vec![id] } else { parts }
    }

    /// The script counts, though it has no record.
    pub(crate) fn has_step(&self, job: &Job, number: Option<StepNumber>) -> bool {
        let id = job.run().zip(number).map(|(run, number)| StepId { run: run.id, number });
        id.is_some_and(|id| self.steps.contains_key(&id) || (id.number == StepNumber::Batch && job.has_script()))
    }

    pub(crate) fn save_step(&mut self, step: Step) {
        self.changed(RecordKey::Step(step.id));
        let step = Shared::from(step);
        let (id, nodes, finished) = (step.id, step.layout.nodes.len(), step.finished.len());
        self.trace(DebugFlag::Steps, format_args!("StepId={id} has finished on {finished} of {nodes} nodes"));
        if self.steps.get(&step.id).is_none_or(|before| before.time_limit != step.time_limit) {
            self.note_running_step(&step);
        }
        self.keep_step(step);
    }

    pub(crate) fn keep_step(&mut self, step: Shared<Step>) {
        let limit = step.time_limit.duration().filter(|_| step.ending.is_none());
        self.timers.set(Timer::StepLimit(step.id), limit.map(|limit| step.started + limit));
        self.steps.insert(step.id, step);
    }

    pub(crate) fn close_step(&mut self, id: StepId) {
        self.changed(RecordKey::Step(id));
        if let Some(step) = self.steps.remove(&id) {
            self.note_ended_step(step);
        }
        self.timers.set(Timer::StepLimit(id), None);
        self.timers.set(Timer::Unattended(Attended::step(id)), None);
    }

    pub(crate) fn end_step(&mut self, id: StepId, cause: EndCause) {
        let Some(step) = self.steps.get(&id).cloned() else { return };
        for share in step.unfinished() {
            self.order(&share.node, Order::EndStep(id, cause));
        }
        self.save_step(Step { ending: Some(cause), ..Step::clone(&step) });
    }

    pub(crate) fn end_step_at_its_limit(&mut self, id: StepId) {
        self.end_step(id, EndCause::TimeLimit);
    }

    pub(crate) fn step_ended_on(&mut self, id: StepId, node: &Name, exit: Exit, usage: Option<&Usage>) {
        let Some(mut step) = self.steps.get(&id).map(|step| Step::clone(step)) else { return };
        if !step.layout.position(node).is_some_and(|position| step.finished.insert(position)) {
            return;
        }
        step.worst_exit = step.worst_exit.max(Some(exit));
        if let Some(usage) = usage {
            step.usage.get_or_insert_default().make_mut().add(usage);
        }
        let (is_over, worst_exit) = (step.finished.len() == step.layout.nodes.len() as u64, step.worst_exit);
        self.save_step(step);
        if !is_over {
            return;
        }
        self.close_step(id);
        let Some(mut job) = self.jobs.copy(id.run.job) else { return };
        if let Phase::Running(run) | Phase::Completing(run, _) = &mut job.phase
            && worst_exit > run.worst_step_exit
        {
            run.worst_step_exit = worst_exit;
            self.save(job);
        }
    }
}
