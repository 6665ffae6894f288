//! Where a download's plaintext goes. A sink remembers how far it has come, so that a download can
//! go on after an interruption.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use heirloom_protocol::{Hash, blob, crypto::Hasher, labels, wire::BlobKey};

use crate::{
    error::{Error, ErrorKind, Result},
    files::{file_names, sealed::BlobWriter},
    platform::{
        disk::{self, LockedFile},
        tasks::lock,
    },
};

pub(crate) type SharedWriter = Arc<Mutex<dyn Write + Send>>;

/// Clones share it. Writing blocks.
#[derive(Clone)]
pub(crate) struct Sink {
    writer: SharedWriter,
    tally: Arc<Mutex<Tally>>,
}

struct Tally {
    hasher: Hasher,
    written: u64,
    /// The sealed copy that is being made for the cache.
    copy: Option<BlobWriter>,
}

impl Tally {
    fn new() -> Self {
        Self {
            hasher: Hasher::new(labels::HASH_BLOB),
            written: 0,
            copy: None,
        }
    }

    fn add(&mut self, plaintext: &[u8]) {
        self.hasher.update(plaintext);
        self.written += plaintext.len() as u64;
        if let Some(copy) = &mut self.copy
            && copy.write_all(plaintext).is_err()
        {
            self.copy = None;
        }
    }
}

impl Sink {
    pub(crate) fn new(writer: SharedWriter) -> Self {
        Self {
            writer,
            tally: Arc::new(Mutex::new(Tally::new())),
        }
    }

    pub(crate) fn written(&self) -> u64 {
        lock(&self.tally).written
    }

    pub(crate) fn write(&self, plaintext: &[u8]) -> Result<()> {
        lock(&self.writer)
            .write_all(plaintext)
            .map_err(unwritable)?;
        lock(&self.tally).add(plaintext);
        Ok(())
    }

    pub(super) fn copy_to(&self, copy: BlobWriter) {
        lock(&self.tally).copy = Some(copy);
    }

    pub(super) fn take_copy(&self) -> Option<BlobWriter> {
        lock(&self.tally).copy.take()
    }

    pub(crate) fn flush(&self) -> Result<()> {
        lock(&self.writer).flush().map_err(unwritable)
    }

    /// The hash of all that was ever written, so that no later try of a download can pass off what
    /// an earlier one wrote.
    pub(crate) fn digest(&self) -> Hash {
        lock(&self.tally).hasher.clone().finish()
    }
}

fn unwritable(error: io::Error) -> Error {
    Error::new(
        ErrorKind::File,
        format!("cannot write the file: {error}; check the free space, and try again"),
    )
}

/// A hidden file in the user's folder, which gets its real name once the download is whole.
pub(crate) struct PartialFile {
    folder: PathBuf,
    path: PathBuf,
    file: Arc<Mutex<LockedFile>>,
    pub(crate) sink: Sink,
}

impl PartialFile {
    /// Opens the partial file of `blob`, and goes on after the whole parts that it has.
    pub(crate) fn open(folder: &Path, blob: &BlobKey) -> Result<Self> {
        let path = folder.join(format!(".heirloom-{}.part", blob.id));
        let (file, tally) = resume(&path, blob.size).map_err(|error| Error::file(&path, error))?;
        let file = Arc::new(Mutex::new(file));
        let sink = Sink {
            writer: file.clone(),
            tally: Arc::new(Mutex::new(tally)),
        };
        Ok(Self {
            folder: folder.to_owned(),
            path,
            file,
            sink,
        })
    }

    /// Gives the file a safe form of `name`, and returns its path.
    pub(crate) fn finish(self, name: &str) -> Result<PathBuf> {
        let failed = |error| Error::file(&self.folder, error);
        lock(&self.file).sync().map_err(failed)?;
        file_names::place(&self.path, &self.folder, name).map_err(failed)
    }

    /// The caller has an error of its own to report, so a failure here is ignored.
    pub(crate) fn discard(self) {
        let _ = disk::remove_file(&self.path);
    }
}

fn resume(path: &Path, size: u64) -> io::Result<(LockedFile, Tally)> {
    let Some(mut file) = LockedFile::try_open_or_create(path)? else {
        return Err(io::Error::other(
            "the same file is being saved there already",
        ));
    };
    let whole_parts = file.size()?.min(size) / blob::PART_PLAIN_BYTES as u64;
    let mut tally = Tally::new();
    let mut part = vec![0; blob::PART_PLAIN_BYTES];
    for _ in 0..whole_parts {
        file.read_exact(&mut part)?;
        tally.add(&part);
    }
    file.truncate(tally.written)?;
    Ok((file, tally))
}
