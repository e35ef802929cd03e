//! A node's registration. The controller compares what the node holds with the records, and repeats every order that
//! the node may have missed.

use std::collections::BTreeSet;

use sluice_config::ReturnToService;
use sluice_model::grammar::TaskSet;
use sluice_model::message::{Order, Registration};
use sluice_model::{
    DownCause, Drain, EndCause, Job, Machine, Name, NodeReason, NodeSpec, Phase, Run, RunId, Shared, StepId,
    StepNumber, Uid,
};
use sluice_scheduler::NodeIndex;

use super::end::end_cause;
use crate::state::Presence;
use crate::{Cluster, Effect};

impl Cluster {
    /// The error tells the node why it is not welcome.
    pub fn register(&mut self, registration: Registration) -> Result<(), String> {
        let Registration {
            node: name,
            incarnation,
            machine,
            load,
            steps,
            unkillable,
            introduction,
            address,
            host_name,
        } = registration;
        let node = self
            .nodes
            .inventory
            .find(&name)
            .ok_or_else(|| format!("the controller's slurm.conf has no node {name}"))?;
        self.introduce(node, introduction)?;
        self.note_boot(node, incarnation, &machine, sluice_model::Whereabouts { address, host_name });
        self.note_unkillable(node, unkillable);
        let has_rebooted = self.nodes.state(node).status.incarnation.is_some_and(|known| known != incarnation);
        if has_rebooted && self.settings().return_to_service != ReturnToService::Always {
            self.set_down(node, DownCause::Rebooted, "Node unexpectedly rebooted");
        } else if has_rebooted {
            self.lose_jobs_on(node);
        }
        self.validate(node, &machine);
        if let Some(failure) = self.note_features(node, &machine) {
            self.drain_for_helpers(node, failure);
        }
        self.lose_jobs_to_invalid_boot(node);
        self.hand_out_devices(node, &machine);
        let returns = self.returns_to_service(node, &machine)
            && !(has_rebooted && self.settings().return_to_service != ReturnToService::Always);
        self.emit(Effect::Welcome(name.clone()));
        self.repeat_reconfiguration(&name, &machine);
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            status.incarnation = Some(incarnation);
            if returns {
                status.down = None;
                status.reason.take_if(|_| status.drain.is_none());
            }
            (state.presence, state.machine) = (Presence::Connected, Some(machine.into()));
        });
        self.note_heartbeat(node, load);
        self.heard_from(node);
        self.repeat_orders(node, &name, &steps.into_iter().collect());
        self.go_on_after_registration(node);
        Ok(())
    }

    fn returns_to_service(&self, node: NodeIndex, machine: &Machine) -> bool {
        let status = &self.nodes.state(node).status;
        let is_allowed = match (status.down, self.settings().return_to_service) {
            (None, _) | (_, ReturnToService::Never) => false,
            (Some(cause), ReturnToService::IfUnresponsive) => cause == DownCause::NotResponding,
            // A node registers whenever the controller restarts, and that must not undo an operator's order.
            (Some(DownCause::Operator), ReturnToService::Always) => {
                status.incarnation.is_some()
                    && status.reason.as_ref().is_some_and(|why| why.at < machine.daemon_started)
            }
            (Some(_), ReturnToService::Always) => true,
        };
        is_allowed && !status.invalid
    }

    pub(crate) fn validate(&mut self, node: NodeIndex, machine: &Machine) {
        let spec = &self.nodes.inventory.specs()[node];
        let (configured, overrides) = (&self.config.nodes[node], &self.nodes.state(node).status.overrides);
        let gres_fault =
            configured.accept_gres(overrides.gres.as_ref().unwrap_or(&configured.gres), &machine.gres).err();
        let has_gres = gres_fault.is_none();
        // `config_overrides` does not make up for a device.
        let shortfall = shortfall(spec, machine, self.settings().least_memory_percent)
            .filter(|_| !self.settings().config_overrides);
        let shortfall = gres_fault.into_iter().chain(shortfall).reduce(|first, second| format!("{first}, {second}"));
        let reason = shortfall.map(|text| NodeReason { text: text.into(), by: Uid::ROOT, at: self.now });
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            if reason.is_some() && !status.invalid {
                status.drain = status.drain.filter(|drain| *drain != Drain::UntilKilled).or(Some(Drain::Drain));
                status.reason.clone_from(&reason);
            }
            status.invalid = reason.is_some();
            // An invalid node keeps the devices that it last had, as running jobs hold them.
            if has_gres {
                status.gres = Some(machine.gres.clone()).filter(|gres| !gres.is_empty());
            }
        });
    }

    fn repeat_orders(&mut self, node: NodeIndex, name: &Name, held: &BTreeSet<StepId>) {
        let jobs: Vec<Shared<Job>> =
            self.nodes.jobs_on(node).into_iter().filter_map(|id| self.jobs.get(id).cloned()).collect();
        let live: BTreeSet<RunId> = jobs.iter().filter_map(|job| Some(job.run()?.id)).collect();
        let known = held.iter().map(|step| step.run).chain(self.nodes.epilogs_owed_by(node));
        for stale in known.filter(|run| !live.contains(run)).collect::<BTreeSet<_>>() {
            self.order(name, Order::EndRun(stale, EndCause::Killed));
        }
        for job in jobs {
            match &job.phase {
                Phase::Running(run) => {
                    self.reopen(run, job.owner().uid, name);
                    self.repeat_prolog(&job, run, name);
                    self.reset_alarm_on_return(&job);
                    let script = StepId { run: run.id, number: StepNumber::Batch };
                    if run.allocation.position(name) == Some(0) && !held.contains(&script) {
                        self.launch(job.clone());
                    }
                    let pause = if run.suspended_since.is_some() { Order::Suspend } else { Order::Resume };
                    self.order(name, pause(run.id));
                }
                Phase::Completing(run, ending) => self.order(name, Order::EndRun(run.id, end_cause(ending.outcome))),
                Phase::Pending | Phase::Ended(..) => {}
            }
        }
    }

    fn reopen(&mut self, run: &Run, owner: sluice_model::Uid, name: &Name) {
        let here = self
            .steps_of(run.id)
            .filter(|step| step.layout.position(name).is_some_and(|at| !step.finished.contains(at)));
        let here: Vec<(StepId, Option<EndCause>)> = here.map(|step| (step.id, step.ending)).collect();
        let live: TaskSet = here.iter().filter_map(|(id, _)| id.number.numbered()).collect();
        let started = run.steps_started.checked_sub(1).map(|last| TaskSet::from(0..=last)).unwrap_or_default();
        let (steps_over, awaits_prolog) = (started.difference(&live), run.awaits_prolog_on(name));
        let share = run.allocation.share_of(name).cloned().unwrap_or_default();
        self.order(name, Order::BeginRun { run: run.id, steps_over, awaits_prolog, share, owner: Some(owner) });
        for (id, ending) in here {
            if let Some(cause) = ending {
                self.order(name, Order::EndStep(id, cause));
            }
        }
    }
}

/// What the machine lacks of what slurm.conf promises.
fn shortfall(spec: &NodeSpec, machine: &Machine, least_memory_percent: Option<f64>) -> Option<String> {
    // A cloud's machines have a little less than their type says.
    let is_cloud = spec.initial_state == sluice_model::InitialNodeState::Cloud;
    let percent = least_memory_percent.unwrap_or(if is_cloud { 90.0 } else { 100.0 });
    let (has, promised) = (machine.memory.0, spec.memory.0);
    let faults = [
        (machine.cpus < spec.cores().saturating_mul(spec.threads_per_core))
            .then(|| "Low socket*core*thread count".to_owned()),
        (machine.cpus < spec.cpus).then(|| "Low CPUs".to_owned()),
        (has as f64 * 100.0 < promised as f64 * percent)
            .then(|| format!("Low RealMemory (reported:{has} < {percent:.2}% of configured:{promised})")),
        (machine.tmp_disk < spec.tmp_disk).then(|| "Low TmpDisk".to_owned()),
    ];
    faults.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"))
}
