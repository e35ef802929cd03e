//! The state in one SQLite file. Whoever holds the file's lock leads.

mod leader_file;
mod open;
#[cfg(test)]
mod tests;
mod transfer;

use rusqlite::{Connection, OptionalExtension, Row};
use sluice_model::accounting::HistoryEntry;
use sluice_model::{BlobId, Record, RecordKey, Text, Write};

use self::leader_file::LeaderFile;
pub use self::open::{state_file, take_over, watch, watch_file};
pub use self::transfer::{raise_version, read, write};
use crate::image::Bytes;
use crate::store::Backend;
use crate::{Fault, OnDamage, Outbox, StoredEntry, outbox};

struct Sqlite {
    connection: Connection,
    /// `None` if the disk was too full for it.
    leader_file: Option<LeaderFile>,
    outbox: Outbox,
}

fn bytes(row: &Row, column: usize) -> rusqlite::Result<Bytes> {
    Ok(Bytes(row.get_ref(column)?.as_blob()?.into()))
}

impl Backend for Sqlite {
    fn load(&self, on_damage: OnDamage) -> Result<Vec<Record>, Fault> {
        let mut select = self.connection.prepare("SELECT record FROM records")?;
        let mut rows = select.query([])?;
        let mut records = Vec::new();
        while let Some(row) = rows.next()? {
            records.extend(on_damage.decode(row.get_ref(0)?.as_blob().map_err(|_| Fault::NotState)?)?);
        }
        Ok(records)
    }

    fn blob(&self, id: BlobId) -> Result<Option<Text>, Fault> {
        let mut select = self.connection.prepare_cached("SELECT content FROM blobs WHERE id = ?")?;
        Ok(select.query_row([id.0], |row| row.get::<_, Vec<u8>>(0)).optional()?.map(Text::from))
    }

    fn commit(&mut self, writes: &[Write], history: &[HistoryEntry]) -> Result<(), Fault> {
        if let Some(leader_file) = &mut self.leader_file {
            leader_file.make_way_for_backups(&self.connection)?;
        }
        let transaction = self.connection.unchecked_transaction()?;
        let run = |sql| transaction.prepare_cached(sql);
        for write in writes {
            match write {
                Write::Put(key, record) => run("INSERT OR REPLACE INTO records VALUES (?, ?)")?
                    .execute((minicbor::to_vec(key)?, minicbor::to_vec(record)?))?,
                Write::Delete(key) => run("DELETE FROM records WHERE key = ?")?.execute([minicbor::to_vec(key)?])?,
                Write::PutBlob(id, content) => {
                    run("INSERT OR IGNORE INTO blobs VALUES (?, ?)")?.execute((id.0, content.as_bytes()))?
                }
                Write::DeleteBlob(id) => run("DELETE FROM blobs WHERE id = ?")?.execute([id.0])?,
            };
        }
        for (number, entry) in self.outbox.numbered(history) {
            run("INSERT INTO outbox VALUES (?, ?)")?.execute((number.cast_signed(), minicbor::to_vec(entry)?))?;
        }
        transaction.commit()?;
        self.outbox.length += history.len() as u64;
        self.outbox.last_number += history.len() as u64;
        Ok(())
    }

    fn probe(&mut self) -> Result<(), Fault> {
        let id = BlobId::default();
        self.commit(&[Write::DeleteBlob(id), Write::PutBlob(id, vec![1; 1 << 20].into())], &[])?;
        self.commit(&[Write::DeleteBlob(id)], &[])
    }

    fn clear(&mut self) -> Result<(), Fault> {
        let transaction = self.connection.transaction()?;
        transaction.execute("DELETE FROM records WHERE key != ?", [minicbor::to_vec(RecordKey::Counters)?])?;
        transaction.execute("DELETE FROM blobs", [])?;
        Ok(transaction.commit()?)
    }

    fn outbox(&self) -> Outbox {
        self.outbox
    }

    fn oldest_entries(&self, most_bytes: usize) -> Result<Vec<StoredEntry>, Fault> {
        let mut select = self.connection.prepare_cached("SELECT number, entry FROM outbox ORDER BY number")?;
        let entries = select.query_map([], |row| {
            Ok(StoredEntry { number: row.get::<_, i64>(0)?.unsigned_abs(), bytes: bytes(row, 1)? })
        })?;
        Ok(outbox::oldest(entries, most_bytes)?)
    }

    fn shipped(&mut self, through: u64) -> Result<(), Fault> {
        let transaction = self.connection.transaction()?;
        let removed = transaction.execute("DELETE FROM outbox WHERE number <= ?", [through.cast_signed()])?;
        if removed > 0 {
            transaction.execute("UPDATE cluster SET shipped = ?", [through.cast_signed()])?;
        }
        transaction.commit()?;
        self.outbox.length = self.outbox.length.saturating_sub(removed as u64);
        Ok(())
    }

    /// Closing the file frees its lock.
    fn resign(self: Box<Self>) {}
}
