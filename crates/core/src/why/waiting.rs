//! A pending reason in plain words.

use sluice_model::grammar::HostList;
use sluice_model::message::{JobExplanation, JobView};
use sluice_model::prose::{counted, listed, span};
use sluice_model::{Hold, Job, JobId, MemoryRule, Name, PartitionState, Reason};
use sluice_scheduler::{Pool, Reserved, shown_priority};

use crate::read::own_reason;
use crate::{Caller, Cluster};

fn words_for_hold(hold: Hold) -> &'static str {
    match hold {
        Hold::User => "It is held until its owner releases it.",
        Hold::Admin => "An operator holds it, and only an operator can release it.",
        Hold::Requeued => {
            "It was requeued and held, by `scontrol requeuehold` or because it failed to start too often."
        }
        Hold::SpecialExit => "Its script ended with a code of RequeueExitHold, so it was requeued and held.",
        Hold::RequeuedAsSpecialExit => "It was requeued and held as a special exit, by `scontrol requeuehold`.",
        Hold::NoLoginEnvironment => "Its owner's login environment could not be read, so it was requeued and held.",
        Hold::LaunchFailed => "A node's Prolog failed, so it was requeued and held.",
        Hold::ReservationDeleted => "Its reservation was deleted, so it is held.",
    }
}

impl Cluster {
    pub(super) fn explain_wait(&self, caller: &Caller, explanation: &mut JobExplanation) {
        let (view, site) = (&explanation.view, self.site());
        let job = &view.job;
        let mut sentences = self.words_for_reason(caller, view);
        if job.hold.is_some() && job.awaited.is_some() {
            sentences.extend(self.words_for_dependencies(caller, job));
        }
        if view.reason != Reason::BeginTime {
            sentences.extend(self.words_for_begin_time(job));
        }
        if job.restarts > 0 {
            sentences.push(format!("It has been requeued {}.", counted(job.restarts.into(), "time")));
        }
        let leader = self.components_of(job).next().unwrap_or(job);
        if matches!(view.reason, Reason::Priority | Reason::Resources) {
            for (place, first) in self.queue.places(leader, &site) {
                sentences.extend(self.words_for_first(caller, leader, first, &place.partition));
                explanation.places.push(place);
            }
        }
        let sees_all =
            self.sees_nodes(caller) && self.sees_partitions(caller) && self.sees_reservations_of(caller, job);
        if own_reason(job).is_none() && sees_all {
            let others = self.components_of(job).filter(|other| other.id != job.id);
            for part in [job].into_iter().chain(others) {
                explanation.screenings.extend(self.pools_of(part).map(|pool| self.queue.screen(part, pool, &site)));
            }
        }
        explanation.sentences = sentences;
    }

    pub(super) fn pools_of<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a Pool> {
        job.partitions().iter().filter_map(|name| self.site().pool(name))
    }

    fn words_for_reason(&self, caller: &Caller, view: &JobView) -> Vec<String> {
        let (job, request) = (&*view.job, view.job.request());
        let partitions = listed(job.partitions());
        let of_partitions = |words: &dyn Fn(&Pool) -> Option<String>, cause: String| {
            let details = self.pools_of(job).filter(|_| self.sees_partitions(caller)).filter_map(words);
            [cause].into_iter().chain(details).collect()
        };
        let cause = match &view.reason {
            Reason::Held(hold) => words_for_hold(*hold).into(),
            Reason::ReservationDeleted(name) => format!("Its reservation {name} was deleted, so it is held."),
            Reason::Dependency | Reason::DependencyNeverSatisfied => return self.words_for_dependencies(caller, job),
            Reason::BeginTime => return self.words_for_begin_time(job).into_iter().collect(),
            Reason::JobArrayTaskLimit => {
                let most = view.array.as_ref().and_then(|array| array.throttle).map_or(0, |most| most.get());
                format!("Its array may run {} at once, and does.", counted(most.into(), "task"))
            }
            Reason::Priority => "Jobs ahead of it wait for room, and it could delay them.".into(),
            Reason::Resources => {
                format!("It waits for room: it needs {}, and too little is free.", self.words_for_size(view))
            }
            Reason::Licences => return self.words_for_licences(job),
            Reason::PartitionDown => format!("Partition {partitions} is down: it takes jobs, but starts none."),
            Reason::PartitionInactive => format!("Partition {partitions} is inactive: it starts no jobs."),
            Reason::PartitionTimeLimit => {
                let cause = format!("Its time limit of {} is over that of its partition.", view.time_limit);
                return of_partitions(
                    &|pool| Some(format!("{} has MaxTime={}.", pool.partition.name, pool.partition.max_time)),
                    cause,
                );
            }
            Reason::PartitionNodeLimit => {
                let cause =
                    format!("Its partition does not allow a job of {}.", counted(view.demand.nodes.into(), "node"));
                return of_partitions(&|pool| Some(words_for_node_limits(pool)), cause);
            }
            Reason::MaxMemPerLimit => {
                let words = |pool: &Pool| match pool.partition.max_memory.or(self.settings().max_memory)? {
                    MemoryRule::PerNode(most) => Some(format!("{} has MaxMemPerNode={most}.", pool.partition.name)),
                    MemoryRule::PerCpu(most) => Some(format!("{} has MaxMemPerCPU={most}.", pool.partition.name)),
                };
                return of_partitions(&words, "It asks for more memory than its partition allows.".into());
            }
            Reason::PartitionConfig => {
                let words = |pool: &Pool| {
                    let (site, name) = (self.site(), &pool.partition.name);
                    Some(
                        match site
                            .terms(request, job.owner().uid, pool)
                            .partition_bar(&site)
                            .zip(request.account.as_ref())
                        {
                            Some((_, account)) => format!("{name} is closed to account {account}."),
                            None => format!("{name} has {} in all.", counted(pool.cpus, "CPU")),
                        },
                    )
                };
                return of_partitions(
                    &words,
                    format!("Partition {partitions} cannot serve it: it needs {}.", self.words_for_size(view)),
                );
            }
            Reason::NotInGroup(_, partition, groups) => {
                format!(
                    "Partition {partition} is only for {}, and {} is in none of those groups.",
                    listed(groups),
                    job.owner().name
                )
            }
            Reason::QosNotAllowed(partition, _, qos) => format!("Partition {partition} is closed to QOS {qos}."),
            Reason::BadConstraints => {
                format!(
                    "The nodes of {partitions} could not serve it even if they were idle: it needs {}.",
                    self.words_for_size(view)
                )
            }
            Reason::RequiredNodesUnavailable(nodes) => {
                return self.with_outages(caller, format!("It asks for {nodes}, which cannot take jobs."), nodes);
            }
            Reason::NodesUnavailable => {
                let mut missing =
                    self.pools_of(job).fold(self.nodes.inventory.no_nodes(), |all, pool| &all | &pool.nodes);
                missing.difference_with(&self.nodes.in_service);
                let cause = "Too few of the nodes that would do are in service.".into();
                return self.with_outages(caller, cause, &self.nodes.inventory.host_list(&missing));
            }
            Reason::Reservation if self.sees_reservations_of(caller, job) => {
                return self.words_for_own_reservations(job);
            }
            Reason::Reservation => "It waits for its reservation.".into(),
            Reason::ReservedForMaintenance | Reason::ReservedForOthers => {
                return self.words_for_other_reservations(caller, view);
            }
            Reason::MaxPoweredUpNodes => {
                let most = self.settings().power.max_powered_nodes.unwrap_or_default();
                format!("It needs nodes that are off, and the site keeps no more than {most} on (max_powered_nodes).")
            }
            Reason::Limit(breach) => return self.words_for_limit(caller, view, breach),
            Reason::InvalidAccount => {
                let account = request.account.as_deref().unwrap_or("any account");
                format!("{} no longer has an association with {account} on this cluster.", job.owner().name)
            }
            Reason::InvalidQos => {
                format!(
                    "Its association may not use QOS {}, or its partition's QOS is gone.",
                    job.qos().map_or("", |qos| qos)
                )
            }
            Reason::UsageThreshold => {
                "Its association's fair-share factor is below the UsageThreshold of its QOS.".into()
            }
            Reason::None if job.component.is_some() => {
                let held = self.components_of(job).filter(|other| !other.is_pending() || other.eligible.is_none());
                format!(
                    "Its components start together, and {} cannot start yet.",
                    listed(held.map(|it| it.reference()))
                )
            }
            Reason::BufferResources => match request.extras().burst_buffer.as_ref().and_then(|it| it.pool.as_ref()) {
                Some(pool) if job.buffer_stage() == Some(sluice_model::BufferStage::Queued) => {
                    format!("It waits for its turn, and for room, in the burst buffer's pool {pool}.")
                }
                _ => "It waits for its turn to get a burst buffer.".into(),
            },
            Reason::BufferStageIn => "Its data is being staged into its burst buffer.".into(),
            Reason::BufferFailed(failure) => format!("Its burst buffer has failed, so it is held: {failure}"),
            Reason::None => "The scheduler has yet to look at it.".into(),
            // No job waits for these.
            Reason::Prolog
            | Reason::NonZeroExitCode
            | Reason::RaisedSignal(_)
            | Reason::TimeLimit
            | Reason::Deadline
            | Reason::OutOfMemory
            | Reason::NodeDown => format!("{}.", view.reason),
        };
        let mut sentences = vec![cause];
        if matches!(view.reason, Reason::Priority | Reason::Resources) {
            let is_shut =
                |pool: &&Pool| matches!(pool.partition.state, PartitionState::Down | PartitionState::Inactive);
            sentences
                .extend(self.pools_of(job).filter(is_shut).map(|it| format!("{} starts no jobs.", it.partition.name)));
            let is_paused = self.open_to_starts.is_some();
            sentences.extend(is_paused.then(|| "Starts are paused while other jobs complete (CompleteWait).".into()));
        }
        sentences
    }

    /// `2 nodes, 8 CPUs, 4G of memory and 1 gpu`.
    fn words_for_size(&self, view: &JobView) -> String {
        let (site, job, demand) = (self.site(), &view.job, &view.demand);
        let mut parts = vec![counted(demand.nodes.into(), "node"), counted(demand.cpus.into(), "CPU")];
        parts.extend(
            demand
                .memory
                .filter(|_| site.settings.memory_is_consumed)
                .map(|_| format!("{} of memory", demand.total_memory)),
        );
        if let Some(pool) = self.pools_of(job).next() {
            let shape = site.terms(job.request(), job.owner().uid, pool).shape(&site);
            parts.extend(shape.gres_totals(demand).map(|(name, kind, count)| match kind {
                Some(kind) => format!("{name}:{kind}:{count}"),
                None => format!("{name}:{count}"),
            }));
        }
        let whole = if view.over_subscribe() == "NO" { ", with its nodes to itself" } else { "" };
        listed(parts) + whole
    }

    fn words_for_begin_time(&self, job: &Job) -> Option<String> {
        let begin = job.request().begin.filter(|begin| *begin > self.now)?;
        Some(format!("It asks not to start for another {} (--begin).", span(begin.since(self.now))))
    }

    fn words_for_first(&self, caller: &Caller, job: &Job, first: JobId, partition: &Name) -> Option<String> {
        let (site, first) =
            (self.site(), self.jobs.get(first).filter(|first| first.id != job.id && self.shows(caller, first))?);
        let [own, its] = [job, first].map(|job| Some(shown_priority(job, site.pool(partition)?, &site)));
        let priorities = match site.settings.multifactor.is_some() && own != its {
            true => format!(", with priority {} against its {}; `sprio` shows the factors", its?, own?),
            false => String::new(),
        };
        Some(format!("First in line in {partition} is {}{priorities}.", self.mention(caller, first.id)))
    }

    fn words_for_licences(&self, job: &Job) -> Vec<String> {
        let wanted = job.request().resources.licences.iter().flat_map(|licences| &licences.items);
        let stock: Vec<_> = self.list_licences().collect();
        let lines = wanted.flat_map(|(name, count)| {
            stock.iter().filter(move |it| it.name == *name).map(move |it| {
                let layer = it.layer.as_ref().map(|(nodes, _)| format!(" on {nodes}")).unwrap_or_default();
                let reserved = if it.reserved > 0 { format!(", {} reserved", it.reserved) } else { String::new() };
                format!("It asks for {count} of {name}: {} of {} in use{layer}{reserved}.", it.used, it.total)
            })
        });
        ["It waits for licences.".into()].into_iter().chain(lines.take(16)).collect()
    }

    /// Adds the reasons for which these nodes are out, the same ones together.
    fn with_outages(&self, caller: &Caller, cause: String, nodes: &HostList) -> Vec<String> {
        let mut outages = std::collections::BTreeMap::<String, Vec<Name>>::new();
        for node in self.nodes.inventory.known(nodes.iter().filter(|_| self.sees_nodes(caller))).ones() {
            let status = &self.nodes.state(node).status;
            let why = status.reason.as_ref().map_or_else(|| "not responding".into(), |reason| reason.text.to_string());
            outages
                .entry(if status.future { "not there yet".into() } else { why })
                .or_default()
                .push(status.name.clone());
        }
        let lines = outages.into_iter().map(|(why, nodes)| format!("{}: {why}", nodes.iter().collect::<HostList>()));
        [cause].into_iter().chain(lines.take(5)).collect()
    }

    /// `begins in 2 h` or `ends in 5 min`.
    pub(super) fn words_for_times(&self, reserved: &Reserved) -> String {
        match reserved.occurrence(self.now, self.now) {
            Some(time) if time.start > self.now => format!("begins in {}", span(time.start.since(self.now))),
            Some(time) => format!("ends in {}", span(time.end.since(self.now))),
            None => "is over".into(),
        }
    }

    fn sees_reservations_of(&self, caller: &Caller, job: &Job) -> bool {
        job.reservations().iter().all(|name| self.shown_reservations(caller).any(|it| it.reservation.name == *name))
    }

    fn words_for_own_reservations(&self, job: &Job) -> Vec<String> {
        let words = |reserved: &Reserved| match &reserved.reservation.name {
            name if reserved.is_active(self.now) => {
                format!(
                    "Its reservation {name} is too small for it, with {}.",
                    counted(reserved.nodes.count_ones(..) as u64, "node")
                )
            }
            name => format!("Its reservation {name} {}.", self.words_for_times(reserved)),
        };
        job.reservations().iter().filter_map(|name| self.calendar.get(name)).map(words).collect()
    }

    fn words_for_other_reservations(&self, caller: &Caller, view: &JobView) -> Vec<String> {
        let purpose = if view.reason == Reason::ReservedForMaintenance { "maintenance" } else { "others" };
        let cause = match view.time_limit.duration() {
            Some(_) => {
                format!("Nodes that it needs are reserved for {purpose} before its {} would be over.", view.time_limit)
            }
            None => format!("It has no time limit, and nodes that it needs are reserved for {purpose}."),
        };
        let end = self.now + view.time_limit.duration().unwrap_or(sluice_model::Run::UNLIMITED);
        let is_in_the_way = |it: &&Reserved| {
            !view.job.reservations().contains(&it.reservation.name)
                && self.pools_of(&view.job).any(|pool| !pool.nodes.is_disjoint(&it.nodes))
        };
        let lines = self.reservations_before(caller, end).filter(is_in_the_way).take(5).map(|it| {
            let nodes = self.nodes.inventory.host_list(&it.nodes);
            format!("Reservation {} has {nodes}, and {}.", it.reservation.name, self.words_for_times(it))
        });
        [cause].into_iter().chain(lines).collect()
    }
}

fn words_for_node_limits(pool: &Pool) -> String {
    let (partition, size) = (&pool.partition, counted(pool.nodes.count_ones(..) as u64, "node"));
    let most = partition.max_nodes.map_or("UNLIMITED".into(), |most| most.to_string());
    format!("{} has {size}, MinNodes={} and MaxNodes={most}.", partition.name, partition.min_nodes)
}
