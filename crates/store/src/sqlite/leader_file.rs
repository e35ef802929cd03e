//! `sluice.leader`, beside the state file. It names the controller that took over last, and a backup locks it while it
//! copies. Nothing's safety rests on it.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use crate::Fault;

const EXTENSION: &str = "leader";
/// On a network file system, asking about a lock is too slow for every commit.
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// SQLite's default.
const CHECKPOINT_PAGES: u32 = 1000;

pub struct LeaderFile {
    file: File,
    looked: Instant,
    is_being_copied: bool,
}

impl LeaderFile {
    pub fn create(state_file: &Path, leader: &str) -> Option<Self> {
        let path = state_file.with_extension(EXTENSION);
        let mut file =
            File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(path).ok()?;
        _ = file.write_all(leader.as_bytes());
        Some(Self { file, looked: Instant::now(), is_being_copied: false })
    }

    /// A backup has to start again whenever the write-ahead log does, so that is left to grow meanwhile.
    pub fn make_way_for_backups(&mut self, connection: &Connection) -> Result<(), Fault> {
        if self.looked.elapsed() < LOOK_INTERVAL {
            return Ok(());
        }
        self.looked = Instant::now();
        let is_being_copied = matches!(self.file.try_lock_shared(), Err(TryLockError::WouldBlock));
        _ = self.file.unlock();
        if is_being_copied != self.is_being_copied {
            connection.pragma_update(None, "wal_autocheckpoint", if is_being_copied { 0 } else { CHECKPOINT_PAGES })?;
            self.is_being_copied = is_being_copied;
        }
        Ok(())
    }
}

pub fn leader(state_file: &Path) -> String {
    let name = fs::read_to_string(state_file.with_extension(EXTENSION)).ok().filter(|name| !name.is_empty());
    name.unwrap_or_else(|| "another slurmctld".into())
}

/// The leader makes way until the result is dropped.
pub fn announce_backup(state_file: &Path) -> Option<File> {
    let file = File::options().write(true).open(state_file.with_extension(EXTENSION)).ok()?;
    file.lock().is_ok().then_some(file)
}
