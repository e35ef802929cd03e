//! One line of `sacct`: a job, or one of its steps.

use std::time::Duration;

use sluice_model::Measure;
use sluice_model::accounting::{JobRecord, RecordedEnd, RecordedRun, SchedulingFlags, StepRecord, Window};
use sluice_model::derived::TaskListLength;
use sluice_model::grammar::{
    CpuDistribution, HostList, NodeDistribution, Padded, PatternValues, TimeFormat, TimeLimit, expand_file_pattern,
};
use sluice_model::{Exit, JobState, StepNumber, StepStreams, Text, Timestamp, Tres, TresKind, Usage};

use super::options::Options;
use crate::console;
use crate::history::FoundJob;
use crate::usage::{ListsUsage, Measured, Prefix, Statistic, TresNames, Units};

pub const FLAG_NAMES: [(SchedulingFlags, &str); 4] = [
    (SchedulingFlags::AT_SUBMISSION, "SchedSubmit"),
    (SchedulingFlags::IN_ORDER, "SchedMain"),
    (SchedulingFlags::BY_BACKFILL, "SchedBackfill"),
    (SchedulingFlags::START_RECEIVED, "StartReceived"),
];
const SLUID_DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// What is the same for every row.
pub struct Style {
    pub units: Units,
    now: Timestamp,
    times: TimeFormat,
    task_list: TaskListLength,
    cut_to: Option<Window>,
    expands_patterns: bool,
    uses_local_uid: bool,
}

impl Style {
    pub fn new(options: &Options, now: Timestamp) -> Self {
        Self {
            units: options.units,
            now,
            times: TimeFormat::from_env(),
            task_list: TaskListLength::from_env(),
            cut_to: options.truncates.then_some(options.search.period.window),
            expands_patterns: options.expands_patterns,
            uses_local_uid: options.uses_local_uid,
        }
    }
}

pub struct Row {
    pub found: FoundJob,
    /// A place in the job's steps.
    pub step: Option<usize>,
    pub style: Style,
}

pub fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn clock(seconds: u64) -> String {
    Padded(Duration::from_secs(seconds)).to_string()
}

/// `01:02.345`, or without the fraction if it has none or is an hour or more.
pub fn cpu_time(time: Duration) -> String {
    match (time.as_secs(), time.subsec_micros()) {
        (seconds @ ..3600, 1..) => format!("{:02}:{:02}.{:03}", seconds / 60, seconds % 60, time.subsec_millis()),
        (seconds, _) => clock(seconds),
    }
}

/// Between the two as they are printed.
fn seconds_between(start: Timestamp, end: Timestamp) -> Option<u64> {
    end.seconds().checked_sub(start.seconds())?.try_into().ok()
}

impl Row {
    pub fn new(style: Style) -> Self {
        Self { found: FoundJob::default(), step: None, style }
    }

    pub fn job(&self) -> &JobRecord {
        &self.found.job
    }

    pub fn step(&self) -> Option<&StepRecord> {
        self.found.steps.get(self.step?)
    }

    /// Blank on a step's line.
    pub fn of_job<'a, T: ToString>(&'a self, fact: impl FnOnce(&'a JobRecord) -> Option<T>) -> String {
        or_blank(self.step.is_none().then(|| fact(self.job())).flatten())
    }

    pub fn of_run<'a, T: ToString>(&'a self, fact: impl FnOnce(&'a RecordedRun) -> Option<T>) -> String {
        self.of_job(|job| fact(job.run.as_ref()?))
    }

    pub fn job_id(&self) -> String {
        let job = self.job();
        let id = match (job.array, job.component) {
            (Some(array), _) if job.is_range => {
                let throttle = or_blank(job.throttle.map(|throttle| format!("%{throttle}")));
                format!("{array}_[{}{throttle}]", self.style.task_list.shorten(job.tasks.to_string()))
            }
            (Some(array), _) => format!("{array}_{}", job.tasks),
            (None, Some(component)) => format!("{}+{}", component.leader, component.offset),
            (None, None) => job.id.to_string(),
        };
        self.with_step(id)
    }

    pub fn with_step(&self, id: String) -> String {
        id + &or_blank(self.step().map(|step| format!(".{}", step.number)))
    }

    /// The record's key, in Crockford's base 32.
    pub fn sluid(&self) -> String {
        let digit = |place: u32| char::from(SLUID_DIGITS[(self.job().key >> (5 * place)) as usize % 32]);
        ['s'].into_iter().chain((0..13).rev().map(digit)).collect()
    }

    pub fn uid(&self) -> String {
        self.of_job(|job| self.style.uses_local_uid.then(|| console::find_user(&job.user)).flatten().or(Some(job.uid)))
    }

    fn end(&self) -> Option<&RecordedEnd> {
        self.step().map_or(self.job().end.as_ref(), |step| step.end.as_ref())
    }

    pub fn state(&self) -> String {
        match self.end() {
            Some(RecordedEnd { state: JobState::Cancelled, cancelled_by: Some(by), .. }) => {
                format!("CANCELLED by {by}")
            }
            Some(end) => end.state.name().into(),
            None if self.step.is_some() && self.job().state() != JobState::Suspended => JobState::Running.name().into(),
            None => self.job().state().name().into(),
        }
    }

    /// Blank for a step of which no node has told the end.
    pub fn exit_code(&self) -> String {
        match self.end() {
            Some(RecordedEnd { state: JobState::Cancelled, exit: None, .. }) if self.step.is_some() => String::new(),
            end => end.and_then(|end| end.exit).unwrap_or(Exit::SUCCESS).to_string(),
        }
    }

    pub fn flags(&self) -> String {
        let flags = self.job().run.as_ref().map_or(SchedulingFlags::START_RECEIVED, |run| run.flags);
        let names = FLAG_NAMES.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, name)| *name);
        self.of_job(|_| Some(names.collect::<Vec<_>>().join(",")))
    }

    fn whole_span(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        let start = self.step().map(|step| step.started).or(self.job().run.as_ref().map(|run| run.started));
        (start, self.end().map(|end| end.at))
    }

    /// Whether `--truncate` leaves nothing of it.
    pub fn is_cut_off(&self) -> bool {
        let (start, end) = self.whole_span();
        self.style.cut_to.zip(start).is_some_and(|(window, start)| !window.meets(start, end))
    }

    /// The start and the end, as `--truncate` leaves them.
    pub fn span(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        let (start, end) = self.whole_span();
        let Some(Window { from, until }) = self.style.cut_to else { return (start, end) };
        let end = end.map_or(until, |end| end.min(until));
        (Some(start.map_or(end, |start| start.max(from))), Some(end))
    }

    pub fn time(&self, time: Option<Timestamp>) -> String {
        time.map_or("Unknown".into(), |time| self.style.times.format(time))
    }

    pub fn start(&self) -> String {
        match self.span() {
            (None, Some(_)) => "None".into(),
            (start, _) => self.time(start),
        }
    }

    /// A step has no other time than its start.
    pub fn time_of_job(&self, time: Option<Timestamp>) -> String {
        self.time(if self.step.is_some() { self.span().0 } else { time })
    }

    pub fn seconds_suspended(&self) -> u64 {
        let ((Some(start), end), Some(run)) = (self.span(), &self.job().run) else { return 0 };
        let ended_step = self.step().filter(|step| step.end.is_some() && self.style.cut_to.is_none());
        let of_job = || run.time_suspended(start, end.unwrap_or(self.style.now));
        ended_step.map_or_else(of_job, |step| step.time_suspended).as_secs()
    }

    pub fn seconds_elapsed(&self) -> u64 {
        let (Some(start), end) = self.span() else { return 0 };
        seconds_between(start, end.unwrap_or(self.style.now)).unwrap_or(0).saturating_sub(self.seconds_suspended())
    }

    pub fn cpu_seconds(&self) -> u64 {
        self.seconds_elapsed().saturating_mul(self.allocated(&TresKind::Cpu))
    }

    /// The time from being eligible to the start, times this.
    pub fn planned(&self, factor: u64, spell: fn(u64) -> String) -> String {
        let (start, end) = self.span();
        self.of_job(|job| {
            let waited =
                job.eligible.map_or(Some(0), |it| seconds_between(it, start.or(end).unwrap_or(self.style.now)));
            Some(waited.map_or("INVALID".into(), |seconds| spell(seconds.saturating_mul(factor))))
        })
    }

    pub fn time_limit(&self, spell: fn(Duration) -> String) -> String {
        match self.step().map_or(self.job().time_limit, |step| step.time_limit).map(TimeLimit::duration) {
            Some(limit) => limit.map_or("UNLIMITED".into(), spell),
            None => self.of_job(|_| Some("Partition_Limit")),
        }
    }

    pub fn allocation(&self) -> Option<&Tres> {
        self.step().map(|step| &step.allocated).or(self.job().run.as_ref().map(|run| &run.allocated))
    }

    pub fn allocated(&self, kind: &TresKind) -> u64 {
        self.allocation().and_then(|tres| tres.get(kind)).unwrap_or(0)
    }

    pub fn requested(&self, kind: &TresKind) -> u64 {
        self.step().map_or(&self.job().requested, |step| &step.allocated).get(kind).unwrap_or(0)
    }

    pub fn node_count(&self) -> u64 {
        self.allocation().unwrap_or(&self.job().requested).get(&TresKind::Node).unwrap_or(0)
    }

    pub fn nodes(&self) -> Option<&Text> {
        self.step().map(|step| &step.nodes).or(self.job().run.as_ref().map(|run| &run.nodes))
    }

    fn first_node(&self) -> Option<String> {
        self.nodes()?.to_string().parse::<HostList>().ok()?.iter().next()
    }

    /// In alphabetical order.
    pub fn tres(&self, tres: &Tres) -> String {
        tres.alphabetical_with(|size| self.style.units.bytes(size, Prefix::MEGA))
    }

    pub fn layout(&self) -> String {
        let Some(step) = self.step() else { return String::new() };
        let Some(distribution) = step.distribution else { return "Unknown".into() };
        let by_default =
            if step.tasks <= self.node_count() { NodeDistribution::Cyclic } else { NodeDistribution::Block };
        let nodes = match distribution.nodes.unwrap_or(by_default) {
            NodeDistribution::Block => "Block",
            NodeDistribution::Cyclic => "Cyclic",
            NodeDistribution::Plane(_) => return "Plane".into(),
            NodeDistribution::Arbitrary => return "Arbitrary".into(),
        };
        let sockets = match distribution.sockets {
            None => return nodes.into(),
            Some(CpuDistribution::Block) => "Block",
            Some(CpuDistribution::Cyclic) => "Cyclic",
            Some(CpuDistribution::FullCyclic) => "FCyclic",
        };
        nodes.chars().take(1).chain(sockets.chars()).collect()
    }

    /// A symbol that has several values gets the first.
    pub fn stream(&self, pick: fn(&StepStreams) -> &Option<Text>) -> String {
        let job = self.job();
        let Some(pattern) = pick(self.step().map_or(&job.streams, |step| &step.streams)) else { return String::new() };
        if !self.style.expands_patterns {
            return pattern.to_string();
        }
        let host = self.first_node();
        let values = PatternValues {
            job: job.id,
            array_job: job.array,
            array_task: job.tasks.first(),
            step: Some(self.step().map_or(StepNumber::Batch, |step| step.number)),
            name: &job.name,
            user: &job.user,
            host: host.as_deref(),
            node_index: Some(0),
            task: Some(0),
        };
        Text::from(expand_file_pattern(pattern, &values)).to_string()
    }

    /// The step's, or those of all the job's steps.
    fn usages(&self) -> impl Iterator<Item = &Usage> {
        let steps = self.step().map_or(&self.found.steps[..], std::slice::from_ref);
        steps.iter().filter_map(|step| step.usage.as_deref())
    }

    pub fn total_time(&self, part: fn(&Usage) -> Duration) -> String {
        cpu_time(self.usages().map(part).fold(Duration::ZERO, Duration::saturating_add))
    }

    /// Steps that overlap each measure the whole node, so a job has the larger of its script's and its other steps'.
    pub fn joules(&self) -> Option<u64> {
        let joules = |step: &StepRecord| step.usage.as_ref().map_or(0, |usage| self.measured(usage).joules());
        let steps = || self.found.steps.iter();
        let numbered = steps().filter(|step| step.number.numbered().is_some()).map(joules);
        match (self.step(), self.job()) {
            (Some(step), _) => Some(joules(step)),
            (None, JobRecord { run: Some(_), end: None, .. }) => None,
            (None, _) => steps().map(joules).chain([numbered.fold(0, u64::saturating_add)]).max(),
        }
    }

    fn measured<'a>(&self, usage: &'a Usage) -> Measured<'a> {
        Measured { usage, units: self.style.units }
    }

    /// Blank on a job's line, and for a step that has not ended.
    fn of_usage(&self, text: impl FnOnce(Measured) -> String) -> String {
        or_blank(self.step().and_then(|step| step.usage.as_deref()).map(|usage| text(self.measured(usage))))
    }

    pub fn show(&self, measure: Measure, statistic: Statistic) -> String {
        self.of_usage(|measured| measured.show(measure, statistic))
    }

    /// In megabytes, unless a unit was asked for.
    pub fn traffic(&self, measure: Measure, statistic: Statistic) -> String {
        let units = if let Units::Fixed(_) = self.style.units { self.style.units } else { Units::Fixed(Prefix::MEGA) };
        self.of_usage(|measured| Measured { units, ..measured }.show(measure, statistic))
    }

    pub fn frequency(&self) -> String {
        or_blank(self.step().map(|step| step.usage.as_ref().map_or("0".into(), |it| self.measured(it).frequency())))
    }
}

impl ListsUsage for Row {
    fn list(&self, names: TresNames, statistic: Statistic) -> String {
        self.of_usage(|measured| measured.list(names, statistic, &self.first_node().unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cpu_time_has_a_fraction_only_below_an_hour() {
        let shown = [0, 54, 62_000, 62_345, 3_600_500, 90_000_001].map(|it| cpu_time(Duration::from_millis(it)));
        assert_eq!(shown, ["00:00:00", "00:00.054", "00:01:02", "01:02.345", "01:00:00", "1-01:00:00"]);
    }
}
