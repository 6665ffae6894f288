//! Connections to SQLite, PostgreSQL or CockroachDB, and short ways to run one SQL text on any of
//! them.
//!
//! The text keeps to what all three accept, with `?` or `?N` for a value. `FOR UPDATE` and `FOR
//! SHARE` are dropped on SQLite, which has one writer at a time.
//!
//! Each engine has its own schema files, in its folder. A change to the schema needs a new file in
//! both, and the test in `same_schema.rs` holds them to the same tables, columns and indexes.

mod postgres;
#[cfg(test)]
mod same_schema;
mod sqlite;
mod values;

use sqlx::{
    PgConnection, PgPool, Postgres, Sqlite, SqliteConnection, Transaction, pool::PoolConnection,
};
pub(crate) use values::{Column, Found, Value, values};

use crate::{
    DatabaseLocation, Error,
    failure::{Failure, Outcome},
    location::Database,
};

pub(crate) enum Engine {
    Sqlite(sqlite::Pools),
    Postgres(PgPool),
}

/// What a connection is taken for.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    /// One statement, or several that need not agree.
    Read,
    /// Every statement sees the same moment.
    Snapshot,
    /// Other writers may run beside it, so it locks the rows that its checks rest on.
    Write,
}

/// Whether other processes may have a SQLite database open meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    Shared,
    Alone,
}

/// Whether a server has set up a database there. It changes nothing.
pub(crate) async fn exists(location: &DatabaseLocation) -> Result<bool, Error> {
    match &location.0 {
        Database::File(path) => Ok(path.exists()),
        Database::Postgres(url) => postgres::exists(url).await,
    }
}

impl Engine {
    /// Connects, and brings the schema up to date.
    pub(crate) async fn open(location: &DatabaseLocation, sharing: Sharing) -> Result<Self, Error> {
        match &location.0 {
            Database::File(path) => sqlite::open(path, sharing).await.map(Self::Sqlite),
            Database::Postgres(url) => postgres::open(url).await.map(Self::Postgres),
        }
    }

    pub(crate) fn is_embedded(&self) -> bool {
        matches!(self, Self::Sqlite(_))
    }

    /// For a new account or conversation. SQLite counts; the others have no counter for all nodes
    /// to wait on.
    pub(crate) fn new_key(&self) -> Option<i64> {
        (!self.is_embedded()).then(|| fastrand::i64(1..))
    }

    pub(crate) async fn begin(&self, mode: Mode) -> Outcome<Db> {
        Ok(match (self, mode) {
            (Self::Sqlite(pools), Mode::Read) => Db::Sqlite(pools.readers.acquire().await?),
            (Self::Sqlite(pools), Mode::Snapshot) => Db::InSqlite(pools.readers.begin().await?),
            (Self::Sqlite(pools), Mode::Write) => {
                Db::InSqlite(pools.writer.begin_with("BEGIN IMMEDIATE").await?)
            }
            (Self::Postgres(pool), Mode::Read) => Db::Postgres(pool.acquire().await?),
            (Self::Postgres(pool), Mode::Snapshot) => Db::InPostgres(
                pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                    .await?,
            ),
            (Self::Postgres(pool), Mode::Write) => Db::InPostgres(
                pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED")
                    .await?,
            ),
        })
    }

    /// Takes what was erased out of SQLite's write-ahead log. False if a reader, such as a backup,
    /// still needs the log.
    pub(crate) async fn empty_log(&self) -> Outcome<bool> {
        match self {
            Self::Sqlite(pools) => sqlite::empty_log(pools).await,
            Self::Postgres(_) => Ok(true),
        }
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Sqlite(pools) => {
                pools.readers.close().await;
                pools.writer.close().await;
            }
            Self::Postgres(pool) => {
                drop(tokio::time::timeout(postgres::PATIENCE, pool.close()).await)
            }
        }
    }
}

/// A connection, perhaps in a transaction, which dropping it rolls back.
pub(crate) enum Db {
    Sqlite(PoolConnection<Sqlite>),
    InSqlite(Transaction<'static, Sqlite>),
    Postgres(PoolConnection<Postgres>),
    InPostgres(Transaction<'static, Postgres>),
}

enum Connection<'a> {
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection),
}

impl Db {
    pub(crate) fn is_embedded(&self) -> bool {
        matches!(self, Self::Sqlite(_) | Self::InSqlite(_))
    }

    pub(crate) async fn commit(self) -> Outcome<()> {
        match self {
            Self::InSqlite(transaction) => Ok(transaction.commit().await?),
            Self::InPostgres(transaction) => Ok(transaction.commit().await?),
            Self::Sqlite(_) | Self::Postgres(_) => Ok(()),
        }
    }

    fn connection(&mut self) -> Connection<'_> {
        match self {
            Self::Sqlite(connection) => Connection::Sqlite(connection),
            Self::InSqlite(transaction) => Connection::Sqlite(transaction),
            Self::Postgres(connection) => Connection::Postgres(connection),
            Self::InPostgres(transaction) => Connection::Postgres(transaction),
        }
    }
}

/// Returns how many rows changed.
pub(crate) async fn run(db: &mut Db, sql: &str, values: impl Into<Vec<Value>>) -> Outcome<u64> {
    Ok(match db.connection() {
        Connection::Sqlite(db) => sqlite::query(sql, values.into())
            .execute(db)
            .await?
            .rows_affected(),
        Connection::Postgres(db) => postgres::query(sql, values.into())
            .execute(db)
            .await?
            .rows_affected(),
    })
}

pub(crate) async fn all(
    db: &mut Db,
    sql: &str,
    values: impl Into<Vec<Value>>,
) -> Outcome<Vec<Found>> {
    Ok(match db.connection() {
        Connection::Sqlite(db) => {
            sqlite::query(sql, values.into())
                .map(Found::Sqlite)
                .fetch_all(db)
                .await?
        }
        Connection::Postgres(db) => {
            postgres::query(sql, values.into())
                .map(Found::Postgres)
                .fetch_all(db)
                .await?
        }
    })
}

pub(crate) async fn one(
    db: &mut Db,
    sql: &str,
    values: impl Into<Vec<Value>>,
) -> Outcome<Option<Found>> {
    Ok(all(db, sql, values).await?.pop())
}

const FIRST_ROW: &str = "INSERT INTO server (id, ticket_salt) VALUES (?, ?)";

fn first_row() -> [Value; 2] {
    [(); 2].map(|()| heirloom_protocol::Hash::random().into())
}

/// The first column of every row.
pub(crate) async fn column<T: Column>(
    db: &mut Db,
    sql: &str,
    values: impl Into<Vec<Value>>,
) -> Outcome<Vec<T>> {
    all(db, sql, values)
        .await?
        .iter()
        .map(|row| row.at(0))
        .collect()
}

/// Runs `sql` for many rows of values, in few statements. In it, `{rows}` is a query that gives
/// them as `column1` and so on; or, for rows of one value, `x {list}` tests whether `x` is among
/// them.
pub(crate) async fn many<R: IntoIterator<Item = Value>>(
    db: &mut Db,
    sql: &str,
    rows: impl IntoIterator<Item = R>,
) -> Outcome<Vec<Found>> {
    let (mut values, mut count) = (Vec::new(), 0);
    for row in rows {
        values.extend(row);
        count += 1;
    }
    match (values.len().checked_div(count), db.connection()) {
        (None, _) => Ok(Vec::new()),
        (Some(width), Connection::Sqlite(db)) => sqlite::many(db, sql, values, width).await,
        (Some(width), Connection::Postgres(db)) => postgres::many(db, sql, values, width).await,
    }
}

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        let Some(reported) = error.as_database_error() else {
            return Self::broken(error);
        };
        let code = reported.code().unwrap_or_default();
        let is_sqlite = reported
            .try_downcast_ref::<sqlx::sqlite::SqliteError>()
            .is_some();
        if if is_sqlite {
            sqlite::cannot_write(&code)
        } else {
            postgres::cannot_write(&code)
        } {
            Self::Unwritable(error.to_string())
        } else if !is_sqlite && postgres::is_contention(&code) {
            Self::Contended
        } else {
            Self::broken(error)
        }
    }
}
