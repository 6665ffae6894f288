//! The imported rows of `messages`, which are those that have a `claimed_at`.

use std::ops::RangeInclusive;

use heirloom_protocol::{ConversationId, Micros, wire::Body};

use crate::{
    error::Result,
    store::{rows::RowKey, tx::Tx},
};

/// What the newest imported messages of a chat say.
pub(crate) fn newest(tx: &Tx, conversation: ConversationId, limit: usize) -> Result<Vec<Body>> {
    let sql = "SELECT content FROM messages INDEXED BY imported_messages
               WHERE conversation = ?1 AND claimed_at > 0 AND content IS NOT NULL
               ORDER BY claimed_at DESC LIMIT ?2";
    tx.all(sql, &[&conversation, &limit])
}

/// From the time of a chat's first imported message to that of its last.
pub(crate) fn times(tx: &Tx, conversation: ConversationId) -> Result<RangeInclusive<Micros>> {
    let end = |order: &str| -> Result<Micros> {
        let sql = format!(
            "SELECT claimed_at FROM messages INDEXED BY imported_messages
             WHERE conversation = ?1 AND claimed_at > 0 ORDER BY claimed_at {order} LIMIT 1"
        );
        Ok(tx.one(&sql, &[&conversation])?.unwrap_or(0))
    };
    Ok(end("ASC")?..=end("DESC")?)
}

/// Takes a row out of the timeline, and keeps it for the replies that name it.
pub(crate) fn unlist(tx: &Tx, at: RowKey) -> Result<()> {
    tx.execute("UPDATE messages SET is_listed = 0 WHERE at = ?1", &[&at])
}

/// Puts the link that founded an imported chat before all its messages, and out of sight.
pub(crate) fn hide_first_link(tx: &Tx, conversation: ConversationId) -> Result<()> {
    let sql = "UPDATE messages SET is_listed = 0, claimed_at = 0
               WHERE conversation = ?1 AND seq = 1 AND is_link";
    tx.execute(sql, &[&conversation])
}
