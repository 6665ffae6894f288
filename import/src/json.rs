//! Walks a JSON document that is too large to hold, and cuts out one value at a time. Parsing such
//! a value is left to `serde_json`, so a malformed message spoils only itself.

use std::io::BufRead;

use serde::de::DeserializeOwned;

use crate::{
    error::{Error, Result},
    record::{LONGEST_RECORD, too_long},
    tree::Reader,
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Walker {
    reader: Reader,
    /// How far into the file it has read.
    pub(crate) offset: u64,
}

impl Walker {
    /// `reader` stands at `offset` in its file.
    pub(crate) fn new(reader: Reader, offset: u64) -> Result<Self> {
        let mut walker = Self { reader, offset };
        if walker.reader.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
            walker.advance(BYTE_ORDER_MARK.len());
        }
        Ok(walker)
    }

    fn advance(&mut self, length: usize) {
        self.reader.consume(length);
        self.offset += length as u64;
    }

    /// The next byte that is not white space, or `None` at the end of the file.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                return Ok(None);
            }
            let next = buffer.trim_ascii_start().first().copied();
            let blank = buffer.len() - buffer.trim_ascii_start().len();
            self.advance(blank);
            if next.is_some() {
                return Ok(next);
            }
        }
    }

    /// Steps over `byte` if it comes next, as `{` or `[` does to enter a value.
    pub(crate) fn take(&mut self, byte: u8) -> Result<bool> {
        let is_next = self.peek()?.ok_or_else(cut_short)? == byte;
        if is_next {
            self.advance(1);
        }
        Ok(is_next)
    }

    pub(crate) fn expect(&mut self, byte: u8) -> Result<()> {
        if self.take(byte)? {
            Ok(())
        } else {
            Err(self.malformed())
        }
    }

    /// Whatever followed the document would be dropped unseen.
    pub(crate) fn expect_end(&mut self) -> Result<()> {
        match self.peek()? {
            None => Ok(()),
            Some(_) => Err(self.malformed()),
        }
    }

    /// Inside an object, steps to the next value and returns its key, or leaves the object.
    pub(crate) fn next_key(&mut self) -> Result<Option<String>> {
        self.take(b',')?;
        if self.take(b'}')? {
            return Ok(None);
        }
        let key = self.parse()?.ok_or_else(|| self.malformed())?;
        self.expect(b':')?;
        Ok(Some(key))
    }

    /// Inside an array, steps to the next value, or leaves the array and returns false.
    pub(crate) fn has_element(&mut self) -> Result<bool> {
        self.take(b',')?;
        Ok(!self.take(b']')?)
    }

    /// Reads the next value. Returns `None` if it is not a `T`.
    pub(crate) fn parse<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut bytes = Vec::new();
        self.pass_value(|piece| {
            bytes.extend_from_slice(piece);
            if bytes.len() > LONGEST_RECORD {
                return Err(too_long());
            }
            Ok(())
        })?;
        let Ok(text) = std::str::from_utf8(&bytes) else {
            let offset = self.offset;
            return Err(Error::damaged(format!(
                "the text before byte {offset} is not UTF-8"
            )));
        };
        Ok(serde_json::from_str(text).ok())
    }

    pub(crate) fn skip(&mut self) -> Result<()> {
        self.pass_value(|_| Ok(()))
    }

    fn pass_value(&mut self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if matches!(self.peek()?, Some(b',' | b':' | b'}' | b']')) {
            return Err(self.malformed());
        }
        let mut extent = Extent::default();
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                return Err(cut_short());
            }
            let end = extent.end_in(buffer);
            let length = end.unwrap_or(buffer.len());
            visit(&buffer[..length])?;
            self.advance(length);
            if end.is_some() {
                return Ok(());
            }
        }
    }

    fn malformed(&self) -> Error {
        Error::damaged(format!("the JSON is malformed at byte {}", self.offset))
    }
}

fn cut_short() -> Error {
    Error::damaged("the JSON breaks off before its end")
}

/// Finds where a value ends, over as many buffers as it spans.
#[derive(Default)]
struct Extent {
    depth: u64,
    is_in_string: bool,
    is_escaped: bool,
}

impl Extent {
    fn end_in(&mut self, buffer: &[u8]) -> Option<usize> {
        for (at, &byte) in buffer.iter().enumerate() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.is_in_string => self.is_escaped = true,
                b'"' if self.is_in_string && self.depth == 0 => return Some(at + 1),
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => {}
                b'{' | b'[' => self.depth += 1,
                // A number or a word ends only where something else begins.
                b'}' | b']' | b',' if self.depth == 0 => return Some(at),
                b'}' | b']' if self.depth == 1 => return Some(at + 1),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}
