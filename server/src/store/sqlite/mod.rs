//! The embedded store: one connection that writes, and a pool that reads beside it.

mod access;
mod accounts;
mod blobs;
mod commit;
mod conversations;
mod endpoints;
mod fan_out;
mod log;
mod messages;
#[cfg(test)]
mod plans;
mod records;
mod sql;

use std::{fs, path::Path, sync::Arc, time::Duration};

use heirloom_protocol::{Clock, Hash};
use sql::{column, run, values};
use sqlx::{
    AssertSqlSafe, SqlitePool, Transaction,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use tokio::sync::{Mutex, MutexGuard, mpsc};

use super::Observer;
use crate::{
    Error,
    failure::{Failure, Outcome},
};

/// Each takes the schema one version on.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

pub(super) struct Sqlite {
    readers: SqlitePool,
    writer: Arc<Writer>,
    sends: mpsc::Sender<commit::Job>,
}

struct Writer {
    pool: SqlitePool,
    /// Held until a commit has been announced, so that announcements keep the logs' order.
    turn: Mutex<()>,
    clock: Clock,
    observer: Arc<dyn Observer>,
}

/// A write transaction, and what it adds to logs and inboxes.
struct Write<'a> {
    db: Transaction<'static, sqlx::Sqlite>,
    fan_out: fan_out::FanOut,
    now: i64,
    observer: &'a dyn Observer,
    _turn: MutexGuard<'a, ()>,
}

impl Writer {
    async fn begin(&self) -> Outcome<Write<'_>> {
        let _turn = self.turn.lock().await;
        let db = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        Ok(Write { db, fan_out: Default::default(), now: self.clock.now(), observer: &*self.observer, _turn })
    }
}

impl Write<'_> {
    async fn commit(mut self) -> Outcome<()> {
        let (appended, rung) = self.fan_out.write(&mut self.db).await?;
        self.db.commit().await?;
        appended.into_iter().for_each(|(account, entry)| self.observer.appended(account, entry));
        rung.into_iter().for_each(|account| self.observer.rang(account));
        Ok(())
    }
}

impl Sqlite {
    pub(super) async fn open(path: &Path, clock: Clock, observer: Arc<dyn Observer>) -> Result<Self, Error> {
        if let Some(folder) = path.parent() {
            let mut builder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(folder).map_err(|error| Error::File(folder.to_owned(), error))?;
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Duration::from_secs(10))
            .statement_cache_capacity(256)
            .row_buffer_size(256);
        let writing = (options.clone().create_if_missing(true).journal_mode(SqliteJournalMode::Wal))
            .pragma("cache_size", "-65536")
            .pragma("wal_autocheckpoint", "8000")
            .pragma("secure_delete", "FAST");
        let pool = |size| SqlitePoolOptions::new().max_connections(size).test_before_acquire(false).max_lifetime(None);
        let writer = pool(1).idle_timeout(None).connect_with(writing).await.map_err(Failure::from)?;
        let writer = Arc::new(Writer { pool: writer, turn: Mutex::new(()), clock, observer });
        migrate(&writer).await?;
        let (sends, jobs) = mpsc::channel(1024);
        tokio::spawn(commit::run(writer.clone(), jobs));
        Ok(Self { readers: pool(8).connect_lazy_with(options.read_only(true)), writer, sends })
    }

    /// A connection for one statement, or for several that need not agree.
    async fn reader(&self) -> Outcome<sqlx::pool::PoolConnection<sqlx::Sqlite>> {
        Ok(self.readers.acquire().await?)
    }

    /// Every statement on it sees the same moment.
    async fn snapshot(&self) -> Outcome<Transaction<'static, sqlx::Sqlite>> {
        Ok(self.readers.begin().await?)
    }
}

async fn migrate(writer: &Writer) -> Result<(), Error> {
    let mut write = writer.begin().await?;
    let version = column::<usize, 0>(&mut write.db, "PRAGMA user_version", []).await?[0];
    for (done, migration) in (version + 1..).zip(MIGRATIONS.get(version..).ok_or(Error::NewerSchema)?) {
        let script = format!("{migration} PRAGMA user_version = {done};");
        sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut *write.db).await.map_err(Failure::from)?;
    }
    if version == 0 {
        run(&mut write.db, "INSERT INTO server (id) VALUES (?)", values![Hash::random()]).await?;
    }
    Ok(write.commit().await?)
}
