//! What a node tells of itself and its steps.

use crate::{Machine, Name, StepId, Text, Timestamp, Uid, Usage};
use minicbor::{Decode, Encode};

/// A running step on one node.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Measurement {
    #[n(0)]
    pub usage: Usage,
    #[n(1)]
    pub pids: Vec<i32>,
}

/// What a `slurmd` says of itself.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeReport {
    #[n(0)]
    pub node: Name,
    #[n(1)]
    pub machine: Machine,
    #[n(2)]
    pub pid: u32,
    /// As `SlurmdDebug` counts: 3 is `info`.
    #[n(3)]
    pub log_level: u8,
    #[n(4)]
    pub log_file: Option<Text>,
    #[n(5)]
    pub last_order: Option<Timestamp>,
    /// The asker's own; for root and `SlurmUser`, all.
    #[n(6)]
    pub steps: Vec<RunningStep>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct RunningStep {
    #[n(0)]
    pub id: StepId,
    #[n(1)]
    pub owner: Uid,
    /// Every process of the step descends from this one.
    #[n(2)]
    pub supervisor: i32,
    /// The rank and the pid of each task, in the order of their local ids.
    #[n(3)]
    pub tasks: Vec<(u32, i32)>,
}
