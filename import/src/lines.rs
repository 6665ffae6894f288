//! Reads a text a line at a time, with a limit on a line's length.

use std::io::{BufRead, Read};

use crate::{
    error::{Error, Result},
    record::{LONGEST_RECORD, too_long},
    tree::Reader,
};

pub(crate) struct Lines {
    reader: Reader,
    /// That of the line that was read last, from 1.
    pub(crate) number: u64,
}

impl Lines {
    pub(crate) fn new(reader: Reader) -> Self {
        Self { reader, number: 0 }
    }

    fn is_at_end(&mut self) -> Result<bool> {
        Ok(self.reader.fill_buf()?.is_empty())
    }

    /// The next line, without its ending.
    pub(crate) fn next(&mut self) -> Result<Option<String>> {
        let mut bytes = Vec::new();
        let mut limited = self.reader.by_ref().take(LONGEST_RECORD as u64 + 1);
        match limited.read_until(b'\n', &mut bytes)? {
            0 => return Ok(None),
            length if length > LONGEST_RECORD => return Err(too_long()),
            _ => self.number += 1,
        }
        let Ok(mut line) = String::from_utf8(bytes) else {
            return Err(Error::damaged(format!("line {} is not UTF-8", self.number)));
        };
        line.truncate(line.trim_end_matches(['\r', '\n']).len());
        // Whatever saved the file so would have its whole text taken for one message.
        if self.number == 1 && line.contains('\r') && self.is_at_end()? {
            return Err(Error::damaged("the lines end in a carriage return alone"));
        }
        if self.number == 1 {
            line = line.trim_start_matches('\u{feff}').into();
        }
        Ok(Some(line))
    }
}
