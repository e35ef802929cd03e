//! What the cluster tells accounting. Changes are noted as they happen, and put into entries when the output is taken,
//! so a record that changes twice in a batch is sent once.

mod jobs;
mod nodes;
mod reservations;
mod steps;

use std::collections::BTreeMap;

use sluice_model::accounting::HistoryEntry;
use sluice_model::{BlobId, Cause, JobKind, Refusal, StepNumber, Text};

use self::jobs::NotedJob;
use self::steps::NotedStep;
use crate::Cluster;

#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    blobs: BTreeMap<BlobId, Text>,
    /// By their keys in the history.
    jobs: BTreeMap<u64, NotedJob>,
    steps: BTreeMap<(u64, StepNumber), NotedStep>,
    /// In the order in which they happened.
    events: Vec<HistoryEntry>,
    /// The nodes may have changed in any way.
    pub wants_census: bool,
}

impl Cluster {
    pub(crate) fn take_history(&mut self) -> Vec<HistoryEntry> {
        let Notes { blobs, jobs, steps, mut events, wants_census } = std::mem::take(&mut self.journal.history);
        if !self.settings().history.is_kept {
            return Vec::new();
        }
        events.extend(wants_census.then(|| self.census()));
        let blobs = blobs.into_iter().map(|(id, content)| HistoryEntry::Blob(id, content));
        let jobs = jobs.into_values().map(|noted| HistoryEntry::Job(self.job_record(noted).into()));
        let steps = steps.into_iter().map(|((key, _), noted)| HistoryEntry::Step(self.step_record(key, noted).into()));
        events.into_iter().chain(blobs).chain(jobs).chain(steps).collect()
    }

    /// Tells the cluster how many entries of its outbox the database has yet to take.
    pub fn set_history_backlog(&mut self, entries: u64) {
        let limit = self.settings().history.backlog_limit;
        if std::mem::replace(&mut self.history_backlog, entries) < limit && entries >= limit {
            self.pull_triggers(sluice_model::TriggerEvents::PRIMARY_SLURMCTLD_ACCT_BUFFER_FULL);
        }
    }

    /// Nothing is ever dropped from the outbox, so this is what bounds it.
    pub(crate) fn check_history_backlog(&self) -> Result<(), Refusal> {
        let (backlog, limit) = (self.history_backlog, self.settings().history.backlog_limit);
        if backlog < limit {
            return Ok(());
        }
        Err(Cause::AccountingBehind.because(format!(
            "{backlog} records wait for the accounting database, and the limit (MaxDBDMsgs) is {limit}"
        )))
    }

    /// Keeps a batch job's script and environment, for the nodes and perhaps for the history.
    pub(crate) fn keep_program(&mut self, script: Text, environment: Text) -> JobKind {
        let settings = self.settings().history;
        let [script, environment] =
            [(script, settings.has_scripts), (environment, settings.has_environments)].map(|(content, is_recorded)| {
                let id = self.keep_blob(content.clone());
                self.journal.history.blobs.extend(is_recorded.then_some((id, content)));
                id
            });
        JobKind::Batch { script, environment }
    }
}
