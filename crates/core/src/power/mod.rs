//! Power saving and reboots.
//!
//! ```text
//! On --SuspendProgram--> GoingDown --SuspendTimeout--> Off --ResumeProgram--> GoingUp --registration--> On
//!                                                       ^-------- ResumeTimeout --------'
//! ```
//!
//! A node is reviewed when its status or its jobs change, and when its own timer is due. The review puts it in line for
//! a program, and the programs are called once scheduling is over, for all of their nodes together. All that is kept
//! here follows from the records.

mod availability;
mod boot;
mod calls;
mod devices;
mod jobs;
pub(crate) mod reboot;
pub(crate) mod requests;
mod review;
pub(crate) mod spared;

use std::time::Duration;

use sluice_model::{Name, Partition, PowerDelay, PowerState};
use sluice_scheduler::NodeIndex;

pub use calls::{PowerCall, PowerProgram};

use crate::Cluster;

#[derive(Clone, Debug, Default)]
pub(crate) struct Switchboard {
    suspends: calls::Line,
    resumes: calls::Line,
    /// For `ResumeFailProgram`.
    failed: Vec<NodeIndex>,
    /// For `reboot_from_controller`.
    reboots: Vec<NodeIndex>,
    pub spared: spared::Spared,
    /// The lines may have changed since the last calls.
    is_stale: bool,
}

impl Cluster {
    /// For a cluster that has just been made from its records.
    pub(crate) fn restore_power(&mut self) {
        let powers = self.nodes.indices().map(|node| self.nodes.state(node).status.power);
        let mut switches: Vec<_> = powers.filter_map(|power| Some((power.switched?, power.state))).collect();
        switches.sort_unstable_by_key(|(at, _)| *at);
        for (at, state) in switches {
            match state {
                PowerState::GoingDown | PowerState::Off => self.switchboard.suspends.note_call(at, 1),
                PowerState::GoingUp | PowerState::On => self.switchboard.resumes.note_call(at, 1),
            }
        }
        self.index_power_anew();
    }

    /// For when the nodes or the settings have changed.
    pub(crate) fn index_power_anew(&mut self) {
        self.switchboard.suspends.clear();
        self.switchboard.resumes.clear();
        self.read_spared();
        for node in self.nodes.indices() {
            let status = &self.nodes.state(node).status;
            let has_state = !status.is_up() || status.awaits_idleness() || status.power.idle_since.is_some();
            if self.nodes.saves_power || has_state || status.future {
                self.nodes.to_review.insert(node);
                self.change_node(node, |_| {});
            }
        }
    }

    pub(crate) fn has_power_work(&self) -> bool {
        self.switchboard.is_stale || !self.nodes.to_review.is_empty()
    }

    /// For when the partitions or the lists of what is spared have changed.
    pub(crate) fn review_all_power(&mut self) {
        if self.nodes.saves_power {
            let all = self.nodes.indices();
            self.nodes.to_review.extend(all);
        }
    }

    fn partitions_of(&self, node: NodeIndex) -> impl Iterator<Item = &Partition> {
        self.pools.iter().filter(move |pool| pool.nodes.contains(node)).map(|pool| &*pool.partition)
    }

    /// The longest that one of the node's partitions sets, or else the cluster's. `None`: for ever.
    fn delay_of(
        &self,
        node: NodeIndex,
        in_partition: fn(&Partition) -> Option<PowerDelay>,
        in_cluster: PowerDelay,
    ) -> Option<Duration> {
        match self.partitions_of(node).filter_map(in_partition).max().unwrap_or(in_cluster) {
            PowerDelay::Seconds(seconds) => Some(Duration::from_secs(seconds.into())),
            PowerDelay::Infinite => None,
        }
    }

    pub(crate) fn is_up(&self, name: &Name) -> bool {
        self.nodes.inventory.find(name).is_none_or(|node| self.nodes.state(node).status.is_up())
    }
}
