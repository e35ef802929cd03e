//! Between a command and a node: the launch of a step's tasks, their input and output, and questions about the node.

mod inspection;
mod login;
mod traffic;

use minicbor::{Decode, Encode};

pub use self::inspection::*;
pub use self::login::*;
pub use self::traffic::*;
use super::SignedGrant;
use super::binding::BindRequest;
use super::broadcast::Delivery;
use super::x11::X11Nodes;
use crate::{Environment, Inherited, JobId, Name, OpenMode, Shared, StepId, Text};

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
