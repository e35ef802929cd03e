//! Between a command and a node: the launch of a step's tasks, their input and output, and questions about the node.
//!
//! The two ends of a step's traffic are `srun` and the supervisor. Each numbers what it sends and keeps it until the
//! other has acknowledged it, so `slurmd`, which only relays, can be restarted at any moment. In a wide step
//! one connection serves several nodes, so each message is tagged with the position of its node.

use minicbor::{Decode, Encode};

use super::SignedGrant;
use super::binding::BindRequest;
use super::broadcast::Delivery;
use super::x11::X11Nodes;
use crate::grammar::{Signal, TaskSet};
use crate::{
    EndCause, Environment, Exit, Inherited, JobId, Machine, Name, OpenMode, Shared, StepId, Text, Timestamp, Uid, Usage,
};

/// The first message on a connection to `slurmd`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum NodeRequest {
    /// Starts the tasks, unless they are running already, and attaches to them from the start of their output.
    #[n(0)]
    Launch {
        #[n(0)]
        grant: Tagged<SignedGrant>,
        #[n(1)]
        tasks: Shared<TaskLaunch>,
        /// The connection is also that of so many nodes that follow this one in the layout.
        #[n(2)]
        relayed: u32,
        /// The most connections that a relay makes.
        #[n(3)]
        width: u32,
    },
    /// Takes the place of a broken connection, on which so many events had arrived.
    #[n(1)]
    Resume {
        #[n(0)]
        step: Tagged<StepId>,
        #[n(1)]
        received: u64,
    },
    /// Answered by a `NodeReport`.
    #[n(2)]
    Inspect,
    /// `sattach`. From here on the connection carries `GuestInput` and `ToGuest`.
    #[n(3)]
    Join(#[n(0)] StepId),
    /// `sbcast`, for a job or a step, or with no grant for an administrator. The messages of `broadcast` follow.
    #[n(4)]
    Broadcast(#[n(0)] Option<SignedGrant>),
    /// `sstat`. Answered by a `Measurement`, or by none if the step does not run here.
    #[n(10)]
    Measure(#[n(0)] StepId),
    /// `pam_slurm_adopt`, from root. Answered by an `Adoption`.
    #[n(220)]
    Adopt(#[n(0)] Box<Login>),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Login {
    #[n(0)]
    pub user: Shared<crate::User>,
    /// The process whose descendants the session will be.
    #[n(1)]
    pub pid: i32,
    /// Among several jobs.
    #[n(2)]
    pub takes_newest: bool,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Adoption {
    /// With the file of the job's mount namespace.
    #[n(0)]
    Adopted(#[n(0)] JobId, #[n(1)] Option<Text>),
    #[n(1)]
    NoJob,
    #[n(2)]
    SeveralJobs,
    #[n(3)]
    Failed(#[n(0)] Text),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct TaskLaunch {
    #[n(0)]
    pub programs: Programs,
    #[n(1)]
    pub environment: Environment,
    #[n(2)]
    pub work_dir: Text,
    #[n(3)]
    pub inherited: Inherited,
    #[n(4)]
    pub stdin: Route,
    #[n(5)]
    pub stdout: Route,
    #[n(6)]
    pub stderr: Route,
    #[n(7)]
    pub open_mode: OpenMode,
    #[n(8)]
    pub label: bool,
    #[n(9)]
    pub unbuffered: bool,
    /// For `%x` in file names.
    #[n(10)]
    pub job_name: Text,
    /// For `%A` and `%a`.
    #[n(11)]
    pub array_task: Option<(JobId, u32)>,
    #[n(12)]
    pub placement: Placement,
    /// Rank 0 gets a terminal of this size as its three streams.
    #[n(13)]
    pub terminal: Option<WindowSize>,
    #[n(14)]
    pub life: TaskLife,
    /// The name of the protocol.
    #[n(15)]
    pub mpi: Option<Name>,
    #[n(16)]
    pub binding: BindRequest,
    /// `--bcast`.
    #[n(17)]
    pub delivery: Option<Delivery>,
    /// The tasks on these of the step's nodes get a display.
    #[n(18)]
    pub x11: Option<X11Nodes>,
    #[cbor(n(30), default)]
    pub scripts: TaskScripts,
    /// `--acctg-freq`, in seconds.
    #[n(31)]
    pub sampling_interval: Option<u32>,
    #[cbor(n(25), default)]
    pub oom_kill_step: bool,
    /// The absolute path of an OCI bundle.
    #[n(220)]
    pub container: Option<Text>,
    #[n(221)]
    pub profile: Option<crate::grammar::Profile>,
}

/// The programs that run before and after each task.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct TaskScripts {
    #[n(0)]
    pub prolog: Option<Text>,
    #[n(1)]
    pub epilog: Option<Text>,
}

/// Each command has the program first.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Programs {
    #[n(0)]
    Same(#[n(0)] Vec<Text>),
    /// `--multi-prog`.
    #[n(1)]
    ByRank(#[n(0)] Vec<Vec<Text>>),
}

impl Programs {
    pub fn of(&self, rank: u32) -> &[Text] {
        match self {
            Self::Same(command) => command,
            Self::ByRank(commands) => commands.get(rank as usize).map_or(&[], Vec::as_slice),
        }
    }
}

/// Where a grant's tasks stand among those of all components of the step. Messages count within the grant; only what
/// the user sees runs on across components.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Placement {
    #[n(0)]
    pub ranks_before: u32,
    #[n(1)]
    pub nodes_before: u32,
    #[n(2)]
    pub all_tasks: u64,
    #[n(3)]
    pub all_nodes: u32,
}

impl Placement {
    pub fn rank(self, within_grant: u32) -> u32 {
        self.ranks_before.saturating_add(within_grant)
    }

    pub fn node(self, position: u32) -> u32 {
        self.nodes_before.saturating_add(position)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct WindowSize {
    #[n(0)]
    pub rows: u16,
    #[n(1)]
    pub columns: u16,
}

/// What a task lasts as long as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum TaskLife {
    #[default]
    #[n(0)]
    FirstProcess,
    /// `--wait-for-children`.
    #[n(1)]
    AllProcesses,
    /// The same with `--kill-on-bad-exit`: the failure of its first process ends it.
    #[n(2)]
    AllUnlessFailed,
}

/// Where one of the tasks' standard streams leads.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Route {
    /// To or from `srun`.
    #[n(0)]
    Client,
    /// The same for this rank, and nowhere for the others.
    #[n(1)]
    ClientForTask(#[n(0)] u32),
    #[n(2)]
    Nowhere,
    /// A pattern for files on the tasks' own nodes.
    #[n(3)]
    Files(#[n(0)] Text),
}

impl Route {
    pub fn reaches_client(&self, rank: u32) -> bool {
        *self == Self::Client || *self == Self::ClientForTask(rank)
    }
}

/// A message, with the position in the step's layout of the node that it is for or from.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Tagged<T>(#[n(0)] pub u32, #[n(1)] pub T);

/// The streams from `srun` to a node. None of them waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Inlet {
    #[n(0)]
    Tasks,
    #[n(1)]
    Mpi,
    #[n(2)]
    X11,
}

impl Inlet {
    /// In the order of their values.
    pub const ALL: [Self; 3] = [Self::Tasks, Self::Mpi, Self::X11];
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum ToTasks {
    /// Numbered from zero in each inlet. An empty piece is the end of the input.
    #[n(0)]
    Input(#[n(2)] Inlet, #[n(0)] u64, #[n(1)] Text),
    /// So many events have been dealt with.
    #[n(1)]
    Acknowledge(#[n(0)] u64),
    #[n(2)]
    Signal(#[n(0)] Signal),
    #[n(3)]
    End(#[n(0)] EndCause),
    #[n(4)]
    Resize(#[n(0)] WindowSize),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum FromTasks {
    /// Numbered from zero.
    #[n(0)]
    Event(#[n(0)] u64, #[n(1)] TaskEvent),
    /// So many pieces of input have been dealt with.
    #[n(1)]
    Acknowledge(#[n(1)] Inlet, #[n(0)] u64),
    /// The step does not run on this node, or no longer, for this reason.
    #[n(2)]
    Refused(#[n(0)] Text),
    /// From a relay that has lost its way to this node. The client has to make a connection of its own.
    #[n(3)]
    Unrelayed,
}

/// The next may be sent after `ToGuest::InputTaken`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct GuestInput {
    /// `None`: for every task.
    #[n(0)]
    pub rank: Option<u32>,
    /// An empty piece is the end of the input.
    #[n(1)]
    pub bytes: Text,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum ToGuest {
    /// The recent ones first, each with its number among the node's events.
    #[n(0)]
    Event(#[n(1)] u64, #[n(0)] TaskEvent),
    #[n(1)]
    InputTaken,
    /// So many bytes of output were left out here, since the guest did not keep up.
    #[n(2)]
    Skipped(#[n(0)] u64),
    #[n(3)]
    Refused(#[n(0)] Text),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum TaskEvent {
    /// Whole lines of one rank, unless they are very long or the step is unbuffered.
    #[n(0)]
    Output(#[n(0)] u32, #[n(1)] Stream, #[n(2)] Text),
    /// A line of the supervisor's own, for the tasks' standard error.
    #[n(1)]
    Remark(#[n(0)] Text),
    #[n(2)]
    Ended(#[n(0)] TaskSet, #[n(1)] TaskEnd),
    /// The controller has ordered the step's end.
    #[n(3)]
    Aborted,
    /// The last event.
    #[n(4)]
    Finished,
    /// From the node's MPI helper to the hub.
    #[n(5)]
    Mpi(#[n(0)] Text),
    /// From the node's display to the user's.
    #[n(6)]
    X11(#[n(0)] Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Stream {
    #[n(0)]
    Out,
    #[n(1)]
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub enum TaskEnd {
    #[n(0)]
    Exited(#[n(0)] Exit),
    #[n(1)]
    DumpedCore(#[n(0)] Signal),
    #[n(2)]
    NotLaunched(#[n(0)] Text),
    /// Not launched, since it cannot be bound as asked.
    #[n(3)]
    Unbindable(#[n(0)] Text),
}

/// The reason with which a node refuses the tasks that waited for its prolog.
pub const PROLOG_FAILED: &str = "Job prolog failed";

impl TaskEnd {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Exited(exit) => *exit,
            Self::DumpedCore(signal) => Exit::Signal(*signal),
            Self::NotLaunched(_) => Exit::Code(1),
            Self::Unbindable(_) => Exit::Code(192),
        }
    }
}

/// A running step on one node.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Measurement {
    #[n(0)]
    pub usage: Usage,
    #[n(1)]
    pub pids: Vec<i32>,
}

/// What a `slurmd` says of itself.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct NodeReport {
    #[n(0)]
    pub node: Name,
    #[n(1)]
    pub machine: Machine,
    #[n(2)]
    pub pid: u32,
    /// As `SlurmdDebug` counts: 3 is `info`.
    #[n(3)]
    pub log_level: u8,
    #[n(4)]
    pub log_file: Option<Text>,
    #[n(5)]
    pub last_order: Option<Timestamp>,
    /// The asker's own; for root and `SlurmUser`, all.
    #[n(6)]
    pub steps: Vec<RunningStep>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct RunningStep {
    #[n(0)]
    pub id: StepId,
    #[n(1)]
    pub owner: Uid,
    /// Every process of the step descends from this one.
    #[n(2)]
    pub supervisor: i32,
    /// The rank and the pid of each task, in the order of their local ids.
    #[n(3)]
    pub tasks: Vec<(u32, i32)>,
}
