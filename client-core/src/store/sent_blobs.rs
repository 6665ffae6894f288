//! The `kept_blobs` table: which of the blobs that this device has sent stay in its spool, in case
//! the server loses them.

use heirloom_protocol::{BlobId, ConversationId, MessageId, wire::Body};

use crate::{
    error::Result,
    store::{
        rows::{RowKey, SET_ASIDE_FROM},
        sql::row_struct,
        tx::Tx,
    },
};

pub(crate) fn add(
    tx: &Tx,
    blob: BlobId,
    size: u64,
    conversation: ConversationId,
    message: MessageId,
) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO kept_blobs (blob, size, conversation, message)
               VALUES (?1, ?2, ?3, ?4)";
    tx.execute(sql, &[&blob, &size, &conversation, &message])
}

pub(crate) fn all(tx: &Tx) -> Result<Vec<BlobId>> {
    tx.all("SELECT blob FROM kept_blobs", &[])
}

/// Removes the oldest, until the rest are within both limits.
pub(crate) fn trim(tx: &Tx, most_bytes: u64, most_blobs: usize) -> Result<()> {
    let sql = "DELETE FROM kept_blobs
               WHERE number IN (SELECT number
                   FROM (SELECT number, SUM(size) OVER newer AS bytes,
                   COUNT(*) OVER newer AS blobs FROM kept_blobs
                   WINDOW newer AS (ORDER BY number DESC)) WHERE bytes > ?1 OR blobs > ?2)";
    tx.execute(sql, &[&most_bytes, &most_blobs])
}

pub(crate) fn remove_of_row(tx: &Tx, at: RowKey) -> Result<()> {
    let sql = "DELETE FROM kept_blobs
               WHERE (conversation, message) = (SELECT conversation, id FROM messages
                   WHERE at = ?1)";
    tx.execute(sql, &[&at])
}

pub(crate) fn set_all_unsent(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE kept_blobs SET is_unsent = 1", &[])
}

row_struct! {
    pub(crate) struct SentFile {
        conversation: ConversationId,
        message: MessageId,
        content: Body,
        is_set_aside: bool,
    }
}

/// The files that the server may have lost.
pub(crate) fn unsent(tx: &Tx) -> Result<Vec<SentFile>> {
    let sql = "SELECT DISTINCT k.conversation AS conversation, message, content,
                   m.seq >= ?2 AS is_set_aside
               FROM kept_blobs k CROSS JOIN messages m INDEXED BY messages_by_id
               WHERE k.is_unsent AND m.conversation = k.conversation AND m.id = k.message
                   AND m.author = ?1 AND m.content IS NOT NULL";
    tx.all(sql, &[&tx.me.account, &SET_ASIDE_FROM])
}

pub(crate) fn set_sent(tx: &Tx, file: &SentFile) -> Result<()> {
    let sql = "UPDATE kept_blobs SET is_unsent = 0 WHERE conversation = ?1 AND message = ?2";
    tx.execute(sql, &[&file.conversation, &file.message])
}
