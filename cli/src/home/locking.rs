//! Putting a device under a password, and taking that off.
//!
//! Locking changes the database's key, since backups may hold the old one in the clear. It takes
//! three steps:
//!
//! 1. The new key is written, sealed, to `device.key.next`.
//! 2. The database is rewritten under it, in one transaction.
//! 3. `device.key.next` is renamed to `device.key`.
//!
//! After a crash, the next command finds `device.key.next`, and keeps whichever file has the
//! database's key.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::PathBuf,
};

use heirloom_client_core::{DatabaseKey, ErrorKind, Options};

use super::{
    Home, PASSWORD_FLAG,
    key_file::{IfPresent, KeyFile, sync_folder},
    key_store::KeyStore,
};
use crate::{
    failure::{Failure, Outcome},
    input,
};

impl Home {
    pub(crate) fn lock(&self) -> Outcome {
        let old = self.key_file()?;
        if old.is_locked() {
            let advice = "to change its password, run `heirloom device lock --undo` first";
            return Err(Failure::refused(
                "locked",
                format!("this device is locked already; {advice}"),
            ));
        }
        let options = Options::new(&self.folder, self.key_in(&old)?);
        let password = input::new_secret(
            self.out,
            self.password_file.as_deref(),
            PASSWORD_FLAG,
            "a device password",
        )?;
        let new_key = DatabaseKey::generate();
        let _in_progress = KeyFile::Locked(new_key.lock(&password)?)
            .write(&self.next_key_path(), IfPresent::Refuse)?;
        match options.change_key(&new_key) {
            Ok(()) => self.adopt_next_key(&old),
            // These two are found before anything is written.
            Err(error) if matches!(error.kind(), ErrorKind::WrongKey | ErrorKind::NoAccount) => {
                self.drop_next_key()?;
                Err(error.into())
            }
            Err(error) if error.kind() == ErrorKind::FolderInUse => {
                self.drop_next_key()?;
                Err(Failure::refused(error.kind().code(), error))
            }
            Err(error) => {
                self.keep_the_key_that_opens(&old)?;
                Err(error.into())
            }
        }
    }

    pub(crate) fn unlock(&self) -> Outcome {
        let file = self.key_file()?;
        if file.is_locked() {
            self.keep_unlocked(&self.key_in(&file)?)?
                .write(&self.key_path(), IfPresent::Replace)?;
        }
        Ok(())
    }

    /// Finishes or undoes a `device lock` that was cut short.
    pub(super) fn settle_locking(&self) -> Outcome {
        let path = self.next_key_path();
        let next = match File::open(&path) {
            Ok(next) => next,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error) => return Err(Failure::file(&path, error)),
        };
        match next.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                return Err(Failure::refused(
                    "busy",
                    "this device is being locked; try again in a moment",
                ));
            }
            Err(TryLockError::Error(error)) => return Err(Failure::file(&path, error)),
        }
        match KeyFile::read(&self.key_path())? {
            Some(old) if path.exists() => self.keep_the_key_that_opens(&old),
            // Another process finished before this one got the lock.
            _ => Ok(()),
        }
    }

    fn keep_the_key_that_opens(&self, old: &KeyFile) -> Outcome {
        match Options::new(&self.folder, self.key_in(old)?).check_key() {
            Ok(()) => self.drop_next_key(),
            Err(error) if error.kind() == ErrorKind::WrongKey => self.adopt_next_key(old),
            Err(error) => Err(error.into()),
        }
    }

    fn adopt_next_key(&self, old: &KeyFile) -> Outcome {
        let renamed = fs::rename(self.next_key_path(), self.key_path())
            .and_then(|()| sync_folder(&self.folder));
        renamed.map_err(|error| Failure::file(&self.key_path(), error))?;
        if let KeyFile::InStore(name) = old {
            KeyStore::remove(name);
        }
        Ok(())
    }

    fn drop_next_key(&self) -> Outcome {
        fs::remove_file(self.next_key_path())
            .map_err(|error| Failure::file(&self.next_key_path(), error))
    }

    fn next_key_path(&self) -> PathBuf {
        self.folder.join("device.key.next")
    }
}
