//! What users and operators ask for. A verb that refuses has changed nothing.

mod cancel;
pub(crate) mod create_step;
pub(crate) mod finish;
mod hold;
pub(crate) mod notify;
pub(crate) mod partitions;
mod relicense;
mod requeue;
mod shrink;
mod signal;
pub(crate) mod submit;
mod suspend;
pub(crate) mod top;
mod update;
pub(crate) mod update_nodes;
pub(crate) mod vet;

use sluice_model::grammar::JobRef;
use sluice_model::message::{JobFilter, JobVerb, JobView};
use sluice_model::{Cause, Hold, Job, Refusal, StepId};

use crate::read::{Pick, distinct};
use crate::{Caller, Cluster};

/// The most refused jobs that one answer names.
const MOST_REFUSALS: usize = 10_000;

/// Applies a verb to each job that the filter picks, and returns those that refused it.
pub(crate) fn control(
    cluster: &mut Cluster,
    caller: &Caller,
    filter: &JobFilter,
    verb: &JobVerb,
) -> Result<Vec<(JobRef, Refusal)>, Refusal> {
    let selector = cluster.selector(caller, filter)?;
    if let JobVerb::Update(edits) | JobVerb::RuledUpdate(edits, _) = verb {
        cluster.check_update(caller, filter, edits)?;
    }
    let mut refused = Vec::new();
    if filter.jobs.is_empty() {
        for pick in cluster.pick_unfinished(selector).collect::<Vec<_>>() {
            // It has ended with an earlier pick, as a component does with its leader.
            let refusal = apply(cluster, caller, &pick, verb).err().filter(|it| it.cause != Cause::AlreadyDone);
            refused.extend(refusal.map(|refusal| (pick.reference(), refusal)));
        }
        refused.truncate(MOST_REFUSALS);
        return Ok(refused);
    }
    for named in &distinct(&filter.jobs) {
        let picks = match named_picks(cluster, caller, named, verb) {
            Ok(picks) => picks,
            Err(cause) => {
                refused.push((named.clone(), cause.into()));
                continue;
            }
        };
        refused.extend(missing_tasks(cluster, named).map(|missing| (missing, Cause::InvalidJobId.into())));
        for pick in picks.into_iter().filter(|pick| selector.passes(&pick.job)) {
            let reference = if pick.job.array.is_some() { pick.reference() } else { named.clone() };
            refused.extend(apply(cluster, caller, &pick, verb).err().map(|refusal| (reference, refusal)));
        }
    }
    refused.dedup();
    refused.truncate(MOST_REFUSALS);
    Ok(refused)
}

impl Cluster {
    /// The records that a verb with this filter would change, if the caller may.
    pub fn jobs_to_change(&self, caller: &Caller, filter: &JobFilter, most: usize) -> Result<Vec<JobView>, Refusal> {
        let (selector, named) = (self.selector(caller, filter)?, distinct(&filter.jobs));
        let picks: Box<dyn Iterator<Item = Pick>> = match named.is_empty() {
            true => Box::new(self.pick_unfinished(selector)),
            false => {
                Box::new(named.iter().flat_map(|it| self.pick_named(it)).filter(|pick| selector.passes(&pick.job)))
            }
        };
        let own = picks.filter(|pick| pick.step.is_none() && self.oversees(caller, &pick.job));
        Ok(own.take(most).map(|pick| self.job_view(pick.job)).collect())
    }
}

fn named_picks(cluster: &Cluster, caller: &Caller, named: &JobRef, verb: &JobVerb) -> Result<Vec<Pick>, Cause> {
    let mut picks: Vec<Pick> = cluster.pick_named(named).collect();
    let first = picks.first().ok_or(Cause::InvalidJobId)?.job.clone();
    if named.tasks.is_none() && picks.len() > 1 && !cluster.oversees(caller, &first) {
        return Err(stranger(verb));
    }
    // Whether a private job passes the filter must not show in the answer.
    picks.retain(|pick| cluster.shows(caller, &pick.job));
    if picks.is_empty() {
        return Err(stranger(verb));
    }
    if let Some(component) = first.component.filter(|_| cluster.oversees(caller, &first)) {
        // One that has left the list would be missing from a new run.
        let is_requeue = matches!(verb, JobVerb::Requeue(..));
        let is_whole =
            picks.len() == if is_requeue { component.count as usize } else { cluster.components_of(&first).count() };
        match verb {
            _ if named.step.is_some() => picks.retain(|pick| cluster.has_step(&pick.job, named.step)),
            JobVerb::Requeue(..) | JobVerb::Suspend | JobVerb::Resume if !is_whole => return Err(Cause::LoneComponent),
            JobVerb::Cancel | JobVerb::CancelWith(_) if first.is_pending() && !first.leads() => {
                return Err(Cause::LoneComponent);
            }
            // The others follow the first.
            JobVerb::Cancel | JobVerb::CancelWith(_) | JobVerb::Requeue(..) | JobVerb::Notify(_) => picks.truncate(1),
            _ => {}
        }
        if picks.is_empty() {
            return Err(Cause::InvalidJobId);
        }
    }
    // Of many, those that are over are passed by, unless they are all that there is.
    if !matches!(verb, JobVerb::Requeue(..)) && picks.iter().any(|pick| !pick.job.has_ended()) {
        picks.retain(|pick| !pick.job.has_ended());
    }
    Ok(picks)
}

/// The tasks that were named, and of which the array has no record.
fn missing_tasks(cluster: &Cluster, named: &JobRef) -> Option<JobRef> {
    let tasks = named.tasks.as_ref().filter(|_| !named.names_every_task())?;
    let (singles, groups): (Vec<_>, Vec<_>) =
        cluster.jobs.of_array(named.id, Some(tasks)).partition(|job| job.count() == 1);
    let singles = singles.iter().filter_map(|job| job.tasks().first()).collect();
    let missing = groups.iter().fold(tasks.difference(&singles), |left, group| left.difference(&group.tasks()));
    (!missing.is_empty()).then(|| JobRef { tasks: Some(missing), ..named.clone() })
}

/// Slurm has two ways of saying that a job is someone else's.
fn stranger(verb: &JobVerb) -> Cause {
    match verb {
        JobVerb::Cancel
        | JobVerb::CancelWith(_)
        | JobVerb::Signal(..)
        | JobVerb::Requeue(..)
        | JobVerb::Suspend
        | JobVerb::Resume => Cause::AccessDenied,
        JobVerb::Hold
        | JobVerb::UserHold
        | JobVerb::Release
        | JobVerb::Update(_)
        | JobVerb::RuledUpdate(..)
        | JobVerb::Notify(_) => Cause::InvalidUser,
    }
}

fn apply(cluster: &mut Cluster, caller: &Caller, pick: &Pick, verb: &JobVerb) -> Result<(), Refusal> {
    // What was done to an earlier pick may have changed this one.
    let Some(job) = cluster.jobs.copy(pick.job.id) else { return Ok(()) };
    let is_for_coordinators = !matches!(verb, JobVerb::Notify(_));
    let is_allowed = caller.may_control(&job) || (is_for_coordinators && cluster.oversees(caller, &job));
    if !is_allowed {
        return Err(stranger(verb).into());
    }
    if let Some(number) = pick.step {
        let Some(run) = job.run() else { return if job.has_ended() { Err(Cause::AlreadyDone.into()) } else { Ok(()) } };
        return cluster.parts_of(StepId { run: run.id, number }).into_iter().try_for_each(|step| match verb {
            JobVerb::Cancel | JobVerb::CancelWith(_) => cancel::cancel_step(cluster, caller, &job, step),
            JobVerb::Signal(signal, _) => signal::signal_step(cluster, &job, step, *signal),
            JobVerb::Update(edits) | JobVerb::RuledUpdate(edits, _) => update::update_step(cluster, step, edits),
            _ => Err(Cause::InvalidJobId.into()),
        });
    }
    let tasks = pick.tasks.as_ref();
    match verb {
        JobVerb::Cancel => cancel::cancel(cluster, caller, job, tasks, Default::default()),
        JobVerb::CancelWith(options) => cancel::cancel(cluster, caller, job, tasks, *options),
        JobVerb::RuledUpdate(edits, rulings) => {
            // The script may have passed the caller's own edits on as its.
            edits.iter().try_for_each(|edit| update::check_rights(caller, edit))?;
            update::update_as_ruled(cluster, caller, job, tasks, rulings)
        }
        JobVerb::Signal(signal, _) if job.is_pending() && *signal == sluice_model::grammar::Signal::KILL => {
            cancel::cancel(cluster, caller, job, tasks, Default::default())
        }
        JobVerb::Signal(signal, target) => signal::signal(cluster, &job, *signal, *target),
        JobVerb::Hold if caller.is_operator() => hold::hold(cluster, caller, job, tasks, Hold::Admin),
        JobVerb::Hold | JobVerb::UserHold => hold::hold(cluster, caller, job, tasks, Hold::User),
        JobVerb::Release => hold::release(cluster, caller, job, tasks),
        JobVerb::Requeue(scope, hold) => requeue::requeue(cluster, job, tasks, *scope, *hold),
        JobVerb::Suspend => suspend::suspend(cluster, caller, job),
        JobVerb::Resume => suspend::resume(cluster, caller, job),
        JobVerb::Update(edits) => update::update(cluster, caller, job, tasks, edits),
        JobVerb::Notify(text) => notify::notify(cluster, &job, text),
    }
}

/// The records that hold just the named tasks of this job, or else the job itself.
fn records_for(cluster: &mut Cluster, job: Job, tasks: Option<&sluice_model::grammar::TaskSet>) -> Vec<Job> {
    let Some(tasks) = tasks else { return vec![job] };
    let ids = cluster.single_out(job.id, job.tasks().intersection(tasks));
    ids.into_iter().filter_map(|id| cluster.jobs.copy(id)).collect()
}
