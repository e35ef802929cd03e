//! The one way in which a job's record changes. Whatever follows from the records is kept in step here.

use sluice_model::message::Transition;
use sluice_model::{BlobId, BufferStage, Job, JobId, JobKind, RecordKey, Shared, Text, Write};
use sluice_scheduler::{Holding, Wake};

use super::Timer;
use crate::Cluster;
use crate::cluster::site;

pub(super) fn is_queued(job: &Job) -> bool {
    job.is_pending() && job.eligible.is_some() && job.leads()
}

fn blobs(job: &Job) -> impl Iterator<Item = BlobId> {
    match *job.spec.kind {
        JobKind::Batch { script, environment } => Some([script, environment]),
        JobKind::Attended | JobKind::Unattended => None,
    }
    .into_iter()
    .flatten()
}

impl Cluster {
    pub(crate) fn save(&mut self, mut job: Job) {
        if job.is_pending() {
            self.drop_lost_reservations(&mut job);
        }
        let has_begun = job.request().begin.is_none_or(|begin| begin <= self.now);
        let is_free = job.hold.is_none() && job.awaited.is_none() && has_begun;
        self.follow_with_buffer(&mut job, is_free);
        if job.is_pending() {
            let is_staged = job.buffer_stage().is_none_or(|stage| stage == BufferStage::StagedIn);
            job.eligible = (is_free && is_staged).then(|| job.eligible.unwrap_or(self.now));
            job.accrual = self.accrual_of(&job);
        }
        let before = self.jobs.get(job.id).cloned();
        self.keep_spec(before.as_deref(), &mut job);
        self.follow_trail(before.as_ref(), &mut job);
        let after = Shared::from(job);
        self.note_job(before.as_deref(), &after);
        self.trace_job(before.as_deref(), &after);
        if before.as_ref().is_none_or(|before| before.state() != after.state() || before.restarts != after.restarts) {
            self.journal.transitions.push(Transition::of(&after, self.now));
        }
        self.changed(RecordKey::Job(after.id));
        self.replace_job(before.as_deref(), Some(after.clone()));
        self.stir_dependants(before.as_deref(), &after);
        self.follow_job_with_triggers(before.as_deref(), &after);
    }

    pub(crate) fn delete(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id).cloned() else { return };
        self.changed(RecordKey::Job(id));
        self.replace_job(Some(&job), None);
        self.timers.set(Timer::DependencyDelay(id), None);
        if let Some(part) = job.array.as_ref().filter(|part| self.jobs.tally(part.array) == Default::default()) {
            self.arrays.remove(&part.array);
            self.changed(RecordKey::Array(part.array));
            self.forget_subject(part.array);
        }
        if !self.arrays.contains_key(&id) {
            self.forget_subject(id);
        }
    }

    /// Stores a script or an environment unless a job has the same already. A job that uses it is saved next.
    pub(crate) fn keep_blob(&mut self, content: Text) -> BlobId {
        let mut id = BlobId::default();
        id.0.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, &content).as_ref());
        if !self.blob_users.contains_key(&id) {
            self.journal.blobs.push(Write::PutBlob(id, content));
        }
        id
    }

    pub(crate) fn replace_job(&mut self, before: Option<&Job>, after: Option<Shared<Job>>) {
        self.jobs.replace(before, after.as_ref());
        let after = after.as_deref();
        let Some(id) = after.or(before).map(|job| job.id) else { return };
        self.follow_holdings(id, before, after);
        self.follow_stakes(before, after);
        self.follow_queue(before.filter(|job| is_queued(job)), after.filter(|job| is_queued(job)));
        let leader = after.or(before).filter(|job| !job.leads()).and_then(|job| self.jobs.get(job.component?.leader));
        if let Some(leader) = leader.filter(|leader| is_queued(leader)) {
            self.queue.reconsider(leader);
        }
        self.follow_blobs(before, after);
        self.buffers.follow(before, after);
        self.follow_memberships(id, before, after);
        self.follow_specs(before, after);
        self.timers.set(Timer::Job(id), after.and_then(|job| self.next_alarm(job)));
    }

    /// For new settings, on which a job's place in the queue and its next alarm depend.
    pub(crate) fn index_jobs_anew(&mut self) {
        self.queue = Default::default();
        for job in self.jobs.clone().all() {
            self.follow_queue(None, Some(&**job).filter(|job| is_queued(job)));
            self.timers.set(Timer::Job(job.id), self.next_alarm(job));
        }
    }

    fn follow_holdings(&mut self, id: JobId, before: Option<&Job>, after: Option<&Job>) {
        let (held, holds) = (before.and_then(Holding::of), after.and_then(Holding::of));
        if self.ledger.update(&self.nodes.inventory, held, holds) {
            self.has_freed_cpus = true;
            self.queue.room_changed();
        } else if held.zip(holds).is_some_and(|(held, holds)| held.run.planned_end() != holds.run.planned_end()) {
            self.queue.end_moved();
        }
        self.nodes.move_tenant(id, held, holds, self.now);
        let [had, has] = [held, holds].map(|it| it.map_or(&[][..], |it| &it.run.allocation.licences));
        if !had.is_empty() && had != has {
            self.queue.wake(Wake::LicenceFreed);
        }
        if let (Some(part), Some(_), None) = (before.and_then(|job| job.array.as_ref()), held, holds) {
            self.queue.wake(Wake::Family(part.array));
        }
    }

    fn follow_queue(&mut self, before: Option<&Job>, after: Option<&Job>) {
        // The usual case is an array that has lost a task to a start, and keeps its place.
        let place = |job: &Job| (job.arrival, job.submitted, job.eligible, job.accrues_since());
        if before.zip(after).is_some_and(|(before, after)| before.spec == after.spec && place(before) == place(after)) {
            return;
        }
        if let Some(job) = before {
            self.queue.remove(job, &site!(self));
        }
        if let Some(job) = after {
            self.queue.insert(job, &site!(self));
        }
    }

    fn follow_blobs(&mut self, before: Option<&Job>, after: Option<&Job>) {
        match (before, after) {
            (None, Some(job)) => blobs(job).for_each(|blob| *self.blob_users.entry(blob).or_default() += 1),
            (Some(job), None) => {
                for blob in blobs(job) {
                    let users = self.blob_users.entry(blob).or_insert(1);
                    *users -= 1;
                    if *users == 0 {
                        self.blob_users.remove(&blob);
                        self.journal.blobs.push(Write::DeleteBlob(blob));
                    }
                }
            }
            _ => {}
        }
    }
}
