//! Heirloom's own export: a folder for each chat, with `chat.json`, `messages.jsonl` and `files`.
//!
//! An export holds no signatures, so its authors are claims like those of any other. A message that
//! had been imported before keeps its first source, author and time.

use serde::Deserialize;

use crate::{
    error::Result,
    json::Walker,
    lines::Lines,
    model::{Attachment, Key, Reaction, Skip, Source},
    record::{Entry, Heading, Record, Records, Setting},
    tree::{file_name, join, parent},
};

pub(crate) struct Reader {
    setting: Setting,
    path: String,
    lines: Option<Lines>,
    title: Option<String>,
    id: Option<String>,
    has_ended: bool,
}

impl Reader {
    pub(crate) fn new(setting: Setting, path: String) -> Self {
        Self {
            setting,
            path,
            lines: None,
            title: None,
            id: None,
            has_ended: false,
        }
    }

    fn stated_title(&self) -> Option<String> {
        let path = join(parent(&self.path), "chat.json");
        let mut walker = Walker::new(self.setting.tree.read(&path, 0).ok()?, 0).ok()?;
        Some(walker.parse::<Chat>().ok()??.title)
    }

    fn record(&mut self, line: &str) -> Result<Record, Skip> {
        let message: Message = serde_json::from_str(line).map_err(|_| Skip::Unreadable)?;
        self.id.get_or_insert(message.conversation);
        match message.kind.as_str() {
            "event" => return Err(Skip::Notice),
            "deleted" => return Err(Skip::Deleted),
            "unreadable" => return Err(Skip::Unreadable),
            _ => {}
        }
        let signer = message.from_account.unwrap_or_default();
        let identity = Key::of(&[signer.as_bytes(), message.id.as_bytes()]);
        let claim = message.imported.unwrap_or(Claim {
            source: Source::Heirloom.code().into(),
            author: message.from.unwrap_or_default(),
            at: message.sent_at,
            lacking_file: None,
            forwarded_from: None,
        });
        let source = Source::from_code(&claim.source).unwrap_or(Source::Heirloom);
        let at = claim.at.parse().map_err(|_| Skip::Unreadable)?;
        let mut record = Record::new(identity, source, claim.author, at);
        record.is_mine = message.mine;
        record.text = message.text.unwrap_or_default();
        record.number = message.seq;
        record.reply_to = message.reply_to;
        record.forwarded_from = claim.forwarded_from;
        for Reacted { emoji, by, count } in message.reactions {
            record.reactions.push(Reaction { emoji, by, count });
        }
        if let Some(file) = message.file {
            let stated = file.path.unwrap_or_default();
            record.files.push(Attachment {
                name: file.name,
                path: self.setting.tree.find(parent(&self.path), &stated),
            });
        } else if let Some(name) = claim.lacking_file {
            record.files.push(Attachment { name, path: None });
        }
        Ok(record)
    }
}

impl Records for Reader {
    fn next(&mut self) -> Result<Option<Entry>> {
        if self.has_ended {
            return Ok(None);
        }
        let lines = match &mut self.lines {
            Some(lines) => lines,
            None => {
                self.title = self.stated_title();
                let reader = self.setting.tree.read(&self.path, 0)?;
                self.lines.insert(Lines::new(reader))
            }
        };
        while let Some(line) = lines.next()? {
            if !line.trim().is_empty() {
                return Ok(Some(self.record(&line).into()));
            }
        }
        self.has_ended = true;
        Ok(Some(Entry::End(None)))
    }

    fn heading(&self) -> Heading {
        let folder = file_name(parent(&self.path));
        Heading {
            source: Source::Heirloom,
            title: self.title.clone().unwrap_or_else(|| folder.into()),
            id: self.id.clone(),
        }
    }

    fn path(&self) -> &str {
        &self.path
    }
}

#[derive(Deserialize)]
struct Chat {
    title: String,
}

/// What has a default is lacking from the exports of the first release.
#[derive(Deserialize)]
struct Message {
    conversation: String,
    seq: Option<i64>,
    id: String,
    kind: String,
    from: Option<String>,
    from_account: Option<String>,
    text: Option<String>,
    sent_at: String,
    reply_to: Option<i64>,
    file: Option<File>,
    imported: Option<Claim>,
    #[serde(default)]
    mine: bool,
    #[serde(default)]
    reactions: Vec<Reacted>,
}

#[derive(Deserialize)]
struct File {
    name: String,
    path: Option<String>,
}

#[derive(Deserialize)]
struct Claim {
    source: String,
    author: String,
    at: String,
    lacking_file: Option<String>,
    forwarded_from: Option<String>,
}

#[derive(Deserialize)]
struct Reacted {
    emoji: String,
    by: Vec<String>,
    #[serde(default)]
    count: u32,
}
