//! Putting a controller's entries into the tables.

use std::collections::BTreeMap;

use sluice_model::accounting::{HistoryEntry, NodeEvent, ReservationRecord};
use sluice_model::{JobId, Name, Timestamp};

use super::amendments;
use super::tables::{self, BLOBS, EVENTS, JOBS, NOT_YET, RESERVATIONS, STEPS, instance_of, subject};
use crate::database::{Error, Session, Sql};

/// The session is in a transaction, and the only one that writes this cluster's history.
pub async fn apply(session: &mut Session, cluster: &Name, entries: Vec<HistoryEntry>) -> Result<(), Error> {
    let (mut jobs, mut steps, mut blobs) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    let mut of_nodes = Vec::new();
    for entry in entries {
        match entry {
            HistoryEntry::Job(job) => _ = jobs.insert(job.key, job),
            HistoryEntry::Step(step) => _ = steps.insert((step.job_key, step.number), step),
            HistoryEntry::Blob(id, content) => _ = blobs.insert(id, content),
            HistoryEntry::Reservation(reservation) => apply_reservation(session, cluster, &reservation).await?,
            HistoryEntry::Node(_)
            | HistoryEntry::NodeBack(..)
            | HistoryEntry::InstanceGone(..)
            | HistoryEntry::Census(..) => of_nodes.push(entry),
        }
    }
    for (key, changes) in amendments::read(session, cluster, &Vec::from_iter(jobs.keys().copied())).await? {
        jobs.entry(key).and_modify(|job| changes.make(job));
    }
    let jobs = jobs.values().map(|job| tables::job_row(cluster, job)).collect();
    let steps = steps.values().map(|step| tables::step_row(cluster, step)).collect();
    let blobs = blobs.iter().flat_map(|(id, content)| tables::blob_rows(cluster, *id, content)).collect();
    for (table, rows) in [(&JOBS, jobs), (&STEPS, steps), (&BLOBS, blobs)] {
        session.upsert(table, rows).await?;
    }
    if of_nodes.is_empty() { Ok(()) } else { apply_to_nodes(session, cluster, of_nodes).await }
}

/// The highest id in the cluster's history that is no higher than `most`.
pub async fn last_job(session: &mut Session, cluster: &Name, most: JobId) -> Result<Option<JobId>, Error> {
    let sql = Sql::new("SELECT id FROM sluice_jobs WHERE id <= ? AND cluster = ? ORDER BY id DESC LIMIT 1");
    session.optional(sql.bind(most).bind(cluster)).await?.map(|row| row.get(0)).transpose()
}

async fn apply_reservation(session: &mut Session, cluster: &Name, new: &ReservationRecord) -> Result<(), Error> {
    let overlapping = |start| {
        Sql::new(start)
            .push(" FROM sluice_reservations WHERE id = ? AND ended > ? AND cluster = ?")
            .bind(new.id)
            .bind(new.started)
            .bind(cluster)
    };
    let earlier = session.all(overlapping("SELECT record")).await?;
    let earlier = earlier.iter().map(|row| row.cbor::<ReservationRecord>(0)).collect::<Result<Vec<_>, _>>()?;
    session.execute(overlapping("DELETE")).await?;
    let goes_on = |old: &&ReservationRecord| {
        old.started < new.started
            && **old == ReservationRecord { started: old.started, ended: old.ended, ..new.clone() }
    };
    let started = earlier.iter().find(goes_on).map_or(new.started, |old| old.started);
    let cut_short = earlier.into_iter().map(|old| ReservationRecord { ended: started, ..old });
    let kept = cut_short
        .chain([ReservationRecord { started, ..new.clone() }])
        .filter(|it| it.started.seconds() < it.ended.seconds());
    let rows = kept.map(|it| tables::reservation_row(cluster, &it)).collect();
    session.upsert(&RESERVATIONS, rows).await
}

/// The events that are under way by their subjects, and the rows to write.
#[derive(Default)]
struct Outages {
    open: BTreeMap<Name, NodeEvent>,
    changed: Vec<NodeEvent>,
}

impl Outages {
    fn end(&mut self, subject: &Name, at: Timestamp) {
        self.changed
            .extend(self.open.remove(subject).map(|event| NodeEvent { ended: Some(at.max(event.started)), ..event }));
    }

    fn begin(&mut self, mut event: NodeEvent) {
        let subject = subject(&event);
        match self.open.get(&subject) {
            Some(open) if *open == NodeEvent { started: open.started, ..event.clone() } => return,
            Some(open) if is_same_instance(open, &event) => event.started = open.started,
            _ => self.end(&subject, event.started),
        }
        self.open.extend(event.ended.is_none().then(|| (subject, event.clone())));
        self.changed.push(event);
    }

    fn take_census(&mut self, at: Timestamp, events: Vec<NodeEvent>) {
        let events: BTreeMap<_, _> = events.into_iter().map(|event| (subject(&event), event)).collect();
        let over: Vec<_> = self.open.keys().filter(|it| !events.contains_key(*it)).cloned().collect();
        over.iter().for_each(|it| self.end(it, at));
        events.into_values().for_each(|event| self.begin(event));
    }
}

fn is_same_instance(one: &NodeEvent, other: &NodeEvent) -> bool {
    let both = one.instance.as_ref().zip(other.instance.as_ref());
    both.is_some_and(|(one, other)| one.id == other.id && one.kind == other.kind)
}

async fn apply_to_nodes(session: &mut Session, cluster: &Name, entries: Vec<HistoryEntry>) -> Result<(), Error> {
    let mut outages = Outages::default();
    let sql = Sql::new("SELECT record FROM sluice_events WHERE ended = ? AND cluster = ?").bind(NOT_YET).bind(cluster);
    for row in session.all(sql).await? {
        let event: NodeEvent = row.cbor(0)?;
        outages.open.insert(subject(&event), event);
    }
    for entry in entries {
        match entry {
            HistoryEntry::Node(event) => outages.begin(event),
            HistoryEntry::NodeBack(node, at) => outages.end(&node, at),
            HistoryEntry::InstanceGone(node, at) => outages.end(&instance_of(&node), at),
            HistoryEntry::Census(at, events) => outages.take_census(at, events),
            _ => {}
        }
    }
    let rows = outages.changed.iter().map(|event| tables::event_row(cluster, event)).collect();
    session.upsert(&EVENTS, rows).await
}
