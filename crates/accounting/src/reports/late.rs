//! Records that come after their hours were stored, as from a controller that was cut off for long.
//!
//! The other records of those hours may be purged, so the hours cannot be summed again. The records concerned are summed
//! as they were and as they are, and the difference goes into the stored hours.

use std::collections::{BTreeMap, BTreeSet};

use sluice_model::accounting::{HistoryEntry, JobRecord, Registry};
use sluice_model::{Name, Timestamp, Tres};

use super::Names;
use super::hours::{self, Hour, USAGE, hour_of, hour_row};
use super::ledger::{Claims, ClaimsByHour, Grain, Ledger, Span, add, joules};
use crate::database::{Error, Session, Sql};
use crate::history;

const KEYS_PER_STATEMENT: usize = 256;

/// What a batch may change of the hours in `span`.
struct Touched {
    span: Span,
    jobs: BTreeSet<u64>,
    reservations: BTreeSet<u32>,
    has_events: bool,
}

impl Touched {
    fn by(entries: &[HistoryEntry], horizon: i64) -> Self {
        let (span, (jobs, reservations)) = (Span { from: horizon, until: horizon }, Default::default());
        let mut touched = Self { span, jobs, reservations, has_events: false };
        for entry in entries {
            match entry {
                HistoryEntry::Job(job) if touched.reaches_back_to(job.submitted) => {
                    touched.jobs.insert(job.key);
                    touched.reservations.extend(job.run.iter().flat_map(|run| &run.reservation).map(|(id, _)| *id));
                }
                HistoryEntry::Step(step) if touched.reaches_back_to(step.started) => {
                    touched.jobs.insert(step.job_key);
                }
                HistoryEntry::Reservation(it) if touched.reaches_back_to(it.started) => {
                    touched.reservations.insert(it.id);
                }
                HistoryEntry::Node(event) => touched.has_events |= touched.reaches_back_to(event.started),
                HistoryEntry::NodeBack(_, at) | HistoryEntry::Census(at, _) => {
                    touched.has_events |= touched.reaches_back_to(*at);
                }
                _ => {}
            }
        }
        touched
    }

    /// Whether the time is before the horizon. If so, the span grows to hold it.
    fn reaches_back_to(&mut self, time: Timestamp) -> bool {
        self.span.from = self.span.from.min(hour_of(time.seconds()));
        time.seconds() < self.span.until
    }

    async fn sum(
        &self,
        session: &mut Session,
        names: &Names<'_>,
    ) -> Result<(ClaimsByHour, BTreeMap<i64, Hour>), Error> {
        let within = |table| {
            let sql =
                Sql::new("SELECT record FROM ").push(table).push(" WHERE ended > ? AND started < ? AND cluster = ?");
            sql.bind(self.span.from).bind(self.span.until).bind(names.cluster)
        };
        let mut reservations = Vec::new();
        for id in &self.reservations {
            for row in session.all(within("sluice_reservations").push(" AND id = ?").bind(*id)).await? {
                reservations.push(row.cbor(0)?);
            }
        }
        let mut ledger = Ledger::new(names, self.span, Grain::Hourly, reservations);
        if self.has_events {
            for row in session.all(within("sluice_events")).await? {
                ledger.note_event(&row.cbor(0)?);
            }
        }
        for keys in Vec::from_iter(self.jobs.iter().copied()).chunks(KEYS_PER_STATEMENT) {
            let sql = Sql::new("SELECT record FROM sluice_jobs WHERE job_key IN ").list(keys);
            let rows = session.all(sql.push(" AND cluster = ?").bind(names.cluster)).await?;
            let jobs = rows.iter().map(|row| row.cbor(0)).collect::<Result<Vec<JobRecord>, _>>()?;
            let joules = joules(session, names.cluster, &jobs).await?;
            jobs.iter().for_each(|job| ledger.note_job(job, joules.get(&job.key).copied().unwrap_or(0)));
        }
        Ok(ledger.unsettled())
    }
}

/// As `history::apply`, with the cluster's history locked.
pub(crate) async fn apply_and_recount(
    session: &mut Session,
    registry: &Registry,
    cluster: &Name,
    entries: Vec<HistoryEntry>,
) -> Result<(), Error> {
    let touched = Touched::by(&entries, hours::horizon(session, cluster).await?);
    if touched.span.from >= touched.span.until {
        return history::apply(session, cluster, entries).await;
    }
    let names = Names::new(registry, cluster);
    let (mut old_claims, mut old_hours) = touched.sum(session, &names).await?;
    history::apply(session, cluster, entries).await?;
    let (mut new_claims, mut new_hours) = touched.sum(session, &names).await?;
    let stored_until = hours::mark(session, cluster).await?;
    let starts = old_claims.keys().chain(new_claims.keys()).chain(old_hours.keys()).chain(new_hours.keys());
    let starts: BTreeSet<i64> = starts.copied().collect();
    for start in starts {
        let [old, new] =
            [(&mut old_claims, &mut old_hours), (&mut new_claims, &mut new_hours)].map(|(claims, hours)| {
                (claims.remove(&start).unwrap_or_default(), hours.remove(&start).unwrap_or_default())
            });
        if old == new {
            continue;
        }
        if start >= stored_until {
            return hours::set_summing(session, cluster, stored_until).await;
        }
        let sql = Sql::new("SELECT record FROM sluice_usage WHERE started = ? AND cluster = ?");
        let row = session.optional(sql.bind(start).bind(cluster)).await?;
        let mut hour: Hour = row.map(|row| row.cbor(0)).transpose()?.unwrap_or_default();
        for kind in BTreeSet::from_iter(old.0.keys().chain(new.0.keys())) {
            let [before, after] = [&old.0, &new.0].map(|claims| claims.get(kind).copied().unwrap_or_default());
            let totals = hour.totals.entry(kind.clone()).or_default();
            *totals = Claims::correct(totals, before, after);
        }
        correct(&mut hour.charges, old.1.charges, new.1.charges);
        correct(&mut hour.wckeys, old.1.wckeys, new.1.wckeys);
        session.upsert(&USAGE, vec![hour_row(cluster, start, &hour)]).await?;
    }
    Ok(())
}

fn correct<P: Ord>(stored: &mut BTreeMap<P, Tres>, before: BTreeMap<P, Tres>, after: BTreeMap<P, Tres>) {
    after.into_iter().for_each(|(payer, used)| add(stored.entry(payer).or_default(), &used));
    for (payer, used) in before {
        let sum = stored.remove(&payer).unwrap_or_default();
        let left = sum.iter().map(|(kind, amount)| (kind.clone(), amount.saturating_sub(used.amount(kind))));
        stored.extend(Some(Tres::of_present(left)).filter(|left| !left.is_empty()).map(|left| (payer, left)));
    }
}

#[cfg(test)]
mod tests {
    use sluice_config::{Storage, StorageKind};
    use sluice_model::accounting::{NodeEvent, RecordedEnd, RecordedRun};
    use sluice_model::{JobId, JobState, TresKind};

    use super::*;
    use crate::database::Database;

    fn hours_in(count: i64) -> Timestamp {
        Timestamp::from_seconds(hour_of(1_600_000_000) + count * hours::HOUR)
    }

    fn cpus(count: u64) -> Tres {
        Tres::from_iter([(TresKind::Cpu, count)])
    }

    fn job(id: u32, started: i64, ended: Option<i64>) -> HistoryEntry {
        let (user, started) = (format!("user{id}").into(), hours_in(started));
        let run = Some(RecordedRun { started, allocated: cpus(2), ..RecordedRun::default() });
        let end = ended.map(|at| RecordedEnd {
            at: hours_in(at),
            state: JobState::Completed,
            exit: None,
            cancelled_by: None,
        });
        let job = JobRecord { key: id.into(), id: JobId(id), user, run, end, ..JobRecord::default() };
        HistoryEntry::Job(JobRecord { submitted: started, eligible: Some(started), ..job }.into())
    }

    fn event(node: Option<&str>, started: i64, count: u64) -> HistoryEntry {
        let (node, started, tres) = (node.map(Name::from), hours_in(started), cpus(count));
        HistoryEntry::Node(NodeEvent { node, started, tres, ..NodeEvent::default() })
    }

    /// Of ten hours, which are stored after so many of the batches.
    async fn usage(batches: &[Vec<HistoryEntry>], in_time: usize) -> Hour {
        let folder = tempfile::TempDir::new().unwrap();
        let database = Database::new(Storage {
            kind: StorageKind::Sqlite,
            location: folder.path().join("history").to_str().unwrap().into(),
            hosts: Vec::new(),
            port: 0,
            user: String::new(),
            password: None,
            ssl_ca: None,
            ssl_cert: None,
            ssl_key: None,
        });
        let (registry, cluster) = (Registry::default(), Name::from("test"));
        let (names, span) =
            (Names::new(&registry, &cluster), Span { from: hours_in(0).seconds(), until: hours_in(10).seconds() });
        for (count, batch) in (1..).zip(batches) {
            let mut transaction = database.transaction().await.unwrap();
            apply_and_recount(&mut transaction, &registry, &cluster, batch.clone()).await.unwrap();
            transaction.commit().await.unwrap();
            if count == in_time {
                hours::roll_up(&database, &names, span.until).await.unwrap();
            }
        }
        hours::usage(&database, &names, span).await.unwrap()
    }

    #[tokio::test]
    async fn stored_hours_are_the_same_whether_their_records_came_before_or_after() {
        let batches = [
            vec![event(None, 0, 8), job(1, 1, None), event(Some("n1"), 1, 1)],
            vec![job(1, 1, Some(3)), job(2, 2, None), HistoryEntry::NodeBack("n1".into(), hours_in(2))],
            vec![job(2, 2, Some(5)), event(None, 6, 16), job(3, 9, Some(12))],
        ];
        let late = usage(&batches, 1).await;
        assert_eq!(late, usage(&batches, 3).await);
        let totals = &late.totals[&TresKind::Cpu];
        assert_eq!([totals.allocated, totals.down].map(|seconds| seconds / 3600), [12, 1]);
    }
}
