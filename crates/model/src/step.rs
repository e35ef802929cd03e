//! Steps: the sets of tasks that `srun` starts within a job.

use std::time::Duration;

use minicbor::{Decode, Encode};

use crate::grammar::{Distribution, Megabytes, TaskSet, TimeLimit, host_order};
use crate::{Exit, GresHold, GresRequest, Name, Origin, ResourceRequest, Shared, StepId, Text, Timestamp, Uid, Usage};

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct StepRequest {
    #[n(0)]
    pub name: Text,
    #[n(1)]
    pub resources: ResourceRequest,
    #[n(2)]
    pub cpu_use: CpuUse,
    /// Share CPUs and memory with the job's other steps.
    #[n(3)]
    pub overlap: bool,
    /// Start at this position in the job's nodes.
    #[n(4)]
    pub relative: Option<u32>,
    #[n(5)]
    pub time_limit: Option<TimeLimit>,
    #[n(6)]
    pub origin: Origin,
    #[n(7)]
    pub role: StepRole,
    #[n(8)]
    pub streams: StepStreams,
    /// `--no-kill`
    #[cbor(n(170), default)]
    pub outlives_nodes: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub enum StepRole {
    #[default]
    #[n(0)]
    Tasks,
    /// This component's part of a step that another component of the heterogeneous job has under this number.
    #[n(1)]
    Joining(#[n(0)] u32),
    /// `salloc`'s shell: one task on the first node, which takes nothing from other steps. A run has one at most.
    #[n(2)]
    Interactive,
    /// The first part of a step whose components share this job.
    #[n(3)]
    FirstPart,
    /// A later one: the step's number, and the part's offset.
    #[n(4)]
    LaterPart(#[n(0)] u32, #[n(1)] u32),
}

/// The files that `-i`, `-o` and `-e` named, as absolute patterns. Only shown, never opened.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct StepStreams {
    #[n(0)]
    pub stdin: Option<Text>,
    #[n(1)]
    pub stdout: Option<Text>,
    #[n(2)]
    pub stderr: Option<Text>,
}

/// How many of the job's CPUs a step takes on each of its nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum CpuUse {
    #[default]
    #[n(0)]
    Whole,
    /// Only what its tasks need.
    #[n(1)]
    Exact,
}

/// A step's record lasts until the step has ended on each of its nodes.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Step {
    #[n(0)]
    pub id: StepId,
    #[n(1)]
    pub name: Text,
    #[n(2)]
    pub layout: Shared<StepLayout>,
    #[n(3)]
    pub overlap: bool,
    #[n(4)]
    pub started: Timestamp,
    #[n(5)]
    pub time_limit: TimeLimit,
    #[n(6)]
    pub origin: Origin,
    /// Positions in `layout.nodes` of the nodes on which the step has ended.
    #[n(7)]
    pub finished: TaskSet,
    #[n(8)]
    pub worst_exit: Option<Exit>,
    /// Set once the nodes have been told to end the step.
    #[n(9)]
    pub ending: Option<EndCause>,
    #[n(10)]
    pub streams: StepStreams,
    /// Of the nodes on which the step has ended.
    #[n(11)]
    pub usage: Option<Shared<Usage>>,
    /// How long its job had been suspended when the step started.
    #[cbor(n(15), default)]
    pub job_suspended_before: Duration,
    /// What it asked for, if anything. Only shown.
    #[n(20)]
    pub gres: Option<Shared<GresRequest>>,
    /// Who cancelled this step by itself.
    #[n(30)]
    pub cancelled_by: Option<Uid>,
    #[cbor(n(170), default)]
    pub outlives_nodes: bool,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct StepLayout {
    /// In host order.
    #[n(0)]
    pub nodes: Vec<StepShare>,
    #[n(1)]
    pub cpus_per_task: u32,
    #[n(2)]
    pub distribution: Distribution,
}

/// A step's part of one node.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct StepShare {
    #[n(0)]
    pub node: Name,
    /// The ranks that run here.
    #[n(1)]
    pub tasks: TaskSet,
    /// Some of the job's `NodeShare::cpus`.
    #[n(2)]
    pub cpus: TaskSet,
    #[n(3)]
    pub memory: Megabytes,
    /// Some of the job's `NodeShare::gres`.
    #[n(4)]
    pub gres: Vec<GresHold>,
}

impl Step {
    /// The shares of the nodes on which the step has not ended.
    pub fn unfinished(&self) -> impl Iterator<Item = &StepShare> {
        (0..).zip(&self.layout.nodes).filter(|(position, _)| !self.finished.contains(*position)).map(|(_, share)| share)
    }
}

impl StepLayout {
    pub fn position(&self, node: &str) -> Option<u32> {
        self.nodes.binary_search_by(|share| host_order(&share.node, node)).ok()?.try_into().ok()
    }

    pub fn tasks(&self) -> u64 {
        self.nodes.iter().map(|share| share.tasks.len()).sum()
    }
}

/// Why a node is told to end a job or a step. It decides the signals, and the line written to the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum EndCause {
    /// The script or the allocation's command is over, and only what it left behind is to go.
    #[n(0)]
    Finished,
    #[n(1)]
    Cancelled,
    #[n(2)]
    TimeLimit,
    #[n(3)]
    Requeued,
    #[n(4)]
    NodeFailure,
    /// SIGKILL at once, without `KillWait`.
    #[n(5)]
    Killed,
    #[n(20)]
    Preempted,
}
