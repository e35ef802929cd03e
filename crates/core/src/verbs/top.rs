//! `scontrol top`: puts jobs ahead of their owner's other jobs of the same partition, account and QOS.
//!
//! The jobs swap their places among themselves, so no other user's job moves.

use sluice_model::grammar::JobRef;
use sluice_model::{Cause, Job, Refusal};

use crate::read::distinct;
use crate::{Caller, Cluster};

pub(crate) fn top(cluster: &mut Cluster, caller: &Caller, named: &[JobRef]) -> Result<(), Refusal> {
    if !caller.is_operator() && !cluster.settings().enable_user_top {
        return Err(Cause::AccessDenied.into());
    }
    cluster.check_references(named)?;
    let mut picks = Vec::new();
    for reference in &distinct(named) {
        let found: Vec<_> = cluster.pick_named(reference).collect();
        let job = &found.iter().find(|pick| pick.job.is_pending()).or(found.first()).ok_or(Cause::InvalidJobId)?.job;
        match job {
            _ if !caller.may_control(job) => return Err(Cause::AccessDenied.into()),
            _ if !job.is_pending() => return Err(Cause::NotPending.into()),
            _ if job.hold.is_some() => return Err(Cause::JobHeld.into()),
            _ if job.request().partitions.len() > 1 => return Err(Cause::NotSupported.into()),
            _ => picks.extend(found.into_iter().filter(|pick| pick.job.is_pending())),
        }
    }
    let mut first = Vec::new();
    for pick in picks {
        let records = cluster.jobs.copy(pick.job.id).map(|job| super::records_for(cluster, job, pick.tasks.as_ref()));
        first.extend(records.into_iter().flatten());
    }
    let Some(model) = first.first() else { return Ok(()) };

    let is_peer = |job: &Job| {
        let (one, other) = (job.request(), model.request());
        job.is_pending()
            && job.hold.is_none()
            && one.priority.is_none()
            && (&one.partitions, &one.account, &one.qos) == (&other.partitions, &other.account, &other.qos)
    };
    let place = |job: &Job| (job.request().nice.unwrap_or(0), job.arrival);
    let peers = cluster.jobs.unfinished_of(model.owner().uid).filter(|job| is_peer(job));
    let mut peers: Vec<Job> = peers.map(|job| Job::clone(job)).collect();
    peers.sort_by_key(|job| (place(job), job.id));
    let mut places: Vec<_> = peers.iter().map(place).collect();
    let ranks: std::collections::BTreeMap<_, _> = first.iter().map(|job| job.id).zip(0..).collect();
    peers.sort_by_key(|job| ranks.get(&job.id).copied().unwrap_or(usize::MAX));

    // Where priorities show, the new order is to show in them, as `squeue` lists equal ones by id.
    if cluster.settings().multifactor.is_some() {
        let moved = peers.iter().take_while(|job| ranks.contains_key(&job.id)).count();
        for position in 1..places.len() {
            let least = places[position - 1].0.saturating_add(i32::from(position <= moved));
            places[position].0 = places[position].0.max(least);
        }
    }
    for (mut job, (nice, arrival)) in peers.into_iter().zip(places) {
        if job.request().nice.unwrap_or(0) != nice {
            job.spec.make_mut().request.nice = Some(nice);
        }
        cluster.save(Job { arrival, ..job });
    }
    Ok(())
}
