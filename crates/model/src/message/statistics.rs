//! What `sdiag` shows. None of it is stored. Times are in microseconds.

use std::ops::AddAssign;

use minicbor::{Decode, Encode};

use crate::{Name, Outcome, Timestamp, Uid};

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Statistics {
    #[n(0)]
    pub taken: Timestamp,
    /// The controller's start, the last reset or the last midnight in UTC.
    #[n(1)]
    pub since: Timestamp,
    #[n(2)]
    pub requests_in_hand: u64,
    #[n(3)]
    pub jobs: JobCounts,
    /// Since the controller's start.
    #[n(4)]
    pub lifetime_jobs: JobCounts,
    #[n(5)]
    pub pending_jobs: u64,
    #[n(6)]
    pub running_jobs: u64,
    #[n(7)]
    pub passes: PassStatistics,
    #[n(8)]
    pub backfill: BackfillStatistics,
    /// For 1000 readings.
    #[n(9)]
    pub clock_latency: u64,
    #[n(10)]
    pub calls_by_type: Vec<(Rpc, Calls)>,
    #[n(11)]
    pub calls_by_user: Vec<(Uid, Calls)>,
    /// How many orders wait to be sent to nodes.
    #[n(12)]
    pub waiting_orders: Vec<(Rpc, u64)>,
    /// The first few of them.
    #[n(13)]
    pub first_waiting_orders: Vec<(Rpc, Name)>,
    /// The entries of the history that accounting has yet to take.
    #[n(14)]
    pub accounting_backlog: u64,
}

/// Each task of an array counts, and each component of a heterogeneous job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct JobCounts {
    #[n(0)]
    pub submitted: u64,
    #[n(1)]
    pub started: u64,
    /// They came to their own end, with any exit status.
    #[n(2)]
    pub completed: u64,
    #[n(3)]
    pub cancelled: u64,
    /// Through the fault of a node.
    #[n(4)]
    pub failed: u64,
    #[n(5)]
    pub backfilled: u64,
    #[n(6)]
    pub backfilled_components: u64,
}

impl JobCounts {
    pub fn count_end(&mut self, outcome: Outcome, jobs: u64) {
        match outcome {
            Outcome::Completed | Outcome::Failed | Outcome::OutOfMemory => self.completed += jobs,
            Outcome::Cancelled(_) => self.cancelled += jobs,
            Outcome::NodeFailure => self.failed += jobs,
            _ => {}
        }
    }
}

impl AddAssign for JobCounts {
    fn add_assign(&mut self, more: Self) {
        self.submitted += more.submitted;
        self.started += more.started;
        self.completed += more.completed;
        self.cancelled += more.cancelled;
        self.failed += more.failed;
        self.backfilled += more.backfilled;
        self.backfilled_components += more.backfilled_components;
    }
}

/// What the scheduler has done since it was last asked.
#[derive(Clone, Copy, Debug, Default)]
pub struct SchedulerWork {
    /// The jobs that the pass in order of priority looked at.
    pub visits: u64,
    pub finished_round: Option<RoundSize>,
    pub has_abandoned_round: bool,
    /// A record counts once for each of its partitions.
    pub queue_length: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct RoundSize {
    /// The jobs that backfill looked at, and those of them for which it sought room.
    pub depth: u64,
    pub tried: u64,
    pub bookings: u64,
    /// By `bf_max_job_test`.
    pub was_cut_short: bool,
}

/// A figure that is taken once in each cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Series {
    #[n(0)]
    pub count: u64,
    #[n(1)]
    pub last: u64,
    #[n(2)]
    pub max: u64,
    #[n(3)]
    pub sum: u64,
}

impl Series {
    pub fn add(&mut self, value: u64) {
        *self = Self { count: self.count + 1, last: value, max: self.max.max(value), sum: self.sum + value };
    }

    pub fn mean(&self) -> u64 {
        self.sum / self.count.max(1)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct PassStatistics {
    #[n(0)]
    pub time: Series,
    #[n(1)]
    pub depth: Series,
    #[n(2)]
    pub queue_length: Series,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct BackfillStatistics {
    #[n(0)]
    pub time: Series,
    #[n(1)]
    pub depth: Series,
    #[n(2)]
    pub tried: Series,
    #[n(3)]
    pub queue_length: Series,
    #[n(4)]
    pub bookings: Series,
    #[n(5)]
    pub last_finished: Option<Timestamp>,
    #[n(6)]
    pub rounds_cut_short: u64,
    #[n(7)]
    pub rounds_abandoned: u64,
}

/// The number and the name of the message that Slurm has for the same purpose.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Rpc(#[n(0)] pub u16, #[n(1)] pub Name);

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Calls {
    #[n(0)]
    pub count: u64,
    #[n(1)]
    pub total_time: u64,
}

impl Calls {
    pub fn mean_time(&self) -> u64 {
        self.total_time / self.count.max(1)
    }
}
