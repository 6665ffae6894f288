//! Sets aside the links and rows that the server has lost, and reads them again to put them back.
//!
//! Each has a *place* from [`SET_ASIDE_FROM`] on, which orders links and rows together. A row's
//! place is its `seq` in `messages`, and links move to `lost_links`.

use bytes::Bytes;
use heirloom_protocol::{AccountId, ConversationId, MessageId, Micros, wire::Signed};

use crate::{
    error::Result,
    model::ProblemKind,
    store::{
        rows::{RowKey, SET_ASIDE_FROM},
        sql::row_struct,
        tx::Tx,
    },
};

row_struct! {
    /// `seq` is the sequence number that the link had, and `shared` the last row that the server
    /// still had then.
    pub(crate) struct LostLink {
        place: u64,
        seq: u64,
        shared: u64,
        link: Signed,
    }
}

row_struct! {
    pub(crate) struct LostRow {
        seq: u64,
        author: AccountId,
        id: MessageId,
        record: Signed,
        body: Option<Bytes>,
        first_at: Option<Micros>,
    }
}

/// Whether the device has a link or a verified row after `shared`. With `counts_unverified`, any
/// row counts.
pub(crate) fn has_more_than(
    tx: &Tx,
    id: ConversationId,
    shared: u64,
    counts_unverified: bool,
) -> Result<bool> {
    let sql = "SELECT 1 FROM conversation_links
               WHERE conversation = ?1 AND seq > ?2
               UNION ALL SELECT 1 FROM messages
               WHERE conversation = ?1 AND seq > ?2 AND seq < ?3 AND (author IS NOT NULL OR ?4)";
    tx.any(sql, &[&id, &shared, &SET_ASIDE_FROM, &counts_unverified])
}

/// What to add to sequence numbers, so that their places follow all that is set aside already.
pub(crate) fn next_shift(tx: &Tx, id: ConversationId) -> Result<u64> {
    let sql = "SELECT COALESCE(MAX(seq), 0) FROM messages WHERE conversation = ?1";
    let last_row = tx.number(sql, &[&id])?;
    let sql = "SELECT COALESCE(MAX(place), 0) FROM lost_links WHERE conversation = ?1";
    let last_link = tx.number(sql, &[&id])?;
    Ok(SET_ASIDE_FROM.max(last_row).max(last_link))
}

pub(crate) fn move_links(tx: &Tx, id: ConversationId, shared: u64, shift: u64) -> Result<()> {
    let sql = "INSERT INTO lost_links (conversation, place, seq, shared, link)
               SELECT conversation, seq + ?3, seq, ?2, link FROM conversation_links
               WHERE conversation = ?1 AND seq > ?2";
    tx.execute(sql, &[&id, &shared, &shift])?;
    let sql = "DELETE FROM conversation_links WHERE conversation = ?1 AND seq > ?2";
    tx.execute(sql, &[&id, &shared])
}

/// Drops the rows after `shared` that are never put back as messages: links, and rows that did not
/// count.
pub(crate) fn drop_other_rows(tx: &Tx, id: ConversationId, shared: u64) -> Result<()> {
    let sql = "DELETE FROM messages
               WHERE conversation = ?1 AND seq > ?2 AND seq < ?3
                   AND (is_link OR author IS NULL OR problem IS ?4 OR problem IS ?5)";
    tx.execute(
        sql,
        &[
            &id,
            &shared,
            &SET_ASIDE_FROM,
            &ProblemKind::Replayed,
            &ProblemKind::Misplaced,
        ],
    )
}

/// Moves the rows after `shared` with their marks, and drops the marks that have no row.
pub(crate) fn move_rows(tx: &Tx, id: ConversationId, shared: u64, shift: u64) -> Result<()> {
    let sql = "DELETE FROM marks
               WHERE conversation = ?1 AND seq > ?2 AND seq < ?3
                   AND NOT EXISTS (SELECT 1 FROM messages m
                   WHERE (m.conversation, m.seq, m.id) = (?1, marks.seq, marks.id))";
    tx.execute(sql, &[&id, &shared, &SET_ASIDE_FROM])?;
    let sql = "UPDATE marks
               SET seq = seq + ?4, is_unsent = 0
               WHERE conversation = ?1 AND seq > ?2 AND seq < ?3";
    tx.execute(sql, &[&id, &shared, &SET_ASIDE_FROM, &shift])?;
    let sql = "UPDATE messages
               SET seq = seq + ?4, can_be_unread = 0, epoch_position = NULL, checkpoint = NULL,
                   first_at = COALESCE(first_at, accepted_at)
               WHERE conversation = ?1 AND seq > ?2 AND seq < ?3";
    tx.execute(sql, &[&id, &shared, &SET_ASIDE_FROM, &shift])
}

/// Forgets everything else that names a sequence number after `shared`, since those now belong to
/// other rows.
pub(crate) fn forget_seqs_after(tx: &Tx, id: ConversationId, shared: u64) -> Result<()> {
    for sql in [
        "DELETE FROM gaps WHERE conversation = ?1 AND lowest > ?2",
        "DELETE FROM problems WHERE conversation = ?1 AND through > ?2",
        "DELETE FROM checkpoints WHERE conversation = ?1 AND stated_in > ?2",
        "DELETE FROM markers WHERE conversation = ?1 AND MAX(seq, put_back_seq) > ?2",
        "UPDATE vouches SET through = MIN(through, ?2) WHERE conversation = ?1",
        "UPDATE conversations SET last_seq = MIN(last_seq, ?2) WHERE id = ?1",
        "UPDATE conversations SET last_own_seq = MIN(last_own_seq, ?2) WHERE id = ?1",
    ] {
        tx.execute(sql, &[&id, &shared])?;
    }
    Ok(())
}

/// In every conversation, forgets the rows after the newest stored one, which the device had only
/// heard of.
pub(crate) fn forget_unfetched_rows(tx: &Tx) -> Result<()> {
    let sql = "UPDATE conversations
               SET last_seq = (SELECT COALESCE(MAX(seq),
                   0) FROM messages WHERE conversation = conversations.id AND seq < ?1)";
    tx.execute(sql, &[&SET_ASIDE_FROM])?;
    let sql = "DELETE FROM gaps
               WHERE lowest > (SELECT last_seq FROM conversations WHERE id = conversation)";
    tx.execute(sql, &[])?;
    let sql = "DELETE FROM problems
               WHERE through > (SELECT last_seq FROM conversations WHERE id = conversation)";
    tx.execute(sql, &[])
}

/// In the order of their places.
pub(crate) fn links(tx: &Tx, id: ConversationId) -> Result<Vec<LostLink>> {
    links_after(tx, id, 0, usize::MAX)
}

pub(crate) fn links_after(
    tx: &Tx,
    id: ConversationId,
    place: u64,
    limit: usize,
) -> Result<Vec<LostLink>> {
    let sql = "SELECT place, seq, shared, link FROM lost_links
               WHERE conversation = ?1 AND place > ?2 ORDER BY place LIMIT ?3";
    tx.all(sql, &[&id, &place, &limit])
}

pub(crate) fn count_links(tx: &Tx, id: ConversationId) -> Result<u64> {
    tx.number(
        "SELECT COUNT(*) FROM lost_links WHERE conversation = ?1",
        &[&id],
    )
}

pub(crate) fn remove_link(tx: &Tx, id: ConversationId, place: u64) -> Result<()> {
    tx.execute(
        "DELETE FROM lost_links WHERE conversation = ?1 AND place = ?2",
        &[&id, &place],
    )
}

pub(crate) fn has_rows(tx: &Tx, id: ConversationId) -> Result<bool> {
    has_rows_between(tx, id, SET_ASIDE_FROM - 1, u64::MAX)
}

/// Both places are left out.
pub(crate) fn has_rows_between(
    tx: &Tx,
    id: ConversationId,
    after: u64,
    before: u64,
) -> Result<bool> {
    let sql = "SELECT 1 FROM messages WHERE conversation = ?1 AND seq > ?2 AND seq < ?3";
    tx.any(sql, &[&id, &after, &before])
}

/// Gives `visit` the rows between two places, both left out, for as long as it returns true.
pub(crate) fn each_row_between(
    tx: &Tx,
    id: ConversationId,
    after: u64,
    before: u64,
    visit: impl FnMut(LostRow) -> Result<bool>,
) -> Result<()> {
    let sql = "SELECT seq, author, id, record, body, first_at FROM messages
               WHERE conversation = ?1 AND seq > ?2 AND seq < ?3 ORDER BY seq";
    tx.each(sql, &[&id, &after.max(SET_ASIDE_FROM), &before], visit)
}

/// The listed rows that are set aside and lack their key.
pub(crate) fn keyless_rows(tx: &Tx, id: ConversationId) -> Result<Vec<RowKey>> {
    let sql = "SELECT at FROM messages
               WHERE conversation = ?1 AND seq >= ?2 AND problem = ?3 AND is_listed";
    tx.all(sql, &[&id, &SET_ASIDE_FROM, &ProblemKind::NoKey])
}
