//! A submission makes one job if its sender was told so, none if it was refused, and at most one otherwise. Each has a
//! command line of its own, by which the history tells them apart.

use std::collections::{BTreeMap, BTreeSet};

use sluice_core::Cluster;
use sluice_model::message::{Change, Reply};
use sluice_model::{JobId, JobState, Text};

use super::{Check, require};
use crate::History;

#[derive(Default)]
pub(in crate::faults) struct Promises {
    submissions: BTreeMap<Text, Submitted>,
    /// Arrays that may be over their throttle, since that was changed.
    pub rethrottled: BTreeSet<JobId>,
}

struct Submitted {
    tasks: u64,
    options: Vec<&'static str>,
    answer: Option<Result<JobId, ()>>,
}

impl Promises {
    /// Returns the command line.
    pub fn note_submission(&mut self, tasks: u64, options: Vec<&'static str>) -> Text {
        let line = Text::from(format!("submission {} {}", self.submissions.len(), options.join(" ")));
        self.submissions.insert(line.clone(), Submitted { tasks, options, answer: None });
        line
    }

    pub fn note_reply(&mut self, change: &Change, reply: &Reply) {
        let Change::Submit(submission) = change else { return };
        let line = submission.request.origin.command_line.as_ref();
        if let Some(submitted) = line.and_then(|line| self.submissions.get_mut(line)) {
            submitted.answer = Some(if let Reply::Submitted(id) = reply { Ok(*id) } else { Err(()) });
        }
    }

    pub(super) fn tasks_of(&self, line: Option<&Text>) -> Option<u64> {
        Some(self.submissions.get(line?)?.tasks)
    }

    pub(super) fn options_that_ran(&self, history: &History) -> impl Iterator<Item = &'static str> {
        let ran = history.jobs.values().filter(|record| record.run.is_some());
        let lines: BTreeSet<Text> = ran.filter_map(|record| record.submit_line.clone()).collect();
        let submissions = self.submissions.iter().filter(move |(line, _)| lines.contains(*line));
        submissions.flat_map(|(_, submitted)| submitted.options.iter().copied())
    }

    pub(super) fn check(&self, history: &History, committed: &Cluster) -> Check {
        let listed: BTreeSet<u64> = committed.all_jobs().map(|job| job.trail.key).collect();
        let mut made: BTreeMap<&Text, JobId> = BTreeMap::new();
        for record in history.jobs.values() {
            require(record.end.is_some() || listed.contains(&record.key), || format!("job {} is lost", record.id))?;
            // `--immediate` leaves a record of each refusal.
            let is_withdrawn = record.run.is_none() && record.state() == JobState::Failed;
            let Some(line) = record.submit_line.as_ref().filter(|_| !is_withdrawn) else { continue };
            let first = *made.entry(line).or_insert(record.family());
            require(first == record.family(), || format!("one submission made jobs {first} and {}", record.family()))?;
        }
        for (line, submitted) in &self.submissions {
            let (told, made) = (submitted.answer.map(Result::ok), made.get(line).copied());
            require(told.is_none_or(|told| told == made), || format!("{line} was told {told:?}, and made {made:?}"))?;
        }
        Ok(())
    }
}
