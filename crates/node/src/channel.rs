//! Between `slurmd` and a supervisor.
//!
//! Work is only ever assigned to the same build, but a newer `slurmd` takes over the supervisors that an older one
//! left. So variants and fields are only added, a command that cannot be read is skipped, and `VERSION`, which each
//! step's journal notes, rises with any change that an older `slurmd` would misread.

use std::time::Duration;

use minicbor::{Decode, Encode};
use sluice_model::grammar::{GpuClocks, Signal};
use sluice_model::message::launch::{FromTasks, GuestInput, Measurement, TaskLaunch, TaskScripts, ToGuest, ToTasks};
use sluice_model::message::{BatchLaunch, BatchProgram, Grant, StepOutcome};
use sluice_model::{EndCause, Gathering, Name, Shared, StepId, Text, Usage};

use crate::binding::Binder;
use crate::containment::Fence;
use crate::gres::Devices;
use crate::processes::ProcessId;
use crate::scripts::SiteScripts;

pub const VERSION: u32 = 1;

/// Tells apart the `sattach` commands that have joined a step.
pub type GuestId = u64;

/// The name of a supervisor's socket in its folder.
pub const SOCKET: &str = "socket";

/// The size of the supervisor's last argument, in which it shows its step.
pub const TITLE_WIDTH: usize = 24;

#[derive(Debug, Encode, Decode)]
pub enum Command {
    /// The first command: the folder that the supervisor is to make its own.
    #[n(0)]
    Settle(#[n(0)] Text),
    /// Only to a supervisor that has no step. Such a one drops the commands below.
    #[n(1)]
    Assign(#[n(0)] Box<Assignment>),
    #[n(2)]
    SignalAll(#[n(0)] Signal),
    /// To the script or the tasks, and not to what they started.
    #[n(3)]
    SignalLeaders(#[n(0)] Signal),
    #[n(4)]
    Suspend,
    #[n(5)]
    Resume,
    #[n(6)]
    Notify(#[n(0)] Text),
    /// The controller's order.
    #[n(7)]
    End(#[n(0)] EndCause),
    /// A client has connected, which has so many events already.
    #[n(8)]
    Attach(#[n(0)] u64),
    #[n(9)]
    Detach,
    #[n(10)]
    FromClient(#[n(0)] ToTasks),
    #[n(11)]
    Join(#[n(0)] GuestId),
    #[n(12)]
    Leave(#[n(0)] GuestId),
    #[n(13)]
    FromGuest(#[n(0)] GuestId, #[n(1)] GuestInput),
    /// Like `Assign`, for what belongs to no run and needs no journal.
    #[n(20)]
    Run(#[n(0)] Box<SiteScripts>),
    /// Answered by `Measured`.
    #[n(21)]
    Measure,
}

#[derive(Debug, Encode, Decode)]
pub enum Word {
    /// The journal has the outcome, and the supervisor is free for another step unless this one has left a process.
    #[n(0)]
    Ended(#[n(0)] StepOutcome, #[cbor(n(1), default)] Aftermath),
    #[n(1)]
    ToClient(#[n(0)] FromTasks),
    /// For the log.
    #[n(2)]
    Complaint(#[n(0)] String),
    #[n(3)]
    ToGuest(#[n(0)] GuestId, #[n(1)] ToGuest),
    #[n(4)]
    Measured(#[n(0)] Measurement),
    /// For InfluxDB.
    #[n(5)]
    Samples(#[n(0)] String),
    /// By a site's program whose output is wanted.
    #[n(6)]
    Printed(#[n(0)] String),
}

/// What there is to say of a step beside its outcome.
#[derive(Clone, Debug, Default, Encode, Decode)]
#[cbor(map)]
pub struct Aftermath {
    #[n(0)]
    pub usage: Option<Shared<Usage>>,
    #[n(1)]
    pub unkillable: Vec<ProcessId>,
    /// Plugins or PAM have had the run of the supervisor.
    #[cbor(n(2), default)]
    pub has_marked_supervisor: bool,
}

impl Aftermath {
    pub fn leaves_supervisor_free(&self) -> bool {
        self.unkillable.is_empty() && !self.has_marked_supervisor
    }
}

#[derive(Debug, Encode, Decode)]
pub struct Assignment {
    #[n(0)]
    pub step: StepId,
    #[n(1)]
    pub journal: Text,
    #[n(2)]
    pub site: Shared<Site>,
    #[n(3)]
    pub work: Shared<Work>,
    #[n(4)]
    pub fence: Shared<Fence>,
}

#[derive(Debug, Encode, Decode)]
pub enum Work {
    #[n(0)]
    Script(#[n(0)] BatchLaunch, #[n(1)] BatchProgram),
    /// With this node's position in the grant's layout.
    #[n(1)]
    Tasks(#[n(0)] Grant, #[n(1)] u32, #[n(2)] Shared<TaskLaunch>),
    #[n(2)]
    SiteScripts(#[n(0)] SiteScripts),
}

/// What a supervisor needs to know of the node and its configuration.
#[derive(Debug, Encode, Decode)]
pub struct Site {
    #[n(0)]
    pub cluster: Name,
    #[n(1)]
    pub node: Name,
    /// `NodeHostname`.
    #[n(2)]
    pub node_host: Name,
    /// The machine's own name.
    #[n(3)]
    pub host: Name,
    #[n(4)]
    pub config_file: Text,
    /// A folder to put first on each job's `PATH`.
    #[n(5)]
    pub commands: Option<Text>,
    #[n(6)]
    pub kill_wait: Duration,
    /// Whether output files are appended to unless the job says otherwise.
    #[n(7)]
    pub append: bool,
    /// A job takes over its submitter's niceness, but no less than this. `None`: it keeps the daemon's.
    #[n(8)]
    pub least_niceness: Option<i32>,
    #[n(9)]
    pub mpi: sluice_mpi::Site,
    /// `None`: nothing is bound.
    #[n(10)]
    pub binder: Option<Binder>,
    #[n(11)]
    pub tmp_fs: Text,
    #[n(12)]
    pub task_scripts: TaskScripts,
    /// `UnkillableStepTimeout`.
    #[n(13)]
    pub kill_patience: Duration,
    #[n(14)]
    pub gathering: Option<Gathering>,
    #[n(20)]
    pub oom_kill_step: bool,
    /// In the default topology.
    #[cbor(n(30), default)]
    pub address: sluice_model::TopologyAddress,
    #[n(21)]
    pub devices: Devices,
    /// `GpuFreqDef`.
    #[n(22)]
    pub default_gpu_clocks: Option<GpuClocks>,
    #[n(40)]
    pub plugstack: Plugstack,
    #[n(41)]
    pub uses_pam: bool,
    #[n(42)]
    pub oci: Option<sluice_model::OciRuntime>,
    /// For jobs that do not say. `None`: nothing takes profiles.
    #[n(43)]
    pub profile: Option<sluice_model::grammar::Profile>,
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct Plugstack {
    #[n(0)]
    pub file: Text,
    /// `PluginDir`
    #[n(1)]
    pub folders: String,
}

impl Plugstack {
    pub fn load(&self, context: sluice_spank::Context) -> Result<Option<sluice_spank::Stack>, String> {
        sluice_spank::Stack::load(self.file.as_path(), &self.folders, context)
    }
}
