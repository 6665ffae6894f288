//! The `problems` table: where the server's copy has failed a check.
//!
//! A problem of the account has a conversation id of zeros, and one of a whole conversation has the
//! rows `0..=0`.

use std::ops::RangeInclusive;

use heirloom_protocol::{ConversationId, wire::Range};

use crate::{
    error::Result,
    model::{Problem, ProblemKind},
    store::{rows::RowPlace, sql::row_struct, tx::Tx},
};

row_struct! {
    pub(crate) struct StoredProblem {
        conversation: ConversationId,
        seq: u64,
        through: u64,
        kind: ProblemKind,
    }
}

/// Returns whether the problem is new.
pub(crate) fn add(
    tx: &Tx,
    conversation: ConversationId,
    rows: RangeInclusive<u64>,
    kind: ProblemKind,
) -> Result<bool> {
    let sql = "INSERT OR IGNORE INTO problems (conversation, seq, through, kind)
               VALUES (?1, ?2, ?3, ?4)";
    tx.changes(sql, &[&conversation, rows.start(), rows.end(), &kind])
}

pub(crate) fn all(tx: &Tx) -> Result<Vec<Problem>> {
    let sql = "SELECT conversation, seq, through, kind FROM problems";
    let mut problems = Vec::new();
    for StoredProblem {
        conversation,
        seq,
        through,
        kind,
    } in tx.all(sql, &[])?
    {
        problems.push(Problem {
            kind,
            conversation: (conversation != ConversationId::default()).then_some(conversation),
            rows: (seq > 0).then_some(seq..=through),
        });
    }
    Ok(problems)
}

/// The rows that are worth fetching again, in case the server has them whole by now.
pub(crate) fn refetchable(tx: &Tx) -> Result<Vec<Range>> {
    let sql = "SELECT conversation, seq AS lowest, through AS highest FROM problems
               WHERE seq > 0 AND kind IN (?1, ?2, ?3)";
    tx.all(
        sql,
        &[
            &ProblemKind::Missing,
            &ProblemKind::Altered,
            &ProblemKind::Withheld,
        ],
    )
}

/// The rows of any conversation that lack their key.
pub(crate) fn all_keyless(tx: &Tx) -> Result<Vec<RowPlace>> {
    tx.all(
        "SELECT conversation, seq FROM problems WHERE kind = ?1",
        &[&ProblemKind::NoKey],
    )
}

/// The rows of one conversation that lack their key.
pub(crate) fn keyless(tx: &Tx, conversation: ConversationId) -> Result<Vec<u64>> {
    let sql = "SELECT seq FROM problems WHERE conversation = ?1 AND kind = ?2";
    tx.all(sql, &[&conversation, &ProblemKind::NoKey])
}

/// The last row of a problem that ends by `seq`, or 0.
pub(crate) fn last_through(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<u64> {
    let sql = "SELECT COALESCE(MAX(through), 0) FROM problems
               WHERE conversation = ?1 AND through <= ?2";
    tx.number(sql, &[&conversation, &seq])
}

/// Removes the problem of this kind that begins at `seq`.
pub(crate) fn remove(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
    kind: ProblemKind,
) -> Result<()> {
    let sql = "DELETE FROM problems WHERE conversation = ?1 AND seq = ?2 AND kind = ?3";
    tx.execute(sql, &[&conversation, &seq, &kind])
}

/// Removes the problems of this kind that lie wholly within `range`.
pub(crate) fn remove_within(tx: &Tx, range: &Range, kind: ProblemKind) -> Result<()> {
    let sql = "DELETE FROM problems
               WHERE conversation = ?1 AND kind = ?2 AND seq >= ?3 AND through <= ?4";
    tx.execute(
        sql,
        &[&range.conversation, &kind, &range.lowest, &range.highest],
    )
}
