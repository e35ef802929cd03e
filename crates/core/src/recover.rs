//! From stored records back to a cluster. A first start is a recovery from none.

use std::collections::BTreeMap;

use sluice_config::Config;
use sluice_model::{
    Counters, Job, JobKind, JobSpec, Name, NodeStatus, Partition, Phase, Record, RecordKey, Shared, SpecId, Timestamp,
};

use crate::setup::{lasting_overrides, with_dynamic_nodes};
use crate::state::Nodes;
use crate::{Attendance, Attended, Cluster};

type Specs = BTreeMap<SpecId, Shared<JobSpec>>;

/// Whose word counts for what both slurm.conf and `scontrol` can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// slurm.conf's. A partition that `scontrol` created stays only if it has jobs.
    Jobs,
    /// `scontrol`'s: `slurmctld -R`.
    Everything,
}

impl Cluster {
    pub fn recover(files: Shared<Config>, records: Vec<Record>, recovery: Recovery, now: Timestamp) -> Self {
        let mut statuses = BTreeMap::new();
        let mut edited = BTreeMap::new();
        let mut specs = Vec::new();
        let mut reservations = Vec::new();
        let (mut entries, mut usage) = (Vec::new(), Vec::new());
        for record in &records {
            match record {
                Record::Node(status) => _ = statuses.insert(status.name.clone(), NodeStatus::clone(status)),
                Record::Partition(name, partition) => _ = edited.insert(name.clone(), partition.clone()),
                Record::Spec(id, spec) => specs.push((*id, spec.clone())),
                Record::Reservation(reservation) => reservations.push(reservation.clone()),
                Record::Registry(entry) => entries.push(entry.clone()),
                Record::Usage(scope, past) => usage.push((*scope, past.clone())),
                _ => {}
            }
        }
        let specs = Specs::from_iter(specs);
        let mut stale: Vec<RecordKey> = Vec::new();
        for status in statuses.values_mut() {
            // A dynamic node has got a line in the files.
            let replaced = status.definition.take_if(|spec| files.node(&spec.name).is_some());
            stale.extend(replaced.map(|spec| RecordKey::Node(spec.name.clone())));
        }
        let config = with_dynamic_nodes(&files, statuses.values());
        if recovery == Recovery::Jobs {
            for status in statuses.values_mut() {
                let lasting = lasting_overrides(&files, status);
                if std::mem::replace(&mut status.overrides, lasting) != status.overrides {
                    stale.push(RecordKey::Node(status.name.clone()));
                }
            }
            stale.extend(edited.keys().cloned().map(RecordKey::Partition));
            edited.retain(|name, partition| {
                if let Some(partition) = partition {
                    partition.make_mut().is_default = false;
                }
                !config.partitions.iter().any(|known| known.name == *name) && has_jobs(&records, &specs, name)
            });
        }

        let nodes = Nodes::new(&config, &mut statuses, recovery, now);
        stale.extend(statuses.into_keys().map(RecordKey::Node));
        let has_dynamic_nodes = config.nodes.len() > files.nodes.len();
        stale.extend(edited.keys().filter(|_| has_dynamic_nodes).cloned().map(RecordKey::Partition));
        let refit = |it: Shared<Partition>| if has_dynamic_nodes { config.refit(&it).into() } else { it };
        let pools = partitions(&config, edited.clone()).map(|it| nodes.inventory.pool(refit(it))).collect();
        let mut cluster = Self::without_jobs(config, nodes, pools, now);
        cluster.files = files;
        cluster.edited_partitions = edited.into_keys().collect();
        cluster.journal.changed.extend(stale);
        cluster.journal.history.wants_census = true;
        // If the state was lost or restored, nodes and the history hold later serials; new ones must not repeat those.
        let clock = (now.since(Timestamp::default()).as_millis() as u64) << 10;
        cluster.counters.last_serial = clock.max(u32::MAX.into());
        reservations.into_iter().for_each(|reservation| cluster.restore_reservation(reservation));
        cluster.restore_spared(&records, recovery);
        cluster.restore(records, &specs);
        cluster.restore_accounts(entries, usage);
        cluster.restart_liveness_clocks();
        cluster.await_nodes();
        cluster.restore_power();
        cluster.resume_buffers();
        cluster.resume_jobs();
        cluster
    }

    fn restore(&mut self, records: Vec<Record>, specs: &Specs) {
        let mut triggers = Vec::new();
        for record in records {
            match record {
                Record::Counters(counters) => {
                    self.counters =
                        Counters { last_serial: counters.last_serial.max(self.counters.last_serial), ..counters };
                }
                Record::Job(job) => match specs.get(&job.spec) {
                    Some(spec) => {
                        let (id, job) = (job.spec, job.with_spec(spec.clone()));
                        self.specs.restore(id, &job);
                        self.replace_job(None, Some(job.into()));
                    }
                    // `slurmctld -i` has skipped its request.
                    None => self.changed(RecordKey::Job(job.id)),
                },
                Record::Array(array) => _ = self.arrays.insert(array.id, array),
                Record::Step(step) => {
                    self.attend(Attended::step(step.id), Attendance::Unknown);
                    self.keep_step(step);
                }
                Record::OwedEpilog(launch) => self.keep_owed_epilog(launch),
                Record::Receipt(id, reply, keeping) => self.keep_receipt(id, reply, keeping),
                Record::Trigger(trigger) => triggers.push(trigger),
                Record::Crontab(table) => _ = self.crontabs.insert(table.owner, table),
                Record::Completion(completion) => _ = self.completions.insert(completion.serial, completion),
                Record::Node(_) | Record::Partition(..) | Record::Spec(..) | Record::Reservation(_) => {}
                Record::Registry(_) | Record::Usage(..) | Record::Spared(..) => {}
            }
        }
        triggers.into_iter().for_each(|trigger| self.keep_trigger(trigger));
    }

    fn resume_jobs(&mut self) {
        let only_waits = |job: &Job| job.is_pending() && job.is_batch() && job.awaited.is_none();
        let unfinished: Vec<Shared<Job>> =
            self.jobs.all().filter(|job| !job.has_ended() && !only_waits(job)).cloned().collect();
        for job in unfinished {
            self.begin_prologs(&job);
            self.begin_controller_epilog(&job);
            if *job.spec.kind == JobKind::Attended && job.leads() {
                self.attend(Attended::job(job.id), Attendance::Unknown);
            }
            if job.awaited.is_some() {
                self.await_dependencies(job.id);
            }
            let held = job.run().into_iter().flat_map(|run| run.held());
            for (_, share) in
                held.filter(|(_, share)| self.nodes.inventory.find(&share.node).is_none()).collect::<Vec<_>>()
            {
                self.lose_node_of(job.id, &share.node);
            }
        }
    }
}

/// How many running jobs hold a node that these files lack.
pub fn stranded_runs(files: &Config, records: &[Record]) -> usize {
    let is_stranded = |job: &Job<SpecId>| match &job.phase {
        Phase::Running(run) => run.held().any(|(_, share)| files.node(&share.node).is_none()),
        _ => false,
    };
    records.iter().filter(|record| matches!(record, Record::Job(job) if is_stranded(job))).count()
}

fn has_jobs(records: &[Record], specs: &Specs, partition: &Name) -> bool {
    let names_it =
        |job: &Job<SpecId>| specs.get(&job.spec).is_some_and(|spec| spec.request.partitions.contains(partition));
    records.iter().any(|record| matches!(record, Record::Job(job) if !job.has_ended() && names_it(job)))
}

/// slurm.conf's partitions in its order, each as `scontrol` left it, then those that `scontrol` created.
fn partitions(
    config: &Config,
    mut edited: BTreeMap<Name, Option<Shared<Partition>>>,
) -> impl Iterator<Item = Shared<Partition>> {
    let configured = config.partitions.iter();
    let kept: Vec<_> =
        configured.map(|known| edited.remove(&known.name).unwrap_or(Some(known.clone().into()))).collect();
    kept.into_iter().chain(edited.into_values()).flatten()
}
