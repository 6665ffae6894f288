//! Sealed blobs that wait in the device's folder. Whoever writes or uploads one holds a lock on its file.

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

    /// Seals the first `size` bytes of `source` under a new key.
    pub(super) fn seal(
        &self,
        mut source: impl Read,
        size: u64,
        unreadable: impl Fn(io::Error) -> Error,
    ) -> Result<Spooled> {
        let (id, key, mut hasher) = (BlobId::random(), Secret::random(), Hasher::new(labels::HASH_BLOB));
        fs::create_dir_all(&self.0).or_storage()?;
        // Locked before it has a name that a sweep would look at.
        let mut file = tempfile::NamedTempFile::new_in(&self.0).or_storage()?;
        file.as_file().lock().or_storage()?;
        let padded = blob::padded_size(size);
        for (part, start) in (0..).zip((0..padded).step_by(blob::PART_PLAIN_BYTES)) {
            let length = |end: u64| end.saturating_sub(start).min(blob::PART_PLAIN_BYTES as u64) as usize;
            let mut plaintext = vec![0; length(padded)];
            source.read_exact(&mut plaintext[..length(size)]).map_err(&unreadable)?;
            hasher.update(&plaintext[..length(size)]);
            file.write_all(&blob::seal_part(&key, id, part, &plaintext)).or_storage()?;
        }
        file.as_file().sync_all().or_storage()?;
        let _locked = file.persist(self.path(id)).map_err(crate::Error::storage)?;
        #[cfg(unix)]
        File::open(&self.0).and_then(|folder| folder.sync_all()).or_storage()?;
        Ok(Spooled {
            key: BlobKey { id, key: key.expose_secret().to_vec().into(), size, digest: hasher.finish() },
            _locked,
        })
    }

    /// The files that nobody is using, locked. An empty one may have been made a moment ago.
    fn idle(&self) -> Vec<(PathBuf, File)> {
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_idle = |file: &File| file.metadata().is_ok_and(|facts| facts.len() > 0) && file.try_lock().is_ok();
        paths.filter_map(|path| Some((path.clone(), File::open(path).ok().filter(is_idle)?))).collect()
    }
}

impl Client {
    pub(crate) fn spool(&self) -> Spool {
        Spool(self.0.options.folder.join("device.spool"))
    }

    /// Deletes the spooled blobs that no queued message names: sent, cancelled, or left by a crash.
    pub(crate) async fn sweep_spool(&self) -> Result<()> {
        let spool = self.spool();
        let idle = blocking(move || Ok(spool.idle())).await?;
        if idle.is_empty() {
            return Ok(());
        }
        // Read after locking: whoever queues a file lets go of it only once its message is stored.
        let bodies = self.read(|tx| tx.all::<Body>("SELECT body FROM outbox WHERE has_file", &[])).await?;
        let needed: HashSet<_> =
            bodies.iter().flat_map(super::blobs_of).map(|blob| self.spool().path(blob.id)).collect();
        blocking(move || {
            idle.iter()
                .filter(|(path, _)| !needed.contains(path))
                .try_for_each(|(path, _)| fs::remove_file(path).or_storage())
        })
        .await
    }
}
