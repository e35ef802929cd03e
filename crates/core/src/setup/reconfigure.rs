//! `scontrol reconfigure`. The cluster changes in place, so connections, clocks and attendance go on as they are.

use sluice_config::{Config, KeptOfPartitions};
use sluice_model::grammar::HostList;
use sluice_model::message::Order;
use sluice_model::{
    Cause, DownCause, Drain, InitialNodeState, JobId, Name, NodeReason, NodeSpec, Outcome, Partition, PowerState,
    RecordKey, Refusal, Shared, Uid,
};
use sluice_scheduler::{NodeIndex, Roster};

use super::{lasting_overrides, with_dynamic_nodes};
use crate::state::Presence;
use crate::{Cluster, Effect, Note};

impl Cluster {
    /// A refusal has changed nothing.
    pub fn reconfigure(&mut self, files: Shared<Config>) -> Result<(), Refusal> {
        let fixed = files.changes_that_need_a_restart(&self.files);
        if !fixed.is_empty() {
            return Err(Cause::NotSupported.because(format!("a change of {} needs a restart", fixed.join(", "))));
        }
        let config = with_dynamic_nodes(&files, self.nodes.indices().map(|node| &*self.nodes.state(node).status));
        let (partitions, edited) = self.partitions_under(&config);
        self.check_runs_under(&config, &partitions)?;

        self.settle_usage_of_runs();
        let (earlier, inventory) = (self.config.clone(), self.nodes.inventory.clone());
        for node in self.nodes.indices() {
            let overrides = lasting_overrides(&files, &self.nodes.state(node).status);
            if overrides != self.nodes.state(node).status.overrides {
                self.change_node(node, |state| state.status.make_mut().overrides = overrides);
            }
        }
        let stale = std::mem::replace(&mut self.edited_partitions, edited.into_iter().collect());
        self.journal.changed.extend(stale.into_iter().map(RecordKey::Partition));
        (self.files, self.counters.reconfigured) = (files, Some(self.now));
        self.changed(RecordKey::Counters);
        self.reset_spared(&config.settings);
        self.reshape(config.clone(), partitions);
        self.index_jobs_anew();
        self.reckon_accounts_anew();
        self.follow_reserved_devices();
        if config.settings.slurmd_timeout != earlier.settings.slurmd_timeout {
            self.restart_liveness_clocks();
        }

        self.emit(Effect::SettingsChanged(earlier.clone()));
        self.pull_triggers(sluice_model::TriggerEvents::RECONFIG);
        self.emit(Effect::Log(Note::Reconfigured));
        for (node, spec) in config.nodes.iter().enumerate() {
            if let Some((was, before)) = earlier.node(&spec.name).zip(inventory.find(&spec.name)) {
                self.follow_initial_state(node, was, spec);
                let has_other_gres =
                    was.gres != spec.gres || inventory.specs()[before].gres != self.nodes.inventory.specs()[node].gres;
                self.judge_anew(node, if has_other_gres { Evidence::Outdated } else { Evidence::Current });
            }
        }
        self.leave_lost_partitions();
        Ok(())
    }

    /// Also the names of those that are not as the files have them.
    fn partitions_under(&self, config: &Config) -> (Vec<Shared<Partition>>, Vec<Name>) {
        let kept = config.settings.kept_of_partitions;
        let edited = |name: &Name| self.site().pool(name).filter(|_| self.edited_partitions.contains(name));
        let (mut partitions, mut differing) = (Vec::<Shared<Partition>>::new(), Vec::new());
        for configured in &config.partitions {
            let partition = match (edited(&configured.name), kept) {
                (Some(pool), KeptOfPartitions::Everything) => Partition::clone(&pool.partition),
                (Some(pool), KeptOfPartitions::State) => {
                    Partition { state: pool.partition.state, ..configured.clone() }
                }
                _ => {
                    partitions.push(configured.clone().into());
                    continue;
                }
            };
            differing.push(partition.name.clone());
            partitions.push(partition.into());
        }
        let defines = |config: &Config, name: &Name| config.partitions.iter().any(|it| it.name == *name);
        for made in self.pools.iter().map(|pool| &pool.partition) {
            let name = &made.name;
            let has_jobs = || self.jobs.unfinished().any(|job| job.partitions().contains(name));
            if !defines(config, name)
                && !defines(&self.config, name)
                && (kept != KeptOfPartitions::Nothing || has_jobs())
            {
                let is_default = made.is_default && kept == KeptOfPartitions::Everything;
                partitions.push(Partition { is_default, ..Partition::clone(made) }.into());
                differing.push(name.clone());
            }
        }
        // Of two defaults, `scontrol` has made the one that is not the files'.
        let named = config.partitions.iter().find(|it| it.is_default).map(|it| &it.name);
        if partitions.iter().filter(|it| it.is_default).count() > 1
            && let Some(displaced) = partitions.iter_mut().find(|it| Some(&it.name) == named)
        {
            displaced.make_mut().is_default = false;
            differing.push(displaced.name.clone());
        }
        (partitions, differing)
    }

    fn check_runs_under(&self, config: &Config, partitions: &[Shared<Partition>]) -> Result<(), Refusal> {
        let (mut gone, mut shrunk) = (Vec::new(), Vec::new());
        for run in self.jobs.holders(None).filter_map(|job| job.run()) {
            let is_kept = partitions.iter().any(|it| it.name == run.partition);
            if !is_kept && self.site().pool(&run.partition).is_some() {
                let why = format!("partition {} would be removed, and job {} runs in it", run.partition, run.id.job);
                return Err(Cause::PartitionInUse.because(why));
            }
            for (_, share) in run.held() {
                let lacks_cpus = |spec: &NodeSpec| share.cpus.last().is_some_and(|last| last >= spec.cpus);
                match config.node(&share.node) {
                    None => gone.push(&share.node),
                    Some(spec) if lacks_cpus(spec) && !self.config.node(&share.node).is_some_and(lacks_cpus) => {
                        shrunk.push(&share.node);
                    }
                    Some(_) => {}
                }
            }
        }
        for (mut nodes, fate) in [(gone, "be removed"), (shrunk, "lose CPUs that are in use")] {
            nodes.sort();
            nodes.dedup();
            if !nodes.is_empty() {
                let nodes = nodes.into_iter().collect::<HostList>().sorted();
                return Err(Cause::NodesBusy.because(format!("jobs run on {nodes}, which would {fate}")));
            }
        }
        Ok(())
    }

    /// `State=` counts when the line has changed, so that a reconfiguration undoes no `scontrol update`.
    fn follow_initial_state(&mut self, node: NodeIndex, was: &NodeSpec, spec: &NodeSpec) {
        if was.initial_state == spec.initial_state {
            return;
        }
        let reason =
            spec.reason.as_ref().map(|text| NodeReason { text: text.as_str().into(), by: Uid::ROOT, at: self.now });
        let is_idle = self.nodes.jobs_on(node).is_empty();
        self.change_node(node, |state| {
            let status = state.status.make_mut();
            status.future &= was.initial_state != InitialNodeState::Future;
            match spec.initial_state {
                InitialNodeState::Down if is_idle => status.down = Some(DownCause::Operator),
                InitialNodeState::Down | InitialNodeState::Drain => status.drain = Some(Drain::Drain),
                InitialNodeState::Fail => status.drain = Some(Drain::Fail),
                // No machine has been this node yet, so only `ResumeProgram` can bring one.
                InitialNodeState::Cloud if is_idle && status.incarnation.is_none() => {
                    status.power.state = PowerState::Off;
                    return;
                }
                _ => return,
            }
            status.reason = status.reason.take().or(reason);
        });
        if was.initial_state == InitialNodeState::Future {
            self.heard_from(node);
        }
    }

    /// Has the node read its files, and holds its machine against its new line.
    fn judge_anew(&mut self, node: NodeIndex, evidence: Evidence) {
        let (name, state) = (self.nodes.name(node), self.nodes.state(node));
        let Some(machine) = state.machine.clone().filter(|_| state.presence == Presence::Connected) else { return };
        self.order(&name, Order::Reconfigure);
        match evidence {
            Evidence::Current => self.validate(node, &machine),
            Evidence::Outdated => {
                self.emit(Effect::Disconnect(name));
                self.change_node(node, |state| state.presence = Presence::Lost);
            }
        }
    }

    /// As in Slurm, a waiting job ends with its partition. One that names others too goes on in those.
    fn leave_lost_partitions(&mut self) {
        let is_lost = |cluster: &Self, name: &Name| cluster.site().pool(name).is_none();
        let pending = self.jobs.unfinished().filter(|job| job.is_pending());
        let homeless = pending.filter(|job| job.partitions().iter().any(|name| is_lost(self, name)));
        for id in homeless.map(|job| job.id).collect::<Vec<JobId>>() {
            let Some(mut job) = self.jobs.copy(id).filter(|job| job.is_pending()) else { continue };
            let left: Vec<Name> = job.partitions().iter().filter(|name| !is_lost(self, name)).cloned().collect();
            if left.is_empty() {
                self.end(job, Outcome::NodeFailure, None);
            } else {
                job.spec.make_mut().request.partitions = left.into();
                self.save(job);
            }
        }
    }
}

/// What a node last reported of its machine.
#[derive(Clone, Copy)]
enum Evidence {
    Current,
    /// Its generic resources follow from its files. It gets no job until it has read them and registered again.
    Outdated,
}
