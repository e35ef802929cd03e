//! One connection's statements and transactions.

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use sluice_config::{Storage, StorageKind};
use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AssertSqlSafe};
use tokio::time::timeout;

use super::pool::Lease;
use super::{Error, Kind, Row, Sql, Table, Value};

/// A server that has gone without closing the connection is given up after this.
const STATEMENT_PATIENCE: Duration = Duration::from_secs(15 * 60);
const ROWS_PER_STATEMENT: usize = 128;
/// Well below MariaDB's `max_allowed_packet`.
const BYTES_PER_STATEMENT: usize = 1 << 20;

/// Dropping it hands the connection back to the pool.
pub struct Session {
    /// Away during a statement, so that one which fails or is cancelled takes the connection with it.
    connection: Option<AnyConnection>,
    kind: StorageKind,
    location: String,
    is_in_transaction: bool,
    pub(super) lease: Option<Lease>,
}

impl Session {
    pub(super) fn new(connection: AnyConnection, storage: &Storage) -> Self {
        let (kind, location) = (storage.kind, storage.location.clone());
        Self { connection: Some(connection), kind, location, is_in_transaction: false, lease: None }
    }

    pub fn kind(&self) -> StorageKind {
        self.kind
    }

    /// How many rows it matched.
    pub async fn execute(&mut self, sql: impl Into<Sql>) -> Result<u64, Error> {
        let (query, mut connection) = self.start(sql.into())?;
        let done = patiently(&self.location, query.execute(&mut connection)).await?;
        self.connection = Some(connection);
        Ok(done.rows_affected())
    }

    pub async fn all(&mut self, sql: impl Into<Sql>) -> Result<Vec<Row>, Error> {
        let (query, mut connection) = self.start(sql.into())?;
        let rows = patiently(&self.location, query.fetch_all(&mut connection)).await?;
        self.connection = Some(connection);
        Ok(rows.into_iter().map(Row).collect())
    }

    /// For a statement that gives at most one row.
    pub async fn optional(&mut self, sql: impl Into<Sql>) -> Result<Option<Row>, Error> {
        Ok(self.all(sql).await?.pop())
    }

    /// Each row has a value for every column, the key's first, and replaces any earlier row with that key.
    pub async fn upsert(&mut self, table: &Table, rows: Vec<Vec<Value>>) -> Result<(), Error> {
        let mut rows = last_of_each_key(rows, table.key.len()).into_iter();
        while let count @ 1.. = rows_in_next_statement(rows.as_slice()) {
            let sql = table.upsert(rows.by_ref().take(count), self.kind);
            self.execute(sql).await?;
        }
        Ok(())
    }

    /// Whether `upsert` would replace a row with this one.
    pub async fn has_key_of(&mut self, table: &Table, row: &[Value]) -> Result<bool, Error> {
        let start = Sql::new("SELECT 1 FROM ").push(table.name).push(" WHERE 1 = 1");
        let columns = table.key.iter().zip(row);
        let sql = columns.fold(start, |sql, ((name, _), value)| sql.push(" AND ").push(name).push(" = ?").bind(value));
        Ok(self.optional(sql).await?.is_some())
    }

    /// From now on MariaDB or MySQL refuses any change over this connection.
    pub(crate) async fn forbid_changes(&mut self) -> Result<(), Error> {
        self.command("SET SESSION TRANSACTION READ ONLY".into()).await
    }

    pub async fn has_table(&mut self, name: &str) -> Result<bool, Error> {
        let sql = Sql::new(match self.kind {
            StorageKind::Sqlite => "SELECT 1 FROM sqlite_schema WHERE name = ?",
            StorageKind::Mysql => {
                "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?"
            }
            StorageKind::Postgresql => "SELECT 1 WHERE to_regclass(quote_ident(?)) IS NOT NULL",
        });
        Ok(self.optional(sql.bind(name)).await?.is_some())
    }

    /// For what MySQL cannot prepare.
    pub(super) async fn command(&mut self, sql: Sql) -> Result<(), Error> {
        let mut connection = self.take_connection()?;
        patiently(&self.location, sqlx::Executor::execute(&mut connection, AssertSqlSafe(sql.text_for(self.kind))))
            .await?;
        self.connection = Some(connection);
        Ok(())
    }

    pub(super) async fn begin(mut self) -> Result<Transaction, Error> {
        self.is_in_transaction = true;
        self.command(Sql::new(match self.kind {
            // A reader that turns writer would fail rather than wait.
            StorageKind::Sqlite => "BEGIN IMMEDIATE",
            StorageKind::Mysql | StorageKind::Postgresql => "BEGIN",
        }))
        .await?;
        Ok(Transaction(self))
    }

    fn take_connection(&mut self) -> Result<AnyConnection, Error> {
        self.connection.take().ok_or(Error::Sql(sqlx::Error::PoolClosed))
    }

    fn start(&mut self, sql: Sql) -> Result<(Query<'static, Any, AnyArguments>, AnyConnection), Error> {
        let query = sqlx::query(AssertSqlSafe(sql.text_for(self.kind)));
        let query = sql.values.into_iter().fold(query, |query, value| match value {
            Value::Null(Kind::Integer) => query.bind(None::<i64>),
            Value::Null(Kind::Real) => query.bind(None::<f64>),
            Value::Null(Kind::Label) => query.bind(None::<String>),
            Value::Null(Kind::Bytes) => query.bind(None::<Vec<u8>>),
            Value::Integer(number) => query.bind(number),
            Value::Real(number) => query.bind(number),
            Value::Label(text) => query.bind(text),
            Value::Bytes(bytes) => query.bind(bytes),
        });
        Ok((query, self.take_connection()?))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let (Some(lease), Some(connection), false) =
            (self.lease.take(), self.connection.take(), self.is_in_transaction)
        {
            lease.give_back(connection);
        }
    }
}

async fn patiently<T>(location: &str, statement: impl Future<Output = sqlx::Result<T>>) -> Result<T, Error> {
    let outcome = timeout(STATEMENT_PATIENCE, statement).await.map_err(|_| Error::TimedOut)?;
    outcome.map_err(|error| Error::Sql(error).in_file(location))
}

/// PostgreSQL refuses a statement that touches a row twice.
fn last_of_each_key(mut rows: Vec<Vec<Value>>, key_length: usize) -> Vec<Vec<Value>> {
    let mut seen = HashSet::new();
    rows.reverse();
    rows.retain(|row| seen.insert(format!("{:?}", row.get(..key_length))));
    rows.reverse();
    rows
}

/// A power of two, so that few statements need preparing.
fn rows_in_next_statement(rows: &[Vec<Value>]) -> usize {
    let mut bytes = 0;
    let has_room = |row: &&Vec<Value>| {
        let before = bytes;
        bytes += row.iter().map(Value::size).sum::<usize>();
        before == 0 || bytes <= BYTES_PER_STATEMENT
    };
    rows.iter().take(ROWS_PER_STATEMENT).take_while(has_room).count().checked_ilog2().map_or(0, |power| 1 << power)
}

/// Dropping it closes its connection, which undoes it.
pub struct Transaction(Session);

impl Transaction {
    /// After an error nobody knows whether it took effect.
    pub async fn commit(self) -> Result<(), Error> {
        self.end("COMMIT").await.map(drop)
    }

    /// Cheaper than dropping it.
    pub async fn roll_back(self) -> Result<(), Error> {
        self.end("ROLLBACK").await.map(drop)
    }

    pub(super) async fn end(mut self, word: &'static str) -> Result<Session, Error> {
        self.0.command(word.into()).await?;
        self.0.is_in_transaction = false;
        Ok(self.0)
    }
}

impl Deref for Transaction {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.0
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Session {
        &mut self.0
    }
}
