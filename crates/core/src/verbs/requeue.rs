//! `scontrol requeue`: a batch job runs again from the top, as soon as its nodes are clear.

use sluice_model::grammar::TaskSet;
use sluice_model::message::RequeueScope;
use sluice_model::{Cause, Hold, Job, Outcome, Phase, Refusal};

use super::records_for;
use crate::Cluster;

pub(super) fn requeue(
    cluster: &mut Cluster,
    job: Job,
    tasks: Option<&TaskSet>,
    scope: RequeueScope,
    hold: Option<Hold>,
) -> Result<(), Refusal> {
    match &job.phase {
        Phase::Completing(..) | Phase::Ended(..) if scope == RequeueScope::Incomplete => return Ok(()),
        Phase::Pending => return skip_cron_turn(cluster, job),
        _ if !job.is_batch() => return Err(Cause::BatchOnly.into()),
        _ if !cluster.may_requeue(&job) => return Err(Cause::Disabled.into()),
        Phase::Ended(..) if cluster.jobs.count() + job.count() > cluster.job_capacity() + 1 => {
            return Err(Cause::QueueFull.into());
        }
        _ => {}
    }
    let hold = hold.map(|hold| if hold == Hold::SpecialExit { Hold::RequeuedAsSpecialExit } else { Hold::Requeued });
    // An operator stopped a suspended job, so only an operator may let it run again.
    let is_suspended = job.run().is_some_and(|run| run.suspended_since.is_some() && !run.has_yielded);
    let hold = if is_suspended || job.hold == Some(Hold::Admin) { Some(Hold::Admin) } else { hold.or(job.hold) };
    if job.ending().is_none() {
        cluster.end(Job { hold, ..job }, Outcome::Requeued, None);
        return Ok(());
    }
    check_submit_limits(cluster, &job, tasks)?;
    cluster.end_other_components(&job, Outcome::Requeued, None);
    records_for(cluster, job, tasks).into_iter().for_each(|job| cluster.requeue_ended(Job { hold, ..job }));
    Ok(())
}

fn skip_cron_turn(cluster: &mut Cluster, mut job: Job) -> Result<(), Refusal> {
    let next = cluster.next_cron_time(&job, job.request().begin.unwrap_or_default().max(cluster.now));
    job.spec.make_mut().request.begin = Some(next.ok_or(Cause::JobPending)?);
    cluster.save(job);
    Ok(())
}

/// What has ended no longer counts as submitted, so it comes back under the limits of a new job.
fn check_submit_limits(cluster: &Cluster, job: &Job, tasks: Option<&TaskSet>) -> Result<(), Refusal> {
    let ids = job.component.into_iter().flat_map(|component| component.ids()).filter(|id| *id != job.id);
    let others: Vec<Job> = ids.filter_map(|id| cluster.jobs.copy(id)).collect();
    let comes_back = |it: &&Job| it.ending().is_some_and(|ending| ending.outcome != Outcome::Requeued);
    let requests = others.iter().chain([job]).filter(comes_back).map(|it| it.request());
    let count = tasks.map_or(job.count(), |tasks| job.tasks().intersection(tasks).len());
    cluster.check_new_jobs(job.owner().uid, requests, count)
}
