//! The cluster-wide keys that act, typed and with their defaults applied.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sluice_model::grammar::Licences;
use sluice_model::{CoreOrder, JobId, MemoryRule, Name, OverTimeLimit, ProcessLimit, Uid};

use crate::{Backfill, GresSettings, Launching, Multifactor, PreemptionPolicy, Scripts, UsageSettings};

const SHORTEST_HEARTBEAT_PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub struct Settings {
    /// The file that this was read from. Empty for `Config::parse`.
    pub path: PathBuf,
    /// In lower case.
    pub cluster_name: Name,
    /// The primary first. Never empty.
    pub controllers: Vec<Controller>,
    pub failover: crate::FailoverSettings,
    /// The first, where the key gives a range.
    pub slurmctld_port: u16,
    pub slurmd_port: u16,
    pub slurm_user: Name,
    pub slurmd_user: Name,
    pub auth: AuthType,
    /// `None`: the one that libmunge was built for.
    pub munge_socket: Option<PathBuf>,
    pub key_files: crate::KeyFiles,
    pub tokens: crate::TokenSettings,
    pub site_tls: Option<crate::SiteTls>,
    pub communication: crate::Communication,
    pub rate_limit: Option<crate::RateLimit>,
    pub message_timeout: Duration,

    pub state_location: crate::StateLocation,
    pub slurmctld_pid_file: PathBuf,
    /// `None`: syslog.
    pub slurmctld_log_file: Option<PathBuf>,
    pub slurmd_spool_dir: NodePath,
    pub slurmd_pid_file: NodePath,
    pub slurmd_log_file: Option<NodePath>,
    pub slurmctld_debug: LogLevel,
    pub slurmd_debug: LogLevel,
    /// `None`: syslog gets only fatal errors, unless a daemon in the background has no log file.
    pub slurmctld_syslog_debug: Option<LogLevel>,
    pub slurmd_syslog_debug: Option<LogLevel>,
    pub log_time_format: LogTimeFormat,
    pub debugging: crate::Debugging,
    pub kept_of_partitions: crate::KeptOfPartitions,
    /// For HTTPS, as is the next. `None`: the file of the usual name beside this one.
    pub restd_certificate: Option<PathBuf>,
    pub restd_key: Option<PathBuf>,

    /// `None`: a silent node is never marked down.
    pub slurmd_timeout: Option<Duration>,
    pub return_to_service: ReturnToService,
    /// `node_reg_mem_percent`. `None`: the default for the kind of node.
    pub least_memory_percent: Option<f64>,
    pub departures: crate::Departures,
    /// A node offers what its line says, whatever hardware it has.
    pub config_overrides: bool,
    pub tmp_fs: NodePath,
    pub launching: Launching,
    pub scripts: Scripts,
    pub hooks: crate::Hooks,
    pub completion: Option<crate::CompletionTarget>,
    pub power: crate::PowerSettings,
    /// The longest that a time limit, a reservation or a node goes unchecked. Timers check most at the very moment.
    pub periodic_check_interval: Duration,
    pub usage: UsageSettings,
    pub history: crate::HistorySettings,
    pub propagated_limits: Vec<ProcessLimit>,
    pub propagate_priority: PropagatePriority,

    pub kill_wait: Duration,
    pub kill_on_bad_exit: bool,
    /// How long `srun` lets the other tasks run after the first has ended. `None`: to their end.
    pub wait_time: Option<Duration>,
    pub over_time_limit: OverTimeLimit,
    /// How long an ended job stays listed. `None`: for ever.
    pub min_job_age: Option<Duration>,
    pub job_requeue: bool,
    pub job_file_append: bool,
    pub requeue_exit: ExitCodes,
    pub requeue_exit_hold: ExitCodes,
    /// How often a job whose launch fails is requeued before it is held.
    pub max_batch_requeue: u32,

    pub first_job_id: JobId,
    pub max_job_id: JobId,
    pub max_job_count: u32,
    /// As given. `Config::node_limit` is the one in force.
    pub max_node_count: usize,
    /// One more than the highest task id. Zero forbids arrays.
    pub max_array_size: u32,
    /// The most tasks in one array.
    pub max_array_tasks: u32,
    pub max_step_count: u32,
    pub max_tasks_per_node: u32,
    /// In bytes, as is the next.
    pub max_script_size: usize,
    pub max_submit_line_size: usize,
    pub enforce_part_limits: EnforcePartLimits,
    pub disable_root_jobs: bool,
    pub default_memory: Option<MemoryRule>,
    pub max_memory: Option<MemoryRule>,

    pub allocation_unit: AllocationUnit,
    pub memory_is_consumed: bool,
    /// `CR_Memory`: any number of jobs can share a CPU.
    pub only_memory_is_consumed: bool,
    /// `CR_CORE_DEFAULT_DIST_BLOCK`: a job gets the cores of one socket before those of the next.
    pub fills_sockets: bool,
    /// `CR_LLN`: least loaded nodes first, in every partition.
    pub lln: bool,
    pub one_task_per_core: bool,
    pub specialisation_order: CoreOrder,
    /// `AllowSpecResourcesUsage`
    pub jobs_set_cores_aside: bool,
    /// `CR_Pack_Nodes`: a step fills one node after another.
    pub packs_nodes: bool,
    pub licences: Licences,
    pub gres: GresSettings,
    /// `None`: jobs start strictly in order.
    pub backfill: Option<Backfill>,
    /// `None`: `priority/basic`.
    pub multifactor: Option<Multifactor>,
    pub preemption: PreemptionPolicy,
    /// A job may ask for more licences than there are, and waits.
    pub allows_missing_licences: bool,
    pub kill_invalid_depend: bool,
    pub enable_user_top: bool,
    pub topology: crate::TopologySettings,

    pub reservations: crate::ReservationSettings,

    pub accounting: crate::AccountingSettings,
    pub enforcement: crate::Enforcement,
    pub tres: crate::TresSettings,
    pub fair_share: crate::FairShareSettings,
    pub private_data: PrivateData,
    pub mail_prog: PathBuf,
    pub mail_domain: Option<Name>,
    /// How long a user's groups may be cached. `None`: until the daemon restarts.
    pub group_update_time: Option<Duration>,
}

impl Settings {
    pub const LONGEST_HEARTBEAT_PERIOD: Duration = Duration::from_secs(30);

    pub fn heartbeat_period(&self) -> Duration {
        let period = self.slurmd_timeout.map_or(Duration::MAX, |limit| limit / 3);
        let period = self.usage.node_interval.map_or(period, |interval| interval.min(period));
        period.clamp(SHORTEST_HEARTBEAT_PERIOD, Self::LONGEST_HEARTBEAT_PERIOD)
    }

    pub fn slurm_uid(&self) -> Result<Uid, UnknownUser> {
        uid_of("SlurmUser", &self.slurm_user)
    }

    pub fn slurmd_uid(&self) -> Result<Uid, UnknownUser> {
        uid_of("SlurmdUser", &self.slurmd_user)
    }

    /// A key or a certificate, such as `slurm.key`. Those are never fetched, so they are not beside a fetched copy.
    pub fn host_file(&self, file_name: &str) -> PathBuf {
        let host_folder = std::fs::read_link(self.beside(crate::HOST_FOLDER_LINK));
        host_folder.map_or_else(|_| self.beside(file_name), |folder| folder.join(file_name))
    }

    /// A companion file, such as `gres.conf`.
    pub fn beside(&self, file_name: &str) -> PathBuf {
        self.path.with_file_name(file_name)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{key}={name}: this machine has no such user")]
pub struct UnknownUser {
    key: &'static str,
    name: Name,
}

/// Root needs no look-up, which saves a command the cost of loading the name services.
fn uid_of(key: &'static str, name: &Name) -> Result<Uid, UnknownUser> {
    if name.as_str() == "root" {
        return Ok(Uid::ROOT);
    }
    let by_name = nix::unistd::User::from_name(name).ok().flatten().map(|user| user.uid.as_raw());
    by_name.or_else(|| name.parse().ok()).map(Uid).ok_or_else(|| UnknownUser { key, name: name.clone() })
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Controller {
    /// Or several, with commas, among which another program moves the daemon and its address.
    pub host: Name,
    pub address: Option<Name>,
}

impl Controller {
    pub fn hosts(&self) -> impl Iterator<Item = &str> {
        self.host.split(',')
    }

    /// The name or address to connect to.
    pub fn reach_at(&self) -> &Name {
        self.address.as_ref().unwrap_or(&self.host)
    }
}

/// A path in which `%n` stands for the node's name and `%h` for its host's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodePath(pub(crate) String);

impl NodePath {
    pub fn for_node(&self, node_name: &str, host_name: &str) -> PathBuf {
        Path::new(&self.0.replace("%h", host_name).replace("%n", node_name)).into()
    }
}

/// Exit codes, as `RequeueExit` lists them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExitCodes(pub(crate) Vec<std::ops::RangeInclusive<u32>>);

impl ExitCodes {
    pub fn contains(&self, code: u8) -> bool {
        self.0.iter().any(|range| range.contains(&code.into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthType {
    Munge,
    Slurm,
    /// Unix sockets only, for one user.
    Local,
}

/// Ordered from the least said to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Quiet,
    Fatal,
    Error,
    Info,
    Verbose,
    Debug,
    Debug2,
    Debug3,
    Debug4,
    Debug5,
}

impl LogLevel {
    pub const ALL: [Self; 10] = {
        use LogLevel::*;
        [Quiet, Fatal, Error, Info, Verbose, Debug, Debug2, Debug3, Debug4, Debug5]
    };

    /// By its name or its number.
    pub fn named(name: &str) -> Option<Self> {
        let numbered = || Self::ALL.get(name.parse::<usize>().ok()?).copied();
        crate::resolve::log_level(&name.to_ascii_lowercase()).or_else(numbered)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogTimeFormat {
    Iso8601,
    Iso8601Ms,
    Rfc5424,
    Rfc5424Ms,
    Rfc3339,
    /// Processor time used, in microseconds.
    Clock,
    Short,
    ThreadId,
}

/// Which down nodes return to service when they register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReturnToService {
    Never,
    /// Those that were down only for not responding.
    IfUnresponsive,
    Always,
}

/// Which nice value a job's tasks get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropagatePriority {
    /// That of `slurmd`.
    No,
    /// That of the submitting command.
    Yes,
    /// That of the submitting command, but at least one more than that of `slurmd`.
    BelowDaemon,
}

/// In how many of its partitions a job must be within the limits to be accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnforcePartLimits {
    No,
    Any,
    All,
}

/// The smallest part of a node that a job can be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationUnit {
    Cpu,
    Core,
    Socket,
    Node,
}

/// What ordinary users may not see, or may see only of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrivateData {
    pub jobs: bool,
    pub nodes: bool,
    pub partitions: bool,
    pub usage: bool,
    pub users: bool,
    pub reservations: bool,
}
