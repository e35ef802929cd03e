//! What a controller tells accounting. Each entry is whole and replaces the one with its key, so it is safe to apply
//! twice.

use std::time::Duration;

use minicbor::{Decode, Encode};

use crate::grammar::{Distribution, TaskSet, TimeLimit};
use crate::{
    AssociationId, BlobId, Component, Exit, Gid, JobId, JobState, MemoryRule, Name, QosId, ReservationFlags, Shared,
    StepNumber, StepStreams, Text, Timestamp, Tres, Uid, Usage,
};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum HistoryEntry {
    #[n(0)]
    Job(#[n(0)] Box<JobRecord>),
    #[n(1)]
    Step(#[n(0)] Box<StepRecord>),
    /// It ends the node's earlier event, unless the two say the same.
    #[n(2)]
    Node(#[n(0)] NodeEvent),
    /// It replaces all of its id from its start on, and joins one that says the same. One of no length is not kept.
    #[n(3)]
    Reservation(#[n(0)] Box<ReservationRecord>),
    /// A script or an environment, where `AccountingStoreFlags` asks for it.
    #[n(4)]
    Blob(#[n(0)] BlobId, #[n(1)] Text),
    /// The node's event is over.
    #[n(5)]
    NodeBack(#[n(0)] Name, #[n(1)] Timestamp),
    /// All events that are under way at this time. Any other is over.
    #[n(6)]
    Census(#[n(0)] Timestamp, #[n(1)] Vec<NodeEvent>),
    /// The node no longer names an instance.
    #[n(7)]
    InstanceGone(#[n(0)] Name, #[n(1)] Timestamp),
}

/// A job from its submission, or from its last requeue or resizing, to its next.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct JobRecord {
    /// Unique in its cluster, and rising: a later record of one job has a higher one.
    #[n(0)]
    pub key: u64,
    #[n(1)]
    pub id: JobId,
    #[n(2)]
    pub array: Option<JobId>,
    /// One index, or those that wait or were cancelled together.
    #[n(3)]
    pub tasks: TaskSet,
    #[n(4)]
    pub throttle: Option<u32>,
    #[n(5)]
    pub component: Option<Component>,
    #[n(6)]
    pub uid: Uid,
    #[n(7)]
    pub user: Name,
    #[n(8)]
    pub gid: Gid,
    #[n(9)]
    pub group: Name,
    #[n(10)]
    pub account: Option<Name>,
    #[n(11)]
    pub association: Option<AssociationId>,
    #[n(12)]
    pub qos: Option<(QosId, Name)>,
    #[n(13)]
    pub requested_qos: Option<Name>,
    /// A default one has a `*` in front. The id is 0 where wckeys are not tracked.
    #[n(14)]
    pub wckey: Option<(u32, Name)>,
    #[n(15)]
    pub name: Text,
    /// Once it has started, the one that it runs in.
    #[n(16)]
    pub partitions: Vec<Name>,
    #[n(17)]
    pub requested_reservations: Vec<Name>,
    #[n(18)]
    pub priority: u32,
    #[n(19)]
    pub submitted: Timestamp,
    #[n(20)]
    pub eligible: Option<Timestamp>,
    /// `None`: the partition's.
    #[n(21)]
    pub time_limit: Option<TimeLimit>,
    #[n(22)]
    pub restarts: u32,
    #[n(23)]
    pub requested: Tres,
    #[n(24)]
    pub memory: Option<MemoryRule>,
    #[n(25)]
    pub constraint: Option<Text>,
    #[n(26)]
    pub licences: Option<Text>,
    #[n(27)]
    pub segment_size: Option<u32>,
    /// Why it last waited, other than for its turn or for room.
    #[n(28)]
    pub reason: Option<Text>,
    #[n(29)]
    pub work_dir: Text,
    #[n(30)]
    pub submit_line: Option<Text>,
    /// As patterns.
    #[n(31)]
    pub streams: StepStreams,
    #[n(32)]
    pub script: Option<BlobId>,
    #[n(33)]
    pub environment: Option<BlobId>,
    #[n(34)]
    pub comment: Option<Text>,
    #[n(35)]
    pub admin_comment: Option<Text>,
    #[n(36)]
    pub system_comment: Option<Text>,
    #[n(37)]
    pub extra: Option<Text>,
    #[n(38)]
    pub container: Option<Text>,
    #[n(39)]
    pub mcs_label: Option<Text>,
    #[n(40)]
    pub run: Option<RecordedRun>,
    #[n(41)]
    pub end: Option<RecordedEnd>,
    /// The tasks have no ids of their own, and show in brackets.
    #[n(42)]
    pub is_range: bool,
    /// The worst of its steps', unless `sacctmgr` has changed it.
    #[n(43)]
    pub derived_exit: Option<Exit>,
    /// If its association is for one partition.
    #[n(44)]
    pub association_partition: Option<Name>,
}

impl JobRecord {
    pub fn state(&self) -> JobState {
        match (&self.end, &self.run) {
            (Some(end), _) => end.state,
            (None, Some(run)) if matches!(run.suspensions.last(), Some((_, None))) => JobState::Suspended,
            (None, Some(_)) => JobState::Running,
            (None, None) => JobState::Pending,
        }
    }

    /// The id that its submitter was given.
    pub fn family(&self) -> JobId {
        self.array.or(self.component.map(|component| component.leader)).unwrap_or(self.id)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct RecordedRun {
    #[n(0)]
    pub started: Timestamp,
    /// A host list.
    #[n(1)]
    pub nodes: Text,
    #[n(2)]
    pub allocated: Tres,
    #[n(3)]
    pub reservation: Option<(u32, Name)>,
    #[n(4)]
    pub flags: SchedulingFlags,
    /// The last has no end while the job is suspended.
    #[n(5)]
    pub suspensions: Vec<(Timestamp, Option<Timestamp>)>,
    #[n(7)]
    pub failed_node: Option<Name>,
}

impl RecordedRun {
    /// The time that it spent suspended between these two.
    pub fn time_suspended(&self, from: Timestamp, until: Timestamp) -> Duration {
        self.suspensions.iter().map(|(start, end)| end.unwrap_or(until).min(until).since(from.max(*start))).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct RecordedEnd {
    #[n(0)]
    pub at: Timestamp,
    #[n(1)]
    pub state: JobState,
    #[n(2)]
    pub exit: Option<Exit>,
    #[n(3)]
    pub cancelled_by: Option<Uid>,
}

bitflags::bitflags! {
    /// How a job came to start. The bits are the stored format.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SchedulingFlags: u32 {
        const AT_SUBMISSION = 1 << 0;
        const IN_ORDER = 1 << 1;
        const BY_BACKFILL = 1 << 2;
        const START_RECEIVED = 1 << 3;
    }
}
stored_as_bits!(SchedulingFlags);

/// Its key is `job_key` and `number`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct StepRecord {
    #[n(0)]
    pub job_key: u64,
    #[n(1)]
    pub number: StepNumber,
    #[n(2)]
    pub name: Text,
    #[n(3)]
    pub started: Timestamp,
    #[n(4)]
    pub time_limit: Option<TimeLimit>,
    #[n(5)]
    pub time_suspended: Duration,
    /// A host list.
    #[n(6)]
    pub nodes: Text,
    #[n(7)]
    pub tasks: u64,
    #[n(8)]
    pub allocated: Tres,
    #[n(9)]
    pub distribution: Option<Distribution>,
    #[n(10)]
    pub submit_line: Option<Text>,
    #[n(11)]
    pub streams: StepStreams,
    #[n(12)]
    pub container: Option<Text>,
    #[n(13)]
    pub usage: Option<Shared<Usage>>,
    #[n(14)]
    pub end: Option<RecordedEnd>,
}

/// A time in which a node was out of service or ran on an instance or, with no node, in which the cluster had these
/// resources. Its key is `node`, `started` and whether it has an instance.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeEvent {
    #[n(0)]
    pub node: Option<Name>,
    #[n(1)]
    pub started: Timestamp,
    #[n(2)]
    pub ended: Option<Timestamp>,
    #[n(3)]
    pub tres: Tres,
    /// As `sacctmgr` shows it, such as `DOWN*` or `DRAIN`.
    #[n(4)]
    pub state: Text,
    #[n(5)]
    pub reason: Text,
    #[n(6)]
    pub reason_by: Option<Uid>,
    /// A host list.
    #[n(7)]
    pub cluster_nodes: Text,
    /// With one, the event is no outage, and runs alongside the node's outages.
    #[n(8)]
    pub instance: Option<Instance>,
}

/// The cloud machine behind a node.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Instance {
    #[n(0)]
    pub id: Text,
    #[n(1)]
    pub kind: Text,
    /// The last that the node had.
    #[n(2)]
    pub extra: Text,
}

/// One occurrence of a reservation, for as long as it stayed the same. Its key is `id` and `started`.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct ReservationRecord {
    #[n(0)]
    pub id: u32,
    #[n(1)]
    pub name: Name,
    #[n(2)]
    pub started: Timestamp,
    #[n(3)]
    pub ended: Timestamp,
    /// A host list.
    #[n(4)]
    pub nodes: Text,
    #[n(5)]
    pub tres: Tres,
    #[n(6)]
    pub flags: ReservationFlags,
    /// Those that share the cost of its idle time.
    #[n(7)]
    pub associations: Vec<AssociationId>,
    #[n(8)]
    pub comment: Option<Text>,
}
