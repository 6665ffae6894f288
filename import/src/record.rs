//! What each source's reader gives: a message as its export states it, before any limit applies.

use std::sync::Arc;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use crate::{
    error::{Error, ErrorKind, Result},
    model::{Attachment, DateOrder, Key, Reaction, Skip, Source},
    tree::Tree,
};

/// A chat with a longer message than this is taken for damaged. No source allows a hundredth of it.
pub(crate) const LONGEST_RECORD: usize = 16 << 20;

pub(crate) fn too_long() -> Error {
    let advice = "one message is longer than 16 MiB, as none in a real export is; export it again";
    Error::new(ErrorKind::TooLarge, advice)
}

/// What every reader needs.
#[derive(Clone)]
pub(crate) struct Setting {
    pub(crate) tree: Arc<Tree>,
    pub(crate) zone: TimeZone,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) this_year: i16,
}

/// Reads one document. Every chat gets an [`Entry::End`], unless an error ends the document.
pub(crate) trait Records: Send {
    fn next(&mut self) -> Result<Option<Entry>>;

    /// The chat that is being read, as far as it is known.
    fn heading(&self) -> Heading;

    /// The file that is being read.
    fn path(&self) -> &str;
}

pub(crate) enum Entry {
    Record(Box<Record>),
    Skipped(Skip),
    /// With the damage, if the document can be read on in spite of it.
    End(Option<Error>),
}

impl From<Result<Record, Skip>> for Entry {
    fn from(read: Result<Record, Skip>) -> Self {
        read.map_or_else(Self::Skipped, |record| Self::Record(Box::new(record)))
    }
}

pub(crate) struct Heading {
    pub(crate) source: Source,
    pub(crate) title: String,
    /// The source's own name for the chat.
    pub(crate) id: Option<String>,
}

pub(crate) struct Record {
    /// What a later export says about this message too. Two messages may have the same.
    pub(crate) identity: Key,
    pub(crate) source: Source,
    pub(crate) author: String,
    pub(crate) at: Timestamp,
    pub(crate) is_mine: bool,
    pub(crate) text: String,
    pub(crate) files: Vec<Attachment>,
    /// The number by which replies name it.
    pub(crate) number: Option<i64>,
    pub(crate) reply_to: Option<i64>,
    pub(crate) forwarded_from: Option<String>,
    pub(crate) reactions: Vec<Reaction>,
}

impl Record {
    /// With nothing in it yet.
    pub(crate) fn new(identity: Key, source: Source, author: String, at: Timestamp) -> Self {
        Self {
            identity,
            source,
            author,
            at,
            is_mine: false,
            text: String::new(),
            files: Vec::new(),
            number: None,
            reply_to: None,
            forwarded_from: None,
            reactions: Vec::new(),
        }
    }

    pub(crate) fn add_line(&mut self, line: &str) {
        if !self.text.is_empty() && !line.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(line);
    }
}

/// Gives the instants of a chat's times that have no zone, in the chat's order.
pub(crate) struct LocalClock {
    zone: TimeZone,
    last: Timestamp,
}

impl LocalClock {
    pub(crate) fn new(zone: TimeZone) -> Self {
        Self {
            zone,
            last: Timestamp::MIN,
        }
    }

    /// When the clocks go back, an hour comes twice. A time in it means the first, unless the chat
    /// is past that already.
    pub(crate) fn instant(&mut self, time: DateTime) -> Option<Timestamp> {
        let readings = self.zone.to_ambiguous_timestamp(time);
        let first = readings.compatible().ok()?;
        self.last = if first < self.last {
            readings.later().ok()?
        } else {
            first
        };
        Some(self.last)
    }
}
