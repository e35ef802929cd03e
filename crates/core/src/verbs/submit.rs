//! `sbatch`, and the allocations of `srun` and `salloc`: a request becomes a job.

use sluice_model::accounting::Waivers;
use sluice_model::grammar::{ArraySpec, TaskSet};
use sluice_model::message::{Submission, SubmissionKind};
use sluice_model::{
    Array, ArrayPart, ArrayTasks, Awaited, Cause, Component, Hold, Job, JobId, JobKind, JobRequest, JobSpec, Outcome,
    Reason, RecordKey, Refusal,
};

use super::vet::{Fit, vet};
use crate::{Attendance, Attended, Caller, Cluster, Effect, Note};

/// Well above what `execve` takes.
const MAX_ENVIRONMENT_SIZE: usize = 16 << 20;
pub const MAX_COMPONENTS: usize = 128;

/// The job belongs to `caller.user`: for `--uid`, the controller has put that user there.
pub(crate) fn submit(cluster: &mut Cluster, caller: &Caller, submission: Submission) -> Result<JobId, Refusal> {
    let Submission { request, components, kind, immediate, .. } = submission;
    cluster.check_history_backlog()?;
    cluster.check_completion_backlog()?;
    if components.len() >= MAX_COMPONENTS {
        return Err(Cause::InvalidArgument.because(format!("A job can have {MAX_COMPONENTS} components at most")));
    }
    crate::bulk::check_hosts([&request].into_iter().chain(&components))?;
    let count = components.len() as u32 + 1;
    let requests = [request].into_iter().chain(components);
    let accepted = requests.map(|request| accept(cluster, caller, &kind, request)).collect::<Result<Vec<_>, _>>();
    // Slurm has numbered the job by the time that it finds these faults, and ids are to run as they would there.
    let accepted = accepted.inspect_err(|refusal| {
        if matches!(
            refusal.cause,
            Cause::NodeConfigUnavailable | Cause::Dependency | Cause::InvalidReservation | Cause::ReservationDenied
        ) {
            cluster.take_job_id();
        }
    })?;
    let tasks = accepted.iter().find_map(|part| part.array.as_ref()).map(|array| array.tasks.len());
    if tasks.is_some() && count > 1 {
        return Err(Cause::InvalidArray.into());
    }
    cluster.check_new_jobs(caller.uid(), accepted.iter().map(|part| &part.request), tasks.unwrap_or(1))?;
    if cluster.jobs.count() + tasks.unwrap_or(count.into()) > cluster.job_capacity() {
        return Err(Cause::QueueFull.into());
    }

    let leader = cluster.take_job_ids(count).ok_or(Cause::QueueFull)?;
    let kind = match kind {
        SubmissionKind::Batch { script, environment } => cluster.keep_program(script, environment),
        SubmissionKind::Attended => JobKind::Attended,
        SubmissionKind::Unattended => JobKind::Unattended,
    };
    for (offset, Accepted { request, hold, awaited, array }) in (0..).zip(accepted) {
        let id = JobId(leader.0 + offset);
        let job = Job {
            array: array.map(|spec| create_array(cluster, id, spec)),
            hold,
            awaited,
            arrival: cluster.take_arrival(),
            component: (count > 1).then_some(Component { leader, offset, count }),
            ..Job::new(id, JobSpec { owner: caller.user.clone(), kind: kind.into(), request }.into(), cluster.now)
        };
        cluster.save(job);
        cluster.await_dependencies(id);
        cluster.emit(Effect::Log(Note::Submitted(id, caller.uid())));
    }
    cluster.journal.counts.submitted += tasks.unwrap_or(count.into());
    if kind == JobKind::Attended {
        cluster.attend(Attended::job(leader), Attendance::Expected);
    }
    if immediate {
        start_or_withdraw(cluster, leader)?;
    }
    Ok(leader)
}

/// A request that has passed every check, with the parts taken out that the job keeps elsewhere.
struct Accepted {
    request: JobRequest,
    hold: Option<Hold>,
    awaited: Option<Box<Awaited>>,
    array: Option<ArraySpec>,
}

fn accept(
    cluster: &Cluster,
    caller: &Caller,
    kind: &SubmissionKind,
    mut request: JobRequest,
) -> Result<Accepted, Refusal> {
    check_program(cluster, kind, &request)?;
    if request.reboot {
        crate::power::reboot::before_job(cluster, caller, &mut request)?;
    }
    let fit = if request.hold { Fit::Later } else { Fit::Now };
    let hold = if request.is_vouched_for && request.priority == Some(0) { Hold::Admin } else { Hold::User };
    apply_defaults(cluster, caller, &mut request, fit)?;
    let is_held = request.priority.take_if(|priority| *priority == 0).is_some() || request.hold;
    let awaited = request.dependencies.take().map(|terms| cluster.accept_dependencies(&terms)).transpose()?.flatten();
    Ok(Accepted { hold: is_held.then_some(hold), awaited, array: request.array.take().map(|spec| *spec), request })
}

fn start_or_withdraw(cluster: &mut Cluster, id: JobId) -> Result<(), Refusal> {
    cluster.settle();
    let Some(job) = cluster.jobs.copy(id).filter(Job::is_pending) else { return Ok(()) };
    let cause = match cluster.job_view(job.clone().into()).reason {
        Reason::Held(_)
        | Reason::Dependency
        | Reason::DependencyNeverSatisfied
        | Reason::BeginTime
        | Reason::Reservation => Cause::Dependency,
        Reason::RequiredNodesUnavailable(_)
        | Reason::NodesUnavailable
        | Reason::ReservedForMaintenance
        | Reason::ReservedForOthers => Cause::NodesUnavailable,
        Reason::PartitionDown => Cause::PartitionDown,
        Reason::Resources | Reason::Priority | Reason::Licences => Cause::NodesBusy,
        Reason::Limit(_) => Cause::AccountingPolicy,
        _ => Cause::CannotStartImmediately,
    };
    cluster.end(job, Outcome::Failed, None);
    Err(cause.into())
}

/// Takes out what only an operator may ask for, settles the partitions, and refuses what cannot be.
pub(crate) fn apply_defaults(
    cluster: &Cluster,
    caller: &Caller,
    request: &mut JobRequest,
    fit: Fit,
) -> Result<(), Refusal> {
    if !std::mem::take(&mut request.is_vouched_for) {
        caller.keep_to_rights(request)?;
    }
    if request.extras().burst_buffer.is_some() && cluster.config.buffers.is_none() {
        return Err(Cause::InvalidBuffer.because("this cluster has no BurstBufferType"));
    }
    request.has_default_account = request.account.is_none();
    request.has_default_partition = request.partitions.is_empty();
    (request.charge, request.lost_reservation) = Default::default();
    if request.priority.is_some_and(|priority| priority > 0) {
        request.charge.make_mut().waivers |= Waivers::PRIORITY;
    }
    request.step_manager |= cluster.settings().launching.step_manager;
    vet(cluster, caller, request, fit)?;
    if let ([only], None) = (&request.partitions[..], request.time_limit) {
        request.time_limit =
            cluster.site().pool(only).and_then(|pool| cluster.default_time(request, caller.uid(), pool));
    }
    Ok(())
}

fn check_program(cluster: &Cluster, kind: &SubmissionKind, request: &JobRequest) -> Result<(), Refusal> {
    let settings = cluster.settings();
    let SubmissionKind::Batch { script, environment } = kind else {
        return if request.array.is_some() { Err(Cause::InvalidArray.into()) } else { Ok(()) };
    };
    if script.is_empty() {
        return Err(Cause::ScriptMissing.into());
    }
    let sizes = [("script", script, settings.max_script_size), ("environment", environment, MAX_ENVIRONMENT_SIZE)];
    if let Some((what, text, limit)) = sizes.into_iter().find(|(_, text, limit)| text.len() > *limit) {
        return Err(
            Cause::PathTooLong.because(format!("The {what} has {} bytes, and the limit is {limit}", text.len()))
        );
    }
    let is_allowed = |tasks: &TaskSet| {
        tasks.last().is_some_and(|last| last < settings.max_array_size)
            && tasks.len() <= settings.max_array_tasks.into()
    };
    match &request.array {
        Some(array) if !is_allowed(&array.tasks) => Err(Cause::InvalidArray.into()),
        _ => Ok(()),
    }
}

fn create_array(cluster: &mut Cluster, id: JobId, ArraySpec { tasks, throttle }: ArraySpec) -> ArrayPart {
    let array = Array {
        id,
        count: tasks.len().try_into().unwrap_or(u32::MAX),
        first: tasks.first().unwrap_or(0),
        last: tasks.last().unwrap_or(0),
        stride: tasks.stride().unwrap_or(1),
        throttle,
        has_begun: false,
        exits: None,
        failed: TaskSet::default(),
    };
    cluster.arrays.insert(id, array);
    cluster.changed(RecordKey::Array(id));
    ArrayPart { array: id, tasks: ArrayTasks::Many(tasks) }
}
