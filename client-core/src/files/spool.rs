//! Sealed blobs in the device's folder: those that wait to be sent, and the newest that were.
//!
//! Whoever writes one, or uploads it for the first time, holds a lock on its file.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read, Write},
    path::PathBuf,
};

use heirloom_protocol::{
    BlobId, blob,
    crypto::{Hasher, Secret},
    labels,
    wire::{BlobKey, Body},
};

use crate::{Client, Error, Result, error::OrStorage, threads::blocking};

#[derive(Clone)]
pub(crate) struct Spool(pub(crate) PathBuf);

pub(crate) struct Spooled {
    pub(super) key: BlobKey,
    _locked: File,
}

impl Spool {
    pub(super) fn path(&self, blob: BlobId) -> PathBuf {
        self.0.join(blob.to_string())
    }

    pub(crate) fn has(&self, blob: BlobId) -> bool {
        self.path(blob).exists()
    }

    /// Seals the first `size` bytes of `source` under a new key.
    pub(super) fn seal(
        &self,
        mut source: impl Read,
        size: u64,
        unreadable: impl Fn(io::Error) -> Error,
    ) -> Result<Spooled> {
        let (id, key, mut hasher) = (
            BlobId::random(),
            Secret::random(),
            Hasher::new(labels::HASH_BLOB),
        );
        fs::create_dir_all(&self.0).or_storage()?;
        // Locked before it has a name that a sweep would look at.
        let mut file = tempfile::NamedTempFile::new_in(&self.0).or_storage()?;
        file.as_file().lock().or_storage()?;
        let padded = blob::padded_size(size);
        for (part, start) in (0..).zip((0..padded).step_by(blob::PART_PLAIN_BYTES)) {
            let length =
                |end: u64| end.saturating_sub(start).min(blob::PART_PLAIN_BYTES as u64) as usize;
            let mut plaintext = vec![0; length(padded)];
            source
                .read_exact(&mut plaintext[..length(size)])
                .map_err(&unreadable)?;
            hasher.update(&plaintext[..length(size)]);
            file.write_all(&blob::seal_part(&key, id, part, &plaintext))
                .or_storage()?;
        }
        file.as_file().sync_all().or_storage()?;
        let _locked = file.persist(self.path(id)).map_err(crate::Error::storage)?;
        #[cfg(unix)]
        File::open(&self.0)
            .and_then(|folder| folder.sync_all())
            .or_storage()?;
        Ok(Spooled {
            key: BlobKey {
                id,
                key: key.expose_secret().to_vec().into(),
                size,
                digest: hasher.finish(),
            },
            _locked,
        })
    }

    fn files(&self) -> Vec<PathBuf> {
        fs::read_dir(&self.0)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect()
    }
}

/// The file, locked, unless someone is using it. An empty one may have been made a moment ago.
fn lock_if_idle(path: PathBuf) -> Option<(PathBuf, File)> {
    let file = File::open(&path).ok()?;
    let is_idle = file.metadata().is_ok_and(|facts| facts.len() > 0) && file.try_lock().is_ok();
    is_idle.then_some((path, file))
}

impl Client {
    pub(crate) fn spool(&self) -> Spool {
        Spool(self.0.options.folder.join("device.spool"))
    }

    /// Deletes the spooled blobs that are neither queued nor kept: cancelled, deleted, old, or left
    /// by a crash.
    pub(crate) async fn sweep_spool(&self) -> Result<()> {
        let spool = self.spool();
        let mut files = blocking(move || Ok(spool.files())).await?;
        if files.is_empty() {
            return Ok(());
        }
        let needed = self.needed_blobs().await?;
        files.retain(|path| !needed.contains(path));
        if files.is_empty() {
            return Ok(());
        }
        let idle: Vec<_> =
            blocking(|| Ok(files.into_iter().filter_map(lock_if_idle).collect())).await?;
        // Read again after locking: whoever queues a file lets go of it only once its message is
        // stored.
        let needed = self.needed_blobs().await?;
        blocking(move || {
            let mut unneeded = idle
                .iter()
                .filter(|(path, _)| !needed.contains(path) && path.exists());
            unneeded.try_for_each(|(path, _)| fs::remove_file(path).or_storage())
        })
        .await
    }

    async fn needed_blobs(&self) -> Result<HashSet<PathBuf>> {
        let spool = self.spool();
        self.read(move |tx| {
            let mut blobs = tx.all::<BlobId>("SELECT blob FROM kept_blobs", &[])?;
            for body in tx.all::<Body>("SELECT body FROM outbox WHERE has_file", &[])? {
                blobs.extend(super::blobs_of(&body).iter().map(|blob| blob.id));
            }
            Ok(blobs.into_iter().map(|blob| spool.path(blob)).collect())
        })
        .await
    }
}
