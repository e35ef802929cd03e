//! What a node's power and its reboot mean for scheduling.

use sluice_model::{AfterReboot, PowerRequest, PowerState};
use sluice_scheduler::{NodeIndex, Wakefulness};

use crate::Cluster;
use crate::state::{Nodes, Presence};

impl Nodes {
    /// Whether jobs may wait for the node, and whether it can be given one now.
    pub(crate) fn availability(&self, node: NodeIndex) -> (bool, bool) {
        let (state, is_open) = (self.state(node), self.is_open(node));
        let status = &state.status;
        let (is_there, takes_jobs) = match status.power.state {
            PowerState::On if status.reboot_issued().is_some() => (false, false),
            PowerState::On => (
                state.presence != Presence::Lost,
                state.presence == Presence::Connected && self.epilogs_owed_by(node).next().is_none(),
            ),
            PowerState::GoingDown => (self.saves_power, false),
            PowerState::Off => (self.saves_power, self.saves_power),
            PowerState::GoingUp => (true, true),
        };
        let comes_back = status.reboot.is_some_and(|reboot| reboot.next == Some(AfterReboot::Resume))
            && !(status.future || status.invalid)
            && (is_there || !status.is_up());
        let is_due = status.awaits_idleness() && !self.has_jobs(node);
        ((is_open && is_there) || comes_back, is_open && takes_jobs && !is_due)
    }

    fn wakefulness(&self, node: NodeIndex) -> Wakefulness {
        let status = &self.state(node).status;
        match status.power.state {
            _ if status.future => Wakefulness::Asleep,
            PowerState::On => Wakefulness::Up,
            PowerState::GoingUp => Wakefulness::Waking,
            _ if self.has_jobs(node) || status.power.request == Some(PowerRequest::Up) => Wakefulness::Waking,
            PowerState::GoingDown | PowerState::Off => Wakefulness::Asleep,
        }
    }

    /// Its jobs or its presence have changed.
    pub(crate) fn review_if_concerned(&mut self, node: NodeIndex) {
        let status = &self.state(node).status;
        if self.saves_power || !status.is_up() || status.awaits_idleness() {
            self.to_review.insert(node);
        }
    }
}

impl Cluster {
    pub(crate) fn follow_power(&mut self, node: NodeIndex) {
        let wakefulness = self.nodes.wakefulness(node);
        if self.nodes.power.of(node) != wakefulness {
            self.nodes.power.make_mut().set(node, wakefulness);
            if wakefulness == Wakefulness::Asleep && self.settings().power.max_powered_nodes.is_some() {
                self.queue.room_changed();
            }
        }
    }
}
