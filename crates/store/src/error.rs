use std::path::PathBuf;
use std::{fmt, io};

use rusqlite::ErrorCode;

use crate::WriteVersion;

const WAY_OUT: &str = "restore a backup, or move it and its -wal and -mark files away to start with no jobs";

#[derive(Debug, thiserror::Error)]
#[error("{place}: {fault}")]
pub struct Error {
    pub place: String,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(rusqlite::Error),
    #[error("cannot read {path}: {1}", path = .0.display())]
    Unreadable(PathBuf, io::Error),
    /// It will not mend by itself.
    #[error("cannot use etcd: {0}")]
    Unusable(String),
    /// Asking again may help. What was asked may have been done.
    #[error("etcd is not answering: {0}")]
    Unavailable(String),
    #[error("an earlier commit has yet to be confirmed by etcd")]
    InDoubt,
    #[error("another slurmctld is using it")]
    InUse,
    #[error("another slurmctld has taken over")]
    Deposed,
    #[error("there is no state there")]
    Missing,
    #[error("it holds a state already; give --replace to overwrite that")]
    Exists,
    #[error("it changed under each try to copy it; stop slurmctld and try again")]
    Restless,
    #[error("it is damaged, or not Sluice's state; {WAY_OUT}")]
    NotState,
    #[error("it is missing, though its -wal or -mark file is there; {WAY_OUT}")]
    Lost,
    #[error(
        "it lacks its last commits ({0}), so its -wal file is damaged or gone, or it is an old copy; \
         put the files back, or go on without those commits with slurmctld -i"
    )]
    Behind(u64),
    #[error("{0}; check that SlurmUser can read and write it, its -wal file and their folder")]
    Inaccessible(rusqlite::Error),
    #[error("it has write version {0}, of a later release of Sluice; this one reads up to {latest}", latest = WriteVersion::LATEST)]
    Newer(u32),
    #[error("it is the state of cluster {0}; correct ClusterName or StateSaveLocation")]
    OtherCluster(String),
    #[error("a record is damaged ({0}); restore the state from a backup, or skip such records with slurmctld -i")]
    Damaged(minicbor::decode::Error),
    #[error("a record cannot be encoded: {0}")]
    Encode(#[from] minicbor::encode::Error<std::convert::Infallible>),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::InUse,
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Self::NotState,
            Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => Self::Inaccessible(error),
            // A file that could only be opened for reading.
            _ if error.sqlite_error().is_some_and(|it| it.extended_code == rusqlite::ffi::SQLITE_IOERR_LOCK) => {
                Self::Inaccessible(error)
            }
            _ => Self::Sqlite(error),
        }
    }
}

impl Fault {
    /// In a first reading, a missing table or a value of the wrong type is damage too.
    pub(crate) fn or_damage(self) -> Self {
        match &self {
            Self::Sqlite(error) if matches!(error.sqlite_error_code(), None | Some(ErrorCode::Unknown)) => {
                Self::NotState
            }
            _ => self,
        }
    }
}

pub(crate) trait At<T> {
    fn at(self, place: impl fmt::Display) -> Result<T, Error>;
}

impl<T> At<T> for Result<T, Fault> {
    fn at(self, place: impl fmt::Display) -> Result<T, Error> {
        self.map_err(|fault| Error { place: place.to_string(), fault })
    }
}
