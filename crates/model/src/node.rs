//! What the controller knows of a node, beyond what slurm.conf says.

use minicbor::{Decode, Encode};

use crate::grammar::Megabytes;
use crate::{GresUnit, Name, Nonce, Text, Timestamp, Uid};

/// The part of a node's state that survives a restart of the controller.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeStatus {
    #[n(0)]
    pub name: Name,
    #[n(1)]
    pub down: Option<DownCause>,
    #[n(2)]
    pub drain: Option<Drain>,
    /// Not part of the cluster yet.
    #[n(3)]
    pub future: bool,
    /// It registered with less than slurm.conf promises.
    #[n(4)]
    pub invalid: bool,
    #[n(5)]
    pub reason: Option<NodeReason>,
    #[n(6)]
    pub resume_at: Option<Timestamp>,
    /// `None` until the node has registered for the first time.
    #[n(7)]
    pub incarnation: Option<Nonce>,
    #[n(8)]
    pub comment: Option<Text>,
    #[n(9)]
    pub extra: Option<Text>,
    #[n(10)]
    pub instance_id: Option<Text>,
    #[n(11)]
    pub instance_type: Option<Text>,
    #[n(12)]
    pub overrides: NodeOverrides,
    /// As the node last reported them, if that agreed with slurm.conf.
    #[n(13)]
    pub gres: Option<Vec<GresUnit>>,
    /// Of a dynamic node, in place of a line in slurm.conf.
    #[n(120)]
    pub definition: Option<crate::Shared<crate::NodeSpec>>,
    #[n(121)]
    pub claim: Option<Claim>,
    #[cbor(n(140), default)]
    pub power: crate::NodePower,
    #[n(141)]
    pub reboot: Option<crate::Reboot>,
    #[cbor(n(142), default)]
    pub whereabouts: crate::Whereabouts,
    /// Those of `helpers.conf` that the node last reported as active.
    #[cbor(n(220), default)]
    pub switched_features: Vec<Name>,
    #[n(221)]
    pub switch: Option<FeatureSwitch>,
}

/// An order to a node to make features of `helpers.conf` active.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct FeatureSwitch {
    #[n(0)]
    pub features: Vec<Name>,
    #[n(1)]
    pub reboots: bool,
    #[n(2)]
    pub issued: Timestamp,
}

/// The machine that has taken the place of a `FUTURE` node, with `slurmd -F`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Claim {
    /// Its `-N`, or else its host name. It gets the same node whenever it asks.
    #[n(0)]
    pub by: Name,
    #[n(1)]
    pub host_name: Name,
    #[n(2)]
    pub address: Name,
}

/// What `scontrol update` put in place of slurm.conf's values. Only `slurmctld -R` keeps it over a restart.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeOverrides {
    #[n(0)]
    pub available_features: Option<Vec<Name>>,
    #[n(1)]
    pub active_features: Option<Vec<Name>>,
    #[n(2)]
    pub weight: Option<u32>,
    #[n(3)]
    pub address: Option<Name>,
    #[n(4)]
    pub host_name: Option<Name>,
    #[n(5)]
    pub topology: Option<Name>,
    #[n(6)]
    pub gres: Option<Vec<GresUnit>>,
}

/// `ReturnToService` tells these apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum DownCause {
    #[n(0)]
    Operator,
    #[n(1)]
    NotResponding,
    #[n(2)]
    Rebooted,
    /// It did not come up within `ResumeTimeout`.
    #[n(140)]
    BootFailed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Drain {
    #[n(0)]
    Drain,
    #[n(1)]
    Fail,
    /// For as long as the node has a process that it cannot kill.
    #[n(2)]
    UntilKilled,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeReason {
    #[n(0)]
    pub text: Text,
    #[n(1)]
    pub by: Uid,
    #[n(2)]
    pub at: Timestamp,
}

/// What a `slurmd` says of its machine when it registers.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Machine {
    #[n(0)]
    pub cpus: u32,
    #[n(1)]
    pub sockets: u32,
    #[n(2)]
    pub cores_per_socket: u32,
    #[n(3)]
    pub threads_per_core: u32,
    #[n(4)]
    pub memory: Megabytes,
    #[n(5)]
    pub tmp_disk: Megabytes,
    #[n(6)]
    pub architecture: Name,
    #[n(7)]
    pub operating_system: Name,
    #[n(8)]
    pub booted: Timestamp,
    #[n(9)]
    pub daemon_started: Timestamp,
    /// The devices of one name are in the order of their indices.
    #[n(10)]
    pub gres: Vec<GresUnit>,
    #[n(11)]
    pub specialised: Option<crate::Specialised>,
    /// What the programs of `helpers.conf` say is active, or why one of them failed.
    #[n(220)]
    pub features: Option<Result<Vec<Name>, Text>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Load {
    /// The load average, in hundredths.
    #[n(0)]
    pub cpu: u32,
    #[n(1)]
    pub free_memory: Megabytes,
    #[n(2)]
    pub power: Option<Power>,
}

/// In watts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct Power {
    #[n(0)]
    pub current: u32,
    /// Since `slurmd` started.
    #[n(1)]
    pub average: u32,
}
