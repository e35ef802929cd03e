//! What the commands ask of the history, and what they get.

use minicbor::{Decode, Encode};

use super::{JobRecord, NodeEvent, ReservationRecord, SchedulingFlags, StepRecord};
use crate::grammar::{HostList, JobRef, TimeLimit};
use crate::{AssociationId, Exit, Gid, JobState, Name, Text, Timestamp, Uid};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum HistoryRequest {
    /// By cluster, then in order of submission.
    #[n(0)]
    Jobs(#[n(0)] Box<JobSearch>),
    /// By cluster, then by start.
    #[n(1)]
    Events(#[n(0)] Period),
    /// In the same order.
    #[n(2)]
    Reservations(#[n(0)] Period),
    /// Changes the jobs that are found, and answers with them. It is all or nothing.
    #[n(3)]
    Amend(#[n(0)] Box<JobSearch>, #[n(1)] Amendment),
    /// Ends those of a cluster's records that its controller has lost, named by their keys, and answers with them.
    #[n(4)]
    EndRunaways(#[n(0)] Name, #[n(1)] Vec<u64>),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum HistoryItem {
    /// With its cluster.
    #[n(0)]
    Job(#[n(0)] Name, #[n(1)] Box<JobRecord>),
    /// Of the job before it, in the order in which `sacct` lists them.
    #[n(1)]
    Step(#[n(0)] Box<StepRecord>),
    /// The next part of the script or the environment of the job before it.
    #[n(2)]
    Text(#[n(0)] Text),
    #[n(3)]
    Event(#[n(0)] Name, #[n(1)] NodeEvent),
    #[n(4)]
    Reservation(#[n(0)] Name, #[n(1)] Box<ReservationRecord>),
}

/// Whole seconds, with both ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Window {
    #[n(0)]
    pub from: Timestamp,
    #[n(1)]
    pub until: Timestamp,
}

impl Window {
    /// Whether it meets a time that began at `start`, and may not be over.
    pub fn meets(self, start: Timestamp, end: Option<Timestamp>) -> bool {
        start.seconds() <= self.until.seconds() && end.is_none_or(|end| end.seconds() >= self.from.seconds())
    }
}

/// All time.
impl Default for Window {
    fn default() -> Self {
        Self { from: Timestamp::default(), until: Timestamp::from_seconds(i64::MAX) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Period {
    /// Empty: all.
    #[n(0)]
    pub clusters: Vec<Name>,
    #[n(1)]
    pub window: Window,
}

/// A job has to meet one item of each list that is not empty, but all of `constraints`.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct JobSearch {
    /// The job was in one of `states` then. With none, it was eligible or, if it is among `jobs`, submitted.
    #[n(0)]
    pub period: Period,
    #[n(1)]
    pub states: Vec<JobState>,
    #[n(2)]
    pub jobs: Vec<JobRef>,
    #[n(3)]
    pub components: Components,
    #[n(4)]
    pub users: Vec<Uid>,
    #[n(5)]
    pub groups: Vec<Gid>,
    #[n(6)]
    pub accounts: Vec<Name>,
    #[n(7)]
    pub associations: Vec<AssociationId>,
    #[n(8)]
    pub qos: Vec<Name>,
    #[n(9)]
    pub wckeys: Vec<Name>,
    #[n(10)]
    pub names: Vec<Text>,
    #[n(11)]
    pub partitions: Vec<Name>,
    #[n(12)]
    pub constraints: Vec<Name>,
    #[n(13)]
    pub reasons: Vec<Name>,
    #[n(14)]
    pub flags: SchedulingFlags,
    #[n(15)]
    pub nodes: Option<HostList>,
    /// The least and the most, as are the next two.
    #[n(16)]
    pub node_count: Option<(u64, u64)>,
    #[n(17)]
    pub cpu_count: Option<(u64, u64)>,
    #[n(18)]
    pub time_limit: Option<(TimeLimit, TimeLimit)>,
    /// Only records with no end, whether or not the job was ever eligible.
    #[n(19)]
    pub only_unfinished: bool,
    /// Also the records that a later one of the same job has replaced.
    #[n(20)]
    pub duplicates: bool,
    #[n(21)]
    pub attachment: Option<Attachment>,
    /// The job was submitted in the period, and is in one of `states` now.
    #[n(22)]
    pub by_submission: bool,
    /// Only jobs that no scheduler has started.
    #[n(23)]
    pub only_unscheduled: bool,
    #[n(24)]
    pub exit: Option<Exit>,
    #[n(25)]
    pub reservations: Vec<Name>,
    #[n(26)]
    pub reservation_ids: Vec<u32>,
}

/// Which components of a heterogeneous job an id in `JobSearch::jobs` stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Components {
    #[default]
    #[n(0)]
    AllOfLeader,
    #[n(1)]
    AllOfAny,
    #[n(2)]
    OnlyNamed,
}

/// What follows each job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Attachment {
    #[n(0)]
    Steps,
    #[n(1)]
    Script,
    #[n(2)]
    Environment,
    #[n(3)]
    StepsAndScript,
}

/// `sacctmgr modify job`. An empty text removes what was there.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Amendment {
    #[n(0)]
    pub comment: Option<Text>,
    #[n(1)]
    pub extra: Option<Text>,
    #[n(2)]
    pub derived_exit: Option<Exit>,
    /// This and the next are only for operators.
    #[n(3)]
    pub admin_comment: Option<Text>,
    #[n(4)]
    pub system_comment: Option<Text>,
    #[n(5)]
    pub wckey: Option<Name>,
}
