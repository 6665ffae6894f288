//! The device's SQLCipher database. Several processes may use it at once.
//!
//! This module opens it and runs transactions. Each other module adds the methods of [`Tx`] for its
//! own tables.

mod cache;
mod findings;
pub(crate) mod key;
mod sql;
pub(crate) mod state;

use std::{
    cell::{Cell, RefCell},
    fs,
    ops::Deref,
    path::{Path, PathBuf},
    time::Duration,
};

use cache::Cache;
use heirloom_protocol::{Micros, crypto::Secret};
use rusqlite::{Connection, Transaction, TransactionBehavior};
pub(crate) use sql::{Argument, Arguments, Column, FromRow, Sql, row_struct};

use crate::{
    Error, ErrorKind, Result,
    client::Identity,
    error::{OrStorage, ensure},
};

/// Each takes the schema one version on. A new stored kind, chore or code needs one too, even an
/// empty one.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql"), include_str!("schema-2.sql")];

/// For another process's write.
const PATIENCE: Duration = Duration::from_secs(60);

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

/// One transaction.
pub(crate) struct Tx<'a> {
    sql: Sql<'a>,
    pub(crate) cache: &'a RefCell<Cache>,
    pub(crate) me: &'a Identity,
    pub(crate) now: Micros,
    /// It removed a secret or a text, of which the write-ahead log must keep no copy.
    pub(crate) erased: Cell<bool>,
}

impl<'a> Deref for Tx<'a> {
    type Target = Sql<'a>;

    fn deref(&self) -> &Sql<'a> {
        &self.sql
    }
}

impl Store {
    /// Creates the folder and the database if need be.
    pub(crate) fn open(folder: &Path, key: &Secret) -> Result<Self> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).or_storage()?;
        let connection = key::open(&database_path(folder), key, PATIENCE)?;
        connection.set_prepared_statement_cache_capacity(128);
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 16000;
                        PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 67108864;
                        PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -40960;";
        connection.execute_batch(settings).or_storage()?;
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

    fn migrate(&self) -> Result<()> {
        let version =
            || Ok::<usize, Error>(self.sql().one("PRAGMA user_version", &[])?.unwrap_or(0));
        if version()? == MIGRATIONS.len() {
            return Ok(());
        }
        self.set_up(|_| {
            let version = version()?;
            let advice = "a newer Heirloom wrote this device's database; update this one";
            ensure(version <= MIGRATIONS.len(), ErrorKind::NewerFormat, advice)?;
            let script = format!(
                "{} PRAGMA user_version = {};",
                MIGRATIONS[version..].concat(),
                MIGRATIONS.len()
            );
            self.connection.execute_batch(&script).or_storage()
        })
    }

    pub(crate) fn sql(&self) -> Sql<'_> {
        Sql(&self.connection)
    }

    /// A write transaction for the time before there is an identity.
    pub(crate) fn set_up<T>(&self, work: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
                .or_storage()?;
        let result = work(self.sql())?;
        transaction.commit().or_storage()?;
        Ok(result)
    }

    /// Returns the result, and whether anything was written.
    pub(crate) fn transact<T>(
        &mut self,
        access: Access,
        (me, now): (&Identity, Micros),
        work: impl FnOnce(&Tx<'_>) -> Result<T>,
    ) -> Result<(T, bool)> {
        let is_durable = access == Access::Write;
        if access != Access::Read && self.is_durable != is_durable {
            self.connection
                .pragma_update(
                    None,
                    "synchronous",
                    if is_durable { "FULL" } else { "NORMAL" },
                )
                .or_storage()?;
            self.is_durable = is_durable;
        }
        let behavior = if access == Access::Read {
            TransactionBehavior::Deferred
        } else {
            TransactionBehavior::Immediate
        };
        let transaction = Transaction::new_unchecked(&self.connection, behavior).or_storage()?;
        let sql = Sql(&self.connection);
        let data_version = sql.one("PRAGMA data_version", &[])?.unwrap_or(0);
        if std::mem::replace(&mut self.data_version, data_version) != data_version {
            self.cache.take();
        }
        let changes = self.connection.total_changes();
        let tx = Tx {
            sql,
            cache: &self.cache,
            me,
            now,
            erased: Cell::new(false),
        };
        let result =
            work(&tx).and_then(|result| transaction.commit().or_storage().map(|()| result));
        let has_written = self.connection.total_changes() != changes;
        if result.is_err() && has_written {
            self.cache.take();
        }
        self.owes_checkpoint |= tx.erased.get();
        if self.owes_checkpoint && access != Access::Read {
            // Another process's read can hold this up, and every writer with it. The next write
            // then tries again.
            let _ = self.connection.busy_timeout(Duration::from_millis(250));
            self.owes_checkpoint =
                sql.one::<i64>("PRAGMA wal_checkpoint(TRUNCATE)", &[]) != Ok(Some(0));
            let _ = self.connection.busy_timeout(PATIENCE);
        }
        Ok((result?, has_written))
    }
}
