//! A step's input and output.
//!
//! The two ends of a step's traffic are `srun` and the supervisor. Each numbers what it sends and keeps it until the
//! other has acknowledged it, so `slurmd`, which only relays, can be restarted at any moment. In a wide step
//! one connection serves several nodes, so each message is tagged with the position of its node.

use super::WindowSize;
use crate::grammar::{Signal, TaskSet};
use crate::{EndCause, Exit, Text};
use minicbor::{Decode, Encode};

/// Where one of the tasks' standard streams leads.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Route {
    /// To or from `srun`.
    #[n(0)]
    Client,
    /// The same for this rank, and nowhere for the others.
    #[n(1)]
    ClientForTask(#[n(0)] u32),
    #[n(2)]
    Nowhere,
    /// A pattern for files on the tasks' own nodes.
    #[n(3)]
    Files(#[n(0)] Text),
}

impl Route {
    pub fn reaches_client(&self, rank: u32) -> bool {
        *self == Self::Client || *self == Self::ClientForTask(rank)
    }
}

/// A message, with the position in the step's layout of the node that it is for or from.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Tagged<T>(#[n(0)] pub u32, #[n(1)] pub T);

/// The streams from `srun` to a node. None of them waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Inlet {
    #[n(0)]
    Tasks,
    #[n(1)]
    Mpi,
    #[n(2)]
    X11,
}

impl Inlet {
    /// In the order of their values.
    pub const ALL: [Self; 3] = [Self::Tasks, Self::Mpi, Self::X11];
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum ToTasks {
    /// Numbered from zero in each inlet. An empty piece is the end of the input.
    #[n(0)]
    Input(#[n(2)] Inlet, #[n(0)] u64, #[n(1)] Text),
    /// So many events have been dealt with.
    #[n(1)]
    Acknowledge(#[n(0)] u64),
    #[n(2)]
    Signal(#[n(0)] Signal),
    #[n(3)]
    End(#[n(0)] EndCause),
    #[n(4)]
    Resize(#[n(0)] WindowSize),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum FromTasks {
    /// Numbered from zero.
    #[n(0)]
    Event(#[n(0)] u64, #[n(1)] TaskEvent),
    /// So many pieces of input have been dealt with.
    #[n(1)]
    Acknowledge(#[n(1)] Inlet, #[n(0)] u64),
    /// The step does not run on this node, or no longer, for this reason.
    #[n(2)]
    Refused(#[n(0)] Text),
    /// From a relay that has lost its way to this node. The client has to make a connection of its own.
    #[n(3)]
    Unrelayed,
}

/// The next may be sent after `ToGuest::InputTaken`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct GuestInput {
    /// `None`: for every task.
    #[n(0)]
    pub rank: Option<u32>,
    /// An empty piece is the end of the input.
    #[n(1)]
    pub bytes: Text,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum ToGuest {
    /// The recent ones first, each with its number among the node's events.
    #[n(0)]
    Event(#[n(1)] u64, #[n(0)] TaskEvent),
    #[n(1)]
    InputTaken,
    /// So many bytes of output were left out here, since the guest did not keep up.
    #[n(2)]
    Skipped(#[n(0)] u64),
    #[n(3)]
    Refused(#[n(0)] Text),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum TaskEvent {
    /// Whole lines of one rank, unless they are very long or the step is unbuffered.
    #[n(0)]
    Output(#[n(0)] u32, #[n(1)] Stream, #[n(2)] Text),
    /// A line of the supervisor's own, for the tasks' standard error.
    #[n(1)]
    Remark(#[n(0)] Text),
    #[n(2)]
    Ended(#[n(0)] TaskSet, #[n(1)] TaskEnd),
    /// The controller has ordered the step's end.
    #[n(3)]
    Aborted,
    /// The last event.
    #[n(4)]
    Finished,
    /// From the node's MPI helper to the hub.
    #[n(5)]
    Mpi(#[n(0)] Text),
    /// From the node's display to the user's.
    #[n(6)]
    X11(#[n(0)] Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Stream {
    #[n(0)]
    Out,
    #[n(1)]
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub enum TaskEnd {
    #[n(0)]
    Exited(#[n(0)] Exit),
    #[n(1)]
    DumpedCore(#[n(0)] Signal),
    #[n(2)]
    NotLaunched(#[n(0)] Text),
    /// Not launched, since it cannot be bound as asked.
    #[n(3)]
    Unbindable(#[n(0)] Text),
}

/// The reason with which a node refuses the tasks that waited for its prolog.
pub const PROLOG_FAILED: &str = "Job prolog failed";

impl TaskEnd {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Exited(exit) => *exit,
            Self::DumpedCore(signal) => Exit::Signal(*signal),
            Self::NotLaunched(_) => Exit::Code(1),
            Self::Unbindable(_) => Exit::Code(192),
        }
    }
}
