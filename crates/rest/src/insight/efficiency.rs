//! Requested against used, and the request that would have done.

use serde::Serialize;
use sluice_model::grammar::TimeLimit;
use sluice_model::prose::counted;
use sluice_model::{JobState, StepNumber, TresKind};

use super::Footprint;
use crate::slurmdb::history::FoundJob;

/// What a suggestion leaves above what was used.
const MARGIN: f64 = 1.25;
const TIME_MARGIN: f64 = 1.5;
const LEAST_MEGABYTES: u64 = 100;
/// A group's suggestion would have served so many of a hundred of its jobs.
const SERVED_PER_CENT: usize = 95;

/// In CPUs, bytes, GPUs or seconds for a job, and in those times seconds for a group.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Use {
    pub requested: Option<f64>,
    pub used: Option<f64>,
}

impl Use {
    pub fn ratio(self) -> Option<f64> {
        Some(self.used? / self.requested.filter(|requested| *requested > 0.0)?)
    }

    /// Only what has both sides counts, or the ratio would mislead.
    fn add(&mut self, other: Self, weight: f64) {
        if let Some((requested, used)) = other.requested.zip(other.used) {
            *self.requested.get_or_insert(0.0) += requested * weight;
            *self.used.get_or_insert(0.0) += used * weight;
        }
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Uses {
    /// The mean of those that were busy.
    pub cpus: Use,
    /// At its peak, as are the GPUs.
    pub memory: Use,
    pub gpus: Use,
    pub time: Use,
}

#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize)]
pub struct Suggestion {
    /// In all.
    pub cpus: Option<u64>,
    pub megabytes_per_node: Option<u64>,
    pub gpus: Option<u64>,
    pub minutes: Option<u64>,
}

#[derive(Serialize)]
pub struct Efficiency {
    pub job: String,
    pub name: String,
    pub user: String,
    pub account: Option<String>,
    pub state: &'static str,
    #[serde(flatten)]
    pub uses: Uses,
    pub suggestion: Suggestion,
    /// The suggestion as options of `sbatch`.
    pub options: String,
}

/// The jobs of a user or an account. A job counts by how long it ran.
#[derive(Default, Serialize)]
pub struct Group {
    pub name: String,
    pub jobs: u64,
    #[serde(flatten)]
    pub uses: Uses,
    pub suggestion: Suggestion,
    pub options: String,
    #[serde(skip)]
    suggestions: Vec<Suggestion>,
}

fn round_up(amount: f64, steps: &[(u64, u64)]) -> u64 {
    let amount = (amount.ceil() as u64).max(1);
    let step = steps.iter().rfind(|(from, _)| amount >= *from).map_or(1, |(_, step)| *step);
    amount.checked_next_multiple_of(step).unwrap_or(amount)
}

impl Suggestion {
    /// A job that was cut short has not shown what it needs, except that it needs more of what it ran out of.
    fn of(state: JobState, given: &Footprint, uses: &Uses) -> Self {
        let megabytes = |amount| round_up(amount, &[(0, LEAST_MEGABYTES), (1000, 512), (8192, 1024)]);
        let minutes = |seconds: f64| round_up(seconds / 60.0, &[(0, 5), (60, 15), (360, 60)]);
        let per_node = given.megabytes / given.nodes;
        let needed =
            (given.peak_bytes_per_node > 0).then(|| megabytes(given.peak_bytes_per_node as f64 / 1_048_576.0 * MARGIN));
        let at_most = |asked: u64, wanted: f64| (wanted.ceil() as u64).clamp(1, asked.max(1));
        let usual = Self {
            cpus: uses.cpus.used.map(|busy| at_most(given.cpus, busy * MARGIN).max(given.nodes)),
            // Steps that ran together may have been on different nodes.
            megabytes_per_node: needed.map(|it| if per_node > 0 && given.nodes > 1 { it.min(per_node) } else { it }),
            gpus: uses.gpus.used.filter(|_| given.gpus > 0).map(|busy| at_most(given.gpus, busy * MARGIN)),
            minutes: uses.time.used.map(|seconds| minutes(seconds * TIME_MARGIN)),
        };
        match state {
            JobState::Completed => usual,
            JobState::Timeout => Self { minutes: uses.time.requested.map(|limit| minutes(limit * 2.0)), ..usual },
            JobState::OutOfMemory => {
                Self { megabytes_per_node: (per_node > 0).then(|| megabytes(per_node as f64 * 2.0)), ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    /// Without a count of tasks, no option says how many CPUs that is, so a comment does.
    fn options(self, tasks: Option<u64>) -> String {
        let cpus = self.cpus.zip(tasks).map(|(cpus, tasks)| format!("--cpus-per-task={}", cpus.div_ceil(tasks.max(1))));
        let comment = self.cpus.filter(|_| tasks.is_none()).map(|cpus| format!("# {} in all", counted(cpus, "CPU")));
        let memory = self.megabytes_per_node.map(|size| match size.is_multiple_of(1024) {
            true => format!("--mem={}G", size / 1024),
            false => format!("--mem={size}M"),
        });
        let time = self.minutes.map(|minutes| TimeLimit::minutes(minutes.try_into().unwrap_or(u32::MAX)));
        let options = [
            cpus,
            memory,
            self.gpus.map(|gpus| format!("--gpus={gpus}")),
            time.map(|it| format!("--time={}", it.padded())),
            comment,
        ];
        options.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

impl Efficiency {
    /// `None` for a job that has not both run and ended: until then the history lacks its usage.
    pub fn of(found: &FoundJob) -> Option<Self> {
        let (job, given) = (&found.job, Footprint::of(found));
        job.run.as_ref().and(job.end)?;
        let seconds = given.wall_time.as_secs_f64();
        let any = |amount: u64| (amount > 0).then_some(amount as f64);
        let uses = Uses {
            cpus: Use {
                requested: any(given.cpus),
                used: given.cpu_time.filter(|_| seconds > 0.0).map(|it| it.as_secs_f64() / seconds),
            },
            memory: Use { requested: any(given.megabytes.saturating_mul(1 << 20)), used: any(given.peak_bytes) },
            gpus: Use { requested: any(given.gpus), used: given.peak_gpu_load },
            time: Use {
                requested: job.time_limit.and_then(TimeLimit::duration).map(|it| it.as_secs_f64()),
                used: Some(seconds),
            },
        };
        let suggestion = Suggestion::of(job.state(), &given, &uses);
        // The history has a job's count of tasks only where one step was the whole job.
        let numbered = found.steps.iter().filter(|step| matches!(step.number, StepNumber::Numbered(_)));
        let whole = numbered.filter(|step| step.allocated.amount(&TresKind::Cpu) == given.cpus);
        let tasks = whole.map(|step| step.tasks).max();
        Some(Self {
            job: super::reference(job).to_string(),
            name: job.name.to_string(),
            user: job.user.to_string(),
            account: job.account.as_ref().map(ToString::to_string),
            state: job.state().name(),
            uses,
            suggestion,
            options: suggestion.options(tasks),
        })
    }
}

impl Group {
    pub fn add(&mut self, job: &Efficiency) {
        let (own, its, seconds) = (&mut self.uses, job.uses, job.uses.time.used.unwrap_or(0.0));
        own.cpus.add(its.cpus, seconds);
        own.memory.add(its.memory, seconds);
        own.gpus.add(its.gpus, seconds);
        own.time.add(its.time, 1.0);
        self.jobs += 1;
        self.suggestions.push(job.suggestion);
    }

    pub fn named(self, name: String) -> Self {
        let enough = |amount: fn(&Suggestion) -> Option<u64>| {
            let mut amounts: Vec<u64> = self.suggestions.iter().filter_map(amount).collect();
            amounts.sort_unstable();
            amounts.get((amounts.len() * SERVED_PER_CENT).div_ceil(100).checked_sub(1)?).copied()
        };
        let suggestion = Suggestion {
            cpus: enough(|it| it.cpus),
            megabytes_per_node: enough(|it| it.megabytes_per_node),
            gpus: enough(|it| it.gpus),
            minutes: enough(|it| it.minutes),
        };
        Self { name, suggestion, options: suggestion.options(None), ..self }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use sluice_model::accounting::{JobRecord, RecordedEnd, RecordedRun, StepRecord};
    use sluice_model::{Measure, Reading, Timestamp, Tres, Usage};

    use super::*;

    fn end(state: JobState, minute: i64) -> Option<RecordedEnd> {
        Some(RecordedEnd { at: Timestamp::from_seconds(minute * 60), state, exit: None, cancelled_by: None })
    }

    /// One task that keeps a CPU busy, and half a GPU.
    fn step(minutes: std::ops::Range<i64>, megabytes: u64) -> StepRecord {
        let user_time = Duration::from_mins((minutes.end - minutes.start) as u64);
        let mut usage = Usage { tasks: 1, user_time, ..Usage::default() };
        for (measure, value) in [(Measure::Memory, megabytes << 20), (Measure::GpuUtilisation, 50)] {
            usage.note(measure, Reading { value, task: Some(0), node: "n1".into() });
        }
        let (job_key, name, time_limit, time_suspended, nodes) = Default::default();
        let allocated = Tres::from_iter([(TresKind::Cpu, 8)]);
        let (distribution, submit_line, streams, container) = Default::default();
        StepRecord {
            job_key,
            number: StepNumber::Numbered(0),
            name,
            started: Timestamp::from_seconds(minutes.start * 60),
            time_limit,
            time_suspended,
            nodes,
            tasks: 1,
            allocated,
            distribution,
            submit_line,
            streams,
            container,
            usage: Some(usage.into()),
            end: end(JobState::Completed, minutes.end),
        }
    }

    /// It had 8 CPUs, 16G and 4 GPUs for an hour of its two.
    fn job(state: JobState, steps: Vec<StepRecord>) -> Efficiency {
        let gpu = TresKind::Named("gres/gpu".into());
        let allocated =
            Tres::from_iter([(TresKind::Cpu, 8), (TresKind::Memory, 16_384), (TresKind::Node, 1), (gpu, 4)]);
        let (run, time_limit) =
            (Some(RecordedRun { allocated, ..RecordedRun::default() }), Some(TimeLimit::minutes(120)));
        let job = JobRecord { run, time_limit, end: end(state, 60), ..JobRecord::default() };
        Efficiency::of(&FoundJob { job, steps, ..FoundJob::default() }).unwrap()
    }

    #[test]
    fn steps_add_up_only_while_they_run_together() {
        let in_turn = job(JobState::Completed, vec![step(0..30, 2000), step(30..60, 2000)]);
        assert_eq!(in_turn.options, "--cpus-per-task=2 --mem=2560M --gpus=1 --time=01:30:00");
        assert_eq!(
            [in_turn.uses.cpus, in_turn.uses.gpus, in_turn.uses.time].map(Use::ratio),
            [0.125, 0.125, 0.5].map(Some)
        );
        let together = job(JobState::Completed, vec![step(0..60, 2000), step(0..60, 2000)]);
        assert_eq!(together.options, "--cpus-per-task=3 --mem=5G --gpus=2 --time=01:30:00");
    }

    #[test]
    fn a_job_that_was_cut_short_is_told_only_what_it_has_shown() {
        let options = [JobState::OutOfMemory, JobState::Timeout, JobState::Failed]
            .map(|it| job(it, vec![step(0..60, 50)]).options);
        assert_eq!(options, ["--mem=32G", "--cpus-per-task=2 --mem=100M --gpus=1 --time=04:00:00", ""]);
    }

    #[test]
    fn cpus_are_not_given_by_the_task_where_the_script_started_the_tasks_itself() {
        let script = StepRecord { number: StepNumber::Batch, ..step(0..60, 50) };
        let options = job(JobState::Completed, vec![script]).options;
        assert_eq!(options, "--mem=100M --gpus=1 --time=01:30:00 # 2 CPUs in all");
    }

    #[test]
    fn a_group_s_request_serves_all_but_its_few_largest_jobs() {
        let mut group = Group::default();
        for megabytes in [12_000].into_iter().chain([400; 19]) {
            group.add(&job(JobState::Completed, vec![step(0..60, megabytes)]));
        }
        let group = group.named("lab".into());
        assert_eq!(
            (group.jobs, group.suggestion.megabytes_per_node, group.uses.cpus.ratio()),
            (20, Some(500), Some(0.125))
        );
    }
}
