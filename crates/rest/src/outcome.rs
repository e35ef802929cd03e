//! A job's state and exit code, which both halves of the API show.

use sluice_model::{Exit, Job, JobState, Outcome, Phase};

use crate::shape::{Amount, Table, Vocabulary, object, words};

words!(pub StateWord:
    PENDING, RUNNING, SUSPENDED, COMPLETED, CANCELLED, FAILED, TIMEOUT, NODE_FAIL, PREEMPTED, BOOT_FAIL, DEADLINE,
    OUT_OF_MEMORY, LAUNCH_FAILED, REQUEUED, REQUEUE_HOLD, SPECIAL_EXIT, RESIZING, CONFIGURING, COMPLETING, STOPPED,
    RECONFIG_FAIL, POWER_UP_NODE, REVOKED, REQUEUE_FED, RESV_DEL_HOLD, SIGNALING, STAGE_OUT,
);

impl StateWord {
    /// The basic state, and then the flag that the commands show in its place.
    pub fn of_job(job: &Job) -> Vec<Self> {
        let state = job.state();
        let basic = match (&job.phase, state) {
            (Phase::Completing(_, ending), _) if ending.outcome != Outcome::Requeued => ending.outcome.state(),
            (Phase::Pending | Phase::Completing(..), _) => JobState::Pending,
            (_, JobState::Configuring | JobState::Stopped) => JobState::Running,
            _ => state,
        };
        let flag = (state != basic).then_some(state);
        [basic].into_iter().chain(flag).filter_map(|state| Self::named(state.name())).collect()
    }

    /// `None` for a flag that the commands have no name for.
    pub fn state(self) -> Option<JobState> {
        JobState::ALL.iter().copied().find(|state| Self::named(state.name()) == Some(self))
    }
}

words!(ExitWord: INVALID, PENDING, SUCCESS, ERROR, SIGNALED, CORE_DUMPED);

/// `None` while it is not known.
pub struct ExitView(pub Option<Exit>);

object!(shows ExitView, "process_exit_code_verbose", "How a process ended.", exit_fields);

fn exit_fields(t: &mut Table<ExitView>) {
    t.shows("status", "The kind of ending", |it| {
        vec![match it.0 {
            None => ExitWord::PENDING,
            Some(Exit::SUCCESS) => ExitWord::SUCCESS,
            Some(Exit::Code(_)) => ExitWord::ERROR,
            Some(Exit::Signal(_)) => ExitWord::SIGNALED,
        }]
    });
    t.shows("return_code", "The exit code, unless a signal ended it", |it| match it.0 {
        Some(Exit::Code(code)) => Amount::Is(u32::from(code)),
        _ => Amount::Unset,
    });
    t.shows("signal/id", "The number of the signal that ended it", |it| match it.0 {
        Some(Exit::Signal(signal)) => u16::try_from(signal.0).ok().into(),
        _ => Amount::Unset,
    });
    t.shows("signal/name", "The name of that signal", |it| match it.0 {
        Some(Exit::Signal(signal)) => Some(signal.to_string()),
        _ => None,
    });
}
