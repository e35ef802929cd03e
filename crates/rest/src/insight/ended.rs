//! Why a job ended.

use std::time::Duration;

use sluice_model::accounting::StepRecord;
use sluice_model::grammar::{Signal, TimeLimit};
use sluice_model::message::JobView;
use sluice_model::prose::{size, span};
use sluice_model::{Exit, JobState, Measure, Name, Outcome, StepNumber, Timestamp, Uid};

use super::why::End;
use super::{Footprint, code_and_signal};
use crate::people::user_name;
use crate::slurmdb::history::FoundJob;

/// Slurm's signal for a script that could not be started.
const NOT_LAUNCHED: Signal = Signal(53);
const MOST_STEPS: usize = 3;

/// From the history, or else from the controller.
pub(super) struct Facts<'a> {
    state: JobState,
    at: Timestamp,
    exit: Option<Exit>,
    owner: Uid,
    cancelled_by: Option<Uid>,
    /// The history does not tell all outcomes apart.
    pub outcome: Option<Outcome>,
    /// For how long, and where.
    ran: Option<(Duration, String)>,
    time_limit: Option<TimeLimit>,
    failed_node: Option<Name>,
    bytes_per_node: u64,
    steps: &'a [StepRecord],
    peak_bytes: u64,
}

fn words_for_signal(signal: Signal) -> String {
    format!("signal {} ({})", signal.0, signal.description())
}

fn words_for_exit(exit: Exit) -> String {
    match exit {
        Exit::OUT_OF_MEMORY => "ran out of memory".into(),
        Exit::Signal(NOT_LAUNCHED) => "could not be started; most often its output file could not be opened".into(),
        Exit::Signal(signal) => format!("was killed by {}", words_for_signal(signal)),
        Exit::Code(126) => "exited with code 126, which a shell gives for a file that it cannot run".into(),
        Exit::Code(127) => "exited with code 127, which a shell gives for a command that it cannot find".into(),
        Exit::Code(code @ 129..=159) => {
            let signal = words_for_signal(Signal(i32::from(code) - 128));
            format!("exited with code {code}, which a shell gives for a command that got {signal}")
        }
        Exit::Code(code) => format!("exited with code {code}"),
    }
}

impl<'a> Facts<'a> {
    pub fn of_record(found: &'a FoundJob) -> Option<Self> {
        let (job, end, given) = (&found.job, found.job.end?, Footprint::of(found));
        Some(Self {
            state: end.state,
            at: end.at,
            exit: end.exit,
            owner: job.uid,
            cancelled_by: end.cancelled_by,
            outcome: (job.run.is_none() && job.reason.as_ref().is_some_and(|it| &**it == b"DependencyNeverSatisfied"))
                .then_some(Outcome::DependencyNeverSatisfied),
            ran: job.run.as_ref().map(|run| (given.wall_time, run.nodes.to_string())),
            time_limit: job.time_limit,
            failed_node: job.run.as_ref().and_then(|run| run.failed_node.clone()),
            bytes_per_node: (given.megabytes / given.nodes).saturating_mul(1 << 20),
            steps: &found.steps,
            peak_bytes: given.peak_bytes_per_node,
        })
    }

    pub fn of_view(view: &JobView) -> Option<Self> {
        let (ending, run) = (view.job.ending()?, view.job.run());
        let megabytes = run.and_then(|run| run.allocation.nodes.first()).map_or(0, |share| share.memory.0);
        Some(Self {
            state: ending.outcome.state(),
            at: ending.at,
            exit: ending.exit,
            owner: view.job.owner().uid,
            cancelled_by: if let Outcome::Cancelled(by) = ending.outcome { Some(by) } else { None },
            outcome: Some(ending.outcome),
            ran: run.map(|run| (run.time_used(ending.at), run.allocation.host_list().to_string())),
            time_limit: Some(view.time_limit),
            failed_node: run.and_then(|run| run.trail.failed_node.clone()),
            bytes_per_node: megabytes.saturating_mul(1 << 20),
            steps: &[],
            peak_bytes: 0,
        })
    }

    fn canceller(&self) -> Option<String> {
        self.cancelled_by.map(|uid| user_name(uid).map_or_else(|| format!("uid {uid}"), |name| name.to_string()))
    }

    pub fn end(&self) -> End {
        let (exit_code, signal) = code_and_signal(self.exit);
        End {
            time: self.at.seconds(),
            exit_code,
            signal,
            cancelled_by: self.canceller(),
            failed_node: self.failed_node.as_ref().map(ToString::to_string),
            memory_limit_bytes: Some(self.bytes_per_node).filter(|bytes| *bytes > 0),
            memory_peak_bytes: Some(self.peak_bytes).filter(|bytes| *bytes > 0),
        }
    }

    /// The first is the cause.
    pub fn sentences(&self) -> Vec<String> {
        let ago = span(Timestamp::now().since(self.at));
        let course = match &self.ran {
            Some((time, nodes)) => format!("It ran for {} on {nodes}, and ended {ago} ago.", span(*time)),
            None => format!("It never started, and ended {ago} ago."),
        };
        [self.cause()]
            .into_iter()
            .chain(self.words_for_memory())
            .chain(self.words_for_steps())
            .chain([course])
            .collect()
    }

    fn cause(&self) -> String {
        match (self.state, self.outcome, self.canceller()) {
            (JobState::Completed, ..) => "It completed, with exit code 0.".into(),
            (JobState::Failed, ..) => {
                self.exit.map_or("It failed.".into(), |exit| format!("It {}.", words_for_exit(exit)))
            }
            (JobState::OutOfMemory, ..) => "It ran out of memory, and was killed.".into(),
            (JobState::Timeout, ..) => match self.time_limit.zip(self.ran.as_ref()) {
                Some((limit, (time, _))) if limit.duration().is_some_and(|it| *time + Duration::from_mins(1) >= it) => {
                    format!("It reached its time limit of {limit}.")
                }
                _ => "Its time was up: by its partition's limit, its reservation's end, or a limit on minutes.".into(),
            },
            (JobState::NodeFail, ..) => match (&self.failed_node, &self.ran) {
                (Some(node), _) => format!("Its node {node} failed; `sluice why {node}` says how that is now."),
                (None, Some(_)) => "One of its nodes failed.".into(),
                (None, None) => "Its partition was removed while it waited.".into(),
            },
            (JobState::Cancelled, _, Some(name)) if self.cancelled_by == Some(self.owner) => {
                format!("Its owner, {name}, cancelled it.")
            }
            (JobState::Cancelled, _, Some(name)) => format!("It was cancelled by {name}."),
            (JobState::Cancelled, Some(Outcome::DependencyNeverSatisfied), _) => {
                "It was cancelled, as a dependency had failed.".into()
            }
            (JobState::Cancelled, Some(Outcome::Abandoned), _) => {
                "It was cancelled, as its srun or salloc had gone away.".into()
            }
            (JobState::Cancelled, ..) => {
                "The controller cancelled it, for a failed dependency or a lost srun or salloc.".into()
            }
            (JobState::Preempted, ..) => "It was preempted for a job of a higher partition or QOS.".into(),
            (JobState::Deadline, ..) => "It could no longer end by its --deadline.".into(),
            (JobState::BootFail, ..) => "One of its nodes did not boot.".into(),
            (state, ..) => format!("It ended as {}.", state.name()),
        }
    }

    fn words_for_memory(&self) -> Option<String> {
        let is_out = |state| state == JobState::OutOfMemory;
        let was_killed = matches!(self.exit, Some(Exit::Signal(Signal::KILL) | Exit::Code(137)));
        let matters =
            is_out(self.state) || was_killed || self.steps.iter().filter_map(|it| it.end).any(|end| is_out(end.state));
        let limit = (matters && self.bytes_per_node > 0).then(|| size(self.bytes_per_node))?;
        let readings =
            self.steps.iter().filter_map(|step| Some(&step.usage.as_ref()?.figures.get(&Measure::Memory)?.most));
        Some(match readings.max() {
            Some(most) => format!(
                "Its limit was {limit} a node, and the peak that was measured {}, on {}.",
                size(self.peak_bytes),
                most.node
            ),
            None => format!("Its limit was {limit} a node. No peak was measured."),
        })
    }

    /// Steps that ended with their job say nothing new.
    fn words_for_steps(&self) -> impl Iterator<Item = String> {
        let steps = self.steps.iter().filter(|step| !matches!(step.number, StepNumber::Batch | StepNumber::Extern));
        let failed = steps.filter_map(|step| {
            let end = step.end.filter(|end| {
                end.state != JobState::Cancelled || matches!(self.state, JobState::Completed | JobState::Failed)
            })?;
            let exit = end.exit.filter(|exit| *exit != Exit::SUCCESS)?;
            Some(format!("Step {} ({}) {}.", step.number, step.name, words_for_exit(exit)))
        });
        failed.take(MOST_STEPS)
    }
}
