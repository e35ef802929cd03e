//! Which of several controllers leads. These are all that a standby answers, besides a ping.

use minicbor::{Decode, Encode};

use crate::Epoch;

/// Answered by one reply. None of them changes the stored state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Succession {
    /// Answered by `Reply::Post`. It may be sent during a watch, to learn whether the controller is still there.
    #[n(0)]
    Inquire,
    /// `scontrol takeover`: a standby is to ask the leader to give way.
    #[n(1)]
    TakeOver,
    /// The controller of this rank wants to lead. The leader then stands by, or stops if it outranks that one.
    #[n(2)]
    GiveWay(#[n(0)] Rank),
    /// `scontrol shutdown`: a standby is to stop. The leader waits for `Change::Shutdown`.
    #[n(3)]
    Dismiss,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Post {
    #[n(0)]
    Standby,
    #[n(1)]
    Leader(#[n(0)] Epoch),
}

/// The place of a controller's `SlurmctldHost` line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(transparent)]
pub struct Rank(#[n(0)] pub usize);

impl Rank {
    pub const PRIMARY: Self = Self(0);
}
