//! What a listener is told, and what catching up and verifying find.

use heirloom_client_core::{self as sdk, ConversationId, Cursor};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Message, list};
use crate::Id;

/// Something that happened. Store its `cursor` once it is handled. Later versions add events.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
#[allow(missing_docs)] // Each variant's comment explains its fields.
pub enum Event {
    /// The listener is connected, for the first time or again.
    Ready { cursor: Id<Cursor> },
    /// A message, this account's own included. `alert` says whether to notify the user.
    Message {
        cursor: Id<Cursor>,
        message: Message,
        alert: bool,
    },
    /// A message was deleted for everyone. `message` is what is left of it.
    Deleted {
        cursor: Id<Cursor>,
        message: Message,
    },
    /// A message was edited. `message` is as it is now.
    Edited {
        cursor: Id<Cursor>,
        message: Message,
    },
    /// Someone has reacted to a message. `emoji` is null if they took their reaction back.
    Reacted {
        cursor: Id<Cursor>,
        message: Message,
        by: String,
        emoji: Option<String>,
    },
    /// Someone has read a chat as far as `seq`.
    Seen {
        cursor: Id<Cursor>,
        conversation: Id<ConversationId>,
        by: String,
        seq: u64,
    },
    /// Someone is typing in an open chat.
    Typing {
        cursor: Id<Cursor>,
        conversation: Id<ConversationId>,
        by: String,
    },
    /// A security notice, with its kind and its text.
    Security {
        cursor: Id<Cursor>,
        kind: &'static str,
        notice: String,
    },
}

impl Event {
    /// The object for an event of the SDK's, unless it is one that scripts are not told of.
    pub fn new(cursor: Cursor, event: &sdk::Event) -> Option<Self> {
        let cursor = Id(cursor);
        Some(match event {
            sdk::Event::Ready => Self::Ready { cursor },
            sdk::Event::Message {
                message, alerts, ..
            } => Self::Message {
                cursor,
                message: message.into(),
                alert: *alerts,
            },
            sdk::Event::Deleted { message, .. } => Self::Deleted {
                cursor,
                message: message.into(),
            },
            sdk::Event::Edited { message, .. } => Self::Edited {
                cursor,
                message: message.into(),
            },
            sdk::Event::Reacted {
                message, by, emoji, ..
            } => Self::Reacted {
                cursor,
                message: message.into(),
                by: by.name.clone(),
                emoji: emoji.clone(),
            },
            sdk::Event::Seen {
                conversation,
                by,
                seq,
                ..
            } => Self::Seen {
                cursor,
                conversation: Id(*conversation),
                by: by.name.clone(),
                seq: *seq,
            },
            sdk::Event::Typing {
                conversation, by, ..
            } => Self::Typing {
                cursor,
                conversation: Id(*conversation),
                by: by.name.clone(),
            },
            sdk::Event::Security(notice) => Self::Security {
                cursor,
                kind: notice.kind.code(),
                notice: notice.message.clone(),
            },
            _ => return None,
        })
    }
}

/// What a sync did.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Synced {
    /// How many log entries it fetched.
    pub entries: u64,
    /// Where the device now stands in the log.
    pub cursor: Id<Cursor>,
}

impl From<&sdk::Synced> for Synced {
    fn from(synced: &sdk::Synced) -> Self {
        Self {
            entries: synced.entries,
            cursor: Id(synced.cursor),
        }
    }
}

/// Something damaged or withheld.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Problem {
    /// A code, such as `altered`.
    pub problem: &'static str,
    /// Its chat, or null if it concerns the account.
    pub conversation: Option<Id<ConversationId>>,
    /// Its first row, or null if it concerns the whole.
    pub seq: Option<u64>,
    /// Its last row.
    pub through: Option<u64>,
    /// For people.
    pub message: String,
}

impl From<&sdk::Problem> for Problem {
    fn from(problem: &sdk::Problem) -> Self {
        Self {
            problem: problem.kind.code(),
            conversation: problem.conversation.map(Id),
            seq: problem.rows.as_ref().map(|rows| *rows.start()),
            through: problem.rows.as_ref().map(|rows| *rows.end()),
            message: problem.to_string(),
        }
    }
}

/// What the server's copy of one chat proves.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Verification {
    /// The chat, or null for the account itself.
    pub conversation: Option<Id<ConversationId>>,
    /// Every row up to this one is there, signed and in order.
    pub verified_through: u64,
    /// What is missing, altered or withheld.
    pub problems: Vec<Problem>,
}

impl From<&sdk::Verification> for Verification {
    fn from(verification: &sdk::Verification) -> Self {
        Self {
            conversation: verification.conversation.map(Id),
            verified_through: verification.verified_through,
            problems: list(&verification.problems),
        }
    }
}

/// What a restore verified, and what it could not.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RestoreReport {
    /// How many messages the device now has.
    pub messages: u64,
    /// What was damaged or withheld. The rest is restored.
    pub damaged: Vec<Problem>,
}

impl From<&sdk::RestoreReport> for RestoreReport {
    fn from(report: &sdk::RestoreReport) -> Self {
        Self {
            messages: report.messages,
            damaged: list(&report.damaged),
        }
    }
}
