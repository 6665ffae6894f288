//! The file that says where a device's database key is. It has one line, in one of three forms.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use heirloom_client_core::{DatabaseKey, ErrorKind};
use zeroize::Zeroizing;

use super::private_folder;
use crate::failure::{Failure, Outcome, RESTORE_ELSEWHERE};

const LOCKED: &str = "locked ";
const IN_STORE: &str = "key-store ";

pub(super) enum KeyFile {
    /// The key itself, in hex.
    Plain(DatabaseKey),
    /// `locked`, and in hex the key sealed under a device password.
    Locked(Vec<u8>),
    /// `key-store`, and the name of an entry in the system's key store.
    InStore(String),
}

#[derive(Clone, Copy)]
pub(super) enum IfPresent {
    Replace,
    Refuse,
}

impl KeyFile {
    pub(super) fn read(path: &Path) -> Outcome<Option<Self>> {
        let text = match fs::read_to_string(path) {
            Ok(text) => Zeroizing::new(text),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(Failure::file(path, error)),
        };
        let damaged = format!("{} is damaged; {RESTORE_ELSEWHERE}", path.display());
        Self::parse(text.trim())
            .map(Some)
            .ok_or_else(|| Failure::refused(ErrorKind::Damaged.code(), damaged))
    }

    fn parse(text: &str) -> Option<Self> {
        if let Some(name) = text.strip_prefix(IN_STORE) {
            return Some(Self::InStore(name.to_owned()));
        }
        if let Some(sealed) = text.strip_prefix(LOCKED) {
            return hex::decode(sealed).ok().map(Self::Locked);
        }
        let mut bytes = Zeroizing::new([0; 32]);
        hex::decode_to_slice(text, &mut *bytes).ok()?;
        DatabaseKey::from_bytes(&*bytes).ok().map(Self::Plain)
    }

    pub(super) fn is_locked(&self) -> bool {
        matches!(self, Self::Locked(_))
    }

    /// Writes the file whole or not at all, and for this user alone. This process holds a lock on
    /// the file returned.
    pub(super) fn write(&self, path: &Path, if_present: IfPresent) -> Outcome<File> {
        let text = Zeroizing::new(match self {
            Self::Plain(key) => hex::encode(key.expose_secret()),
            Self::Locked(sealed) => format!("{LOCKED}{}", hex::encode(sealed)),
            Self::InStore(name) => format!("{IN_STORE}{name}"),
        });
        let folder = path.parent().unwrap_or(Path::new("."));
        let write = || {
            private_folder(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.as_file().lock()?;
            let file = match if_present {
                IfPresent::Replace => file.persist(path)?,
                IfPresent::Refuse => file.persist_noclobber(path)?,
            };
            sync_folder(folder)?;
            Ok(file)
        };
        write().map_err(|error| Failure::file(path, error))
    }
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}
