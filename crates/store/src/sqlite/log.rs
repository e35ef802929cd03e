//! The latest commits, as they came. A commit adds a row here, where changing each record in its table would write a
//! page for each. Now and then the log is folded into the tables, and what came and went meanwhile never reaches them.

use std::collections::BTreeMap;

use minicbor::{Decode, Decoder, Encode};
use rusqlite::{Connection, OptionalExtension};
use sluice_model::{Write, append_encoded};

use super::checksum;
use super::mark::Mark;
use crate::{Fault, OnDamage};

/// The log is folded once it has so many bytes. The commit that does so waits for it.
pub const FOLD_BYTES: usize = 2 << 20;
/// A larger commit takes several rows.
const ROW_BYTES: usize = 1 << 20;

/// Each has a key, a value and their checksum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[cbor(index_only)]
pub enum Table {
    #[n(0)]
    Records,
    #[n(1)]
    Blobs,
}

impl Table {
    fn name(self) -> &'static str {
        match self {
            Self::Records => "records",
            Self::Blobs => "blobs",
        }
    }

    /// Returns how many rows it has added.
    pub fn put(self, connection: &Connection, key: &[u8], value: &[u8]) -> Result<usize, Fault> {
        let (insert, update) = match self {
            Self::Records => (
                "INSERT OR IGNORE INTO records VALUES (?, ?, ?)",
                "UPDATE records SET sum = ?2, value = ?3 WHERE key = ?1",
            ),
            Self::Blobs => {
                ("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", "UPDATE blobs SET sum = ?2, value = ?3 WHERE key = ?1")
            }
        };
        let row = (key, checksum(key, value), value);
        let added = connection.prepare_cached(insert)?.execute(row)?;
        if added == 0 {
            connection.prepare_cached(update)?.execute(row)?;
        }
        Ok(added)
    }

    /// Returns how many rows it has removed.
    fn delete(self, connection: &Connection, key: &[u8]) -> Result<usize, Fault> {
        let mut delete = connection.prepare_cached(match self {
            Self::Records => "DELETE FROM records WHERE key = ?",
            Self::Blobs => "DELETE FROM blobs WHERE key = ?",
        })?;
        Ok(delete.execute([key])?)
    }
}

/// With no value, it deletes.
#[derive(Encode, Decode)]
struct Edit<'a> {
    #[n(0)]
    table: Table,
    #[cbor(b(1), with = "minicbor::bytes")]
    key: &'a [u8],
    #[cbor(b(2), with = "minicbor::bytes")]
    value: Option<&'a [u8]>,
}

/// Returns how many bytes it has added.
pub fn append(connection: &Connection, writes: &[Write]) -> Result<usize, Fault> {
    let (mut row, mut key, mut record, mut added) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (count, write) in (1..).zip(writes) {
        key.clear();
        record.clear();
        let edit = match write {
            Write::Put(its_key, its_record) => {
                append_encoded(its_key, &mut key)?;
                append_encoded(its_record, &mut record)?;
                Edit { table: Table::Records, key: &key, value: Some(&record) }
            }
            Write::Delete(its_key) => {
                append_encoded(its_key, &mut key)?;
                Edit { table: Table::Records, key: &key, value: None }
            }
            Write::PutBlob(id, content) => Edit { table: Table::Blobs, key: &id.0, value: Some(content) },
            Write::DeleteBlob(id) => Edit { table: Table::Blobs, key: &id.0, value: None },
        };
        append_encoded(&edit, &mut row)?;
        if row.len() >= ROW_BYTES || count == writes.len() {
            let mut insert = connection.prepare_cached(
                "INSERT INTO log VALUES (coalesce((SELECT max(position) FROM log), (SELECT folded FROM cluster)) + 1, ?, ?)",
            )?;
            insert.execute((checksum(&[], &row), &row))?;
            added += row.len();
            row.clear();
        }
    }
    Ok(added)
}

pub fn size(connection: &Connection) -> Result<usize, Fault> {
    let bytes: i64 = connection.query_row("SELECT coalesce(sum(length(edits)), 0) FROM log", [], |row| row.get(0))?;
    Ok(bytes.try_into().unwrap_or(0))
}

/// The position of the last row that was ever added. Positions go on across folds.
pub fn end(connection: &Connection) -> Result<i64, Fault> {
    let select = "SELECT coalesce((SELECT max(position) FROM log), folded) FROM cluster";
    Ok(connection.prepare_cached(select)?.query_row([], |row| row.get(0))?)
}

pub fn check_against(connection: &Connection, mark: &Mark) -> Result<(), Fault> {
    let end = end(connection)?;
    mark.get().filter(|mark| *mark > end).map_or(Ok(()), |mark| Err(Fault::Behind(mark.abs_diff(end))))
}

/// Makes the records in the table those that ought to be there.
pub fn recount(connection: &Connection) -> Result<(), Fault> {
    Ok(connection.execute("UPDATE cluster SET records = (SELECT count(*) FROM records)", []).map(drop)?)
}

/// The log, read whole.
pub struct Log(Vec<Vec<u8>>);

type Latest<'a> = BTreeMap<&'a [u8], Option<&'a [u8]>>;

impl Log {
    pub fn read(connection: &Connection, on_damage: OnDamage) -> Result<Self, Fault> {
        let mut select = connection.prepare_cached("SELECT position, sum, edits FROM log ORDER BY position")?;
        let folded: i64 = connection.prepare_cached("SELECT folded FROM cluster")?.query_row([], |row| row.get(0))?;
        let (mut rows, mut log, mut expected) = (select.query([])?, Vec::new(), folded.saturating_add(1));
        while let Some(row) = rows.next()? {
            let (position, sum, edits): (i64, u32, Vec<u8>) = row.try_into()?;
            on_damage.passes(position == expected, "a commit is missing")?;
            expected = position.saturating_add(1);
            if on_damage.passes(sum == checksum(&[], &edits), "a commit fails its checksum")? {
                log.push(edits);
            }
        }
        Ok(Self(log))
    }

    /// The last word on each key.
    fn latest(&self, table: Table) -> Result<Latest<'_>, Fault> {
        let mut edits = Vec::new();
        for row in &self.0 {
            let mut decoder = Decoder::new(row);
            while decoder.position() < row.len() {
                let edit: Edit = decoder.decode().map_err(Fault::Damaged)?;
                edits.extend((edit.table == table).then_some((edit.key, edit.value)));
            }
        }
        Ok(BTreeMap::from_iter(edits))
    }

    /// Call it in a transaction.
    pub fn fold(&self, connection: &Connection) -> Result<(), Fault> {
        let mut growth = 0;
        for table in [Table::Records, Table::Blobs] {
            for (key, value) in self.latest(table)? {
                let change = match value {
                    Some(value) => table.put(connection, key, value)? as i64,
                    None => -(table.delete(connection, key)? as i64),
                };
                growth += if table == Table::Records { change } else { 0 };
            }
        }
        connection.execute("UPDATE cluster SET folded = ?, records = records + ?", [end(connection)?, growth])?;
        Ok(connection.execute("DELETE FROM log", []).map(drop)?)
    }

    /// Each key and value that the table would have after a fold, in order.
    pub fn visit(
        &self,
        connection: &Connection,
        table: Table,
        on_damage: OnDamage,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut later = self.latest(table)?.into_iter().peekable();
        let mut select = connection.prepare(&format!("SELECT key, sum, value FROM {} ORDER BY key", table.name()))?;
        let (mut rows, mut count, mut last_key) = (select.query([])?, 0_i64, Vec::new());
        while let Some(row) = rows.next()? {
            let bytes = |column| row.get_ref(column).ok().and_then(|it| it.as_blob().ok()).unwrap_or_default();
            let (key, value, mut is_replaced) = (bytes(0), bytes(2), false);
            while let Some((its_key, its_value)) = later.next_if(|(its_key, _)| *its_key <= key) {
                is_replaced = its_key == key;
                its_value.map_or(Ok(()), |value| visit(its_key, value))?;
            }
            count += 1;
            if on_damage.passes(row.get(1).ok() == Some(checksum(key, value)), "it fails its checksum")?
                && on_damage.passes(*last_key < *key, "it is out of order")?
            {
                key.clone_into(&mut last_key);
                if !is_replaced {
                    visit(key, value)?;
                }
            }
        }
        if table == Table::Records {
            let expected: i64 = connection.query_row("SELECT records FROM cluster", [], |row| row.get(0))?;
            on_damage.passes(count == expected, "some are missing")?;
        }
        later.try_for_each(|(key, value)| value.map_or(Ok(()), |value| visit(key, value)))
    }
}

/// A key stands for its content, so the log matters only if the table lacks it.
pub fn blob(connection: &Connection, key: &[u8], on_damage: OnDamage) -> Result<Option<Vec<u8>>, Fault> {
    let mut select = connection.prepare_cached("SELECT sum, value FROM blobs WHERE key = ?")?;
    if let Some((sum, value)) = select.query_row([key], |row| <(u32, Vec<u8>)>::try_from(row)).optional()? {
        OnDamage::Refuse.passes(sum == checksum(key, &value), "a script or an environment fails its checksum")?;
        return Ok(Some(value));
    }
    Ok(Log::read(connection, on_damage)?.latest(Table::Blobs)?.get(key).copied().flatten().map(Vec::from))
}
