//! The job records, and the ways of finding them.

use imbl::{OrdMap, OrdSet};
use sluice_model::grammar::{Dependency, TaskSet};
use sluice_model::{ArrayPart, ArrayTasks, Component, Job, JobId, Name, Phase, Shared, Text, Timestamp, Uid};
use sluice_scheduler::{Holding, Roster};

const LAST_ID: JobId = JobId(u32::MAX);

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Jobs {
    records: OrdMap<JobId, Shared<Job>>,
    unfinished: OrdSet<JobId>,
    by_user: OrdSet<(Uid, JobId)>,
    ended_by_user: OrdSet<(Uid, JobId)>,
    /// Only of `singleton_users`, as this is the dearest index and few need it.
    namesakes: OrdSet<Namesake>,
    singleton_users: OrdSet<Uid>,
    /// By partition, those that hold an allocation.
    holders: OrdSet<(Name, JobId)>,
    yielded: OrdSet<JobId>,
    /// By the time of their end.
    completing: OrdSet<(Timestamp, JobId)>,
    /// By array and index, the tasks that have a record of their own.
    single_tasks: OrdMap<(JobId, u32), JobId>,
    /// By array, the records of many tasks.
    task_groups: OrdSet<(JobId, JobId)>,
    tallies: OrdMap<JobId, Tally>,
    /// Of the unfinished ones. A job that waits counts in each of its partitions.
    by_partition: OrdMap<Name, Tally>,
    count: u64,
    totals: Tally,
}

/// An unfinished job among its owner's of the same name: those that have started first, then in order of arrival.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Namesake {
    user: Uid,
    name: Text,
    is_pending: bool,
    arrival: u64,
    job: JobId,
}

/// Jobs or an array's tasks, by how far they have got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub pending: u64,
    /// Suspended and completing ones too.
    pub running: u64,
    pub ended: u64,
}

impl Tally {
    pub fn is_over(&self) -> bool {
        self.pending == 0 && self.running == 0
    }

    fn counter_for(&mut self, job: &Job) -> &mut u64 {
        match job.phase {
            Phase::Pending => &mut self.pending,
            Phase::Running(_) | Phase::Completing(..) => &mut self.running,
            Phase::Ended(..) => &mut self.ended,
        }
    }
}

fn namesake(job: &Job) -> Option<Namesake> {
    (!job.has_ended()).then(|| Namesake {
        user: job.owner().uid,
        name: job.request().name.clone(),
        is_pending: job.is_pending(),
        arrival: job.arrival,
        job: job.id,
    })
}

fn is_singleton(job: &Job) -> bool {
    job.awaited.as_ref().is_some_and(|awaited| awaited.unfulfilled.contains(&Dependency::Singleton))
}

fn holder(job: &Job) -> Option<(Name, JobId)> {
    Holding::of(job).map(|holding| (holding.run.partition.clone(), job.id))
}

fn completing(job: &Job) -> Option<(Timestamp, JobId)> {
    if let Phase::Completing(_, ending) = &job.phase { Some((ending.at, job.id)) } else { None }
}

impl Roster for Jobs {
    fn job(&self, id: JobId) -> Option<&Shared<Job>> {
        self.get(id)
    }

    fn holders<'a>(&'a self, partition: Option<&'a Name>) -> Box<dyn Iterator<Item = &'a Shared<Job>> + 'a> {
        let from_first = self.holders.range((partition.cloned().unwrap_or_default(), JobId(0))..);
        let holders = from_first.take_while(move |(its, _)| partition.is_none_or(|partition| its == partition));
        Box::new(holders.filter_map(|(_, id)| self.get(*id)))
    }
}

/// What a record counts for against `MaxJobCount`.
fn weight(job: &Job) -> u64 {
    if job.has_ended() { 1 } else { job.count() }
}

impl Jobs {
    pub fn get(&self, id: JobId) -> Option<&Shared<Job>> {
        self.records.get(&id)
    }

    /// A copy to change and save.
    pub fn copy(&self, id: JobId) -> Option<Job> {
        self.get(id).map(|job| Job::clone(job))
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn totals(&self) -> Tally {
        self.totals
    }

    pub fn tally(&self, array: JobId) -> Tally {
        self.tallies.get(&array).copied().unwrap_or_default()
    }

    pub fn tally_in(&self, partition: &Name) -> Tally {
        self.by_partition.get(partition).copied().unwrap_or_default()
    }

    /// Those with lower ids, the highest first.
    pub fn back_from(&self, id: JobId) -> impl Iterator<Item = &Shared<Job>> {
        self.records.range(..id).rev().map(|(_, job)| job)
    }

    pub fn all(&self) -> impl Iterator<Item = &Shared<Job>> {
        self.records.values()
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Shared<Job>> {
        self.unfinished.iter().filter_map(|id| self.get(*id))
    }

    /// Those that wait to get their CPUs back.
    pub fn yielded(&self) -> impl Iterator<Item = &Shared<Job>> {
        self.yielded.iter().filter_map(|id| self.get(*id))
    }

    /// The completing jobs that ended after this time, in that order.
    pub fn completing_since(&self, time: Timestamp) -> impl Iterator<Item = &Shared<Job>> {
        self.completing.range((time, LAST_ID)..).filter_map(|(_, id)| self.get(*id))
    }

    pub fn unfinished_of(&self, user: Uid) -> impl Iterator<Item = &Shared<Job>> {
        self.by_user.range((user, JobId(0))..=(user, LAST_ID)).filter_map(|(_, id)| self.get(*id))
    }

    /// In order of id, ended or not.
    pub fn all_of(&self, user: Uid) -> impl Iterator<Item = &Shared<Job>> {
        let [mut unfinished, mut ended] = [&self.by_user, &self.ended_by_user]
            .map(|index| index.range((user, JobId(0))..=(user, LAST_ID)).peekable());
        let entries = std::iter::from_fn(move || {
            ended.next_if(|entry| unfinished.peek().is_none_or(|other| entry < other)).or_else(|| unfinished.next())
        });
        entries.filter_map(|(_, id)| self.get(*id))
    }

    /// Those that are still listed. An id that has come round again is another job's.
    pub fn components(&self, of: Option<Component>) -> impl Iterator<Item = &Shared<Job>> {
        let listed = of.into_iter().flat_map(Component::ids).filter_map(|id| self.get(id));
        listed.filter(move |job| job.component.map(|own| (own.leader, own.count)) == of.map(|of| (of.leader, of.count)))
    }

    /// The job that the user's singletons of this name wait for. `None` if the user has had no singleton.
    pub fn first_namesake(&self, user: Uid, name: &Text) -> Option<JobId> {
        let first = self.namesakes.range(Namesake { user, name: name.clone(), ..Namesake::default() }..).next();
        first.filter(|entry| entry.user == user && entry.name == *name).map(|entry| entry.job)
    }

    /// The array's records that hold any of these tasks, or all of its records.
    pub fn of_array<'a>(&'a self, array: JobId, tasks: Option<&'a TaskSet>) -> impl Iterator<Item = &'a Shared<Job>> {
        let (first, last) = tasks.map_or((Some(0), Some(u32::MAX)), |tasks| (tasks.first(), tasks.last()));
        let singles = self.single_tasks.range((array, first.unwrap_or(0))..=(array, last.unwrap_or(0)));
        let singles = singles.filter(move |((_, index), _)| tasks.is_none_or(|tasks| tasks.contains(*index)));
        let groups = self.task_groups.range((array, JobId(0))..=(array, LAST_ID)).filter_map(|(_, id)| self.get(*id));
        let groups = groups.filter(move |job| tasks.is_none_or(|tasks| !job.tasks().intersection(tasks).is_empty()));
        singles.filter_map(|(_, id)| self.get(*id)).chain(groups)
    }

    pub fn replace(&mut self, before: Option<&Job>, after: Option<&Shared<Job>>) {
        self.follow_names(before, after.map(|job| &**job));
        self.follow_partitions(before, after.map(|job| &**job));
        let unfinished = |job: &Job| (!job.has_ended()).then(|| (job.owner().uid, job.id));
        let (old_entry, new_entry) = (before.and_then(unfinished), after.and_then(|job| unfinished(job)));
        if old_entry != new_entry {
            if let Some(entry) = old_entry {
                self.unfinished.remove(&entry.1);
                self.by_user.remove(&entry);
            }
            self.unfinished.extend(new_entry.map(|(_, id)| id));
            self.by_user.extend(new_entry);
        }
        let ended = |job: &Job| job.has_ended().then(|| (job.owner().uid, job.id));
        before.and_then(ended).iter().for_each(|entry| _ = self.ended_by_user.remove(entry));
        self.ended_by_user.extend(after.and_then(|job| ended(job)));
        let (held, holds) = (before.and_then(holder), after.and_then(|job| holder(job)));
        if held != holds {
            held.iter().for_each(|held| _ = self.holders.remove(held));
            self.holders.extend(holds);
        }
        let yielded = |job: &Job| job.run().filter(|run| run.has_yielded).map(|_| job.id);
        before.and_then(yielded).iter().for_each(|id| _ = self.yielded.remove(id));
        self.yielded.extend(after.and_then(|job| yielded(job)));
        before.and_then(completing).iter().for_each(|entry| _ = self.completing.remove(entry));
        self.completing.extend(after.and_then(|job| completing(job)));
        if let Some(job) = before {
            self.count -= weight(job);
            *self.totals.counter_for(job) -= job.count();
            self.leave_array(job);
        }
        match (before, after) {
            (_, Some(job)) => {
                self.count += weight(job);
                *self.totals.counter_for(job) += job.count();
                self.join_array(job);
                self.records.insert(job.id, job.clone());
            }
            (Some(job), None) => _ = self.records.remove(&job.id),
            (None, None) => {}
        }
    }

    fn follow_partitions(&mut self, before: Option<&Job>, after: Option<&Job>) {
        fn weight(job: &Job) -> (&[Name], bool, u64) {
            (job.partitions(), job.is_pending(), job.count())
        }
        let [before, after] = [before, after].map(|job| job.filter(|job| !job.has_ended()));
        if before.map(weight) == after.map(weight) {
            return;
        }
        for (job, name) in after.into_iter().flat_map(|job| job.partitions().iter().map(move |name| (job, name))) {
            *self.by_partition.entry(name.clone()).or_default().counter_for(job) += job.count();
        }
        for (job, name) in before.into_iter().flat_map(|job| job.partitions().iter().map(move |name| (job, name))) {
            let tally = self.by_partition.entry(name.clone()).or_default();
            *tally.counter_for(job) -= job.count();
            if tally.is_over() {
                self.by_partition.remove(name);
            }
        }
    }

    fn follow_names(&mut self, before: Option<&Job>, after: Option<&Job>) {
        let Some(user) = after.or(before).map(|job| job.owner().uid) else { return };
        if after.is_some_and(is_singleton) && self.singleton_users.insert(user).is_none() {
            let entries: Vec<_> = self.unfinished_of(user).filter_map(|job| namesake(job)).collect();
            self.namesakes.extend(entries);
        }
        if self.singleton_users.contains(&user) {
            let (old_entry, new_entry) = (before.and_then(namesake), after.and_then(namesake));
            if old_entry != new_entry {
                old_entry.iter().for_each(|entry| _ = self.namesakes.remove(entry));
                self.namesakes.extend(new_entry);
            }
        }
    }

    /// With no job, but ready to index them as this does.
    pub fn emptied(&self) -> Self {
        Self { singleton_users: self.singleton_users.clone(), ..Self::default() }
    }

    fn join_array(&mut self, job: &Job) {
        let Some(ArrayPart { array, tasks }) = &job.array else { return };
        match tasks {
            ArrayTasks::One(index) => _ = self.single_tasks.insert((*array, *index), job.id),
            ArrayTasks::Many(_) => _ = self.task_groups.insert((*array, job.id)),
        }
        *self.tallies.entry(*array).or_default().counter_for(job) += job.count();
    }

    fn leave_array(&mut self, job: &Job) {
        let Some(ArrayPart { array, tasks }) = &job.array else { return };
        match tasks {
            ArrayTasks::One(index) => _ = self.single_tasks.remove(&(*array, *index)),
            ArrayTasks::Many(_) => _ = self.task_groups.remove(&(*array, job.id)),
        }
        let tally = self.tallies.entry(*array).or_default();
        *tally.counter_for(job) -= job.count();
        if *tally == Tally::default() {
            self.tallies.remove(array);
        }
    }
}
