//! One way to talk to SQLite, MariaDB, MySQL and PostgreSQL.
//!
//! ```ignore
//! let mut session = database.session().await?;
//! let rows = session.all(Sql::new("SELECT record FROM sluice_jobs WHERE id = ?").bind(id)).await?;
//!
//! let mut transaction = database.transaction().await?;
//! transaction.upsert(&JOBS, vec![values![cluster, key, Value::cbor(&record)]]).await?;
//! transaction.commit().await?;
//! ```
//!
//! No result streams. A long one is read in pages by key, so that a slow reader holds no connection and no snapshot.

mod file;
mod migrations;
mod pool;
mod session;
mod sql;
mod table;
mod url;
mod value;

pub use self::migrations::VERSION;
pub(crate) use self::migrations::{COUNTERS, REGISTRY, WATERMARKS};
pub use self::pool::Database;
pub use self::session::{Session, Transaction};
pub use self::sql::Sql;
pub use self::table::{Column, Table};
pub use self::value::{FromColumn, Kind, Row, ToValue, Value};
pub use crate::values;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot connect to {place}: {cause}")]
    Connect { place: String, cause: sqlx::Error },
    #[error("the database did not answer in time")]
    TimedOut,
    #[error(transparent)]
    Sql(#[from] sqlx::Error),
    #[error("the database has version {0}, which a later release of Sluice wrote; this one reads up to {VERSION}")]
    Newer(i64),
    #[error("the database holds a damaged row: {0}")]
    Damaged(String),
    #[error("{file} {fault}; restore it from a backup, or move {file}* away to start with no history or accounts")]
    Unsound { file: String, fault: &'static str },
}
