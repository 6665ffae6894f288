//! The `messages` table, which has a conversation's links as well as its messages: storing one row,
//! finding it, and erasing it.
//!
//! Reading rows in order to show them is left to `pages`, and moving them after a rollback to
//! `set_aside`.

use std::ops::RangeInclusive;

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, HolderId, MessageId, Micros,
    wire::{Body, Row, SeenRow, Signed},
};
use prost::Message as _;
use rusqlite::types::{ToSqlOutput, ValueRef};

use crate::{
    error::{Error, Result},
    model::ProblemKind,
    store::{
        amendments::{self, Amends, Subject},
        sql::{Argument, Column, from_row, row_struct},
        tx::Tx,
    },
    timestamp::LATEST,
};

/// A row that the server has lost is set aside at a sequence number from here on, so that it is
/// still shown and searched until it is back.
pub(crate) const SET_ASIDE_FROM: u64 = 1 << 52;

/// How many rows can share one microsecond of acceptance before they spill into the next.
const SLOTS: i64 = 1024;

/// Identifies a stored row, and orders rows by time across conversations. It is the `at` column.
pub(crate) type RowKey = i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowKind {
    /// A message with something to show.
    Content = 0,
    Link = 1,
    /// A message that was deleted for everyone.
    Deleted = 2,
    Unreadable = 3,
    /// It has nothing to show. It is a deletion, a vouch, an amendment that does not count, or a
    /// row that was deleted for this account or written for others.
    Hidden = 4,
    /// An edit, a reaction, a profile or a group's picture. It shows only in what it amends.
    Amendment = amendments::KIND as isize,
}

impl RowKind {
    /// Whether such a row has an opened body, which a deletion would erase.
    pub(crate) fn has_content(self) -> bool {
        matches!(self, Self::Content | Self::Amendment)
    }
}

impl Argument for RowKind {
    fn value(&self) -> ToSqlOutput<'_> {
        (*self as i64).into()
    }
}

impl Column for RowKind {
    fn read(value: ValueRef<'_>) -> Option<Self> {
        let number = i64::read(value)?;
        [
            Self::Content,
            Self::Link,
            Self::Deleted,
            Self::Unreadable,
            Self::Hidden,
            Self::Amendment,
        ]
        .into_iter()
        .find(|kind| *kind as i64 == number)
    }
}

row_struct! {
    /// What the device concluded about a row. A row has an `author` only if its signature held. It
    /// has a `first_at` if the server lost it at some time, and is then shown at that time.
    pub(crate) struct RowFacts {
        at: RowKey,
        seq: u64,
        kind: RowKind,
        is_listed: bool,
        can_be_unread: bool,
        author: Option<AccountId>,
        id: MessageId,
        problem: Option<ProblemKind>,
        accepted_at: Micros,
        first_at: Option<Micros>,
        hash_before: Hash,
        hash_after: Hash,
        mentions_me: bool,
        amends: Option<Subject>,
    }
}

impl RowFacts {
    /// When the server first took the row.
    pub(crate) fn taken_at(&self) -> Micros {
        self.first_at.unwrap_or(self.accepted_at)
    }

    /// Whether an app can be shown the row: it is listed, or is a silent message.
    pub(crate) fn is_visible(&self) -> bool {
        self.is_listed || self.kind == RowKind::Content
    }

    pub(crate) fn is_replay(&self) -> bool {
        self.problem == Some(ProblemKind::Replayed)
    }
}

row_struct! {
    /// A row's signed record, its sealed `body`, and the `content` that the body opened to.
    pub(crate) struct RowPayload {
        is_link: bool,
        record: Signed,
        body: Option<Bytes>,
        content: Option<Body>,
    }
}

row_struct! {
    #[derive(Clone, Copy)]
    pub(crate) struct RowPlace {
        conversation: ConversationId,
        seq: u64,
    }
}

/// A row that is about to be stored, with what the device concluded about it.
pub(crate) struct NewRow<'a> {
    pub(crate) conversation: ConversationId,
    pub(crate) sent: &'a Row,
    pub(crate) hash_after: Hash,
    pub(crate) kind: RowKind,
    pub(crate) is_listed: bool,
    pub(crate) can_be_unread: bool,
    pub(crate) author: Option<AccountId>,
    pub(crate) device: Option<HolderId>,
    pub(crate) id: MessageId,
    pub(crate) epoch_position: Option<u32>,
    /// The sequence number that the row's checkpoint names.
    pub(crate) checkpoint: Option<u64>,
    pub(crate) problem: Option<ProblemKind>,
    pub(crate) first_at: Option<Micros>,
    pub(crate) content: Option<&'a Body>,
    /// Whether the sealed body is stored too, so that the row can be opened later or put back.
    pub(crate) stores_body: bool,
    pub(crate) amends: Option<Amends>,
    pub(crate) mentions_me: bool,
    /// The time at which an imported row is shown.
    pub(crate) claimed_at: Option<Micros>,
    /// Whether an imported row is ordered by that time, and not by its sequence number.
    pub(crate) is_late: bool,
}

impl NewRow<'_> {
    /// The time at which the row is shown.
    pub(crate) fn shown_at(&self) -> Micros {
        self.claimed_at.unwrap_or(self.taken_at())
    }

    /// When the server first took the row.
    pub(crate) fn taken_at(&self) -> Micros {
        self.first_at
            .unwrap_or(self.sent.accepted_at)
            .clamp(0, LATEST)
    }
}

pub(crate) fn insert(tx: &Tx, row: &NewRow) -> Result<RowKey> {
    let body = row.sent.body.clone().filter(|_| row.stores_body);
    let content = row.content.map(|content| content.encode_to_vec());
    let subject = row.amends.map(|amends| amends.subject);
    let revision = row.amends.map(|amends| amends.revision);
    // Each conversation tries a slot of its own first, which is nearly always free.
    let mut at = row.shown_at() * SLOTS + i64::from(row.conversation.as_ref()[0]);
    loop {
        let columns: &[(&str, &dyn Argument)] = &[
            ("at", &at),
            ("conversation", &row.conversation),
            ("seq", &row.sent.seq),
            ("kind", &row.kind),
            ("is_listed", &row.is_listed),
            ("can_be_unread", &row.can_be_unread),
            ("author", &row.author),
            ("device", &row.device),
            ("id", &row.id),
            ("epoch_position", &row.epoch_position),
            ("checkpoint", &row.checkpoint),
            ("problem", &row.problem),
            ("first_at", &row.first_at),
            ("claimed_at", &row.claimed_at),
            ("is_late", &row.is_late),
            ("accepted_at", &row.sent.accepted_at),
            ("hash_before", &row.sent.hash_before),
            ("hash_after", &row.hash_after),
            ("content", &content),
            ("is_link", &row.sent.is_link),
            ("record", &row.sent.record),
            ("body", &body),
            ("amends", &subject),
            ("revision", &revision),
            ("mentions_me", &row.mentions_me),
        ];
        if tx.insert("messages", columns, "ON CONFLICT (at) DO NOTHING")? {
            return Ok(at);
        }
        at = free_slot(tx, row.shown_at())?;
    }
}

/// The lowest key of a row that is shown at `time`.
pub(crate) fn first_key_at(time: Micros) -> RowKey {
    time.clamp(0, LATEST) * SLOTS
}

fn free_slot(tx: &Tx, time: Micros) -> Result<RowKey> {
    let sql = "SELECT at FROM messages WHERE at BETWEEN ?1 AND ?2 ORDER BY at DESC LIMIT 1";
    let mut first = time * SLOTS;
    loop {
        let last = first + SLOTS - 1;
        match tx.one::<RowKey>(sql, &[&first, &last])? {
            None => return Ok(first),
            Some(taken) if taken < last => return Ok(taken + 1),
            Some(_) => first += SLOTS,
        }
    }
}

pub(crate) fn get(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<Option<RowFacts>> {
    let sql = format!(
        "SELECT {} FROM messages WHERE conversation = ?1 AND seq = ?2",
        RowFacts::COLUMNS
    );
    tx.one(&sql, &[&conversation, &seq])
}

/// The rows that hold one author's message, in the order in which they were stored. There is more
/// than one only after a replay or a rollback.
pub(crate) fn with_id(
    tx: &Tx,
    conversation: ConversationId,
    author: Option<AccountId>,
    id: MessageId,
) -> Result<Vec<RowFacts>> {
    let sql = format!(
        "SELECT {} FROM messages INDEXED BY messages_by_id
         WHERE conversation = ?1 AND id = ?2 AND author IS ?3",
        RowFacts::COLUMNS
    );
    tx.all(&sql, &[&conversation, &id, &author])
}

/// The rows from sequence number `from` on that an epoch before `epoch_position` sealed.
pub(crate) fn of_earlier_epochs(
    tx: &Tx,
    conversation: ConversationId,
    from: u64,
    epoch_position: u32,
) -> Result<Vec<RowFacts>> {
    let sql = format!(
        "SELECT {} FROM messages WHERE conversation = ?1 AND seq >= ?2 AND epoch_position < ?3",
        RowFacts::COLUMNS
    );
    tx.all(&sql, &[&conversation, &from, &epoch_position])
}

pub(crate) fn payload(tx: &Tx, at: RowKey) -> Result<RowPayload> {
    let sql = "SELECT is_link, record, body, content FROM messages WHERE at = ?1";
    tx.one(sql, &[&at])?
        .ok_or_else(|| Error::damaged("a row is gone"))
}

/// The sequence numbers in `range` that have a row, in order.
pub(crate) fn seqs_in(
    tx: &Tx,
    conversation: ConversationId,
    range: RangeInclusive<u64>,
) -> Result<Vec<u64>> {
    let sql = "SELECT seq FROM messages
               WHERE conversation = ?1 AND seq BETWEEN ?2 AND ?3 ORDER BY seq";
    tx.all(sql, &[&conversation, range.start(), range.end()])
}

pub(crate) fn count(tx: &Tx) -> Result<u64> {
    tx.number("SELECT COUNT(*) FROM messages", &[])
}

pub(crate) fn has_any(tx: &Tx) -> Result<bool> {
    tx.any("SELECT 1 FROM messages", &[])
}

/// The first `limit` rows of any conversation after the key `after`.
pub(crate) fn places_after(tx: &Tx, after: RowKey, limit: usize) -> Result<Vec<RowPlace>> {
    let sql = "SELECT conversation, seq FROM messages WHERE at > ?1 ORDER BY at LIMIT ?2";
    tx.all(sql, &[&after, &limit])
}

/// The sequence numbers of a conversation's hidden rows or of its others, in order.
pub(crate) fn seqs_by_hiding(
    tx: &Tx,
    conversation: ConversationId,
    is_hidden: bool,
) -> Result<Vec<u64>> {
    let sql = "SELECT seq FROM messages WHERE conversation = ?1 AND (kind = ?2) = ?3 ORDER BY seq";
    tx.all(sql, &[&conversation, &RowKind::Hidden, &is_hidden])
}

/// Gives `visit` the rows after `seq` that mention this account, for as long as it returns true.
pub(crate) fn each_mention_after(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
    visit: impl FnMut(RowFacts) -> Result<bool>,
) -> Result<()> {
    let sql = format!(
        "SELECT {} FROM messages INDEXED BY mentions
         WHERE conversation = ?1 AND seq > ?2 AND mentions_me ORDER BY seq DESC",
        RowFacts::COLUMNS
    );
    tx.each(&sql, &[&conversation, &seq], visit)
}

from_row!(SeenRow {
    conversation,
    seq,
    hash
});

/// The running hash at each of the first `limit` verified rows between two sequence numbers, both
/// left out.
pub(crate) fn verified_between(
    tx: &Tx,
    conversation: ConversationId,
    after: u64,
    before: u64,
    limit: usize,
) -> Result<Vec<SeenRow>> {
    let sql = "SELECT conversation, seq, hash_after AS hash FROM messages
               WHERE conversation = ?1 AND seq > ?2 AND seq < ?3 AND author IS NOT NULL
               ORDER BY seq LIMIT ?4";
    tx.all(sql, &[&conversation, &after, &before, &limit])
}

/// The running hash at the newest verified row that is not set aside.
pub(crate) fn newest_verified(tx: &Tx, conversation: ConversationId) -> Result<Option<SeenRow>> {
    let sql = "SELECT conversation, seq, hash_after AS hash FROM messages
               WHERE conversation = ?1 AND seq < ?2 AND author IS NOT NULL
               ORDER BY seq DESC LIMIT 1";
    tx.one(sql, &[&conversation, &SET_ASIDE_FROM])
}

row_struct! {
    pub(crate) struct RowContent {
        conversation: ConversationId,
        seq: u64,
        content: Body,
    }
}

/// Gives `visit` the content of each row of one conversation, or of all.
pub(crate) fn each_content(
    tx: &Tx,
    only: Option<ConversationId>,
    mut visit: impl FnMut(RowContent),
) -> Result<()> {
    let sql = "SELECT conversation, seq, content FROM messages
               WHERE conversation = COALESCE(?1, conversation) AND content IS NOT NULL";
    tx.each(sql, &[&only], |row| {
        visit(row);
        Ok(true)
    })
}

/// Gives `visit` the rows after `after` that can be unread, newest first, for as long as it returns
/// true.
pub(crate) fn each_incoming_after(
    tx: &Tx,
    after: RowKey,
    visit: impl FnMut(RowPlace) -> Result<bool>,
) -> Result<()> {
    let sql = "SELECT conversation, seq FROM messages INDEXED BY messages_by_time
               WHERE at > ?1 AND can_be_unread ORDER BY at DESC";
    tx.each(sql, &[&after], visit)
}

/// The newest row of any conversation that can be unread.
pub(crate) fn newest_incoming(tx: &Tx) -> Result<Option<RowKey>> {
    let sql = "SELECT at FROM messages INDEXED BY messages_by_time
               WHERE can_be_unread ORDER BY at DESC LIMIT 1";
    tx.one(sql, &[])
}

/// Gives a row the content that it has now opened to. It becomes an amendment if it `amends`.
pub(crate) fn set_content(
    tx: &Tx,
    at: RowKey,
    content: &Body,
    amends: Option<Amends>,
) -> Result<()> {
    let kind = match amends {
        Some(_) => RowKind::Amendment,
        None => RowKind::Content,
    };
    let subject = amends.map(|amends| amends.subject);
    let revision = amends.map(|amends| amends.revision);
    let sql = "UPDATE messages
               SET kind = ?2, problem = NULL, content = ?3, amends = ?4, revision = ?5,
                   is_listed = is_listed AND ?4 IS NULL,
                   can_be_unread = can_be_unread AND ?4 IS NULL
               WHERE at = ?1";
    tx.execute(sql, &[&at, &kind, content, &subject, &revision])
}

/// Lists a link whose changes an earlier format could not see.
pub(crate) fn list_link(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<()> {
    let sql =
        "UPDATE messages SET is_listed = 1 WHERE conversation = ?1 AND seq = ?2 AND kind = ?3";
    tx.execute(sql, &[&conversation, &seq, &RowKind::Link])
}

/// Erases a row's content and sealed body, and leaves the rest.
pub(crate) fn erase_content(
    tx: &Tx,
    at: RowKey,
    kind: RowKind,
    problem: Option<ProblemKind>,
    stays_listed: bool,
) -> Result<()> {
    tx.note_erasure();
    let sql = "UPDATE messages
               SET kind = ?2, problem = ?3, can_be_unread = 0, content = NULL, body = NULL,
                   is_listed = is_listed AND ?4 AND NOT (?5 AND claimed_at IS NOT NULL)
               WHERE at = ?1";
    // A device that fetches a deleted import cannot know its time, so none lists it.
    let is_deleted = kind == RowKind::Deleted;
    tx.execute(sql, &[&at, &kind, &problem, &stays_listed, &is_deleted])
}

pub(crate) fn remove(tx: &Tx, at: RowKey) -> Result<()> {
    tx.execute("DELETE FROM messages WHERE at = ?1", &[&at])
}

pub(crate) fn has_any_in(tx: &Tx, conversation: ConversationId) -> Result<bool> {
    let sql = "SELECT 1 FROM messages WHERE conversation = ?1";
    tx.any(sql, &[&conversation])
}
