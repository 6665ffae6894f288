//! Accounts and their chains: `accounts`, `account_links`, `lost_account_links`, `changed_names`
//! and `last_seen`.

use heirloom_protocol::{AccountId, HolderId, Micros, wire::Signed};

use crate::{error::Result, store::tx::Tx};

pub(crate) fn all(tx: &Tx) -> Result<Vec<AccountId>> {
    tx.all("SELECT id FROM accounts", &[])
}

/// Returns whether the account is new to this device.
pub(crate) fn add(tx: &Tx, account: AccountId, name: &str) -> Result<bool> {
    tx.changes(
        "INSERT OR IGNORE INTO accounts (id, name) VALUES (?1, ?2)",
        &[&account, &name],
    )
}

pub(crate) fn name(tx: &Tx, account: AccountId) -> Result<Option<String>> {
    tx.one("SELECT name FROM accounts WHERE id = ?1", &[&account])
}

/// The first account that the device met under this name.
pub(crate) fn first_named(tx: &Tx, name: &str) -> Result<Option<AccountId>> {
    let sql = "SELECT id FROM accounts WHERE name = ?1 ORDER BY rowid";
    tx.one(sql, &[&name])
}

pub(crate) fn all_named(tx: &Tx, name: &str) -> Result<Vec<AccountId>> {
    tx.all("SELECT id FROM accounts WHERE name = ?1", &[&name])
}

/// The last account that the device met under this name, other than `account`.
pub(crate) fn newest_namesake(
    tx: &Tx,
    name: &str,
    account: AccountId,
) -> Result<Option<AccountId>> {
    let sql = "SELECT id FROM accounts WHERE name = ?1 AND id != ?2 ORDER BY rowid DESC";
    tx.one(sql, &[&name, &account])
}

pub(crate) fn links(tx: &Tx, account: AccountId) -> Result<Vec<Signed>> {
    let sql = "SELECT link FROM account_links WHERE account = ?1 ORDER BY position";
    tx.all(sql, &[&account])
}

pub(crate) fn add_link(tx: &Tx, account: AccountId, position: u32, link: &Signed) -> Result<()> {
    let sql = "INSERT INTO account_links (account, position, link) VALUES (?1, ?2, ?3)";
    tx.execute(sql, &[&account, &position, link])
}

pub(crate) fn remove_links_from(tx: &Tx, account: AccountId, position: usize) -> Result<()> {
    let sql = "DELETE FROM account_links WHERE account = ?1 AND position >= ?2";
    tx.execute(sql, &[&account, &position])
}

/// Links of all accounts are numbered in the order in which they arrived. This is the highest
/// number.
pub(crate) fn newest_arrival(tx: &Tx) -> Result<Option<i64>> {
    Ok(tx
        .one("SELECT MAX(rowid) FROM account_links", &[])?
        .flatten())
}

/// The number with which one link arrived. See [`newest_arrival`].
pub(crate) fn arrival(tx: &Tx, account: AccountId, position: u32) -> Result<Option<i64>> {
    let sql = "SELECT rowid FROM account_links WHERE account = ?1 AND position = ?2";
    tx.one(sql, &[&account, &position])
}

/// Oldest first.
pub(crate) fn lost_links(tx: &Tx, account: AccountId) -> Result<Vec<Signed>> {
    let sql = "SELECT link FROM lost_account_links WHERE account = ?1 ORDER BY rowid";
    tx.all(sql, &[&account])
}

pub(crate) fn with_lost_links(tx: &Tx) -> Result<Vec<AccountId>> {
    tx.all("SELECT DISTINCT account FROM lost_account_links", &[])
}

pub(crate) fn add_lost_link(tx: &Tx, account: AccountId, link: &Signed) -> Result<()> {
    let sql = "INSERT INTO lost_account_links (account, link) VALUES (?1, ?2)";
    tx.execute(sql, &[&account, link])
}

pub(crate) fn remove_lost_link(tx: &Tx, account: AccountId, link: &Signed) -> Result<()> {
    let sql = "DELETE FROM lost_account_links WHERE account = ?1 AND link = ?2";
    tx.execute(sql, &[&account, link])
}

pub(crate) fn remove_lost_links(tx: &Tx, account: AccountId) -> Result<()> {
    tx.execute(
        "DELETE FROM lost_account_links WHERE account = ?1",
        &[&account],
    )
}

pub(crate) fn is_name_changed(tx: &Tx, name: &str) -> Result<bool> {
    tx.any("SELECT 1 FROM changed_names WHERE name = ?1", &[&name])
}

pub(crate) fn add_changed_name(tx: &Tx, name: &str) -> Result<()> {
    tx.execute(
        "INSERT OR IGNORE INTO changed_names (name) VALUES (?1)",
        &[&name],
    )
}

pub(crate) fn remove_changed_name(tx: &Tx, name: &str) -> Result<()> {
    tx.execute("DELETE FROM changed_names WHERE name = ?1", &[&name])
}

pub(crate) fn last_seen(tx: &Tx, device: HolderId) -> Result<Option<Micros>> {
    tx.one("SELECT at FROM last_seen WHERE device = ?1", &[&device])
}

pub(crate) fn set_last_seen(tx: &Tx, device: HolderId, at: Micros) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO last_seen (device, at) VALUES (?1, ?2)";
    tx.execute(sql, &[&device, &at])
}
