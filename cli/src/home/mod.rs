//! A device's folder, and the key of its database.

mod key_file;
mod key_store;
mod locking;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use heirloom_client_core::{Client, DatabaseKey, Options};
use zeroize::Zeroizing;

use self::{
    key_file::{IfPresent, KeyFile},
    key_store::KeyStore,
};
use crate::{
    failure::{Failure, Outcome},
    input,
    output::Output,
};

const PASSWORD_FLAG: &str = "--device-password-file";

#[derive(Clone)]
pub(crate) struct Home {
    pub(crate) folder: PathBuf,
    pub(crate) out: Output,
    /// Heirloom chose the folder. One that the user chose holds its own key, so that it can be
    /// copied or carried.
    uses_key_store: bool,
    password_file: Option<PathBuf>,
    /// What that file held. It is read once, since it may be a pipe.
    password: Arc<OnceLock<Zeroizing<String>>>,
}

/// `name` under the platform's data folder.
pub(crate) fn default_folder(name: &str, flag: &str) -> Outcome<PathBuf> {
    let folders = directories::ProjectDirs::from("", "", "heirloom");
    let folders = folders
        .ok_or_else(|| Failure::usage(format!("this user has no data folder; give {flag} DIR")))?;
    Ok(folders.data_local_dir().join(name))
}

impl Home {
    /// The folder that the user chose, or else the default one.
    pub(crate) fn new(
        chosen: Option<PathBuf>,
        password_file: Option<PathBuf>,
        out: Output,
    ) -> Outcome<Self> {
        Ok(match chosen {
            Some(folder) => Self {
                uses_key_store: false,
                ..Self::managed(folder, password_file, out)
            },
            None => Self::managed(default_folder("device", "--home")?, password_file, out),
        })
    }

    /// A folder that Heirloom chose.
    pub(crate) fn managed(folder: PathBuf, password_file: Option<PathBuf>, out: Output) -> Self {
        Self {
            folder,
            out,
            uses_key_store: true,
            password_file,
            password: Arc::default(),
        }
    }

    /// Another folder that Heirloom chose, with the same device password.
    pub(crate) fn sibling(&self, folder: PathBuf) -> Self {
        Self {
            folder,
            uses_key_store: true,
            ..self.clone()
        }
    }

    pub(crate) fn reads_password_from_stdin(&self) -> bool {
        self.password_file.as_deref() == Some(Path::new("-"))
    }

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

    pub(crate) async fn open(&self) -> Outcome<Client> {
        Ok(Client::open(self.options()?).await?)
    }

    pub(crate) fn options(&self) -> Outcome<Options> {
        Ok(Options::new(&self.folder, self.key_in(&self.key_file()?)?))
    }

    /// For a command that sets a device up, or goes on with that.
    pub(crate) fn options_for_setup(&self, allows_plain_http: bool) -> Outcome<Options> {
        let options = Options::new(&self.folder, self.key_for_setup()?);
        Ok(if allows_plain_http {
            options.allow_plain_http()
        } else {
            options
        })
    }

    fn key_for_setup(&self) -> Outcome<DatabaseKey> {
        self.settle_locking()?;
        let Some(file) = KeyFile::read(&self.key_path())? else {
            if self.has_database() {
                let message = format!(
                    "{} holds a database whose key is gone; choose another --home",
                    self.folder.display()
                );
                return Err(Failure::refused("folder_in_use", message));
            }
            return self.make_key();
        };
        if self.password_file.is_some() && !file.is_locked() {
            // An attempt that failed has left a key which was never locked, so that key is not
            // used.
            if !self.has_database() {
                self.tidy();
                return self.make_key();
            }
            self.out.warn(
                "not_locked",
                "this device was begun with no password; run `heirloom device lock` afterwards",
            );
        }
        self.key_in(&file)
    }

    fn make_key(&self) -> Outcome<DatabaseKey> {
        let key = DatabaseKey::generate();
        let file = match self.password_file {
            Some(_) => KeyFile::Locked(key.lock(&self.password()?)?),
            None => self.keep_unlocked(&key)?,
        };
        file.write(&self.key_path(), IfPresent::Refuse)?;
        Ok(key)
    }

    /// Puts a key that has no password in the system's key store, if that is where it belongs.
    fn keep_unlocked(&self, key: &DatabaseKey) -> Outcome<KeyFile> {
        if self.uses_key_store
            && let Some(store) = KeyStore::find()
        {
            return store.add(key).map(KeyFile::InStore);
        }
        Ok(KeyFile::Plain(DatabaseKey::from_bytes(
            key.expose_secret(),
        )?))
    }

    fn key_file(&self) -> Outcome<KeyFile> {
        self.settle_locking()?;
        let advice = "run `heirloom init`, `heirloom restore` or `heirloom device link`, or give another --home";
        KeyFile::read(&self.key_path())?.ok_or_else(|| {
            Failure::refused(
                "no_account",
                format!("{} holds no device; {advice}", self.folder.display()),
            )
        })
    }

    fn key_in(&self, file: &KeyFile) -> Outcome<DatabaseKey> {
        match file {
            KeyFile::Plain(key) => Ok(DatabaseKey::from_bytes(key.expose_secret())?),
            KeyFile::Locked(sealed) => Ok(DatabaseKey::unlock(sealed, &self.password()?)?),
            KeyFile::InStore(name) => KeyStore::read(name),
        }
    }

    fn password(&self) -> Outcome<Zeroizing<String>> {
        if let Some(password) = self.password.get() {
            return Ok(password.clone());
        }
        let password = input::secret(
            self.out,
            self.password_file.as_deref(),
            PASSWORD_FLAG,
            "the device password",
        )?;
        if self.password_file.is_some() {
            self.password.get_or_init(|| password.clone());
        }
        Ok(password)
    }

    fn has_database(&self) -> bool {
        self.folder.join("device.db").exists()
    }

    /// After a logout the key has no database left, and goes too.
    pub(crate) fn tidy(&self) {
        if self.has_database() {
            return;
        }
        if let Ok(Some(KeyFile::InStore(name))) = KeyFile::read(&self.key_path()) {
            KeyStore::remove(&name);
        }
        let _ = fs::remove_file(self.key_path());
    }
}

/// Makes a folder for this user alone, unless it exists.
pub(crate) fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
