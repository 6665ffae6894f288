//! The files of a backup, and how a new state takes the place of the earlier one in one step.
//!
//! ```text
//! server.db            the database as of one moment
//! blobs/               every part that it names
//! SHA256SUMS           the digests of those, as `sha256sum` writes them. Format 1 has none.
//! heirloom-backup-1    says that a backup was finished, and from format 2 on has its `Origin`
//! heirloom-lock        is locked while a command uses the folder
//! ```
//!
//! A new state is written as `next.db` and `SHA256SUMS.next`. It counts from the moment when
//! `next.db` is renamed, so `SHA256SUMS.next` is in force exactly if `next.db` is gone.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use heirloom_protocol::Hash;
use openssl::hash::{Hasher, MessageDigest};
use tempfile::NamedTempFile;

use crate::{
    DatabaseLocation, Error,
    config::DATABASE,
    location::{folder_of, private_folder, sync_file, sync_folder},
};

const FINISHED: &str = "heirloom-backup-1";
const LOCK: &str = "heirloom-lock";
const DIGESTS: &str = "SHA256SUMS";
const NEXT_DIGESTS: &str = "SHA256SUMS.next";
const NEXT_DATABASE: &str = "next.db";
/// A folder with one of these has been served from, so its files may be the only ones.
const SIGNS_OF_SERVING: [&str; 3] = ["server.key", "server.db-wal", "blobs/custody"];

/// Each digest in hexadecimal, by the file's path within the backup.
pub(super) type Digests = BTreeMap<String, String>;

#[derive(Clone, Copy)]
pub(crate) struct BackupFolder<'a> {
    pub(crate) path: &'a Path,
}

/// Where a backup came from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) server: Hash,
    /// The id under which that server's database has noted the backup.
    pub(super) snapshot: i64,
}

/// A backup's database in a temporary file. Opening a database changes it, so that is done to this.
pub(super) struct DatabaseCopy {
    pub(super) file: NamedTempFile,
    /// The backup had a list of digests, and that is gone.
    pub(super) is_unchecked: bool,
    /// Keeps the backup from being updated for as long as this lives.
    pub(super) _lock: Option<File>,
}

pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::File(path.to_owned(), error)
}

pub(super) fn log_of(database: &Path) -> PathBuf {
    let mut log = database.as_os_str().to_owned();
    log.push("-wal");
    log.into()
}

/// Puts a closed database on the disk. SQLite does not report a last checkpoint that fails: it only
/// leaves the log behind.
pub(super) fn sync_database(database: &Path) -> Result<(), Error> {
    if fs::metadata(log_of(database)).is_ok_and(|log| log.len() > 0) {
        return Err(Error::Database("the copy was not written whole".into()));
    }
    sync_file(database).map_err(at(database))
}

impl<'a> BackupFolder<'a> {
    /// The backup whose database this is. One of format 1 that has been served from is none.
    pub(crate) fn around(database: &'a DatabaseLocation) -> Option<Self> {
        let database = database.path().filter(|path| path.ends_with(DATABASE))?;
        let folder = Self {
            path: folder_of(database),
        };
        let is_backup = folder.has(DIGESTS) || folder.sign_of_serving().is_none();
        (folder.is_finished() && is_backup).then_some(folder)
    }

    /// Refuses the database of a backup with digests, which any use would spoil.
    pub(crate) fn check_is_not_one(database: &'a DatabaseLocation) -> Result<(), Error> {
        match Self::around(database).filter(|folder| folder.has(DIGESTS)) {
            Some(folder) => Err(Error::IsABackup(folder.path.to_owned())),
            None => Ok(()),
        }
    }

    fn has(self, name: &str) -> bool {
        self.path.join(name).exists()
    }

    fn sign_of_serving(self) -> Option<&'static str> {
        SIGNS_OF_SERVING.into_iter().find(|name| self.has(name))
    }

    pub(super) fn is_finished(self) -> bool {
        self.has(FINISHED)
    }

    /// `None` if the backup does not say whose it is.
    pub(super) fn origin(self) -> Option<Origin> {
        let text = fs::read_to_string(self.path.join(FINISHED)).ok()?;
        let (server, snapshot) = text.trim().split_once(' ')?;
        Some(Origin {
            server: server.parse().ok()?,
            snapshot: snapshot.parse().ok()?,
        })
    }

    pub(super) fn next_database(self) -> PathBuf {
        self.path.join(NEXT_DATABASE)
    }

    /// Takes a folder that is new, empty or a backup, until the returned file is dropped. It clears
    /// away what a run that was cut short has left.
    pub(super) fn lock_to_write(self) -> Result<File, Error> {
        private_folder(self.path)?;
        if let Some(name) = self.sign_of_serving() {
            return Err(Error::InTheWay(self.path.join(name)));
        }
        let mut entries = fs::read_dir(self.path).map_err(at(self.path))?;
        // The top of a disk that is kept for backups has this one folder.
        let is_empty = entries.all(|it| it.is_ok_and(|it| it.file_name() == "lost+found"));
        if !is_empty && !self.is_finished() && !self.has(LOCK) {
            return Err(Error::InTheWay(self.path.to_owned()));
        }
        let lock = File::create(self.path.join(LOCK)).map_err(at(self.path))?;
        lock.try_lock().map_err(|error| self.cannot_lock(error))?;

        if self.digests_in_force() == NEXT_DIGESTS {
            self.rename(NEXT_DIGESTS, DIGESTS)?;
        }
        for name in [NEXT_DIGESTS, "next.db-wal", "next.db-shm", NEXT_DATABASE] {
            if self.has(name) {
                fs::remove_file(self.path.join(name)).map_err(at(self.path))?;
                sync_folder(self.path).map_err(at(self.path))?;
            }
        }
        Ok(lock)
    }

    /// Keeps an update from changing the backup until the returned file is dropped.
    pub(super) fn lock_to_read(self) -> Result<Option<File>, Error> {
        if !self.has(LOCK) {
            return Ok(None);
        }
        let lock = File::open(self.path.join(LOCK)).map_err(at(self.path))?;
        lock.try_lock_shared()
            .map_err(|error| self.cannot_lock(error))?;
        Ok(Some(lock))
    }

    fn cannot_lock(self, error: TryLockError) -> Error {
        match error {
            TryLockError::WouldBlock => Error::BackupInUse(self.path.to_owned()),
            TryLockError::Error(error) => at(self.path)(error),
        }
    }

    fn digests_in_force(self) -> &'static str {
        if self.has(NEXT_DIGESTS) && !self.has(NEXT_DATABASE) {
            NEXT_DIGESTS
        } else {
            DIGESTS
        }
    }

    pub(super) fn digests(self) -> Result<Option<Digests>, Error> {
        let name = self.digests_in_force();
        if !self.has(name) {
            return Ok(None);
        }
        let bytes = fs::read(self.path.join(name)).map_err(at(self.path))?;
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.lines().filter_map(|line| line.split_once("  "));
        let digests = lines.map(|(digest, file)| (file.to_owned(), digest.to_owned()));
        Ok(Some(digests.collect()))
    }

    /// Copies the database into a temporary file in `folder`, and refuses one that has changed.
    pub(super) fn copy_database(self, folder: &Path) -> Result<DatabaseCopy, Error> {
        // This fails, with the cause, on a folder that this user may not look into.
        let is_finished = self.path.join(FINISHED).try_exists();
        if !is_finished.map_err(at(self.path))? {
            return Err(Error::NotABackup(self.path.to_owned()));
        }
        let damaged = || Error::DamagedBackup(self.path.to_owned());
        if !self.has(DATABASE) {
            return Err(damaged());
        }
        let file = NamedTempFile::new_in(folder).map_err(at(folder))?;
        let saved = self.path.join(DATABASE);
        let mut source = File::open(&saved).map_err(at(&saved))?;
        // The bytes go through the open handle, because Windows copies to no file that is open.
        io::copy(&mut source, &mut file.as_file()).map_err(at(file.path()))?;

        let digests = self.digests()?;
        if let Some(digests) = &digests
            && digests.get(DATABASE) != Some(&digest_of(file.path())?)
        {
            return Err(damaged());
        }
        Ok(DatabaseCopy {
            file,
            is_unchecked: digests.is_none() && self.origin().is_some(),
            _lock: None,
        })
    }

    /// Makes [`Self::next_database`] the backup's. `digests` are those of its parts.
    pub(super) fn switch(self, origin: Origin, mut digests: Digests) -> Result<(), Error> {
        let database = self.next_database();
        sync_database(&database)?;
        digests.insert(DATABASE.into(), digest_of(&database)?);
        let mut lines = String::new();
        for (file, digest) in digests {
            lines += &format!("{digest}  {file}\n");
        }
        self.write(NEXT_DIGESTS, &lines)?;
        self.rename(NEXT_DATABASE, DATABASE)?;
        self.rename(NEXT_DIGESTS, DIGESTS)?;
        self.write(
            FINISHED,
            &format!("{} {}\n", origin.server, origin.snapshot),
        )
    }

    /// Removes each file under `blobs` whose path is not among `kept`.
    pub(super) fn remove_other_parts(self, kept: &HashSet<String>) -> io::Result<()> {
        for folder in fs::read_dir(self.path.join("blobs"))? {
            let folder = folder?;
            if !folder.file_type()?.is_dir() {
                continue;
            }
            for file in fs::read_dir(folder.path())? {
                let file = file?;
                let (folder, name) = (folder.file_name(), file.file_name());
                if !kept.contains(&format!("blobs/{}/{}", folder.display(), name.display())) {
                    fs::remove_file(file.path())?;
                }
            }
        }
        Ok(())
    }

    /// No file is ever changed in place, so a copy that is made of hard links stays as it was.
    fn write(self, name: &str, text: &str) -> Result<(), Error> {
        let writing = || {
            let mut file = NamedTempFile::new_in(self.path)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(self.path.join(name))?;
            sync_folder(self.path)
        };
        writing().map_err(at(self.path))
    }

    fn rename(self, from: &str, to: &str) -> Result<(), Error> {
        fs::rename(self.path.join(from), self.path.join(to))
            .and_then(|()| sync_folder(self.path))
            .map_err(at(self.path))
    }
}

fn digest_of(file: &Path) -> Result<String, Error> {
    let hashing = || {
        let mut hasher = Hasher::new(MessageDigest::sha256())?;
        io::copy(&mut File::open(file)?, &mut hasher)?;
        Ok(hex::encode(hasher.finish()?))
    };
    hashing().map_err(at(file))
}
