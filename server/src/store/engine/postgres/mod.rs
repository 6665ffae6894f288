//! PostgreSQL, and CockroachDB through the same protocol. Only their DDL and session settings
//! differ.

pub(super) mod migrations;

use std::{fmt::Write, time::Duration};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, PgPool, Postgres,
    postgres::{PgArguments, PgConnectOptions, PgPoolOptions},
    query::Query,
};
use url::Url;

use super::{Found, Value};
use crate::{
    Error,
    failure::{Failure, Outcome},
};

const CONNECTIONS: u32 = 16;
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
const ROWS_PER_STATEMENT: usize = 4096;

/// Every statement is a seek, whatever the statistics of a young table say. A commit is on the disk
/// before it returns, and a node that freezes or vanishes does not keep its locks.
const SETTINGS: &str = "
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_hashjoin = off;
    SET enable_mergejoin = off;
    SET join_collapse_limit = 1;
    SET plan_cache_mode = force_generic_plan;
    SET jit = off;
    SET client_min_messages = warning;
    SET idle_in_transaction_session_timeout = '30s';
    SET tcp_keepalives_idle = 15;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// The server is starting, or recovering from a crash.
const CANNOT_CONNECT_NOW: &str = "57P03";

fn options(url: &Url) -> Result<PgConnectOptions, Error> {
    Ok(PgConnectOptions::from_url(url)
        .map_err(Failure::from)?
        .application_name("heirloom")
        // Nothing here is a float, and PgBouncer refuses the parameter.
        .extra_float_digits(None)
        .statement_cache_capacity(256)
        .disable_statement_logging())
}

/// Connects without the pool, whose retries would hide why it cannot.
async fn connect(options: &PgConnectOptions) -> Result<PgConnection, Error> {
    let unreachable = |cause: String| Error::Unreachable("the database", cause);
    match tokio::time::timeout(2 * PATIENCE, options.connect()).await {
        Ok(Ok(connection)) => Ok(connection),
        Ok(Err(sqlx::Error::Io(error))) => Err(unreachable(error.to_string())),
        Ok(Err(error)) if migrations::code_of(&error) == CANNOT_CONNECT_NOW => {
            Err(unreachable(error.to_string()))
        }
        Ok(Err(error)) => Err(Failure::from(error).into()),
        Err(_) => Err(unreachable("it does not answer".into())),
    }
}

pub(super) async fn exists(url: &Url) -> Result<bool, Error> {
    let mut db = connect(&options(url)?).await?;
    let has_begun = migrations::has_begun(&mut db).await;
    let _ = db.close().await;
    Ok(has_begun.map_err(Failure::from)?)
}

pub(super) async fn open(url: &Url) -> Result<PgPool, Error> {
    let options = options(url)?;
    let mut first = connect(&options).await?;
    let is_cockroach = is_cockroach(&mut first).await.map_err(Failure::from)?;
    let scripts = if is_cockroach {
        migrations::FOR_COCKROACH
    } else {
        migrations::FOR_POSTGRES
    };
    migrations::run(&mut first, scripts).await?;
    let _ = first.close().await;

    Ok(PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(PATIENCE)
        .test_before_acquire(false)
        // One that sat idle may have been closed by a restart.
        .before_acquire(|db, known| {
            Box::pin(async move {
                if known.idle_for < Duration::from_secs(1) {
                    Ok(true)
                } else {
                    answers(db).await
                }
            })
        })
        // The pool's own check has no deadline, so a database that went silent would keep every
        // slot.
        .after_release(|db, _| Box::pin(answers(db)))
        .after_connect(move |db, _| {
            Box::pin(async move {
                if is_cockroach {
                    Ok(())
                } else {
                    set_up(db).await
                }
            })
        })
        .connect_lazy_with(options))
}

pub(super) async fn is_cockroach(db: &mut PgConnection) -> sqlx::Result<bool> {
    let version: String = sqlx::query_scalar("SELECT version()").fetch_one(db).await?;
    Ok(version.starts_with("CockroachDB"))
}

/// An error makes the pool drop the connection, with no goodbye to wait for.
async fn answers(db: &mut PgConnection) -> sqlx::Result<bool> {
    tokio::time::timeout(PATIENCE / 2, db.ping())
        .await
        .map_err(std::io::Error::from)?
        .map(|()| true)
}

/// A standby is refused, or a name that still led to it after a switchover would leave it in the
/// pool.
async fn set_up(db: &mut PgConnection) -> sqlx::Result<()> {
    if sqlx::query_scalar("SELECT pg_is_in_recovery()")
        .fetch_one(&mut *db)
        .await?
    {
        return Err(sqlx::Error::Protocol("the database is a standby".into()));
    }
    db.execute(SETTINGS).await.map(drop)
}

pub(super) fn query(
    sql: &str,
    values: impl IntoIterator<Item = Value>,
) -> Query<'static, Postgres, PgArguments> {
    let mut pieces = sql.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (number, piece) in (1..).zip(pieces) {
        let has_number = piece.starts_with(|first: char| first.is_ascii_digit());
        let _ = if has_number {
            write!(numbered, "${piece}")
        } else {
            write!(numbered, "${number}{piece}")
        };
    }
    values.into_iter().fold(
        sqlx::query(AssertSqlSafe(numbered)),
        |query, value| match value {
            Value::Int(number) => query.bind(number),
            Value::Text(text) => query.bind(text),
            Value::Blob(bytes) => query.bind(bytes),
        },
    )
}

/// Each column travels as an array, so one prepared statement serves any number of rows.
pub(super) async fn many(
    db: &mut PgConnection,
    sql: &str,
    values: Vec<Value>,
    width: usize,
) -> Outcome<Vec<Found>> {
    let columns: Vec<_> = (1..=width)
        .map(|number| format!("unnest(${number}) AS column{number}"))
        .collect();
    let sql = sql
        .replace("{list}", "= ANY ($1)")
        .replace("{rows}", &format!("SELECT {}", columns.join(", ")));
    let (mut values, mut found) = (values.into_iter(), Vec::new());
    while values.len() > 0 {
        let mut arrays = vec![(Vec::new(), Vec::new(), Vec::new()); width];
        for (index, value) in values.by_ref().take(ROWS_PER_STATEMENT * width).enumerate() {
            let (numbers, texts, blobs) = &mut arrays[index % width];
            match value {
                Value::Int(number) => numbers.push(number),
                Value::Text(text) => texts.push(text),
                Value::Blob(bytes) => blobs.push(bytes),
            }
        }
        let query =
            arrays.into_iter().fold(
                sqlx::query(AssertSqlSafe(&*sql)),
                |query, array| match array {
                    (numbers, ..) if !numbers.is_empty() => query.bind(numbers),
                    (_, texts, _) if !texts.is_empty() => query.bind(texts),
                    (.., blobs) => query.bind(blobs),
                },
            );
        found.extend(query.map(Found::Postgres).fetch_all(&mut *db).await?);
    }
    Ok(found)
}

/// A serialization failure or a deadlock: the transaction did nothing, and may be run again.
pub(super) fn is_contention(code: &str) -> bool {
    matches!(code, "40001" | "40P01")
}

/// The disk is full or failing, or this is a standby.
pub(super) fn cannot_write(code: &str) -> bool {
    matches!(code, "53100" | "58030" | "25006")
}
