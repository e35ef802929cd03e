//! Giving an array's tasks records of their own, and keeping the array's summary.

use sluice_model::grammar::TaskSet;
use sluice_model::message::Transition;
use sluice_model::{Array, ArrayPart, ArrayTasks, Ending, Exit, Job, JobId, JobState, Outcome, RecordKey};

use super::dependency::Move;
use crate::{Cluster, MailEvent};

/// Up to this many tasks that are singled out together each get a record and a job id, as in Slurm. More share one.
pub(crate) const MOST_SPLIT_SINGLY: u64 = 1000;
/// Each record has its own copy of the dependencies, so tasks that would copy more than so many also share one.
const MOST_COPIED_DEPENDENCIES: u64 = 1_000_000;

impl Cluster {
    /// Moves some of a record's tasks to a new record, which the caller saves. The last tasks keep the old id.
    pub(crate) fn split_off(&mut self, mut job: Job, tasks: TaskSet) -> Job {
        let Some(array) = job.array.as_ref().map(|part| part.array) else { return job };
        let rest = job.tasks().difference(&tasks);
        if !rest.is_empty() {
            self.save(Job { array: Some(ArrayPart { array, tasks: ArrayTasks::Many(rest) }), ..job.clone() });
            job.id = self.take_job_id();
        }
        let tasks = tasks.first().filter(|_| tasks.len() == 1).map_or(ArrayTasks::Many(tasks), ArrayTasks::One);
        Job { array: Some(ArrayPart { array, tasks }), ..job }
    }

    /// Gives these tasks of a record their own, so that they can be changed apart from the rest.
    pub(crate) fn single_out(&mut self, id: JobId, tasks: TaskSet) -> Vec<JobId> {
        let awaited = self.jobs.get(id).and_then(|job| job.awaited.as_ref());
        let terms = awaited.map_or(0, |awaited| awaited.unfulfilled.len() + awaited.failed.len()) as u64;
        let are_few = tasks.len() <= MOST_SPLIT_SINGLY && tasks.len() * terms <= MOST_COPIED_DEPENDENCIES;
        let parts = if are_few { tasks.iter().map(TaskSet::single).collect() } else { vec![tasks] };
        let split = parts.into_iter().filter_map(|tasks| {
            let job = self.split_off(self.jobs.copy(id)?, tasks);
            let id = job.id;
            self.save(job);
            self.index_dependencies(id);
            Some(id)
        });
        split.collect()
    }

    /// Cancels waiting tasks without giving them records. Some of the record's tasks remain.
    pub(crate) fn drop_tasks(&mut self, mut job: Job, tasks: &TaskSet) {
        let (rest, mut dropped) = (job.tasks().difference(tasks), Transition::of(&job, self.now));
        (dropped.job.tasks, dropped.state, dropped.has_ended) = (Some(tasks.clone()), JobState::Cancelled, true);
        self.journal.transitions.push(dropped);
        let Some(part) = &mut job.array else { return };
        part.tasks = ArrayTasks::Many(rest);
        let array = part.array;
        self.change_array(array, |array| array.failed = array.failed.union(tasks));
        self.save(job);
        self.stir_dependants_of_tasks(array, tasks.clone(), Move::Failed);
    }

    pub(crate) fn change_array(&mut self, id: JobId, change: impl FnOnce(&mut Array)) {
        let Some(array) = self.arrays.get_mut(&id) else { return };
        let before = array.clone();
        change(array);
        if *array != before {
            self.changed(RecordKey::Array(id));
        }
    }

    pub(crate) fn note_beginning(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id).cloned() else { return };
        self.mail(&job, MailEvent::Began);
        let Some(array) = job.array.as_ref().and_then(|part| self.arrays.get(&part.array)) else { return };
        if !array.has_begun {
            self.change_array(array.id, |array| array.has_begun = true);
            self.mail_summary(&job, MailEvent::Began);
        }
    }

    pub(crate) fn note_end(&mut self, job: &Job, ending: Ending) {
        let was_called_off = ending.outcome.state() == JobState::Cancelled;
        let is_failure = ending.outcome != Outcome::Completed && !was_called_off;
        self.mail(job, if is_failure { MailEvent::Failed } else { MailEvent::Ended });
        let Some(id) = job.array.as_ref().map(|part| part.array) else { return };
        let exit = ending.exit.unwrap_or(Exit::SUCCESS);
        self.change_array(id, |array| {
            array.exits = Some(array.exits.map_or((exit, exit), |(low, high)| (low.min(exit), high.max(exit))));
            if ending.outcome != Outcome::Completed {
                array.failed = array.failed.union(&job.tasks());
            }
        });
        if self.jobs.tally(id).is_over() {
            let any_failed =
                self.arrays.get(&id).and_then(|array| array.exits).is_some_and(|(_, high)| high != Exit::SUCCESS);
            self.mail_summary(job, if any_failed || is_failure { MailEvent::Failed } else { MailEvent::Ended });
        }
    }

    pub(crate) fn forget_failure(&mut self, job: &Job) {
        if let Some(part) = &job.array {
            self.change_array(part.array, |array| array.failed = array.failed.difference(&job.tasks()));
        }
    }
}
