//! Between a node and the controller. Each message names its run, and is safe to deliver twice.
//!
//! A node keeps word of every step that it started until it is told to `Forget` it, which the controller does only
//! after committing the step's end. So a batch script that a node of the same incarnation does not hold has never
//! run there, and the controller can order its launch again.

use minicbor::{Decode, Encode};

use super::SignalTarget;
use crate::grammar::Signal;
use crate::{
    Array, EndCause, Environment, Epoch, Exit, Job, Load, Machine, Name, NodeShare, Nonce, RunId, Shared, StepId, Text,
    Usage, User,
};

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Registration {
    #[n(0)]
    pub node: Name,
    /// Changes when the machine reboots or loses its spool folder: whenever the node may have forgotten a step.
    #[n(1)]
    pub incarnation: Nonce,
    #[n(2)]
    pub machine: Machine,
    #[n(3)]
    pub load: Load,
    /// Every step that the node holds, ended or not. It then reports each ended one again.
    #[n(4)]
    pub steps: Vec<StepId>,
    #[n(5)]
    pub unkillable: Option<Unkillable>,
    #[cbor(n(120), default)]
    pub introduction: super::Introduction,
    /// That from which it reaches the controller, if slurm.conf may not know it.
    #[n(140)]
    pub address: Option<Name>,
    #[n(141)]
    pub host_name: Option<Name>,
}

/// A process that has outlived `SIGKILL` for `UnkillableStepTimeout`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Unkillable {
    #[n(0)]
    pub step: StepId,
    #[n(1)]
    pub pid: i32,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Report {
    /// Sent every third of `SlurmdTimeout`, and at least every 30 seconds.
    #[n(0)]
    Heartbeat(#[n(0)] Load),
    /// None of the step's processes is left on this node, but for unkillable ones.
    #[n(1)]
    StepEnded(#[n(0)] StepId, #[n(1)] StepOutcome, #[n(2)] Option<Shared<Usage>>),
    /// The answer to every `EndRun`, once no process of the run is left and each of its steps has been reported.
    #[n(2)]
    Cleared(#[n(0)] RunId),
    /// One of the node's unkillable processes, or that it has none any more. It comes before the end of their step.
    #[n(3)]
    Unkillable(#[n(0)] Option<Unkillable>),
    /// Answered by `CheckHealth` if the node is in a state for that.
    #[n(4)]
    HealthCheckDue,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum StepOutcome {
    /// The worst exit among the tasks on this node.
    #[n(0)]
    Exited(#[n(0)] Exit),
    /// The script was not started, for want of the user's login environment.
    #[n(1)]
    NoLoginEnvironment,
    /// The step was not started, through no fault of the job's.
    #[n(2)]
    NodeFault(#[n(0)] Text),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Order {
    /// The first order on a connection. Only runs that are begun after it are open on the node.
    #[n(0)]
    Welcome {
        #[n(0)]
        epoch: Epoch,
        #[cbor(n(1), with = "minicbor::bytes")]
        grant_key: Vec<u8>,
    },
    /// The registration was refused, for this reason.
    #[n(1)]
    Unwelcome(#[n(0)] Text),
    /// Opens the run for steps. `steps_over` has the numbers of those that must not start again.
    #[n(2)]
    BeginRun {
        #[n(0)]
        run: RunId,
        #[n(1)]
        steps_over: crate::grammar::TaskSet,
        /// Steps wait for another `BeginRun`, which comes when the node's prolog has succeeded.
        #[cbor(n(2), default)]
        awaits_prolog: bool,
        /// What the job has of this node.
        #[cbor(n(3), default)]
        share: NodeShare,
        #[n(4)]
        owner: Option<crate::Uid>,
    },
    /// Starts the script, unless the node holds that step already.
    #[n(3)]
    Launch(#[n(0)] BatchLaunch, #[n(1)] BatchProgram),
    #[n(4)]
    Signal(#[n(0)] RunId, #[n(1)] Signal, #[n(2)] SignalTarget),
    #[n(5)]
    Suspend(#[n(0)] RunId),
    /// Does nothing to a run that is not suspended.
    #[n(6)]
    Resume(#[n(0)] RunId),
    /// A line for the batch script's standard error.
    #[n(7)]
    Notify(#[n(0)] RunId, #[n(1)] Text),
    /// Answered by `StepEnded`, even if the step never started here; then it never may.
    #[n(8)]
    EndStep(#[n(0)] StepId, #[n(1)] EndCause),
    /// Closes the run and ends its steps.
    #[n(9)]
    EndRun(#[n(0)] RunId, #[n(1)] EndCause),
    /// The step's end is committed.
    #[n(10)]
    Forget(#[n(0)] StepId),
    #[n(11)]
    Shutdown,
    /// The answer to a heartbeat, by which a node notices a controller that has gone silent.
    #[n(12)]
    Alive,
    /// Where there are backups, the leader sends it when it has had nothing to say for a second.
    #[n(110)]
    Pulse,
    /// Runs the `Prolog` or the `Epilog` as a step that nothing ends, unless the node holds that step already.
    #[n(13)]
    RunScripts(#[n(0)] Shared<ScriptLaunch>),
    #[n(14)]
    CheckHealth,
    /// Read the files again, before the next order.
    #[n(120)]
    Reconfigure,
    #[n(121)]
    Tune(#[n(0)] super::Tuning),
    /// The dynamic node was deleted. It does not offer itself again until it has reread its files.
    #[n(122)]
    Dismissed,
    /// Runs `RebootProgram`, unless the daemon has for an order of this time.
    #[n(140)]
    Reboot(#[n(0)] crate::Timestamp),
    /// The same after the programs of `helpers.conf`. Without a reboot, the node registers anew.
    #[n(220)]
    SwitchFeatures(#[n(0)] crate::FeatureSwitch),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct ScriptLaunch {
    /// Its number is `Prolog` or `Epilog`.
    #[n(0)]
    pub step: StepId,
    /// The job's. The scripts run as `SlurmdUser`.
    #[n(1)]
    pub owner: Shared<User>,
    #[n(2)]
    pub share: NodeShare,
    /// Those that are the same on each node.
    #[n(3)]
    pub variables: Shared<Environment>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct BatchLaunch {
    /// Running.
    #[n(0)]
    pub job: Shared<Job>,
    #[n(1)]
    pub array: Option<Array>,
    /// Of a heterogeneous job: every component that runs, this one included.
    #[n(2)]
    pub components: Vec<Shared<Job>>,
}

/// The part of a launch that the core does not hold.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct BatchProgram {
    #[n(0)]
    pub script: Text,
    /// `NAME=value` entries, each ended by a zero byte.
    #[n(1)]
    pub environment: Text,
    /// The owner, with the groups that they are in now.
    #[n(2)]
    pub user: Shared<User>,
}
