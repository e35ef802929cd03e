//! One line of `sacct`: a job, or one of its steps.

use std::ops::Deref;
use std::time::Duration;

use sluice_model::Measure;
use sluice_model::accounting::{JobRecord, RecordedEnd, RecordedRun, SchedulingFlags, StepRecord};
use sluice_model::derived::TaskListLength;
use sluice_model::grammar::{Padded, TimeFormat, TimeLimit};
pub use sluice_model::prose::or_blank;
use sluice_model::{Exit, JobState, StepStreams, Text, Timestamp, Tres, TresKind, Usage};
use sluice_rest::slurmdb::history::Entry;

use super::options::Options;
use crate::console;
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
    times: TimeFormat,
    task_list: TaskListLength,
    expands_patterns: bool,
    uses_local_uid: bool,
}

impl Style {
    pub fn new(options: &Options) -> Self {
        Self {
            units: options.units,
            times: TimeFormat::from_env(),
            task_list: TaskListLength::from_env(),
            expands_patterns: options.expands_patterns,
            uses_local_uid: options.uses_local_uid,
        }
    }
}

pub struct Row {
    pub entry: Entry,
    pub style: Style,
}

impl Deref for Row {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.entry
    }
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

impl Row {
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

    pub fn state(&self) -> String {
        match (self.entry.state(), self.end().and_then(|end| end.cancelled_by)) {
            (JobState::Cancelled, Some(by)) => format!("CANCELLED by {by}"),
            (state, _) => state.name().into(),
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
        let flags = self.entry.flags();
        let names = FLAG_NAMES.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, name)| *name);
        self.of_job(|_| Some(names.collect::<Vec<_>>().join(",")))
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

    pub fn cpu_seconds(&self) -> u64 {
        self.seconds_elapsed().saturating_mul(self.allocated(&TresKind::Cpu))
    }

    /// The time from being eligible to the start, times this.
    pub fn planned(&self, factor: u64, spell: fn(u64) -> String) -> String {
        self.of_job(|_| Some(self.seconds_planned().map_or("INVALID".into(), |it| spell(it.saturating_mul(factor)))))
    }

    pub fn time_limit(&self, spell: fn(Duration) -> String) -> String {
        match self.entry.time_limit().map(TimeLimit::duration) {
            Some(limit) => limit.map_or("UNLIMITED".into(), spell),
            None => self.of_job(|_| Some("Partition_Limit")),
        }
    }

    /// In alphabetical order.
    pub fn tres(&self, tres: &Tres) -> String {
        tres.alphabetical_with(|size| self.style.units.bytes(size, Prefix::MEGA))
    }

    pub fn stream(&self, pick: fn(&StepStreams) -> &Option<Text>) -> String {
        or_blank(if self.style.expands_patterns {
            self.expanded_stream(pick)
        } else {
            self.entry.stream(pick).cloned()
        })
    }

    pub fn total_time(&self, part: fn(&Usage) -> Duration) -> String {
        cpu_time(self.entry.cpu_time(part))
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
