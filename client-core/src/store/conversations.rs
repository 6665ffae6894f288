//! Conversations and their chains: `conversations` and `conversation_links`.

use heirloom_protocol::{
    AccountId, ConversationId, Micros,
    wire::{Row, Signed},
};

use crate::{
    error::Result,
    store::{sql::row_struct, tx::Tx},
};

row_struct! {
    /// `peer` is the other account of a direct conversation.
    pub(crate) struct Heading {
        peer: Option<AccountId>,
        title: Option<String>,
    }
}

row_struct! {
    pub(crate) struct StoredLink {
        seq: u64,
        link: Signed,
    }
}

/// Returns whether the conversation is new to this device.
pub(crate) fn add(tx: &Tx, id: ConversationId, peer: Option<AccountId>) -> Result<bool> {
    tx.changes(
        "INSERT OR IGNORE INTO conversations (id, peer) VALUES (?1, ?2)",
        &[&id, &peer],
    )
}

pub(crate) fn exists(tx: &Tx, id: ConversationId) -> Result<bool> {
    tx.any("SELECT 1 FROM conversations WHERE id = ?1", &[&id])
}

pub(crate) fn heading(tx: &Tx, id: ConversationId) -> Result<Option<Heading>> {
    tx.one(
        "SELECT peer, title FROM conversations WHERE id = ?1",
        &[&id],
    )
}

pub(crate) fn peer(tx: &Tx, id: ConversationId) -> Result<Option<AccountId>> {
    Ok(heading(tx, id)?.and_then(|heading| heading.peer))
}

pub(crate) fn all(tx: &Tx) -> Result<Vec<ConversationId>> {
    tx.all("SELECT id FROM conversations", &[])
}

pub(crate) fn groups(tx: &Tx) -> Result<Vec<ConversationId>> {
    tx.all("SELECT id FROM conversations WHERE peer IS NULL", &[])
}

pub(crate) fn least_active_first(tx: &Tx) -> Result<Vec<ConversationId>> {
    tx.all("SELECT id FROM conversations ORDER BY active_at", &[])
}

/// `None` while the conversation has no row that puts it in the inbox.
pub(crate) fn active_at(tx: &Tx, id: ConversationId) -> Result<Option<Micros>> {
    let sql = "SELECT active_at FROM conversations WHERE id = ?1";
    Ok(tx.one(sql, &[&id])?.flatten())
}

/// The most recently active comes first.
pub(crate) fn inbox(tx: &Tx) -> Result<Vec<ConversationId>> {
    let sql = "SELECT id FROM conversations
               WHERE active_at IS NOT NULL ORDER BY active_at DESC, id";
    tx.all(sql, &[])
}

row_struct! {
    pub(crate) struct Titled {
        id: ConversationId,
        title: String,
    }
}

/// The groups with this folded title, and those whose title is not stored folded.
pub(crate) fn perhaps_titled(tx: &Tx, folded_title: &str) -> Result<Vec<Titled>> {
    tx.all(
        "SELECT id, title FROM conversations WHERE folded_title IN (?1, '')",
        &[&folded_title],
    )
}

pub(crate) fn set_title(
    tx: &Tx,
    id: ConversationId,
    title: &str,
    folded_title: &str,
) -> Result<()> {
    let sql = "UPDATE conversations SET title = ?2, folded_title = ?3 WHERE id = ?1";
    tx.execute(sql, &[&id, &title, &folded_title])
}

/// The sequence number of the newest row that the device knows of, or 0.
pub(crate) fn last_seq(tx: &Tx, id: ConversationId) -> Result<u64> {
    tx.number("SELECT last_seq FROM conversations WHERE id = ?1", &[&id])
}

pub(crate) fn set_last_seq(tx: &Tx, id: ConversationId, seq: u64) -> Result<()> {
    tx.execute(
        "UPDATE conversations SET last_seq = ?2 WHERE id = ?1",
        &[&id, &seq],
    )
}

/// The newest row in which this account has written or reacted, or 0.
pub(crate) fn last_own_seq(tx: &Tx, id: ConversationId) -> Result<u64> {
    let sql = "SELECT last_own_seq FROM conversations WHERE id = ?1";
    Ok(tx.one(sql, &[&id])?.unwrap_or(0))
}

pub(crate) fn raise_last_own_seq(tx: &Tx, id: ConversationId, seq: u64) -> Result<()> {
    let sql = "UPDATE conversations SET last_own_seq = ?2 WHERE id = ?1 AND last_own_seq < ?2";
    tx.execute(sql, &[&id, &seq])
}

/// Puts the conversation in the inbox at this time, unless it is there already.
pub(crate) fn enter_inbox(tx: &Tx, id: ConversationId, at: Micros) -> Result<()> {
    let sql = "UPDATE conversations SET active_at = ?2 WHERE id = ?1 AND active_at IS NULL";
    tx.execute(sql, &[&id, &at])
}

pub(crate) fn set_activity(tx: &Tx, id: ConversationId, at: Micros) -> Result<()> {
    tx.execute(
        "UPDATE conversations SET active_at = ?2 WHERE id = ?1",
        &[&id, &at],
    )
}

/// Every conversation of which the device has a chain, even one that the account was never in.
pub(crate) fn with_links(tx: &Tx) -> Result<Vec<ConversationId>> {
    tx.all(
        "SELECT conversation FROM conversation_links WHERE position = 0",
        &[],
    )
}

/// Gives `visit` each link in order, so that a long chain is never in memory twice.
pub(crate) fn each_link(
    tx: &Tx,
    id: ConversationId,
    mut visit: impl FnMut(StoredLink) -> Result<()>,
) -> Result<()> {
    let sql = "SELECT seq, link FROM conversation_links WHERE conversation = ?1 ORDER BY position";
    tx.each(sql, &[&id], |link| {
        visit(link)?;
        Ok(true)
    })
}

pub(crate) fn add_link(tx: &Tx, id: ConversationId, position: u32, row: &Row) -> Result<()> {
    let sql = "INSERT INTO conversation_links (conversation, position, seq, link)
               VALUES (?1, ?2, ?3, ?4)";
    tx.execute(sql, &[&id, &position, &row.seq, &row.record])
}
