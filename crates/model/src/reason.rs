//! Why a job waits, or why it ended, in the words of `squeue`.

use std::fmt;

use minicbor::{Decode, Encode};

use crate::grammar::{HostList, Signal};
use crate::{Hold, Name, Uid};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Reason {
    #[n(0)]
    None,
    #[n(1)]
    Priority,
    #[n(2)]
    Resources,
    #[n(3)]
    Held(#[n(0)] Hold),
    #[n(4)]
    Dependency,
    #[n(5)]
    DependencyNeverSatisfied,
    #[n(6)]
    BeginTime,
    #[n(7)]
    JobArrayTaskLimit,
    #[n(8)]
    Licences,
    #[n(9)]
    PartitionDown,
    #[n(10)]
    PartitionInactive,
    #[n(11)]
    PartitionTimeLimit,
    #[n(12)]
    PartitionNodeLimit,
    #[n(13)]
    PartitionConfig,
    #[n(14)]
    BadConstraints,
    /// Nodes that the job names are down, drained or silent.
    #[n(15)]
    RequiredNodesUnavailable(#[n(0)] HostList),
    /// Too few of the nodes that would do are in service.
    #[n(16)]
    NodesUnavailable,
    #[n(17)]
    NonZeroExitCode,
    #[n(18)]
    RaisedSignal(#[n(0)] Signal),
    #[n(19)]
    TimeLimit,
    #[n(20)]
    Deadline,
    #[n(40)]
    OutOfMemory,
    #[n(21)]
    NodeDown,
    #[n(22)]
    MaxMemPerLimit,
    /// The user, the partition, and its `AllowGroups`.
    #[n(23)]
    NotInGroup(#[n(0)] Uid, #[n(1)] Name, #[n(2)] Vec<Name>),
    /// Its own reservation is not on, or is too small.
    #[n(30)]
    Reservation,
    #[n(31)]
    ReservedForMaintenance,
    #[n(32)]
    ReservedForOthers,
    #[n(24)]
    Prolog,
    #[n(140)]
    MaxPoweredUpNodes,
    #[n(60)]
    ReservationDeleted(#[n(0)] Name),
    #[n(70)]
    Limit(#[n(0)] crate::accounting::Breach),
    #[n(71)]
    InvalidAccount,
    #[n(72)]
    InvalidQos,
    /// The partition, its `AllowQos` and `DenyQos`, and the job's QOS.
    #[n(73)]
    QosNotAllowed(#[n(0)] Name, #[n(1)] crate::AccessList, #[n(2)] Name),
    #[n(74)]
    UsageThreshold,
    #[n(220)]
    BufferResources,
    #[n(221)]
    BufferStageIn,
    /// The job is held, and this is what the script said.
    #[n(222)]
    BufferFailed(#[n(0)] crate::Text),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::None => "None",
            Self::Priority => "Priority",
            Self::Resources => "Resources",
            Self::Held(Hold::User) => "JobHeldUser",
            Self::Held(Hold::Admin) => "JobHeldAdmin",
            Self::Held(Hold::Requeued | Hold::RequeuedAsSpecialExit) => "job requeued in held state",
            Self::Held(Hold::SpecialExit) => "JobHeldUser",
            Self::Held(Hold::NoLoginEnvironment) => "user env retrieval failed requeued held",
            Self::Held(Hold::LaunchFailed) => "launch failed requeued held",
            Self::Prolog => "Prolog",
            Self::BufferResources => "BurstBufferResources",
            Self::BufferStageIn => "BurstBufferStageIn",
            Self::BufferFailed(failure) => return failure.fmt(f),
            Self::MaxPoweredUpNodes => "MaxPoweredUpNodes",
            Self::Limit(breach) => return breach.fmt(f),
            Self::InvalidAccount => "InvalidAccount",
            Self::InvalidQos => "InvalidQOS",
            Self::QosNotAllowed(partition, list, qos) => {
                let rule = match list.allow.is_empty() {
                    true => format!("denies {} including", list.deny.join(",")),
                    false => format!("allows {} not", list.allow.join(",")),
                };
                return write!(f, "Job's QOS not permitted to use this partition ({partition} {rule} {qos})");
            }
            Self::UsageThreshold => "QOSUsageThreshold",
            Self::Held(Hold::ReservationDeleted) => "ReservationDeleted",
            Self::ReservationDeleted(name) => return write!(f, "Reservation {name} was deleted"),
            Self::Dependency => "Dependency",
            Self::DependencyNeverSatisfied => "DependencyNeverSatisfied",
            Self::BeginTime => "BeginTime",
            Self::JobArrayTaskLimit => "JobArrayTaskLimit",
            Self::Licences => "Licenses",
            Self::PartitionDown => "PartitionDown",
            Self::PartitionInactive => "PartitionInactive",
            Self::PartitionTimeLimit => "PartitionTimeLimit",
            Self::PartitionNodeLimit => "PartitionNodeLimit",
            Self::PartitionConfig => "PartitionConfig",
            Self::BadConstraints => "BadConstraints",
            Self::RequiredNodesUnavailable(nodes) => return write!(f, "ReqNodeNotAvail, UnavailableNodes:{nodes}"),
            Self::NodesUnavailable => {
                "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"
            }
            Self::NonZeroExitCode => "NonZeroExitCode",
            Self::RaisedSignal(signal) => {
                return write!(f, "RaisedSignal:{}({})", signal.0, signal.description());
            }
            Self::TimeLimit => "TimeLimit",
            Self::Deadline => "DeadLine",
            Self::OutOfMemory => "OutOfMemory",
            Self::Reservation => "Reservation",
            Self::ReservedForMaintenance => "ReqNodeNotAvail, Reserved for maintenance",
            Self::ReservedForOthers => "ReqNodeNotAvail, May be reserved for other job",
            Self::NodeDown => "NodeDown",
            Self::MaxMemPerLimit => "MaxMemPerLimit",
            Self::NotInGroup(user, partition, groups) => {
                let groups = groups.join(",");
                return write!(
                    f,
                    "uid {user} not in group permitted to use this partition ({partition}). groups allowed: {groups}"
                );
            }
        })
    }
}
