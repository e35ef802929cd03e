//! Which jobs a command means, and which of them its user may see.

use std::collections::{BTreeMap, BTreeSet};

use sluice_model::grammar::{JobRef, TaskSet};
use sluice_model::message::{JobFilter, Visibility};
use sluice_model::{ArrayPart, ArrayTasks, Cause, Job, JobId, JobState, Name, Refusal, Shared, StepNumber, Uid};

use super::Wanted;
use crate::{Caller, Cluster};

/// A record that a command means.
#[derive(Clone)]
pub(crate) struct Pick {
    pub job: Shared<Job>,
    /// If the record is of many tasks, and tasks were named: those of them that were.
    pub tasks: Option<TaskSet>,
    pub step: Option<StepNumber>,
}

impl Pick {
    fn whole(job: &Shared<Job>) -> Self {
        Self { job: job.clone(), tasks: None, step: None }
    }

    /// As users know it.
    pub fn reference(&self) -> JobRef {
        let array = self.job.array.as_ref().map(|part| part.array);
        JobRef {
            tasks: array.map(|_| self.tasks.clone().unwrap_or_else(|| self.job.tasks())),
            step: self.step,
            ..array.unwrap_or(self.job.id).into()
        }
    }

    /// The record as if it held only the named tasks.
    pub fn narrowed(self) -> Shared<Job> {
        let mut job = self.job;
        if let Some(tasks) = self.tasks
            && let Some(part) = &mut job.make_mut().array
        {
            part.tasks = tasks.first().filter(|_| tasks.len() == 1).map_or(ArrayTasks::Many(tasks), ArrayTasks::One);
        }
        job
    }
}

type Picks<'a> = Box<dyn Iterator<Item = Pick> + Send + 'a>;

/// A filter, made ready for one caller.
pub(crate) struct Selector<'a> {
    caller: &'a Caller,
    filter: &'a JobFilter,
    users: BTreeSet<Uid>,
    states: BTreeSet<JobState>,
    names: Wanted<'a>,
    partitions: Wanted<'a>,
    accounts: Wanted<'a>,
    qos: Wanted<'a>,
    wckeys: Wanted<'a>,
    reservations: Wanted<'a>,
    licences: Wanted<'a>,
    on_nodes: Option<BTreeSet<Name>>,
    hidden_partitions: Vec<Name>,
    purpose: Purpose,
}

/// A listing takes a name in any case, and a job in any of its partitions. A change has to be meant more exactly.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Listing,
    Change,
}

fn is_unfinished(state: JobState) -> bool {
    use JobState::*;
    !matches!(
        state,
        Completed | Cancelled | Failed | Timeout | NodeFail | Preempted | BootFail | Deadline | OutOfMemory
    )
}

/// One reference for each job and step, in the order given, so that repeating an array's id costs nothing.
pub(crate) fn distinct(named: &[JobRef]) -> Vec<JobRef> {
    let mut places = BTreeMap::new();
    let mut groups: Vec<(&JobRef, Vec<Option<&TaskSet>>)> = Vec::new();
    for reference in named {
        let place = *places.entry((reference.id, reference.component, reference.step)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((_, tasks)) => tasks.push(reference.tasks.as_ref()),
            None => groups.push((reference, vec![reference.tasks.as_ref()])),
        }
    }
    let merged = groups.into_iter().map(|(first, tasks)| {
        let tasks: Option<Vec<&TaskSet>> = tasks.into_iter().collect();
        JobRef { tasks: tasks.map(|sets| union(&sets)), ..first.clone() }
    });
    merged.collect()
}

/// By halves, since adding the sets one at a time would take quadratic time.
fn union(sets: &[&TaskSet]) -> TaskSet {
    match sets {
        [] => TaskSet::default(),
        [only] => (*only).clone(),
        _ => union(&sets[..sets.len() / 2]).union(&union(&sets[sets.len() / 2..])),
    }
}

impl Selector<'_> {
    /// Leaves the ids aside.
    pub fn passes(&self, job: &Job) -> bool {
        fn bytes(name: &Name) -> &[u8] {
            name.as_bytes()
        }
        let request = job.request();
        let licences = request.resources.licences.iter().flat_map(|licences| &licences.items);
        let (name, mut partitions) = ([request.name.as_bytes()], job.partitions().iter().map(bytes));
        let (is_named, is_in_partitions) = match self.purpose {
            Purpose::Listing => (self.names.admits_any_case(name), self.partitions.admits(partitions)),
            Purpose::Change => (self.names.admits(name), partitions.all(|it| self.partitions.admits([it]))),
        };
        // To what changes jobs, a stopped or configuring job runs, and one that has a special exit or has lost its reservation is pending.
        let plain_state = match job.state() {
            JobState::Stopped | JobState::Configuring if self.purpose == Purpose::Change => JobState::Running,
            JobState::SpecialExit | JobState::ReservationDeleted if self.purpose == Purpose::Change => {
                JobState::Pending
            }
            state => state,
        };
        (self.states.is_empty() || self.states.contains(&job.state()) || self.states.contains(&plain_state))
            && (self.users.is_empty() || self.users.contains(&job.owner().uid))
            && is_named
            && self.qos.admits_any_case(job.qos().into_iter().flat_map(|list| list.split(',')).map(str::as_bytes))
            && self.wckeys.admits(request.wckey.iter().map(bytes))
            && self.reservations.admits(job.reservations().iter().map(bytes))
            && self.accounts.admits_any_case(request.account.iter().map(bytes))
            && is_in_partitions
            && self.licences.admits(licences.map(|(name, _)| bytes(name)))
            && self.on_nodes.as_ref().is_none_or(|nodes| {
                job.run().is_some_and(|run| run.allocation.nodes.iter().any(|share| nodes.contains(&share.node)))
            })
    }

    /// A job that is not named has to be in a partition that shows. Its owner can change it in any.
    pub(super) fn lists(&self, cluster: &Cluster, job: &Job) -> bool {
        self.passes(job)
            && cluster.shows(self.caller, job)
            && ((self.purpose == Purpose::Change && self.caller.uid() == job.owner().uid)
                || !job.partitions().iter().all(|partition| self.hidden_partitions.contains(partition)))
    }
}

impl Cluster {
    pub(crate) fn selector<'a>(&self, caller: &'a Caller, filter: &'a JobFilter) -> Result<Selector<'a>, Refusal> {
        self.check_references(&filter.jobs)?;
        let inventory = &self.nodes.inventory;
        let on_nodes = filter.nodes.as_ref().map(|hosts| inventory.named(hosts)).transpose();
        let on_nodes = on_nodes.map_err(|unknown| Cause::InvalidNodeName.because(unknown))?;
        let visibility = if filter.partitions.is_empty() { filter.visibility } else { Visibility::All };
        let hidden = self.pools.iter().filter(|pool| !self.shows_partition(caller, &pool.partition, visibility));
        Ok(Selector {
            caller,
            filter,
            users: filter.users.iter().copied().collect(),
            states: filter.states.iter().copied().collect(),
            names: Wanted::texts(&filter.names),
            partitions: Wanted::names(&filter.partitions),
            accounts: Wanted::names(&filter.accounts),
            qos: Wanted::names(&filter.qos),
            wckeys: Wanted::names(&filter.wckeys),
            reservations: Wanted::names(&filter.reservations),
            licences: Wanted::names(&filter.licences),
            on_nodes: on_nodes.map(|nodes| nodes.ones().map(|node| self.nodes.name(node)).collect()),
            purpose: Purpose::Change,
            hidden_partitions: hidden.map(|pool| pool.partition.name.clone()).collect(),
        })
    }

    /// `PrivateData=jobs`.
    pub(crate) fn shows(&self, caller: &Caller, job: &Job) -> bool {
        !self.settings().private_data.jobs
            || self.oversees(caller, job)
            || self.is_revealed_by(caller, job.request().resources.mcs_label.as_ref())
    }

    pub(crate) fn pick_named<'a>(&'a self, named: &'a JobRef) -> Picks<'a> {
        let step = named.step;
        let tasks = named.tasks.as_ref().filter(|_| !named.names_every_task());
        match (self.arrays.contains_key(&named.id), named.component) {
            (true, Some(_)) => Box::new(std::iter::empty()),
            (true, None) => Box::new(self.jobs.of_array(named.id, tasks).map(move |job| {
                let is_of_many = matches!(job.array, Some(ArrayPart { tasks: ArrayTasks::Many(_), .. }));
                let tasks = tasks.filter(|_| is_of_many).map(|tasks| job.tasks().intersection(tasks));
                Pick { job: job.clone(), tasks, step }
            })),
            (false, offset) => {
                let job = self.jobs.get(named.id).filter(|_| tasks.is_none());
                let whole = job.filter(|job| job.leads()).and_then(|job| job.component);
                let is_named =
                    move |job: &&Shared<Job>| offset.is_none() || job.component.map(|own| own.offset) == offset;
                let jobs =
                    job.filter(|_| whole.is_none() && offset.is_none()).into_iter().chain(self.jobs.components(whole));
                Box::new(jobs.filter(is_named).map(move |job| Pick { step, ..Pick::whole(job) }))
            }
        }
    }

    /// In order of id.
    pub(crate) fn pick_unfinished<'a>(&'a self, selector: Selector<'a>) -> impl Iterator<Item = Pick> + Send {
        let candidates: Box<dyn Iterator<Item = &Shared<Job>> + Send> = match selector.users.iter().next() {
            None => Box::new(self.jobs.unfinished()),
            Some(user) if selector.users.len() == 1 => Box::new(self.jobs.unfinished_of(*user)),
            Some(_) => {
                let of_users = selector.users.iter().flat_map(|user| self.jobs.unfinished_of(*user));
                let ids: BTreeSet<JobId> = of_users.map(|job| job.id).collect();
                Box::new(ids.into_iter().filter_map(|id| self.jobs.get(id)))
            }
        };
        candidates.filter(move |job| selector.lists(self, job)).map(Pick::whole)
    }

    /// In order of id, ended or not: these users' jobs, and maybe others.
    pub(super) fn all_of<'a>(&'a self, users: &BTreeSet<Uid>) -> Box<dyn Iterator<Item = &'a Shared<Job>> + Send + 'a> {
        match users.first().filter(|_| users.len() == 1) {
            Some(user) => Box::new(self.jobs.all_of(*user)),
            None => Box::new(self.jobs.all()),
        }
    }

    /// Everything that a listing shows, in order of id.
    pub(crate) fn pick_listed<'a>(&'a self, selector: Selector<'a>) -> Result<Picks<'a>, Cause> {
        let selector = Selector { purpose: Purpose::Listing, ..selector };
        let filter = selector.filter;
        if filter.jobs.is_empty() {
            return Ok(match !filter.states.is_empty() && filter.states.iter().copied().all(is_unfinished) {
                true => Box::new(self.pick_unfinished(selector)),
                false => {
                    Box::new(self.all_of(&selector.users).filter(move |job| selector.lists(self, job)).map(Pick::whole))
                }
            });
        }
        let distinct = distinct(&filter.jobs);
        let named = distinct.iter().flat_map(|named| self.pick_named(named));
        let mut picks: Vec<Pick> = named.filter(|pick| self.shows(selector.caller, &pick.job)).collect();
        if picks.is_empty() && filter.jobs.len() == 1 {
            return Err(Cause::InvalidJobId);
        }
        picks.sort_by_key(|pick| (pick.job.id, pick.step));
        picks.dedup_by(|next, kept| {
            let is_same = (next.job.id, next.step) == (kept.job.id, kept.step);
            if is_same {
                kept.tasks = kept.tasks.as_ref().zip(next.tasks.as_ref()).map(|(one, other)| one.union(other));
            }
            is_same
        });
        Ok(Box::new(picks.into_iter().filter(move |pick| selector.passes(&pick.job))))
    }
}
