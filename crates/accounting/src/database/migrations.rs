//! The tables, version by version. A database of a later version is refused before anything is written to it.

use sluice_config::StorageKind;

use super::Kind::{Bytes, Integer, Label};
use super::{Error, Session, Sql, Table, values};
use crate::history;

/// The tables that each version adds. A version that was released never changes.
#[rustfmt::skip]
const MIGRATIONS: &[&[&Table]] = &[&[
    &COUNTERS, &REGISTRY, &WATERMARKS,
    &crate::admin::transactions::TABLE,
    &history::JOBS, &history::STEPS, &history::BLOBS, &history::EVENTS, &history::RESERVATIONS,
    &history::AMENDMENTS,
    &crate::reports::USAGE,
]];

pub const VERSION: i64 = MIGRATIONS.len() as i64;
const VERSION_COUNTER: &str = "version";

pub(crate) const COUNTERS: Table =
    Table { name: "sluice_counters", key: &[("name", Label)], rest: &[("amount", Integer)], indexes: &[] };

pub(crate) const REGISTRY: Table = Table {
    name: "sluice_registry",
    key: &[("kind", Label), ("name", Label)],
    rest: &[("entry", Bytes)],
    indexes: &[],
};

/// The number of the last entry of each cluster's outbox that was applied.
pub(crate) const WATERMARKS: Table =
    Table { name: "sluice_watermarks", key: &[("cluster", Label)], rest: &[("applied", Integer)], indexes: &[] };

pub(super) async fn version(session: &mut Session) -> Result<i64, Error> {
    if !session.has_table(COUNTERS.name).await? {
        return Ok(0);
    }
    let sql = Sql::new("SELECT amount FROM sluice_counters WHERE name = ?").bind(VERSION_COUNTER);
    session.optional(sql).await?.map_or(Ok(0), |row| row.get(0))
}

pub(super) async fn bring_up_to_date(mut session: Session) -> Result<Session, Error> {
    let (found, kind) = (version(&mut session).await?, session.kind());
    if found > VERSION {
        return Err(Error::Newer(found));
    }
    if found == 0 && kind == StorageKind::Sqlite {
        // So that readers and the writer do not wait for each other. It stays with the file.
        session.command("PRAGMA journal_mode = WAL".into()).await?;
    }
    for (version, tables) in (1..=VERSION).zip(MIGRATIONS) {
        if version <= found {
            continue;
        }
        let statements: Vec<_> = tables.iter().flat_map(|table| table.creation(kind)).collect();
        let mut transaction = session.begin().await?;
        for statement in statements {
            transaction.command(statement).await?;
        }
        transaction.upsert(&COUNTERS, vec![values![VERSION_COUNTER, version]]).await?;
        session = transaction.end("COMMIT").await?;
        tracing::debug!("the database now has version {version}");
    }
    Ok(session)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_table_can_be_one_of_slurms() {
        // Slurm's are named after a cluster, which may be called `sluice`, and end in `_table`.
        for table in MIGRATIONS.iter().copied().flatten() {
            assert!(table.name.starts_with("sluice_") && !table.name.ends_with("_table"), "{}", table.name);
        }
    }
}
