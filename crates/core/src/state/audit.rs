//! Works out from the records alone what the indexes should hold, for tests and the fault simulation.

use std::collections::BTreeMap;

use sluice_model::{Job, JobId, Record, RecordKey, Shared};
use sluice_scheduler::{Holding, Ledger};

use super::Timer;
use super::save::is_queued;
use crate::Cluster;

impl Cluster {
    pub fn all_jobs(&self) -> impl Iterator<Item = &Shared<Job>> {
        self.jobs.all()
    }

    /// All that has to survive a restart, whether or not it was marked as changed.
    pub fn all_records(&self) -> BTreeMap<RecordKey, Record> {
        let nodes = &self.nodes;
        let mut keys = vec![RecordKey::Counters];
        keys.extend(self.jobs.all().map(|job| RecordKey::Job(job.id)));
        keys.extend(self.jobs.all().filter_map(|job| self.specs.id_of(job)).map(RecordKey::Spec));
        keys.extend(self.arrays.keys().copied().map(RecordKey::Array));
        keys.extend(self.steps.keys().copied().map(RecordKey::Step));
        keys.extend(nodes.indices().map(|node| RecordKey::Node(nodes.name(node))));
        keys.extend(nodes.owed_epilogs.keys().map(|(node, run)| RecordKey::OwedEpilog(nodes.name(*node), *run)));
        keys.extend(self.edited_partitions.iter().cloned().map(RecordKey::Partition));
        keys.extend(self.switchboard.spared.edited.keys().copied().map(RecordKey::Spared));
        keys.extend(self.calendar.iter().map(|reserved| RecordKey::Reservation(reserved.reservation.name.clone())));
        keys.extend(self.registry.entries().map(|entry| RecordKey::Registry(entry.key())));
        keys.extend(self.accounts.past.keys().copied().map(RecordKey::Usage));
        keys.extend(self.triggers.all.keys().copied().map(RecordKey::Trigger));
        keys.extend(self.crontabs.keys().copied().map(RecordKey::Crontab));
        keys.extend(self.completions.keys().copied().map(RecordKey::Completion));
        keys.extend(self.receipts.ids().map(RecordKey::Receipt));
        keys.into_iter().filter_map(|key| self.record(&key).map(|record| (key, record))).collect()
    }

    /// Names the first thing that is not as the records say. It walks everything.
    pub fn audit(&self) -> Result<(), String> {
        let inventory = &self.nodes.inventory;
        let mut ledger = Ledger::new(inventory);
        let mut jobs = self.jobs.emptied();
        let mut tenancies = imbl::OrdSet::new();
        let mut queued: Vec<JobId> = Vec::new();
        for job in self.jobs.all() {
            jobs.replace(None, Some(job));
            if let Some(holding) = Holding::of(job) {
                ledger.claim(inventory, holding);
                let nodes = holding.run.held().filter_map(|(_, share)| inventory.find(&share.node));
                tenancies.extend(nodes.map(|node| (node, job.id)));
            }
            if is_queued(job) {
                let turns = job.request().partitions.len() * job.request().charge.qos.len().max(1);
                queued.extend(std::iter::repeat_n(job.id, turns));
            }
            if self.next_alarm(job).is_some() && self.timers.due(Timer::Job(job.id)).is_none() {
                return Err(format!("job {} has no timer", job.id));
            }
            if job.array.as_ref().is_some_and(|part| !self.arrays.contains_key(&part.array)) {
                return Err(format!("job {} has lost its array", job.id));
            }
        }
        let mut in_queue: Vec<JobId> = self.queue.jobs().collect();
        in_queue.sort_unstable();
        let is_held = |run: sluice_model::RunId| {
            self.jobs.get(run.job).and_then(|job| Holding::of(job)).is_some_and(|holding| holding.run.id == run)
        };
        let checks = [
            ("the ledger", ledger == self.ledger),
            ("the tallies of associations and QOS", self.are_tallies_right()),
            ("the index of jobs", jobs == self.jobs),
            ("the index of jobs by node", tenancies == self.nodes.tenancies),
            ("the index of jobs by reservation", self.are_memberships_right()),
            ("the queue", queued == in_queue),
            ("the list of steps", self.steps.keys().all(|step| is_held(step.run))),
            ("the epilogs' variables", self.epilog_variables.keys().all(|run| is_held(*run))),
            ("the list of arrays", self.arrays.keys().all(|array| self.jobs.of_array(*array, None).next().is_some())),
        ];
        match checks.iter().find(|(_, holds)| !holds) {
            Some((what, _)) => Err(format!("{what} differs from what the records give")),
            None => Ok(()),
        }
    }
}
