//! The spool: sealed blobs in the device's folder, which wait to be sent or were sent lately.
//!
//! Whoever writes a blob, or uploads it for the first time, holds a lock on its file. Which blobs
//! are still needed is left to the database. Everything here blocks.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use heirloom_protocol::{BlobId, crypto::Secret, wire::BlobKey};

use crate::{
    error::{OrStorage, Result},
    files::sealed::{self, BlobReader, BlobWriter},
    platform::{
        disk::{self, LockedFile},
        tasks::lock,
    },
};

#[derive(Clone)]
pub(crate) struct Spool {
    folder: PathBuf,
    /// The blob that [`Spool::try_lock`] has locked. It is read through the handle that holds the
    /// lock, because Windows refuses every other.
    locked: Option<(BlobId, Arc<Mutex<LockedFile>>)>,
}

pub(crate) struct SpooledBlob {
    pub(super) key: BlobKey,
    file: LockedFile,
}

/// A file in the spool or the cache that nobody else is using.
pub(crate) struct IdleFile {
    pub(crate) path: PathBuf,
    _lock: LockedFile,
}

impl Spool {
    pub(crate) fn of_device(folder: &Path) -> Self {
        Self {
            folder: folder.join("device.spool"),
            locked: None,
        }
    }

    pub(crate) fn path(&self, blob: BlobId) -> PathBuf {
        self.folder.join(blob.to_string())
    }

    pub(crate) fn has(&self, blob: BlobId) -> bool {
        disk::exists(&self.path(blob))
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        disk::list_folder(&self.folder)
    }

    /// Starts a blob with a new id and key.
    pub(super) fn writer(&self) -> Result<BlobWriter> {
        self.writer_for(BlobId::random(), Secret::random())
            .or_storage()
    }

    pub(super) fn writer_for(&self, id: BlobId, key: Secret) -> io::Result<BlobWriter> {
        BlobWriter::create_in(&self.folder, id, key)
    }

    pub(super) fn finish(&self, writer: BlobWriter) -> Result<SpooledBlob> {
        let path = self.path(writer.id());
        let (key, file) = writer.finish(&path).or_storage()?;
        Ok(SpooledBlob { key, file })
    }

    pub(super) fn discard(&self, blob: SpooledBlob) {
        // If this fails, the next sweep removes the file.
        let _ = disk::remove_file(&self.path(blob.key.id));
    }

    /// Returns the same spool, holding a lock on the blob until it is dropped. Returns `None` if
    /// another task or process has the lock.
    pub(crate) fn try_lock(&self, blob: BlobId) -> Result<Option<Self>> {
        let file = LockedFile::try_open(&self.path(blob)).or_storage()?;
        Ok(file.map(|file| Self {
            folder: self.folder.clone(),
            locked: Some((blob, Arc::new(Mutex::new(file)))),
        }))
    }

    pub(crate) fn read_part(&self, blob: BlobId, part: u32, length: usize) -> Result<Vec<u8>> {
        match &self.locked {
            Some((locked, file)) if *locked == blob => {
                sealed::read_part(&mut *lock(file), part, length)
            }
            _ => disk::open_to_read(&self.path(blob))
                .and_then(|mut file| sealed::read_part(&mut file, part, length)),
        }
        .or_storage()
    }

    pub(crate) fn erase(&self) {
        // The folder exists only if a file was ever sent or fetched.
        let _ = disk::remove_folder(&self.folder);
    }
}

impl SpooledBlob {
    pub(super) fn reader(&mut self) -> Result<BlobReader<&mut LockedFile>> {
        BlobReader::new(&mut self.file, &self.key).or_storage()
    }

    /// The reader holds the blob's lock.
    pub(super) fn into_reader(self) -> Result<BlobReader<LockedFile>> {
        BlobReader::new(self.file, &self.key).or_storage()
    }
}

impl IdleFile {
    /// Locks the file, unless someone is using it.
    pub(crate) fn claim(path: PathBuf) -> Option<Self> {
        // An empty file may have been made a moment ago, by someone who is about to lock it.
        if disk::file_size(&path).ok()?? == 0 {
            return None;
        }
        let lock = LockedFile::try_open(&path).ok()??;
        Some(Self { path, _lock: lock })
    }

    pub(crate) fn remove(self) -> Result<()> {
        if disk::exists(&self.path) {
            disk::remove_file(&self.path).or_storage()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_locked_blob_is_read_with_no_second_handle() {
        let folder = tempfile::tempdir().unwrap();
        let spool = Spool::of_device(folder.path());
        let id = spool.finish(spool.writer().unwrap()).unwrap().key.id;
        let start = spool.read_part(id, 0, 100).unwrap();

        let holder = spool.try_lock(id).unwrap().unwrap();
        assert!(spool.try_lock(id).unwrap().is_none());
        disk::remove_file(&spool.path(id)).unwrap();
        assert_eq!(holder.read_part(id, 0, 100).unwrap(), start);
    }
}
