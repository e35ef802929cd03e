//! Records as commands see them: with what the controller works out on reading.

use std::collections::BTreeMap;

use minicbor::{Decode, Encode};

use crate::grammar::{HostList, Megabytes, TimeLimit};
use crate::{
    Array, Job, Load, Machine, MemoryRule, Name, NodeSpec, NodeStatus, Partition, Reason, Shared, Step, Timestamp,
    Tres, Uid,
};

/// Whether to include hidden partitions, those closed to the caller's groups, and what is in them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Visibility {
    #[default]
    #[n(0)]
    Usual,
    #[n(1)]
    All,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct JobView {
    #[n(0)]
    pub job: Shared<Job>,
    #[n(1)]
    pub array: Option<Array>,
    #[n(2)]
    pub reason: Reason,
    #[n(3)]
    pub priority: u32,
    /// The run's limit, the job's own, or its partition's.
    #[n(4)]
    pub time_limit: TimeLimit,
    #[n(5)]
    pub demand: Demand,
    #[n(6)]
    pub may_requeue: bool,
    #[n(7)]
    pub expected_start: Option<Timestamp>,
    /// Those of the awaited jobs that are arrays.
    #[n(8)]
    pub awaited_arrays: Vec<crate::JobId>,
    /// `OverSubscribe` of the first of `Job::partitions`, or `EXCLUSIVE` where `select/linear` has come to the same.
    #[n(9)]
    pub partition_sharing: Option<crate::OverSubscribe>,
    /// Where it is booked, if that is near.
    #[n(10)]
    pub expected_nodes: Option<HostList>,
    /// From when it can be preempted, if it has started on a cluster that preempts.
    #[n(11)]
    pub preemptable_from: Option<Timestamp>,
    /// For a job that waits in several partitions. `priority` is the highest of them.
    #[cbor(n(12), default)]
    pub priorities: BTreeMap<Name, u32>,
    /// `None` for a job without generic resources.
    #[n(20)]
    pub gres: Option<Shared<JobGres>>,
    #[n(70)]
    pub requested_tres: Tres,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct DetailedJob {
    #[n(0)]
    pub view: JobView,
    /// One for each of `JobView::shares`.
    #[n(1)]
    pub geometries: Vec<NodeGeometry>,
}

/// What the numbers in `NodeShare::cpus` stand for. All is zero for a node that is gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct NodeGeometry {
    #[n(0)]
    pub sockets: u32,
    #[n(1)]
    pub cores_per_socket: u32,
    #[n(2)]
    pub cpus: u32,
}

/// When each kind of view may last have changed, but for what follows from the clock alone, such as a job's age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct LastUpdate {
    #[n(0)]
    pub jobs: Timestamp,
    #[n(1)]
    pub nodes: Timestamp,
    #[n(2)]
    pub partitions: Timestamp,
    #[n(3)]
    pub reservations: Timestamp,
    #[n(4)]
    pub licences: Timestamp,
    /// The end of the last round.
    #[n(5)]
    pub backfill: Option<Timestamp>,
    /// When this was read. No change that a query from then on misses will get an earlier time.
    #[n(6)]
    pub taken: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct JobGres {
    /// For each node on which the job has shares of GPUs, how many shares each GPU there is cut into.
    #[n(1)]
    pub share_sizes: BTreeMap<Name, Vec<u64>>,
    /// The job's own, or the default that stands in for it. So is the next.
    #[n(2)]
    pub cpus_per_gpu: Option<u32>,
    #[n(3)]
    pub memory_per_gpu: Option<Megabytes>,
}

/// What a request comes to in its first partition, with the defaults filled in.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Demand {
    /// How many nodes the job is expected to get.
    #[n(0)]
    pub nodes: u32,
    #[n(1)]
    pub tasks: u32,
    #[n(2)]
    pub cpus: u32,
    #[n(3)]
    pub cpus_per_task: u32,
    #[n(4)]
    pub min_cpus_per_node: u32,
    #[n(5)]
    pub memory: Option<MemoryRule>,
    #[n(6)]
    pub total_memory: Megabytes,
    #[n(7)]
    pub min_nodes: u32,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct StepView {
    #[n(0)]
    pub step: Shared<Step>,
    #[n(1)]
    pub job: Shared<Job>,
    #[n(2)]
    pub allocated: Tres,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeView {
    /// With the overrides of `scontrol update` in place.
    #[n(0)]
    pub spec: Shared<NodeSpec>,
    #[n(1)]
    pub status: Shared<NodeStatus>,
    #[n(2)]
    pub active_features: Vec<Name>,
    /// `None` until the node registers with this controller.
    #[n(3)]
    pub machine: Option<Shared<Machine>>,
    #[n(4)]
    pub load: Option<Load>,
    #[n(5)]
    pub responding: bool,
    #[n(6)]
    pub allocated_cpus: u32,
    #[n(7)]
    pub allocated_memory: Megabytes,
    /// Jobs that hold a part of the node, whether running, suspended or completing.
    #[n(8)]
    pub jobs: u32,
    #[n(9)]
    pub completing_jobs: u32,
    /// The user who has the node to themselves.
    #[n(10)]
    pub owner: Option<Uid>,
    #[n(11)]
    pub last_busy: Option<Timestamp>,
    #[n(12)]
    pub partitions: Vec<Name>,
    /// A job that waits is booked on it.
    #[cbor(n(30), default)]
    pub is_planned: bool,
    /// A job has its leaf switch or block to itself.
    #[cbor(n(57), default)]
    pub is_blocked: bool,
    /// By all of its jobs.
    #[cbor(n(20), default)]
    pub gres_held: Vec<crate::GresHold>,
    #[n(70)]
    pub configured_tres: Tres,
    #[n(71)]
    pub allocated_tres: Tres,
    /// One that has the node now, whole or in part.
    #[n(40)]
    pub reservation: Option<Name>,
    #[cbor(n(41), default)]
    pub is_in_maintenance: bool,
    /// That of the jobs that have the node to themselves.
    #[n(220)]
    pub mcs_label: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct PartitionView {
    #[n(0)]
    pub partition: Shared<Partition>,
    #[n(1)]
    pub cpus: u64,
    #[n(70)]
    pub tres: Tres,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct LicenceView {
    #[n(0)]
    pub name: Name,
    #[n(1)]
    pub total: u32,
    #[n(2)]
    pub used: u32,
    /// Of a hierarchical resource: this layer's nodes, and the number of the mode.
    #[n(10)]
    pub layer: Option<(HostList, u8)>,
    /// Of one that `sacctmgr` defines: its record, and how many of the cluster's are in use elsewhere.
    #[n(70)]
    pub remote: Option<(Shared<crate::accounting::RemoteLicence>, u32)>,
    /// By the reservations that are active.
    #[cbor(n(20), default)]
    pub reserved: u32,
}

/// Where and when a job would start, if running jobs used all of their time.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Forecast {
    /// The id that the job would get.
    #[n(0)]
    pub job: crate::JobId,
    #[n(1)]
    pub start: Timestamp,
    #[n(2)]
    pub cpus: u64,
    #[n(3)]
    pub nodes: HostList,
    #[n(4)]
    pub partition: Name,
    /// The jobs that it would preempt.
    #[cbor(n(5), default)]
    pub victims: Vec<crate::JobId>,
}
