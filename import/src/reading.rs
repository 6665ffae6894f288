//! Reads an export's documents one after another, and makes messages of their records: each with a
//! key of its own, at most one file, and a text within the limit.

use std::{
    collections::{HashMap, VecDeque},
    io::{self, Read},
    sync::Arc,
};

use jiff::{Timestamp, fmt::temporal::DateTimeParser, tz::TimeZone};
use unicode_segmentation::GraphemeCursor;

use crate::{
    discovery::{self, Document},
    error::{Error, ErrorKind, Result},
    files::Files,
    heirloom, messenger,
    model::{
        Chat, Item, Key, LONGEST_NAME, LONGEST_TEXT, Message, Options, Reaction, Skip, Source,
    },
    record::{Entry, Heading, Record, Records, Setting},
    telegram,
    tree::{Tree, stem},
    whatsapp,
};

/// The names of those who reacted to one message take at most this much. The others are counted.
const REACTION_NAME_BYTES: usize = 8 << 10;
/// No source has this many emoji to choose from for one message.
const MOST_REACTIONS: usize = 100;
const LONGEST_EMOJI: usize = 64;

/// An export whose documents have been found.
#[derive(Clone)]
pub struct Export {
    tree: Arc<Tree>,
    documents: Vec<Document>,
}

impl Export {
    /// Looks for chats among the files, and inside the zips among them.
    pub fn open(files: Arc<dyn Files>) -> Result<Self> {
        let mut tree = Tree::new(files);
        let documents = discovery::find(&mut tree)?;
        Ok(Self {
            tree: Arc::new(tree),
            documents,
        })
    }

    /// Starts at the first message of the first chat.
    pub fn read(&self, options: &Options) -> Result<Reading> {
        let now = Timestamp::try_from(options.now).unwrap_or_default();
        Ok(Reading {
            setting: Setting {
                tree: self.tree.clone(),
                zone: time_zone(options.time_zone.as_deref())?,
                date_order: options.date_order,
                this_year: TimeZone::UTC.to_datetime(now).year(),
            },
            me: options.me.as_deref().map(one_line),
            documents: self.documents.iter().cloned().collect(),
            records: None,
            chat: ChatState::default(),
            ready: VecDeque::new(),
        })
    }

    /// The size and the bytes of the file at an [`Attachment::path`](crate::Attachment::path).
    pub fn open_file(&self, path: &str) -> io::Result<(u64, Box<dyn Read + Send>)> {
        let size = self.tree.size(path).ok_or(io::ErrorKind::NotFound)?;
        Ok((size, self.tree.read(path, 0)?))
    }
}

fn time_zone(name: Option<&str>) -> Result<TimeZone> {
    let Some(name) = name else {
        return Ok(TimeZone::system());
    };
    DateTimeParser::new().parse_time_zone(name).map_err(|_| {
        let advice = "give a name such as Europe/Berlin, or an offset such as +05:30";
        let message = format!("the time zone {name:?} is not known; {advice}");
        Error::new(ErrorKind::TimeZone, message)
    })
}

/// The items of an export. It fails only where the user has to say how dates are to be read. Any
/// other trouble is the damage of one chat.
pub struct Reading {
    setting: Setting,
    me: Option<String>,
    documents: VecDeque<Document>,
    records: Option<Box<dyn Records>>,
    chat: ChatState,
    ready: VecDeque<Item>,
}

#[derive(Default)]
struct ChatState {
    /// How often each identity has come, since two equal lines are two messages.
    repeats: HashMap<Key, u32>,
    keys_by_number: HashMap<i64, Key>,
    last_at: i64,
    /// How many messages in a row have had that time.
    ties: u32,
    has_unreadable: bool,
}

impl Iterator for Reading {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Result<Item>> {
        while self.ready.is_empty() {
            if let Some(records) = self.records.take() {
                if let Err(error) = self.read_on(records) {
                    return Some(Err(error));
                }
            } else {
                let document = self.documents.pop_front()?;
                self.begin(document);
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

impl Reading {
    fn begin(&mut self, document: Document) {
        let setting = self.setting.clone();
        self.records = Some(match document {
            Document::WhatsApp(path) => Box::new(whatsapp::Reader::new(setting, path)),
            Document::Telegram(path) => Box::new(telegram::Reader::new(setting, path)),
            Document::Messenger(paths) => Box::new(messenger::Reader::new(setting, paths)),
            Document::Heirloom(path) => Box::new(heirloom::Reader::new(setting, path)),
            Document::Broken(path, error) => {
                // Only WhatsApp makes a zip of each chat.
                let heading = Heading {
                    source: Source::WhatsApp,
                    title: stem(&path).into(),
                    id: None,
                };
                return self.end(heading, Some(error.in_file(&path)));
            }
        });
    }

    fn read_on(&mut self, mut records: Box<dyn Records>) -> Result<()> {
        match records.next() {
            Ok(Some(Entry::Record(record))) => self.add(*record),
            Ok(Some(Entry::Skipped(why))) => self.skip(why),
            Ok(Some(Entry::End(mut damage))) => {
                if self.chat.has_unreadable && self.chat.repeats.is_empty() {
                    damage.get_or_insert(Error::damaged("none of the messages can be read"));
                }
                let damage = damage.map(|error| error.in_file(records.path()));
                self.end(records.heading(), damage);
            }
            Ok(None) => return Ok(()),
            Err(error) => {
                let error = error.in_file(records.path());
                if error.kind == ErrorKind::DateOrder {
                    return Err(error);
                }
                self.end(records.heading(), Some(error));
                return Ok(());
            }
        }
        self.records = Some(records);
        Ok(())
    }

    fn skip(&mut self, why: Skip) {
        self.chat.has_unreadable |= why == Skip::Unreadable;
        self.ready.push_back(Item::Skipped(why));
    }

    fn end(&mut self, heading: Heading, damage: Option<Error>) {
        let title = named_or(&heading.title, "Imported chat");
        let name = heading.id.as_ref().unwrap_or(&title);
        self.chat = ChatState::default();
        self.ready.push_back(Item::End(Chat {
            source: heading.source,
            key: Key::of(&[heading.source.code().as_bytes(), name.as_bytes()]),
            has_id: heading.id.is_some(),
            title,
            damage,
        }));
    }

    /// The first message of a record has its first file, the start of its text, and all else.
    fn add(&mut self, mut record: Record) {
        if record.text.is_empty() && record.files.is_empty() {
            return self.skip(Skip::Empty);
        }
        let at = record.at.as_microsecond();
        if at < 0 {
            return self.skip(Skip::Unreadable);
        }
        let chat = &mut self.chat;
        let repeats = chat.repeats.entry(record.identity).or_default();
        *repeats += 1;
        let repeat = repeats.to_be_bytes();
        if at != chat.last_at {
            chat.last_at = at;
            chat.ties = 0;
        }
        let author = named_or(&record.author, "Unknown");
        let is_mine = self.me.as_ref().map_or(record.is_mine, |me| *me == author);
        let mut files = record.files.into_iter();
        let mut text = record.text.as_str();
        for part in 0_u32.. {
            let piece;
            (piece, text) = text.split_at(end_of_piece(text));
            let mut file = files.next();
            if piece.is_empty() && file.is_none() {
                break;
            }
            if let Some(file) = &mut file {
                file.name = one_line(&file.name);
            }
            let key = Key::of(&[&record.identity.0, &repeat, &part.to_be_bytes()]);
            let answered = record.reply_to.take();
            self.ready.push_back(Item::Message(Message {
                key,
                source: record.source,
                author: author.clone(),
                is_mine,
                at,
                tie: chat.ties,
                text: piece.into(),
                file,
                reply_to: answered.and_then(|number| chat.keys_by_number.get(&number).copied()),
                forwarded_from: record.forwarded_from.as_deref().map(one_line),
                reactions: bounded(std::mem::take(&mut record.reactions)),
            }));
            chat.ties = chat.ties.saturating_add(1);
            if let Some(number) = record.number.take() {
                chat.keys_by_number.insert(number, key);
            }
        }
    }
}

/// Where the first message of a text ends: after a line or a word if one ends near the limit, and
/// else between two characters as people see them.
fn end_of_piece(text: &str) -> usize {
    if text.len() <= LONGEST_TEXT {
        return text.len();
    }
    let limit = text.floor_char_boundary(LONGEST_TEXT);
    let near = text.floor_char_boundary(LONGEST_TEXT - 1024);
    let tail = &text[near..limit];
    if let Some(at) = tail.rfind('\n').or_else(|| tail.rfind(' ')) {
        return near + at + 1;
    }
    let mut cursor = GraphemeCursor::new(text.floor_char_boundary(limit + 1), text.len(), true);
    match cursor.prev_boundary(text, 0) {
        Ok(Some(end)) if end > near => end,
        _ => limit,
    }
}

fn bounded(mut reactions: Vec<Reaction>) -> Vec<Reaction> {
    reactions.truncate(MOST_REACTIONS);
    let mut name_bytes = 0;
    for reaction in &mut reactions {
        let end = reaction.emoji.floor_char_boundary(LONGEST_EMOJI);
        reaction.emoji.truncate(end);
        reaction.count = reaction.count.max(reaction.by.len() as u32).max(1);
        reaction.by.retain_mut(|name| {
            *name = named_or(name, "Unknown");
            name_bytes += name.len() + 3;
            name_bytes <= REACTION_NAME_BYTES
        });
    }
    reactions
}

fn named_or(name: &str, otherwise: &str) -> String {
    match one_line(name) {
        name if name.is_empty() => otherwise.into(),
        name => name,
    }
}

/// A name without controls or marks of direction, which WhatsApp puts around phone numbers.
fn one_line(name: &str) -> String {
    let shown = name
        .chars()
        .filter(|letter| !whatsapp::is_direction_mark(*letter))
        .map(|letter| {
            if letter.is_control() || letter.is_whitespace() {
                ' '
            } else {
                letter
            }
        });
    let shown: String = shown.collect();
    let shown = shown.trim();
    shown[..shown.floor_char_boundary(LONGEST_NAME)].into()
}
