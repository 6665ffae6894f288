//! Opens and migrates the database, and runs transactions on it. Everything here blocks; `database`
//! is the async handle.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
    time::Duration,
};

use heirloom_protocol::{Micros, crypto::Secret};
use rusqlite::{Connection, Transaction, TransactionBehavior};

use crate::{
    error::{ErrorKind, OrStorage, Result, ensure},
    platform::disk,
    store::{
        cache::Cache,
        key,
        sql::Sql,
        tx::{Identity, Tx},
    },
};

/// Each takes the schema one version on. A new stored kind, chore or code needs one too, even an
/// empty one.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql"), include_str!("schema-2.sql")];

const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = 16000; PRAGMA fullfsync = ON;
    PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -40960;";

/// How long emptying the write-ahead log waits for another process's read. Every writer waits with
/// it.
const CHECKPOINT_PATIENCE: Duration = Duration::from_millis(250);

pub(crate) fn database_path(folder: &Path) -> PathBuf {
    folder.join("device.db")
}

pub(crate) struct Store {
    connection: Connection,
    cache: RefCell<Cache>,
    /// Changes when another process commits.
    data_version: i64,
    is_durable: bool,
    /// The write-ahead log may still hold something that was erased.
    owes_checkpoint: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// On the disk before it returns.
    Write,
    /// A power cut may undo it, whole, unless a durable write has followed.
    WriteCache,
}

impl Store {
    /// Creates the folder and the database if need be.
    pub(crate) fn open(folder: &Path, key: &Secret) -> Result<Self> {
        disk::create_private_folder(folder).or_storage()?;
        let connection = key::open(&database_path(folder), key)?;
        connection.set_prepared_statement_cache_capacity(256);
        connection.execute_batch(SETTINGS).or_storage()?;
        let store = Self {
            connection,
            cache: RefCell::default(),
            data_version: 0,
            is_durable: true,
            owes_checkpoint: false,
        };
        store.migrate()?;
        Ok(store)
    }

    fn schema_version(&self) -> Result<usize> {
        Ok(self.sql().one("PRAGMA user_version", &[])?.unwrap_or(0))
    }

    fn migrate(&self) -> Result<()> {
        if self.schema_version()? == MIGRATIONS.len() {
            return Ok(());
        }
        self.set_up(|_| {
            // Another process may have migrated it while this one waited for the transaction.
            let version = self.schema_version()?;
            let advice = "a newer Heirloom wrote this device's database; update this one";
            ensure(version <= MIGRATIONS.len(), ErrorKind::NewerFormat, advice)?;
            self.connection
                .execute_batch(&MIGRATIONS[version..].concat())
                .or_storage()?;
            self.connection
                .pragma_update(None, "user_version", MIGRATIONS.len())
                .or_storage()
        })
    }

    pub(crate) fn sql(&self) -> Sql<'_> {
        Sql(&self.connection)
    }

    /// A write transaction for the time before the device has an identity.
    pub(crate) fn set_up(&self, work: impl FnOnce(Sql<'_>) -> Result<()>) -> Result<()> {
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
                .or_storage()?;
        work(self.sql())?;
        transaction.commit().or_storage()
    }

    /// Runs `work` in one transaction, and returns whether it wrote anything.
    pub(crate) fn transact(
        &mut self,
        access: Access,
        me: &Identity,
        now: Micros,
        work: Work<'_>,
    ) -> Result<bool> {
        let behavior = match access {
            Access::Read => TransactionBehavior::Deferred,
            Access::Write | Access::WriteCache => {
                self.set_durable(access == Access::Write)?;
                TransactionBehavior::Immediate
            }
        };
        let transaction = Transaction::new_unchecked(&self.connection, behavior).or_storage()?;
        let sql = Sql(&self.connection);
        let data_version = sql.one("PRAGMA data_version", &[])?.unwrap_or(0);
        if data_version != self.data_version {
            self.data_version = data_version;
            self.cache.take();
        }

        let changes_before = self.connection.total_changes();
        let tx = Tx::new(sql, &self.cache, me, now);
        let outcome = work(&tx).and_then(|()| transaction.commit().or_storage());
        let has_written = self.connection.total_changes() != changes_before;
        if outcome.is_err() && has_written {
            // The cache may hold what has just been rolled back.
            self.cache.take();
        }
        self.owes_checkpoint |= tx.has_erased();
        if self.owes_checkpoint && access != Access::Read {
            self.owes_checkpoint = !self.try_to_empty_log();
        }
        outcome?;
        Ok(has_written)
    }

    fn set_durable(&mut self, is_durable: bool) -> Result<()> {
        if self.is_durable != is_durable {
            let level = if is_durable { "FULL" } else { "NORMAL" };
            self.connection
                .pragma_update(None, "synchronous", level)
                .or_storage()?;
            self.is_durable = is_durable;
        }
        Ok(())
    }

    /// Returns false if another process was in the way. The next write then tries again.
    fn try_to_empty_log(&self) -> bool {
        let _ = self.connection.busy_timeout(CHECKPOINT_PATIENCE);
        let was_blocked = self.sql().one("PRAGMA wal_checkpoint(TRUNCATE)", &[]);
        let _ = self.connection.busy_timeout(key::PATIENCE);
        was_blocked == Ok(Some(false))
    }
}

/// What a transaction does. It is boxed so that the code around it is compiled once.
pub(crate) type Work<'a> = Box<dyn FnOnce(&Tx) -> Result<()> + 'a>;
