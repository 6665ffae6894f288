//! Reads an attachment's bytes from a path or a stream, once and from start to end.

use std::io::{self, Read};

use heirloom_protocol::limits;
use zeroize::Zeroizing;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    model::{Reader, Source},
    platform::{disk, tasks::lock},
};

/// A source that is being read. Its start stays in memory, to be looked at before it is sealed.
pub(super) struct OpenSource<'a> {
    source: &'a Source,
    pub(super) size: u64,
    pub(super) start: Zeroizing<Vec<u8>>,
    rest: Reader,
}

/// The name that the source has on the disk.
pub(super) fn own_name(source: &Source) -> Option<String> {
    match source {
        Source::Path(path) => Some(path.file_name()?.to_string_lossy().into()),
        Source::Stream { .. } | Source::Seekable(_) => None,
    }
}

pub(super) fn open(source: &Source) -> Result<OpenSource<'_>> {
    let (rest, size): (Reader, u64) = match source {
        Source::Path(path) => {
            let failed = |error| Error::file(path, error);
            // This is asked first, because opening a pipe would wait for ever.
            let Some(size) = disk::file_size(path).map_err(failed)? else {
                let advice = format!(
                    "{} is not a file; pack a folder into an archive first",
                    path.display()
                );
                return Err(Error::new(ErrorKind::BadInput, advice));
            };
            (Box::new(disk::open_to_read(path).map_err(failed)?), size)
        }
        Source::Stream { reader, size } => {
            let Some(reader) = lock(reader).take() else {
                let advice = "that attachment's stream has been read already; make a new \
                              attachment";
                return Err(Error::new(ErrorKind::BadInput, advice));
            };
            (reader, *size)
        }
        Source::Seekable(reader) => {
            let advice = "that attachment has been read already; make a new attachment";
            let mut reader = lock(reader)
                .take()
                .ok_or_else(|| Error::new(ErrorKind::BadInput, advice))?;
            let failed = |error| unreadable(source, error);
            let size = reader.seek(io::SeekFrom::End(0)).map_err(failed)?;
            reader.rewind().map_err(failed)?;
            (reader, size)
        }
    };
    ensure(
        size <= limits::ATTACHMENT_BYTES,
        ErrorKind::TooLarge,
        "the file is larger than 2 GiB; split it",
    )?;
    Ok(OpenSource {
        source,
        size,
        start: Zeroizing::default(),
        rest,
    })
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
    /// Makes `start` hold the first `length` bytes, or the whole file if that is shorter.
    pub(super) fn read_start(&mut self, length: u64) -> Result<()> {
        let known = self.start.len();
        // The buffer is made anew, because growing the old one would leave a copy behind.
        let mut start = Zeroizing::new(vec![0; known.max(length.min(self.size) as usize)]);
        start[..known].copy_from_slice(&self.start);
        self.rest
            .read_exact(&mut start[known..])
            .map_err(|error| unreadable(self.source, error))?;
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
            Err(error) => Err(unreadable(self.source, error)),
        }
    }
}

fn wrong_size() -> Error {
    Error::new(
        ErrorKind::File,
        "the file's stream is not of the size that was stated; give its exact size",
    )
}
