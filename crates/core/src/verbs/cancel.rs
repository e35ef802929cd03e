//! `scancel`: ends a job, some tasks of an array, or a step.

use sluice_model::grammar::{Signal, TaskSet};
use sluice_model::message::CancelOptions;
use sluice_model::{Cause, EndCause, Job, Outcome, Phase, Refusal, Step, StepId};

use crate::{Caller, Cluster};

pub(super) fn cancel(
    cluster: &mut Cluster,
    caller: &Caller,
    job: Job,
    tasks: Option<&TaskSet>,
    options: CancelOptions,
) -> Result<(), Refusal> {
    if job.request().extras().cron.is_some() && cluster.settings().hooks.guards_cron_jobs && !options.is_for_cron {
        return Err(Cause::CronFlagMissing.into());
    }
    let is_hurried = options.is_hurried && cluster.hurry(job.clone());
    let job = cluster.jobs.copy(job.id).unwrap_or(job);
    match (&job.phase, tasks) {
        (Phase::Ended(..), _) if is_hurried => {}
        (Phase::Ended(..), _) => return Err(Cause::AlreadyDone.into()),
        (_, Some(tasks)) if !job.tasks().difference(tasks).is_empty() => {
            cluster.note_dropped_tasks(&job, tasks, caller.uid());
            cluster.drop_tasks(job, tasks);
        }
        _ => cluster.end(job, Outcome::Cancelled(caller.uid()), None),
    }
    Ok(())
}

pub(super) fn cancel_step(cluster: &mut Cluster, caller: &Caller, job: &Job, id: StepId) -> Result<(), Refusal> {
    let Some(step) = cluster.steps.get(&id) else { return super::signal::signal_step(cluster, job, id, Signal::KILL) };
    cluster.save_step(Step { cancelled_by: Some(caller.uid()), ..Step::clone(step) });
    cluster.end_step(id, EndCause::Killed);
    Ok(())
}
