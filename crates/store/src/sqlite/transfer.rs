//! Reading and writing a whole state file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use sluice_model::{BlobId, Epoch};

use super::log::{self, Log, Table};
use super::mark::Mark;
use super::open::{LOCK_PATIENCE, Opened, create, open};
use super::{beside, leader_file, shipments};
use crate::image::{Bytes, Image};
use crate::{Existing, Fault, OnDamage, State, WriteVersion};

const COPY_TRIES: usize = 20;
const COPY_PAUSE: Duration = Duration::from_millis(100);
/// It holds two salts, which change whenever the write-ahead log starts again.
const LOG_HEADER_BYTES: usize = 32;

pub fn read(path: &Path) -> Result<State, Fault> {
    let _announcement = leader_file::announce_backup(path);
    for _ in 0..COPY_TRIES {
        match open(path, Duration::ZERO) {
            Err(Fault::InUse) => {}
            Err(fault) => return Err(fault),
            Ok(opened) => {
                return log::check_against(&opened.connection, &Mark::of(path)).and_then(|()| contents(opened));
            }
        }
        let folder = tempfile::tempdir()?;
        let copy = folder.path().join("copy");
        match copy_in_use(path, &copy) {
            Ok(true) => return contents(open(&copy, Duration::ZERO)?),
            Ok(false) => {}
            // The controller is starting or stopping.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => {}
            Err(error) => return Err(error.into()),
        }
        std::thread::sleep(COPY_PAUSE);
    }
    Err(Fault::Restless)
}

/// Whether the copy is sound. A page of the file changes only when it is in the log. So unless the log has started
/// again, a copy of it that is made afterwards mends whatever was torn.
fn copy_in_use(path: &Path, copy: &Path) -> io::Result<bool> {
    let header = || {
        let mut header = [0; LOG_HEADER_BYTES];
        File::open(log_of(path))?.read_exact(&mut header).map(|()| header)
    };
    let before = header()?;
    fs::copy(path, copy)?;
    fs::copy(log_of(path), log_of(copy))?;
    Ok(header()? == before)
}

fn log_of(path: &Path) -> PathBuf {
    beside(path, "-wal")
}

fn contents(Opened { connection, version, identity, epoch }: Opened) -> Result<State, Fault> {
    let log = Log::read(&connection, OnDamage::Refuse)?;
    let waiting = shipments::oldest(&connection, usize::MAX)?;
    OnDamage::Refuse.passes(waiting.iter().all(|entry| !entry.bytes.is_empty()), "the outbox fails its checksum")?;
    let mut image = Image {
        identity: Some(identity),
        outbox: waiting.into_iter().map(|entry| (entry.number, entry.bytes)).collect(),
        shipped: shipments::last_shipped(&connection)?,
        ..Image::default()
    };
    log.visit(&connection, Table::Records, OnDamage::Refuse, |key, record| {
        image.records.insert(Bytes(key.into()), Bytes(record.into()));
        Ok(())
    })?;
    log.visit(&connection, Table::Blobs, OnDamage::Refuse, |id, content| {
        image.blobs.insert(BlobId(id.try_into().map_err(|_| Fault::NotState)?), Bytes(content.into()));
        Ok(())
    })?;
    State::new(version, epoch, image)
}

pub fn write(path: &Path, state: &State, existing: Existing) -> Result<(), Fault> {
    if !path.try_exists()? {
        // SQLite would replay it into the new file.
        if log_of(path).try_exists()? {
            return Err(io::Error::other(format!("move {} away first", log_of(path).display())).into());
        }
        Mark::of(path).remove()?;
        return create(path, state);
    }
    let mut opened = open(path, LOCK_PATIENCE)?;
    opened.identity.check(state.cluster())?;
    if existing == Existing::Keep {
        return Err(Fault::Exists);
    }
    let position = Mark::of(path).get();
    Mark::of(path).remove()?;
    let filled = fill(&mut opened.connection, state, opened.epoch.max(state.epoch));
    position.filter(|_| filled.is_err()).into_iter().for_each(|position| Mark::of(path).set(position));
    filled
}

pub(super) fn fill(connection: &mut Connection, state: &State, epoch: Epoch) -> Result<(), Fault> {
    let State { version, identity, image, .. } = state;
    let transaction = connection.transaction()?;
    for table in ["cluster", "records", "blobs", "log", "outbox"] {
        transaction.execute(&format!("DELETE FROM {table}"), [])?;
    }
    transaction.pragma_update(None, "user_version", version.0)?;
    let cluster = (&identity.cluster, epoch.0.cast_signed(), identity.secret, image.shipped.cast_signed());
    transaction.execute("INSERT INTO cluster VALUES (?, ?, ?, ?, 0, 0)", cluster)?;
    image.records.iter().try_for_each(|(key, record)| Table::Records.put(&transaction, key, record).map(drop))?;
    log::recount(&transaction)?;
    image.blobs.iter().try_for_each(|(id, content)| Table::Blobs.put(&transaction, &id.0, content).map(drop))?;
    image.outbox.iter().try_for_each(|(number, entry)| shipments::add_encoded(&transaction, *number, entry))?;
    Ok(transaction.commit()?)
}

pub fn raise_version(path: &Path) -> Result<WriteVersion, Fault> {
    let Opened { connection, version, .. } = open(path, LOCK_PATIENCE)?;
    connection.pragma_update(None, "user_version", WriteVersion::LATEST.0)?;
    Ok(version)
}
