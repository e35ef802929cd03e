//! Nodes that go silent.

use std::time::Duration;

use sluice_model::{DownCause, Load, Name, NodeReason, Uid};
use sluice_scheduler::NodeIndex;

use crate::state::{Heartbeat, Presence, Timer};
use crate::{Cluster, Effect};

/// How long after its start the controller expects a running `slurmd` to have found it.
const RECONNECT_TIME: Duration = Duration::from_secs(5);

impl Cluster {
    /// The node's connection has closed. Its jobs go on, and it has `SlurmdTimeout` to come back.
    pub fn disconnected(&mut self, name: &str) {
        let Some(node) = self.nodes.inventory.find(name) else { return };
        self.change_node(node, |state| state.presence = Presence::Lost);
        self.heard_from(node);
    }

    /// For when the controller was not listening: its own silence is not held against the nodes.
    pub(crate) fn restart_liveness_clocks(&mut self) {
        self.nodes.indices().for_each(|node| self.heard_from(node));
    }

    /// The clock has jumped, or the controller was stopped for a while.
    pub fn resume_at(&mut self, now: sluice_model::Timestamp) {
        self.now = now;
        self.restart_liveness_clocks();
    }

    pub(crate) fn await_nodes(&mut self) {
        self.timers.set(Timer::NodesOverdue, Some(self.now + RECONNECT_TIME));
        for node in self.nodes.indices() {
            self.timers.set(Timer::NodeResume(node), self.nodes.state(node).status.resume_at);
        }
    }

    pub(crate) fn await_new_node(&mut self, node: NodeIndex) {
        let due = self.timers.due(Timer::NodesOverdue).unwrap_or(self.now + RECONNECT_TIME);
        self.timers.set(Timer::NodesOverdue, Some(due));
        self.heard_from(node);
    }

    pub(crate) fn stop_awaiting_nodes(&mut self) {
        for node in self.nodes.indices() {
            if self.nodes.state(node).presence == Presence::Awaited {
                self.change_node(node, |state| state.presence = Presence::Lost);
            }
        }
    }

    pub(crate) fn heard_from(&mut self, node: NodeIndex) {
        self.nodes.heartbeats[node].at = self.now;
        self.timers.set(Timer::NodeSilent(node), self.settings().slurmd_timeout.map(|timeout| self.now + timeout));
    }

    /// The node's timer is left to run out, and only then moved on: once for every ten heartbeats or so.
    pub(crate) fn note_heartbeat(&mut self, node: NodeIndex, load: Load) {
        let earlier = self.nodes.heartbeats.set(node, Heartbeat { at: self.now, load: Some(load) });
        self.journal.has_changed_nodes = true;
        // The clock was set back.
        if earlier.at > self.now {
            self.heard_from(node);
        }
    }

    pub(crate) fn check_silence(&mut self, node: NodeIndex) {
        match self.settings().slurmd_timeout.map(|timeout| self.nodes.heartbeats[node].at + timeout) {
            Some(due) if due <= self.now => self.give_up_on_node(node),
            due => self.timers.set(Timer::NodeSilent(node), due),
        }
    }

    fn give_up_on_node(&mut self, node: NodeIndex) {
        self.emit(Effect::Disconnect(self.nodes.name(node)));
        self.change_node(node, |state| state.presence = Presence::Lost);
        let status = &self.nodes.state(node).status;
        if !status.future && status.is_up() {
            self.set_down(node, DownCause::NotResponding, "Not responding");
        }
    }

    /// An earlier cause stands, and so does the reason for a drain.
    pub(crate) fn set_down(&mut self, node: NodeIndex, cause: DownCause, why: &str) {
        let reason = NodeReason { text: why.into(), by: Uid::ROOT, at: self.now };
        self.change_node(node, |state| {
            if state.status.down.is_none() {
                let status = state.status.make_mut();
                status.down = Some(cause);
                status.reason.get_or_insert(reason);
            }
        });
        self.lose_jobs_on(node);
    }

    pub(crate) fn lose_jobs_on(&mut self, node: NodeIndex) {
        let name: Name = self.nodes.name(node);
        for job in self.nodes.jobs_on(node) {
            self.lose_node_of(job, &name);
        }
    }
}
