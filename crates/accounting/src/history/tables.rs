//! The history's tables, and the row that each record makes. Times are in seconds.
//!
//! No index of a large table starts with the cluster: SQLite, which keeps no statistics, would take it for selective.

use sluice_model::accounting::{JobRecord, NodeEvent, ReservationRecord, StepRecord};
use sluice_model::{BlobId, Name, StepNumber, Timestamp};

use crate::database::Kind::{Bytes, Integer, Label};
use crate::database::{Table, Value, values};

/// In `ended`, for what has not, so that one range of an index finds all that was under way after some time.
pub(super) const NOT_YET: Timestamp = Timestamp::from_seconds(i64::MAX);
/// Far below the largest packet that MariaDB takes.
const BLOB_PART_BYTES: usize = 1 << 20;

pub const JOBS: Table = Table {
    name: "sluice_jobs",
    key: &[("job_key", Integer), ("cluster", Label)],
    rest: &[
        ("id", Integer),
        ("family", Integer),
        ("task", Integer),
        ("uid", Integer),
        ("account", Label),
        ("state", Label),
        ("submitted", Integer),
        ("ended", Integer),
        ("record", Bytes),
    ],
    indexes: &[
        &["id"],
        &["family"],
        &["ended", "submitted"],
        &["uid", "ended"],
        &["submitted", "family", "task", "job_key"],
    ],
};

pub(crate) fn job_row(cluster: &Name, job: &JobRecord) -> Vec<Value> {
    // Tasks that share a record are listed after the others.
    let task = job.tasks.first().map_or(0, i64::from) + if job.is_range { 1 << 32 } else { 0 };
    let (state, ended) = (job.state().code(), job.end.map_or(NOT_YET, |end| end.at));
    let account = job.account.as_ref().map(|account| account.to_lowercase());
    values![
        job.key,
        cluster,
        job.id,
        job.family(),
        task,
        job.uid,
        account,
        state,
        job.submitted,
        ended,
        Value::cbor(job)
    ]
}

/// What `sacctmgr` has changed of each job, in all. The controller does not know of it.
pub const AMENDMENTS: Table = Table {
    name: "sluice_amendments",
    key: &[("job_key", Integer), ("cluster", Label)],
    rest: &[("record", Bytes)],
    indexes: &[],
};

pub const STEPS: Table = Table {
    name: "sluice_steps",
    key: &[("job_key", Integer), ("cluster", Label), ("place", Integer)],
    rest: &[("ended", Integer), ("record", Bytes)],
    indexes: &[],
};

/// Where a step is listed among its job's.
pub(super) fn step_place(number: StepNumber) -> i64 {
    match number {
        StepNumber::Prolog => -5,
        StepNumber::Epilog => -4,
        StepNumber::Interactive => -3,
        StepNumber::Batch => -2,
        StepNumber::Extern => -1,
        StepNumber::Numbered(number) => i64::from(number) << 30,
        StepNumber::Part(number, offset) => (i64::from(number) << 30) + 1 + i64::from(offset),
    }
}

pub(crate) fn step_row(cluster: &Name, step: &StepRecord) -> Vec<Value> {
    values![step.job_key, cluster, step_place(step.number), step.end.map_or(NOT_YET, |end| end.at), Value::cbor(step)]
}

/// Scripts and environments.
pub const BLOBS: Table = Table {
    name: "sluice_blobs",
    key: &[("digest", Label), ("cluster", Label), ("part", Integer)],
    rest: &[("content", Bytes)],
    indexes: &[],
};

pub(crate) fn blob_rows(cluster: &Name, id: BlobId, content: &[u8]) -> Vec<Vec<Value>> {
    let parts = content.chunks(BLOB_PART_BYTES).enumerate();
    parts.map(|(number, part)| values![id, cluster, number, Value::Bytes(part.into())]).collect()
}

/// `node` holds the event's `subject`.
pub const EVENTS: Table = Table {
    name: "sluice_events",
    key: &[("started", Integer), ("node", Label), ("cluster", Label)],
    rest: &[("ended", Integer), ("record", Bytes)],
    indexes: &[&["ended"]],
};

/// What has one event at a time: a node, a node's instance or, where it is empty, the cluster.
pub(super) fn subject(event: &NodeEvent) -> Name {
    let node = event.node.clone().unwrap_or_default();
    if event.instance.is_some() { instance_of(&node) } else { node }
}

/// No node has a comma in its name.
pub(super) fn instance_of(node: &Name) -> Name {
    format!("{node},").into()
}

pub(crate) fn event_row(cluster: &Name, event: &NodeEvent) -> Vec<Value> {
    values![event.started, subject(event), cluster, event.ended.unwrap_or(NOT_YET), Value::cbor(event)]
}

pub const RESERVATIONS: Table = Table {
    name: "sluice_reservations",
    key: &[("started", Integer), ("id", Integer), ("cluster", Label)],
    rest: &[("ended", Integer), ("record", Bytes)],
    indexes: &[&["id", "ended"]],
};

pub(crate) fn reservation_row(cluster: &Name, it: &ReservationRecord) -> Vec<Value> {
    values![it.started, it.id, cluster, it.ended, Value::cbor(it)]
}
