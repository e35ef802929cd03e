//! Reading and writing a whole state file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, Row};
use sluice_model::{BlobId, Epoch};

use super::open::{LOCK_PATIENCE, Opened, create, open};
use super::{bytes, leader_file};
use crate::image::{Bytes, Image};
use crate::{Existing, Fault, State, WriteVersion};

const COPY_TRIES: usize = 20;
const COPY_PAUSE: Duration = Duration::from_millis(100);
/// It holds two salts, which change whenever the write-ahead log starts again.
const LOG_HEADER_BYTES: usize = 32;

pub fn read(path: &Path) -> Result<State, Fault> {
    let _announcement = leader_file::announce_backup(path);
    for _ in 0..COPY_TRIES {
        match open(path, Duration::ZERO) {
            Err(Fault::InUse) => {}
            opened => return contents(opened?),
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
    let mut name = path.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

fn contents(Opened { connection, version, identity, epoch }: Opened) -> Result<State, Fault> {
    let number = |row: &Row| row.get::<_, i64>(0).map(i64::unsigned_abs);
    let image = Image {
        identity: Some(identity),
        records: table(&connection, "SELECT key, record FROM records", |row| bytes(row, 0))?,
        blobs: table(&connection, "SELECT id, content FROM blobs", |row| row.get(0).map(BlobId))?,
        outbox: table(&connection, "SELECT number, entry FROM outbox", number)?,
        shipped: connection.query_row("SELECT shipped FROM cluster", [], number)?,
    };
    State::new(version, epoch, image)
}

fn table<K: Ord + Clone>(
    connection: &Connection,
    select: &str,
    key: impl Fn(&Row) -> rusqlite::Result<K>,
) -> rusqlite::Result<imbl::OrdMap<K, Bytes>> {
    connection.prepare(select)?.query_map([], |row| Ok((key(row)?, bytes(row, 1)?)))?.collect()
}

pub fn write(path: &Path, state: &State, existing: Existing) -> Result<(), Fault> {
    if !path.try_exists()? {
        // SQLite would replay it into the new file.
        if log_of(path).try_exists()? {
            return Err(io::Error::other(format!("move {} away first", log_of(path).display())).into());
        }
        return create(path, state);
    }
    let mut opened = open(path, LOCK_PATIENCE)?;
    opened.identity.check(state.cluster())?;
    if existing == Existing::Keep {
        return Err(Fault::Exists);
    }
    fill(&mut opened.connection, state, opened.epoch.max(state.epoch))
}

pub(super) fn fill(connection: &mut Connection, state: &State, epoch: Epoch) -> Result<(), Fault> {
    let State { version, identity, image, .. } = state;
    let transaction = connection.transaction()?;
    transaction.execute_batch("DELETE FROM cluster; DELETE FROM records; DELETE FROM blobs; DELETE FROM outbox")?;
    transaction.pragma_update(None, "user_version", version.0)?;
    let run = |sql| transaction.prepare_cached(sql);
    let cluster = (&identity.cluster, epoch.0.cast_signed(), identity.secret, image.shipped.cast_signed());
    run("INSERT INTO cluster VALUES (?, ?, ?, ?)")?.execute(cluster)?;
    for (key, record) in &image.records {
        run("INSERT INTO records VALUES (?, ?)")?.execute((&**key, &**record))?;
    }
    for (id, content) in &image.blobs {
        run("INSERT INTO blobs VALUES (?, ?)")?.execute((id.0, &**content))?;
    }
    for (number, entry) in &image.outbox {
        run("INSERT INTO outbox VALUES (?, ?)")?.execute((number.cast_signed(), &**entry))?;
    }
    Ok(transaction.commit()?)
}

pub fn raise_version(path: &Path) -> Result<WriteVersion, Fault> {
    let Opened { connection, version, .. } = open(path, LOCK_PATIENCE)?;
    connection.pragma_update(None, "user_version", WriteVersion::LATEST.0)?;
    Ok(version)
}
