//! Filling a server's storage from a backup.

use std::{env, path::Path};

use super::{
    Admin, Backup,
    backup_folder::{at, log_of, sync_database},
};
use crate::{
    Error, Storage,
    location::{folder_of, private_folder, sync_folder},
    store::{AfterCopy, Sharing},
};

impl Admin {
    /// Fills a storage that has no database, or an empty one, from a backup, and asks for a
    /// [hold](Self::hold). No server may be running on it.
    ///
    /// A part that is damaged in the backup is left out and reported, unless the blob store still
    /// has it whole.
    pub async fn restore(from: &Path, storage: &Storage) -> Result<Backup, Error> {
        let file = storage.database.path();
        if let Some(file) = file {
            if let Some(present) = [file, &log_of(file)].into_iter().find(|path| path.exists()) {
                return Err(Error::InTheWay(present.to_owned()));
            }
        } else {
            let destination = Self::open_in_any_state(storage, Sharing::Shared).await?;
            let vacant = destination.check_vacant().await;
            destination.close().await;
            vacant?;
        }
        let folder = file.map_or_else(env::temp_dir, |file| folder_of(file).to_owned());
        private_folder(&folder)?;
        let mut backup = Self::open_backup_in(from, &folder).await?;
        let copied = backup.fill(storage).await;
        let copy = backup.copy.take();
        backup.close().await;
        let mut copied = copied?;

        // The database comes last, so a restore that dies can simply be run again.
        if let Some(copy) = copy {
            copied.is_database_unchecked = copy.is_unchecked;
            if let Some(file) = file {
                sync_database(copy.file.path())?;
                let persisted = copy.file.persist_noclobber(file);
                persisted.map_err(|error| at(file)(error.error))?;
                sync_folder(&folder).map_err(at(&folder))?;
            }
        }
        Ok(copied)
    }

    /// Copies this backup's blobs, and its database unless that stays a SQLite file.
    async fn fill(&self, storage: &Storage) -> Result<Backup, Error> {
        self.store.ask_for_hold().await?;
        self.store.release_blobs(None).await?;
        let copied = self.copy_blobs(&self.storage.blobs, &storage.blobs).await?;
        if storage.database.path().is_none() {
            let copying = self.store.copy_to(&storage.database, AfterCopy::GoOn);
            copying.await?;
        }
        Ok(copied)
    }
}
