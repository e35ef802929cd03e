//! The outbox of `JobCompType`. An entry commits with its job's change, and stays until it has been delivered.

use sluice_model::{Cause, Completion, Job, RecordKey, Refusal, Shared};

use crate::{Cluster, Effect};

/// Each is about a kilobyte, in memory too.
const MOST_WAITING: usize = 1_000_000;

impl Cluster {
    /// For a job that has just started or ended.
    pub(crate) fn note_completion(&mut self, job: &Job) {
        if self.settings().completion.as_ref().is_some_and(|target| job.has_ended() || target.takes_starts()) {
            let (serial, view) = (self.take_serial(), self.job_view(job.clone().into()));
            self.completions.insert(serial, Completion { serial, view }.into());
            self.changed(RecordKey::Completion(serial));
            self.emit(Effect::DeliverCompletions);
        }
    }

    /// Oldest first.
    pub fn completions_after(&self, serial: u64) -> impl Iterator<Item = &Shared<Completion>> {
        self.completions.range(serial.saturating_add(1)..).map(|(_, completion)| completion)
    }

    pub fn completions_delivered(&mut self, last: u64) {
        while let Some(serial) = self.completions.get_min().map(|(serial, _)| *serial).filter(|serial| *serial <= last)
        {
            self.completions.remove(&serial);
            self.changed(RecordKey::Completion(serial));
        }
    }

    /// Nothing is dropped, so this is what bounds them.
    pub(crate) fn check_completion_backlog(&self) -> Result<(), Refusal> {
        if self.completions.len() >= MOST_WAITING && self.settings().completion.is_some() {
            return Err(Cause::QueueFull.because(format!("{MOST_WAITING} records wait for JobCompLoc")));
        }
        Ok(())
    }
}
