//! Jobs and steps as the commands show them.

use sluice_config::AllocationUnit;
use sluice_model::grammar::{Distribution, HostList, JobRef, TaskSet, TimeLimit};
use sluice_model::message::{DetailedJob, JobFilter, JobView, NodeGeometry, StepView};
use sluice_model::{
    BlobId, Cause, Exit, Hold, Job, JobKind, Name, Outcome, OverSubscribe, Partition, Reason, Refusal, Run, Shared,
    Step, StepId, StepLayout, StepNumber, StepShare, Timestamp,
};
use sluice_scheduler::shown_priority;

use crate::{Caller, Cluster};

impl Cluster {
    pub fn list_jobs<'a>(
        &'a self,
        caller: &'a Caller,
        filter: &'a JobFilter,
    ) -> Result<impl Iterator<Item = JobView> + Send + 'a, Refusal> {
        Ok(self.pick_listed(self.selector(caller, filter)?)?.map(|pick| self.job_view(pick.narrowed())))
    }

    pub fn in_detail(&self, view: JobView) -> DetailedJob {
        let inventory = &self.nodes.inventory;
        let geometry = |name: &str| {
            let spec = &inventory.specs()[inventory.find(name)?];
            Some(NodeGeometry { sockets: spec.sockets, cores_per_socket: spec.cores_per_socket, cpus: spec.cpus })
        };
        let geometries = view.shares().map(|share| geometry(&share.node).unwrap_or_default()).collect();
        DetailedJob { view, geometries }
    }

    pub fn list_steps<'a>(
        &'a self,
        caller: &'a Caller,
        filter: &'a JobFilter,
    ) -> Result<impl Iterator<Item = StepView> + Send + 'a, Refusal> {
        Ok(self.pick_listed(self.selector(caller, filter)?)?.flat_map(|pick| {
            let Some(run) = pick.job.run().filter(|_| !pick.job.has_ended()) else { return Vec::new() };
            let stand_ins = [StepNumber::Batch, StepNumber::Extern]
                .into_iter()
                .filter(|number| self.shows_as_step(&pick.job, *number));
            let steps = self.steps_of(run.id).cloned().chain(stand_ins.map(|number| stand_in(run, number).into()));
            let named = steps.filter(|step| pick.step.is_none_or(|number| number == step.id.number));
            named
                .map(|step| StepView { allocated: self.site().tres_of_step(&step, run), step, job: pick.job.clone() })
                .collect()
        }))
    }

    fn shows_as_step(&self, job: &Job, number: StepNumber) -> bool {
        match number {
            StepNumber::Batch => job.has_script() && job.ending().is_none_or(|ending| ending.exit.is_none()),
            _ => self.settings().launching.contain,
        }
    }

    pub fn script_of(&self, caller: &Caller, named: &JobRef) -> Result<BlobId, Cause> {
        let job = self.pick_named(named).next().ok_or(Cause::InvalidJobId)?.job;
        match *job.spec.kind {
            _ if !caller.may_control(&job) => Err(Cause::InvalidUser),
            JobKind::Batch { script, .. } => Ok(script),
            JobKind::Attended | JobKind::Unattended => Err(Cause::ScriptMissing),
        }
    }

    pub(crate) fn job_view(&self, job: Shared<Job>) -> JobView {
        let (site, request) = (self.site(), job.request());
        let first = job.partitions().first().cloned().unwrap_or_default();
        let vanished;
        let pool = match site.pool(&first) {
            Some(pool) => pool,
            None => {
                vanished = site.inventory.pool(Partition::new(first).into());
                &vanished
            }
        };
        let has_several = job.partitions().len() > 1 && job.hold.is_none();
        let priorities = if has_several { self.priorities_by_partition(&job).collect() } else { Default::default() };
        let (expected_start, expected_nodes) = self.expectation(&job);
        let terms = site.terms(request, job.owner().uid, pool);
        let shape = terms.shape(&site);
        let has_nodes_alone = site.settings.allocation_unit == AllocationUnit::Node
            && job.run().is_some_and(|run| run.allocation.sharers.is_none());
        let demand = shape.demand(job.hold);
        let gres = self.gres_of_job(&job, &shape);
        JobView {
            array: job.array.as_ref().and_then(|part| self.arrays.get(&part.array)).cloned(),
            reason: self.reason(&job),
            priority: self.priority_of(&job),
            time_limit: job.run().map_or_else(|| terms.time_limit(&terms.bounds(&site)), |run| run.time_limit),
            requested_tres: shape.requested_tres(&demand),
            priorities,
            demand,
            gres,
            may_requeue: self.may_requeue(&job),
            awaited_arrays: job
                .awaited
                .iter()
                .flat_map(|awaited| awaited.jobs())
                .filter(|id| self.arrays.contains_key(id))
                .collect(),
            partition_sharing: Some(if has_nodes_alone {
                OverSubscribe::Exclusive
            } else {
                pool.partition.over_subscribe
            }),
            expected_start,
            expected_nodes,
            preemptable_from: job
                .run()
                .filter(|_| site.settings.preemption.is_on())
                .map(|it| site.exempt_until(&job, it)),
            job,
        }
    }

    fn priorities_by_partition(&self, job: &Job) -> impl Iterator<Item = (Name, u32)> {
        let site = self.site();
        let pools = job.partitions().iter().filter_map(move |name| site.pool(name));
        pools.map(move |pool| (pool.partition.name.clone(), shown_priority(job, pool, &site)))
    }

    pub(super) fn priority_of(&self, job: &Job) -> u32 {
        let is_stopped = job.run().is_some_and(|run| run.suspended_since.is_some() && !run.has_yielded);
        let highest = || self.priorities_by_partition(job).map(|(_, priority)| priority).max().unwrap_or(1);
        if job.hold.is_some() || is_stopped { 0 } else { highest() }
    }

    /// When a job is expected to start, and on which nodes if that is near.
    pub(super) fn expectation(&self, job: &Job) -> (Option<Timestamp>, Option<HostList>) {
        let estimate = self.queue.estimate(job.id).filter(|_| job.is_pending());
        let names = |nodes: &[usize]| nodes.iter().map(|node| &self.nodes.inventory.specs()[*node].name).collect();
        let start = estimate.map(|estimate| estimate.start).or_else(|| self.known_start(job));
        (start, estimate.filter(|estimate| estimate.is_near).map(|estimate| names(&estimate.nodes)))
    }

    /// Of a job that waits for its begin time, or for its reservation.
    fn known_start(&self, job: &Job) -> Option<Timestamp> {
        let request = Some(job.request()).filter(|_| job.is_pending() && job.hold.is_none())?;
        let occurrences =
            request.reservations.iter().filter_map(|it| self.calendar.get(it)?.occurrence(self.now, self.now));
        request.begin.max(occurrences.map(|occurrence| occurrence.start).min()).filter(|start| *start > self.now)
    }

    pub(crate) fn reason(&self, job: &Job) -> Reason {
        let Some(ending) = job.ending() else {
            return match own_reason(job) {
                Some(reason) => reason,
                _ if job.run().is_some_and(Run::is_in_prolog) => Reason::Prolog,
                _ if !job.is_pending() => Reason::None,
                _ if job.leads() => self.queue.reason(job),
                _ => self.components_of(job).next().map_or(Reason::None, |leader| self.queue.reason(leader)),
            };
        };
        match (ending.outcome, ending.exit) {
            (Outcome::Failed, Some(Exit::Signal(signal))) if job.is_batch() => Reason::RaisedSignal(signal),
            (Outcome::Failed, Some(_)) => Reason::NonZeroExitCode,
            (Outcome::OutOfMemory, _) => Reason::OutOfMemory,
            (Outcome::TimeLimit, _) => Reason::TimeLimit,
            (Outcome::Deadline, _) => Reason::Deadline,
            (Outcome::NodeFailure, _) => Reason::NodeDown,
            (Outcome::DependencyNeverSatisfied, _) => Reason::DependencyNeverSatisfied,
            // A job that was cancelled while it waited keeps its reason.
            (Outcome::Cancelled(_), _) if job.run().is_none() => own_reason(job).unwrap_or(Reason::Resources),
            _ => Reason::None,
        }
    }
}

/// What keeps the job out of the queue.
pub(crate) fn own_reason(job: &Job) -> Option<Reason> {
    match (job.hold, &job.awaited) {
        (Some(Hold::ReservationDeleted), _) if let Some(name) = &job.request().lost_reservation => {
            Some(Reason::ReservationDeleted(name.clone()))
        }
        (Some(Hold::Admin), _) if let Some(failure) = job.buffer.as_ref().and_then(|it| it.failure.clone()) => {
            Some(Reason::BufferFailed(failure))
        }
        (Some(hold), _) => Some(Reason::Held(hold)),
        (_, Some(awaited)) if awaited.is_hopeless() => Some(Reason::DependencyNeverSatisfied),
        (_, Some(_)) => Some(Reason::Dependency),
        (None, None) => {
            job.eligible.is_none().then(|| crate::extensions::buffers::obstacle(job).unwrap_or(Reason::BeginTime))
        }
    }
}

/// The script and the extern step have no records: they last as long as their job. The script has the first node,
/// and the extern step stands for the job on each.
pub(crate) fn stand_in(run: &Run, number: StepNumber) -> Step {
    let shares = run.held().take(if number == StepNumber::Batch { 1 } else { usize::MAX });
    let nodes = shares.map(|(position, share)| StepShare {
        node: share.node.clone(),
        tasks: TaskSet::single(position),
        cpus: share.cpus.clone(),
        memory: share.memory,
        gres: share.gres.clone(),
    });
    Step {
        id: StepId { run: run.id, number },
        name: number.to_string().into(),
        layout: StepLayout { nodes: nodes.collect(), cpus_per_task: 1, distribution: Distribution::default() }.into(),
        overlap: true,
        started: run.started,
        time_limit: TimeLimit::Unlimited,
        origin: Default::default(),
        finished: TaskSet::default(),
        worst_exit: None,
        ending: None,
        streams: Default::default(),
        usage: None,
        job_suspended_before: Default::default(),
        cancelled_by: None,
        outlives_nodes: false,
        gres: None,
    }
}
