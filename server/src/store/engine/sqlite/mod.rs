//! The embedded engine: one connection that writes, and a pool that reads beside it.

use std::{path::Path, time::Duration};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Sqlite, SqliteConnection, SqlitePool,
    query::Query,
    sqlite::{
        SqliteArguments, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions,
        SqliteSynchronous,
    },
};

use super::{Found, Sharing, Value};
use crate::{
    Error,
    failure::{Failure, Outcome},
    location::private_folder,
};

/// Each takes the schema one version on. A released file is never edited, which is why the first
/// still calls itself the schema of every engine.
pub(super) const MIGRATIONS: &[&str] =
    &[include_str!("schema-1.sql"), include_str!("schema-2.sql")];

const ROWS_PER_STATEMENT: usize = 64;
/// For another process's write.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Pools {
    pub(super) readers: SqlitePool,
    pub(super) writer: SqlitePool,
}

pub(super) async fn open(path: &Path, sharing: Sharing) -> Result<Pools, Error> {
    path.parent().map(private_folder).transpose()?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(PATIENCE)
        .statement_cache_capacity(256)
        .row_buffer_size(256)
        .disable_statement_logging();
    let mut writing = (options
        .clone()
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal))
    .statement_cache_capacity(1024)
    .pragma("cache_size", "-65536")
    .pragma("wal_autocheckpoint", "8000")
    // The log grows for as long as a backup reads.
    .pragma("journal_size_limit", "67108864")
    // Apple's plain fsync stops at the drive's cache.
    .pragma("fullfsync", "ON")
    // A fold sorts, and must not need a temporary file for that when the disk is full.
    .pragma("temp_store", "MEMORY")
    .pragma("secure_delete", "ON");
    if sharing == Sharing::Alone {
        writing = writing
            .pragma("locking_mode", "EXCLUSIVE")
            .busy_timeout(Duration::from_secs(1));
    }
    let pool = |size| {
        SqlitePoolOptions::new()
            .max_connections(size)
            .test_before_acquire(false)
            .max_lifetime(None)
    };
    let failed = |error: sqlx::Error| match error.as_database_error().and_then(|it| it.code()) {
        Some(code) if primary(&code) == Some(BUSY) => Error::InUse(path.to_owned()),
        _ => Failure::from(error).into(),
    };
    let writer = pool(1)
        .idle_timeout(None)
        .connect_with(writing)
        .await
        .map_err(failed)?;

    let mut db = writer.begin_with("BEGIN IMMEDIATE").await.map_err(failed)?;
    let version: u32 = sqlx::query_scalar("PRAGMA user_version")
        .fetch_one(&mut *db)
        .await
        .map_err(failed)?;
    for (done, migration) in (version + 1..).zip(
        MIGRATIONS
            .get(version as usize..)
            .ok_or(Error::NewerSchema)?,
    ) {
        let script = format!("{migration} PRAGMA user_version = {done};");
        sqlx::raw_sql(AssertSqlSafe(script))
            .execute(&mut *db)
            .await
            .map_err(failed)?;
    }
    if version == 0 {
        let first_row = query(super::FIRST_ROW, super::first_row());
        first_row.execute(&mut *db).await.map_err(failed)?;
    }
    db.commit().await.map_err(failed)?;
    let readers = if sharing == Sharing::Alone {
        writer.clone()
    } else {
        pool(8).connect_lazy_with(options.read_only(true))
    };
    Ok(Pools { readers, writer })
}

pub(super) async fn empty_log(pools: &Pools) -> Outcome<bool> {
    let mut db = pools.writer.acquire().await?;
    // Every send waits while this waits for readers, so it gives up soon.
    sqlx::query("PRAGMA busy_timeout = 100")
        .execute(&mut *db)
        .await?;
    let is_busy = sqlx::query_scalar::<_, bool>("PRAGMA wal_checkpoint(TRUNCATE)")
        .fetch_one(&mut *db)
        .await;
    let usual = format!("PRAGMA busy_timeout = {}", PATIENCE.as_millis());
    sqlx::query(AssertSqlSafe(usual)).execute(&mut *db).await?;
    Ok(!is_busy?)
}

pub(super) fn query(
    sql: &str,
    values: impl IntoIterator<Item = Value>,
) -> Query<'static, Sqlite, SqliteArguments> {
    let sql = sql
        .trim_end_matches(" FOR UPDATE")
        .trim_end_matches(" FOR SHARE");
    // SQLite compiles a statement anew for each value of a bare limit.
    let sql = sql.replace("LIMIT ?", "LIMIT 0 + ?");
    values.into_iter().fold(
        sqlx::query(AssertSqlSafe(sql)),
        |query, value| match value {
            Value::Int(number) => query.bind(number),
            Value::Text(text) => query.bind(text),
            Value::Blob(bytes) => query.bind(bytes),
        },
    )
}

/// One statement is prepared for each length of a list, up to [`ROWS_PER_STATEMENT`].
pub(super) async fn many(
    db: &mut SqliteConnection,
    sql: &str,
    values: Vec<Value>,
    width: usize,
) -> Outcome<Vec<Found>> {
    let (mut left, mut values, mut found) = (values.len() / width, values.into_iter(), Vec::new());
    let (row, sql) = (
        format!("({})", vec!["?"; width].join(",")),
        sql.replace("{list}", "IN ({rows})"),
    );
    // Any failure rolls the whole transaction back, so SQLite need not keep a copy of each page to
    // undo one statement.
    let sql = sql.replace("INSERT INTO", "INSERT OR FAIL INTO");
    while left > 0 {
        let count = left.min(ROWS_PER_STATEMENT);
        let sql = sql.replace(
            "{rows}",
            &format!("VALUES {}", vec![row.as_str(); count].join(",")),
        );
        found.extend(
            query(&sql, values.by_ref().take(count * width))
                .map(Found::Sqlite)
                .fetch_all(&mut *db)
                .await?,
        );
        left -= count;
    }
    Ok(found)
}

const BUSY: u8 = 5;
const READONLY: u8 = 8;
const IOERR: u8 = 10;
const FULL: u8 = 13;

/// The low byte of an extended result code.
fn primary(code: &str) -> Option<u8> {
    code.parse::<u32>().ok().map(|code| code as u8)
}

pub(super) fn cannot_write(code: &str) -> bool {
    matches!(primary(code), Some(READONLY | IOERR | FULL))
}
