//! This account's `marks` on messages, and the `undeletions` that cancel a removed device's marks.

use heirloom_protocol::{
    ConversationId, MessageId,
    wire::{Mark, MarkKind, Signed, Undeletion},
};

use crate::{
    error::Result,
    store::{rows::SET_ASIDE_FROM, sql::row_struct, tx::Tx},
};

row_struct! {
    /// `seq` is where the marked row is now. After a rollback the signed `mark` may still name
    /// another.
    pub(crate) struct StoredMark {
        conversation: ConversationId,
        seq: u64,
        id: MessageId,
        is_set: bool,
        counter: u64,
        mark: Signed,
    }
}

pub(crate) fn get(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
    kind: MarkKind,
) -> Result<Option<StoredMark>> {
    let sql = "SELECT conversation, seq, id, is_set, counter, mark FROM marks
               WHERE conversation = ?1 AND seq = ?2 AND kind = ?3";
    tx.one(sql, &[&conversation, &seq, &kind])
}

pub(crate) fn of_kind(tx: &Tx, kind: MarkKind) -> Result<Vec<StoredMark>> {
    let sql = "SELECT conversation, seq, id, is_set, counter, mark FROM marks WHERE kind = ?1";
    tx.all(sql, &[&kind])
}

/// The marks by which one conversation was cleared.
pub(crate) fn clearings(tx: &Tx, conversation: ConversationId) -> Result<Vec<StoredMark>> {
    let sql = "SELECT conversation, seq, id, is_set, counter, mark FROM marks
               WHERE conversation = ?1 AND kind = ?2";
    tx.all(sql, &[&conversation, &MarkKind::Cleared])
}

pub(crate) fn has_any(tx: &Tx, conversation: ConversationId) -> Result<bool> {
    tx.any(
        "SELECT 1 FROM marks WHERE conversation = ?1",
        &[&conversation],
    )
}

/// Stores a mark, unless the stored one has a higher counter. One that `is_unsent` was made here,
/// and any other came from the server.
///
/// The server keeps the first of two marks with one counter, so a tie goes to what comes from it.
pub(crate) fn set(tx: &Tx, mark: &Mark, signed: &Signed, is_unsent: bool) -> Result<()> {
    let sql = "INSERT INTO marks (conversation, seq, kind, id, is_set, counter, is_unsent,
                   mark, is_logged)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, NOT ?7)
               ON CONFLICT DO UPDATE
               SET id = ?4, is_set = ?5, counter = ?6, is_unsent = ?7, mark = ?8,
                   is_logged = NOT ?7
               WHERE counter <= ?6";
    tx.execute(
        sql,
        &[
            &mark.conversation,
            &mark.target.seq,
            &mark.kind,
            &mark.target.id,
            &mark.set,
            &mark.counter,
            &is_unsent,
            signed,
        ],
    )
}

pub(crate) fn remove(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
    kind: MarkKind,
) -> Result<()> {
    let sql = "DELETE FROM marks WHERE conversation = ?1 AND seq = ?2 AND kind = ?3";
    tx.execute(sql, &[&conversation, &seq, &kind])
}

/// Removes a row's marks, and returns them.
pub(crate) fn take(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<Vec<Signed>> {
    let sql = "DELETE FROM marks WHERE conversation = ?1 AND seq = ?2 RETURNING mark";
    tx.all(sql, &[&conversation, &seq])
}

pub(crate) fn unsent(tx: &Tx) -> Result<Vec<Signed>> {
    tx.all("SELECT mark FROM marks WHERE is_unsent", &[])
}

pub(crate) fn set_sent(tx: &Tx, mark: &Signed) -> Result<()> {
    tx.execute(
        "UPDATE marks SET is_unsent = 0 WHERE is_unsent AND mark = ?1",
        &[mark],
    )
}

pub(crate) fn set_all_unlogged(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE marks SET is_logged = 0", &[])
}

/// Has the marks sent again, except those that have come back through the log, and those whose row
/// is set aside.
pub(crate) fn resend_unlogged(tx: &Tx) -> Result<()> {
    tx.execute(
        "UPDATE marks SET is_unsent = 1 WHERE NOT is_logged AND seq < ?1",
        &[&SET_ASIDE_FROM],
    )
}

/// Returns false if an undeletion for the same device reaches at least as far back.
pub(crate) fn set_undeletion(
    tx: &Tx,
    undeletion: &Undeletion,
    signed: &Signed,
    is_unsent: bool,
) -> Result<bool> {
    let sql = "INSERT INTO undeletions (removed, since, undeletion, is_unsent)
               VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE
               SET since = ?2, undeletion = ?3, is_unsent = ?4
               WHERE since > ?2";
    tx.changes(
        sql,
        &[&undeletion.removed, &undeletion.since, signed, &is_unsent],
    )
}

pub(crate) fn has_undeletion(tx: &Tx, undeletion: &Signed) -> Result<bool> {
    tx.any(
        "SELECT 1 FROM undeletions WHERE undeletion = ?1",
        &[undeletion],
    )
}

/// The undeletions for the device that signed a mark, and for the one that first made it.
pub(crate) fn undeletions_for(tx: &Tx, mark: &Mark) -> Result<Vec<Signed>> {
    let sql = "SELECT undeletion FROM undeletions WHERE removed IN (?1, ?2)";
    tx.all(sql, &[&mark.device, &mark.first_by])
}

pub(crate) fn unsent_undeletions(tx: &Tx) -> Result<Vec<Signed>> {
    tx.all("SELECT undeletion FROM undeletions WHERE is_unsent", &[])
}

pub(crate) fn set_undeletion_sent(tx: &Tx, undeletion: &Signed) -> Result<()> {
    tx.execute(
        "UPDATE undeletions SET is_unsent = 0 WHERE undeletion = ?1",
        &[undeletion],
    )
}

pub(crate) fn resend_undeletions(tx: &Tx) -> Result<()> {
    tx.execute("UPDATE undeletions SET is_unsent = 1", &[])
}
