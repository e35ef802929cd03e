//! Which jobs or nodes a command means, and what it wants done to them.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use minicbor::{Decode, Encode};

use super::Visibility;
use crate::grammar::{
    Constraint, Dependencies, HostList, JobRef, Licences, MailTypes, Megabytes, NodeCount, Signal, TimeLimit,
};
use crate::{Hold, JobId, JobState, MemoryRule, Name, Refusal, SetAside, Sharing, Text, Timestamp, Uid};

/// A job has to match every list that is not empty.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct JobFilter {
    /// An array's id alone means all of its tasks. A record of many tasks is narrowed to those named.
    #[n(0)]
    pub jobs: Vec<JobRef>,
    #[n(1)]
    pub users: Vec<Uid>,
    #[n(2)]
    pub names: Vec<Text>,
    #[n(3)]
    pub partitions: Vec<Name>,
    #[n(4)]
    pub states: Vec<JobState>,
    #[n(5)]
    pub accounts: Vec<Name>,
    #[n(6)]
    pub qos: Vec<Name>,
    #[n(7)]
    pub wckeys: Vec<Name>,
    #[n(8)]
    pub reservations: Vec<Name>,
    #[n(9)]
    pub licences: Vec<Name>,
    /// A name that is no node's is refused with `InvalidNodeName`, and is the refusal's detail.
    #[n(10)]
    pub nodes: Option<HostList>,
    #[n(11)]
    pub visibility: Visibility,
}

impl JobFilter {
    /// These jobs, wherever they are.
    pub fn naming(jobs: Vec<JobRef>) -> Self {
        Self { jobs, visibility: Visibility::All, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum JobVerb {
    /// Ends the job or, where the filter names a step, the step.
    #[n(0)]
    Cancel,
    /// Where the filter names a step, the signal goes to that step alone.
    #[n(1)]
    Signal(#[n(0)] Signal, #[n(1)] SignalTarget),
    #[n(2)]
    Hold,
    /// A hold that the owner may lift, whoever places it.
    #[n(3)]
    UserHold,
    #[n(4)]
    Release,
    #[n(5)]
    Requeue(#[n(0)] RequeueScope, #[n(1)] Option<Hold>),
    #[n(6)]
    Suspend,
    #[n(7)]
    Resume,
    /// All of the edits, or none.
    #[n(8)]
    Update(#[n(0)] Vec<JobEdit>),
    #[n(9)]
    Notify(#[n(0)] Text),
    #[n(220)]
    CancelWith(#[n(0)] CancelOptions),
    /// An `Update`, with what `job_submit.lua` has made of it for each record. Only the controller may send it.
    #[n(221)]
    RuledUpdate(#[n(0)] Vec<JobEdit>, #[n(1)] BTreeMap<JobId, Result<Ruling, Refusal>>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct CancelOptions {
    /// `--cron`
    #[n(0)]
    pub is_for_cron: bool,
    /// `--hurry`
    #[n(1)]
    pub is_hurried: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Ruling {
    /// Made with the caller's rights.
    #[n(0)]
    pub edits: Vec<JobEdit>,
    /// The script's own, which only an operator could make.
    #[n(1)]
    pub privileged: Vec<JobEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum SignalTarget {
    /// Every step but the batch script.
    #[n(0)]
    Steps,
    /// The batch shell, and not its children.
    #[n(1)]
    BatchShell,
    /// The batch shell, its children and every step.
    #[n(2)]
    Full,
    #[n(3)]
    Step(#[n(0)] crate::StepNumber),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum RequeueScope {
    #[n(0)]
    Any,
    /// Leave jobs that have ended as they are.
    #[n(1)]
    Incomplete,
}

/// One key of `scontrol update JobId=...`. `None` clears the field.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum JobEdit {
    #[n(0)]
    Name(#[n(0)] Text),
    #[n(1)]
    Comment(#[n(0)] Option<Text>),
    #[n(2)]
    AdminComment(#[n(0)] Option<Text>),
    #[n(3)]
    Extra(#[n(0)] Option<Text>),
    #[n(4)]
    Account(#[n(0)] Option<Name>),
    #[n(5)]
    Qos(#[n(0)] Option<Name>),
    #[n(6)]
    Wckey(#[n(0)] Option<Name>),
    #[n(60)]
    Reservations(#[n(0)] Vec<Name>),
    #[n(8)]
    Partitions(#[n(0)] Vec<Name>),
    #[n(9)]
    TimeLimit(#[n(0)] Adjustment),
    #[n(10)]
    TimeMin(#[n(0)] TimeLimit),
    #[n(11)]
    EndTime(#[n(0)] Timestamp),
    #[n(12)]
    Begin(#[n(0)] Timestamp),
    #[n(13)]
    Deadline(#[n(0)] Timestamp),
    #[n(14)]
    Dependencies(#[n(0)] Dependencies),
    #[n(15)]
    ArrayThrottle(#[n(0)] Option<NonZeroU32>),
    #[n(16)]
    Nice(#[n(0)] i32),
    #[n(70)]
    SiteFactor(#[n(0)] i32),
    #[n(17)]
    Priority(#[n(0)] u32),
    #[n(18)]
    Requeue(#[n(0)] bool),
    #[n(170)]
    OutlivesNodes(#[n(0)] bool),
    #[n(19)]
    MailTypes(#[n(0)] MailTypes),
    #[n(20)]
    MailUser(#[n(0)] Option<Text>),
    #[n(21)]
    WorkDir(#[n(0)] Text),
    #[n(22)]
    Stdin(#[n(0)] Option<Text>),
    #[n(23)]
    Stdout(#[n(0)] Option<Text>),
    #[n(24)]
    Stderr(#[n(0)] Option<Text>),
    /// Shrinks a running job.
    #[n(25)]
    Nodes(#[n(0)] NodeCount),
    /// The nodes that a running job keeps.
    #[n(26)]
    NodeList(#[n(0)] HostList),
    #[n(27)]
    Tasks(#[n(0)] u32),
    #[n(28)]
    Cpus(#[n(0)] u32),
    #[n(29)]
    CpusPerTask(#[n(0)] u32),
    #[n(30)]
    TasksPerNode(#[n(0)] u32),
    #[n(31)]
    MinCpusPerNode(#[n(0)] u32),
    #[n(32)]
    SocketsPerNode(#[n(0)] u32),
    #[n(33)]
    CoresPerSocket(#[n(0)] u32),
    #[n(34)]
    ThreadsPerCore(#[n(0)] u32),
    #[n(35)]
    Memory(#[n(0)] MemoryRule),
    #[n(36)]
    TmpDisk(#[n(0)] Megabytes),
    #[n(37)]
    RequiredNodes(#[n(0)] Option<HostList>),
    #[n(38)]
    ExcludedNodes(#[n(0)] Option<HostList>),
    #[n(39)]
    Constraint(#[n(0)] Option<Constraint>),
    #[n(40)]
    Prefer(#[n(0)] Option<Constraint>),
    #[n(41)]
    Licences(#[n(0)] Option<Licences>),
    #[n(42)]
    Sharing(#[n(0)] Sharing),
    #[n(43)]
    Contiguous(#[n(0)] bool),
    #[n(140)]
    Reboot(#[n(0)] bool),
    #[n(141)]
    WaitAllNodes(#[n(0)] bool),
    #[n(44)]
    ResetAccrueTime,
    /// The count, and the time to wait if that is given.
    #[n(80)]
    Switches(#[n(0)] u32, #[n(1)] Option<Duration>),
    #[n(81)]
    SwitchWait(#[n(0)] Duration),
    #[n(82)]
    SetAside(#[n(0)] Option<SetAside>),
    #[n(50)]
    Gres(#[n(0)] crate::GresEdit),
    #[n(220)]
    McsLabel(#[n(0)] Option<Name>),
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub enum Adjustment {
    #[n(0)]
    Set(#[n(0)] TimeLimit),
    #[n(1)]
    AddMinutes(#[n(0)] u32),
    #[n(2)]
    SubtractMinutes(#[n(0)] u32),
}

/// One key of `scontrol update NodeName=...`. `None` clears the field.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum NodeEdit {
    #[n(0)]
    State(#[n(0)] NodeStateEdit),
    #[n(1)]
    Reason(#[n(0)] Text),
    #[n(2)]
    ResumeAfter(#[n(0)] Option<Duration>),
    #[n(3)]
    AvailableFeatures(#[n(0)] Vec<Name>),
    #[n(4)]
    ActiveFeatures(#[n(0)] Vec<Name>),
    #[n(5)]
    Weight(#[n(0)] u32),
    #[n(6)]
    Comment(#[n(0)] Option<Text>),
    #[n(7)]
    Extra(#[n(0)] Option<Text>),
    #[n(8)]
    InstanceId(#[n(0)] Option<Text>),
    #[n(9)]
    InstanceType(#[n(0)] Option<Text>),
    /// One for each node.
    #[n(10)]
    Addresses(#[n(0)] HostList),
    /// One for each node.
    #[n(11)]
    HostNames(#[n(0)] HostList),
    /// Empty takes the nodes out of every topology.
    #[n(12)]
    Topology(#[n(0)] Name),
    #[n(20)]
    Gres(#[n(0)] Vec<crate::GresUnit>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum NodeStateEdit {
    #[n(0)]
    Down,
    #[n(1)]
    Drain,
    #[n(2)]
    Fail,
    #[n(3)]
    Future,
    #[n(4)]
    Idle,
    #[n(5)]
    Resume,
    #[n(6)]
    Undrain,
    /// Drops the node's connection, so that it counts as not responding until it has registered again.
    #[n(7)]
    NotResponding,
    #[n(140)]
    PowerUp,
    #[n(141)]
    PowerDown,
    #[n(142)]
    PowerDownAsap,
    #[n(143)]
    PowerDownForce,
    #[n(144)]
    CancelReboot,
}

impl NodeStateEdit {
    pub fn power_request(self) -> Option<crate::PowerRequest> {
        match self {
            Self::PowerUp => Some(crate::PowerRequest::Up),
            Self::PowerDown => Some(crate::PowerRequest::Down),
            Self::PowerDownAsap => Some(crate::PowerRequest::DownAsap),
            Self::PowerDownForce => Some(crate::PowerRequest::DownForce),
            _ => None,
        }
    }
}
