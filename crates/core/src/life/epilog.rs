//! The scripts after a run: `EpilogSlurmctld` at its end, and each node's `Epilog` once that node is clear.
//!
//! A job keeps its part of a node until the epilog there has ended. A node that leaves a run without it, since it went
//! down or the job shrank, owes the epilog: that is a record of its own, and the node gets no job until it is settled.

use sluice_model::derived::{ScriptHost, ScriptKind};
use sluice_model::message::{Order, ScriptLaunch};
use sluice_model::{
    EndCause, Environment, Exit, Job, Name, NodeShare, Phase, RecordKey, RunId, Shared, StepId, StepNumber,
};
use sluice_scheduler::NodeIndex;

use crate::Cluster;

/// What the epilogs of a completing run are told, which takes as long to work out as the run is wide.
#[derive(Clone, Debug)]
pub(crate) struct EpilogVariables {
    /// The job's and its steps', which are all that can change meanwhile.
    exits: [Option<Exit>; 2],
    variables: Shared<Environment>,
}

impl Cluster {
    /// The node has no process of the run left.
    pub(super) fn node_cleared(&mut self, id: RunId, node: NodeIndex, name: &Name) {
        if let Some(owed) = self.nodes.owed_epilogs.get(&(node, id)).cloned() {
            return self.order(name, Order::RunScripts(owed));
        }
        if !self.config.has_node_epilog() {
            return self.release_node(id, name);
        }
        let Some(job) = self.jobs.get(id.job).cloned() else { return };
        let Phase::Completing(run, _) = &job.phase else { return };
        let position =
            run.allocation.position(name).filter(|position| run.id == id && !run.released.contains(*position));
        if let Some(share) = position.and_then(|position| run.allocation.nodes.get(position as usize)) {
            let launch = self.epilog_launch(&job, id, share);
            self.order(name, Order::RunScripts(launch));
        }
    }

    fn epilog_launch(&mut self, job: &Job, run: RunId, share: &NodeShare) -> Shared<ScriptLaunch> {
        let exits = [job.ending().and_then(|ending| ending.exit), job.run().and_then(|run| run.worst_step_exit)];
        let variables = match self.epilog_variables.get(&run) {
            Some(known) if known.exits == exits => known.variables.clone(),
            _ => self.script_variables(job, ScriptKind::Epilog, ScriptHost::Node).into(),
        };
        if job.ending().is_some() {
            self.epilog_variables.insert(run, EpilogVariables { exits, variables: variables.clone() });
        }
        let step = StepId { run, number: StepNumber::Epilog };
        ScriptLaunch { step, owner: job.spec.owner.clone(), share: share.clone(), variables }.into()
    }

    /// However it went. A node on which it failed is drained already.
    pub(super) fn epilog_ended(&mut self, run: RunId, node: NodeIndex, name: &Name) {
        if self.nodes.owed_epilogs.remove(&(node, run)).is_some() {
            self.changed(RecordKey::OwedEpilog(name.clone(), run));
            self.change_node(node, |_| {});
        }
        self.release_node(run, name);
    }

    /// For a node that the job gives up without waiting for it.
    pub(crate) fn owe_epilog(&mut self, job: &Job, share: &NodeShare) {
        if self.config.has_node_epilog()
            && self.is_up(&share.node)
            && let Some(run) = job.run().map(|run| run.id)
        {
            let launch = self.epilog_launch(job, run, share);
            self.changed(RecordKey::OwedEpilog(share.node.clone(), run));
            self.keep_owed_epilog(launch);
            // Its answer brings the order for the epilog.
            self.order(&share.node, Order::EndRun(run, EndCause::NodeFailure));
        }
    }

    pub(crate) fn keep_owed_epilog(&mut self, launch: Shared<ScriptLaunch>) {
        match self.nodes.inventory.find(&launch.share.node) {
            Some(node) => {
                self.nodes.owed_epilogs.insert((node, launch.step.run), launch);
                self.change_node(node, |_| {});
            }
            None => self.changed(RecordKey::OwedEpilog(launch.share.node.clone(), launch.step.run)),
        }
    }

    /// For a run that has just ended, or that a new controller has found.
    pub(crate) fn begin_controller_epilog(&mut self, job: &Job) {
        if job.run().is_some_and(|run| run.awaits_controller_epilog) {
            self.run_on_controller(job, ScriptKind::Epilog);
        }
    }

    pub(super) fn controller_epilog_ended(&mut self, mut job: Job) {
        if let Phase::Completing(mut run, ending) = std::mem::replace(&mut job.phase, Phase::Pending)
            && std::mem::take(&mut run.awaits_controller_epilog)
        {
            self.complete(job, run, ending);
        }
    }
}
