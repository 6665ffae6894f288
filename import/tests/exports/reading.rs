//! Reads a whole export into memory, and writes zips.

use std::{
    io::Write,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use flate2::{Compression, Crc, write::DeflateEncoder};
use heirloom_import::{Chat, Export, Files, InMemory, Item, Message, Options, Result, Skip};
use jiff::Timestamp;

#[derive(Debug)]
pub struct Whole {
    pub chat: Chat,
    pub messages: Vec<Message>,
    pub skipped: Vec<Skip>,
}

impl Whole {
    /// Each message as `time author: text`.
    pub fn lines(&self) -> Vec<String> {
        let line = |it: &Message| format!("{} {}: {}", time(it), it.author, it.text);
        self.messages.iter().map(line).collect()
    }

    pub fn texts(&self) -> Vec<&str> {
        self.messages.iter().map(|it| it.text.as_str()).collect()
    }

    /// Each file's name, and whether the export has it.
    pub fn files(&self) -> Vec<(&str, bool)> {
        let files = self.messages.iter().filter_map(|it| it.file.as_ref());
        files.map(|it| (&*it.name, it.path.is_some())).collect()
    }

    pub fn damage(&self) -> String {
        self.chat.damage.as_ref().expect("damage").to_string()
    }
}

pub fn time(message: &Message) -> String {
    let at = Timestamp::from_microsecond(message.at).unwrap();
    at.strftime("%F %T").to_string()
}

/// In UTC, early in 2026.
pub fn options() -> Options {
    Options {
        time_zone: Some("UTC".into()),
        ..Options::new(UNIX_EPOCH + Duration::from_secs(1_770_000_000))
    }
}

pub fn read_with(files: impl Files + 'static, options: &Options) -> Result<Vec<Whole>> {
    let mut chats = Vec::new();
    let mut messages = Vec::new();
    let mut skipped = Vec::new();
    for item in Export::open(Arc::new(files))?.read(options)? {
        match item? {
            Item::Message(message) => messages.push(message),
            Item::Skipped(why) => skipped.push(why),
            Item::End(chat) => chats.push(Whole {
                chat,
                messages: std::mem::take(&mut messages),
                skipped: std::mem::take(&mut skipped),
            }),
        }
    }
    assert!(
        messages.is_empty() && skipped.is_empty(),
        "a chat has no end"
    );
    Ok(chats)
}

pub fn read(files: impl Files + 'static) -> Result<Vec<Whole>> {
    read_with(files, &options())
}

/// The only chat of an export, which is not damaged.
pub fn only(files: impl Files + 'static) -> Whole {
    let mut chats = read(files).unwrap();
    assert_eq!(chats.len(), 1, "{chats:?}");
    assert_eq!(chats[0].chat.damage, None);
    chats.remove(0)
}

pub fn file(path: &str, bytes: impl AsRef<[u8]>) -> InMemory {
    InMemory::default().with(path, bytes)
}

pub struct ZipEntry {
    pub name: String,
    pub deflated: Vec<u8>,
    pub crc: u32,
    pub size: u32,
    pub mode: u32,
}

pub fn entry(name: &str, bytes: impl AsRef<[u8]>) -> ZipEntry {
    let bytes = bytes.as_ref();
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    let mut crc = Crc::new();
    crc.update(bytes);
    ZipEntry {
        name: name.into(),
        deflated: encoder.finish().unwrap(),
        crc: crc.sum(),
        size: bytes.len() as u32,
        mode: 0o100_644,
    }
}

/// Written here, so that an entry can state what no library would. Like a phone's, it does not say
/// that its names are UTF-8.
pub fn zip(entries: &[ZipEntry]) -> Vec<u8> {
    let mut body = Vec::new();
    let mut directory = Vec::new();
    for entry in entries {
        // The version needed, no flags, deflate, and a time in 1980.
        let mut facts = vec![20, 0, 0, 0, 8, 0, 0, 0, 33, 0];
        for number in [entry.crc, entry.deflated.len() as u32, entry.size] {
            facts.extend(number.to_le_bytes());
        }
        facts.extend((entry.name.len() as u32).to_le_bytes());
        let name = entry.name.as_bytes();
        let mode = (entry.mode << 16).to_le_bytes();
        let offset = (body.len() as u32).to_le_bytes();
        directory.extend(
            [
                b"PK\x01\x02\x14\x03",
                &facts[..],
                &[0; 6],
                &mode,
                &offset,
                name,
            ]
            .concat(),
        );
        body.extend([b"PK\x03\x04", &facts[..], name, &entry.deflated].concat());
    }
    let count = (entries.len() as u16).to_le_bytes();
    let length = (directory.len() as u32).to_le_bytes();
    let start = (body.len() as u32).to_le_bytes();
    let end = [
        &b"PK\x05\x06\0\0\0\0"[..],
        &count,
        &count,
        &length,
        &start,
        &[0; 2],
    ]
    .concat();
    [body, directory, end].concat()
}
