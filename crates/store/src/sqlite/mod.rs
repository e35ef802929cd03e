//! The state in one SQLite file. Whoever holds the file's lock leads.

#[cfg(test)]
mod damage_tests;
mod leader_file;
mod log;
mod mark;
mod open;
mod shipments;
#[cfg(test)]
mod tests;
mod transfer;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};
use sluice_model::accounting::HistoryEntry;
use sluice_model::{BlobId, Epoch, Record, RecordKey, Text, Write};
use twox_hash::XxHash32;

use self::leader_file::LeaderFile;
use self::log::{FOLD_BYTES, Log, Table};
use self::mark::Mark;
pub use self::open::{state_file, take_over, watch, watch_file};
pub use self::transfer::{raise_version, read, write};
use crate::store::Backend;
use crate::{Fault, OnDamage, Outbox, StoredEntry, decoding};

struct Sqlite {
    connection: Connection,
    /// `None` if the disk was too full for it.
    leader_file: Option<LeaderFile>,
    outbox: Outbox,
    log_bytes: usize,
    /// That of the last load. What it skipped in the log, a fold skips too.
    on_damage: Cell<OnDamage>,
    mark: Mark,
    /// Until the files are first written to.
    unsaved_epoch: Cell<Option<Epoch>>,
}

fn beside(state_file: &Path, suffix: &str) -> PathBuf {
    let mut name = state_file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// SQLite notices a damaged tree, but not a changed byte in a row.
fn checksum(key: &[u8], value: &[u8]) -> u32 {
    XxHash32::oneshot(XxHash32::oneshot(0, key), value)
}

impl Sqlite {
    fn read_records(&self, on_damage: OnDamage) -> Result<Vec<Record>, Fault> {
        let log = Log::read(&self.connection, on_damage)?;
        if on_damage == OnDamage::Refuse {
            log::check_against(&self.connection, &self.mark)?;
        }
        decoding::decode_all(on_damage, |take| {
            log.visit(&self.connection, Table::Records, on_damage, |_, record| take(record))
        })
    }

    /// No byte of the files changes before this, so a state that fails to load stays as it was found.
    fn begin_writing(&self) -> Result<(), Fault> {
        let Some(epoch) = self.unsaved_epoch.get() else { return Ok(()) };
        self.connection.pragma_update(None, "journal_mode", "WAL")?;
        match self.connection.execute("UPDATE cluster SET epoch = ?", [epoch.0.cast_signed()]) {
            // The controller can still answer queries, and the clock keeps the next epoch above this one.
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {}
            saved => _ = saved?,
        }
        if self.on_damage.get() == OnDamage::Skip {
            _ = log::recount(&self.connection);
        }
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        self.mark.set(log::end(&self.connection)?);
        self.unsaved_epoch.set(None);
        Ok(())
    }
}

impl Backend for Sqlite {
    fn load(&self, on_damage: OnDamage) -> Result<Vec<Record>, Fault> {
        self.on_damage.set(on_damage);
        let records = self.read_records(on_damage).map_err(Fault::or_damage)?;
        self.begin_writing().map_err(Fault::or_damage).map(|()| records)
    }

    fn blob(&self, id: BlobId) -> Result<Option<Text>, Fault> {
        Ok(log::blob(&self.connection, &id.0, self.on_damage.get())?.map(Text::from))
    }

    fn commit(&mut self, writes: &[Write], history: &[HistoryEntry]) -> Result<(), Fault> {
        self.begin_writing()?;
        if let Some(leader_file) = &mut self.leader_file {
            leader_file.make_way_for_backups(&self.connection)?;
        }
        let transaction = self.connection.unchecked_transaction()?;
        let mut log_bytes = self.log_bytes + log::append(&transaction, writes)?;
        let position = (!writes.is_empty()).then(|| transaction.last_insert_rowid());
        if log_bytes >= FOLD_BYTES {
            Log::read(&transaction, self.on_damage.get())?.fold(&transaction)?;
            log_bytes = 0;
        }
        shipments::add(&transaction, self.outbox.last_number + 1, history)?;
        transaction.commit()?;
        position.into_iter().for_each(|position| self.mark.set(position));
        self.log_bytes = log_bytes;
        self.outbox.length += history.len() as u64;
        self.outbox.last_number += history.len() as u64;
        Ok(())
    }

    /// Each commit folds, so there is room for that too.
    fn probe(&mut self) -> Result<(), Fault> {
        let id = BlobId::default();
        for write in [Write::PutBlob(id, vec![1; 512 << 10].into()), Write::DeleteBlob(id)] {
            self.log_bytes = FOLD_BYTES;
            self.commit(&[write], &[])?;
        }
        Ok(())
    }

    fn clear(&mut self) -> Result<(), Fault> {
        self.begin_writing()?;
        let transaction = self.connection.transaction()?;
        Log::read(&transaction, OnDamage::Skip)?.fold(&transaction)?;
        transaction.execute("DELETE FROM records WHERE key != ?", [minicbor::to_vec(RecordKey::Counters)?])?;
        transaction.execute("DELETE FROM blobs", [])?;
        log::recount(&transaction)?;
        Ok(transaction.commit()?)
    }

    fn outbox(&self) -> Outbox {
        self.outbox
    }

    fn oldest_entries(&self, most_bytes: usize) -> Result<Vec<StoredEntry>, Fault> {
        shipments::oldest(&self.connection, most_bytes)
    }

    fn shipped(&mut self, through: u64) -> Result<(), Fault> {
        self.begin_writing()?;
        let transaction = self.connection.transaction()?;
        let removed = shipments::forget(&transaction, through)?;
        transaction.commit()?;
        self.outbox.length = self.outbox.length.saturating_sub(removed);
        Ok(())
    }

    /// Closing the file frees its lock.
    fn resign(self: Box<Self>) {}
}
