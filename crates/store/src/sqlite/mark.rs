//! `sluice.db-mark`: how far the log has come. SQLite takes a write-ahead log that is cut, damaged or gone for one that
//! ends there, and only this shows that commits are missing.
//!
//! It is written after each commit and never synced. So it may be behind the state, but never ahead of a sound one.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::{beside, checksum};

pub struct Mark {
    path: PathBuf,
    /// `None` if the disk was too full for it.
    file: OnceCell<Option<File>>,
}

impl Mark {
    pub fn of(state_file: &Path) -> Self {
        Self { path: beside(state_file, "-mark"), file: OnceCell::new() }
    }

    /// `None` if it is missing or damaged itself.
    pub fn get(&self) -> Option<i64> {
        let bytes = fs::read(&self.path).ok()?;
        let (position, sum) = bytes.split_first_chunk()?;
        (sum == checksum(&[], position).to_be_bytes()).then_some(i64::from_be_bytes(*position))
    }

    pub fn set(&self, position: i64) {
        let open = || File::options().write(true).create(true).truncate(true).mode(0o600).open(&self.path).ok();
        if let Some(file) = self.file.get_or_init(open) {
            let position = position.to_be_bytes();
            _ = file.write_all_at(&[&position[..], &checksum(&[], &position).to_be_bytes()].concat(), 0);
        }
    }

    pub fn remove(self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error),
            // If it came back after a power cut, it would be ahead of the new state.
            Ok(()) => File::open(self.path.with_file_name("."))?.sync_all(),
        }
    }
}
