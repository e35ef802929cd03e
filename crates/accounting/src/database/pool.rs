//! Connections, made as they are needed, so that a database which comes back is found again.
//!
//! The driver's own pool knows one host, and reports a server that is down as a time-out with no cause.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sluice_config::{Storage, StorageKind};
use sqlx::any::AnyConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyConnection, ConnectOptions, Connection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::url::url;
use super::{Error, Session, Sql, Transaction, file, migrations};

/// Counted apart, so that users' long queries cannot keep the controllers from writing.
const MAX_READERS: usize = 16;
const MAX_WRITERS: usize = 8;
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const TURN_PATIENCE: Duration = Duration::from_secs(60);

/// Cheap to clone.
#[derive(Clone)]
pub struct Database(Arc<Pool>);

struct Pool {
    storage: Storage,
    idle: Mutex<Idle>,
    readers: Arc<Semaphore>,
    writers: Arc<Semaphore>,
    migrating: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Idle {
    /// Which of `Storage::hosts` is in use. It stays so until it fails, so that writes do not go to two by turns.
    host: usize,
    connections: Vec<AnyConnection>,
}

pub(super) struct Lease {
    database: Database,
    host: usize,
    _turn: Option<OwnedSemaphorePermit>,
}

impl Lease {
    pub fn give_back(self, connection: AnyConnection) {
        let mut idle = self.database.idle();
        if idle.host == self.host {
            idle.connections.push(connection);
        }
    }
}

impl Database {
    /// It connects on first use.
    pub fn new(storage: Storage) -> Self {
        sqlx::any::install_default_drivers();
        let [readers, writers] = [MAX_READERS, MAX_WRITERS].map(|count| Arc::new(Semaphore::new(count)));
        Self(Arc::new(Pool { storage, idle: Mutex::default(), readers, writers, migrating: Default::default() }))
    }

    /// The tables are there, and of this release's version. Hold no session while waiting for a client.
    pub async fn session(&self) -> Result<Session, Error> {
        self.lend(&self.0.readers).await
    }

    pub async fn transaction(&self) -> Result<Transaction, Error> {
        self.lend(&self.0.writers).await?.begin().await
    }

    async fn lend(&self, turns: &Arc<Semaphore>) -> Result<Session, Error> {
        let turn = timeout(TURN_PATIENCE, turns.clone().acquire_owned()).await.map_err(|_| Error::TimedOut)?;
        let (mut session, host) = match self.reuse().await {
            Some(found) => found,
            None => self.connect().await?,
        };
        session.lease = Some(Lease { database: self.clone(), host, _turn: turn.ok() });
        Ok(session)
    }

    /// A connection to the database as it is. Nothing is created or migrated.
    pub async fn as_it_is(&self) -> Result<Session, Error> {
        self.open(0, Some(&self.0.storage.location)).await
    }

    /// 0 if there are none of Sluice's tables. It changes nothing.
    pub async fn version(&self) -> Result<i64, Error> {
        match self.as_it_is().await {
            Err(error) if self.is_missing(&error) => Ok(0),
            session => migrations::version(&mut session?).await,
        }
    }

    fn idle(&self) -> MutexGuard<'_, Idle> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn reuse(&self) -> Option<(Session, usize)> {
        let (mut connection, host) = {
            let mut idle = self.idle();
            (idle.connections.pop()?, idle.host)
        };
        let kind = self.0.storage.kind;
        if kind == StorageKind::Sqlite || matches!(timeout(CONNECT_PATIENCE, connection.ping()).await, Ok(Ok(()))) {
            return Some((Session::new(connection, &self.0.storage), host));
        }
        self.idle().connections.clear();
        None
    }

    async fn connect(&self) -> Result<(Session, usize), Error> {
        let mut host = self.idle().host;
        let mut session = self.open_or_create(host).await;
        let other = (host + 1) % self.0.storage.hosts.len().max(1);
        if session.is_err()
            && other != host
            && let Ok(backup) = self.open_or_create(other).await
        {
            tracing::warn!("now using {}", self.place(other));
            *self.idle() = Idle { host: other, connections: Vec::new() };
            (host, session) = (other, Ok(backup));
        }
        let session = session?;
        let _alone = self.0.migrating.lock().await;
        Ok((migrations::bring_up_to_date(session).await?, host))
    }

    async fn open_or_create(&self, host: usize) -> Result<Session, Error> {
        let Storage { kind, location, .. } = &self.0.storage;
        match self.open(host, Some(location)).await {
            Err(error) if self.is_missing(&error) => {}
            opened => return opened,
        }
        let quote = match kind {
            StorageKind::Sqlite => None,
            StorageKind::Mysql => Some("`"),
            StorageKind::Postgresql => Some("\""),
        };
        if let Some(quote) = quote {
            let name = location.replace(quote, &quote.repeat(2));
            self.open(host, None)
                .await?
                .command(Sql::verbatim(format!("CREATE DATABASE {quote}{name}{quote}")))
                .await?;
        } else {
            self.create_file().await.map_err(|cause| Error::Connect { place: self.place(host), cause })?;
        }
        self.open(host, Some(location)).await
    }

    /// It gets its name only once it has a header, so an empty one is damaged, never new.
    async fn create_file(&self) -> sqlx::Result<()> {
        let path = std::path::absolute(&self.0.storage.location)?;
        // Only its owner can read it: users' scripts and environments can be in it.
        let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?.into_temp_path();
        let connection = SqliteConnectOptions::new().filename(&draft).pragma("user_version", "1").connect().await?;
        connection.close().await?;
        match draft.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error.into()),
            _ => Ok(()),
        }
    }

    /// A connection that may write would, as it closes, fold the log into a file that it has found damaged.
    async fn check_file(&self) -> Result<(), Error> {
        let location = &self.0.storage.location;
        file::check(location)?;
        if file::has_log(location) {
            let mut connection = SqliteConnectOptions::new().filename(location).read_only(true).connect().await?;
            let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
            let size = sqlx::query_scalar::<_, i64>(size).fetch_one(&mut connection).await;
            let read = sqlx::query("SELECT * FROM sluice_counters").execute(&mut connection).await;
            connection.close().await?;
            file::check_size(location, size?.unsigned_abs())?;
            read?;
        }
        Ok(())
    }

    fn is_missing(&self, error: &Error) -> bool {
        const MYSQL_UNKNOWN_DATABASE: u16 = 1049;
        const POSTGRESQL_UNKNOWN_DATABASE: &str = "3D000";
        let Error::Connect { cause: sqlx::Error::Database(cause), .. } = error else { return false };
        match self.0.storage.kind {
            StorageKind::Sqlite => !Path::new(&self.0.storage.location).exists(),
            StorageKind::Mysql => (cause.try_downcast_ref::<sqlx::mysql::MySqlDatabaseError>())
                .is_some_and(|cause| cause.number() == MYSQL_UNKNOWN_DATABASE),
            StorageKind::Postgresql => cause.code().as_deref() == Some(POSTGRESQL_UNKNOWN_DATABASE),
        }
    }

    async fn open(&self, host: usize, database: Option<&str>) -> Result<Session, Error> {
        let storage = &self.0.storage;
        if storage.kind == StorageKind::Sqlite
            && let Err(error @ Error::Unsound { .. }) =
                self.check_file().await.map_err(|it| it.in_file(&storage.location))
        {
            return Err(error);
        }
        let connecting = async {
            let options: AnyConnectOptions = url(storage, self.host_name(host), database).parse()?;
            options.disable_statement_logging().connect().await
        };
        let timed_out = |_| Err(std::io::Error::from(ErrorKind::TimedOut).into());
        let connection = timeout(CONNECT_PATIENCE, connecting).await.unwrap_or_else(timed_out);
        let connection =
            connection.map_err(|cause| Error::Connect { place: self.place(host), cause }.in_file(&storage.location))?;
        let mut session = Session::new(connection, storage);
        let settings = match storage.kind {
            // A controller forgets an entry once it is committed here.
            StorageKind::Sqlite => "PRAGMA busy_timeout = 60000; PRAGMA synchronous = FULL",
            // As in PostgreSQL. It also takes no locks on gaps, over which two clusters' writes could deadlock.
            StorageKind::Mysql => "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
            StorageKind::Postgresql => "SET client_min_messages = warning",
        };
        session.command(settings.into()).await?;
        Ok(session)
    }

    fn host_name(&self, host: usize) -> &str {
        self.0.storage.hosts.get(host).map_or("localhost", |name| name)
    }

    fn place(&self, host: usize) -> String {
        let Storage { kind, location, port, .. } = &self.0.storage;
        match kind {
            StorageKind::Sqlite => location.clone(),
            _ => format!("the database {location} at {}:{port}", self.host_name(host)),
        }
    }
}
