//! Job ids and serial numbers. Each is committed with its first use, so none is given twice.

use sluice_model::{JobId, RecordKey};

use crate::Cluster;

impl Cluster {
    /// Past `MaxJobId` it starts again at `FirstJobId`, leaving out the ids in use. `job_capacity` keeps one free.
    pub fn next_job_id(&self) -> JobId {
        let (first, last) = (self.settings().first_job_id, self.settings().max_job_id);
        let after_last_given = self.counters.last_job.0.saturating_add(1).max(first.0);
        let mut ids = (after_last_given..=last.0).chain(first.0..).map(JobId);
        ids.find(|id| self.is_free_id(*id)).unwrap_or(first)
    }

    fn is_free_id(&self, id: JobId) -> bool {
        self.jobs.get(id).is_none() && !self.arrays.contains_key(&id)
    }

    /// The first of so many free ids in a row.
    pub(crate) fn take_job_ids(&mut self, count: u32) -> Option<JobId> {
        let (first, next) = (self.settings().first_job_id.0, self.next_job_id().0);
        let last_start = self.settings().max_job_id.0.checked_sub(count - 1)?;
        let mut starts = (next..=last_start).chain(first..next.min(last_start.saturating_add(1)));
        let start = starts.find(|start| (0..count).all(|offset| self.is_free_id(JobId(start + offset))))?;
        self.set_last_job(JobId(start + (count - 1)));
        Some(JobId(start))
    }

    pub fn take_job_id(&mut self) -> JobId {
        self.set_last_job(self.next_job_id());
        self.counters.last_job
    }

    /// The history can hold ids that this state never gave: it was imported, or the state was lost or restored.
    pub fn continue_after(&mut self, highest: JobId) {
        if highest > self.counters.last_job && !self.counters.job_ids_have_wrapped {
            self.set_last_job(highest);
        }
    }

    fn set_last_job(&mut self, id: JobId) {
        self.counters.job_ids_have_wrapped |= id < self.counters.last_job;
        self.counters.last_job = id;
        self.changed(RecordKey::Counters);
    }

    pub(crate) fn take_serial(&mut self) -> u64 {
        self.counters.last_serial += 1;
        self.changed(RecordKey::Counters);
        self.counters.last_serial
    }

    pub(crate) fn take_arrival(&mut self) -> u64 {
        self.counters.last_arrival += 1;
        self.changed(RecordKey::Counters);
        self.counters.last_arrival
    }

    /// How many jobs there may be at once, each task of an array counted. An array can hold one id more than that.
    pub(crate) fn job_capacity(&self) -> u64 {
        let settings = self.settings();
        let ids = u64::from(settings.max_job_id.0.saturating_sub(settings.first_job_id.0)) + 1;
        u64::from(settings.max_job_count).min(ids.saturating_sub(self.arrays.len() as u64))
    }
}
