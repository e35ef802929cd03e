//! A partition: a set of nodes, who may use them, and within which limits.
//!
//! In a field that the cluster also has, `None` means that the cluster's value applies.

use std::fmt;

use minicbor::{Decode, Encode};

use crate::grammar::{Megabytes, TimeLimit};
use crate::{Name, PreemptMode, Shared, Uid, User};

#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(map)]
pub struct Partition {
    #[n(0)]
    pub name: Name,
    /// In host order, each once.
    #[n(1)]
    pub nodes: Shared<Vec<Name>>,
    /// The node sets, or `ALL`, through which the nodes were named.
    #[n(2)]
    pub node_sets: Vec<Name>,
    #[n(3)]
    pub state: PartitionState,
    #[n(4)]
    pub is_default: bool,
    #[n(5)]
    pub hidden: bool,
    #[n(6)]
    pub root_only: bool,
    #[n(7)]
    pub disable_root_jobs: bool,
    #[n(8)]
    pub max_time: TimeLimit,
    /// `None`: `max_time`.
    #[n(9)]
    pub default_time: Option<TimeLimit>,
    #[n(10)]
    pub min_nodes: u32,
    #[n(11)]
    pub max_nodes: Option<u32>,
    #[n(12)]
    pub max_cpus_per_node: Option<u32>,
    #[n(13)]
    pub max_cpus_per_socket: Option<u32>,
    #[n(14)]
    pub default_memory: Option<MemoryRule>,
    #[n(15)]
    pub max_memory: Option<MemoryRule>,
    /// Empty: every group.
    #[n(16)]
    pub allow_groups: Vec<Name>,
    #[n(17)]
    pub accounts: AccessList,
    #[n(18)]
    pub qos_access: AccessList,
    /// The hosts that may submit, expanded. Empty: every host.
    #[n(19)]
    pub alloc_nodes: Vec<Name>,
    #[n(20)]
    pub alternate: Option<Name>,
    #[n(21)]
    pub priority_tier: u16,
    #[n(22)]
    pub priority_job_factor: u16,
    #[n(23)]
    pub over_subscribe: OverSubscribe,
    #[n(24)]
    pub over_time_limit: Option<OverTimeLimit>,
    /// Least loaded nodes first.
    #[n(25)]
    pub lln: bool,
    #[n(26)]
    pub exclusive_user: bool,
    #[n(27)]
    pub exclusive_topo: bool,
    #[n(28)]
    pub requires_reservation: bool,
    #[n(29)]
    pub power_down_on_idle: bool,
    /// The QOS whose limits the partition takes on.
    #[n(30)]
    pub qos: Option<Name>,
    #[n(31)]
    pub grace_seconds: u32,
    #[n(32)]
    pub preempt_mode: Option<PreemptMode>,
    /// This and the next are spelt as `scontrol show partition` prints them.
    #[n(33)]
    pub select_parameters: Option<Name>,
    #[n(34)]
    pub cpu_bind: Option<Name>,
    #[n(35)]
    pub default_cpus_per_gpu: Option<u32>,
    #[n(36)]
    pub default_memory_per_gpu: Option<Megabytes>,
    /// As written, and known to be well formed.
    #[n(37)]
    pub billing_weights: Option<Name>,
    #[n(38)]
    pub resume_timeout: Option<PowerDelay>,
    #[n(39)]
    pub suspend_timeout: Option<PowerDelay>,
    #[n(40)]
    pub suspend_time: Option<PowerDelay>,
    #[n(41)]
    pub topology: Option<Name>,
}

impl Partition {
    pub fn admits_groups_of(&self, user: &User) -> bool {
        self.allow_groups.is_empty()
            || user.uid == Uid::ROOT
            || self.allow_groups.iter().any(|group| user.is_in_group(group))
    }

    /// What `PartitionName=name` alone describes: up, open to all, and with no nodes.
    pub fn new(name: Name) -> Self {
        Self {
            name,
            nodes: Shared::default(),
            node_sets: Vec::new(),
            state: PartitionState::Up,
            is_default: false,
            hidden: false,
            root_only: false,
            disable_root_jobs: false,
            max_time: TimeLimit::Unlimited,
            default_time: None,
            min_nodes: 0,
            max_nodes: None,
            max_cpus_per_node: None,
            max_cpus_per_socket: None,
            default_memory: None,
            max_memory: None,
            allow_groups: Vec::new(),
            accounts: AccessList::default(),
            qos_access: AccessList::default(),
            alloc_nodes: Vec::new(),
            alternate: None,
            priority_tier: 1,
            priority_job_factor: 1,
            over_subscribe: OverSubscribe::No,
            over_time_limit: None,
            lln: false,
            exclusive_user: false,
            exclusive_topo: false,
            requires_reservation: false,
            power_down_on_idle: false,
            qos: None,
            grace_seconds: 0,
            preempt_mode: None,
            select_parameters: None,
            cpu_bind: None,
            default_cpus_per_gpu: None,
            default_memory_per_gpu: None,
            billing_weights: None,
            resume_timeout: None,
            suspend_timeout: None,
            suspend_time: None,
            topology: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
#[cbor(index_only)]
pub enum PartitionState {
    #[n(0)]
    Up,
    #[n(1)]
    Down,
    #[n(2)]
    Drain,
    #[n(3)]
    Inactive,
}

impl PartitionState {
    pub fn accepts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Down)
    }

    pub fn starts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Drain)
    }
}

impl fmt::Display for PartitionState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Up => "UP",
            Self::Down => "DOWN",
            Self::Drain => "DRAIN",
            Self::Inactive => "INACTIVE",
        })
    }
}

/// An amount of memory, and what it is counted by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub enum MemoryRule {
    #[n(0)]
    PerNode(#[n(0)] Megabytes),
    #[n(1)]
    PerCpu(#[n(0)] Megabytes),
}

/// `AllowAccounts` with `DenyAccounts`, or `AllowQos` with `DenyQos`. `deny` counts only while `allow` is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct AccessList {
    #[n(0)]
    pub allow: Vec<Name>,
    #[n(1)]
    pub deny: Vec<Name>,
}

impl AccessList {
    /// By any of these names: an account goes by those of the accounts above it too.
    pub fn admits(&self, names: &[Name]) -> bool {
        let lists = |list: &[Name]| names.iter().any(|name| list.contains(name));
        if self.allow.is_empty() { !lists(&self.deny) } else { lists(&self.allow) }
    }
}

/// How many jobs may hold one core at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub enum OverSubscribe {
    #[n(0)]
    No,
    /// Each job takes whole nodes.
    #[n(1)]
    Exclusive,
    /// This many, of those that ask to share.
    #[n(2)]
    Yes(#[n(0)] u16),
    /// This many, whether they ask or not.
    #[n(3)]
    Force(#[n(0)] u16),
}

impl fmt::Display for OverSubscribe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::No => f.write_str("NO"),
            Self::Exclusive => f.write_str("EXCLUSIVE"),
            Self::Yes(jobs) => write!(f, "YES:{jobs}"),
            Self::Force(jobs) => write!(f, "FORCE:{jobs}"),
        }
    }
}

/// How long a job may run on past its time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum OverTimeLimit {
    #[n(0)]
    Minutes(#[n(0)] u16),
    #[n(1)]
    Unlimited,
}

impl fmt::Display for OverTimeLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Minutes(minutes) => fmt::Display::fmt(minutes, f),
            Self::Unlimited => f.pad("UNLIMITED"),
        }
    }
}

/// One of the waits of power saving.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub enum PowerDelay {
    #[n(0)]
    Seconds(#[n(0)] u32),
    #[n(1)]
    Infinite,
}

impl fmt::Display for PowerDelay {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Seconds(seconds) => fmt::Display::fmt(seconds, f),
            Self::Infinite => f.pad("INFINITE"),
        }
    }
}

/// One `Key=value` of a partition's line in `slurm.conf`, or of `scontrol create` or `update`.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(map)]
pub struct PartitionEdit {
    #[n(0)]
    pub key: Name,
    #[n(1)]
    pub operator: EditOperator,
    #[n(2)]
    pub value: Name,
}

/// `=`, `+=` or `-=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum EditOperator {
    #[n(0)]
    Set,
    #[n(1)]
    Add,
    #[n(2)]
    Remove,
}
