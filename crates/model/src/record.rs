//! What the controller keeps durably. The store holds the last `Put` of each key that was not deleted since.

use minicbor::{Decode, Encode};

use crate::accounting::{PastUsage, RegistryEntry, RegistryKey, Scope};
use crate::message::{Reply, ScriptLaunch};
use crate::{
    Array, BlobId, Job, JobId, JobSpec, Name, NodeStatus, Nonce, Partition, Reservation, RunId, Shared, SpecId, Step,
    StepId, Text, Uid,
};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Record {
    #[n(0)]
    Counters(#[n(0)] Counters),
    #[n(1)]
    Job(#[n(0)] Box<Job<SpecId>>),
    #[n(2)]
    Array(#[n(0)] Array),
    #[n(3)]
    Step(#[n(0)] Shared<Step>),
    #[n(4)]
    Node(#[n(0)] Shared<NodeStatus>),
    /// A partition that `scontrol` made or changed; `None` if it deleted it.
    #[n(5)]
    Partition(#[n(0)] Name, #[n(1)] Option<Shared<Partition>>),
    /// A list that `scontrol` has put in place of slurm.conf's.
    #[n(140)]
    Spared(#[n(0)] crate::SparedList, #[n(1)] Name),
    /// The answer to a change, kept so that a client that asks again gets it again.
    #[n(6)]
    Receipt(#[n(0)] ReceiptId, #[n(1)] Reply, #[n(2)] Option<Keeping>),
    #[n(7)]
    Spec(#[n(0)] SpecId, #[n(1)] Shared<JobSpec>),
    /// An `Epilog` that a node has to run for a job that no longer holds it.
    #[n(9)]
    OwedEpilog(#[n(0)] Shared<ScriptLaunch>),
    #[n(70)]
    Registry(#[n(0)] RegistryEntry),
    /// Of a QOS, or of a user's association. An account's is the sum of those beneath it.
    #[n(71)]
    Usage(#[n(0)] Scope, #[n(1)] Shared<PastUsage>),
    #[n(20)]
    Reservation(#[n(0)] Shared<Reservation>),
    #[n(220)]
    Trigger(#[n(0)] Shared<crate::Trigger>),
    #[n(221)]
    Crontab(#[n(0)] Shared<crate::Crontab>),
    #[n(222)]
    Completion(#[n(0)] Shared<Completion>),
}

/// A job's start or end that `JobCompType` has yet to take.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Completion {
    /// Above that of every earlier one.
    #[n(0)]
    pub serial: u64,
    /// As it was then.
    #[n(1)]
    pub view: crate::message::JobView,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub enum RecordKey {
    #[n(0)]
    Counters,
    #[n(1)]
    Job(#[n(0)] JobId),
    #[n(2)]
    Array(#[n(0)] JobId),
    #[n(3)]
    Step(#[n(0)] StepId),
    #[n(4)]
    Node(#[n(0)] Name),
    #[n(5)]
    Partition(#[n(0)] Name),
    #[n(140)]
    Spared(#[n(0)] crate::SparedList),
    #[n(6)]
    Receipt(#[n(0)] ReceiptId),
    #[n(7)]
    Spec(#[n(0)] SpecId),
    #[n(9)]
    OwedEpilog(#[n(0)] Name, #[n(1)] RunId),
    #[n(70)]
    Registry(#[n(0)] RegistryKey),
    #[n(71)]
    Usage(#[n(0)] Scope),
    #[n(20)]
    Reservation(#[n(0)] Name),
    #[n(220)]
    Trigger(#[n(0)] u32),
    #[n(221)]
    Crontab(#[n(0)] Uid),
    #[n(222)]
    Completion(#[n(0)] u64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Counters {
    #[n(0)]
    pub last_job: JobId,
    /// The last number given to a run or a spec.
    #[n(1)]
    pub last_serial: u64,
    /// Job ids have passed `MaxJobId`, so the highest is no longer the last.
    #[cbor(n(10), default)]
    pub job_ids_have_wrapped: bool,
    /// When `PriorityUsageResetPeriod` last came round, or was first set.
    #[n(70)]
    pub usage_reset: Option<crate::Timestamp>,
    #[cbor(n(20), default)]
    pub last_reservation: u64,
    #[cbor(n(21), default)]
    pub last_arrival: u64,
    /// A node that was away then has yet to read its files anew.
    #[n(120)]
    pub reconfigured: Option<crate::Timestamp>,
    #[cbor(n(220), default)]
    pub last_trigger: u32,
}

/// Keys are per user, so that nobody can fetch or pre-empt another's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub struct ReceiptId(#[n(0)] pub Uid, #[n(1)] pub Nonce);

/// A hash of a change, which tells its repetition from another change under the same key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(transparent)]
pub struct Fingerprint(#[cbor(n(0), with = "minicbor::bytes")] pub [u8; 16]);

/// What the receipt of a `Request::KeptChange` has beside its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(map)]
pub struct Keeping {
    #[n(0)]
    pub change: Fingerprint,
    #[n(1)]
    pub until: crate::Timestamp,
}

/// One write of a commit.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Put(RecordKey, Record),
    Delete(RecordKey),
    PutBlob(BlobId, Text),
    DeleteBlob(BlobId),
}
