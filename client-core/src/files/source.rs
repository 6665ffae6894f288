//! Opens an attachment's bytes, from a path, a seekable reader or a plain stream.

use std::{
    io::{self, Read, SeekFrom, Write},
    sync::Mutex,
};

use heirloom_protocol::limits;
use zeroize::Zeroizing;

use crate::{
    error::{Error, ErrorKind, OrStorage, Result, ensure},
    files::spool::{Spool, SpooledBlob},
    model::{Reader, SeekableReader, Source},
    platform::{disk, tasks::lock},
};

/// How much of a file is searched for a recovery code, and for the signs of a picture or video.
const INSPECTED_BYTES: u64 = 256 << 10;
const PIECE_BYTES: u64 = 64 << 10;

/// A source that is being read. Its start stays in memory, to be looked at before it is sealed.
pub(super) struct OpenSource<'a> {
    source: &'a Source,
    /// A file on the disk may grow, as a log does. It goes as it was when it was opened.
    pub(super) size: u64,
    pub(super) start: Zeroizing<Vec<u8>>,
    rest: Rest,
}

enum Rest {
    Seekable(Box<dyn SeekableReader>),
    Stream(Reader),
}

/// A whole file that can be read in any order.
pub(super) enum Whole {
    Seekable(Box<dyn SeekableReader>),
    /// A stream, sealed as it came.
    Spooled(SpooledBlob),
}

/// The name that the source has on the disk.
pub(super) fn own_name(source: &Source) -> Option<String> {
    match source {
        Source::Path(path) => Some(path.file_name()?.to_string_lossy().into()),
        Source::Stream { .. } | Source::Seekable(_) => None,
    }
}

pub(super) fn open(source: &Source) -> Result<OpenSource<'_>> {
    let failed = |error| unreadable(source, error);
    let (mut rest, size) = match source {
        Source::Path(path) => {
            // This is asked first, because opening a pipe would wait for ever.
            let Some(size) = disk::file_size(path).map_err(failed)? else {
                let advice = format!(
                    "{} is not a file; pack a folder into an archive first",
                    path.display()
                );
                return Err(Error::new(ErrorKind::BadInput, advice));
            };
            (
                Rest::Seekable(Box::new(disk::open_to_read(path).map_err(failed)?)),
                size,
            )
        }
        Source::Stream { reader, size } => (Rest::Stream(take(reader)?), *size),
        Source::Seekable(reader) => {
            let mut reader = take(reader)?;
            let size = reader.seek(SeekFrom::End(0)).map_err(failed)?;
            reader.rewind().map_err(failed)?;
            (Rest::Seekable(reader), size)
        }
    };
    ensure(
        size <= limits::ATTACHMENT_BYTES,
        ErrorKind::TooLarge,
        "the file is larger than 2 GiB; split it",
    )?;
    let mut start = Zeroizing::new(vec![0; size.min(INSPECTED_BYTES) as usize]);
    match &mut rest {
        Rest::Seekable(reader) => reader.read_exact(&mut start),
        Rest::Stream(reader) => reader.read_exact(&mut start),
    }
    .map_err(failed)?;
    Ok(OpenSource {
        source,
        size,
        start,
        rest,
    })
}

fn take<T>(reader: &Mutex<Option<T>>) -> Result<T> {
    let advice = "that attachment's stream has been read already; make a new attachment";
    lock(reader)
        .take()
        .ok_or_else(|| Error::new(ErrorKind::BadInput, advice))
}

pub(super) fn unreadable(source: &Source, error: io::Error) -> Error {
    match source {
        Source::Path(path) => Error::file(path, error),
        Source::Stream { .. } if error.kind() == io::ErrorKind::UnexpectedEof => wrong_size(),
        Source::Stream { .. } | Source::Seekable(_) => Error::new(
            ErrorKind::File,
            format!("cannot read the file: {error}; attach it again"),
        ),
    }
}

impl OpenSource<'_> {
    /// A stream is sealed into the spool for this, so that it never lies on the disk in the clear.
    pub(super) fn into_whole(self, spool: &Spool) -> Result<Whole> {
        let mut stream = match self.rest {
            Rest::Seekable(reader) => return Ok(Whole::Seekable(reader)),
            Rest::Stream(stream) => stream,
        };
        let failed = |error| unreadable(self.source, error);
        let mut writer = spool.writer()?;
        writer.write_all(&self.start).or_storage()?;
        let mut buffer = vec![0; PIECE_BYTES as usize];
        let mut remaining = self.size - self.start.len() as u64;
        while remaining > 0 {
            let piece = &mut buffer[..remaining.min(PIECE_BYTES) as usize];
            stream.read_exact(piece).map_err(failed)?;
            writer.write_all(piece).or_storage()?;
            remaining -= piece.len() as u64;
        }
        // A stream that goes on past its stated size would arrive cut short.
        if io::copy(&mut stream.take(1), &mut io::sink()).map_err(failed)? > 0 {
            return Err(wrong_size());
        }
        spool.finish(writer).map(Whole::Spooled)
    }
}

impl Whole {
    pub(super) fn reader(&mut self) -> Result<Box<dyn SeekableReader + '_>> {
        match self {
            Self::Seekable(reader) => Ok(Box::new(reader)),
            Self::Spooled(blob) => Ok(Box::new(blob.reader()?)),
        }
    }
}

fn wrong_size() -> Error {
    Error::new(
        ErrorKind::File,
        "the file's stream is not of the size that was stated; give its exact size",
    )
}
