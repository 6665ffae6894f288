//! What an export is turned into, and the choices that reading one needs.

use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::error::Error;

/// A longer text is split into several messages.
pub const LONGEST_TEXT: usize = 64 << 10;
/// A longer title, author or file name is shortened to this many bytes.
pub const LONGEST_NAME: usize = 256;

/// The program in which a message was first written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// WhatsApp, on Android or iOS.
    WhatsApp,
    /// Telegram.
    Telegram,
    /// Facebook's Messenger.
    Messenger,
    /// Heirloom itself.
    Heirloom,
}

impl Source {
    /// A name that never changes, such as `whatsapp`.
    pub fn code(self) -> &'static str {
        match self {
            Self::WhatsApp => "whatsapp",
            Self::Telegram => "telegram",
            Self::Messenger => "messenger",
            Self::Heirloom => "heirloom",
        }
    }

    /// The source that has this code.
    pub fn from_code(code: &str) -> Option<Self> {
        [
            Self::WhatsApp,
            Self::Telegram,
            Self::Messenger,
            Self::Heirloom,
        ]
        .into_iter()
        .find(|source| source.code() == code)
    }
}

/// The order of the three numbers in a date.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// As in 31/12/2024.
    DayMonthYear,
    /// As in 12/31/2024.
    MonthDayYear,
    /// As in 2024/12/31.
    YearMonthDay,
}

impl DateOrder {
    pub(crate) const ALL: [Self; 3] = [Self::DayMonthYear, Self::MonthDayYear, Self::YearMonthDay];

    /// `dmy`, `mdy` or `ymd`.
    pub fn code(self) -> &'static str {
        match self {
            Self::DayMonthYear => "dmy",
            Self::MonthDayYear => "mdy",
            Self::YearMonthDay => "ymd",
        }
    }

    /// The order that has this code.
    pub fn from_code(code: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|order| order.code() == code)
    }
}

/// What an export does not say about itself.
#[derive(Clone, Debug)]
pub struct Options {
    /// The present, by which a year of two digits is told from a day.
    pub now: SystemTime,
    /// The author who is the user. Without it, only some exports say.
    pub me: Option<String>,
    /// The order of dates, for a file that does not settle it.
    pub date_order: Option<DateOrder>,
    /// The zone of times that have none: a name such as `Europe/Berlin`, or an offset such as
    /// `+05:30`. By default it is the system's.
    pub time_zone: Option<String>,
}

impl Options {
    /// With nothing chosen.
    pub fn new(now: SystemTime) -> Self {
        Self {
            now,
            me: None,
            date_order: None,
            time_zone: None,
        }
    }
}

/// Names a message or a chat in the same way in every export that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub [u8; 16]);

impl Key {
    pub(crate) fn of(parts: &[&[u8]]) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.len() as u64).to_be_bytes());
            hash.update(part);
        }
        let mut key = [0; 16];
        key.copy_from_slice(&hash.finalize()[..16]);
        Self(key)
    }
}

/// One step of reading an export. Each chat's messages come oldest first, and then its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// A message.
    Message(Message),
    /// Something that is not brought along.
    Skipped(Skip),
    /// The chat to which the items since the last end belong. It comes last because a document may
    /// name a chat after its messages.
    End(Chat),
}

/// A chat, without its messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chat {
    /// The program that wrote the export.
    pub source: Source,
    /// One line, which is never empty.
    pub title: String,
    /// It is made from the source's id for the chat, or else from the title.
    pub key: Key,
    /// Whether the key is made from an id, so that no other chat has it.
    pub has_id: bool,
    /// Why it could not be read to its end. Its messages should then be disregarded.
    pub damage: Option<Error>,
}

/// A message, which has a text, a file, or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// No other message of the chat has it.
    pub key: Key,
    /// Where it was first written.
    pub source: Source,
    /// One line, which is never empty.
    pub author: String,
    /// Whether the author is the user.
    pub is_mine: bool,
    /// In microseconds since 1970.
    pub at: i64,
    /// How many messages just before it have the very same time.
    pub tie: u32,
    /// Its text, or its file's caption. It has at most [`LONGEST_TEXT`] bytes.
    pub text: String,
    /// Its file.
    pub file: Option<Attachment>,
    /// The earlier message that it answers.
    pub reply_to: Option<Key>,
    /// Whose words the author passed on.
    pub forwarded_from: Option<String>,
    /// The reactions to it.
    pub reactions: Vec<Reaction>,
}

/// A file that a message names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// It is empty if the export does not say.
    pub name: String,
    /// What to give [`crate::Export::open_file`], or `None` if the export lacks the file.
    pub path: Option<String>,
}

/// One emoji on one message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reaction {
    /// The emoji.
    pub emoji: String,
    /// Those who chose it, as far as the export names them.
    pub by: Vec<String>,
    /// How many chose it.
    pub count: u32,
}

/// Why something in an export is not brought along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    /// The program wrote it, and no person: a call, say, or a change to the group.
    Notice,
    /// Its author took it back.
    Deleted,
    /// It has neither a text nor a file.
    Empty,
    /// It lacks a time, or is malformed.
    Unreadable,
}

impl Skip {
    /// A name that never changes, such as `notice`.
    pub fn code(self) -> &'static str {
        match self {
            Self::Notice => "notice",
            Self::Deleted => "deleted",
            Self::Empty => "empty",
            Self::Unreadable => "unreadable",
        }
    }
}
