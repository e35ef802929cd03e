//! Commit, then act: the disk holds all that the controller knew when it closed the batch.

use std::collections::{BTreeMap, BTreeSet};

use sluice_core::{Cluster, Effect, Recovery};
use sluice_model::{JobKind, Phase, Record, RecordKey, Timestamp};

use super::{Check, require};
use crate::World;
use crate::disk::Disk;

type Records = BTreeMap<RecordKey, Record>;

/// A new controller skips serial numbers, and a receipt's deletion waits for a commit.
fn is_same(ours: Option<&Record>, theirs: Option<&Record>) -> bool {
    match (ours, theirs) {
        (Some(Record::Counters(ours)), Some(Record::Counters(theirs))) => {
            *ours == sluice_model::Counters { last_serial: ours.last_serial, ..*theirs }
        }
        (None, Some(Record::Receipt(..))) => true,
        _ => ours == theirs,
    }
}

fn compare<'a>(memory: &Records, other: &Records, place: &str, mut keys: impl Iterator<Item = &'a RecordKey>) -> Check {
    let Some(key) = keys.find(|key| !is_same(memory.get(*key), other.get(*key))) else { return Ok(()) };
    Err(format!("{key:?} is not {place} what it is in memory\n  {:?}\n  {:?}", other.get(key), memory.get(key)))
}

pub(super) fn check(disk: &Disk, committed: &Cluster, closed: Timestamp) -> Check {
    let memory = committed.all_records();
    compare(&memory, &disk.records, "on the disk", disk.records.keys())?;

    let records = disk.records.values().cloned().collect();
    let recovered = Cluster::recover(committed.files(), records, Recovery::Everything, closed);
    recovered.audit().map_err(|fault| format!("after recovery, {fault}"))?;
    let recovered = recovered.all_records();
    compare(&memory, &recovered, "after recovery", memory.keys().chain(recovered.keys()))?;

    let blobs = committed.all_jobs().flat_map(|job| match *job.spec.kind {
        JobKind::Batch { script, environment } => vec![script, environment],
        JobKind::Attended | JobKind::Unattended => Vec::new(),
    });
    let are_right = blobs.collect::<BTreeSet<_>>().iter().eq(disk.blobs.keys());
    require(are_right, || "the disk has other scripts than the jobs need".into())
}

/// For effects that are about to be released. The run may have ended in the same batch.
pub(in crate::faults) fn check_launches(world: &World) -> Check {
    for effect in &world.effects {
        let Effect::Launch(_, launch) = effect else { continue };
        let job = &launch.job;
        let record = world.history.jobs.get(&job.trail.key);
        let is_durable = match world.disk.records.get(&RecordKey::Job(job.id)) {
            Some(Record::Job(stored)) => stored.restarts > job.restarts || stored.phase != Phase::Pending,
            _ => record.is_some_and(|record| record.end.is_some()),
        };
        require(is_durable, || format!("job {} is launched before its start is on the disk", job.id))?;
    }
    Ok(())
}
