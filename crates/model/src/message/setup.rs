//! Changes to what the files say: the settings that `scontrol` tunes, and the nodes that describe themselves.

use minicbor::{Decode, Encode};

use crate::{Claim, Name, Text};

/// It lasts until the daemon next reads its files.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Tuning {
    /// By its number, as in `SlurmctldDebug`.
    #[n(0)]
    LogLevel(#[n(0)] u8),
    #[n(1)]
    DebugFlags {
        #[n(0)]
        added: Vec<Name>,
        #[n(1)]
        removed: Vec<Name>,
    },
    #[n(2)]
    SchedulerLog {
        #[n(0)]
        is_on: bool,
    },
    #[n(3)]
    Dampening(#[n(0)] u16),
}

/// What the command line of a `slurmd` adds to its registration.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Introduction {
    #[n(0)]
    pub joining: Option<Joining>,
    /// This and the next two come only until the daemon's first welcome, so that they undo no `scontrol update`.
    #[n(1)]
    pub extra: Option<Text>,
    #[n(2)]
    pub instance_id: Option<Text>,
    #[n(3)]
    pub instance_type: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Joining {
    /// `slurmd -Z`, with its `NodeName` line.
    #[n(0)]
    Defined(#[n(0)] Name),
    /// `slurmd -F`, after its `Change::ClaimNode`.
    #[n(1)]
    Claimed(#[n(0)] Claim),
}

/// Asks for a `FUTURE` node that has these processors.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct ClaimRequest {
    #[n(0)]
    pub claim: Claim,
    #[n(1)]
    pub cpus: u32,
    #[n(2)]
    pub sockets: u32,
    #[n(3)]
    pub cores_per_socket: u32,
    #[n(4)]
    pub threads_per_core: u32,
    #[n(5)]
    pub feature: Option<Name>,
}
