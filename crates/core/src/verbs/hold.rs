//! `scontrol hold` and `release`: keep a job from being scheduled, and let it be.

use sluice_model::grammar::TaskSet;
use sluice_model::{Cause, Hold, Job, Refusal};

use super::records_for;
use crate::{Caller, Cluster};

pub(super) fn hold(
    cluster: &mut Cluster,
    caller: &Caller,
    job: Job,
    tasks: Option<&TaskSet>,
    hold: Hold,
) -> Result<(), Refusal> {
    if job.has_ended() {
        return Err(Cause::JobFinished.into());
    }
    if job.request().extras().cron.is_some() {
        return Err(Cause::CronJobFixed.into());
    }
    // An owner's hold must not take the place of one that the owner could not lift.
    if job.hold != Some(Hold::Admin) || caller.is_operator() {
        for job in records_for(cluster, job, tasks) {
            cluster.save(Job { hold: Some(hold), ..job });
        }
    }
    Ok(())
}

/// Also hands a priority that was set outright back to the scheduler.
pub(super) fn release(
    cluster: &mut Cluster,
    caller: &Caller,
    job: Job,
    tasks: Option<&TaskSet>,
) -> Result<(), Refusal> {
    match job.hold {
        _ if job.has_ended() => return Err(Cause::JobFinished.into()),
        Some(Hold::Admin) if !caller.is_operator() => return Err(Cause::AccessDenied.into()),
        Some(_) => {}
        None if job.request().extras().cron.is_some() => return Err(Cause::CronJobFixed.into()),
        None => return Ok(()),
    }
    for mut job in records_for(cluster, job, tasks) {
        if job.request().priority.is_some() && caller.is_operator() {
            job.spec.make_mut().request.priority = None;
        }
        cluster.save(Job { hold: None, ..job });
    }
    Ok(())
}
