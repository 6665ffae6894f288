//! The `state` table: the device's single values, each in a slot that fixes its name and type.

use std::marker::PhantomData;

use heirloom_protocol::{AccountId, Hash, HolderId, crypto::Secret, wire};
use zeroize::Zeroizing;

use crate::{
    error::Result,
    store::sql::{Argument, Column, Sql},
};

pub(crate) struct Slot<T>(&'static str, PhantomData<T>);

macro_rules! slots {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $key:literal;)*) => {
        $($(#[$doc])* pub(crate) const $name: Slot<$type> = Slot($key, PhantomData);)*
    };
}

slots! {
    SEED: Secret = "seed";
    /// It is an heir's reader, and no device.
    IS_READER: bool = "is_reader";
    ACCOUNT: AccountId = "account";
    NAME: String = "name";
    /// The server says that its operator has freed that name.
    IS_NAME_RELEASED: bool = "is_name_released";
    SERVER_ID: Hash = "server_id";
    SERVER_URL: String = "server_url";
    TOKEN: Zeroizing<String> = "token";
    /// The newest start of the server that the device has compared its state with.
    SERVER_START: i64 = "server_start";
    /// How often the server was found to have gone back, and whether the device is still dealing
    /// with that.
    LOSSES: u64 = "losses";
    HEALING: bool = "healing";
    /// Absent until the inbox has been fetched.
    CURSOR: wire::Cursor = "cursor";
    /// The first link, until the sign-up is through and its code is saved.
    FOUNDING: wire::ExtendAccount = "founding";
    /// A restore has not finished.
    RESTORING: bool = "restoring";
    /// The server has trimmed its log past the cursor, and the inbox has not been read since.
    STARTING_OVER: bool = "starting_over";
    /// This device's own record of its request, and of the envelope that goes with it.
    REQUEST: wire::Signed = "request";
    REQUEST_ESCROW: wire::Signed = "request_escrow";
    /// The newest recovery code that this device made.
    OWN_CODE: HolderId = "own_code";
    /// The server's recovery delay, in microseconds, as it was when this device was set up.
    RECOVERY_WAIT: i64 = "recovery_wait";
    /// The length of the account's chain when this device began to take the account back.
    TOOK_BACK_FROM: u32 = "took_back_from";
    /// The account was deleted in a way that this device erases itself for.
    ERASES_ITSELF: bool = "erases_itself";
    /// A generation that was boxed to a recovery method whose request was then cancelled.
    EXPOSED_GENERATION: Hash = "exposed_generation";
    /// The rowid of the newest account link that the device had before it last read the log to its
    /// end.
    SETTLED_LINKS: i64 = "settled_links";
    /// The `at` of the newest message that a wake-up has looked at.
    NOTIFIED_THROUGH: i64 = "notified_through";
    /// How often a file has lost its place in `fetched_blobs`, and how many of those times a
    /// finished sweep of the cache has dealt with.
    CACHE_SWEEPS_ASKED: u64 = "cache_sweeps_asked";
    CACHE_SWEEPS_DONE: u64 = "cache_sweeps_done";
    FAILED_TRIES: u32 = "failed_tries";
    /// A migration wants the rows after this `at` to be opened again.
    REOPEN_AFTER: i64 = "reopen_after";
    /// This device starts a generation, and then owes every conversation a re-key.
    REKEY_AFTER: u32 = "rekey_after";
    /// The version that the server has, and the position of the generation that it is sealed under.
    VAULT_VERSION: u64 = "vault_version";
    VAULT_GENERATION: u32 = "vault_generation";
    /// The newest version and generation that any of the account's messages state.
    STAMPED_VERSION: u64 = "stamped_version";
    STAMPED_GENERATION: u32 = "stamped_generation";
}

impl Sql<'_> {
    pub(crate) fn get<T: Column>(&self, slot: Slot<T>) -> Result<Option<T>> {
        self.one("SELECT value FROM state WHERE name = ?", &[&slot.0])
    }

    pub(crate) fn set<T: Argument>(&self, slot: Slot<T>, value: &T) -> Result<()> {
        let sql = "INSERT INTO state (name, value)
                   VALUES (?, ?)
                   ON CONFLICT DO UPDATE
                   SET value = excluded.value
                   WHERE value != excluded.value";
        self.execute(sql, &[&slot.0, value])
    }

    pub(crate) fn is_set<T: Column>(&self, slot: Slot<T>) -> Result<bool> {
        Ok(self.get(slot)?.is_some())
    }

    /// Sets a number unless the stored one is higher.
    pub(crate) fn raise<T: Argument>(&self, slot: Slot<T>, value: &T) -> Result<()> {
        let sql = "INSERT INTO state (name, value)
                   VALUES (?, ?)
                   ON CONFLICT DO UPDATE
                   SET value = excluded.value
                   WHERE value < excluded.value";
        self.execute(sql, &[&slot.0, value])
    }

    pub(crate) fn clear<T>(&self, slot: Slot<T>) -> Result<()> {
        self.execute("DELETE FROM state WHERE name = ?", &[&slot.0])
    }
}
