//! The state of each node, and which of them can be given work.

mod renumber;

use std::collections::{BTreeMap, BTreeSet};

use imbl::{OrdMap, OrdSet, Vector};
use sluice_config::Config;
use sluice_model::message::ScriptLaunch;
use sluice_model::{
    DownCause, Drain, InitialNodeState, JobId, Load, Machine, MoveError, Name, NodeReason, NodeSpec, NodeStatus,
    PowerState, RecordKey, RunId, Shared, Timestamp, Topology, Uid, move_nodes,
};
use sluice_scheduler::{Holding, Inventory, NodeIndex, NodeSet, PowerMap, Wake};

use super::Timer;
use crate::extensions::features::active_features;
use crate::{Cluster, Effect, Note, Recovery};

#[derive(Clone, Debug)]
pub(crate) struct Nodes {
    pub inventory: Shared<Inventory>,
    /// With the nodes where `scontrol` has put them.
    pub topologies: Shared<Vec<Topology>>,
    states: Vector<NodeState>,
    /// Apart from the states, because a change after a snapshot copies its neighbours, and these are plain numbers.
    pub heartbeats: Vector<Heartbeat>,
    pub in_service: Shared<NodeSet>,
    pub ready: Shared<NodeSet>,
    pub power: Shared<PowerMap>,
    pub saves_power: bool,
    /// For `review_power`.
    pub to_review: OrdSet<NodeIndex>,
    /// Which jobs hold a part of which node.
    pub(super) tenancies: OrdSet<(NodeIndex, JobId)>,
    /// A node has reported hardware that the inventory does not have yet.
    has_news: bool,
    pub owed_epilogs: OrdMap<(NodeIndex, RunId), Shared<ScriptLaunch>>,
}

#[derive(Clone, Debug)]
pub(crate) struct NodeState {
    pub status: Shared<NodeStatus>,
    pub presence: Presence,
    pub machine: Option<Shared<Machine>>,
    pub last_busy: Timestamp,
}

/// A node's latest.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Heartbeat {
    /// Or when its `SlurmdTimeout` began anew for another reason.
    pub at: Timestamp,
    /// `None` until the node registers, and once it has powered down.
    pub load: Option<Load>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    /// The controller has just started. Jobs keep their turn for the node, so that none is overtaken by a restart.
    Awaited,
    Connected,
    Lost,
}

fn is_open(status: &NodeStatus) -> bool {
    status.down.is_none() && status.drain.is_none() && !status.future && !status.invalid
}

/// slurm.conf's `State=` counts for a node of which nothing was saved.
fn initial_status(spec: &NodeSpec, now: Timestamp) -> NodeStatus {
    let mut status = NodeStatus { name: spec.name.clone(), ..NodeStatus::default() };
    match spec.initial_state {
        InitialNodeState::Unknown => {}
        InitialNodeState::Cloud => status.power.state = PowerState::Off,
        InitialNodeState::Down => status.down = Some(DownCause::Operator),
        InitialNodeState::Drain => status.drain = Some(Drain::Drain),
        InitialNodeState::Fail => status.drain = Some(Drain::Fail),
        InitialNodeState::Future => status.future = true,
    }
    status.reason = spec.reason.as_ref().map(|text| NodeReason { text: text.as_str().into(), by: Uid::ROOT, at: now });
    status
}

impl Nodes {
    /// Takes the statuses of the configured nodes out of `saved`.
    pub fn new(config: &Config, saved: &mut BTreeMap<Name, NodeStatus>, recovery: Recovery, now: Timestamp) -> Self {
        let state = |spec: &NodeSpec| {
            // At a plain start, a node that slurm.conf takes out of service is out, even if it was saved while in.
            let initial = initial_status(spec, now);
            let is_taken_out = recovery == Recovery::Jobs && !is_open(&initial) && !initial.future;
            let status = match saved.remove(&spec.name) {
                Some(saved) if is_taken_out && is_open(&saved) && saved.definition.is_none() => {
                    NodeStatus { down: initial.down, drain: initial.drain, reason: initial.reason, ..saved }
                }
                saved => saved.unwrap_or(initial),
            };
            NodeState { status: status.into(), presence: Presence::Awaited, machine: None, last_busy: now }
        };
        let states: Vector<NodeState> = config.nodes.iter().map(state).collect();
        let topologies = topologies(config, &states);
        let inventory = inventory(config, &states, &topologies);
        let mut in_service = inventory.no_nodes();
        in_service.extend((0..).zip(&states).filter(|(_, state)| is_open(&state.status)).map(|(node, _)| node));
        Self {
            ready: inventory.no_nodes().into(),
            in_service: in_service.into(),
            power: PowerMap::new(&inventory, config.settings.power.max_powered_nodes).into(),
            saves_power: config.saves_power(),
            to_review: OrdSet::new(),
            inventory: inventory.into(),
            topologies: topologies.into(),
            heartbeats: states.iter().map(|_| Heartbeat::default()).collect(),
            states,
            tenancies: OrdSet::new(),
            has_news: false,
            owed_epilogs: OrdMap::new(),
        }
    }

    pub fn indices(&self) -> std::ops::Range<NodeIndex> {
        0..self.states.len()
    }

    pub fn state(&self, node: NodeIndex) -> &NodeState {
        &self.states[node]
    }

    pub fn name(&self, node: NodeIndex) -> Name {
        self.states[node].status.name.clone()
    }

    pub fn jobs_on(&self, node: NodeIndex) -> Vec<JobId> {
        self.tenancies.range((node, JobId(0))..=(node, JobId(u32::MAX))).map(|(_, job)| *job).collect()
    }

    pub fn has_jobs(&self, node: NodeIndex) -> bool {
        self.tenancies.range((node, JobId(0))..=(node, JobId(u32::MAX))).next().is_some()
    }

    pub fn epilogs_owed_by(&self, node: NodeIndex) -> impl Iterator<Item = RunId> {
        let from_first = self.owed_epilogs.range((node, RunId::first_of(JobId(0)))..);
        from_first.take_while(move |((debtor, _), _)| *debtor == node).map(|((_, run), _)| *run)
    }

    /// Every job that holds a part of a node.
    pub fn tenants(&self) -> BTreeSet<JobId> {
        self.tenancies.iter().map(|(_, job)| *job).collect()
    }

    /// Whether it is neither down nor drained. It may be silent for the moment.
    pub fn is_open(&self, node: NodeIndex) -> bool {
        is_open(&self.states[node].status)
    }

    pub fn is_connected(&self, name: &str) -> bool {
        self.inventory.find(name).is_some_and(|node| self.states[node].presence == Presence::Connected)
    }

    /// Whether the node is past asking what became of a job.
    pub fn is_written_off(&self, name: &str) -> bool {
        let status = self.inventory.find(name).map(|node| &self.states[node].status);
        status.is_none_or(|status| status.down.is_some() || !status.is_up())
    }

    /// Takes in the overrides of `scontrol update`.
    pub fn rebuild_inventory(&mut self, config: &Config) {
        self.topologies = topologies(config, &self.states).into();
        self.inventory = inventory(config, &self.states, &self.topologies).into();
    }

    /// Follows a change of a job's record.
    pub(super) fn move_tenant(&mut self, job: JobId, before: Option<Holding>, after: Option<Holding>, now: Timestamp) {
        let (left, joined): (Vec<&Name>, Vec<&Name>) = match (before, after) {
            (Some(before), Some(after)) if std::ptr::eq(&*before.run.allocation, &*after.run.allocation) => {
                let given_back = after.run.released.difference(&before.run.released);
                let shares =
                    given_back.iter().filter_map(|position| before.run.allocation.nodes.get(position as usize));
                (shares.map(|share| &share.node).collect(), Vec::new())
            }
            _ => (held_nodes(before), held_nodes(after)),
        };
        let inventory = self.inventory.clone();
        for node in left.into_iter().filter_map(|name| inventory.find(name)) {
            self.tenancies.remove(&(node, job));
            self.states[node].last_busy = now;
            self.review_if_concerned(node);
        }
        for node in joined.into_iter().filter_map(|name| inventory.find(name)) {
            self.tenancies.insert((node, job));
            self.review_if_concerned(node);
        }
    }
}

fn held_nodes(holding: Option<Holding<'_>>) -> Vec<&Name> {
    holding.into_iter().flat_map(|holding| holding.run.held()).map(|(_, share)| &share.node).collect()
}

/// The configured topologies, after the moves that these nodes' overrides ask for.
pub(crate) fn moved<'a>(
    config: &Config,
    statuses: impl Iterator<Item = &'a NodeStatus>,
) -> Result<Vec<Topology>, MoveError> {
    let moves = statuses.filter_map(|status| Some((status.name.as_str(), status.overrides.topology.as_deref()?)));
    match moves.collect::<Vec<_>>() {
        moves if moves.is_empty() => Ok(config.topologies.clone()),
        moves => move_nodes(&config.topologies, &moves).map_err(|(_, error)| error),
    }
}

/// Moves that were saved lapse if the files no longer have their places.
fn topologies(config: &Config, states: &Vector<NodeState>) -> Vec<Topology> {
    moved(config, states.iter().map(|state| &*state.status)).unwrap_or_else(|_| config.topologies.clone())
}

fn inventory(config: &Config, states: &Vector<NodeState>, topologies: &[Topology]) -> Inventory {
    Inventory::new(
        config.nodes.iter().zip(states).map(|(configured, state)| {
            let (mut spec, overrides) = (configured.clone(), state.status.overrides.clone());
            spec.features = overrides.available_features.unwrap_or(spec.features);
            spec.topology = overrides.topology.or(spec.topology).filter(|places| !places.is_empty());
            spec.weight = overrides.weight.unwrap_or(spec.weight);
            if let Some(claim) = state.status.claim.clone() {
                (spec.address, spec.host_name) = (claim.address, claim.host_name);
            }
            spec.address = overrides.address.unwrap_or(spec.address);
            spec.host_name = overrides.host_name.unwrap_or(spec.host_name);
            let promised = overrides.gres.unwrap_or(spec.gres);
            let accepted =
                state.status.gres.as_ref().and_then(|reported| configured.accept_gres(&promised, reported).ok());
            spec.gres = accepted.unwrap_or(promised);
            let spec = state.machine.as_ref().and_then(|machine| spec.overridden_by(machine)).unwrap_or(spec);
            let active_features = active_features(&config.helpers, &spec, &state.status);
            (spec.into(), active_features)
        }),
        &config.resources,
        topologies,
    )
    .with_switchable_features(|feature| config.helpers.can_switch(feature))
}

impl Cluster {
    /// Once for all the nodes that registered together, since it costs as much as the cluster is large.
    pub(crate) fn refresh_inventory(&mut self) {
        if std::mem::take(&mut self.nodes.has_news) {
            self.journal.history.wants_census = true;
            self.nodes.rebuild_inventory(&self.config);
            self.nodes.indices().for_each(|node| self.ledger.reindex(&self.nodes.inventory, node));
            self.queue.reconfigure(&crate::cluster::site!(self));
            self.follow_reserved_devices();
        }
    }

    /// The one way in which a node's state changes. What leaves the status as it is writes nothing.
    pub(crate) fn change_node(&mut self, node: NodeIndex, change: impl FnOnce(&mut NodeState)) {
        let state = &mut self.nodes.states[node];
        let specialised = |state: &NodeState| state.machine.as_ref().and_then(|machine| machine.specialised.clone());
        let (before, specialised_before) = (state.status.clone(), specialised(state));
        let presence_before = state.presence;
        change(state);
        self.journal.has_changed_nodes = true;
        self.nodes.has_news |= state.status.gres != before.gres || specialised(state) != specialised_before;
        self.nodes.has_news |= state.status.claim != before.claim;
        self.nodes.has_news |= state.status.switched_features != before.switched_features;
        let (status, presence) = (state.status.clone(), state.presence);
        if status != before {
            self.changed(RecordKey::Node(status.name.clone()));
            self.timers.set(Timer::NodeResume(node), status.resume_at);
            self.note_node(node, &before, &status);
            self.follow_node_with_triggers(node, &before, &status);
        }
        match (is_open(&before), is_open(&status), &status.reason) {
            (true, false, Some(why)) => {
                self.emit(Effect::Log(Note::NodeOutOfService(status.name.clone(), why.text.clone())))
            }
            (false, true, _) => self.emit(Effect::Log(Note::NodeInService(status.name.clone()))),
            _ => {}
        }
        let (in_service, ready) = self.nodes.availability(node);
        let is_other = status != before || presence != presence_before || ready != self.nodes.ready.contains(node);
        if is_other || status.awaits_idleness() {
            self.nodes.review_if_concerned(node);
        }
        self.follow_power(node);
        if is_open(&before) != is_open(&status) || (in_service && !self.nodes.in_service.contains(node)) {
            self.review_reservations_in(std::time::Duration::ZERO);
            // It may be one that no reservation has.
            self.queue.wake(Wake::ReservationOver);
        }
        if (in_service, ready) != (self.nodes.in_service.contains(node), self.nodes.ready.contains(node)) {
            self.nodes.in_service.make_mut().set(node, in_service);
            self.nodes.ready.make_mut().set(node, ready);
            self.queue.wake(Wake::NodeInService);
            self.queue.room_changed();
        }
    }
}
