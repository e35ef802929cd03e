//! A job as its user asked for it. What the user did not set is `None`, empty or `false`.

use std::num::NonZeroU32;

use minicbor::{Decode, Encode};
use nix::sys::resource::Resource;

use crate::grammar::{
    ArraySpec, Constraint, Dependencies, Distribution, HostList, Licences, MailTypes, Megabytes, NodeCount, TimeLimit,
    WarningSignal,
};
use crate::{GresRequest, List, MemoryRule, Name, SetAside, Shared, SwitchLimit, Text, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct JobRequest {
    #[n(0)]
    pub name: Text,
    #[n(1)]
    pub partitions: List<Name>,
    #[n(2)]
    pub resources: Shared<ResourceRequest>,
    #[n(3)]
    pub launch: LaunchRequest,
    #[n(4)]
    pub origin: Origin,
    #[n(5)]
    pub time_limit: Option<TimeLimit>,
    #[n(6)]
    pub time_min: Option<TimeLimit>,
    #[n(7)]
    pub begin: Option<Timestamp>,
    #[n(8)]
    pub deadline: Option<Timestamp>,
    #[n(9)]
    pub warning: Option<WarningSignal>,
    #[n(10)]
    pub dependencies: Option<Box<Dependencies>>,
    #[n(11)]
    pub kill_on_invalid_dependency: Option<bool>,
    #[n(12)]
    pub array: Option<Box<ArraySpec>>,
    #[n(13)]
    pub hold: bool,
    #[n(14)]
    pub nice: Option<i32>,
    #[n(15)]
    pub priority: Option<u32>,
    #[n(16)]
    pub requeue: Option<bool>,
    #[cbor(n(140), default)]
    pub reboot: bool,
    #[n(141)]
    pub wait_all_nodes: Option<bool>,
    #[n(17)]
    pub account: Option<Name>,
    #[n(18)]
    pub qos: Option<Name>,
    #[n(19)]
    pub wckey: Option<Name>,
    /// The controller works it out from the three above, whatever a client sends.
    #[cbor(n(70), default)]
    pub charge: Shared<crate::accounting::Charge>,
    /// It runs in whichever of these can start it first.
    #[cbor(n(40), default)]
    pub reservations: List<Name>,
    /// The controller sets it, with `Hold::ReservationDeleted`.
    #[n(41)]
    pub lost_reservation: Option<Name>,
    #[n(21)]
    pub comment: Option<Text>,
    #[n(22)]
    pub admin_comment: Option<Text>,
    #[n(23)]
    pub extra: Option<Text>,
    #[n(24)]
    pub mail_types: Option<MailTypes>,
    #[n(25)]
    pub mail_user: Option<Text>,
    #[n(26)]
    pub network: Option<Text>,
    /// `--stepmgr`. It only shows: steps stay with the controller.
    #[n(27)]
    pub step_manager: bool,
    /// What an operator adds to the priority.
    #[n(50)]
    pub site_factor: Option<i32>,
    /// The controller sets these two: the user has named none, so what the request has is the default.
    #[cbor(n(71), default)]
    pub has_default_account: bool,
    #[cbor(n(72), default)]
    pub has_default_partition: bool,
    /// `--no-kill`
    #[cbor(n(170), default)]
    pub outlives_nodes: bool,
    #[n(220)]
    pub extras: Option<Shared<super::Extras>>,
    /// What only an operator may set in it is from `job_submit.lua`. It is never sent, so no client can claim it.
    #[cbor(skip)]
    pub is_vouched_for: bool,
}

impl JobRequest {
    /// With `--signal=R:`, the warning that the job needs before it leaves a reservation that it has borrowed.
    pub fn notice_to_give_way(&self) -> Option<std::time::Duration> {
        self.warning.filter(|warning| warning.reservation_overlap).map(|warning| warning.lead)
    }

    /// The furthest that `nice` may be from zero.
    pub const MAX_NICE: u32 = 2_147_483_645;
}

/// What a job or a step needs of its nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct ResourceRequest {
    #[n(0)]
    pub nodes: Option<NodeCount>,
    #[n(1)]
    pub tasks: Option<u32>,
    #[n(2)]
    pub cpus_per_task: Option<u32>,
    #[n(3)]
    pub tasks_per_node: Option<u32>,
    #[n(4)]
    pub tasks_per_socket: Option<u32>,
    #[n(5)]
    pub tasks_per_core: Option<u32>,
    #[n(6)]
    pub min_cpus_per_node: Option<u32>,
    #[n(7)]
    pub sockets_per_node: Option<u32>,
    #[n(8)]
    pub cores_per_socket: Option<u32>,
    #[n(9)]
    pub threads_per_core: Option<u32>,
    /// A size of zero asks for all of a node's memory.
    #[n(10)]
    pub memory: Option<MemoryRule>,
    #[n(11)]
    pub tmp_disk: Option<Megabytes>,
    #[n(12)]
    pub required_nodes: Option<HostList>,
    #[n(13)]
    pub excluded_nodes: Option<HostList>,
    #[n(14)]
    pub constraint: Option<Constraint>,
    #[n(15)]
    pub prefer: Option<Constraint>,
    #[n(16)]
    pub licences: Option<Licences>,
    #[n(17)]
    pub sharing: Option<Sharing>,
    #[n(18)]
    pub distribution: Option<Distribution>,
    #[n(19)]
    pub contiguous: bool,
    #[n(20)]
    pub overcommit: bool,
    #[n(21)]
    pub spread: bool,
    #[n(22)]
    pub use_min_nodes: bool,
    #[n(23)]
    pub gres: GresRequest,
    #[n(30)]
    pub switches: Option<SwitchLimit>,
    /// `--segment`
    #[n(31)]
    pub segment: Option<NonZeroU32>,
    #[n(32)]
    pub set_aside: Option<SetAside>,
    #[n(220)]
    pub mcs_label: Option<Name>,
    /// The controller sets it: nodes may be rebooted to give the job its features.
    #[cbor(n(221), default)]
    pub switches_features: bool,
    /// The controller sets it too: the burst buffer as a TRES.
    #[n(222)]
    pub buffer: Option<Megabytes>,
}

impl ResourceRequest {
    /// No node goes without a task. `fewest_nodes` is by the count of nodes, or else by their list.
    pub fn fit_nodes_to_tasks(&mut self, fewest_nodes: u32) {
        let Some(tasks) = self.tasks else { return };
        if tasks < fewest_nodes {
            self.nodes = Some(NodeCount::exactly(tasks));
        } else if let Some(count) = self.nodes.as_mut().filter(|count| count.sizes.is_none()) {
            count.max = count.max.map(|max| max.min(tasks));
        }
    }
}

/// `--exclusive` and `--oversubscribe`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(index_only)]
pub enum Sharing {
    #[n(0)]
    Exclusive,
    #[n(1)]
    ExclusiveUser,
    #[n(2)]
    Oversubscribe,
    #[n(3)]
    ExclusiveTopo,
    #[n(4)]
    ExclusiveMcs,
}

/// How the script is to be started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct LaunchRequest {
    /// Absolute.
    #[n(0)]
    pub work_dir: Text,
    /// The script's absolute path, or the program that `srun` runs. Only shown, never opened.
    #[n(1)]
    pub command: Option<Text>,
    #[n(2)]
    pub arguments: List<Text>,
    /// A file name pattern, as typed; relative to `work_dir`.
    #[n(3)]
    pub stdin: Option<Text>,
    #[n(4)]
    pub stdout: Option<Text>,
    #[n(5)]
    pub stderr: Option<Text>,
    #[n(6)]
    pub open_mode: Option<OpenMode>,
    #[n(7)]
    pub inherited: Shared<Inherited>,
    /// Start from the user's login environment, and lay the submitted variables over it.
    #[n(8)]
    pub login_environment: bool,
    /// Kill a whole step when one of its processes is out of memory. `None`: as `TaskPluginParam` says.
    #[n(12)]
    pub oom_kill_step: Option<bool>,
    /// `--acctg-freq`, in seconds.
    #[n(9)]
    pub sampling_interval: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(index_only)]
pub enum OpenMode {
    #[n(0)]
    Append,
    #[n(1)]
    Truncate,
}

/// What the job's processes take over from the submitting process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct Inherited {
    #[n(0)]
    pub umask: Option<u32>,
    #[n(1)]
    pub niceness: Option<i32>,
    /// Soft limits; `None` is unlimited.
    #[n(2)]
    pub limits: Vec<(ProcessLimit, Option<u64>)>,
}

impl Inherited {
    /// `SLURM_RLIMIT_*`, for the scripts around `srun` and the tasks.
    pub fn limit_variables(&self) -> crate::Environment {
        let variable = |&(limit, name): &(ProcessLimit, &str)| {
            let (_, value) = self.limits.iter().find(|(inherited, _)| *inherited == limit)?;
            Some((Text::from(format!("SLURM_RLIMIT_{name}")), Text::from(value.unwrap_or(u64::MAX).to_string())))
        };
        ProcessLimit::ALL.iter().filter_map(variable).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(index_only)]
pub enum ProcessLimit {
    #[n(0)]
    AddressSpace,
    #[n(1)]
    Core,
    #[n(2)]
    Cpu,
    #[n(3)]
    Data,
    #[n(4)]
    FileSize,
    #[n(5)]
    LockedMemory,
    #[n(6)]
    OpenFiles,
    #[n(7)]
    Processes,
    #[n(8)]
    ResidentSet,
    #[n(9)]
    Stack,
}

impl ProcessLimit {
    /// Each limit with its name in `--propagate` and `PropagateResourceLimits`.
    pub const ALL: [(Self, &'static str); 10] = [
        (Self::AddressSpace, "AS"),
        (Self::Core, "CORE"),
        (Self::Cpu, "CPU"),
        (Self::Data, "DATA"),
        (Self::FileSize, "FSIZE"),
        (Self::LockedMemory, "MEMLOCK"),
        (Self::OpenFiles, "NOFILE"),
        (Self::Processes, "NPROC"),
        (Self::ResidentSet, "RSS"),
        (Self::Stack, "STACK"),
    ];

    pub fn resource(self) -> Resource {
        match self {
            Self::AddressSpace => Resource::RLIMIT_AS,
            Self::Core => Resource::RLIMIT_CORE,
            Self::Cpu => Resource::RLIMIT_CPU,
            Self::Data => Resource::RLIMIT_DATA,
            Self::FileSize => Resource::RLIMIT_FSIZE,
            Self::LockedMemory => Resource::RLIMIT_MEMLOCK,
            Self::OpenFiles => Resource::RLIMIT_NOFILE,
            Self::Processes => Resource::RLIMIT_NPROC,
            Self::ResidentSet => Resource::RLIMIT_RSS,
            Self::Stack => Resource::RLIMIT_STACK,
        }
    }
}

/// Where a request was made, in the client's own words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
#[cbor(map)]
pub struct Origin {
    #[n(0)]
    pub host: Name,
    #[n(1)]
    pub session: u32,
    #[n(2)]
    pub pid: u32,
    #[n(3)]
    pub directory: Text,
    /// The command and its arguments, with spaces between them.
    #[n(4)]
    pub command_line: Option<Text>,
}
