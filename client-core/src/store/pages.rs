//! Reads the rows of `messages` in order to show them.
//!
//! A row is *in place* if the server never lost it, and is then ordered by its sequence number.
//! Otherwise it is *displaced*, and is ordered by the time at which the server first took it.
//! Merging the two orders is left to `views`.

use std::time::SystemTime;

use heirloom_protocol::{
    AccountId, ConversationId, HolderId, MessageId, Micros,
    wire::{Body, MarkKind},
};

use crate::{
    error::Result,
    model::ProblemKind,
    store::{
        rows::{RowKey, RowKind},
        sql::{Arguments, row_struct},
        tx::Tx,
    },
    timestamp::system_time,
};

row_struct! {
    pub(crate) struct ShownRow {
        conversation: ConversationId,
        seq: u64,
        kind: RowKind,
        author: Option<AccountId>,
        device: Option<HolderId>,
        id: MessageId,
        problem: Option<ProblemKind>,
        accepted_at: Micros,
        first_at: Option<Micros>,
        content: Option<Body>,
    }
}

impl ShownRow {
    pub(crate) fn shown_at(&self) -> SystemTime {
        system_time(self.first_at.unwrap_or(self.accepted_at))
    }
}

/// A position in a conversation, in both orders. The row at a position is not read.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    /// Its sequence number among rows in place.
    pub(crate) seq: u64,
    /// Its time among displaced rows.
    pub(crate) time: Micros,
    /// The sequence number that decides among displaced rows of that very time.
    pub(crate) tie: u64,
}

/// Which rows to read, going from a position.
#[derive(Clone, Copy)]
pub(crate) struct PageQuery {
    pub(crate) conversation: ConversationId,
    pub(crate) from: Position,
    pub(crate) goes_back: bool,
    pub(crate) has_silent: bool,
    pub(crate) limit: u64,
}

impl PageQuery {
    fn comparison(&self) -> &'static str {
        if self.goes_back { "<" } else { ">" }
    }

    fn order(&self) -> &'static str {
        if self.goes_back { "DESC" } else { "ASC" }
    }
}

/// The rows in place, nearest first.
pub(crate) fn in_place(tx: &Tx, query: PageQuery) -> Result<Vec<ShownRow>> {
    let beyond = query.comparison();
    let order = query.order();
    let rest = format!(
        "WHERE conversation = ?1 AND seq {beyond} ?2 AND first_at IS NULL
             AND (is_listed OR (?3 AND kind = ?4))
         ORDER BY seq {order} LIMIT ?5"
    );
    select(
        tx,
        &rest,
        &[
            &query.conversation,
            &query.from.seq,
            &query.has_silent,
            &RowKind::Content,
            &query.limit,
        ],
    )
}

/// The displaced rows, nearest first.
pub(crate) fn displaced(tx: &Tx, query: PageQuery) -> Result<Vec<ShownRow>> {
    let beyond = query.comparison();
    let order = query.order();
    let rest = format!(
        "INDEXED BY displaced_messages
         WHERE conversation = ?1 AND first_at IS NOT NULL AND (first_at, seq) {beyond} (?2, ?3)
             AND (is_listed OR (?4 AND kind = ?5))
         ORDER BY first_at {order}, seq {order} LIMIT ?6"
    );
    select(
        tx,
        &rest,
        &[
            &query.conversation,
            &query.from.time,
            &query.from.tie,
            &query.has_silent,
            &RowKind::Content,
            &query.limit,
        ],
    )
}

/// One row, silent or listed, unless it has nothing to show.
pub(crate) fn visible(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<Vec<ShownRow>> {
    let rest = "WHERE conversation = ?1 AND seq = ?2 AND (is_listed OR kind = ?3)";
    select(tx, rest, &[&conversation, &seq, &RowKind::Content])
}

pub(crate) fn by_key(tx: &Tx, at: RowKey) -> Result<Vec<ShownRow>> {
    select(tx, "WHERE at = ?1", &[&at])
}

/// Newest first.
pub(crate) fn starred(tx: &Tx) -> Result<Vec<ShownRow>> {
    let rest = "WHERE (conversation, seq, id) IN (SELECT conversation, seq, id FROM marks
                    WHERE kind = ?1 AND is_set) AND kind = ?2
                ORDER BY at DESC";
    select(tx, rest, &[&MarkKind::Starred, &RowKind::Content])
}

/// The listed rows after `after` that one of this account's devices wrote.
pub(crate) fn by_own_device(
    tx: &Tx,
    conversation: ConversationId,
    device: HolderId,
    after: u64,
) -> Result<Vec<ShownRow>> {
    let rest = "WHERE conversation = ?1 AND seq > ?2 AND author = ?3 AND device = ?4
                    AND is_listed
                ORDER BY seq";
    select(tx, rest, &[&conversation, &after, &tx.me.account, &device])
}

fn select(tx: &Tx, rest: &str, arguments: Arguments<'_>) -> Result<Vec<ShownRow>> {
    tx.all(
        &format!("SELECT {} FROM messages {rest}", ShownRow::COLUMNS),
        arguments,
    )
}

/// When the server took the last row in place at or before `seq`.
pub(crate) fn time_at_or_before(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Option<Micros>> {
    let sql = "SELECT accepted_at FROM messages
               WHERE conversation = ?1 AND seq <= ?2 AND first_at IS NULL
               ORDER BY seq DESC LIMIT 1";
    tx.one(sql, &[&conversation, &seq])
}

/// When the server took the first row in place at or after `seq`.
pub(crate) fn time_at_or_after(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Option<Micros>> {
    let sql = "SELECT accepted_at FROM messages
               WHERE conversation = ?1 AND seq >= ?2 AND first_at IS NULL ORDER BY seq LIMIT 1";
    tx.one(sql, &[&conversation, &seq])
}

/// The last row in place below `seq` that the server took by `time`, or 0 if there is none.
pub(crate) fn last_in_place_by(
    tx: &Tx,
    conversation: ConversationId,
    time: Micros,
    seq: u64,
) -> Result<u64> {
    let sql = "SELECT seq FROM messages
               WHERE conversation = ?1 AND seq < ?2 AND first_at IS NULL AND accepted_at <= ?3
               ORDER BY seq DESC LIMIT 1";
    tx.number(sql, &[&conversation, &seq, &time])
}

/// The time at which the conversation's last listed row is shown.
pub(crate) fn last_listed_at(tx: &Tx, conversation: ConversationId) -> Result<Option<Micros>> {
    let sql = "SELECT accepted_at FROM messages
               WHERE conversation = ?1 AND first_at IS NULL AND is_listed
               ORDER BY seq DESC LIMIT 1";
    let in_place: Option<Micros> = tx.one(sql, &[&conversation])?;
    let sql = "SELECT first_at FROM messages INDEXED BY displaced_messages
               WHERE conversation = ?1 AND first_at IS NOT NULL AND is_listed
               ORDER BY first_at DESC LIMIT 1";
    let displaced = tx.one(sql, &[&conversation])?;
    Ok(in_place.max(displaced))
}
