//! What nodes report. Word about a run that is not the job's current one changes nothing.

use sluice_model::message::{Order, Report, StepOutcome};
use sluice_model::{Exit, Hold, Job, Name, Outcome, Phase, Shared, StepId, StepNumber, Usage};
use sluice_scheduler::NodeIndex;

use crate::Cluster;

fn exit_of(outcome: &StepOutcome) -> Exit {
    if let StepOutcome::Exited(exit) = outcome { *exit } else { Exit::Code(1) }
}

impl Cluster {
    pub fn report(&mut self, name: &Name, report: Report) {
        let Some(node) = self.nodes.inventory.find(name) else { return };
        match report {
            Report::Heartbeat(load) => {
                self.note_heartbeat(node, load);
                self.order(name, Order::Alive);
            }
            Report::StepEnded(id, outcome, usage) => {
                self.step_ended(id, node, outcome, usage);
                self.order(name, Order::Forget(id));
            }
            Report::Cleared(run) => self.node_cleared(run, node, name),
            Report::Unkillable(process) => self.note_unkillable(node, process),
            Report::HealthCheckDue => self.allow_health_check(node),
        }
    }

    fn step_ended(&mut self, id: StepId, node: NodeIndex, outcome: StepOutcome, usage: Option<Shared<Usage>>) {
        let name = self.nodes.name(node);
        let exit = exit_of(&outcome);
        match (id.number, &outcome) {
            (_, StepOutcome::NodeFault(fault)) => self.drain_faulty_node(node, fault.clone()),
            (StepNumber::Prolog, _) if exit != Exit::SUCCESS => self.drain_faulty_node(node, "Prolog error".into()),
            (StepNumber::Epilog, _) if exit != Exit::SUCCESS => self.drain_faulty_node(node, "Epilog error".into()),
            _ => {}
        }
        match id.number {
            StepNumber::Prolog => self.prolog_ended(id.run, &name, exit),
            StepNumber::Epilog => self.epilog_ended(id.run, node, &name),
            StepNumber::Batch => self.script_ended(id, &name, outcome, usage),
            StepNumber::Numbered(_) | StepNumber::Part(..) | StepNumber::Interactive | StepNumber::Extern => {
                self.step_ended_on(id, &name, exit, usage.as_deref());
            }
        }
    }

    fn script_ended(&mut self, id: StepId, node: &Name, outcome: StepOutcome, usage: Option<Shared<Usage>>) {
        let is_current =
            |job: &Job| job.run().is_some_and(|run| run.id == id.run && run.allocation.position(node) == Some(0));
        let Some(mut job) = self.jobs.copy(id.run.job).filter(is_current) else { return };
        self.note_script_ended(&mut job, Some(exit_of(&outcome)), usage);
        let settings = self.settings();
        let (hold, exit) = match outcome {
            StepOutcome::Exited(exit) if !matches!(job.phase, Phase::Running(_)) => return self.exit(job, exit),
            _ if !matches!(job.phase, Phase::Running(_)) => return,
            StepOutcome::Exited(exit @ Exit::Code(code)) if settings.requeue_exit_hold.contains(code) => {
                (Some(Hold::SpecialExit), Some(exit))
            }
            StepOutcome::Exited(exit @ Exit::Code(code)) if settings.requeue_exit.contains(code) => (None, Some(exit)),
            StepOutcome::Exited(exit) => return self.exit(job, exit),
            // In these cases the script has not run, so even a job that may not be requeued can have another go.
            StepOutcome::NoLoginEnvironment => (Some(Hold::NoLoginEnvironment), None),
            StepOutcome::NodeFault(_) => ((job.restarts >= settings.max_batch_requeue).then_some(Hold::Requeued), None),
        };
        self.end(Job { hold: job.hold.or(hold), ..job }, Outcome::Requeued, exit);
    }
}
