//! The cluster at a glance, for the dashboard and the metrics. `PrivateData` leaves lists empty.

use std::time::Duration;

use minicbor::{Decode, Encode};

use crate::grammar::JobRef;
use crate::{JobId, Name, PartitionState, Text, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Overview {
    #[n(0)]
    pub present: Sample,
    #[n(1)]
    pub partitions: Vec<PartitionLoad>,
    #[n(2)]
    pub nodes: Vec<NodeLoad>,
    /// Since the controller's start, the oldest first.
    #[n(3)]
    pub past: Vec<Sample>,
    #[n(4)]
    pub latencies: Latencies,
}

/// Memory is in megabytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct Capacity {
    #[n(0)]
    pub cpus: u64,
    #[n(1)]
    pub memory: u64,
    #[n(2)]
    pub gpus: u64,
}

impl Capacity {
    pub fn with(self, other: Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            cpus: join(self.cpus, other.cpus),
            memory: join(self.memory, other.memory),
            gpus: join(self.gpus, other.gpus),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Sample {
    #[n(0)]
    pub at: Timestamp,
    #[n(1)]
    pub allocated: Capacity,
    #[n(2)]
    pub configured: Capacity,
    #[n(3)]
    pub pending_jobs: u64,
    #[n(4)]
    pub running_jobs: u64,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct PartitionLoad {
    #[n(0)]
    pub name: Name,
    #[n(1)]
    pub state: PartitionState,
    #[n(2)]
    pub nodes: u64,
    /// Of its nodes, by the jobs of any partition.
    #[n(3)]
    pub allocated: Capacity,
    #[n(4)]
    pub configured: Capacity,
    #[n(5)]
    pub pending_jobs: u64,
    #[n(6)]
    pub running_jobs: u64,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct NodeLoad {
    #[n(0)]
    pub name: Name,
    #[n(1)]
    pub condition: Condition,
    #[n(2)]
    pub allocated: Capacity,
    #[n(3)]
    pub configured: Capacity,
}

/// A node's state in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Condition {
    #[n(0)]
    Idle,
    #[n(1)]
    Mixed,
    #[n(2)]
    Allocated,
    #[n(3)]
    Drain,
    #[n(4)]
    Down,
    #[n(5)]
    Off,
}

impl Condition {
    pub const ALL: [Self; 6] = [Self::Idle, Self::Mixed, Self::Allocated, Self::Drain, Self::Down, Self::Off];

    pub fn word(self) -> &'static str {
        ["idle", "mixed", "allocated", "drain", "down", "off"][self as usize]
    }
}

/// Since the controller's start.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Latencies {
    #[n(0)]
    pub commits: Histogram,
    #[n(1)]
    pub passes: Histogram,
    #[n(2)]
    pub rounds: Histogram,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Histogram {
    /// One for each of `BOUNDS`, and one for the rest.
    #[n(0)]
    pub counts: [u64; 15],
    #[n(1)]
    pub sum: Duration,
}

impl Histogram {
    /// In seconds.
    pub const BOUNDS: [f64; 14] = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1., 3., 10., 30., 100., 300.];

    pub fn add(&mut self, time: Duration) {
        self.counts[Self::BOUNDS.partition_point(|bound| *bound < time.as_secs_f64())] += 1;
        self.sum = self.sum.saturating_add(time);
    }
}

/// The newest jobs first.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct PageRequest {
    /// Each has to be a job's id, or be part of its name, user, account or partition, in any case.
    #[n(0)]
    pub words: Vec<Name>,
    #[n(1)]
    pub stage: Option<JobStage>,
    #[n(2)]
    pub only_own: bool,
    #[n(3)]
    pub before: Option<JobId>,
    #[n(4)]
    pub limit: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum JobStage {
    #[n(0)]
    Pending,
    /// Suspended and completing too.
    #[n(1)]
    Running,
    #[n(2)]
    Ended,
}

/// What runs, is booked or is reserved within some time from now.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Timeline {
    #[n(0)]
    pub nodes: Vec<Name>,
    #[n(1)]
    pub bars: Vec<Bar>,
    /// How many of the smallest there was no room for.
    #[n(2)]
    pub left_out: u64,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Bar {
    #[n(0)]
    pub kind: BarKind,
    #[n(1)]
    pub job: Option<JobRef>,
    #[n(2)]
    pub name: Text,
    #[n(3)]
    pub user: Option<Name>,
    #[n(4)]
    pub start: Timestamp,
    #[n(5)]
    pub end: Timestamp,
    /// The first and the last position in `Timeline::nodes` of each stretch.
    #[n(6)]
    pub rows: Vec<(u32, u32)>,
    /// Its part of each node's CPUs, on average.
    #[n(7)]
    pub share: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum BarKind {
    #[n(0)]
    Running,
    #[n(1)]
    Booked,
    #[n(2)]
    Reserved,
}

/// What a job's running steps have used so far.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct LiveUsage {
    #[n(0)]
    pub steps: Vec<(crate::StepNumber, crate::Usage)>,
    /// Some nodes were not asked, or did not answer.
    #[n(1)]
    pub is_partial: bool,
}
