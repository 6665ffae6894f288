//! What an app asks of history and of search, and the answers.

use std::{fmt, ops::Range, time::SystemTime};

use crate::model::{attachment::FileKind, message::Message, references::ChatRef};

/// Which part of a chat to read.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct HistoryQuery {
    pub(crate) limit: u64,
    pub(crate) before: u64,
    pub(crate) after: Option<u64>,
    pub(crate) is_offline: bool,
    pub(crate) has_silent: bool,
}

impl HistoryQuery {
    /// The newest `limit` messages.
    pub fn newest(limit: u64) -> Self {
        Self {
            limit,
            before: u64::MAX,
            after: None,
            is_offline: false,
            has_silent: false,
        }
    }

    /// The first `limit` messages that are shown after the one at `seq`. With 0 they are the chat's
    /// first.
    pub fn after(seq: u64, limit: u64) -> Self {
        Self {
            after: Some(seq),
            ..Self::newest(limit)
        }
    }

    /// Every message.
    pub fn all() -> Self {
        Self::newest(u64::MAX)
    }

    /// Only those that are shown before the message at `seq`. To page back, give that of a page's
    /// first message.
    pub fn before(self, seq: u64) -> Self {
        Self {
            before: seq,
            after: None,
            ..self
        }
    }

    /// Only what the device has, with no fetching.
    pub fn offline(self) -> Self {
        Self {
            is_offline: true,
            ..self
        }
    }

    /// Silent messages too.
    pub fn with_silent(self) -> Self {
        Self {
            has_silent: true,
            ..self
        }
    }
}

/// A part of a chat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct History {
    /// Oldest first. A message that was put back after a rollback is in its old place, with a
    /// higher sequence.
    pub messages: Vec<Message>,
    /// False if some of this part has not been fetched yet, or something later, which may edit it.
    pub is_complete: bool,
}

/// A literal query: a message matches if it contains every whitespace-separated term. Text converts
/// into one. The query may be empty if the search is narrowed in some other way.
#[derive(Clone)]
#[must_use]
pub struct Search {
    pub(crate) query: String,
    pub(crate) chat: Option<ChatRef>,
    pub(crate) from: Option<String>,
    pub(crate) after: Option<SystemTime>,
    pub(crate) before: Option<SystemTime>,
    pub(crate) files: Option<FileKind>,
    pub(crate) limit: usize,
}

impl Search {
    /// The newest 50 matches, in any chat.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            chat: None,
            from: None,
            after: None,
            before: None,
            files: None,
            limit: 50,
        }
    }

    /// Only in one chat.
    pub fn in_chat(self, chat: impl Into<ChatRef>) -> Self {
        Self {
            chat: Some(chat.into()),
            ..self
        }
    }

    /// Only by the person with this name.
    pub fn by(self, name: impl Into<String>) -> Self {
        Self {
            from: Some(name.into()),
            ..self
        }
    }

    /// Only what the server took at this time or later.
    pub fn after(self, time: SystemTime) -> Self {
        Self {
            after: Some(time),
            ..self
        }
    }

    /// Only what the server took earlier than this. For the next page, give the last hit's
    /// `accepted_at`.
    pub fn before(self, time: SystemTime) -> Self {
        Self {
            before: Some(time),
            ..self
        }
    }

    /// Only files of this kind. With a chat and an empty query, that is the chat's gallery.
    pub fn files(self, kind: FileKind) -> Self {
        Self {
            files: Some(kind),
            ..self
        }
    }

    /// At most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }
}

impl<T: Into<String>> From<T> for Search {
    fn from(query: T) -> Self {
        Self::new(query)
    }
}

impl fmt::Debug for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Search")
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}

/// A message that matches.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// The message.
    pub message: Message,
    /// The byte ranges of its text that match, in order.
    pub highlights: Vec<Range<usize>>,
}

impl Hit {
    /// Its text, cut where matches begin and end. Each piece comes with whether it is a match.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, bool)> {
        let text = self.message.text().unwrap_or_default();
        let mut pieces = Vec::new();
        let mut start = 0;
        for highlight in &self.highlights {
            pieces.push((start..highlight.start, false));
            pieces.push((highlight.clone(), true));
            start = highlight.end;
        }
        pieces.push((start..text.len(), false));
        pieces
            .into_iter()
            .filter(|(range, _)| !range.is_empty())
            .filter_map(move |(range, is_match)| Some((text.get(range)?, is_match)))
    }
}

/// What a search found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchResults {
    /// Newest first.
    pub hits: Vec<Hit>,
    /// False while history is still arriving.
    pub is_complete: bool,
}
