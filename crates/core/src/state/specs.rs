//! The jobs' requests, which are stored apart from their jobs, and not again when those change.
//!
//! A plain job's goes by the job's id. An array's tasks share theirs, so those are numbered and counted here.

use imbl::OrdMap;
use sluice_model::{Commons, Job, JobId, JobSpec, RecordKey, Shared, SpecId};

use crate::Cluster;

#[derive(Clone, Debug, Default)]
pub(crate) struct Specs {
    commons: Commons,
    by_id: OrdMap<SpecId, Shared<JobSpec>>,
    /// Each one's id and number of jobs. Only looked up; `by_id` keeps each address taken, and its content as it is.
    by_address: OrdMap<usize, (SpecId, u64)>,
}

/// Serial numbers start far above the job ids.
fn own_id(job: JobId) -> SpecId {
    SpecId(job.0.into())
}

impl Specs {
    pub fn id_of(&self, job: &Job) -> Option<SpecId> {
        match job.array {
            None => Some(own_id(job.id)),
            Some(_) => self.by_address.get(&job.spec.address()).map(|(id, _)| *id),
        }
    }

    /// Takes up the spec of a job that is about to be restored.
    pub fn restore(&mut self, id: SpecId, job: &Job) {
        if self.id_of(job).is_none() {
            self.insert(id, job.spec.clone());
        }
    }

    /// It has no job yet.
    fn insert(&mut self, id: SpecId, spec: Shared<JobSpec>) {
        self.by_address.insert(spec.address(), (id, 0));
        self.by_id.insert(id, spec);
    }

    fn add_job(&mut self, job: &Job) {
        if let Some((_, jobs)) = job.array.as_ref().and_then(|_| self.by_address.get_mut(&job.spec.address())) {
            *jobs += 1;
        }
    }

    /// Returns its spec's id if that has no job left.
    fn remove_job(&mut self, job: &Job) -> Option<SpecId> {
        if job.array.is_none() {
            return Some(own_id(job.id));
        }
        let (id, jobs) = self.by_address.get_mut(&job.spec.address())?;
        *jobs = jobs.saturating_sub(1);
        let unused = (*jobs == 0).then_some(*id)?;
        self.by_address.remove(&job.spec.address());
        self.by_id.remove(&unused);
        Some(unused)
    }
}

impl Cluster {
    pub(crate) fn spec(&self, id: SpecId) -> Option<&Shared<JobSpec>> {
        match id.0.try_into() {
            Ok(job) => self.jobs.get(JobId(job)).filter(|job| job.array.is_none()).map(|job| &job.spec),
            Err(_) => self.specs.by_id.get(&id),
        }
    }

    /// Has the spec of a job that is about to be saved stored too, if it is new.
    pub(super) fn keep_spec(&mut self, before: Option<&Job>, job: &mut Job) {
        if job.array.is_none() {
            if before.is_none_or(|before| !before.spec.is(&job.spec)) {
                self.specs.commons.share(job.spec.make_mut());
                self.changed(RecordKey::Spec(own_id(job.id)));
            }
        } else if self.specs.id_of(job).is_none() {
            // One update makes the same change to each task in turn, so the last one added is often the one needed.
            if let Some((_, latest)) = self.specs.by_id.get_max().filter(|(_, latest)| *latest == job.spec) {
                job.spec = latest.clone();
                return;
            }
            let id = SpecId(self.take_serial());
            self.specs.commons.share(job.spec.make_mut());
            self.specs.insert(id, job.spec.clone());
            self.changed(RecordKey::Spec(id));
        }
    }

    pub(super) fn follow_specs(&mut self, before: Option<&Job>, after: Option<&Job>) {
        if before.zip(after).is_some_and(|(before, after)| before.spec.is(&after.spec)) {
            return;
        }
        after.into_iter().for_each(|job| self.specs.add_job(job));
        if let Some(unused) = before.and_then(|job| self.specs.remove_job(job)) {
            self.changed(RecordKey::Spec(unused));
        }
    }
}
