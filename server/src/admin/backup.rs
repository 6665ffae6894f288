//! A backup is a folder: the database as of one moment, every blob that it names, and a last file
//! that says so.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use futures_util::future::try_join_all;
use heirloom_protocol::{Micros, SECOND};

use super::Admin;
use crate::{
    BlobLocation, DatabaseLocation, Error, Storage,
    config::DATABASE,
    failure::{Failure, Outcome, logged},
    location::{folder_of, private_folder, sync_file, sync_folder},
    objects::Objects,
    store::{AfterCopy, Sharing},
};

const FINISHED: &str = "heirloom-backup-1";
/// Renewed as the copy goes on, so a backup that dies holds collection up only this long.
const LEASE: Micros = 600 * SECOND;

/// What a backup, a restore or a migration copied.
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

fn log_of(database: &Path) -> PathBuf {
    let mut log = database.as_os_str().to_owned();
    log.push("-wal");
    log.into()
}

/// Of a closed database. SQLite does not report a last checkpoint that fails: it only leaves the
/// log behind.
fn check_whole(database: &Path) -> Result<(), Error> {
    let is_left = fs::metadata(log_of(database)).is_ok_and(|log| log.len() > 0);
    if is_left {
        Err(Error::Database("the copy was not written whole".into()))
    } else {
        Ok(())
    }
}

impl Admin {
    /// Copies the database and the blobs into a new or empty folder, beside a running server. The
    /// server key stays out. Whatever the engine, the copy is SQLite.
    pub async fn backup(&self, to: &Path) -> Result<Backup, Error> {
        private_folder(to)?;
        if fs::read_dir(to).map_err(at(to))?.next().is_some() {
            return Err(Error::InTheWay(to.to_owned()));
        }
        let (copy, database) = (Storage::under(to), to.join(DATABASE));
        let work = async {
            self.store.snapshot_to(&database).await?;
            let listing = Self::open(&copy).await?;
            let copied = listing.copy_blobs(&self.storage.blobs, &copy.blobs).await;
            listing.close().await;
            let copied = copied?;
            check_whole(&database)?;
            sync_file(&database).map_err(at(&database))?;
            File::create(to.join(FINISHED)).map_err(at(to))?;
            sync_folder(to).map_err(at(to))?;
            Ok(copied)
        };
        // Before the snapshot, so that nothing which it names is collected before it is copied.
        let id = fastrand::i64(1..);
        self.store.keep_blobs(id, LEASE).await?;
        let renew = async {
            loop {
                tokio::time::sleep(std::time::Duration::from_micros(LEASE.unsigned_abs() / 4))
                    .await;
                self.store.keep_blobs(id, LEASE).await?;
            }
        };
        let copied = tokio::select! {
            copied = work => copied,
            failed = renew => failed,
        };
        // What was deleted meanwhile goes now. If this fails, the lease runs out by itself.
        logged(self.store.release_blobs(Some(id)).await);
        copied
    }

    /// Fills a storage that has no database, or an empty one, from a backup, and asks for a
    /// [hold](Self::hold). No server may be running on it.
    pub async fn restore(from: &Path, storage: &Storage) -> Result<Backup, Error> {
        let (saved, file) = (from.join(DATABASE), storage.database.path());
        if !from.join(FINISHED).exists() || !saved.exists() {
            return Err(Error::NotABackup(from.to_owned()));
        }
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
        // Opening a database migrates it, so that is done to a copy.
        let folder = file.map_or_else(std::env::temp_dir, |file| folder_of(file).to_owned());
        private_folder(&folder)?;
        let staged = tempfile::NamedTempFile::new_in(&folder).map_err(at(&folder))?;
        // The bytes go through the open handle, because Windows copies to no file that is open.
        File::open(&saved)
            .and_then(|mut saved| io::copy(&mut saved, &mut staged.as_file()))
            .map_err(at(&saved))?;
        let copy = Self::open(&Storage {
            database: DatabaseLocation::file(staged.path()),
            ..storage.clone()
        })
        .await?;
        // The database comes last, so a restore that dies can simply be run again.
        let filling = async {
            copy.store.ask_for_hold().await?;
            copy.store.release_blobs(None).await?;
            let copied = copy
                .copy_blobs(&Storage::under(from).blobs, &storage.blobs)
                .await?;
            if file.is_none() {
                copy.store
                    .copy_to(&storage.database, AfterCopy::GoOn)
                    .await?;
            }
            Ok::<_, Error>(copied)
        };
        let copied = filling.await;
        copy.close().await;
        let Some(file) = file.filter(|_| copied.is_ok()) else {
            return copied;
        };
        check_whole(staged.path())?;
        staged.as_file().sync_all().map_err(at(file))?;
        staged
            .persist_noclobber(file)
            .map_err(|error| at(file)(error.error))?;
        sync_folder(&folder).map_err(at(&folder)).and(copied)
    }

    /// Copies the parts that this database names, other than those that are there already.
    pub(super) async fn copy_blobs(
        &self,
        from: &BlobLocation,
        to: &BlobLocation,
    ) -> Result<Backup, Error> {
        let (from, to, mut copied, mut after) = (
            Objects::open(from)?,
            Objects::open(to)?,
            Backup::default(),
            None,
        );
        let copy = async |(blob, part)| {
            if to.has(blob, part).await? {
                return Outcome::Ok(Some(0));
            }
            let Some(data) = from.get(blob, part).await? else {
                return Ok(None);
            };
            let size = data.len() as u64;
            to.put(blob, part, data).await.map(|()| Some(size))
        };
        let failed = |failure: Failure| Error::Blobs(failure.cause());
        to.check().await.map_err(failed)?;
        loop {
            let parts = self.store.parts_after(after).await?;
            let Some(last) = parts.last() else {
                return Ok(copied);
            };
            after = Some(*last);
            for few in parts.chunks(8) {
                for size in try_join_all(few.iter().copied().map(copy))
                    .await
                    .map_err(failed)?
                {
                    copied.blob_bytes += size.unwrap_or(0);
                    copied.missing_parts += u64::from(size.is_none());
                }
            }
        }
    }
}
