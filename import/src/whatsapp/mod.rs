//! WhatsApp's text, from Android or an iPhone:
//!
//! ```text
//! 6/30/23, 4:14 PM - Ann: a message,
//! which may span lines
//! [30.06.23, 16:14:05] Ann: another
//! ```
//!
//! It has no ids and no zone, and everything but the messages follows the phone's language. So the
//! file is read twice: first to learn how it writes dates and attachments, and then for messages.

mod attachments;
mod calendar;
mod day_periods;
mod layout;
mod stamp;

use jiff::civil::DateTime;

use self::layout::Layout;
pub(crate) use self::stamp::is_direction_mark;
use crate::{
    error::Result,
    lines::Lines,
    model::{Key, Skip, Source},
    record::{Entry, Heading, LONGEST_RECORD, LocalClock, Record, Records, Setting, too_long},
    tree::{file_name, parent, stem},
};

/// An iPhone puts this before the words that WhatsApp wrote, and before a line with an attachment.
const APP_MARK: char = '\u{200e}';

/// What stands before the chat's name in the name of an export.
const TITLE_PREFIXES: &[&str] = &[
    "WhatsApp Chat with ",
    "WhatsApp Chat - ",
    "WhatsApp Chat mit ",
    "WhatsApp-Chat mit ",
    "WhatsApp-chat met ",
    "Chat de WhatsApp con ",
    "Chat WhatsApp con ",
    "Chat WhatsApp dengan ",
    "Conversa do WhatsApp com ",
    "Discussion WhatsApp avec ",
    "Чат WhatsApp с ",
];

/// Whether a text that starts so is a chat.
pub(crate) fn looks_like(start: &str) -> bool {
    start.lines().take(20).any(|it| stamp::split(it).is_some())
}

pub(crate) struct Reader {
    setting: Setting,
    path: String,
    text: Option<(Layout, Lines)>,
    clock: LocalClock,
    /// The message whose further lines are being read.
    current: Option<Raw>,
    has_ended: bool,
}

struct Raw {
    time: DateTime,
    is_marked: bool,
    /// All that follows the time.
    rest: String,
}

impl Reader {
    pub(crate) fn new(setting: Setting, path: String) -> Self {
        Self {
            clock: LocalClock::new(setting.zone.clone()),
            setting,
            path,
            text: None,
            current: None,
            has_ended: false,
        }
    }

    fn lines(&self) -> Result<Lines> {
        Ok(Lines::new(self.setting.tree.read(&self.path, 0)?))
    }

    fn read_entry(&mut self, layout: &Layout, lines: &mut Lines) -> Result<Entry> {
        while let Some(line) = lines.next()? {
            let previous = self.current.as_ref().map(|raw| raw.time);
            if let Some((time, rest)) = layout.start_of_message(&line, previous) {
                let next = Raw {
                    time,
                    is_marked: line.starts_with(APP_MARK),
                    rest: rest.into(),
                };
                if let Some(whole) = self.current.replace(next) {
                    return Ok(self.record(layout, whole).into());
                }
            } else if let Some(raw) = &mut self.current {
                raw.rest.push('\n');
                raw.rest.push_str(&line);
                if raw.rest.len() > LONGEST_RECORD {
                    return Err(too_long());
                }
            } else if !line.trim().is_empty() {
                return Ok(Entry::Skipped(Skip::Unreadable));
            }
        }
        if let Some(last) = self.current.take() {
            return Ok(self.record(layout, last).into());
        }
        self.has_ended = true;
        Ok(Entry::End(None))
    }

    fn record(&mut self, layout: &Layout, raw: Raw) -> Result<Record, Skip> {
        let at = self.clock.instant(raw.time).ok_or(Skip::Unreadable)?;
        let (author, text) = author_and_text(&raw.rest).ok_or(Skip::Notice)?;
        let text = text.trim_end();
        let find = |name: &str| self.setting.tree.find(parent(&self.path), name);
        let attached = if layout.is_iphones() {
            attachments::on_iphone(text, raw.is_marked, find)
        } else {
            attachments::on_android(text, layout.attached_words.as_deref(), find)
        };
        if attached.is_none() && layout.is_iphones() && is_iphones_notice(text) {
            return Err(Skip::Notice);
        }
        // The author is left out, since a later export has the name that the contact has by then.
        // So is all about a file, since an export may be made with files or without.
        let time = raw.time.strftime("%Y%m%d%H%M").to_string();
        let words = if attached.is_some() { "" } else { text };
        let identity = Key::of(&[time.as_bytes(), words.as_bytes()]);
        let mut record = Record::new(identity, Source::WhatsApp, author.into(), at);
        match attached {
            Some((file, caption)) => {
                record.files.push(file);
                record.text = caption;
            }
            None => record.text = text.into(),
        }
        Ok(record)
    }
}

impl Records for Reader {
    fn next(&mut self) -> Result<Option<Entry>> {
        if self.has_ended {
            return Ok(None);
        }
        let (layout, mut lines) = match self.text.take() {
            Some(text) => text,
            None => (Layout::learn(self.lines()?, &self.setting)?, self.lines()?),
        };
        let entry = self.read_entry(&layout, &mut lines)?;
        self.text = Some((layout, lines));
        Ok(Some(entry))
    }

    fn heading(&self) -> Heading {
        let name = match (stem(&self.path), file_name(parent(&self.path))) {
            ("_chat", "") => self.setting.tree.files.folder_name(),
            ("_chat", folder) => folder.trim_end_matches(".zip").into(),
            (name, _) => name.into(),
        };
        let name = without_copy_number(&name);
        let title = TITLE_PREFIXES.iter().find_map(|it| name.strip_prefix(it));
        Heading {
            source: Source::WhatsApp,
            title: title.unwrap_or(name).into(),
            id: None,
        }
    }

    fn path(&self) -> &str {
        &self.path
    }
}

/// A second download of a file gets " (1)" after its name.
fn without_copy_number(name: &str) -> &str {
    match name.strip_suffix(')').and_then(|it| it.rsplit_once(" (")) {
        Some((start, number)) if number.parse::<u8>().is_ok() => start,
        _ => name,
    }
}

/// Returns `None` for a notice, which has no author.
fn author_and_text(rest: &str) -> Option<(&str, &str)> {
    let first_line = rest.lines().next()?;
    let split_at = |colon: &str| first_line.contains(colon).then(|| rest.split_once(colon))?;
    let (author, text) = match split_at(": ").or_else(|| split_at(":\u{a0}")) {
        Some(parts) => parts,
        // An empty message has no space after the colon, and one that vanished has only a dot.
        None => {
            let author = first_line
                .trim_end()
                .trim_end_matches('.')
                .strip_suffix(':')?;
            (author, &rest[author.len() + 1..])
        }
    };
    // A notice may quote a group's title that has a colon in it.
    let quotes = author.matches(['"', '“', '”', '„', '«', '»']).count();
    // An iPhone writes this before a name that is not in its contacts.
    let author = author.trim_start_matches(is_direction_mark);
    let author = author.strip_prefix("~\u{202f}").unwrap_or(author);
    quotes.is_multiple_of(2).then_some((author, text))
}

/// An iPhone gives its notices an author. Places and polls are marked as they are, and have an
/// address or several lines.
fn is_iphones_notice(text: &str) -> bool {
    text.starts_with(APP_MARK) && !text.contains("://") && !text.contains('\n')
}
