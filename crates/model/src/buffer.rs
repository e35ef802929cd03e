//! Burst buffers: what a job asks for, and how far its own has got.

use std::fmt;

use minicbor::{Decode, Encode};

use crate::{Environment, JobId, Name, Text, Timestamp, Uid};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct BufferRequest {
    /// Whole lines, parted by line breaks.
    #[n(0)]
    pub directives: Text,
    /// The controller reads these two from the directives, whatever a client sends.
    #[n(1)]
    pub pool: Option<Name>,
    #[n(2)]
    pub size: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Buffer {
    #[n(0)]
    pub stage: BufferStage,
    /// Tells the script's answer for this stage from those for earlier ones.
    #[n(1)]
    pub call: u64,
    #[n(2)]
    pub created: Timestamp,
    /// What it takes of its pool.
    #[n(3)]
    pub size: u64,
    /// From `slurm_bb_paths`, for the job.
    #[n(4)]
    pub variables: Environment,
    /// Since the last stage-in began.
    #[n(5)]
    pub failure: Option<Text>,
    /// Its data is not to be staged out.
    #[n(6)]
    pub is_hurried: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum BufferStage {
    /// The job is held, or waits for its time or for other jobs.
    #[default]
    #[n(0)]
    Unwanted,
    /// It waits for room in its pool.
    #[n(1)]
    Queued,
    #[n(2)]
    StagingIn,
    #[n(3)]
    StagedIn,
    #[n(4)]
    PreRun,
    #[n(5)]
    Running,
    #[n(6)]
    StagingOut,
    #[n(7)]
    Teardown,
    #[n(8)]
    Complete,
}

impl Buffer {
    pub fn exists(&self) -> bool {
        !matches!(self.stage, BufferStage::Unwanted | BufferStage::Queued | BufferStage::Complete)
    }

    /// Its staging has failed, and it is kept for someone to look at.
    pub fn is_stuck(&self) -> bool {
        self.failure.is_some() && matches!(self.stage, BufferStage::StagingIn | BufferStage::StagingOut)
    }

    /// Whether the script is at work on it.
    pub fn is_busy(&self) -> bool {
        use BufferStage::*;
        matches!(self.stage, StagingIn | PreRun | StagingOut | Teardown) && !self.is_stuck()
    }
}

impl fmt::Display for BufferStage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Unwanted | Self::Queued => "pending",
            Self::StagingIn => "staging-in",
            Self::StagedIn => "staged-in",
            Self::PreRun => "pre-run",
            Self::Running => "running",
            Self::StagingOut => "staging-out",
            Self::Teardown => "teardown",
            Self::Complete => "complete",
        })
    }
}

/// As `slurm_bb_pools` reports it.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct BufferPool {
    #[n(0)]
    pub name: Name,
    /// Never zero.
    #[n(1)]
    pub granularity: u64,
    #[n(2)]
    pub total: u64,
}

/// For `scontrol show burst`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct BuffersView {
    /// With how much of each is in use.
    #[n(0)]
    pub pools: Vec<(BufferPool, u64)>,
    #[n(1)]
    pub buffers: Vec<BufferView>,
    /// Keys of `burst_buffer.conf` and their values, line by line.
    #[n(2)]
    pub settings: Vec<Vec<(String, String)>>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct BufferView {
    #[n(0)]
    pub job: JobId,
    #[n(1)]
    pub owner: (Name, Uid),
    #[n(2)]
    pub pool: Option<Name>,
    #[n(3)]
    pub size: u64,
    #[n(4)]
    pub stage: BufferStage,
    #[n(5)]
    pub created: Timestamp,
}
