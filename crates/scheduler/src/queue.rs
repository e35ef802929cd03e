//! The jobs that only the scheduler keeps from starting.
//!
//! Jobs that ask the same of the same partition form a class, oldest first. If a class's first job cannot start,
//! none of it can, so a pass looks at the first jobs alone. A class that freed nodes would not help is parked out of
//! the passes' way until what blocks it changes.

use std::cmp::Reverse;
use std::ops::Bound;

use foldhash::fast::RandomState;
use imbl::shared_ptr::DefaultSharedPtr;
use imbl::{GenericHashMap, OrdMap, OrdSet};
use sluice_config::Settings;
use sluice_model::accounting::{Charge, Scope};
use sluice_model::grammar::TimeLimit;
use sluice_model::message::SchedulerWork;
use sluice_model::{Job, JobId, JobSpec, List, Name, QosId, Reason, ResourceRequest, Shared, Timestamp, User};

use crate::Site;
use crate::backfill::Planner;
use crate::bid::Obstacle;
use crate::pass::Progress;
use crate::preempt::Restraint;
use crate::priority::{self, Score, ageing_since};

#[derive(Clone, Debug, Default)]
pub struct Queue {
    /// Only looked up, so its order does not matter.
    ids: GenericHashMap<ClassKey, ClassId, RandomState, DefaultSharedPtr>,
    pub(crate) classes: OrdMap<ClassId, Class>,
    /// The first job of each class that is not parked.
    pub(crate) heads: OrdMap<Lane, OrdSet<Head>>,
    /// The same of the parked classes whose wait has an end that can be planned for.
    pub(crate) deferred: OrdSet<Head>,
    parked: OrdSet<(Wake, ClassId)>,
    /// Classes whose jobs are known to fit on the nodes in service, if those are idle.
    pub(crate) placeable: OrdSet<ClassId>,
    pub(crate) progress: Progress,
    pub(crate) planner: Planner,
    pub(crate) restraint: Restraint,
    /// The time at which the ages in the heads were taken.
    aged_to: Timestamp,
    /// When a job that waits may get what it was denied, with nothing changed but the time.
    next_look: Option<Timestamp>,
    last_class: ClassId,
    length: u64,
    /// Since `take_work`.
    pub(crate) work: SchedulerWork,
}

pub(crate) type ClassId = u64;

/// Jobs in one lane start strictly in order, but for backfill.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lane {
    pub partition: Name,
    pub reservation: Option<Name>,
}

/// Everything that the scheduler reads of a job, but for its age.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct ClassKey {
    partition: Name,
    reservations: List<Name>,
    resources: Shared<ResourceRequest>,
    user: Shared<User>,
    account: Option<Name>,
    charge: Shared<Charge>,
    /// Of a job that names several, the one that this turn is for.
    qos: Option<QosId>,
    times: (Option<TimeLimit>, Option<TimeLimit>, Option<Timestamp>),
    gives_way: Option<std::time::Duration>,
    reboots: bool,
    priority: (Option<u32>, Option<i32>, Option<i32>),
    /// An array or a heterogeneous job is a class of its own, as it can be held back by its own members.
    family: Option<JobId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Class {
    pub lane: Lane,
    pub qos: Option<QosId>,
    /// That of any member: they agree in all that counts.
    spec: Shared<JobSpec>,
    tier: u16,
    exposure: u16,
    score: Score,
    members: OrdSet<Member>,
    /// Kept, since it depends on the settings, and has to be found again when the class changes.
    head: Option<Head>,
    parked: Option<Obstacle>,
    /// Why it was last parked, and the arrival of the last member that it had then.
    woken_from: Option<(Reason, u64)>,
}

/// When it began to age, its arrival, and its id.
type Member = (Timestamp, u64, JobId);

/// A job's turn in one partition. The order is the one in which they come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Head {
    /// Whether it names a reservation, how exposed its QOS is and its partition's tier, and its priority.
    standing: Reverse<(bool, (Reverse<u16>, u16), i64)>,
    since: Timestamp,
    arrival: u64,
    pub job: JobId,
    pub class: ClassId,
}

/// What a parked class waits for. A change of the configuration or of a reservation wakes every class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wake {
    Configuration,
    NodeInService,
    ReservationOver,
    LicenceFreed,
    RoomFreed,
    /// A task of this array has ended, or the components of this heterogeneous job are all ready.
    Family(JobId),
    /// Room was freed, or a limit may have eased with time.
    AnyLimit,
    /// A run in this scope has ended or changed, or the limit may have eased with time. It has to come last.
    Limit(Scope),
}

impl Wake {
    fn can_be_planned(self) -> bool {
        matches!(self, Self::ReservationOver | Self::LicenceFreed | Self::RoomFreed)
    }
}

impl Head {
    pub fn priority(self) -> u32 {
        priority::shown(self.standing.0.2)
    }

    pub fn tier(self) -> u16 {
        self.standing.0.1.1
    }

    fn member(self) -> Member {
        (self.since, self.arrival, self.job)
    }
}

impl ClassKey {
    /// A job has a turn in each of its partitions under each of its QOS, as each gives it another place in the queue.
    fn all(job: &Job) -> impl Iterator<Item = Self> {
        let (request, named) = (job.request(), &job.request().charge.qos);
        let qos = move |at: usize| named.get(at).copied().filter(|_| named.len() > 1);
        let each = move |partition| (0..named.len().max(1)).map(move |at| Self::new(job, partition, qos(at)));
        request.partitions.iter().flat_map(each)
    }

    fn new(job: &Job, partition: &Name, qos: Option<QosId>) -> Self {
        let request = job.request();
        Self {
            partition: partition.clone(),
            reservations: request.reservations.clone(),
            resources: request.resources.clone(),
            user: job.spec.owner.clone(),
            account: request.account.clone(),
            charge: request.charge.clone(),
            qos,
            times: (request.time_limit, request.time_min, request.deadline),
            gives_way: request.notice_to_give_way(),
            reboots: request.reboot,
            priority: (request.priority, request.nice, request.site_factor),
            family: job.array.as_ref().map(|part| part.array).or(job.component.map(|component| component.leader)),
        }
    }
}

fn member(job: &Job, settings: &Settings) -> Member {
    (ageing_since(job, settings).unwrap_or_default(), job.arrival, job.id)
}

impl Class {
    fn new(mut spec: Shared<JobSpec>, partition: &Name, qos: Option<QosId>, site: &Site) -> Self {
        if let Some(qos) = qos {
            spec.make_mut().request.charge.make_mut().qos = vec![qos];
        }
        let lane = Lane { partition: partition.clone(), reservation: spec.request.reservations.first().cloned() };
        let (score, members) = (Score::default(), OrdSet::new());
        let mut class =
            Self { lane, qos, spec, tier: 0, exposure: 0, score, members, head: None, parked: None, woken_from: None };
        class.rate(site);
        class
    }

    fn rate(&mut self, site: &Site) {
        self.exposure = site.accounts.ranking.exposure(self.spec.request.charge.qos.first().copied());
        if let Some(pool) = site.pool(&self.lane.partition) {
            (self.tier, self.score) = (pool.partition.priority_tier, Score::new(&self.spec, pool, site));
        }
    }

    fn turn(&self, class: ClassId, (since, arrival, job): Member, aged_to: Timestamp, settings: &Settings) -> Head {
        let standing = (
            self.lane.reservation.is_some(),
            (Reverse(self.exposure), self.tier),
            self.score.at(aged_to.since(since), settings),
        );
        Head { standing: Reverse(standing), since, arrival, job, class }
    }

    pub fn len(&self) -> u64 {
        self.members.len() as u64
    }

    pub fn is_parked(&self) -> bool {
        self.parked.is_some()
    }

    pub fn can_be_planned(&self) -> bool {
        self.parked.as_ref().is_none_or(|(wake, _)| wake.can_be_planned())
    }
}

impl Queue {
    pub fn insert(&mut self, job: &Job, site: &Site) {
        let member = member(job, site.settings);
        for key in ClassKey::all(job) {
            let (partition, qos) = (key.partition.clone(), key.qos);
            let id = *self.ids.entry(key).or_insert_with(|| {
                self.last_class += 1;
                self.classes.insert(self.last_class, Class::new(job.spec.clone(), &partition, qos, site));
                self.last_class
            });
            self.change(id, site.settings, |class| _ = class.members.insert(member));
            if let Some(class) = self.classes.get(&id).filter(|class| class.can_be_planned()) {
                self.planner.note_arrival(class.turn(id, member, self.aged_to, site.settings));
            }
        }
    }

    pub fn remove(&mut self, job: &Job, site: &Site) {
        self.planner.note_departure(job.id);
        self.restraint.forget(job.id);
        for key in ClassKey::all(job) {
            let Some(&id) = self.ids.get(&key) else { continue };
            self.change(id, site.settings, |class| _ = class.members.remove(&member(job, site.settings)));
            if site.settings.enforcement.stops_at_limit {
                self.wake(Wake::AnyLimit);
            }
            if self.classes.get(&id).is_some_and(|class| class.members.is_empty()) {
                self.ids.remove(&key);
                self.placeable.remove(&id);
                if let Some(Class { parked: Some((wake, _)), .. }) = self.classes.remove(&id) {
                    self.parked.remove(&(wake, id));
                }
            }
        }
    }

    /// Something was given back, so jobs that were blocked get another turn.
    pub fn room_changed(&mut self) {
        self.wake(Wake::RoomFreed);
        self.wake(Wake::AnyLimit);
        self.progress = Progress::default();
        self.planner.outdate();
    }

    /// A running job will end at another time than was planned for.
    pub fn end_moved(&mut self) {
        self.planner.outdate();
    }

    pub fn wake(&mut self, wake: Wake) {
        if wake == Wake::NodeInService {
            self.placeable.clear();
        }
        let woken: Vec<_> = self.parked.range((wake, ClassId::MIN)..=(wake, ClassId::MAX)).copied().collect();
        woken.into_iter().for_each(|(_, id)| self.set_parked(id, None));
    }

    /// A job changed that is in no class itself, but starts with one that is: whatever that was found to need, it
    /// may now need less.
    pub fn reconsider(&mut self, job: &Job) {
        for key in ClassKey::all(job) {
            if let Some(&id) = self.ids.get(&key) {
                self.set_parked(id, None);
            }
        }
        self.room_changed();
    }

    /// Partitions, nodes or reservations were redefined, so every class is judged anew.
    pub fn reconfigure(&mut self, site: &Site) {
        self.placeable.clear();
        for id in self.classes.keys().copied().collect::<Vec<_>>() {
            self.set_parked(id, None);
            self.change(id, site.settings, |class| class.rate(site));
        }
        self.room_changed();
    }

    /// Nodes have come or gone, so the indices in the plan mean nothing any more.
    pub fn renumber(&mut self, site: &Site) {
        self.work.has_abandoned_round |= std::mem::take(&mut self.planner).abandon();
        self.reconfigure(site);
    }

    /// Usage decays and running jobs have less time left, so limits on minutes ease with nothing else changed.
    pub fn wake_limited(&mut self) {
        let woken: Vec<_> = self.parked.range((Wake::AnyLimit, ClassId::MIN)..).copied().collect();
        if !woken.is_empty() {
            self.planner.outdate();
        }
        woken.into_iter().for_each(|(_, id)| self.set_parked(id, None));
    }

    /// The associations were ranked anew. Parked classes stay parked.
    pub fn rate_anew(&mut self, site: &Site) {
        let mut is_changed = false;
        for id in self.classes.keys().copied().collect::<Vec<_>>() {
            let head = |queue: &Self| queue.classes.get(&id).and_then(|class| class.head);
            let before = head(self);
            self.change(id, site.settings, |class| class.rate(site));
            is_changed |= head(self) != before;
        }
        self.work.has_abandoned_round |= is_changed && self.planner.abandon();
    }

    pub fn class_count(&self) -> usize {
        self.classes.len()
    }

    /// `assoc_limit_stop`: the first turn in the partition that waits for an association's limit.
    pub(crate) fn first_stopped_in(&self, partition: &Name) -> Option<Head> {
        let limited = self.parked.range((Wake::AnyLimit, ClassId::MIN)..).filter_map(|(_, id)| self.classes.get(id));
        let is_stopped = |class: &&Class| matches!(&class.parked, Some((_, Reason::Limit(breach))) if matches!(breach.scope, Scope::Association(_)));
        limited
            .filter(|class| class.lane.partition == *partition)
            .filter(is_stopped)
            .filter_map(|class| class.head)
            .min()
    }

    pub(crate) fn look_again_at(&mut self, time: Timestamp) {
        self.next_look = Some(self.next_look.map_or(time, |earlier| earlier.min(time)));
    }

    /// Ages the classes, if a new period has begun.
    pub(crate) fn keep_time(&mut self, site: &Site) {
        if self.next_look.take_if(|time| *time <= site.now).is_some() {
            self.room_changed();
        }
        if let Some(period) = priority::reckoning(site).filter(|period| period.start != self.aged_to) {
            self.aged_to = period.start;
            for id in self.classes.keys().copied().collect::<Vec<_>>() {
                self.change(id, site.settings, |_| {});
            }
            self.work.has_abandoned_round |= self.planner.abandon();
        }
    }

    /// When the pass or backfill next has something to do, if nothing changes.
    pub fn next_due(&self, site: &Site) -> Option<Timestamp> {
        let ageing = priority::reckoning(site).map(|period| period.end);
        [ageing, self.next_look, self.planner.due].into_iter().flatten().min().filter(|_| !self.classes.is_empty())
    }

    /// Why a job in the queue waits, by the partition in which it is closest to starting.
    pub fn reason(&self, job: &Job) -> Reason {
        let ids = ClassKey::all(job).filter_map(|key| self.ids.get(&key));
        let mut parked = None;
        for class in ids.filter_map(|id| self.classes.get(id)) {
            match &class.parked {
                Some((_, reason)) => parked = parked.or(Some(reason)),
                None if self.progress.is_short_of_room(job.id) => return Reason::Resources,
                None => return Reason::Priority,
            }
        }
        parked.cloned().unwrap_or(Reason::None)
    }

    /// What its class is parked for or, if the job was in it by then, was last parked for.
    pub fn last_obstacle(&self, job: &Job) -> Option<&Reason> {
        let ids = ClassKey::all(job).filter_map(|key| self.ids.get(&key));
        let mut reasons = ids.filter_map(|id| self.classes.get(id)).filter_map(|class| {
            let earlier = class.woken_from.as_ref().filter(|(_, last)| job.arrival <= *last).map(|(reason, _)| reason);
            class.parked.as_ref().map(|(_, reason)| reason).or(earlier)
        });
        reasons.find(|reason| !matches!(reason, Reason::None | Reason::Priority | Reason::Resources))
    }

    pub fn take_work(&mut self) -> SchedulerWork {
        SchedulerWork { queue_length: self.length, ..std::mem::take(&mut self.work) }
    }

    /// Every job in the queue, once for each of its turns.
    pub fn jobs(&self) -> impl Iterator<Item = JobId> {
        self.classes.values().flat_map(|class| class.members.iter().map(|(.., job)| *job))
    }

    pub(crate) fn turns_of(&self, job: &Job, site: &Site) -> impl Iterator<Item = Head> {
        let member = member(job, site.settings);
        let classes = ClassKey::all(job).filter_map(|key| self.classes.get_key_value(self.ids.get(&key)?));
        let own = classes.filter(move |(_, class)| class.members.contains(&member));
        own.map(move |(id, class)| class.turn(*id, member, self.aged_to, site.settings))
    }

    /// In order.
    pub(crate) fn turns_in(&self, id: ClassId, class: &Class, settings: &Settings) -> impl Iterator<Item = Head> {
        class.members.iter().map(move |member| class.turn(id, *member, self.aged_to, settings))
    }

    /// The first turn in this one's class from that bound on.
    pub(crate) fn turn_from(&self, bound: Bound<Head>, class: ClassId, settings: &Settings) -> Option<Head> {
        let (id, class) = (class, self.classes.get(&class)?);
        let member = class.members.range((bound.map(Head::member), Bound::Unbounded)).next()?;
        Some(class.turn(id, *member, self.aged_to, settings))
    }

    pub(crate) fn park(&mut self, id: ClassId, obstacle: Obstacle) {
        self.set_parked(id, Some(obstacle));
    }

    fn set_parked(&mut self, id: ClassId, parked: Option<Obstacle>) {
        let Some(class) = self.classes.get(&id).filter(|class| class.parked != parked) else { return };
        let (head, could_be_planned) = (class.head, class.can_be_planned());
        if let Some((wake, _)) = class.parked {
            self.parked.remove(&(wake, id));
        }
        self.parked.extend(parked.as_ref().map(|(wake, _)| (*wake, id)));
        self.reindex(id, |class| {
            let (earlier, last) = (std::mem::replace(&mut class.parked, parked), class.members.get_max());
            if let Some(((_, reason), (_, arrival, _))) = earlier.zip(last) {
                class.woken_from = Some((reason, *arrival));
            }
        });
        if let Some(head) = head.filter(|_| !could_be_planned) {
            self.planner.note_arrival(head);
        }
    }

    fn change(&mut self, id: ClassId, settings: &Settings, change: impl FnOnce(&mut Class)) {
        let aged_to = self.aged_to;
        self.reindex(id, |class| {
            change(class);
            class.head = class.members.get_min().map(|first| class.turn(id, *first, aged_to, settings));
        });
    }

    /// Changes a class, and keeps `heads`, `deferred` and the pass in step.
    fn reindex(&mut self, id: ClassId, change: impl FnOnce(&mut Class)) {
        let Some(class) = self.classes.get_mut(&id) else { return };
        let listing = |class: &Class| Some((class.head.filter(|_| class.can_be_planned())?, class.is_parked()));
        let before = listing(class);
        self.length -= class.members.len() as u64;
        change(class);
        self.length += class.members.len() as u64;
        let after = listing(class);
        if before == after {
            return;
        }
        let heads = self.heads.entry(class.lane.clone()).or_default();
        if let Some((head, is_parked)) = before {
            if is_parked { &mut self.deferred } else { &mut *heads }.remove(&head);
        }
        if let Some((head, is_parked)) = after {
            if is_parked { &mut self.deferred } else { &mut *heads }.insert(head);
        }
        if heads.is_empty() {
            self.heads.remove(&class.lane);
        }
        if before.into_iter().chain(after).any(|(head, _)| self.progress.has_passed(head)) {
            self.progress = Progress::default();
        }
    }
}
