//! How far the boots and the scripts have got that come before a run's work.

use minicbor::{Decode, Encode};

use crate::grammar::TaskSet;

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Prologs {
    /// `PrologSlurmctld` is running. Everything else waits for it.
    #[n(0)]
    pub on_controller: bool,
    /// Positions in the allocation of the nodes whose `Prolog` has not succeeded. No step starts on them.
    #[n(1)]
    pub due: TaskSet,
    /// Those of them that have been told to run it.
    #[n(2)]
    pub ordered: TaskSet,
    /// The launch of the batch script has not been ordered.
    #[n(3)]
    pub script_waits: bool,
    /// Positions of the nodes that are not up yet. Nothing starts on them.
    #[cbor(n(140), default)]
    pub booting: TaskSet,
    /// The run needs some of those to begin, and its time does not count yet.
    #[cbor(n(141), default)]
    pub awaits_boot: bool,
    /// `slurm_bb_pre_run` is running.
    #[cbor(n(220), default)]
    pub awaits_buffer: bool,
}

impl Prologs {
    pub fn await_controller(&self) -> bool {
        self.on_controller || self.awaits_buffer
    }

    pub fn are_running(&self) -> bool {
        self.await_controller() || !self.ordered.is_empty()
    }

    pub fn are_over(&self) -> bool {
        !self.await_controller()
            && !self.script_waits
            && self.due.is_empty()
            && self.booting.is_empty()
            && !self.awaits_boot
    }
}
