//! Everything that `srun` has decided about a step by the time the controller has granted it.

use std::time::Duration;

use sluice_config::Settings;
use sluice_model::message::binding::BindRequest;
use sluice_model::message::broadcast::Delivery;
use sluice_model::message::launch::{Programs, TaskScripts};
use sluice_model::message::{NodeAddress, SignedGrant};
use sluice_model::{Environment, Inherited, JobId, OpenMode, Text};

use crate::x11::Forwarding;

pub struct StepPlan {
    pub settings: Settings,
    /// At least one. Ranks, labels and node ids run on from each to the next.
    pub components: Vec<Component>,
    pub options: StepOptions,
}

/// The tasks of one grant.
pub struct Component {
    pub grant: SignedGrant,
    pub addresses: Vec<NodeAddress>,
    pub programs: Programs,
    /// What `--export` lets through, with the variables of the job and of the options. Those of the step's layout
    /// and of each task are added to it.
    pub environment: Environment,
    /// Absolute.
    pub work_dir: Text,
    pub inherited: Inherited,
    /// For `%x` in file names.
    pub job_name: Text,
    /// The array's id and the index, for `%A` and `%a`.
    pub array_task: Option<(JobId, u32)>,
    pub options: TaskOptions,
}

/// The options of one component. Where one is `None`, slurm.conf or Slurm's default decides.
#[derive(Clone, Debug, Default)]
pub struct TaskOptions {
    /// `-i` as typed: `all`, `none`, a rank or a file name pattern. So are the next two.
    pub input: Option<Text>,
    pub output: Option<Text>,
    pub error: Option<Text>,
    pub open_mode: Option<OpenMode>,
    pub label: bool,
    pub unbuffered: bool,
    /// `-E`: the counts of nodes and tasks in the environment stay as they are.
    pub preserve_env: bool,
    pub wait_for_children: bool,
    pub binding: BindRequest,
    /// `--bcast`: the copy of the program that the tasks run.
    pub delivery: Option<Delivery>,
    pub scripts: TaskScripts,
    /// `--acctg-freq`, in seconds.
    pub sampling_interval: Option<u32>,
    pub container: Option<Text>,
    pub profile: Option<sluice_model::grammar::Profile>,
}

/// The options of the step as a whole. Where a value is `None`, slurm.conf decides.
#[derive(Clone, Debug, Default)]
pub struct StepOptions {
    pub kill_on_bad_exit: Option<bool>,
    pub oom_kill_step: Option<bool>,
    /// `-W`. Zero waits for every task.
    pub wait: Option<Duration>,
    pub tree_width: Option<u32>,
    /// `-k`: the other tasks go on when a node fails.
    pub no_kill: bool,
    /// `-Q`: print only errors.
    pub quiet: bool,
    /// `-v`: report the tasks that succeed too.
    pub verbose: bool,
    pub interrupt: Interrupt,
    /// `--pty`, if it is given.
    pub terminal: Option<Terminal>,
    /// The protocol to serve, if any.
    pub mpi: Option<sluice_mpi::Protocol>,
    /// `--x11`, if it is given.
    pub x11: Option<Forwarding>,
}

impl StepPlan {
    pub(super) fn kills_on_oom(&self) -> bool {
        self.options.oom_kill_step.unwrap_or(self.settings.launching.oom_kill_step)
    }

    pub(super) fn kills_on_bad_exit(&self) -> bool {
        self.options.kill_on_bad_exit.unwrap_or(self.settings.kill_on_bad_exit)
    }
}

/// Where the user's terminal is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminal {
    /// On the standard streams.
    Standard,
    Descriptor(u32),
}

/// What one Ctrl-C does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interrupt {
    /// It lists the tasks, and a second one within a second ends them.
    #[default]
    Status,
    /// `-X`: it goes to the tasks.
    Forward,
    /// `--quit-on-interrupt`: it ends them.
    Quit,
}
