//! Finds the amendments among the rows of `messages`: edits, reactions, profiles and groups'
//! pictures.
//!
//! Finding the one that stands is a few seeks in one index, however many a member has sent.

use heirloom_protocol::{
    AccountId, ConversationId, HolderId, MessageId, Micros,
    wire::{Body, Target, body::Content},
};
use rusqlite::types::{ToSqlOutput, ValueRef};

use crate::{
    error::Result,
    store::{
        sql::{Argument, Column, row_struct},
        tx::Tx,
    },
};

/// Names a message for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MessageKey {
    pub(crate) conversation: ConversationId,
    pub(crate) author: AccountId,
    pub(crate) id: MessageId,
}

impl MessageKey {
    pub(crate) fn of(conversation: ConversationId, target: Target) -> Self {
        Self {
            conversation,
            author: target.author,
            id: target.id,
        }
    }

    fn to_bytes(self) -> Vec<u8> {
        [
            self.conversation.as_ref(),
            self.author.as_ref(),
            self.id.as_ref(),
        ]
        .concat()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (conversation, rest) = bytes.split_first_chunk()?;
        let (author, id) = rest.split_first_chunk()?;
        Some(Self {
            conversation: ConversationId::from_bytes(*conversation),
            author: AccountId::from_bytes(*author),
            id: id.try_into().ok()?,
        })
    }
}

/// What an amendment is about. Of one author's amendments with one subject, one stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Text(MessageKey),
    Reaction(MessageKey),
    /// Its author's profile, in whichever chat it came.
    Profile,
    GroupPicture(ConversationId),
}

/// What orders an amendment among its rivals.
#[derive(Clone, Copy)]
pub(crate) struct Amends {
    pub(crate) subject: Subject,
    pub(crate) revision: u64,
}

impl Amends {
    /// Returns `None` for a body that is no amendment.
    pub(crate) fn of(conversation: ConversationId, body: &Body) -> Option<Self> {
        let key = |target| MessageKey::of(conversation, target);
        let (subject, revision) = match body.content.as_ref()? {
            Content::Edit(edit) => (Subject::Text(key(edit.target)), edit.revision),
            Content::Reaction(it) => (Subject::Reaction(key(it.target)), it.revision),
            Content::Profile(profile) => (Subject::Profile, profile.revision),
            Content::GroupPicture(it) => (Subject::GroupPicture(conversation), it.revision),
            _ => return None,
        };
        Some(Self { subject, revision })
    }
}

impl Subject {
    /// Whether it introduces a person or a group. Devices send those by themselves.
    pub(crate) fn is_introduction(self) -> bool {
        matches!(self, Self::Profile | Self::GroupPicture(_))
    }
}

impl Argument for Subject {
    fn value(&self) -> ToSqlOutput<'_> {
        let bytes = match self {
            Self::Text(message) => [&b"t"[..], &message.to_bytes()].concat(),
            Self::Reaction(message) => [&b"r"[..], &message.to_bytes()].concat(),
            Self::Profile => b"p".to_vec(),
            Self::GroupPicture(group) => [b"g", group.as_ref()].concat(),
        };
        bytes.into()
    }
}

impl Column for Subject {
    fn read(value: ValueRef<'_>) -> Option<Self> {
        match value.as_blob().ok()?.split_first()? {
            (b't', message) => MessageKey::from_bytes(message).map(Self::Text),
            (b'r', message) => MessageKey::from_bytes(message).map(Self::Reaction),
            (b'p', _) => Some(Self::Profile),
            (b'g', group) => group.try_into().ok().map(Self::GroupPicture),
            _ => None,
        }
    }
}

row_struct! {
    pub(crate) struct Amendment {
        at: i64,
        seq: u64,
        author: AccountId,
        device: HolderId,
        revision: u64,
        accepted_at: Micros,
        first_at: Option<Micros>,
        content: Body,
    }
}

impl Amendment {
    pub(crate) fn shown_at(&self) -> Micros {
        self.first_at.unwrap_or(self.accepted_at)
    }
}

/// The `kind` of an amendment that has not been erased. It is `RowKind::Amendment`.
pub(super) const KIND: i64 = 5;

/// Whether the device has any amendment at all.
pub(crate) fn has_any(tx: &Tx) -> Result<bool> {
    tx.any(
        "SELECT 1 FROM messages INDEXED BY amendments WHERE amends IS NOT NULL",
        &[],
    )
}

/// Whether a subject has any amendment, erased or not.
pub(crate) fn exist(tx: &Tx, subject: Subject) -> Result<bool> {
    tx.any("SELECT 1 FROM messages WHERE amends = ?1", &[&subject])
}

/// One author's amendments, beginning with the one that stands.
pub(crate) fn newest_first(
    tx: &Tx,
    subject: Subject,
    author: AccountId,
    limit: usize,
) -> Result<Vec<Amendment>> {
    let sql = format!(
        "SELECT {} FROM messages INDEXED BY amendments
         WHERE amends = ?1 AND kind = ?2 AND author = ?3 ORDER BY revision DESC, at DESC LIMIT ?4",
        Amendment::COLUMNS
    );
    tx.all(&sql, &[&subject, &KIND, &author, &limit])
}

pub(crate) fn standing(tx: &Tx, subject: Subject, author: AccountId) -> Result<Option<Amendment>> {
    Ok(newest_first(tx, subject, author, 1)?.pop())
}

/// The amendment that stands for each author.
pub(crate) fn all_standing(tx: &Tx, subject: Subject) -> Result<Vec<Amendment>> {
    let sql = "SELECT author FROM messages INDEXED BY amendments
               WHERE amends = ?1 AND kind = ?2 AND author > ?3 ORDER BY author LIMIT 1";
    let mut all = Vec::new();
    let mut previous = AccountId::default();
    while let Some(author) = tx.one(sql, &[&subject, &KIND, &previous])? {
        all.extend(standing(tx, subject, author)?);
        previous = author;
    }
    Ok(all)
}

/// The `at` of each amendment that has not been erased.
pub(crate) fn with_content(tx: &Tx, subject: Subject) -> Result<Vec<i64>> {
    let sql = "SELECT at FROM messages INDEXED BY amendments WHERE amends = ?1 AND kind = ?2";
    tx.all(sql, &[&subject, &KIND])
}

/// The sequence number of each amendment that has been erased.
pub(crate) fn erased(tx: &Tx, subject: Subject) -> Result<Vec<u64>> {
    let sql = "SELECT seq FROM messages INDEXED BY amendments WHERE amends = ?1 AND kind != ?2";
    tx.all(sql, &[&subject, &KIND])
}

/// The amendments that this device knows no deletion of, and has signed no tombstone for.
pub(crate) fn undeleted(tx: &Tx, subject: Subject) -> Result<Vec<MessageId>> {
    let sql = "SELECT id FROM messages m INDEXED BY amendments
               WHERE amends = ?1
                   AND NOT EXISTS (SELECT 1 FROM deletions d
                       WHERE (d.conversation, d.author, d.id) = (m.conversation, m.author, m.id))
                   AND NOT EXISTS (SELECT 1 FROM tombstones t
                       WHERE (t.conversation, t.id) = (m.conversation, m.id))";
    tx.all(sql, &[&subject])
}

row_struct! {
    /// What a row is, as far as amendments go: one itself, or a message that may have some.
    pub(crate) struct Involvement {
        conversation: ConversationId,
        author: Option<AccountId>,
        id: MessageId,
        amends: Option<Subject>,
    }
}

pub(crate) fn involvement(tx: &Tx, at: i64) -> Result<Option<Involvement>> {
    tx.one(
        "SELECT conversation, author, id, amends FROM messages WHERE at = ?1",
        &[&at],
    )
}
