//! How a job stands, and how it ended.

use std::fmt;

use minicbor::{Decode, Encode};

use crate::grammar::Signal;
use crate::{Timestamp, Uid};

macro_rules! job_states {
    ($($tag:literal $state:ident $name:literal $code:literal;)*) => {
        /// Every state that Slurm has a name for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
        #[cbor(index_only)]
        pub enum JobState {
            $(#[n($tag)] $state,)*
        }

        impl JobState {
            pub const ALL: &[Self] = &[$(Self::$state,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$state => $name,)* }
            }

            pub fn code(self) -> &'static str {
                match self { $(Self::$state => $code,)* }
            }
        }
    };
}

job_states! {
    0 Pending "PENDING" "PD";
    1 Running "RUNNING" "R";
    2 Suspended "SUSPENDED" "S";
    3 Completed "COMPLETED" "CD";
    4 Cancelled "CANCELLED" "CA";
    5 Failed "FAILED" "F";
    6 Timeout "TIMEOUT" "TO";
    7 NodeFail "NODE_FAIL" "NF";
    8 Preempted "PREEMPTED" "PR";
    9 BootFail "BOOT_FAIL" "BF";
    10 Deadline "DEADLINE" "DL";
    11 OutOfMemory "OUT_OF_MEMORY" "OOM";
    12 Completing "COMPLETING" "CG";
    13 Configuring "CONFIGURING" "CF";
    14 Resizing "RESIZING" "RS";
    15 ReservationDeleted "RESV_DEL_HOLD" "RD";
    16 Requeued "REQUEUED" "RQ";
    17 RequeueFederated "REQUEUE_FED" "RF";
    18 RequeueHold "REQUEUE_HOLD" "RH";
    19 Revoked "REVOKED" "RV";
    20 Signaling "SIGNALING" "SI";
    21 SpecialExit "SPECIAL_EXIT" "SE";
    22 StageOut "STAGE_OUT" "SO";
    23 Stopped "STOPPED" "ST";
}

impl JobState {
    /// By name or code, in any case.
    pub fn named(word: &str) -> Option<Self> {
        let is_named =
            |state: &Self| word.eq_ignore_ascii_case(state.name()) || word.eq_ignore_ascii_case(state.code());
        Self::ALL.iter().copied().find(is_named)
    }
}

/// Why a job is kept from starting until someone releases it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum Hold {
    #[n(0)]
    User,
    /// Only an operator may release it.
    #[n(1)]
    Admin,
    #[n(2)]
    Requeued,
    #[n(3)]
    SpecialExit,
    #[n(4)]
    NoLoginEnvironment,
    /// `SpecialExit` by `scontrol requeuehold`, rather than by the script's exit code.
    #[n(5)]
    RequeuedAsSpecialExit,
    /// A node's `Prolog` failed.
    #[n(6)]
    LaunchFailed,
    /// Its last reservation has gone: `JobRequest::lost_reservation`.
    #[n(20)]
    ReservationDeleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
#[cbor(map)]
pub struct Ending {
    #[n(0)]
    pub outcome: Outcome,
    #[n(1)]
    pub at: Timestamp,
    /// How the script or the allocation's command ended, once that is known.
    #[n(2)]
    pub exit: Option<Exit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Outcome {
    #[n(0)]
    Completed,
    #[n(1)]
    Failed,
    #[n(2)]
    Cancelled(#[n(0)] Uid),
    #[n(3)]
    TimeLimit,
    #[n(4)]
    NodeFailure,
    #[n(5)]
    Deadline,
    #[n(6)]
    DependencyNeverSatisfied,
    /// The `srun` or `salloc` went away.
    #[n(7)]
    Abandoned,
    /// The job is pending again once its nodes are clear.
    #[n(8)]
    Requeued,
    #[n(20)]
    Preempted,
    #[n(9)]
    OutOfMemory,
}

impl Outcome {
    pub fn state(self) -> JobState {
        match self {
            Self::Completed => JobState::Completed,
            Self::Failed => JobState::Failed,
            Self::Cancelled(_) | Self::DependencyNeverSatisfied | Self::Abandoned => JobState::Cancelled,
            Self::TimeLimit => JobState::Timeout,
            Self::NodeFailure => JobState::NodeFail,
            Self::Deadline => JobState::Deadline,
            Self::Requeued => JobState::Requeued,
            Self::Preempted => JobState::Preempted,
            Self::OutOfMemory => JobState::OutOfMemory,
        }
    }
}

/// How a process ended. A signal orders above every code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub enum Exit {
    #[n(0)]
    Code(#[n(0)] u8),
    #[n(1)]
    Signal(#[n(0)] Signal),
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);
    /// Slurm's number, which no real signal has.
    pub const OUT_OF_MEMORY: Self = Self::Signal(Signal(125));

    /// As `waitpid` gives it.
    pub fn wait_status(self) -> i32 {
        match self {
            Self::Code(code) => i32::from(code) << 8,
            Self::Signal(signal) => signal.0,
        }
    }

    /// As a shell reports it.
    pub fn shell_status(self) -> u8 {
        match self {
            Self::OUT_OF_MEMORY => 1,
            Self::Code(code) => code,
            Self::Signal(signal) => u8::try_from(signal.0.saturating_add(128)).unwrap_or(u8::MAX),
        }
    }
}

/// `CODE:SIGNAL`.
impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "{code}:0"),
            Self::Signal(signal) => write!(f, "0:{}", signal.0),
        }
    }
}
