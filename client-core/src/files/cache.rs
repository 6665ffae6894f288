//! The cache: sealed copies of the blobs that this device has fetched, so that they open offline.
//!
//! A copy's key is only in its message, so deleting the message makes the copy unreadable at once.
//! Which copies stay is left to the database. Everything here blocks.

use std::{
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use heirloom_protocol::{
    BlobId,
    blob::PART_PLAIN_BYTES,
    crypto::{Hasher, Secret},
    labels,
    wire::BlobKey,
};

use crate::{
    error::Result,
    files::{sealed::BlobReader, sink::Sink, spool::Spool},
    model::SeekableReader,
    platform::disk::{self, LockedFile},
};

/// It is apart from the spool, because other people choose the ids of these blobs, and must not be
/// able to overwrite one that waits to be sent.
#[derive(Clone)]
pub(crate) struct Cache {
    folder: PathBuf,
    spool: Spool,
}

impl Cache {
    pub(crate) fn of_device(folder: &Path) -> Self {
        Self {
            folder: folder.join("device.cache"),
            spool: Spool::of_device(folder),
        }
    }

    pub(crate) fn path(&self, blob: BlobId) -> PathBuf {
        self.folder.join(blob.to_string())
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        disk::list_folder(&self.folder)
    }

    /// A copy of the blob that this device has fetched or sent, if one passes the checks of a
    /// download.
    pub(crate) fn own_copy(&self, blob: &BlobKey) -> Option<OwnCopy> {
        let paths = [self.path(blob.id), self.spool.path(blob.id)];
        let reader = paths
            .iter()
            .find_map(|path| open_verified(path, blob).ok())?;
        Some(OwnCopy {
            reader: Box::new(reader),
            size: blob.size,
        })
    }

    /// Has an empty `sink` seal a copy of all that it is given. A download goes on without one if
    /// the disk is full.
    pub(crate) fn begin_copy(&self, blob: &BlobKey, sink: &Sink) {
        // It is written in the spool, where whatever a crash leaves is soon swept away.
        if sink.written() == 0
            && let Some(key) = Secret::from_slice(&blob.key)
            && let Ok(copy) = self.spool.writer_for(blob.id, key)
        {
            sink.copy_to(copy);
        }
    }

    /// Moves the copy of a finished download into the cache. It is safe from a sweep while the lock
    /// is held.
    pub(crate) fn finish_copy(&self, sink: &Sink) -> Option<LockedFile> {
        let copy = sink.take_copy()?;
        let path = self.path(copy.id());
        let (_, lock) = copy.finish(&path).ok()?;
        Some(lock)
    }

    pub(crate) fn erase(&self) {
        // The folder exists only if a file was ever fetched.
        let _ = disk::remove_folder(&self.folder);
    }
}

pub(crate) struct OwnCopy {
    reader: Box<dyn SeekableReader>,
    size: u64,
}

impl OwnCopy {
    /// Gives `sink` the next part that it lacks. Returns false if the copy can be read no more.
    pub(crate) fn pass_part(&mut self, sink: &Sink) -> Result<bool> {
        let length = (self.size - sink.written()).min(PART_PLAIN_BYTES as u64);
        let mut part = vec![0; length as usize];
        let read = self
            .reader
            .seek(SeekFrom::Start(sink.written()))
            .and_then(|_| self.reader.read_exact(&mut part));
        if read.is_err() {
            return Ok(false);
        }
        sink.write(&part)?;
        Ok(true)
    }
}

/// The whole copy is checked before any of it is used, so that the server's can take the place of a
/// bad one.
fn open_verified(path: &Path, blob: &BlobKey) -> io::Result<impl Read + Seek + Send + use<>> {
    let mut copy = BlobReader::new(disk::open_to_read(path)?, blob)?;
    let mut hasher = Hasher::new(labels::HASH_BLOB);
    let mut piece = vec![0; 64 << 10];
    loop {
        match copy.read(&mut piece)? {
            0 if hasher.clone().finish() == blob.digest => return Ok(copy),
            0 => return Err(io::ErrorKind::InvalidData.into()),
            length => hasher.update(&piece[..length]),
        };
    }
}
