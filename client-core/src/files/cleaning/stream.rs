//! The file that a cleaner reads, the file that it writes, and the ways in which it fails.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};

const BUFFER_BYTES: usize = 64 << 10;

pub(crate) trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

#[derive(Debug)]
pub(crate) enum Fault {
    Unreadable(io::Error),
    Unwritable(io::Error),
    /// The text says why, and follows the word "because".
    Uncleanable(&'static str),
}

pub(crate) type Outcome<T = ()> = Result<T, Fault>;

pub(super) const DAMAGED: Fault = Fault::Uncleanable("it is damaged or cut short");
pub(super) const UNKNOWN: Fault =
    Fault::Uncleanable("it is encoded in a way that Heirloom does not know");
pub(super) const TOO_INTRICATE: Fault = Fault::Uncleanable("it has too many parts");

pub(super) fn require(holds: bool, fault: Fault) -> Outcome {
    if holds { Ok(()) } else { Err(fault) }
}

/// A file of a known size. To go past its end means that the file is damaged.
pub(crate) struct Input<'a> {
    reader: BufReader<&'a mut dyn Seekable>,
    position: u64,
    size: u64,
}

impl<'a> Input<'a> {
    pub(crate) fn new(reader: &'a mut dyn Seekable, size: u64) -> Outcome<Self> {
        reader.rewind().map_err(Fault::Unreadable)?;
        Ok(Self {
            reader: BufReader::with_capacity(BUFFER_BYTES, reader),
            position: 0,
            size,
        })
    }

    pub(super) fn position(&self) -> u64 {
        self.position
    }

    pub(super) fn remaining(&self) -> u64 {
        self.size - self.position
    }

    pub(super) fn go_to(&mut self, position: u64) -> Outcome {
        require(position <= self.size, DAMAGED)?;
        let distance = position as i64 - self.position as i64;
        self.reader
            .seek_relative(distance)
            .map_err(Fault::Unreadable)?;
        self.position = position;
        Ok(())
    }

    pub(super) fn skip(&mut self, length: u64) -> Outcome {
        self.go_to(self.position.saturating_add(length))
    }

    pub(super) fn array<const N: usize>(&mut self) -> Outcome<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn byte(&mut self) -> Outcome<u8> {
        Ok(self.array::<1>()?[0])
    }

    /// The caller limits `length`.
    pub(crate) fn bytes(&mut self, length: u64) -> Outcome<Vec<u8>> {
        require(length <= self.remaining(), DAMAGED)?;
        let mut bytes = vec![0; length as usize];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Outcome {
        require(bytes.len() as u64 <= self.remaining(), DAMAGED)?;
        self.reader.read_exact(bytes).map_err(Fault::Unreadable)?;
        self.position += bytes.len() as u64;
        Ok(())
    }

    /// Some of the next bytes, and at least one, without moving past them.
    pub(super) fn peek(&mut self) -> Outcome<&[u8]> {
        let remaining = self.remaining();
        require(remaining > 0, DAMAGED)?;
        let bytes = self.reader.fill_buf().map_err(Fault::Unreadable)?;
        require(
            !bytes.is_empty(),
            Fault::Unreadable(io::ErrorKind::UnexpectedEof.into()),
        )?;
        Ok(&bytes[..remaining.min(bytes.len() as u64) as usize])
    }
}

pub(crate) struct Output<'a> {
    writer: Option<&'a mut dyn Write>,
    length: u64,
}

impl<'a> Output<'a> {
    pub(crate) fn to(writer: &'a mut dyn Write) -> Self {
        Self {
            writer: Some(writer),
            length: 0,
        }
    }

    /// An output that only counts, so that what is copied to it need not be read.
    pub(crate) fn nowhere() -> Self {
        Self {
            writer: None,
            length: 0,
        }
    }

    pub(super) fn length(&self) -> u64 {
        self.length
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Outcome {
        self.length += bytes.len() as u64;
        match &mut self.writer {
            Some(writer) => writer.write_all(bytes).map_err(Fault::Unwritable),
            None => Ok(()),
        }
    }

    pub(super) fn write_zeros(&mut self, mut length: u64) -> Outcome {
        static ZEROS: [u8; 4096] = [0; 4096];
        while length > 0 {
            let piece = length.min(ZEROS.len() as u64);
            self.write(&ZEROS[..piece as usize])?;
            length -= piece;
        }
        Ok(())
    }

    /// Copies the next `length` bytes of `input`.
    pub(crate) fn copy(&mut self, input: &mut Input<'_>, length: u64) -> Outcome {
        self.copy_checked(input, length, |_| Ok(()))
    }

    /// Like [`Output::copy`], and `check` sees each piece before it is written.
    pub(super) fn copy_checked(
        &mut self,
        input: &mut Input<'_>,
        mut length: u64,
        mut check: impl FnMut(&[u8]) -> Outcome,
    ) -> Outcome {
        if self.writer.is_none() {
            input.skip(length)?;
            self.length += length;
            return Ok(());
        }
        while length > 0 {
            let available = input.peek()?;
            let count = length.min(available.len() as u64);
            let piece = &available[..count as usize];
            check(piece)?;
            self.write(piece)?;
            input.skip(count)?;
            length -= count;
        }
        Ok(())
    }
}
