//! A backup is a folder: the database as of one moment, every blob that it names, and a last file that says so.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use futures_util::future::try_join_all;
use heirloom_protocol::{Micros, SECOND};

use super::Admin;
use crate::{Error, Storage, failure::Outcome, objects::Objects};

const FINISHED: &str = "heirloom-backup-1";
/// Renewed as the copy goes on, so a backup that dies holds collection up only this long.
const LEASE: Micros = 600 * SECOND;

/// What a backup or a restore copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backup {
    /// The bytes of attachments.
    pub blob_bytes: u64,
    /// Parts of attachments that the database names, and that were not there to copy.
    pub missing_parts: u64,
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::File(path.to_owned(), error)
}

fn private_folder(path: &Path) -> Result<(), Error> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(at(path))
}

impl Admin {
    /// Copies the database and the blobs into a new or empty folder, beside a running server. The server key stays out.
    pub async fn backup(&self, to: &Path) -> Result<Backup, Error> {
        private_folder(to)?;
        if fs::read_dir(to).map_err(at(to))?.next().is_some() {
            return Err(Error::InTheWay(to.to_owned()));
        }
        let copy = Storage::under(to);
        let work = async {
            self.store.snapshot_to(&copy.database).await?;
            let copied =
                Self::copy_blobs(&copy, &Objects::open(&self.storage.blobs)?, &Objects::open(&copy.blobs)?).await?;
            let sync = |path: &Path| File::open(path).and_then(|file| file.sync_all()).map_err(at(path));
            sync(&copy.database)?;
            File::create(to.join(FINISHED)).map_err(at(to))?;
            sync(to).map(|()| copied)
        };
        // Before the snapshot, so that nothing which it names is collected before it is copied.
        self.store.keep_blobs(LEASE).await?;
        let renew = async {
            loop {
                tokio::time::sleep(std::time::Duration::from_micros(LEASE.unsigned_abs() / 4)).await;
                self.store.keep_blobs(LEASE).await?;
            }
        };
        tokio::select! {
            copied = work => copied,
            failed = renew => failed,
        }
    }

    /// Fills a storage that has no database from a backup. The server must not be running on it.
    pub async fn restore(from: &Path, storage: &Storage) -> Result<Backup, Error> {
        let (backup, database) = (Storage::under(from), &storage.database);
        if !from.join(FINISHED).exists() || !backup.database.exists() {
            return Err(Error::NotABackup(from.to_owned()));
        }
        let mut journal = database.clone().into_os_string();
        journal.push("-wal");
        if let Some(present) = [database, Path::new(&journal)].into_iter().find(|path| path.exists()) {
            return Err(Error::InTheWay(present.to_owned()));
        }
        let folder = database.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        private_folder(folder)?;
        // The database gets its name last, so a restore that dies can simply be run again.
        let staged = tempfile::NamedTempFile::new_in(folder).map_err(at(folder))?;
        fs::copy(&backup.database, staged.path()).map_err(at(&backup.database))?;
        let copy = Storage { database: staged.path().into(), ..storage.clone() };
        let copied = Self::copy_blobs(&copy, &Objects::open(&backup.blobs)?, &Objects::open(&storage.blobs)?).await?;
        staged.as_file().sync_all().map_err(at(database))?;
        staged.persist_noclobber(database).map_err(|error| at(database)(error.error))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(at(folder)).map(|()| copied)
    }

    /// Copies the parts that the database of `listing` names.
    async fn copy_blobs(listing: &Storage, from: &Objects, to: &Objects) -> Result<Backup, Error> {
        let (listing, mut copied, mut after) = (Self::open(listing).await?, Backup::default(), None);
        let copy = async |(blob, part)| {
            let Some(data) = from.get(blob, part).await? else { return Outcome::Ok(None) };
            let size = data.len() as u64;
            to.put(blob, part, data).await.map(|()| Some(size))
        };
        loop {
            let parts = listing.store.parts_after(after).await?;
            let Some(last) = parts.last() else { break };
            after = Some(*last);
            for few in parts.chunks(8) {
                for size in try_join_all(few.iter().copied().map(copy))
                    .await
                    .map_err(|failure| Error::Blobs(failure.cause()))?
                {
                    copied.blob_bytes += size.unwrap_or(0);
                    copied.missing_parts += u64::from(size.is_none());
                }
            }
        }
        listing.close().await;
        Ok(copied)
    }
}
