//! Internal to Sluice: the vocabulary of jobs, nodes and messages, and Slurm's grammars.
//!
//! The numbers in `#[n(..)]` are the stored and wire format. Never change or reuse one, and make a new field
//! an `Option` or `#[cbor(default)]`, so that older records still decode.

/// Makes the bits of a set of flags its stored form.
macro_rules! stored_as_bits {
    ($flags:ty) => {
        impl<C> minicbor::Encode<C> for $flags {
            fn encode<W: minicbor::encode::Write>(
                &self,
                encoder: &mut minicbor::Encoder<W>,
                _: &mut C,
            ) -> Result<(), minicbor::encode::Error<W::Error>> {
                encoder.u32(self.bits())?.ok()
            }
        }

        impl<C> minicbor::Decode<'_, C> for $flags {
            fn decode(decoder: &mut minicbor::Decoder, _: &mut C) -> Result<Self, minicbor::decode::Error> {
                decoder.u32().map(Self::from_bits_truncate)
            }
        }
    };
}

pub mod accounting;
mod buffer;
mod clock;
mod cron;
pub mod derived;
mod encoding;
pub mod grammar;
mod gres;
mod id;
mod job;
mod list;
pub mod message;
mod node;
mod node_spec;
mod oci;
mod partition;
mod power;
mod preemption;
pub mod prose;
mod reason;
mod record;
mod refusal;
mod reservation;
mod shared;
mod specialisation;
mod step;
mod support;
mod text;
mod topology;
mod tres;
mod trigger;
mod usage;

pub use buffer::{Buffer, BufferPool, BufferRequest, BufferStage, BufferView, BuffersView};
pub use clock::Timestamp;
pub use cron::{CronEntry, Crontab};
pub use encoding::append_encoded;
pub use gres::{CoreBinding, Device, GPU, GresEdit, GresHold, GresRequest, GresUnit, Vendor, is_gpu_share};
pub use id::{
    AssociationId, BlobId, Epoch, Gid, Identity, JobId, Nonce, QosId, RunId, SpecId, StepId, StepNumber, Uid,
};
pub use job::*;
pub use list::List;
pub use node::{Claim, DownCause, Drain, FeatureSwitch, Load, Machine, NodeOverrides, NodeReason, NodeStatus, Power};
pub use node_spec::{InitialNodeState, NodeSpec};
pub use oci::{OciRuntime, OciStart};
pub use partition::{
    AccessList, EditOperator, MemoryRule, OverSubscribe, OverTimeLimit, Partition, PartitionEdit, PartitionState,
    PowerDelay,
};
pub use power::{AfterReboot, NodePower, PowerRequest, PowerState, Reboot, RebootRequest, SparedList, Whereabouts};
pub use preemption::{PreemptAction, PreemptMode, Preemption};
pub use reason::Reason;
pub use record::{Completion, Counters, Fingerprint, Keeping, ReceiptId, Record, RecordKey, Write};
pub use refusal::{Cause, Refusal};
pub use reservation::*;
pub use shared::Shared;
pub use specialisation::{CoreOrder, SetAside, Specialised};
pub use step::{CpuUse, EndCause, Step, StepLayout, StepRequest, StepRole, StepShare, StepStreams};
pub use support::Support;
pub use text::{Name, Text, describe};
pub use topology::{
    Aggregate, BlockLevel, MoveError, Reach, SwitchLimit, Topology, TopologyAddress, TopologyKind, TopologyUnit,
    TreeFlaw, move_nodes,
};
pub use tres::{Tres, TresKind};
pub use trigger::{Trigger, TriggerEvents, TriggerFilter, TriggerRequest};
pub use usage::{EnergySource, Figure, Gathering, Measure, MemoryMeasure, Reading, Usage, UsageSource};

/// The release of Slurm that Sluice stands in for. Tools parse it.
pub const SLURM_VERSION: &str = "25.05.3";

/// What Slurm has in place of a number of 32 bits that is not set.
pub const NO_VAL: u32 = u32::MAX - 1;
