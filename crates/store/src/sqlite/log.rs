//! The latest commits, as they came. A commit adds a row here, where changing each record in its table would write a
//! page for each. Now and then the log is folded into the tables, and what came and went meanwhile never reaches them.

use std::collections::BTreeMap;

use minicbor::{Decode, Decoder, Encode};
use rusqlite::{Connection, OptionalExtension};
use sluice_model::Write;

use super::checksum;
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

    pub fn put(self, connection: &Connection, key: &[u8], value: &[u8]) -> Result<(), Fault> {
        let mut insert = connection.prepare_cached(match self {
            Self::Records => "INSERT OR REPLACE INTO records VALUES (?, ?, ?)",
            Self::Blobs => "INSERT OR REPLACE INTO blobs VALUES (?, ?, ?)",
        })?;
        Ok(insert.execute((key, checksum(key, value), value)).map(drop)?)
    }

    fn delete(self, connection: &Connection, key: &[u8]) -> Result<(), Fault> {
        let mut delete = connection.prepare_cached(match self {
            Self::Records => "DELETE FROM records WHERE key = ?",
            Self::Blobs => "DELETE FROM blobs WHERE key = ?",
        })?;
        Ok(delete.execute([key]).map(drop)?)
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
                minicbor::encode(its_key, &mut key)?;
                minicbor::encode(its_record, &mut record)?;
                Edit { table: Table::Records, key: &key, value: Some(&record) }
            }
            Write::Delete(its_key) => {
                minicbor::encode(its_key, &mut key)?;
                Edit { table: Table::Records, key: &key, value: None }
            }
            Write::PutBlob(id, content) => Edit { table: Table::Blobs, key: &id.0, value: Some(content) },
            Write::DeleteBlob(id) => Edit { table: Table::Blobs, key: &id.0, value: None },
        };
        minicbor::encode(edit, &mut row)?;
        if row.len() >= ROW_BYTES || count == writes.len() {
            let mut insert = connection.prepare_cached("INSERT INTO log (sum, edits) VALUES (?, ?)")?;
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

/// The log, read whole.
pub struct Log(Vec<Vec<u8>>);

type Latest<'a> = BTreeMap<&'a [u8], Option<&'a [u8]>>;

impl Log {
    pub fn read(connection: &Connection, on_damage: OnDamage) -> Result<Self, Fault> {
        let mut select = connection.prepare_cached("SELECT position, sum, edits FROM log ORDER BY position")?;
        let (mut rows, mut log, mut expected) = (select.query([])?, Vec::new(), 1);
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
        for table in [Table::Records, Table::Blobs] {
            for (key, value) in self.latest(table)? {
                match value {
                    Some(value) => table.put(connection, key, value)?,
                    None => table.delete(connection, key)?,
                }
            }
        }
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
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let bytes = |column| row.get_ref(column).ok().and_then(|it| it.as_blob().ok()).unwrap_or_default();
            let (key, value, mut is_replaced) = (bytes(0), bytes(2), false);
            while let Some((its_key, its_value)) = later.next_if(|(its_key, _)| *its_key <= key) {
                is_replaced = its_key == key;
                its_value.map_or(Ok(()), |value| visit(its_key, value))?;
            }
            let is_sound = row.get(1).ok() == Some(checksum(key, value));
            if on_damage.passes(is_sound, "it fails its checksum")? && !is_replaced {
                visit(key, value)?;
            }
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
