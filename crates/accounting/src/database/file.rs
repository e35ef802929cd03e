//! What SQLite would let pass: it takes an empty file for a new one, and deletes the log of an empty or missing one.

use std::path::Path;

use sqlx::error::DatabaseError;
use sqlx::sqlite::SqliteError;

use super::Error;

const SMALLEST_PAGE: u64 = 512;
const SQLITE_CORRUPT: u32 = 11;
const SQLITE_NOTADB: u32 = 26;

/// Nothing is opened, because closing the file would drop this process's locks on it.
fn size(path: impl AsRef<Path>) -> Option<u64> {
    std::fs::metadata(path).ok().map(|metadata| metadata.len())
}

pub(super) fn has_log(file: &str) -> bool {
    size(format!("{file}-wal")) > Some(0)
}

pub(super) fn check(file: &str) -> Result<(), Error> {
    let unsound = |fault| Err(Error::Unsound { file: file.into(), fault });
    match size(file) {
        Some(..SMALLEST_PAGE) => unsound("is cut short"),
        None if has_log(file) => unsound("is missing, though its write-ahead log is there"),
        _ => Ok(()),
    }
}

/// The log first: once that is gone, the file has its pages.
pub(super) fn check_size(file: &str, expected: u64) -> Result<(), Error> {
    let found = size(format!("{file}-wal")).unwrap_or(0) + size(file).unwrap_or(0);
    if found < expected { Err(Error::Unsound { file: file.into(), fault: "is cut short" }) } else { Ok(()) }
}

impl Error {
    /// Names the file and the way out, if SQLite has found it damaged.
    pub(super) fn in_file(self, file: &str) -> Self {
        let (Self::Sql(sqlx::Error::Database(cause)) | Self::Connect { cause: sqlx::Error::Database(cause), .. }) =
            &self
        else {
            return self;
        };
        let code = cause.try_downcast_ref::<SqliteError>().and_then(|cause| cause.code()?.parse::<u32>().ok());
        match code.map(|extended| extended & 0xff) {
            Some(SQLITE_CORRUPT | SQLITE_NOTADB) => Self::Unsound { file: file.into(), fault: "is damaged" },
            _ => self,
        }
    }
}
