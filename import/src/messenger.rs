//! Messenger's two JSON downloads. That of the account has a folder for each chat, with files named
//! `message_N.json` that go from the newest message to the oldest. That of encrypted chats has one
//! file for each, with other names for the same fields.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use crate::{
    error::{Error, Result},
    json::Walker,
    model::{Attachment, Key, Reaction, Skip, Source},
    record::{Entry, Heading, Record, Records, Setting},
    tree::{file_name, parent, stem},
};

/// To turn a file's order round, this much of it is held at once. Few real files are larger.
const BLOCK_BYTES: u64 = 4 << 20;

/// A time before 2001, when there was no Facebook, is not in milliseconds.
const EARLIEST_MS: i64 = 1_000_000_000_000;

/// The `N` of `message_N.json`.
pub(crate) fn part_number(path: &str) -> Option<u32> {
    let name = file_name(path).strip_prefix("message_")?;
    name.strip_suffix(".json")?.parse().ok()
}

pub(crate) struct Reader {
    setting: Setting,
    /// The files that have not been begun, oldest first.
    paths: VecDeque<String>,
    path: String,
    title: Option<String>,
    id: Option<String>,
    /// The parts of the present file that have not been read, oldest first.
    blocks: VecDeque<Block>,
    is_newest_first: bool,
    ready: VecDeque<Entry>,
    has_ended: bool,
}

struct Block {
    offset: u64,
    messages: usize,
}

impl Reader {
    pub(crate) fn new(setting: Setting, paths: Vec<String>) -> Self {
        Self {
            setting,
            paths: paths.into(),
            path: String::new(),
            title: None,
            id: None,
            blocks: VecDeque::new(),
            is_newest_first: false,
            ready: VecDeque::new(),
            has_ended: false,
        }
    }

    fn walker(&self, offset: u64) -> Result<Walker> {
        Walker::new(self.setting.tree.read(&self.path, offset)?, offset)
    }

    /// Goes through a file for its title, its blocks, and the direction of its messages.
    fn scan_file(&mut self) -> Result<()> {
        let mut walker = self.walker(0)?;
        let mut has_messages = false;
        walker.expect(b'{')?;
        while let Some(key) = walker.next_key()? {
            match key.as_str() {
                "title" | "threadName" => self.title = walker.parse()?.map(repaired),
                // Its first part changes when a chat is archived.
                "thread_path" => {
                    self.id = walker.parse::<String>()?.map(|it| file_name(&it).into());
                }
                "messages" if walker.take(b'[')? => {
                    has_messages = true;
                    self.scan_messages(&mut walker)?;
                }
                _ => walker.skip()?,
            }
        }
        if !has_messages {
            return Err(Error::damaged("the chat has no list of messages"));
        }
        walker.expect_end()
    }

    fn scan_messages(&mut self, walker: &mut Walker) -> Result<()> {
        let mut first = None;
        let mut last = None;
        while walker.has_element()? {
            match self.blocks.back_mut() {
                Some(block) if walker.offset - block.offset < BLOCK_BYTES => block.messages += 1,
                _ => self.blocks.push_back(Block {
                    offset: walker.offset,
                    messages: 1,
                }),
            }
            if let Some(Dated { timestamp_ms }) = walker.parse()? {
                first.get_or_insert(timestamp_ms);
                last = Some(timestamp_ms);
            }
        }
        self.is_newest_first = first > last || (first == last && part_number(&self.path).is_some());
        if self.is_newest_first {
            self.blocks.make_contiguous().reverse();
        }
        Ok(())
    }

    fn read_block(&mut self, block: Block) -> Result<()> {
        let mut walker = self.walker(block.offset)?;
        let mut records = Vec::new();
        for _ in 0..block.messages {
            walker.has_element()?;
            let message = walker.parse()?.ok_or(Skip::Unreadable);
            match message.and_then(|message| self.record(message)) {
                Ok(record) => records.push(Box::new(record)),
                Err(why) => self.ready.push_back(Entry::Skipped(why)),
            }
        }
        if self.is_newest_first {
            records.reverse();
        }
        records.sort_by_key(|record| record.at);
        self.ready.extend(records.into_iter().map(Entry::Record));
        Ok(())
    }

    fn record(&self, message: Message) -> Result<Record, Skip> {
        if message.is_unsent {
            return Err(Skip::Deleted);
        }
        let kind = message.r#type.as_deref().unwrap_or_default();
        if message.call_duration.is_some() || ["Call", "Subscribe", "Unsubscribe"].contains(&kind) {
            return Err(Skip::Notice);
        }
        let milliseconds = message.timestamp_ms.filter(|time| *time >= EARLIEST_MS);
        let milliseconds = milliseconds.ok_or(Skip::Unreadable)?;
        let at = Timestamp::from_millisecond(milliseconds).map_err(|_| Skip::Unreadable)?;
        let author = repaired(message.sender_name.ok_or(Skip::Unreadable)?);
        let text = repaired(message.content.unwrap_or_default());
        // People rename themselves, and a later download has the new name on old messages.
        let identity = Key::of(&[&milliseconds.to_be_bytes(), text.as_bytes()]);
        let mut record = Record::new(identity, Source::Messenger, author, at);
        record.text = text;
        for field in ["share_text", "link"] {
            let shared = repaired(message.share[field].as_str().unwrap_or_default().into());
            if !record.text.contains(&shared) {
                record.add_line(&shared);
            }
        }
        let lists = [
            message.photos,
            message.videos,
            message.audio_files,
            message.gifs,
            message.files,
            message.media,
        ];
        for file in lists.into_iter().flatten().flatten().chain(message.sticker) {
            record.files.push(self.attachment(&repaired(file.uri)));
        }
        record.reactions = grouped(message.reactions.unwrap_or_default());
        Ok(record)
    }

    /// A path starts at the download's top, which may be any folder above the document, or above
    /// what the user chose.
    fn attachment(&self, uri: &str) -> Attachment {
        let tree = &self.setting.tree;
        let own_folder = parent(&self.path);
        let mut folder = own_folder;
        let mut path = tree.find(folder, uri);
        while path.is_none() && !folder.is_empty() {
            folder = parent(folder);
            path = tree.find(folder, uri);
        }
        let within_chat = self.id.as_ref().and_then(|id| {
            let (_, rest) = uri.split_once(&format!("/{id}/"))?;
            tree.find(own_folder, rest)
        });
        let without_query = uri.split('?').next().unwrap_or_default();
        Attachment {
            name: file_name(without_query).into(),
            path: path.or(within_chat).or_else(|| tree.find_in_zips(uri)),
        }
    }
}

impl Records for Reader {
    fn next(&mut self) -> Result<Option<Entry>> {
        while self.ready.is_empty() && !self.has_ended {
            if let Some(block) = self.blocks.pop_front() {
                self.read_block(block)?;
            } else if let Some(path) = self.paths.pop_front() {
                self.path = path;
                self.scan_file()?;
            } else {
                self.has_ended = true;
                self.ready.push_back(Entry::End(None));
            }
        }
        Ok(self.ready.pop_front())
    }

    fn heading(&self) -> Heading {
        let place = match part_number(&self.path) {
            Some(_) => file_name(parent(&self.path)),
            None => stem(&self.path),
        };
        Heading {
            source: Source::Messenger,
            title: self.title.clone().unwrap_or_else(|| place.into()),
            id: self.id.clone(),
        }
    }

    fn path(&self) -> &str {
        &self.path
    }
}

#[derive(Deserialize)]
struct Dated {
    #[serde(alias = "timestamp")]
    timestamp_ms: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    #[serde(alias = "senderName")]
    sender_name: Option<String>,
    #[serde(alias = "timestamp")]
    timestamp_ms: Option<i64>,
    #[serde(alias = "text")]
    content: Option<String>,
    r#type: Option<String>,
    #[serde(alias = "isUnsent")]
    is_unsent: bool,
    call_duration: Option<i64>,
    share: Value,
    photos: Option<Vec<File>>,
    videos: Option<Vec<File>>,
    audio_files: Option<Vec<File>>,
    gifs: Option<Vec<File>>,
    files: Option<Vec<File>>,
    media: Option<Vec<File>>,
    sticker: Option<File>,
    reactions: Option<Vec<OneReaction>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    uri: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OneReaction {
    reaction: String,
    actor: String,
}

fn grouped(stated: Vec<OneReaction>) -> Vec<Reaction> {
    let mut places = std::collections::HashMap::new();
    let mut reactions = Vec::new();
    for one in stated {
        let emoji = repaired(one.reaction);
        let place = *places.entry(emoji.clone()).or_insert(reactions.len());
        if place == reactions.len() {
            reactions.push(Reaction {
                emoji,
                by: Vec::new(),
                count: 0,
            });
        }
        reactions[place].by.push(repaired(one.actor));
    }
    reactions
}

/// Facebook writes each byte of UTF-8 as a character of its own, but not in every download. A text
/// that is no UTF-8 when read in that way was written properly.
fn repaired(text: String) -> String {
    let bytes: Option<Vec<u8>> = text.nfc().map(|it| u8::try_from(it).ok()).collect();
    bytes
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .unwrap_or(text)
}
