//! Whether one dependency is met.

use std::time::Duration;

use sluice_model::grammar::{Dependency, DependencyKind, TaskSet};
use sluice_model::{Job, JobId, Outcome, Phase, Timestamp};

use crate::Cluster;

pub(super) enum Standing {
    Met,
    Failed,
    Waiting,
    /// Met at this time.
    Due(Timestamp),
}

/// How far a job, some tasks or a whole array have got.
#[derive(Clone, Copy)]
enum Progress {
    NotStarted,
    /// Each has started, or was cancelled, by this time.
    Started(Timestamp),
    Ended {
        started: Timestamp,
        all_succeeded: bool,
    },
    /// Nothing is known of it any more.
    Gone,
}

fn started(job: &Job) -> Option<Timestamp> {
    job.run().map(|run| run.started).or(job.ending().map(|ending| ending.at))
}

impl Cluster {
    pub(super) fn standing(&self, dependant: &Job, term: Dependency) -> Standing {
        let Dependency::On { kind, job: subject, task, delay_minutes } = term else {
            let first = self.jobs.first_namesake(dependant.owner().uid, &dependant.request().name);
            return if first == Some(dependant.id) { Standing::Met } else { Standing::Waiting };
        };
        let tasks = task.map(TaskSet::single).or_else(|| self.counterparts(dependant, kind, subject));
        let is_paired = task.is_none() && tasks.is_some();
        let is_timed = kind == DependencyKind::After && delay_minutes > 0;
        let progress = match (self.arrays.contains_key(&subject), tasks) {
            (true, Some(tasks)) => self.progress_of_tasks(subject, &tasks),
            (true, None) if is_timed => self.progress_of_tasks(subject, &(0..=u32::MAX).into()),
            (true, None) => self.progress_of_array(subject),
            (false, _) => self.jobs.get(subject).map_or(Progress::Gone, |job| progress_of_job(job)),
        };
        let verdict = |is_met| if is_met { Standing::Met } else { Standing::Failed };
        match (kind, progress) {
            (_, Progress::Gone) => Standing::Met,
            (DependencyKind::After, Progress::Started(started) | Progress::Ended { started, .. }) => {
                let due = started + Duration::from_mins(delay_minutes.into());
                if is_timed && due > self.now { Standing::Due(due) } else { Standing::Met }
            }
            (_, Progress::NotStarted | Progress::Started(_)) => Standing::Waiting,
            (DependencyKind::AfterAny | DependencyKind::AfterBurstBuffer, _) => Standing::Met,
            (DependencyKind::AfterNotOk, Progress::Ended { all_succeeded, .. }) => verdict(!all_succeeded),
            // Tasks whose counterparts ended differently are judged apart, once they have been split.
            (DependencyKind::AfterCorr, Progress::Ended { all_succeeded: false, .. })
                if is_paired && self.is_mixed(dependant, subject) =>
            {
                Standing::Waiting
            }
            (DependencyKind::AfterOk | DependencyKind::AfterCorr, Progress::Ended { all_succeeded, .. }) => {
                verdict(all_succeeded)
            }
        }
    }

    /// The tasks that `aftercorr` pairs the dependant's with. Without any, it waits for the array as a whole.
    pub(super) fn counterparts(&self, dependant: &Job, kind: DependencyKind, subject: JobId) -> Option<TaskSet> {
        let array = self.arrays.get(&subject).filter(|_| kind == DependencyKind::AfterCorr)?;
        Some(dependant.tasks().intersection(&(array.first..=array.last).into())).filter(|tasks| !tasks.is_empty())
    }

    fn is_mixed(&self, dependant: &Job, subject: JobId) -> bool {
        let tasks = dependant.tasks();
        tasks.len() > 1 && self.arrays.get(&subject).is_some_and(|array| !tasks.difference(&array.failed).is_empty())
    }

    /// From the tally, so that it costs the same for any size of array.
    fn progress_of_array(&self, id: JobId) -> Progress {
        let tally = self.jobs.tally(id);
        let all_succeeded = self.arrays.get(&id).is_some_and(|array| array.failed.is_empty());
        match (tally.pending, tally.running) {
            (1.., _) => Progress::NotStarted,
            (0, 1..) => Progress::Started(self.now),
            (0, 0) => Progress::Ended { started: self.now, all_succeeded },
        }
    }

    fn progress_of_tasks(&self, id: JobId, tasks: &TaskSet) -> Progress {
        let (mut last_start, mut have_ended) = (Timestamp::default(), true);
        for job in self.jobs.of_array(id, Some(tasks)) {
            let Some(started) = started(job) else { return Progress::NotStarted };
            last_start = last_start.max(started);
            have_ended &= job.has_ended();
        }
        let all_succeeded = self.arrays.get(&id).is_some_and(|array| array.failed.intersection(tasks).is_empty());
        if have_ended { Progress::Ended { started: last_start, all_succeeded } } else { Progress::Started(last_start) }
    }

    /// For each `aftercorr` of a record of many tasks: those whose counterparts have failed, and have succeeded.
    pub(super) fn ended_counterparts(&self, id: JobId) -> Vec<TaskSet> {
        let Some(job) = self.jobs.get(id).filter(|job| job.count() > 1) else { return Vec::new() };
        let paired = job.awaited.iter().flat_map(|awaited| &awaited.unfulfilled).filter_map(|term| match term {
            Dependency::On { kind: DependencyKind::AfterCorr, job, task: None, .. } => self.arrays.get(job),
            _ => None,
        });
        let ended = paired.flat_map(|array| {
            let unfinished = self.jobs.of_array(array.id, None).filter(|task| !task.has_ended());
            let (singles, groups): (Vec<_>, Vec<_>) = unfinished.partition(|task| task.array_task().is_some());
            let singles: TaskSet = singles.iter().filter_map(|task| task.array_task()).collect();
            let ended =
                groups.iter().fold(job.tasks().difference(&singles), |left, group| left.difference(&group.tasks()));
            [ended.intersection(&array.failed), ended.difference(&array.failed)]
        });
        ended.filter(|tasks| !tasks.is_empty() && tasks.len() < job.count()).collect()
    }
}

fn progress_of_job(job: &Job) -> Progress {
    match (&job.phase, started(job)) {
        (_, None) => Progress::NotStarted,
        (Phase::Ended(_, ending), Some(started)) => {
            Progress::Ended { started, all_succeeded: ending.outcome == Outcome::Completed }
        }
        (_, Some(started)) => Progress::Started(started),
    }
}
