//! Reads the rows of `messages` in order to show them.
//! A row is *in place* unless the server has lost it or it was imported late, and is then ordered by
//! its sequence number. Otherwise it is *displaced*, and is ordered by the time at which it is
//! shown. Merging the two orders is left to `views`.

use std::time::SystemTime;

use heirloom_protocol::{
    AccountId, ConversationId, HolderId, MessageId, Micros,
    wire::{Body, MarkKind},
};

use crate::{
    error::Result,
    model::ProblemKind,
    store::{
        rows::{RowKey, RowKind, first_key_at},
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
        claimed_at: Option<Micros>,
        displaced_at: Option<Micros>,
        content: Option<Body>,
    }
}

impl ShownRow {
    pub(crate) fn shown_at(&self) -> SystemTime {
        let stated = self.claimed_at.or(self.first_at);
        system_time(stated.unwrap_or(self.accepted_at))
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
    let (index, is_wanted) = if query.has_silent {
        (
            "",
            format!("(is_listed OR kind = {})", RowKind::Content as i64),
        )
    } else {
        ("INDEXED BY listed_messages", "is_listed".into())
    };
    let rest = format!(
        "{index} WHERE conversation = ?1 AND seq {beyond} ?2 AND displaced_at IS NULL
             AND {is_wanted}
         ORDER BY seq {order} LIMIT ?3"
    );
    select(
        tx,
        &rest,
        &[&query.conversation, &query.from.seq, &query.limit],
    )
}

/// The displaced rows, nearest first.
pub(crate) fn displaced(tx: &Tx, query: PageQuery) -> Result<Vec<ShownRow>> {
    let beyond = query.comparison();
    let order = query.order();
    let rest = format!(
        "INDEXED BY shown_displaced
         WHERE conversation = ?1 AND displaced_at IS NOT NULL
             AND (displaced_at, seq) {beyond} (?2, ?3)
             AND (is_listed OR (?4 AND kind = ?5))
         ORDER BY displaced_at {order}, seq {order} LIMIT ?6"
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

/// The first listed row that is shown at `time` or later.
pub(crate) fn first_from(
    tx: &Tx,
    conversation: ConversationId,
    time: Micros,
) -> Result<Vec<ShownRow>> {
    let rest = "INDEXED BY messages_by_time
                WHERE at >= ?2 AND conversation = ?1 AND is_listed ORDER BY at LIMIT 1";
    select(tx, rest, &[&conversation, &first_key_at(time)])
}

/// Newest first.
pub(crate) fn starred(tx: &Tx) -> Result<Vec<ShownRow>> {
    let rest = "WHERE (conversation, seq, id) IN (SELECT conversation, seq, id FROM marks
                    WHERE kind = ?1 AND is_set) AND kind = ?2
                ORDER BY at DESC";
    select(tx, rest, &[&MarkKind::Starred, &RowKind::Content])
}

/// The listed rows and the amendments after `after` that one of this account's devices wrote.
pub(crate) fn by_own_device(
    tx: &Tx,
    conversation: ConversationId,
    device: HolderId,
    after: u64,
) -> Result<Vec<ShownRow>> {
    let rest = "WHERE conversation = ?1 AND seq > ?2 AND author = ?3 AND device = ?4
                    AND (is_listed OR kind = ?5)
                ORDER BY seq";
    select(
        tx,
        rest,
        &[
            &conversation,
            &after,
            &tx.me.account,
            &device,
            &RowKind::Amendment,
        ],
    )
}

fn select(tx: &Tx, rest: &str, arguments: Arguments<'_>) -> Result<Vec<ShownRow>> {
    tx.all(
        &format!("SELECT {} FROM messages {rest}", ShownRow::COLUMNS),
        arguments,
    )
}

/// When the row at `seq` is shown, if it is displaced.
pub(crate) fn displaced_at(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Option<Micros>> {
    let sql = "SELECT displaced_at FROM messages WHERE conversation = ?1 AND seq = ?2";
    Ok(tx.one(sql, &[&conversation, &seq])?.flatten())
}

/// When the last row in place at or before `seq` is shown.
pub(crate) fn time_at_or_before(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Option<Micros>> {
    let sql = "SELECT shown_at FROM messages
               WHERE conversation = ?1 AND seq <= ?2 AND displaced_at IS NULL
               ORDER BY seq DESC LIMIT 1";
    tx.one(sql, &[&conversation, &seq])
}

/// When the first row in place at or after `seq` is shown.
pub(crate) fn time_at_or_after(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Option<Micros>> {
    let sql = "SELECT shown_at FROM messages
               WHERE conversation = ?1 AND seq >= ?2 AND displaced_at IS NULL ORDER BY seq LIMIT 1";
    tx.one(sql, &[&conversation, &seq])
}

/// The last row in place below `seq` that is shown by `time`, or 0 if there is none.
pub(crate) fn last_in_place_by(
    tx: &Tx,
    conversation: ConversationId,
    time: Micros,
    seq: u64,
) -> Result<u64> {
    let sql = "SELECT seq FROM messages
               WHERE conversation = ?1 AND seq < ?2 AND displaced_at IS NULL AND shown_at <= ?3
               ORDER BY seq DESC LIMIT 1";
    tx.number(sql, &[&conversation, &seq, &time])
}

/// The time at which the conversation's last listed row is shown.
pub(crate) fn last_listed_at(tx: &Tx, conversation: ConversationId) -> Result<Option<Micros>> {
    last_shown_at(tx, conversation, true)
}

/// The latest time at which the server first took any stored row of the conversation, or 0.
pub(crate) fn newest_time(tx: &Tx, conversation: ConversationId) -> Result<Micros> {
    let sql = "SELECT accepted_at FROM messages
               WHERE conversation = ?1 AND first_at IS NULL ORDER BY seq DESC LIMIT 1";
    let in_place: Option<Micros> = tx.one(sql, &[&conversation])?;
    let sql = "SELECT first_at FROM messages INDEXED BY displaced_messages
               WHERE conversation = ?1 AND first_at IS NOT NULL ORDER BY first_at DESC LIMIT 1";
    let displaced = tx.one(sql, &[&conversation])?;
    Ok(in_place.max(displaced).unwrap_or(0))
}

/// As [`last_listed_at`], with the changes to a group left out.
pub(crate) fn last_message_at(tx: &Tx, conversation: ConversationId) -> Result<Option<Micros>> {
    last_shown_at(tx, conversation, false)
}

fn last_shown_at(tx: &Tx, conversation: ConversationId, has_links: bool) -> Result<Option<Micros>> {
    let in_place = last_in_place_at(tx, conversation, has_links)?;
    let sql = "SELECT displaced_at FROM messages INDEXED BY shown_displaced
               WHERE conversation = ?1 AND displaced_at IS NOT NULL AND is_listed
                   AND (?2 OR NOT is_link)
               ORDER BY displaced_at DESC LIMIT 1";
    let displaced = tx.one(sql, &[&conversation, &has_links])?;
    Ok(in_place.max(displaced))
}

/// The time at which the last listed row in place is shown.
pub(crate) fn last_in_place_at(
    tx: &Tx,
    conversation: ConversationId,
    has_links: bool,
) -> Result<Option<Micros>> {
    let sql = "SELECT shown_at FROM messages INDEXED BY listed_messages
               WHERE conversation = ?1 AND displaced_at IS NULL AND is_listed
                   AND (?2 OR NOT is_link)
               ORDER BY seq DESC LIMIT 1";
    tx.one(sql, &[&conversation, &has_links])
}
