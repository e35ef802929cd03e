//! The features of `helpers.conf`. A job that may switch them gets whole nodes, and waits until those have them.

use sluice_config::Helpers;
use sluice_model::grammar::Constraint;
use sluice_model::message::Order;
use sluice_model::{
    Cause, Drain, FeatureSwitch, Job, JobRequest, Machine, Name, NodeReason, NodeSpec, NodeStatus, Refusal, Uid, User,
};
use sluice_scheduler::NodeIndex;

use crate::Cluster;

/// `spec` has the features that are available.
pub(crate) fn active_features(helpers: &Helpers, spec: &NodeSpec, status: &NodeStatus) -> Vec<Name> {
    let fixed = status.overrides.active_features.as_ref().unwrap_or(&spec.features).iter();
    let switched = spec.features.iter().filter(|it| status.switched_features.contains(it) && helpers.can_switch(it));
    fixed.filter(|it| !helpers.can_switch(it)).chain(switched).cloned().collect()
}

impl Cluster {
    pub(crate) fn vet_features(&self, user: &User, request: &mut JobRequest) -> Result<(), Refusal> {
        let (helpers, resources) = (&self.config.helpers, &request.resources);
        let names_any = |it: &&Constraint| it.features().any(|feature| helpers.can_switch(feature));
        let mut switches = false;
        for constraint in resources.constraint.iter().chain(&resources.prefer).filter(names_any) {
            let is_plain = constraint.alternatives().is_empty() && constraint.counts().is_empty();
            let choices = constraint.every_node().filter(|_| is_plain).and_then(|features| features.choices());
            let choices = choices.ok_or_else(|| {
                Cause::InvalidFeature.because("Features that nodes switch can only be joined by a few & and |")
            })?;
            let clashes = |rivals: &&Vec<Name>| {
                choices.iter().any(|it| rivals.iter().filter(|rival| it.contains(rival)).count() > 1)
            };
            if let Some(rivals) = helpers.rivals.iter().find(clashes) {
                return Err(Cause::InvalidFeature.because(format!("A node has only one of {}", rivals.join(","))));
            }
            switches = helpers.lets_switch(user);
        }
        if switches != resources.switches_features {
            request.resources.make_mut().switches_features = switches;
        }
        Ok(())
    }

    /// What the node has to switch on for the job. `None`: it has what the job needs.
    pub(crate) fn features_to_switch(&self, job: &Job, is_preferred: bool, node: &str) -> Option<Vec<Name>> {
        let resources = Some(&job.request().resources).filter(|it| it.switches_features)?;
        let choices =
            if is_preferred { &resources.prefer } else { &resources.constraint }.as_ref()?.every_node()?.choices()?;
        let (helpers, node) = (&self.config.helpers, self.nodes.inventory.find(node)?);
        let spec = &self.nodes.inventory.specs()[node];
        let active = active_features(helpers, spec, &self.nodes.state(node).status);
        let is_possible = |it: &&Name| active.contains(it) || (helpers.can_switch(it) && spec.features.contains(it));
        let missing = |choice: &Vec<&Name>| choice.iter().filter(|it| !active.contains(it)).count();
        let best = choices.into_iter().filter(|choice| choice.iter().all(is_possible)).min_by_key(missing)?;
        (missing(&best) > 0).then(|| best.into_iter().filter(|it| helpers.can_switch(it)).cloned().collect())
    }

    /// For a node that is up, and that the job waits for. Says whether it has to switch first.
    pub(crate) fn switch_features_for(&mut self, job: &Job, node: NodeIndex) -> bool {
        let (name, is_preferred) = (self.nodes.name(node), job.run().is_some_and(|run| run.allocation.is_preferred));
        let Some(features) = self.features_to_switch(job, is_preferred, &name) else { return false };
        let active = &self.nodes.state(node).status.switched_features;
        let reboots = features.iter().any(|it| !active.contains(it) && self.config.helpers.needs_reboot(it));
        let switch = FeatureSwitch { features, reboots, issued: self.now };
        self.begin_powering_up(node);
        self.change_node(node, |state| state.status.make_mut().switch = Some(switch.clone()));
        self.order(&name, Order::SwitchFeatures(switch));
        true
    }

    /// Comes after `note_boot` in a registration. Gives the reason why the node is not fit for jobs.
    pub(crate) fn note_features(&mut self, node: NodeIndex, machine: &Machine) -> Option<String> {
        let reported = machine.features.clone().unwrap_or(Ok(Vec::new()));
        let mut failure = reported.as_ref().err().map(|cause| format!("helpers.conf: {cause}"));
        self.change_node(node, |state| {
            let mut status = NodeStatus::clone(&state.status);
            status.switched_features = reported.unwrap_or(status.switched_features);
            let is_up = status.is_up();
            let wanted = status.switch.take_if(|_| is_up).map(|switch| switch.features).unwrap_or_default();
            if let Some(missing) = wanted.iter().find(|it| !status.switched_features.contains(it)) {
                failure.get_or_insert(format!("helpers.conf: feature {missing} did not become active"));
            }
            state.status = status.into();
        });
        failure
    }

    pub(crate) fn drain_for_helpers(&mut self, node: NodeIndex, failure: String) {
        let reason = NodeReason { text: failure.into(), by: Uid::ROOT, at: self.now };
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            status.drain.get_or_insert(Drain::Drain);
            status.reason.get_or_insert(reason);
        });
        if !self.jobs_on_awaiting(node).0.is_empty() {
            self.lose_jobs_to_failed_boot(node);
        }
    }
}
