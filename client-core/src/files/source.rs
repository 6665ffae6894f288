//! Where an attachment's bytes come from: a path or a stream. Either is read once, from start to
//! end.

use std::{
    fs,
    io::{self, Read},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use heirloom_protocol::limits;
use zeroize::Zeroizing;

use super::file_error;
use crate::{Error, ErrorKind, Result, error::ensure, threads::lock};

type Reader = Box<dyn Read + Send>;

#[derive(Clone)]
pub(super) enum Source {
    Path(PathBuf),
    /// Clones share the reader, and the first one to be queued takes it.
    Stream {
        reader: Arc<Mutex<Option<Reader>>>,
        size: u64,
    },
}

/// A source that is being read. Its start is kept in memory, to be looked at before it is sealed.
pub(super) struct Opened<'a> {
    source: &'a Source,
    pub(super) size: u64,
    pub(super) start: Zeroizing<Vec<u8>>,
    rest: Reader,
}

impl Source {
    pub(super) fn stream(reader: impl Read + Send + 'static, size: u64) -> Self {
        Self::Stream {
            reader: Arc::new(Mutex::new(Some(Box::new(reader)))),
            size,
        }
    }

    /// The name that it has on the disk.
    pub(super) fn own_name(&self) -> Option<String> {
        match self {
            Self::Path(path) => Some(path.file_name()?.to_string_lossy().into()),
            Self::Stream { .. } => None,
        }
    }

    pub(super) fn open(&self) -> Result<Opened<'_>> {
        let (rest, size): (Reader, u64) = match self {
            Self::Path(path) => {
                // Asked first: opening a pipe would wait for ever.
                let facts = fs::metadata(path).map_err(|error| self.unreadable(error))?;
                let advice = format!(
                    "{} is not a file; pack a folder into an archive first",
                    path.display()
                );
                ensure(facts.is_file(), ErrorKind::BadInput, advice)?;
                (
                    Box::new(fs::File::open(path).map_err(|error| self.unreadable(error))?),
                    facts.len(),
                )
            }
            Self::Stream { reader, size } => {
                let advice =
                    "that attachment's stream has been read already; make a new attachment";
                (
                    lock(reader)
                        .take()
                        .ok_or_else(|| Error::new(ErrorKind::BadInput, advice))?,
                    *size,
                )
            }
        };
        ensure(
            size <= limits::ATTACHMENT_BYTES,
            ErrorKind::TooLarge,
            "the file is larger than 2 GiB; split it",
        )?;
        Ok(Opened {
            source: self,
            size,
            start: Zeroizing::default(),
            rest,
        })
    }

    pub(super) fn unreadable(&self, error: io::Error) -> Error {
        match self {
            Self::Path(path) => file_error(path, error),
            Self::Stream { .. } if error.kind() == io::ErrorKind::UnexpectedEof => wrong_size(),
            Self::Stream { .. } => Error::new(
                ErrorKind::File,
                format!("cannot read the file: {error}; attach it again"),
            ),
        }
    }
}

impl Opened<'_> {
    /// Makes `start` hold the first `length` bytes, or the whole file if that is shorter.
    pub(super) fn read_start(&mut self, length: u64) -> Result<()> {
        let known = self.start.len();
        // A new buffer, so that growing leaves no copy behind.
        let mut start = Zeroizing::new(vec![0; known.max(length.min(self.size) as usize)]);
        start[..known].copy_from_slice(&self.start);
        self.rest
            .read_exact(&mut start[known..])
            .map_err(|error| self.source.unreadable(error))?;
        self.start = start;
        Ok(())
    }

    /// Every byte, the start included.
    pub(super) fn whole(&mut self) -> impl Read {
        self.start.as_slice().chain(&mut self.rest)
    }

    /// Refuses a stream that goes on past its stated size, since its file would arrive cut short.
    pub(super) fn finish(self) -> Result<()> {
        // A file on the disk may grow, as a log does. It goes as it was when it was opened.
        if matches!(self.source, Source::Path(_)) {
            return Ok(());
        }
        match io::copy(&mut self.rest.take(1), &mut io::sink()) {
            Ok(0) => Ok(()),
            Ok(_) => Err(wrong_size()),
            Err(error) => Err(self.source.unreadable(error)),
        }
    }
}

fn wrong_size() -> Error {
    Error::new(
        ErrorKind::File,
        "the file's stream is not of the size that was stated; give its exact size",
    )
}
