//! Internal to Sluice: the servers that MPI libraries start up through.
//!
//! ```text
//! task <-> helper <-> supervisor <-> slurmd <-> srun
//!                     (Server)                  (Hub)
//! ```
//!
//! Each *part* of a step (one component's tasks on one node) has a helper process, which runs as the job's user and
//! speaks PMI or PMIx with the tasks. What spans parts goes to the [`Hub`] in `srun`, as a stream of bytes that the
//! supervisor carries beside the tasks' input and output. So root parses nothing that an MPI library wrote.

mod door;
mod folder;
pub mod helper;
mod hub;
mod pmi;
mod pmix;
mod protocol;
mod server;
mod wire;
mod world;

pub use hub::{Abort, Action, Hub};
pub use protocol::{Protocol, UnknownProtocol};
pub use server::{Ends, Server, Site};
/// For `fuzz/`.
#[doc(hidden)]
pub use {
    pmi::{Output as PmiOutput, Service as PmiService},
    wire::{Frames, ToHelper, frame_start},
    world::World,
};
