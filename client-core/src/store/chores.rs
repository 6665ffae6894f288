//! The `chores` table: work that this device owes a conversation. It is stored so that a crash only
//! delays it.

use heirloom_protocol::ConversationId;
use rusqlite::types::{ToSqlOutput, ValueRef};

use crate::{
    error::Result,
    store::{
        rows::SET_ASIDE_FROM,
        sql::{Argument, Column, row_struct},
        tx::Tx,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChoreKind {
    /// The link at the position asks for boxes.
    Supply = 0,
    /// This account's box of the epoch at the position did not open.
    Ask = 1,
    /// This device started a generation, or the group's last admin has deleted their account.
    Rekey = 2,
    /// The device has links or rows that the server has lost.
    PutBack = 3,
    /// Someone had to wait for the key of the lost link that is back at the position.
    SupplyLost = 4,
    /// This account's profile, or the group's picture, may be due there.
    Introduce = 5,
    /// This account shared history in the link at the position, and owes the earlier keys.
    ShareHistory = 6,
    /// History was shared with this account, and its rows have yet to be fetched.
    FetchShared = 7,
    /// The log was trimmed past the device's cursor, so the rows of that time have to be fetched.
    FetchMissed = 8,
}

impl Argument for ChoreKind {
    fn value(&self) -> ToSqlOutput<'_> {
        (*self as i64).into()
    }
}

impl Column for ChoreKind {
    fn read(value: ValueRef<'_>) -> Option<Self> {
        let number = i64::read(value)?;
        [
            Self::Supply,
            Self::Ask,
            Self::Rekey,
            Self::PutBack,
            Self::SupplyLost,
            Self::Introduce,
            Self::ShareHistory,
            Self::FetchShared,
            Self::FetchMissed,
        ]
        .into_iter()
        .find(|kind| *kind as i64 == number)
    }
}

row_struct! {
    /// `position` is that of the link which the chore concerns, or 0 if it concerns none.
    #[derive(Clone, Copy)]
    pub(crate) struct Chore {
        conversation: ConversationId,
        kind: ChoreKind,
        position: u32,
    }
}

pub(crate) fn all(tx: &Tx) -> Result<Vec<Chore>> {
    tx.all("SELECT conversation, kind, position FROM chores", &[])
}

pub(crate) fn of_kind(tx: &Tx, kind: ChoreKind) -> Result<Vec<Chore>> {
    let sql = "SELECT conversation, kind, position FROM chores WHERE kind = ?1";
    tx.all(sql, &[&kind])
}

pub(crate) fn positions(
    tx: &Tx,
    conversation: ConversationId,
    kind: ChoreKind,
    limit: usize,
) -> Result<Vec<usize>> {
    let sql = "SELECT position FROM chores WHERE conversation = ?1 AND kind = ?2 LIMIT ?3";
    tx.all(sql, &[&conversation, &kind, &limit])
}

pub(crate) fn add(
    tx: &Tx,
    conversation: ConversationId,
    kind: ChoreKind,
    position: u32,
) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO chores (conversation, kind, position) VALUES (?1, ?2, ?3)";
    tx.execute(sql, &[&conversation, &kind, &position])
}

pub(crate) fn add_everywhere(tx: &Tx, kind: ChoreKind) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO chores (conversation, kind, position)
               SELECT id, ?1, 0 FROM conversations";
    tx.execute(sql, &[&kind])
}

/// Adds the chore to each conversation that has something set aside.
pub(crate) fn add_put_back_where_needed(tx: &Tx) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO chores (conversation, kind, position)
               SELECT id, ?1, 0 FROM conversations c
               WHERE EXISTS (SELECT 1 FROM lost_links WHERE conversation = c.id)
                   OR EXISTS (SELECT 1 FROM messages WHERE conversation = c.id AND seq >= ?2)";
    tx.execute(sql, &[&ChoreKind::PutBack, &SET_ASIDE_FROM])
}

pub(crate) fn remove(tx: &Tx, chore: Chore) -> Result<()> {
    let sql = "DELETE FROM chores WHERE conversation = ?1 AND kind = ?2 AND position = ?3";
    tx.execute(sql, &[&chore.conversation, &chore.kind, &chore.position])
}

/// Removes the chores that concern links from `position` on. A re-key concerns no link, and stays.
pub(crate) fn remove_from(tx: &Tx, conversation: ConversationId, position: u32) -> Result<()> {
    let sql = "DELETE FROM chores WHERE conversation = ?1 AND position >= ?2 AND kind != ?3";
    tx.execute(sql, &[&conversation, &position, &ChoreKind::Rekey])
}
