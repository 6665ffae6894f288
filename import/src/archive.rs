//! Reads the entries of a zip where they lie. Nothing is unpacked to the disk.

use std::{
    collections::BTreeMap,
    io::{self, BufReader, Read, Seek, SeekFrom},
    sync::{Mutex, PoisonError},
};

use flate2::{CrcReader, read::DeflateDecoder};
use unicode_normalization::UnicodeNormalization;
use zip::{CompressionMethod, ZipArchive};

use crate::{
    error::{Error, ErrorKind, Result},
    files::{MOST_FILES, Seekable},
};

/// A zip may expand to this size, or to [`MOST_EXPANSION`] times its own, whichever is more. A real
/// export's text shrinks to about a twentieth, and its pictures hardly at all.
const ALWAYS_ALLOWED_BYTES: u64 = 512 << 20;
const MOST_EXPANSION: u64 = 100;

pub(crate) struct Archive {
    directory: Mutex<ZipArchive<BufReader<Box<dyn Seekable>>>>,
    entries: BTreeMap<String, Entry>,
}

struct Entry {
    index: usize,
    size: u64,
}

impl Archive {
    pub(crate) fn open(file: Box<dyn Seekable>, own_size: u64) -> Result<Self> {
        let broken = |_| Error::damaged("the zip is damaged, or was not downloaded to its end");
        let directory = ZipArchive::new(BufReader::new(file)).map_err(broken)?;
        let mut entries = BTreeMap::new();
        let mut expanded = 0_u64;
        for index in 0..directory.len() {
            let entry = directory.by_index_data(index).map_err(broken)?;
            let method = entry.compression();
            if entry.encrypted()
                || ![CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&method)
            {
                let advice = "the zip has a password or an unusual compression; unpack it, and \
                    import the folder";
                return Err(Error::new(ErrorKind::NotAnExport, advice));
            }
            let size = entry.size();
            expanded = expanded.saturating_add(size);
            if entry.is_file() {
                // Phones write names in UTF-8 whether or not they set the flag that says so.
                let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
                let name = name.trim_start_matches("./").nfc().collect();
                entries.insert(name, Entry { index, size });
            }
        }
        let allowed = ALWAYS_ALLOWED_BYTES.max(own_size.saturating_mul(MOST_EXPANSION));
        if expanded > allowed || entries.len() > MOST_FILES {
            let advice = "the zip is past the limit: it expands to more than 512 MiB and to more \
                than 100 times its size, or has over a million files. No real export does; if you \
                trust it, unpack it, and import the folder";
            return Err(Error::new(ErrorKind::TooLarge, advice));
        }
        Ok(Self {
            directory: Mutex::new(directory),
            entries,
        })
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &String> {
        self.entries.keys()
    }

    fn entry(&self, path: &str) -> Option<&Entry> {
        self.entries.get(&path.nfc().collect::<String>())
    }

    pub(crate) fn size(&self, path: &str) -> Option<u64> {
        Some(self.entry(path)?.size)
    }

    /// `file` is the zip, opened afresh, so that several entries can be read at once.
    pub(crate) fn read(
        &self,
        path: &str,
        mut file: Box<dyn Seekable>,
    ) -> io::Result<Box<dyn Read + Send>> {
        let index = self.entry(path).ok_or(io::ErrorKind::NotFound)?.index;
        let mut directory = self
            .directory
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let entry = directory.by_index_raw(index).map_err(|_| damaged())?;
        file.seek(SeekFrom::Start(entry.data_start().ok_or_else(damaged)?))?;
        let stored = file.take(entry.compressed_size());
        let bytes: Box<dyn Read + Send> = if entry.compression() == CompressionMethod::DEFLATE {
            Box::new(DeflateDecoder::new(stored))
        } else {
            Box::new(stored)
        };
        Ok(Box::new(Checked {
            bytes: CrcReader::new(bytes),
            remaining: entry.size(),
            crc: entry.crc32(),
        }))
    }
}

/// Holds an entry to the size and the checksum that the zip states, since the limit on expansion
/// was checked against that size.
struct Checked {
    bytes: CrcReader<Box<dyn Read + Send>>,
    remaining: u64,
    crc: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer)?;
        let remaining = self.remaining.checked_sub(length as u64);
        self.remaining = remaining.ok_or_else(damaged)?;
        let is_cut_short = length == 0 && !buffer.is_empty() && self.remaining > 0;
        if is_cut_short || (self.remaining == 0 && self.bytes.crc().sum() != self.crc) {
            return Err(damaged());
        }
        Ok(length)
    }
}

fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the zip is damaged")
}
