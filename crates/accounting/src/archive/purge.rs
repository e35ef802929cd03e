//! Purging one kind of record of one cluster, a file's worth in each transaction.

use std::collections::BTreeSet;
use std::path::Path;

use sluice_model::accounting::{JobRecord, RecordKind};
use sluice_model::grammar::TimeFormat;
use sluice_model::{BlobId, Name, Timestamp, describe};

use super::fault;
use super::file::{Entry, Writer};
use crate::database::{Database, Error, Row, Session, Sql};
use crate::history;
use crate::service::Failure;

const ROWS_PER_PAGE: usize = 1000;

struct Source {
    /// In a file's name, as Slurm has it.
    word: &'static str,
    table: &'static str,
    /// The first column of its key, by which it is cut into pages.
    order: &'static str,
    /// The column that says how old a row is.
    time: &'static str,
    /// From the columns `order` and `record`.
    entry: fn(&Row) -> Result<Entry, Error>,
}

fn source(kind: RecordKind) -> Source {
    let source = |word, table, order, time, entry| Source { word, table, order, time, entry };
    match kind {
        RecordKind::Events => source("event", "sluice_events", "started", "ended", |it| it.cbor(1).map(Entry::Event)),
        RecordKind::Jobs => source("job", "sluice_jobs", "job_key", "ended", |it| it.cbor(1).map(Entry::Job)),
        RecordKind::Steps => source("step", "sluice_steps", "job_key", "ended", |it| it.cbor(1).map(Entry::Step)),
        RecordKind::Reservations => {
            source("resv", "sluice_reservations", "started", "ended", |it| it.cbor(1).map(Entry::Reservation))
        }
        RecordKind::Transactions => {
            source("txn", "sluice_transactions", "id", "made", |it| Ok(Entry::Transaction(it.get(0)?, it.cbor(1)?)))
        }
        RecordKind::Usage => {
            source("usage", "sluice_usage", "started", "started", |it| Ok(Entry::Usage(it.get(0)?, it.cbor(1)?)))
        }
    }
}

pub(super) struct Purge<'a> {
    pub database: &'a Database,
    pub cluster: Name,
    pub kind: RecordKind,
    pub before: Timestamp,
    /// `None`: the records are lost.
    pub folder: Option<&'a Path>,
    /// How many records make a file.
    pub limit: usize,
}

impl Purge<'_> {
    pub async fn run(self) -> Result<(), Failure> {
        let (mut after, mut loose) = (i64::MIN, BTreeSet::new());
        let mut session = self.database.session().await?;
        // The newest transaction stays, so that no id is used twice.
        let newest = match self.kind {
            RecordKind::Transactions => number(&mut session, "SELECT MAX(id) FROM sluice_transactions".into()).await?,
            _ => None,
        };
        let last = newest.map_or(i64::MAX, |id| id - 1);
        let oldest = self.select(Sql::new("SELECT MIN(").push(source(self.kind).time).push(")"), after, last);
        let Some(oldest) = number(&mut session, oldest).await? else { return Ok(()) };
        drop(session);
        while after < last {
            after = self.purge_some(after, last, Timestamp::from_seconds(oldest), &mut loose).await?;
        }
        if self.kind == RecordKind::Jobs {
            history::amendments::drop_orphans(&mut self.database.session().await?).await?;
        }
        Ok(drop_unused(self.database, &self.cluster, loose).await?)
    }

    /// Of the old rows after `after`, up to `last`.
    fn select(&self, start: Sql, after: i64, last: i64) -> Sql {
        let Source { table, order, time, .. } = source(self.kind);
        let sql = start.push(" FROM ").push(table).push(" WHERE ").push(time).push(" + 0 < ? AND ").bind(self.before);
        let sql = sql.push(order).push(" > ? AND ").push(order).push(" <= ?").bind(after).bind(last);
        if self.kind == RecordKind::Transactions { sql } else { sql.push(" AND cluster = ?").bind(&self.cluster) }
    }

    /// Returns how far it got. `loose` gets the scripts and environments of the jobs.
    async fn purge_some(
        &self,
        first: i64,
        last: i64,
        oldest: Timestamp,
        loose: &mut BTreeSet<BlobId>,
    ) -> Result<i64, Failure> {
        let Source { word, order, entry, .. } = source(self.kind);
        let [from, until] = [oldest, Timestamp::from_seconds(self.before.seconds() - 1)];
        let [from, until] = [from, until].map(|time| TimeFormat::standard().format(time));
        let name = format!("{}_{word}_table_archive_{from}_{until}", self.cluster).replace('/', "_");
        let unwritable = |error: std::io::Error| {
            fault(format!("cannot write to {}: {}", self.folder.unwrap_or(Path::new("")).display(), describe(&error)))
        };
        let mut file =
            self.folder.map(|it| Writer::create(it, &name, &self.cluster)).transpose().map_err(unwritable)?;
        let (mut after, mut count, mut saved) = (first, 0, BTreeSet::new());
        let mut session = self.database.session().await?;
        while after < last && count < self.limit {
            let end = self.select(Sql::new("SELECT ").push(order), after, last).push(" ORDER BY ").push(order);
            let end = end.push(" LIMIT 1 OFFSET ?").bind(ROWS_PER_PAGE.min(self.limit - count) - 1);
            let end = number(&mut session, end).await?.unwrap_or(last);
            for row in session.all(self.select(Sql::new("SELECT ").push(order).push(", record"), after, end)).await? {
                let entry = entry(&row)?;
                let blobs = if let Entry::Job(job) = &entry { blobs_of(job).collect() } else { Vec::new() };
                loose.extend(&blobs);
                count += 1;
                let Some(file) = &mut file else { continue };
                file.write(&entry).map_err(unwritable)?;
                for id in blobs {
                    if saved.insert(id) {
                        for part in read_blob(&mut session, &self.cluster, id).await? {
                            file.write(&part).map_err(unwritable)?;
                        }
                    }
                }
            }
            after = end;
        }
        drop(session);
        if count == 0 {
            return Ok(after);
        }
        file.as_mut().map_or(Ok(()), Writer::finish).map_err(unwritable)?;
        let mut transaction = self.database.transaction().await?;
        if transaction.execute(self.select("DELETE".into(), first, after)).await? != count as u64 {
            return Err(fault(format!("the {word} records changed while they were read; nothing of them was lost")));
        }
        // A commit that fails may yet have taken effect.
        file.into_iter().for_each(Writer::keep);
        transaction.commit().await?;
        tracing::info!("purged {count} {word} records of {} from before {until}", self.cluster);
        Ok(after)
    }
}

async fn number(session: &mut Session, sql: Sql) -> Result<Option<i64>, Error> {
    session.optional(sql).await?.map_or(Ok(None), |row| row.get(0))
}

fn blobs_of(job: &JobRecord) -> impl Iterator<Item = BlobId> + use<> {
    job.script.into_iter().chain(job.environment)
}

async fn read_blob(session: &mut Session, cluster: &Name, id: BlobId) -> Result<Vec<Entry>, Error> {
    let sql =
        Sql::new("SELECT part, content FROM sluice_blobs WHERE digest = ? AND cluster = ?").bind(id).bind(cluster);
    session.all(sql).await?.iter().map(|row| Ok(Entry::Blob(id, row.get(0)?, row.get(1)?))).collect()
}

/// Takes out of `loose` what the jobs after this key use. Returns the last key that it saw.
async fn spare_used(
    session: &mut Session,
    cluster: &Name,
    mut after: u64,
    loose: &mut BTreeSet<BlobId>,
) -> Result<u64, Error> {
    while !loose.is_empty() {
        let sql = Sql::new("SELECT record FROM sluice_jobs WHERE job_key > ? AND cluster = ? ORDER BY job_key LIMIT ?");
        let rows = session.all(sql.bind(after).bind(cluster).bind(ROWS_PER_PAGE)).await?;
        if rows.is_empty() {
            break;
        }
        for row in rows {
            let job: JobRecord = row.cbor(0)?;
            blobs_of(&job).for_each(|id| _ = loose.remove(&id));
            after = job.key;
        }
    }
    Ok(after)
}

async fn drop_unused(database: &Database, cluster: &Name, mut loose: BTreeSet<BlobId>) -> Result<(), Error> {
    let seen = spare_used(&mut database.session().await?, cluster, 0, &mut loose).await?;
    if loose.is_empty() {
        return Ok(());
    }
    let mut transaction = database.transaction().await?;
    history::lock(&mut transaction, cluster).await?;
    spare_used(&mut transaction, cluster, seen, &mut loose).await?;
    for ids in Vec::from_iter(loose).chunks(ROWS_PER_PAGE) {
        let sql = Sql::new("DELETE FROM sluice_blobs WHERE cluster = ? AND digest IN ").bind(cluster);
        transaction.execute(sql.list(ids)).await?;
    }
    transaction.commit().await
}
