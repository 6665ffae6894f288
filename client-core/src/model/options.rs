//! Where a device lives, and the key of its database. Opening the database is left to `store`.

use std::{path::PathBuf, sync::Arc, time::Duration};

use heirloom_escrow::Passphrase;
use heirloom_protocol::{Clock, crypto::Secret};

use crate::error::{Error, ErrorKind, RESTORE_AFRESH, Result, ensure};

/// The key of a device's database. The app makes it once and keeps it, best in the platform's key
/// store.
#[derive(Debug)]
pub struct DatabaseKey(pub(crate) Secret);

impl DatabaseKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self(Secret::random())
    }

    /// The key with these 32 bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Secret::from_slice(bytes)
            .map(Self)
            .ok_or_else(|| Error::new(ErrorKind::BadInput, "a database key has 32 bytes"))
    }

    /// The bytes to keep.
    pub fn expose_secret(&self) -> &[u8; 32] {
        self.0.expose_secret()
    }

    /// Seals the key under a password, for an app with no key store. It blocks for up to a second.
    pub fn lock(&self, password: &str) -> Result<Vec<u8>> {
        ensure(
            !password.trim().is_empty(),
            ErrorKind::BadInput,
            "the device password is empty; type one",
        )?;
        let password = Passphrase::new(password)?;
        password.check_typable()?;
        Ok(heirloom_escrow::lock_key(&self.0, &password)?)
    }

    /// Opens what [`DatabaseKey::lock`] made. It blocks for up to a second.
    pub fn unlock(locked: &[u8], password: &str) -> Result<Self> {
        heirloom_escrow::unlock_key(locked, &Passphrase::new(password)?)
            .map(Self)
            .map_err(|error| match error {
                heirloom_escrow::Error::WrongSecret => Error::new(
                    ErrorKind::WrongSecret,
                    format!("wrong device password; try again, or {RESTORE_AFRESH}"),
                ),
                heirloom_escrow::Error::DamagedEnvelope => {
                    Error::damaged("its locked key is malformed")
                }
                other => other.into(),
            })
    }
}

/// Where a device lives.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) folder: PathBuf,
    pub(crate) key: Arc<DatabaseKey>,
    pub(crate) clock: Clock,
    pub(crate) ping_interval: Duration,
    pub(crate) allows_plain_http: bool,
    pub(crate) discards_unfinished: bool,
}

impl Options {
    /// A device in `folder`, whose database is encrypted under `key`.
    pub fn new(folder: impl Into<PathBuf>, key: DatabaseKey) -> Self {
        // Well under the minute after which proxies usually cut an idle socket.
        Self {
            folder: folder.into(),
            key: Arc::new(key),
            clock: Clock::default(),
            ping_interval: Duration::from_secs(25),
            allows_plain_http: false,
            discards_unfinished: false,
        }
    }

    /// Lets signing up, restoring, linking and moving use an `http://` address beyond this machine.
    ///
    /// The network then sees all that the server sees, and the device's token. A device that
    /// already has such an address opens without this.
    #[must_use]
    pub fn allow_plain_http(self) -> Self {
        Self {
            allows_plain_http: true,
            ..self
        }
    }

    /// Lets signing up, restoring and linking discard the set-up that
    /// [`ErrorKind::UnfinishedSignUp`] told of. Ask the user first. A device that has been finished
    /// meanwhile stays, and the call fails with [`ErrorKind::FolderInUse`].
    #[must_use]
    pub fn discard_unfinished(self) -> Self {
        Self {
            discards_unfinished: true,
            ..self
        }
    }

    /// Replaces the time of day and the time between pings.
    #[cfg(feature = "hazmat")]
    pub fn with_time(self, clock: Clock, ping_interval: Duration) -> Self {
        Self {
            clock,
            ping_interval,
            ..self
        }
    }
}
