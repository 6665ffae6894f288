//! The device's copy of the vault, whose keys and values are opaque here, and the blocks that the
//! server has yet to be told of.

use bytes::Bytes;
use heirloom_protocol::{AccountId, Micros, limits, wire::VaultEntry};

use crate::{
    error::Result,
    store::{sql::row_struct, tx::Tx},
};

row_struct! {
    /// An entry `is_unsent` until the server has it, and `is_own` if its value was chosen on this
    /// device. `chosen_by` is a time of the server's clock by which it had been chosen.
    pub(crate) struct StoredEntry {
        key: Bytes,
        value: Bytes,
        counter: u64,
        is_unsent: bool,
        is_own: bool,
        chosen_by: Option<Micros>,
    }
}

pub(crate) fn all(tx: &Tx) -> Result<Vec<StoredEntry>> {
    tx.all(
        "SELECT key, value, counter, is_unsent, is_own, chosen_by FROM vault",
        &[],
    )
}

pub(crate) fn with_prefix(tx: &Tx, prefix: &str) -> Result<Vec<StoredEntry>> {
    let sql = "SELECT key, value, counter, is_unsent, is_own, chosen_by FROM vault
               WHERE key >= ?1 AND key < ?2";
    // A prefix is text, so its last byte is never the highest.
    let mut end = prefix.as_bytes().to_vec();
    if let Some(last) = end.last_mut() {
        *last += 1;
    }
    tx.all(sql, &[&prefix.as_bytes().to_vec(), &end])
}

pub(crate) fn value(tx: &Tx, key: Vec<u8>) -> Result<Option<Vec<u8>>> {
    tx.one("SELECT value FROM vault WHERE key = ?1", &[&key])
}

/// Stores a choice that was made on this device. Its counter is at least `counter`, and higher than
/// that of the entry which it replaces.
pub(crate) fn set_own(tx: &Tx, key: Vec<u8>, value: &[u8], counter: i64) -> Result<()> {
    let sql = "INSERT INTO vault (key, value, counter, is_unsent, is_own)
               VALUES (?1, ?2, ?3, 1, 1)
               ON CONFLICT DO UPDATE
               SET value = ?2, counter = MIN(MAX(?3, counter + 1), ?4), is_unsent = 1,
                   is_own = 1, chosen_by = NULL";
    tx.execute(
        sql,
        &[&key, &value.to_vec(), &counter, &limits::HIGHEST_NUMBER],
    )
}

/// Adds an entry under a new key. Returns false if the vault has `most_entries` already.
pub(crate) fn add(
    tx: &Tx,
    key: Vec<u8>,
    value: &[u8],
    counter: u64,
    most_entries: usize,
) -> Result<bool> {
    let sql = "INSERT INTO vault (key, value, counter, is_unsent)
               SELECT ?1, ?2, ?3, 1
               WHERE (SELECT COUNT(*) FROM vault) < ?4";
    tx.changes(sql, &[&key, &value.to_vec(), &counter, &most_entries])
}

/// Stores an entry of the server's copy.
pub(crate) fn set_fetched(tx: &Tx, entry: &VaultEntry) -> Result<()> {
    let sql = "INSERT INTO vault (key, value, counter, is_unsent)
               VALUES (?1, ?2, ?3, 0)
               ON CONFLICT DO UPDATE
               SET is_own = is_own AND value = ?2, value = ?2, counter = ?3, is_unsent = 0,
                   chosen_by = CASE WHEN counter = ?3 THEN chosen_by END";
    tx.execute(sql, &[&entry.key, &entry.value, &entry.counter])
}

pub(crate) fn has_unsent(tx: &Tx) -> Result<bool> {
    tx.any("SELECT 1 FROM vault WHERE is_unsent", &[])
}

pub(crate) fn set_unsent(tx: &Tx, key: &Bytes) -> Result<()> {
    tx.execute("UPDATE vault SET is_unsent = 1 WHERE key = ?1", &[key])
}

pub(crate) fn set_all_unsent(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE vault SET is_unsent = 1", &[])
}

/// An entry that has changed since it was uploaded stays unsent.
pub(crate) fn set_sent(tx: &Tx, entry: &VaultEntry) -> Result<()> {
    let sql = "UPDATE vault
               SET is_unsent = 0
               WHERE is_unsent AND key = ?1 AND value = ?2 AND counter = ?3";
    tx.execute(sql, &[&entry.key, &entry.value, &entry.counter])
}

/// Records that an entry had been chosen by the time of any row that is newer than those stored.
pub(crate) fn set_chosen_by_now(tx: &Tx, key: &Bytes) -> Result<()> {
    let sql = "UPDATE vault
               SET chosen_by = (SELECT MIN(COALESCE(MAX(accepted_at), 0), ?2) + 1 FROM messages)
               WHERE key = ?1";
    tx.execute(sql, &[key, &limits::HIGHEST_NUMBER])
}

pub(crate) fn unsent_blocks(tx: &Tx) -> Result<Vec<AccountId>> {
    tx.all("SELECT account FROM unsent_blocks", &[])
}

pub(crate) fn add_unsent_block(tx: &Tx, account: AccountId) -> Result<()> {
    tx.execute(
        "INSERT OR IGNORE INTO unsent_blocks (account) VALUES (?1)",
        &[&account],
    )
}

pub(crate) fn remove_unsent_block(tx: &Tx, account: AccountId) -> Result<()> {
    tx.execute("DELETE FROM unsent_blocks WHERE account = ?1", &[&account])
}
