//! `scrontab`: each entry is one job, which goes back to the queue after each run for as long as its table has it.

use sluice_model::message::{NewCrontab, Reply};
use sluice_model::{Cause, Crontab, Job, JobId, Outcome, RecordKey, Refusal, Text, Timestamp, Uid};

use crate::verbs::submit::submit;
use crate::{Caller, Cluster};

/// The table belongs to `caller.user`: for `-u`, the controller has put that user there.
pub(crate) fn set(cluster: &mut Cluster, caller: &Caller, table: NewCrontab) -> Result<Reply, Refusal> {
    if table.text.is_some() && !cluster.settings().hooks.allows_cron {
        return Err(Cause::NotSupported.because("scrontab needs ScronParameters=enable"));
    }
    if table.text.as_ref().is_some_and(|text| text.len() > Crontab::MAX_BYTES)
        || table.jobs.len() > Crontab::MAX_ENTRIES
    {
        let (bytes, entries) = (Crontab::MAX_BYTES, Crontab::MAX_ENTRIES);
        return Err(
            Cause::InvalidArgument.because(format!("A table can have {bytes} bytes and {entries} entries at most"))
        );
    }
    // A trial first, so that the old table stays if one entry is refused.
    let replaced = replace(&mut cluster.clone(), caller, table.clone()).and_then(|()| replace(cluster, caller, table));
    Ok(replaced.map_or_else(|(place, refusal)| Reply::EntryRefused(place, refusal), |()| Reply::Done))
}

fn replace(cluster: &mut Cluster, caller: &Caller, table: NewCrontab) -> Result<(), (u32, Refusal)> {
    let owner = caller.uid();
    cluster.changed(RecordKey::Crontab(owner));
    for id in cluster.crontabs.remove(&owner).iter().flat_map(|old| &old.jobs) {
        if let Some(job) = cluster.jobs.copy(*id).filter(Job::is_pending) {
            cluster.end(job, Outcome::Cancelled(owner), None);
        }
    }
    let Some(text) = table.text else { return Ok(()) };
    let mut jobs = Vec::new();
    for (place, mut job) in (0..).zip(table.jobs) {
        let is_plain = job.components.is_empty() && job.request.array.is_none() && !job.immediate;
        let is_batch = matches!(job.kind, sluice_model::message::SubmissionKind::Batch { .. });
        let next = match job.request.extras().cron.as_ref().filter(|_| is_plain && is_batch) {
            Some(entry) => entry.next_after(cluster.now, &cluster.config.zone),
            None => Err("an entry is one batch job, and cannot be an array or heterogeneous".into()),
        };
        job.request.begin = Some(next.map_err(|why| (place, Cause::InvalidArgument.because(why)))?);
        jobs.push(submit(cluster, caller, job).map_err(|refusal| (place, refusal))?);
    }
    cluster.crontabs.insert(owner, Crontab { owner, text, jobs }.into());
    Ok(())
}

impl Cluster {
    pub fn crontab_of(&self, owner: Uid) -> Option<Text> {
        self.crontabs.get(&owner).map(|table| table.text.clone())
    }

    fn is_in_table(&self, owner: Uid, id: JobId) -> bool {
        self.crontabs.get(&owner).is_some_and(|table| table.jobs.contains(&id))
    }

    /// Of a job that recurs.
    pub(crate) fn next_cron_time(&self, job: &Job, after: Timestamp) -> Option<Timestamp> {
        let entry = job.request().extras().cron.as_ref().filter(|_| self.is_in_table(job.owner().uid, job.id))?;
        entry.next_after(after, &self.config.zone).ok()
    }

    /// For a job that has ended and does not recur.
    pub(crate) fn disable_cron_entry(&mut self, job: &Job) {
        let owner = job.owner().uid;
        if let Some(entry) = job.request().extras().cron.as_ref().filter(|_| self.is_in_table(owner, job.id)) {
            self.crontabs.get_mut(&owner).into_iter().for_each(|table| table.make_mut().disable(job.id, entry));
            self.changed(RecordKey::Crontab(owner));
        }
    }
}
