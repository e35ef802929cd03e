//! The registration of a node that was off or rebooting.

use sluice_model::message::Order;
use sluice_model::{DownCause, InitialNodeState, Machine, NodeSpec, Nonce, PowerState, Shared, Whereabouts};
use sluice_scheduler::NodeIndex;

use crate::Cluster;

impl Cluster {
    /// Comes early in a registration. A boot that was expected becomes the node's known one, so it is no fault.
    pub(crate) fn note_boot(&mut self, node: NodeIndex, incarnation: Nonce, machine: &Machine, found: Whereabouts) {
        let status = self.nodes.state(node).status.clone();
        let is_fresh = status.incarnation != Some(incarnation);
        let has_switched = status.switch.as_ref().is_some_and(|switch| {
            let has_all = |active: &Vec<_>| switch.features.iter().all(|it| active.contains(it));
            !switch.reboots && machine.features.as_ref().is_some_and(|it| it.as_ref().map_or(true, has_all))
        });
        let has_come_up = match status.power.state {
            PowerState::On | PowerState::GoingUp => (is_fresh || has_switched) && !status.is_up(),
            PowerState::GoingDown => false,
            // Somebody has started it by hand, unless this is a daemon that `SuspendProgram` left running.
            PowerState::Off => {
                let is_new_daemon = status.power.switched.is_none_or(|at| at < machine.daemon_started);
                is_fresh || is_new_daemon || !self.nodes.saves_power
            }
        };
        if has_come_up {
            self.lose_jobs_of_earlier_boot(node);
            self.complete_reboot(node);
        }
        let is_there = has_come_up || status.is_up();
        let learns = is_there && self.learns_whereabouts(node);
        self.change_node(node, |state| {
            let mut new = (*state.status).clone();
            if !status.is_up() {
                new.incarnation = Some(incarnation);
            }
            if has_come_up {
                if status.power.state == PowerState::GoingUp && new.down == Some(DownCause::BootFailed) {
                    new.down = None;
                    new.reason.take_if(|_| new.drain.is_none());
                }
                new.power.state = PowerState::On;
            }
            // What `ResumeProgram` has set with `scontrol` stands.
            if learns && (new.whereabouts.address.is_none() || (is_fresh && status.power.state != PowerState::GoingUp))
            {
                new.whereabouts.address = found.address.or(new.whereabouts.address.take());
                new.whereabouts.host_name = found.host_name.or(new.whereabouts.host_name.take());
            }
            state.status = new.into();
        });
    }

    /// Its address is not in the inventory, which would have to be made anew for each cloud machine.
    pub(crate) fn located_spec(&self, node: NodeIndex) -> Shared<NodeSpec> {
        let mut spec = self.nodes.inventory.specs()[node].clone();
        let Whereabouts { address, host_name } = &self.nodes.state(node).status.whereabouts;
        if let Some(address) = address {
            spec.make_mut().address = address.clone();
        }
        if let Some(host_name) = host_name {
            spec.make_mut().host_name = host_name.clone();
        }
        spec
    }

    /// A cloud node that slurm.conf gives no address.
    fn learns_whereabouts(&self, node: NodeIndex) -> bool {
        let spec = &self.config.nodes[node];
        spec.initial_state == InitialNodeState::Cloud && spec.address == spec.name && !self.settings().power.cloud_dns
    }

    /// Comes last in a registration, when the node has been told of its runs.
    pub(crate) fn go_on_after_registration(&mut self, node: NodeIndex) {
        let state = self.nodes.state(node);
        if state.status.is_up() {
            return self.release_jobs_on(node);
        }
        // The daemon may have missed the order, and it obeys the same one only once.
        let is_same_daemon = |issued: &_| state.machine.as_ref().is_some_and(|it| it.daemon_started <= *issued);
        if let Some(switch) = state.status.switch.clone().filter(|it| !it.reboots || is_same_daemon(&it.issued)) {
            return self.order(&self.nodes.name(node), Order::SwitchFeatures(switch));
        }
        if let Some(issued) = state.status.reboot_issued().filter(is_same_daemon)
            && !self.settings().power.reboot_from_controller
        {
            self.order(&self.nodes.name(node), Order::Reboot(issued));
        }
    }
}
