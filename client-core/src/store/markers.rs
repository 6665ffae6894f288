//! How far members have read: `markers`, and in `read_rows` the single rows that this account read
//! before the server lost them.

use heirloom_protocol::{
    AccountId, ConversationId, Micros,
    wire::{ReadMarker, Signed},
};

use crate::{
    error::Result,
    store::{
        rows::{RowKind, SET_ASIDE_FROM},
        sql::row_struct,
        tx::Tx,
    },
};

row_struct! {
    /// One account's read marker in one conversation. Every row through `seq` is read. So is a row
    /// that was put back, if it is at most `put_back_seq` and is shown by `put_back_until`.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct ReadState {
        seq: u64,
        put_back_seq: u64,
        put_back_until: Micros,
    }
}

impl ReadState {
    /// Only a row that was put back has a `first_at`.
    pub(crate) fn covers(&self, seq: u64, first_at: Option<Micros>) -> bool {
        let is_early = first_at.is_some_and(|at| at <= self.put_back_until);
        seq <= self.seq || (seq <= self.put_back_seq && is_early)
    }
}

pub(crate) fn get(
    tx: &Tx,
    conversation: ConversationId,
    account: AccountId,
) -> Result<Option<ReadState>> {
    let sql = "SELECT seq, put_back_seq, put_back_until FROM markers
               WHERE conversation = ?1 AND account = ?2";
    tx.one(sql, &[&conversation, &account])
}

/// This account's marker, as it was signed.
pub(crate) fn own_signed(tx: &Tx, conversation: ConversationId) -> Result<Option<Signed>> {
    let sql = "SELECT marker FROM markers WHERE conversation = ?1 AND account = ?2";
    tx.one(sql, &[&conversation, &tx.me.account])
}

pub(crate) fn readers(tx: &Tx, conversation: ConversationId) -> Result<Vec<AccountId>> {
    tx.all(
        "SELECT account FROM markers WHERE conversation = ?1",
        &[&conversation],
    )
}

/// Stores a marker, unless the stored one is further on. One that `is_unsent` was made here, and
/// any other came from the server.
pub(crate) fn advance(
    tx: &Tx,
    marker: &ReadMarker,
    signed: &Signed,
    is_unsent: bool,
) -> Result<()> {
    let (seq, put_back_seq, put_back_until) = marker.rank();
    let sql = "INSERT INTO markers (conversation, account, seq, put_back_seq, put_back_until,
                   is_unsent, marker, is_logged)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NOT ?6)
               ON CONFLICT DO UPDATE
               SET seq = ?3, put_back_seq = ?4, put_back_until = ?5, is_unsent = ?6,
                   marker = ?7, is_logged = NOT ?6
               WHERE (seq, put_back_seq, put_back_until) < (?3, ?4, ?5)
                   OR ((seq, put_back_seq, put_back_until) = (?3, ?4, ?5) AND NOT is_logged
                   AND NOT ?6)";
    tx.execute(
        sql,
        &[
            &marker.conversation,
            &marker.account,
            &seq,
            &put_back_seq,
            &put_back_until,
            &is_unsent,
            signed,
        ],
    )
}

pub(crate) fn remove_own(tx: &Tx, conversation: ConversationId) -> Result<()> {
    let sql = "DELETE FROM markers WHERE conversation = ?1 AND account = ?2";
    tx.execute(sql, &[&conversation, &tx.me.account])
}

pub(crate) fn unsent(tx: &Tx) -> Result<Vec<Signed>> {
    tx.all("SELECT marker FROM markers WHERE is_unsent", &[])
}

pub(crate) fn set_sent(tx: &Tx, marker: &Signed) -> Result<()> {
    tx.execute(
        "UPDATE markers SET is_unsent = 0 WHERE is_unsent AND marker = ?1",
        &[marker],
    )
}

pub(crate) fn set_all_unlogged(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE markers SET is_logged = 0", &[])
}

/// Has this account's markers sent again, except those that have come back through the log.
pub(crate) fn resend_unlogged(tx: &Tx) -> Result<()> {
    let sql = "UPDATE markers SET is_unsent = 1 WHERE NOT is_logged AND account = ?1";
    tx.execute(sql, &[&tx.me.account])
}

pub(crate) fn count_unread(tx: &Tx, conversation: ConversationId, read: ReadState) -> Result<u64> {
    let sql = "SELECT COUNT(*) FROM messages INDEXED BY unread_messages
               WHERE conversation = ?1 AND seq > ?2 AND can_be_unread";
    let after_marker = tx.number(sql, &[&conversation, &read.seq])?;
    let sql = "SELECT COUNT(*) FROM messages INDEXED BY displaced_messages
               WHERE conversation = ?1 AND first_at <= ?4 AND seq > ?2 AND seq <= ?3
                   AND can_be_unread";
    let put_back_and_read = tx.number(
        sql,
        &[
            &conversation,
            &read.seq,
            &read.put_back_seq,
            &read.put_back_until,
        ],
    )?;
    Ok(after_marker - put_back_and_read)
}

/// How many of the rows that [`count_unread`] counts are by `author`, from `since` on.
pub(crate) fn count_unread_by(
    tx: &Tx,
    conversation: ConversationId,
    read: ReadState,
    author: AccountId,
    since: Micros,
) -> Result<u64> {
    let sql = "SELECT COUNT(*) FROM messages INDEXED BY unread_messages
               WHERE conversation = ?1 AND seq > ?2 AND can_be_unread AND author = ?5
                   AND (first_at IS NULL OR first_at > ?4 OR seq > ?3)
                   AND COALESCE(first_at, accepted_at) >= ?6";
    tx.number(
        sql,
        &[
            &conversation,
            &read.seq,
            &read.put_back_seq,
            &read.put_back_until,
            &author,
            &since,
        ],
    )
}

/// The first row after `seq` that is unread and was never put back.
pub(crate) fn first_unread_in_place(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Option<u64>> {
    let sql = "SELECT MIN(seq) FROM messages
               WHERE conversation = ?1 AND seq > ?2 AND can_be_unread AND first_at IS NULL
                   AND seq NOT IN (SELECT seq FROM read_rows WHERE conversation = ?1)";
    Ok(tx.one(sql, &[&conversation, &seq])?.flatten())
}

/// The unread rows that a rollback displaced, in the order in which they are shown.
pub(crate) fn unread_displaced(
    tx: &Tx,
    conversation: ConversationId,
    read: ReadState,
) -> Result<Vec<u64>> {
    let sql = "SELECT seq FROM messages INDEXED BY displaced_messages
               WHERE conversation = ?1 AND first_at IS NOT NULL AND can_be_unread
                   AND seq > ?2 AND NOT (seq <= ?3 AND first_at <= ?4)
                   AND seq NOT IN (SELECT seq FROM read_rows WHERE conversation = ?1)
               ORDER BY first_at, seq";
    tx.all(
        sql,
        &[
            &conversation,
            &read.seq,
            &read.put_back_seq,
            &read.put_back_until,
        ],
    )
}

row_struct! {
    /// A row above the marker that may be read although an earlier one is not. It `was_read` if it
    /// is in `read_rows`.
    pub(crate) struct ReadCandidate {
        seq: u64,
        first_at: Option<Micros>,
        can_be_unread: bool,
        was_read: bool,
    }
}

/// The candidates after `seq`, in the order in which they are shown.
pub(crate) fn candidates_after(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Vec<ReadCandidate>> {
    let sql = "SELECT seq, first_at, can_be_unread,
                   seq IN (SELECT seq FROM read_rows WHERE conversation = ?1) AS was_read
               FROM messages
               WHERE conversation = ?1
                   AND seq IN (SELECT seq FROM messages INDEXED BY displaced_messages
                   WHERE conversation = ?1 AND first_at IS NOT NULL UNION SELECT seq
                   FROM read_rows WHERE conversation = ?1) AND seq > ?2 AND seq < ?3
               ORDER BY first_at, seq";
    tx.all(sql, &[&conversation, &seq, &SET_ASIDE_FROM])
}

/// The messages after `after` that this account's marker covers.
pub(crate) fn covered_after(
    tx: &Tx,
    conversation: ConversationId,
    after: u64,
    read: ReadState,
) -> Result<Vec<u64>> {
    let sql = "SELECT seq FROM messages
               WHERE conversation = ?1 AND seq > ?2 AND seq <= MAX(?3, ?4) AND kind = ?6
                   AND (seq <= ?3 OR first_at <= ?5)";
    tx.all(
        sql,
        &[
            &conversation,
            &after,
            &read.seq,
            &read.put_back_seq,
            &read.put_back_until,
            &RowKind::Content,
        ],
    )
}

pub(crate) fn add_read_row(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO read_rows (conversation, seq) VALUES (?1, ?2)";
    tx.execute(sql, &[&conversation, &seq])
}

/// Adds each row that is set aside and is shown by `until`.
pub(crate) fn add_read_rows_set_aside(
    tx: &Tx,
    conversation: ConversationId,
    until: Micros,
) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO read_rows (conversation, seq)
               SELECT conversation, seq FROM messages
               WHERE conversation = ?1 AND seq >= ?2 AND first_at <= ?3";
    tx.execute(sql, &[&conversation, &SET_ASIDE_FROM, &until])
}

pub(crate) fn move_read_row(
    tx: &Tx,
    conversation: ConversationId,
    from: u64,
    to: u64,
) -> Result<()> {
    let sql = "UPDATE OR REPLACE read_rows SET seq = ?3 WHERE conversation = ?1 AND seq = ?2";
    tx.execute(sql, &[&conversation, &from, &to])
}

/// Removes the read rows after `seq` that are not set aside, and returns them.
pub(crate) fn take_read_rows_after(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Vec<u64>> {
    let sql = "DELETE FROM read_rows
               WHERE conversation = ?1 AND seq > ?2 AND seq < ?3
               RETURNING seq";
    tx.all(sql, &[&conversation, &seq, &SET_ASIDE_FROM])
}
