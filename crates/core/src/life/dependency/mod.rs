//! Jobs that wait for other jobs. A dependant is looked at when a job that it names starts or ends, and never else.

mod accept;
mod standing;

use std::collections::BTreeSet;

use imbl::{OrdMap, OrdSet, Vector};
use sluice_model::grammar::{Dependency, DependencyKind, Join, TaskSet};
use sluice_model::{Awaited, Job, JobId, Outcome};

use crate::state::Timer;
use crate::{Cluster, MailEvent};
use standing::Standing;

#[derive(Clone, Debug, Default)]
pub(crate) struct Dependants {
    /// Who waits for what. An entry may outlive its use; it goes when its subject leaves the list.
    index: OrdSet<(Subject, JobId)>,
    /// A list of work rather than calls, since one failure can cancel a chain of any length.
    stirred: Vector<Stir>,
    patience: OrdMap<JobId, Patience>,
}

/// Up to this many, a job's dependencies are looked at whenever one of them moves.
const FEW: usize = 64;

/// A job that needs all of very many others cannot start before half of them have moved. So it is not looked at
/// until then, which keeps the work in proportion to their number.
#[derive(Clone, Copy, Debug)]
struct Patience {
    moves: usize,
    minds_failure: bool,
}

impl Patience {
    fn of(awaited: &Awaited) -> Option<Self> {
        if awaited.join != Join::All || awaited.unfulfilled.len() <= FEW {
            return None;
        }
        let mut subjects = BTreeSet::new();
        let mut needs_success = false;
        for term in &awaited.unfulfilled {
            use DependencyKind::{After, AfterAny, AfterOk};
            let Dependency::On { kind: kind @ (After | AfterAny | AfterOk), job, task, delay_minutes: 0 } = *term
            else {
                return None;
            };
            subjects.insert((job, task));
            needs_success |= kind == AfterOk;
        }
        Some(Self { moves: subjects.len() / 2, minds_failure: needs_success && !awaited.is_hopeless() })
    }
}

/// What a job that others wait for has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Started,
    Succeeded,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    /// A job, or an array as a whole.
    Job(JobId),
    Task(JobId, u32),
    /// Each task of an array, awaited by the corresponding one of a record of many.
    EachTask(JobId),
}

#[derive(Clone, Debug)]
enum Stir {
    Dependant(JobId),
    /// These tasks of the dependant have seen their counterparts end.
    Tasks(JobId, TaskSet),
}

impl Dependants {
    fn of(&self, first: Subject, last: Subject) -> Vec<(Subject, JobId)> {
        self.index.range((first, JobId(0))..=(last, JobId(u32::MAX))).copied().collect()
    }

    fn stir(&mut self, first: Subject, last: Subject, moved: Move) {
        for (_, dependant) in self.of(first, last) {
            let is_patient =
                |patience: &&mut Patience| patience.moves > 0 && !(patience.minds_failure && moved == Move::Failed);
            match self.patience.get_mut(&dependant).filter(is_patient) {
                Some(patience) => patience.moves -= 1,
                None => self.stirred.push_back(Stir::Dependant(dependant)),
            }
        }
    }
}

impl Cluster {
    /// Sets a job's saved dependencies to work.
    pub(crate) fn await_dependencies(&mut self, id: JobId) {
        self.index_dependencies(id);
        for counterparts in self.ended_counterparts(id) {
            self.dependants.stirred.push_back(Stir::Tasks(id, counterparts));
        }
    }

    /// Also has the job looked at, as what it waits for may have happened already.
    pub(crate) fn index_dependencies(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id) else { return };
        let subjects = job.awaited.iter().flat_map(|awaited| &awaited.unfulfilled).filter_map(|term| {
            let Dependency::On { kind, job: subject, task, .. } = *term else { return None };
            let is_paired = self.counterparts(job, kind, subject).is_some();
            Some(match task.or(job.array_task().filter(|_| is_paired)) {
                Some(index) => Subject::Task(subject, index),
                None if is_paired => Subject::EachTask(subject),
                None => Subject::Job(subject),
            })
        });
        let is_live = |subject: &Subject| {
            let (Subject::Job(id) | Subject::Task(id, _) | Subject::EachTask(id)) = *subject;
            self.arrays.contains_key(&id) || self.jobs.get(id).is_some()
        };
        let entries: Vec<_> = subjects.filter(is_live).map(|subject| (subject, id)).collect();
        self.dependants.index.extend(entries);
        self.dependants.stirred.push_back(Stir::Dependant(id));
    }

    /// Drops what still waits for a job or an array that is leaving the list.
    pub(crate) fn forget_subject(&mut self, id: JobId) {
        self.dependants.patience.remove(&id);
        let spans = [
            (Subject::Job(id), Subject::Job(id)),
            (Subject::Task(id, 0), Subject::Task(id, u32::MAX)),
            (Subject::EachTask(id), Subject::EachTask(id)),
        ];
        for entry in spans.into_iter().flat_map(|(first, last)| self.dependants.of(first, last)).collect::<Vec<_>>() {
            self.dependants.index.remove(&entry);
        }
    }

    pub(crate) fn stir_dependants(&mut self, before: Option<&Job>, after: &Job) {
        // A task that is split off to start has no earlier record.
        let was_pending = before.is_none_or(Job::is_pending);
        let has_started = was_pending && !after.is_pending();
        let is_requeued = !was_pending && after.is_pending();
        let has_ended = after.has_ended() && !before.is_some_and(Job::has_ended);
        let before = before.unwrap_or(after);
        let has_moved = before.arrival != after.arrival || before.request().name != after.request().name;
        if has_ended || is_requeued || has_moved {
            let namesake = self.jobs.first_namesake(before.owner().uid, &before.request().name);
            self.dependants.stirred.extend(namesake.into_iter().chain([after.id]).map(Stir::Dependant));
        }
        if !has_ended && !has_started {
            return;
        }
        let moved = match after.ending().filter(|_| has_ended).map(|ending| ending.outcome) {
            None => Move::Started,
            Some(Outcome::Completed) => Move::Succeeded,
            Some(_) => Move::Failed,
        };
        let array = after.array.as_ref().map(|part| part.array);
        if array != Some(after.id) {
            self.dependants.stir(Subject::Job(after.id), Subject::Job(after.id), moved);
        }
        if let Some(array) = array {
            self.stir_dependants_of_tasks(array, after.tasks(), moved);
        }
    }

    pub(crate) fn stir_dependants_of_tasks(&mut self, array: JobId, tasks: TaskSet, moved: Move) {
        let (Some(first), Some(last)) = (tasks.first(), tasks.last()) else { return };
        self.dependants.stir(Subject::Task(array, first), Subject::Task(array, last), moved);
        if moved != Move::Started {
            let paired = self.dependants.of(Subject::EachTask(array), Subject::EachTask(array));
            self.dependants
                .stirred
                .extend(paired.into_iter().map(|(_, dependant)| Stir::Tasks(dependant, tasks.clone())));
        }
        let tally = self.jobs.tally(array);
        if tally.is_over() || (tally.pending == 0 && moved != Move::Succeeded) {
            // Any earlier task may have failed.
            let moved = if tally.is_over() { Move::Failed } else { Move::Started };
            self.dependants.stir(Subject::Job(array), Subject::Job(array), moved);
        }
        if tally.is_over() {
            // Tasks that have no counterpart wait for the whole array.
            self.dependants.stir(Subject::EachTask(array), Subject::EachTask(array), moved);
        }
    }

    pub(crate) fn wake_dependants(&mut self) {
        while let Some(stir) = self.dependants.stirred.pop_front() {
            match stir {
                Stir::Dependant(id) => self.review_dependencies(id),
                Stir::Tasks(id, tasks) => {
                    let waiting = self.jobs.get(id).filter(|job| job.is_pending() && job.awaited.is_some());
                    let freed = waiting.map(|job| job.tasks().intersection(&tasks)).unwrap_or_default();
                    self.single_out(id, freed);
                }
            }
        }
    }

    pub(crate) fn review_dependencies(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id).filter(|job| job.is_pending()) else { return };
        let Some(before) = &job.awaited else { return };
        let mut awaited = before.clone();
        let (mut is_any_met, mut next_due) = (false, None);
        for term in std::mem::take(&mut awaited.unfulfilled) {
            match self.standing(job, term) {
                Standing::Met => is_any_met = true,
                Standing::Failed => awaited.failed.push(term),
                Standing::Waiting => awaited.unfulfilled.push(term),
                Standing::Due(due) => {
                    next_due = next_due.into_iter().chain([due]).min();
                    awaited.unfulfilled.push(term);
                }
            }
        }
        self.timers.set(Timer::DependencyDelay(id), next_due);
        match Patience::of(&awaited) {
            Some(patience) => self.dependants.patience.insert(id, patience),
            None => self.dependants.patience.remove(&id),
        };
        if awaited == *before {
            return;
        }
        let is_met = match awaited.join {
            Join::All => awaited.unfulfilled.is_empty() && awaited.failed.is_empty(),
            Join::Any => is_any_met,
        };
        let has_lost_hope = !is_met && awaited.is_hopeless() && !before.is_hopeless();
        let job = Job { awaited: (!is_met).then_some(awaited), ..Job::clone(job) };
        if has_lost_hope {
            self.mail(&job, MailEvent::InvalidDependency);
        }
        if has_lost_hope && job.request().kill_on_invalid_dependency.unwrap_or(self.settings().kill_invalid_depend) {
            self.end(job, Outcome::DependencyNeverSatisfied, None);
        } else {
            self.save(job);
        }
    }
}
