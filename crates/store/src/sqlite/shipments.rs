//! The outbox's table. A row holds the entries of one commit, which have consecutive numbers.

use minicbor::Decoder;
use minicbor::bytes::ByteSlice;
use rusqlite::Connection;
use sluice_model::accounting::HistoryEntry;
use sluice_model::append_encoded;

use super::checksum;
use crate::image::Bytes;
use crate::{Fault, Outbox, StoredEntry};

/// A larger commit takes several rows.
const ROW_BYTES: usize = 256 << 10;

pub fn add(connection: &Connection, first: u64, entries: &[HistoryEntry]) -> Result<(), Fault> {
    let (mut row, mut encoded, mut in_row) = (Vec::new(), Vec::new(), 0);
    for (count, entry) in (1..).zip(entries) {
        encoded.clear();
        append_encoded(entry, &mut encoded)?;
        append_encoded(&<&ByteSlice>::from(&encoded[..]), &mut row)?;
        in_row += 1;
        if row.len() >= ROW_BYTES || count == entries.len() as u64 {
            add_row(connection, first + count - in_row, in_row, &row)?;
            row.clear();
            in_row = 0;
        }
    }
    Ok(())
}

pub fn add_encoded(connection: &Connection, number: u64, entry: &[u8]) -> Result<(), Fault> {
    add_row(connection, number, 1, &minicbor::to_vec(<&ByteSlice>::from(entry))?)
}

fn add_row(connection: &Connection, first: u64, count: u64, entries: &[u8]) -> Result<(), Fault> {
    let mut insert = connection.prepare_cached("INSERT INTO outbox VALUES (?, ?, ?, ?)")?;
    Ok(insert.execute((first.cast_signed(), count.cast_signed(), checksum(&[], entries), entries)).map(drop)?)
}

pub fn measure(connection: &Connection) -> Result<Outbox, Fault> {
    let select = "SELECT (SELECT coalesce(sum(min(count, first + count - 1 - shipped)), 0) FROM outbox),
        max(shipped, (SELECT coalesce(max(first + count - 1), 0) FROM outbox)) FROM cluster";
    let (length, last): (i64, i64) = connection.query_row(select, [], |row| row.try_into())?;
    Ok(Outbox { length: length.unsigned_abs(), last_number: last.unsigned_abs() })
}

pub fn last_shipped(connection: &Connection) -> Result<u64, Fault> {
    let mut select = connection.prepare_cached("SELECT shipped FROM cluster")?;
    Ok(select.query_row([], |row| row.get::<_, i64>(0))?.unsigned_abs())
}

/// Up to the one that reaches `most_bytes`. A damaged row gives one entry, its last, which cannot be decoded.
pub fn oldest(connection: &Connection, most_bytes: usize) -> Result<Vec<StoredEntry>, Fault> {
    let shipped = last_shipped(connection)?;
    let mut select = connection.prepare_cached("SELECT first, count, sum, entries FROM outbox ORDER BY first")?;
    let rows = select.query_map([], |row| {
        let [first, count] = [row.get(0)?, row.get(1)?].map(i64::unsigned_abs);
        let entries = row.get_ref(3)?.as_blob()?;
        if row.get::<_, u32>(2)? != checksum(&[], entries) {
            return Ok(vec![StoredEntry { number: first + count.saturating_sub(1), bytes: Bytes([].into()) }]);
        }
        let mut decoder = Decoder::new(entries);
        let entries = std::iter::from_fn(|| decoder.decode().ok());
        Ok((first..).zip(entries).map(|(number, bytes)| StoredEntry { number, bytes }).collect())
    })?;
    let entries = rows.flat_map(|row| row.map_or_else(|error| vec![Err(error)], |it| it.into_iter().map(Ok).collect()));
    let waiting = entries.filter(|entry| entry.as_ref().map_or(true, |entry| entry.number > shipped));
    Ok(crate::outbox::oldest(waiting, most_bytes)?)
}

/// Returns how many entries that were. Call it in a transaction.
pub fn forget(connection: &Connection, through: u64) -> Result<u64, Fault> {
    let (through, shipped) = (through.cast_signed(), last_shipped(connection)?.cast_signed());
    let select =
        "SELECT coalesce(sum(min(first + count - 1, ?1) - max(first - 1, ?2)), 0) FROM outbox WHERE first <= ?1";
    let removed: i64 = connection.prepare_cached(select)?.query_row([through, shipped], |row| row.get(0))?;
    if removed > 0 {
        connection.execute("DELETE FROM outbox WHERE first <= ?1 AND first + count - 1 <= ?1", [through])?;
        connection.execute("UPDATE cluster SET shipped = ?", [through])?;
    }
    Ok(removed.try_into().unwrap_or(0))
}
