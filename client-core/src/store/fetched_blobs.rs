//! The `fetched_blobs` table: which of the blobs that this device has fetched stay in its cache.

use heirloom_protocol::{BlobId, ConversationId, MessageId};

use crate::{
    error::Result,
    store::{rows::RowKey, state, tx::Tx},
};

pub(crate) struct FetchedBlob {
    pub(crate) id: BlobId,
    pub(crate) size: u64,
    pub(crate) is_thumbnail: bool,
    pub(crate) conversation: ConversationId,
    pub(crate) message: MessageId,
}

/// How much the cache holds of thumbnails, or of files.
pub(crate) struct Room {
    pub(crate) bytes: u64,
    pub(crate) blobs: usize,
}

/// Adds a blob, and removes the oldest of its kind until the rest fit in `room`.
pub(crate) fn add(tx: &Tx, blob: &FetchedBlob, room: &Room) -> Result<()> {
    let sql =
        "INSERT OR REPLACE INTO fetched_blobs (blob, size, is_thumbnail, conversation, message)
               VALUES (?1, ?2, ?3, ?4, ?5)";
    tx.execute(
        sql,
        &[
            &blob.id,
            &blob.size,
            &blob.is_thumbnail,
            &blob.conversation,
            &blob.message,
        ],
    )?;
    let sql = "DELETE FROM fetched_blobs
               WHERE number IN (SELECT number
                   FROM (SELECT number, SUM(size) OVER newer AS bytes, COUNT(*) OVER newer AS blobs
                       FROM fetched_blobs WHERE is_thumbnail = ?1
                       WINDOW newer AS (ORDER BY number DESC))
                   WHERE bytes > ?2 OR blobs > ?3)";
    if tx.changes(sql, &[&blob.is_thumbnail, &room.bytes, &room.blobs])? {
        ask_for_sweep(tx)?;
    }
    Ok(())
}

pub(crate) fn all(tx: &Tx) -> Result<Vec<BlobId>> {
    tx.all("SELECT blob FROM fetched_blobs", &[])
}

pub(crate) fn remove_of_row(tx: &Tx, at: RowKey) -> Result<()> {
    let sql = "DELETE FROM fetched_blobs
               WHERE (conversation, message) = (SELECT conversation, id FROM messages WHERE at = ?1)";
    if tx.changes(sql, &[&at])? {
        ask_for_sweep(tx)?;
    }
    Ok(())
}

fn ask_for_sweep(tx: &Tx) -> Result<()> {
    let asked = tx.get(state::CACHE_SWEEPS_ASKED)?.unwrap_or(0);
    tx.set(state::CACHE_SWEEPS_ASKED, &(asked + 1))
}
