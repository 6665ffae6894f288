//! Being told what happens: a listener's settings, events and cursor, and notifications after a
//! wake-up.

use std::{fmt, str::FromStr};

use heirloom_protocol::{ConversationId, wire};

use crate::{
    error::{Error, ErrorKind, Result},
    model::{contact::Person, message::Message, problem::Notice, references::ChatRef},
};

/// How to listen. The default is from now, with no chat open.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Listen {
    pub(crate) after: Option<Cursor>,
    pub(crate) open: Vec<ChatRef>,
}

impl Listen {
    /// From a cursor that an earlier event came with.
    pub fn after(self, cursor: Cursor) -> Self {
        Self {
            after: Some(cursor),
            ..self
        }
    }

    /// With typing in this chat. A watched timeline's chat is open by itself.
    pub fn open(mut self, chat: impl Into<ChatRef>) -> Self {
        self.open.push(chat.into());
        self
    }
}

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The listener is connected, for the first time or again. Everything from here on is
    /// delivered.
    Ready,
    /// A message, this account's own included.
    #[non_exhaustive]
    Message {
        /// The message.
        message: Message,
        /// Whether to notify: it is someone else's, was not read on any device, and its chat is no
        /// request. In a muted group it must also mention this account.
        alerts: bool,
    },
    /// A silent message.
    #[non_exhaustive]
    Silent {
        /// The message.
        message: Message,
    },
    /// A message was deleted for everyone.
    #[non_exhaustive]
    Deleted {
        /// What is left of it.
        message: Message,
    },
    /// A message was edited.
    #[non_exhaustive]
    Edited {
        /// The message, as it is now.
        message: Message,
    },
    /// Someone has reacted to a message, or has taken their reaction back.
    #[non_exhaustive]
    Reacted {
        /// The message, as it is now.
        message: Message,
        /// Who.
        by: Person,
        /// `None` if they took it back.
        emoji: Option<String>,
    },
    /// Someone, this account included, has read a chat up to a sequence.
    #[non_exhaustive]
    Seen {
        /// The chat.
        conversation: ConversationId,
        /// Who.
        by: Person,
        /// How far.
        seq: u64,
    },
    /// Someone is typing in an open chat. Show it for five seconds.
    #[non_exhaustive]
    Typing {
        /// The chat.
        conversation: ConversationId,
        /// Who.
        by: Person,
    },
    /// Something that the account's owner should know.
    Security(Notice),
    /// The connection is down. The listener reconnects by itself, and misses nothing.
    Disconnected(Error),
}

impl Event {
    /// A name for its variant that never changes, such as `message`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Message { .. } => "message",
            Self::Silent { .. } => "silent",
            Self::Deleted { .. } => "deleted",
            Self::Edited { .. } => "edited",
            Self::Reacted { .. } => "reacted",
            Self::Seen { .. } => "seen",
            Self::Typing { .. } => "typing",
            Self::Security(_) => "security",
            Self::Disconnected(_) => "disconnected",
        }
    }
}

/// A place in an account's log. Store it as text, and parse it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(pub(crate) wire::Cursor);

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:x}", self.0.number, self.0.tag)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (number, tag) = text.trim().split_once('-')?;
            Some(Self(wire::Cursor {
                number: number.parse().ok()?,
                tag: u64::from_str_radix(tag, 16).ok()?,
            }))
        };
        parse().ok_or_else(|| {
            Error::new(
                ErrorKind::BadInput,
                "that is not a cursor; give one exactly as it was printed",
            )
        })
    }
}

/// A Web Push subscription, from a browser, a UnifiedPush distributor or a gateway.
#[derive(Clone)]
pub struct PushEndpoint(pub(crate) wire::PushEndpoint);

impl PushEndpoint {
    /// The endpoint's URL, and the subscription's P-256 public key and 16-byte secret, as raw
    /// bytes.
    pub fn new(url: &str, p256dh: &[u8], auth: &[u8]) -> Self {
        Self(wire::PushEndpoint {
            url: url.trim().into(),
            p256dh: p256dh.to_vec().into(),
            auth: auth.to_vec().into(),
        })
    }
}

impl std::fmt::Debug for PushEndpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("PushEndpoint(..)")
    }
}

/// Something to show on a locked screen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notification {
    /// Its chat's title.
    pub title: String,
    /// The message.
    pub message: Message,
}
