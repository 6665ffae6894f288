//! The spool: sealed blobs in the device's folder, which wait to be sent or were sent lately.
//!
//! Whoever writes a blob, or uploads it for the first time, holds a lock on its file. Which blobs
//! are still needed is left to the database. Everything here blocks.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use heirloom_protocol::{
    BlobId, blob,
    crypto::{Hasher, Secret},
    labels,
    wire::BlobKey,
};

use crate::{
    error::{Error, OrStorage, Result},
    platform::disk::{self, LockedFile, NewFile},
};

#[derive(Clone)]
pub(crate) struct Spool {
    folder: PathBuf,
}

pub(crate) struct SpooledBlob {
    pub(super) key: BlobKey,
    _lock: LockedFile,
}

/// A file in the spool that nobody else is using.
pub(crate) struct IdleFile {
    pub(crate) path: PathBuf,
    _lock: LockedFile,
}

impl Spool {
    pub(crate) fn of_device(folder: &Path) -> Self {
        Self {
            folder: folder.join("device.spool"),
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

    /// Seals the first `size` bytes of `source` under a new key. `unreadable` words a failure of
    /// the source.
    pub(super) fn seal(
        &self,
        mut source: impl Read,
        size: u64,
        unreadable: impl Fn(io::Error) -> Error,
    ) -> Result<SpooledBlob> {
        let id = BlobId::random();
        let key = Secret::random();
        let mut hasher = Hasher::new(labels::HASH_BLOB);
        let mut file = NewFile::create_in(&self.folder).or_storage()?;
        let padded_size = blob::padded_size(size);
        for (part, start) in (0..).zip((0..padded_size).step_by(blob::PART_PLAIN_BYTES)) {
            let length_until =
                |end: u64| end.saturating_sub(start).min(blob::PART_PLAIN_BYTES as u64) as usize;
            let mut padded = vec![0; length_until(padded_size)];
            let content = &mut padded[..length_until(size)];
            source.read_exact(content).map_err(&unreadable)?;
            hasher.update(content);
            file.append(&blob::seal_part(&key, id, part, &padded))
                .or_storage()?;
        }
        Ok(SpooledBlob {
            _lock: file.finish(&self.path(id)).or_storage()?,
            key: BlobKey {
                id,
                key: key.expose_secret().to_vec().into(),
                size,
                digest: hasher.finish(),
            },
        })
    }

    /// Returns `None` if another task or process has the blob locked.
    pub(crate) fn try_lock(&self, blob: BlobId) -> Result<Option<LockedFile>> {
        LockedFile::try_open(&self.path(blob)).or_storage()
    }

    pub(crate) fn read_part(&self, blob: BlobId, part: u32, length: usize) -> Result<Vec<u8>> {
        let offset = u64::from(part) * blob::PART_BYTES as u64;
        disk::read_part(&self.path(blob), offset, length).or_storage()
    }

    pub(crate) fn erase(&self) {
        // The folder exists only if a file was ever sent.
        let _ = disk::remove_folder(&self.folder);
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
