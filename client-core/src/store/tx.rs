//! One transaction, with what every rule needs at hand: who this device is, the time, and the
//! cache.

use std::{
    cell::{Cell, RefCell},
    ops::Deref,
    sync::Arc,
};

use heirloom_protocol::{AccountId, Hash, Micros, limits, wire::HolderKind};

use crate::{
    error::Result,
    keys::HolderKey,
    store::{cache::Cache, sql::Sql},
};

/// Who this device is. It never changes.
pub(crate) struct Identity {
    pub(crate) account: AccountId,
    pub(crate) name: String,
    pub(crate) server: Hash,
    pub(crate) device: Arc<HolderKey>,
}

impl Identity {
    pub(crate) fn is_reader(&self) -> bool {
        self.device.public.kind() == HolderKind::Reader
    }
}

pub(crate) struct Tx<'a> {
    sql: Sql<'a>,
    pub(crate) cache: &'a RefCell<Cache>,
    pub(crate) me: &'a Identity,
    /// The time at which the transaction began.
    pub(crate) now: Micros,
    has_erased: Cell<bool>,
}

impl<'a> Tx<'a> {
    pub(super) fn new(
        sql: Sql<'a>,
        cache: &'a RefCell<Cache>,
        me: &'a Identity,
        now: Micros,
    ) -> Self {
        Self {
            sql,
            cache,
            me,
            now,
            has_erased: Cell::new(false),
        }
    }

    /// The counter or revision for a choice that replaces one with the number `earlier`. It is at
    /// least the time in milliseconds, which makes the later of two devices' choices win.
    pub(crate) fn number_after(&self, earlier: u64) -> u64 {
        let now = self.now.unsigned_abs() / 1000;
        earlier
            .saturating_add(1)
            .max(now)
            .min(limits::HIGHEST_NUMBER)
    }

    /// It changes whenever another process commits.
    pub(crate) fn data_version(&self) -> Result<u64> {
        self.number("PRAGMA data_version", &[])
    }

    /// It grows whenever this process or another writes.
    pub(crate) fn revision(&self) -> Result<u64> {
        Ok(self.data_version()? + self.number("SELECT total_changes()", &[])?)
    }

    /// Says that this transaction removes a secret or a text, so that the write-ahead log is
    /// emptied after it.
    pub(crate) fn note_erasure(&self) {
        self.has_erased.set(true);
    }

    pub(super) fn has_erased(&self) -> bool {
        self.has_erased.get()
    }
}

impl<'a> Deref for Tx<'a> {
    type Target = Sql<'a>;

    fn deref(&self) -> &Sql<'a> {
        &self.sql
    }
}
