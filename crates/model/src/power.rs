//! Whether a node is switched on, and the reboot that it has coming.

use minicbor::{Decode, Encode};

use crate::{Name, NodeStatus, Text, Timestamp};

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodePower {
    #[n(0)]
    pub state: PowerState,
    /// When it was last told to go down or to come up.
    #[n(1)]
    pub switched: Option<Timestamp>,
    /// It has not been acted on yet.
    #[n(2)]
    pub request: Option<PowerRequest>,
    /// Kept only where `SuspendTime` counts from it.
    #[n(3)]
    pub idle_since: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum PowerState {
    #[default]
    #[n(0)]
    On,
    /// For `SuspendTimeout`.
    #[n(1)]
    GoingDown,
    #[n(2)]
    Off,
    /// Until it registers with a fresh boot, or for `ResumeTimeout`.
    #[n(3)]
    GoingUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum PowerRequest {
    #[n(0)]
    Up,
    /// Once it has no job.
    #[n(1)]
    Down,
    /// It is drained until then.
    #[n(2)]
    DownAsap,
    /// It loses its jobs, and is no longer down or drained.
    #[n(3)]
    DownForce,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Reboot {
    #[n(0)]
    pub next: Option<AfterReboot>,
    /// The request has drained the node, so the drain ends with it.
    #[n(1)]
    pub has_drained: bool,
    #[n(2)]
    pub issued: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum AfterReboot {
    #[n(0)]
    Resume,
    #[n(1)]
    Down,
}

/// `scontrol reboot`
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct RebootRequest {
    #[n(0)]
    pub is_asap: bool,
    #[n(1)]
    pub next: Option<AfterReboot>,
    #[n(2)]
    pub reason: Option<Text>,
}

/// Where a cloud node's present machine is. It is forgotten when that is powered down.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Whereabouts {
    #[n(0)]
    pub address: Option<Name>,
    #[n(1)]
    pub host_name: Option<Name>,
}

/// One of the lists of what is not powered down for being idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(index_only)]
pub enum SparedList {
    #[n(0)]
    Nodes,
    #[n(1)]
    Partitions,
    #[n(2)]
    States,
}

impl SparedList {
    pub const ALL: [Self; 3] = [Self::Nodes, Self::Partitions, Self::States];

    pub fn key(self) -> &'static str {
        match self {
            Self::Nodes => "SuspendExcNodes",
            Self::Partitions => "SuspendExcParts",
            Self::States => "SuspendExcStates",
        }
    }
}

impl NodePower {
    pub fn is_asked_down(&self) -> bool {
        self.request.is_some_and(|request| request != PowerRequest::Up)
    }
}

impl Reboot {
    /// As `scontrol` shows it.
    pub fn next_state(&self) -> Option<&'static str> {
        match self.next {
            Some(AfterReboot::Resume) => Some("RESUME"),
            Some(AfterReboot::Down) => Some("DOWN"),
            None => self.has_drained.then_some("UNDRAIN"),
        }
    }
}

impl NodeStatus {
    pub fn reboot_issued(&self) -> Option<Timestamp> {
        self.reboot?.issued
    }

    /// If not, its silence is no fault, its next boot is expected, and no job has a process on it.
    pub fn is_up(&self) -> bool {
        self.power.state == PowerState::On && self.reboot_issued().is_none()
    }

    /// Something is to be done to it once it has no job.
    pub fn awaits_idleness(&self) -> bool {
        self.power.is_asked_down() || self.reboot.is_some()
    }

    /// Ends the request for a reboot, with the drain and the reason that came with it.
    pub fn withdraw_reboot(&mut self) {
        let Some(reboot) = self.reboot.take() else { return };
        self.drain.take_if(|_| reboot.has_drained);
        self.reason.take_if(|_| self.down.is_none() && self.drain.is_none());
    }

    /// The next machine that is this node may be another.
    pub fn forget_machine(&mut self) {
        (self.whereabouts, self.instance_id, self.instance_type) = Default::default();
    }

    pub fn finish_powering_down(&mut self) {
        self.power.state = PowerState::Off;
        self.forget_machine();
    }
}
