//! `scontrol update` of a job or a step. The edits are made to a copy, which is saved only if all of them hold.

use std::collections::BTreeMap;

use sluice_model::accounting::Waivers;
use sluice_model::grammar::{Dependency, TaskSet, TimeLimit};
use sluice_model::message::{Adjustment, JobEdit, Ruling};
use sluice_model::{Cause, Hold, Job, JobId, JobRequest, Phase, Refusal, Step, StepId};

use super::relicense::relicense;
use super::vet::{Fit, check_texts, vet};
use super::{records_for, shrink};
use crate::{Caller, Cluster, Role};

pub(super) fn update(
    cluster: &mut Cluster,
    caller: &Caller,
    job: Job,
    tasks: Option<&TaskSet>,
    edits: &[JobEdit],
) -> Result<(), Refusal> {
    // A trial on the record as it is, so that a refusal does not even split an array.
    let mut trial = job.clone();
    if let (Some(part), Some(tasks)) = (&mut trial.array, tasks) {
        part.tasks = sluice_model::ArrayTasks::Many(tasks.clone());
    }
    edited(cluster, caller, trial, edits)?;
    for before in records_for(cluster, job, tasks) {
        let after = edited(cluster, caller, before.clone(), edits)?;
        shrink::clear_dropped_nodes(cluster, &before, &after);
        cluster.save(after);
        cluster.review_boots(before.id);
        cluster.proceed(before.id);
        for edit in edits {
            match (edit, &before.array) {
                (JobEdit::Dependencies(_), _) => cluster.await_dependencies(before.id),
                (JobEdit::ArrayThrottle(throttle), Some(part)) => {
                    cluster.change_array(part.array, |array| array.throttle = *throttle);
                    cluster.queue.wake(sluice_scheduler::Wake::Family(part.array));
                    cluster.queue.room_changed();
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// With what `job_submit.lua` has made of the edits for this record, or for the one that it was split from since.
pub(super) fn update_as_ruled(
    cluster: &mut Cluster,
    caller: &Caller,
    job: Job,
    tasks: Option<&TaskSet>,
    rulings: &BTreeMap<JobId, Result<Ruling, Refusal>>,
) -> Result<(), Refusal> {
    let ruling = rulings.get(&job.id).or_else(|| rulings.get(&job.array.as_ref()?.array));
    let Ruling { edits, privileged } = ruling.ok_or(Cause::JobChanging)?.as_ref().map_err(Refusal::clone)?;
    let site = Caller { role: Role::Root, ..caller.clone() };
    edited(cluster, caller, job.clone(), edits).and_then(|trial| edited(cluster, &site, trial, privileged))?;
    for job in records_for(cluster, job, tasks) {
        let id = job.id;
        update(cluster, caller, job, None, edits)?;
        cluster.jobs.copy(id).map_or(Ok(()), |job| update(cluster, &site, job, None, privileged))?;
    }
    Ok(())
}

fn edited(cluster: &Cluster, caller: &Caller, mut job: Job, edits: &[JobEdit]) -> Result<Job, Refusal> {
    if job.ending().is_some() {
        return Err(Cause::JobFinished.into());
    }
    if job.request().extras().cron.is_some() {
        return Err(Cause::CronJobFixed.into());
    }
    let before = job.spec.clone();
    for edit in edits {
        check_rights(caller, edit)?;
        edit_job(cluster, caller, &mut job, edit)?;
        cluster.follow_edit_of_charge(caller, &mut job, edit)?;
    }
    if caller.uid() != job.owner().uid && !caller.is_administrator() && moves_files(&before.request, job.request()) {
        return Err(Cause::AccessDenied.into());
    }
    check_texts(job.request(), cluster.settings())?;
    if job.is_pending() && bears_on_scheduling(cluster, &before.request) != bears_on_scheduling(cluster, job.request())
    {
        let owner = Caller {
            user: if caller.uid() == job.owner().uid { caller.user.clone() } else { job.spec.owner.clone() },
            role: caller.role,
        };
        let fit = if job.hold.is_some() { Fit::Later } else { Fit::Now };
        vet(cluster, &owner, &mut job.spec.make_mut().request, fit).map_err(|refusal| match refusal.cause {
            Cause::NodeConfigUnavailable => Cause::PartitionConfigUnavailable.into(),
            _ => refusal,
        })?;
        // A coordinator may not spend another account's share.
        if !cluster.oversees(caller, &job) {
            return Err(Cause::InvalidUser.into());
        }
        cluster.check_changed_job(&before.request, &job)?;
    }
    if edits.iter().any(|edit| matches!(edit, JobEdit::Dependencies(_))) && cluster.is_circular(&job) {
        return Err(Cause::CircularDependency.into());
    }
    Ok(job)
}

/// Whoever chooses where a job works and writes can do anything that its owner can. `%x` puts the name into a path.
fn moves_files(before: &JobRequest, after: &JobRequest) -> bool {
    let (was, is) = (&before.launch, &after.launch);
    was.work_dir.as_path() != is.work_dir.as_path()
        || (&was.stdin, &was.stdout, &was.stderr) != (&is.stdin, &is.stdout, &is.stderr)
        || (before.name != after.name && after.name.contains(&b'/'))
}

/// What has to be vetted again if it changes. A job can be renamed even in a partition that has since closed.
fn bears_on_scheduling<'a>(cluster: &Cluster, request: &'a JobRequest) -> impl PartialEq + use<'a> {
    let JobRequest { partitions, resources, time_limit, time_min, deadline, reservations, .. } = request;
    let has_registry = cluster.settings().enforcement.has_registry;
    let account = request.account.as_ref().filter(|_| has_registry || !reservations.is_empty());
    let qos = has_registry.then_some((&request.qos, &request.charge.is_default_qos));
    (partitions, resources, time_limit, time_min, deadline, reservations, account, qos)
}

pub(super) fn check_rights(caller: &Caller, edit: &JobEdit) -> Result<(), Cause> {
    let is_allowed = match edit {
        JobEdit::AdminComment(_) => caller.is_administrator(),
        JobEdit::Deadline(_) | JobEdit::Contiguous(true) | JobEdit::Nice(..0) | JobEdit::SiteFactor(_) => {
            caller.is_operator()
        }
        _ => true,
    };
    if is_allowed { Ok(()) } else { Err(Cause::AccessDenied) }
}

fn edit_job(cluster: &Cluster, caller: &Caller, job: &mut Job, edit: &JobEdit) -> Result<(), Refusal> {
    let is_pending = job.is_pending();
    match edit {
        JobEdit::TimeLimit(adjustment) => {
            let limit = adjusted(cluster.job_view(job.clone().into()).time_limit, *adjustment)?;
            let site = cluster.site();
            let longest =
                job.partitions().iter().filter_map(|name| site.pool(name)).map(|pool| pool.partition.max_time).max();
            let is_raised = job.request().time_limit.is_none_or(|before| limit > before);
            if is_raised && longest.is_some_and(|longest| limit > longest) && !caller.is_operator() {
                return Err(Cause::AccessDenied.into());
            }
            return set_time_limit(caller, job, limit);
        }
        JobEdit::EndTime(end) => {
            let run = job.run().ok_or(Cause::NotRunning)?;
            let seconds = end.since(run.started).saturating_sub(run.time_suspended).as_secs();
            let minutes = u32::try_from(seconds.div_ceil(60)).ok().filter(|_| *end > cluster.now);
            return set_time_limit(caller, job, TimeLimit::minutes(minutes.ok_or(Cause::InvalidTime)?.max(1)));
        }
        JobEdit::SetAside(_) if !cluster.settings().jobs_set_cores_aside => return Err(Cause::AccessDenied.into()),
        JobEdit::Reboot(true) if is_pending => {
            return crate::power::reboot::before_job(cluster, caller, &mut job.spec.make_mut().request);
        }
        JobEdit::Priority(priority) => return set_priority(cluster, caller, job, *priority),
        JobEdit::ArrayThrottle(_) if job.array.is_none() => {
            return Err(Cause::NotSupported.because("Update of ArrayTaskThrottle is only allowed on ArrayJobId"));
        }
        JobEdit::ArrayThrottle(_) => return Ok(()),
        JobEdit::Qos(_) if !is_pending && cluster.settings().enforcement.has_registry => {
            return Err(Cause::NotPending.into());
        }
        JobEdit::Nodes(count) if !is_pending => return shrink::to_count(job, count.max.unwrap_or(count.min)),
        JobEdit::Reservations(names) if !is_pending => return cluster.move_running_job(caller, job, names),
        JobEdit::Licences(wanted) if !is_pending => return relicense(cluster, caller, job, wanted.as_ref()),
        JobEdit::NodeList(kept) => return shrink::to_nodes(cluster, job, kept),
        JobEdit::Partitions(partitions) if partitions == job.partitions() => return Ok(()),
        JobEdit::Dependencies(terms) if is_pending => {
            let is_itself = |term: &Dependency| matches!(term, Dependency::On { job: subject, task: None, .. } if *subject == job.id);
            if terms.terms.iter().any(is_itself) {
                return Err(Cause::Dependency.into());
            }
            job.awaited = cluster.accept_dependencies(terms)?;
            return Ok(());
        }
        JobEdit::ResetAccrueTime if is_pending => {
            job.eligible = None;
            return Ok(());
        }
        _ => {}
    }
    let request = &mut job.spec.make_mut().request;
    let is_made = request.edit_labels(edit) || (is_pending && request.edit_plans(edit));
    if is_made { Ok(()) } else { Err(Cause::NotPending.into()) }
}

fn adjusted(limit: TimeLimit, adjustment: Adjustment) -> Result<TimeLimit, Refusal> {
    let minutes = match (adjustment, limit) {
        (Adjustment::Set(limit), _) => return Ok(limit),
        (_, TimeLimit::Unlimited) => {
            return Err(Cause::InvalidTimeLimit.because("Cannot increment/decrement TimeLimit when set to UNLIMITED."));
        }
        (Adjustment::AddMinutes(more), TimeLimit::Minutes(minutes)) => minutes.get().checked_add(more),
        (Adjustment::SubtractMinutes(less), TimeLimit::Minutes(minutes)) if less > minutes.get() => {
            let detail = format!("TimeLimit decrement larger than current time limit ({less} > {minutes})");
            return Err(Cause::InvalidTimeLimit.because(detail));
        }
        (Adjustment::SubtractMinutes(less), TimeLimit::Minutes(minutes)) => minutes.get().checked_sub(less),
    };
    minutes.filter(|minutes| *minutes > 0).map(TimeLimit::minutes).ok_or(Cause::InvalidTimeLimit.into())
}

fn set_time_limit(caller: &Caller, job: &mut Job, limit: TimeLimit) -> Result<(), Refusal> {
    if let Phase::Running(run) = &mut job.phase {
        if limit > run.time_limit {
            if !caller.is_operator() {
                return Err(Cause::AccessDenied.into());
            }
            (run.warned, run.mailed) = (false, None);
        }
        run.time_limit = limit;
    }
    job.spec.make_mut().request.time_limit = Some(limit);
    Ok(())
}

fn set_priority(cluster: &Cluster, caller: &Caller, job: &mut Job, priority: u32) -> Result<(), Refusal> {
    if priority == 0 {
        job.hold = if caller.is_operator() { Some(Hold::Admin) } else { job.hold.or(Some(Hold::User)) };
        return Ok(());
    }
    if job.hold.is_some_and(|hold| !caller.is_operator() || hold == Hold::User) {
        return Err(Cause::JobHeld.into());
    }
    if !caller.is_operator() && priority > cluster.job_view(job.clone().into()).priority {
        return Err(Cause::AccessDenied.into());
    }
    job.hold = None;
    let request = &mut job.spec.make_mut().request;
    if caller.is_operator() || request.priority.is_none() {
        request.charge.make_mut().waivers.set(Waivers::PRIORITY, caller.is_operator());
    }
    (request.priority, request.nice) = (Some(priority), None);
    Ok(())
}

pub(super) fn update_step(cluster: &mut Cluster, id: StepId, edits: &[JobEdit]) -> Result<(), Refusal> {
    let mut step = Step::clone(cluster.steps.get(&id).ok_or(Cause::InvalidJobId)?);
    for edit in edits {
        let JobEdit::TimeLimit(adjustment) = edit else { return Err(Cause::NotSupported.into()) };
        step.time_limit = adjusted(step.time_limit, *adjustment)?;
    }
    cluster.save_step(step);
    Ok(())
}
