//! A job's dependencies in plain words.

use sluice_model::Job;
use sluice_model::grammar::{Dependency, DependencyKind, JobRef, Join, TaskSet};

use crate::{Caller, Cluster};

const MOST_TERMS: usize = 8;

impl Cluster {
    pub(super) fn words_for_dependencies(&self, caller: &Caller, job: &Job) -> Vec<String> {
        let Some(awaited) = &job.awaited else { return Vec::new() };
        let (cause, terms) = match (awaited.is_hopeless(), awaited.join) {
            (true, _) => {
                ("It can never start, as a dependency has failed. Change that, or cancel it.", &awaited.failed)
            }
            (false, Join::All) => ("It waits for other jobs.", &awaited.unfulfilled),
            (false, Join::Any) => ("It waits for any one of several other jobs.", &awaited.unfulfilled),
        };
        let more = terms.len().checked_sub(MOST_TERMS + 1).map(|more| format!("And {} more.", more + 1));
        let lines = terms.iter().take(MOST_TERMS).map(|term| self.words_for_term(caller, job, *term));
        [cause.into()].into_iter().chain(lines).chain(more).collect()
    }

    fn words_for_term(&self, caller: &Caller, job: &Job, term: Dependency) -> String {
        let Dependency::On { kind, job: id, task, delay_minutes } = term else {
            let first = self.jobs.first_namesake(job.owner().uid, &job.request().name);
            let first = first.map_or_else(String::new, |first| format!(": {}", self.mention(caller, first)));
            return format!("singleton: its owner's earlier jobs of the same name have to end{first}.");
        };
        let need = match kind {
            DependencyKind::After if delay_minutes > 0 => &format!("to have started {delay_minutes} min earlier"),
            DependencyKind::After => "to start",
            DependencyKind::AfterAny | DependencyKind::AfterBurstBuffer => "to end",
            DependencyKind::AfterOk => "to succeed",
            DependencyKind::AfterNotOk => "to fail",
            DependencyKind::AfterCorr => "to succeed in the task of the same index",
        };
        let named = JobRef { tasks: task.map(TaskSet::single), ..id.into() };
        let shown = self.pick_named(&named).map(|pick| pick.job).filter(|other| self.shows(caller, other));
        // Of an array's tasks, the one that is furthest from its end, or else one that failed.
        let standing = shown.min_by_key(|other| (other.has_ended(), std::cmp::Reverse(other.state()))).map(|other| {
            let reason = if other.is_pending() { format!(" ({})", self.reason(&other)) } else { String::new() };
            format!(", and it is {}{reason}", other.state().name())
        });
        format!("{term}: it needs job {named} {need}{}.", standing.unwrap_or_default())
    }
}
