//! `srun` and `salloc`: they attend what they have made, and launch a step on its nodes without the controller.

use std::collections::BTreeSet;

use sluice_core::{Attendance, Attended, Caller};
use sluice_model::message::{Change, Reply, SubmissionKind};
use sluice_model::{Name, StepId, StepRole};

use super::checks::require;
use super::coverage::TASKS_STARTED;
use super::{Check, Fault, Simulation};
use crate::Script;

pub(super) struct Srun {
    caller: Caller,
    attended: Attended,
    step: Option<Launch>,
}

struct Launch {
    id: StepId,
    role: StepRole,
    nodes: Vec<Name>,
    started_on: BTreeSet<Name>,
}

impl Simulation {
    pub(super) fn start_srun(&mut self, caller: &Caller, change: &Change, reply: &Reply) {
        let (attended, step) = match (change, reply) {
            (Change::Submit(job), Reply::Submitted(id)) if job.kind == SubmissionKind::Attended => {
                (Attended::job(*id), None)
            }
            (Change::CreateStep(_, request), Reply::StepCreated(id)) => {
                let granted = self.world.cluster().grant(caller, id.run.job, id.number).ok();
                let Some((grant, _)) = granted.filter(|(grant, _)| grant.step == *id) else { return };
                let nodes = grant.layout.nodes.iter().map(|share| share.node.clone()).collect();
                (Attended::step(*id), Some(Launch { id: *id, role: request.role, nodes, started_on: BTreeSet::new() }))
            }
            _ => return,
        };
        self.sruns.push(Srun { caller: caller.clone(), attended, step });
    }

    pub(super) fn move_sruns(&mut self) -> Check {
        for mut srun in std::mem::take(&mut self.sruns) {
            srun.step.iter_mut().try_for_each(|step| self.launch(step))?;
            if self.world.cluster().may_attend(&srun.caller, srun.attended) != Ok(true) {
                continue;
            }
            if self.draw.one_in(12) {
                self.note(Fault::SrunKilled);
                self.world.cluster.attend(srun.attended, Attendance::Left);
            } else {
                self.world.cluster.attend(srun.attended, Attendance::Present);
                self.sruns.push(srun);
            }
        }
        Ok(())
    }

    /// The launch of a plain step can arrive again at any time.
    fn launch(&mut self, step: &mut Launch) -> Check {
        let (id, now) = (step.id, self.world.now());
        for name in &step.nodes {
            let is_repeat = step.started_on.contains(name);
            if self.draw.one_in(4) || (is_repeat && step.role != StepRole::Tasks) {
                continue;
            }
            let script = Script { seconds: self.draw.number(0..=60), exit_code: self.draw.pick(&[0, 0, 3]) };
            if self.node(name).launch_tasks(id, script, now) {
                self.log(format_args!("{name} starts step {id}"));
                self.coverage.count(TASKS_STARTED);
                require(step.started_on.insert(name.clone()), || format!("step {id} was started twice on {name}"))?;
            } else if is_repeat {
                self.note(Fault::DoubledLaunch);
            }
        }
        Ok(())
    }

    pub(super) fn end_sruns(&mut self) {
        self.sruns.drain(..).for_each(|srun| self.world.cluster.attend(srun.attended, Attendance::Left));
    }
}
