//! One line of a chat, as apps show it.

use std::time::SystemTime;

use heirloom_protocol::{
    ConversationId, MessageId,
    wire::{Body, body},
};

use crate::model::{
    amendment::{Reaction, UnsentEdit},
    attachment::File,
    contact::Person,
    imported::Imported,
    problem::ProblemKind,
    send_state::SendState,
};

/// One line of a chat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Its chat.
    pub conversation: ConversationId,
    /// Its place in the chat, once the server has it.
    pub seq: Option<u64>,
    /// The same on every device, from the moment that it is queued.
    pub id: MessageId,
    /// Its author, unless the signature failed.
    pub from: Option<Person>,
    /// What it says, after its newest edit.
    pub content: Content,
    /// When it was written, by the sender's clock.
    pub sent_at: SystemTime,
    /// When the server took it, by the server's clock.
    pub accepted_at: Option<SystemTime>,
    /// When it was put back, if the server had lost it. `accepted_at` is then on the word of
    /// whoever put it back.
    pub put_back_at: Option<SystemTime>,
    /// The sequence of the message that it answers.
    pub reply_to: Option<u64>,
    /// Whether this account starred it.
    pub is_starred: bool,
    /// Members other than its author who have read it. `None` in a large group: ask
    /// [`crate::Client::seen_by`].
    pub seen_by: Option<Vec<String>>,
    /// The device that wrote it, or its edit, was later removed, and nobody vouches that it came
    /// before that.
    pub is_unconfirmed: bool,
    /// Its deletion for everyone waits in this device's outbox.
    pub is_being_deleted: bool,
    /// How far it has come.
    pub state: SendState,
    /// Whether this account wrote it.
    pub is_mine: bool,
    /// When it was last edited. [`crate::Client::versions`] has what it said before.
    pub edited_at: Option<SystemTime>,
    /// Set if `content` shows an edit that the server does not have yet.
    pub unsent_edit: Option<UnsentEdit>,
    /// The most chosen comes first.
    pub reactions: Vec<Reaction>,
    /// Whether it is someone else's, and has `@` and this account's name in its text.
    pub mentions_me: bool,
    /// Whether its sender passed it on from elsewhere.
    pub is_forwarded: bool,
    /// Set if `from` imported it from an export. `sent_at` and `accepted_at` are then its original
    /// time, and it `is_mine` only if this account imported it as its own.
    pub imported: Option<Imported>,
}

impl Message {
    /// Its text, a file's caption, or a custom message's fallback.
    pub fn text(&self) -> Option<&str> {
        self.content.text()
    }
}

/// What a message says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Text, exactly as sent.
    Text(String),
    /// A file. [`crate::Client::save_file`] fetches it.
    File(File),
    /// An app's own content. A kind from a later version has an empty `kind`.
    #[non_exhaustive]
    Custom {
        /// The app's name for it.
        kind: String,
        /// The app's bytes.
        data: Vec<u8>,
        /// What to show where the kind is not known.
        fallback: Option<String>,
    },
    /// Its author deleted it for everyone.
    Deleted,
    /// Its author changed the group.
    Event(Vec<GroupEvent>),
    /// It failed a check, or its key is lacking.
    Unreadable(ProblemKind),
}

impl Content {
    /// A name for its variant that never changes, such as `text`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Text(_) => "text",
            Self::File(_) => "file",
            Self::Custom { .. } => "custom",
            Self::Deleted => "deleted",
            Self::Event(_) => "event",
            Self::Unreadable(_) => "unreadable",
        }
    }
}

impl Content {
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::File(file) => file.caption.as_deref(),
            Self::Custom { fallback, .. } => fallback.as_deref(),
            _ => None,
        }
    }

    pub(crate) fn of(body: Body) -> Self {
        match body.content {
            Some(body::Content::Text(text)) => Self::Text(text),
            Some(body::Content::File(file)) => Self::File(File::describe(file)),
            Some(body::Content::Custom(custom)) => Self::Custom {
                kind: custom.r#type,
                data: custom.data.into(),
                fallback: body.fallback,
            },
            _ => Self::Custom {
                kind: String::new(),
                data: Vec::new(),
                fallback: body.fallback,
            },
        }
    }
}

/// A change to a group that people see.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GroupEvent {
    /// The group was made.
    Created,
    /// Someone was added.
    Added(Person),
    /// Someone was removed.
    Removed(Person),
    /// Someone left.
    Left(Person),
    /// Someone deleted their account. The event's author is the member who noticed.
    AccountDeleted(Person),
    /// Someone became an admin.
    Promoted(Person),
    /// Someone stopped being an admin.
    Demoted(Person),
    /// The group got this title.
    Renamed(String),
    /// Someone was given the group's earlier messages.
    SharedHistory(Person),
}

impl GroupEvent {
    /// A name for its variant that never changes, such as `added`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Added(_) => "added",
            Self::Removed(_) => "removed",
            Self::Left(_) => "left",
            Self::AccountDeleted(_) => "account_deleted",
            Self::Promoted(_) => "promoted",
            Self::Demoted(_) => "demoted",
            Self::Renamed(_) => "renamed",
            Self::SharedHistory(_) => "shared_history",
        }
    }

    /// Whom it concerns.
    pub fn person(&self) -> Option<&Person> {
        use GroupEvent::*;
        match self {
            Added(who) | Removed(who) | Left(who) | AccountDeleted(who) | Promoted(who)
            | Demoted(who) | SharedHistory(who) => Some(who),
            Created | Renamed(_) => None,
        }
    }
}
