//! A job or one of its steps, with the figures that follow from its record.

use std::rc::Rc;
use std::time::Duration;

use sluice_model::accounting::{JobRecord, RecordedEnd, SchedulingFlags, StepRecord, Window};
use sluice_model::grammar::{
    CpuDistribution, HostList, NodeDistribution, PatternValues, TimeLimit, expand_file_pattern,
};
use sluice_model::{JobState, StepNumber, StepStreams, Text, Timestamp, Tres, TresKind, Usage};

use super::FoundJob;

#[derive(Clone)]
pub struct Entry {
    pub found: Rc<FoundJob>,
    /// A place in the job's steps.
    pub step: Option<usize>,
    now: Timestamp,
    cut_to: Option<Window>,
}

/// Between the two as they are printed.
fn seconds_between(start: Timestamp, end: Timestamp) -> Option<u64> {
    end.seconds().checked_sub(start.seconds())?.try_into().ok()
}

impl Entry {
    pub fn new(found: FoundJob, now: Timestamp, cut_to: Option<Window>) -> Self {
        Self { found: Rc::new(found), step: None, now, cut_to }
    }

    /// Those that are not cut off.
    pub fn steps(&self) -> impl Iterator<Item = Self> + use<> {
        let job = self.clone();
        (0..self.found.steps.len()).map(move |at| Self { step: Some(at), ..job.clone() }).filter(|it| !it.is_cut_off())
    }

    pub fn job(&self) -> &JobRecord {
        &self.found.job
    }

    pub fn step(&self) -> Option<&StepRecord> {
        self.found.steps.get(self.step?)
    }

    pub fn end(&self) -> Option<&RecordedEnd> {
        self.step().map_or(self.job().end.as_ref(), |step| step.end.as_ref())
    }

    fn whole_span(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        let start = self.step().map(|step| step.started).or(self.job().run.as_ref().map(|run| run.started));
        (start, self.end().map(|end| end.at))
    }

    /// Whether `cut_to` leaves nothing of it.
    fn is_cut_off(&self) -> bool {
        let (start, end) = self.whole_span();
        self.cut_to.zip(start).is_some_and(|(window, start)| !window.meets(start, end))
    }

    /// The start and the end, as `cut_to` leaves them.
    pub fn span(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        let (start, end) = self.whole_span();
        let Some(Window { from, until }) = self.cut_to else { return (start, end) };
        let end = end.map_or(until, |end| end.min(until));
        (Some(start.map_or(end, |start| start.max(from))), Some(end))
    }

    pub fn seconds_suspended(&self) -> u64 {
        let ((Some(start), end), Some(run)) = (self.span(), &self.job().run) else { return 0 };
        let ended_step = self.step().filter(|step| step.end.is_some() && self.cut_to.is_none());
        let of_job = || run.time_suspended(start, end.unwrap_or(self.now));
        ended_step.map_or_else(of_job, |step| step.time_suspended).as_secs()
    }

    pub fn seconds_elapsed(&self) -> u64 {
        let (Some(start), end) = self.span() else { return 0 };
        seconds_between(start, end.unwrap_or(self.now)).unwrap_or(0).saturating_sub(self.seconds_suspended())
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

    pub fn first_node(&self) -> Option<String> {
        self.nodes()?.to_string().parse::<HostList>().ok()?.iter().next()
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

    /// The step's, or that of all the job's steps.
    pub fn cpu_time(&self, part: fn(&Usage) -> Duration) -> Duration {
        let steps = self.step().map_or(&self.found.steps[..], std::slice::from_ref);
        steps.iter().filter_map(|step| step.usage.as_deref()).map(part).fold(Duration::ZERO, Duration::saturating_add)
    }

    pub fn state(&self) -> JobState {
        match self.end() {
            Some(end) => end.state,
            None if self.step.is_some() && self.job().state() != JobState::Suspended => JobState::Running,
            None => self.job().state(),
        }
    }

    pub fn flags(&self) -> SchedulingFlags {
        self.job().run.as_ref().map_or(SchedulingFlags::START_RECEIVED, |run| run.flags)
    }

    /// From being eligible to the start. `None` if the start is the earlier.
    pub fn seconds_planned(&self) -> Option<u64> {
        let (start, end) = self.span();
        self.job().eligible.map_or(Some(0), |it| seconds_between(it, start.or(end).unwrap_or(self.now)))
    }

    /// `None`: a job has its partition's, and a step its job's.
    pub fn time_limit(&self) -> Option<TimeLimit> {
        self.step().map_or(self.job().time_limit, |step| step.time_limit)
    }

    /// As a pattern.
    pub fn stream(&self, pick: fn(&StepStreams) -> &Option<Text>) -> Option<&Text> {
        pick(self.step().map_or(&self.job().streams, |step| &step.streams)).as_ref()
    }

    /// A symbol that has several values gets the first.
    pub fn expanded_stream(&self, pick: fn(&StepStreams) -> &Option<Text>) -> Option<Text> {
        let job = self.job();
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
        Some(expand_file_pattern(self.stream(pick)?, &values).into())
    }
}
