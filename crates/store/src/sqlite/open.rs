//! Creating the state file, and taking it over.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use sluice_model::{Epoch, Timestamp};

use super::leader_file::{self, LeaderFile};
use super::mark::Mark;
use super::{Sqlite, beside, log, shipments, transfer};
use crate::image::{Identity, Image};
use crate::store::next_epoch;
use crate::{Fault, Leadership, OnDamage, State, Store, Tenure, WriteVersion};

const FILE_NAME: &str = "sluice.db";
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"SLCE");
/// A controller that was killed holds the lock until the kernel has cleared it away.
pub(super) const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const PAGE_BYTES: u64 = 4096;
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

const SCHEMA: &str = "
    CREATE TABLE cluster (name TEXT NOT NULL, epoch INTEGER NOT NULL, secret BLOB NOT NULL, shipped INTEGER NOT NULL,
        folded INTEGER NOT NULL, records INTEGER NOT NULL);
    CREATE TABLE records (key BLOB PRIMARY KEY, sum INTEGER NOT NULL, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE blobs (key BLOB PRIMARY KEY, sum INTEGER NOT NULL, value BLOB NOT NULL);
    CREATE TABLE log (position INTEGER PRIMARY KEY, sum INTEGER NOT NULL, edits BLOB NOT NULL);
    CREATE TABLE outbox (first INTEGER PRIMARY KEY, count INTEGER NOT NULL, sum INTEGER NOT NULL, entries BLOB NOT NULL);
";

pub fn state_file(folder: &Path) -> PathBuf {
    folder.join(FILE_NAME)
}

/// The file gets its name only once it is complete, so one that lacks its tables is damaged, never new.
pub(super) fn create(path: &Path, state: &State) -> Result<(), Fault> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Only its owner can read it: users' scripts and environments will be in it.
    let draft = tempfile::Builder::new().prefix("sluice.new-").tempfile_in(folder)?;
    let mut connection = Connection::open(draft.path())?;
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
         PRAGMA application_id = {APPLICATION_ID}; {SCHEMA}"
    ))?;
    transfer::fill(&mut connection, state, state.epoch)?;
    connection.close().map_err(|(_, error)| error)?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Ok(_) => Ok(File::open(folder)?.sync_all()?),
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Err(Fault::Exists),
        Err(failure) => Err(failure.error.into()),
    }
}

/// A state file that this release can read, and that no controller has.
pub(super) struct Opened {
    pub connection: Connection,
    pub version: WriteVersion,
    pub identity: Identity,
    pub epoch: Epoch,
}

/// Opening it and closing it again changes no byte.
pub(super) fn open(path: &Path, patience: Duration) -> Result<Opened, Fault> {
    // In this order, as another controller may be creating the files.
    let (has_log, has_mark) = (beside(path, "-wal").try_exists()?, Mark::of(path).get().is_some());
    if !path.try_exists()? {
        return Err(if has_log || has_mark { Fault::Lost } else { Fault::Missing });
    }
    // SQLite would take it for a new one, and delete the write-ahead log.
    if path.metadata()?.len() < PAGE_BYTES {
        return Err(Fault::NotState);
    }
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    identify(connection, patience).map_err(Fault::or_damage)
}

fn identify(connection: Connection, patience: Duration) -> Result<Opened, Fault> {
    connection.busy_timeout(patience)?;
    // With an exclusive lock the log needs no shared memory, which a network file system could not give.
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let number = |pragma| connection.pragma_query_value(None, pragma, |row| row.get::<_, u32>(0));
    if number("application_id")? != APPLICATION_ID {
        return Err(Fault::NotState);
    }
    let version = WriteVersion::readable(number("user_version")?)?;
    let (cluster, epoch, secret): (String, i64, [u8; 32]) =
        connection.query_row("SELECT name, epoch, secret FROM cluster", [], |row| row.try_into())?;
    Ok(Opened { connection, version, identity: Identity { cluster, secret }, epoch: Epoch(epoch.unsigned_abs()) })
}

pub fn watch(folder: &Path, patience: Duration) -> Result<Leadership, Fault> {
    watch_file(&state_file(folder), patience)
}

pub fn watch_file(path: &Path, patience: Duration) -> Result<Leadership, Fault> {
    let start = Instant::now();
    loop {
        match open(path, Duration::ZERO) {
            Ok(_) | Err(Fault::Missing) => return Ok(Leadership::Vacant),
            Err(Fault::InUse) if start.elapsed() >= patience => {
                return Ok(Leadership::Held { by: leader_file::leader(path) });
            }
            Err(Fault::InUse) => std::thread::sleep(WATCH_INTERVAL.min(patience.saturating_sub(start.elapsed()))),
            Err(fault) => return Err(fault),
        }
    }
}

pub fn take_over(
    folder: &Path,
    cluster: &str,
    own_name: &str,
    new_secret: [u8; 32],
    now: Timestamp,
) -> Result<Store, Fault> {
    let path = state_file(folder);
    if !path.try_exists()? && matches!(open(&path, Duration::ZERO), Err(Fault::Missing)) {
        let identity = Some(Identity { cluster: cluster.into(), secret: new_secret });
        match create(&path, &State::new(WriteVersion::LATEST, Epoch(0), Image { identity, ..Image::default() })?) {
            Ok(()) | Err(Fault::Exists) => {}
            Err(fault) => return Err(fault),
        }
    }
    let Opened { connection, version, identity, epoch } = open(&path, LOCK_PATIENCE)?;
    identity.check(cluster)?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.pragma_update(None, "journal_size_limit", 64 << 20)?;
    // It holds what a fold changes, which would otherwise be written twice.
    connection.pragma_update(None, "cache_size", -(4 << 10))?;
    let epoch = next_epoch(epoch, now);
    connection.execute_batch("BEGIN EXCLUSIVE; COMMIT")?;
    let outbox = shipments::measure(&connection).map_err(Fault::or_damage)?.taken_over(now);
    let log_bytes = log::size(&connection).map_err(Fault::or_damage)?;
    let (leader_file, mark) = (LeaderFile::create(&path, own_name), Mark::of(&path));
    let (on_damage, unsaved_epoch) = (OnDamage::Refuse.into(), Some(epoch).into());
    Ok(Store {
        backend: Box::new(Sqlite { connection, leader_file, outbox, log_bytes, on_damage, mark, unsaved_epoch }),
        place: path.display().to_string(),
        epoch,
        secret: identity.secret,
        version,
        tenure: Tenure::PERMANENT,
    })
}
