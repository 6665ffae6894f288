//! A device's folder, and the key of its database.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use heirloom_client_core::{Client, DatabaseKey, ErrorKind, Options};
use zeroize::Zeroizing;

use crate::{
    failure::{Failure, Outcome, RESTORE_ELSEWHERE},
    input,
    output::Output,
};

/// What the key file starts with once its key is under a device password.
const LOCKED: &str = "locked ";
pub(crate) const PASSWORD_FLAG: &str = "--device-password-file";

pub(crate) struct Home {
    pub(crate) folder: PathBuf,
    pub(crate) password_file: Option<PathBuf>,
    pub(crate) out: Output,
}

/// `name` under the platform's data folder.
pub(crate) fn default_folder(name: &str, flag: &str) -> Outcome<PathBuf> {
    let folders = directories::ProjectDirs::from("", "", "heirloom");
    let folders = folders.ok_or_else(|| Failure::usage(format!("this user has no data folder; give {flag} DIR")))?;
    Ok(folders.data_local_dir().join(name))
}

impl Home {
    pub(crate) fn is_key_private(&self) -> bool {
        #[cfg(unix)]
        return fs::metadata(self.key_path())
            .is_ok_and(|facts| std::os::unix::fs::MetadataExt::mode(&facts) & 0o077 == 0);
        #[cfg(not(unix))]
        true
    }

    pub(crate) fn key_path(&self) -> PathBuf {
        self.folder.join("device.key")
    }

    /// The key, and whether it was locked.
    fn read_key(&self) -> Outcome<Option<(DatabaseKey, bool)>> {
        let path = self.key_path();
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            text => Zeroizing::new(text.map_err(|error| Failure::file(&path, error))?),
        };
        let damaged = || {
            Failure::refused(ErrorKind::Damaged.code(), format!("{} is damaged; {RESTORE_ELSEWHERE}", path.display()))
        };
        let bytes = Zeroizing::new(hex::decode(text.trim().trim_start_matches(LOCKED)).map_err(|_| damaged())?);
        if !text.starts_with(LOCKED) {
            return Ok(Some((DatabaseKey::from_bytes(&bytes).map_err(|_| damaged())?, false)));
        }
        let password = input::secret(self.out, self.password_file.as_deref(), PASSWORD_FLAG, "the device password")?;
        Ok(Some((DatabaseKey::unlock(&bytes, &password)?, true)))
    }

    pub(crate) fn key(&self) -> Outcome<(DatabaseKey, bool)> {
        let advice = "run `heirloom init`, `heirloom restore` or `heirloom device link`, or give another --home";
        self.read_key()?.ok_or_else(|| {
            Failure::refused("no_account", format!("{} holds no device; {advice}", self.folder.display()))
        })
    }

    /// Whole or not at all, and readable by this user alone.
    pub(crate) fn write_key(&self, key: &DatabaseKey, password: Option<&str>, replaces: bool) -> Outcome {
        let text = Zeroizing::new(match password {
            Some(password) => format!("{LOCKED}{}", hex::encode(key.lock(password)?)),
            None => hex::encode(key.expose_secret()),
        });
        let write = || {
            private_folder(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            if replaces { file.persist(self.key_path()) } else { file.persist_noclobber(self.key_path()) }?;
            sync_folder(&self.folder)
        };
        write().map_err(|error| Failure::file(&self.key_path(), error))
    }

    pub(crate) async fn open(&self) -> Outcome<Client> {
        Ok(Client::open(Options::new(&self.folder, self.key()?.0)).await?)
    }

    /// For a command that sets a device up, or goes on with that.
    pub(crate) fn options_for_setup(&self) -> Outcome<Options> {
        let key = match self.read_key()? {
            Some((key, _)) => key,
            None if self.has_database() => {
                let message =
                    format!("{} holds a database whose key is gone; choose another --home", self.folder.display());
                return Err(Failure::refused("folder_in_use", message));
            }
            None => {
                let key = DatabaseKey::generate();
                self.write_key(&key, None, false).map(|()| key)?
            }
        };
        Ok(Options::new(&self.folder, key))
    }

    fn has_database(&self) -> bool {
        self.folder.join("device.db").exists()
    }

    /// After a logout the key has no database left, and goes too.
    pub(crate) fn tidy(&self) {
        if !self.has_database() {
            let _ = fs::remove_file(self.key_path());
        }
    }
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { fs::File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Makes a folder for this user alone, unless it exists.
pub(crate) fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
