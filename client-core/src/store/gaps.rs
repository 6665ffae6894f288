//! The `gaps` table: ranges of rows that this account may read and this device lacks. Ranges never
//! overlap.

use std::ops::RangeInclusive;

use heirloom_protocol::{ConversationId, wire::Range};

use crate::{
    error::Result,
    store::{sql::from_row, tx::Tx},
};

from_row!(Range {
    conversation,
    lowest,
    highest
});

pub(crate) fn add(tx: &Tx, conversation: ConversationId, rows: RangeInclusive<u64>) -> Result<()> {
    let sql = "INSERT INTO gaps (conversation, lowest, highest) VALUES (?1, ?2, ?3)";
    tx.execute(sql, &[&conversation, rows.start(), rows.end()])
}

/// Removes every gap that overlaps `rows`, whole, and returns them.
pub(crate) fn take_overlapping(
    tx: &Tx,
    conversation: ConversationId,
    rows: &RangeInclusive<u64>,
) -> Result<Vec<Range>> {
    let sql = "DELETE FROM gaps
               WHERE conversation = ?1 AND highest >= ?2 AND lowest <= ?3
               RETURNING conversation, lowest, highest";
    tx.all(sql, &[&conversation, rows.start(), rows.end()])
}

/// The gaps of one conversation or of all: the most recently active conversation first, and its
/// newest gap first.
pub(crate) fn most_wanted_first(tx: &Tx, only: Option<ConversationId>) -> Result<Vec<Range>> {
    let sql = "SELECT conversation, lowest, highest
               FROM gaps JOIN conversations ON id = conversation
               WHERE id = COALESCE(?1, id) ORDER BY active_at DESC, id, lowest DESC";
    tx.all(sql, &[&only])
}

/// Whether one conversation, or any, has a gap.
pub(crate) fn has_any(tx: &Tx, only: Option<ConversationId>) -> Result<bool> {
    tx.any(
        "SELECT 1 FROM gaps WHERE conversation = COALESCE(?1, conversation)",
        &[&only],
    )
}

pub(crate) fn contains(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<bool> {
    let sql = "SELECT 1 FROM gaps WHERE conversation = ?1 AND ?2 BETWEEN lowest AND highest";
    tx.any(sql, &[&conversation, &seq])
}

/// The oldest gap that reaches between two sequence numbers, both left out.
pub(crate) fn oldest_between(
    tx: &Tx,
    conversation: ConversationId,
    after: u64,
    before: u64,
) -> Result<Option<Range>> {
    let sql = "SELECT conversation, lowest, highest FROM gaps
               WHERE conversation = ?1 AND highest > ?2 AND lowest < ?3 ORDER BY lowest LIMIT 1";
    tx.one(sql, &[&conversation, &after, &before])
}

/// The newest gap that reaches between two sequence numbers, both left out.
pub(crate) fn newest_between(
    tx: &Tx,
    conversation: ConversationId,
    after: u64,
    before: u64,
) -> Result<Option<Range>> {
    let sql = "SELECT conversation, lowest, highest FROM gaps
               WHERE conversation = ?1 AND highest > ?2 AND lowest < ?3
               ORDER BY lowest DESC LIMIT 1";
    tx.one(sql, &[&conversation, &after, &before])
}

/// The end of the last gap that lies wholly before `seq`, or 0.
pub(crate) fn last_lacking_before(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<u64> {
    let sql = "SELECT COALESCE(MAX(highest), 0) FROM gaps WHERE conversation = ?1 AND highest < ?2";
    tx.number(sql, &[&conversation, &seq])
}
