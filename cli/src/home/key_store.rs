//! The system's key store: the Secret Service on Linux, the Keychain on macOS, the Credential
//! Manager on Windows.

use std::sync::Arc;

use heirloom_client_core::DatabaseKey;
use keyring_core::{CredentialStore, Entry, Error};
use zeroize::Zeroizing;

use crate::failure::{Failure, Outcome, RESTORE_ELSEWHERE};

/// What the store lists Heirloom's entries under.
const SERVICE: &str = "heirloom";

pub(super) struct KeyStore(Arc<CredentialStore>);

impl KeyStore {
    /// `None` where there is no store, as on most servers and in containers.
    pub(super) fn find() -> Option<Self> {
        #[cfg(target_os = "linux")]
        return Some(Self(dbus_secret_service_keyring_store::Store::new().ok()?));
        #[cfg(target_os = "macos")]
        return Some(Self(
            apple_native_keyring_store::keychain::Store::new().ok()?,
        ));
        #[cfg(windows)]
        return Some(Self(windows_native_keyring_store::Store::new().ok()?));
        #[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
        None
    }

    /// Returns the name of the new entry. It is random, so that the folder can be moved.
    pub(super) fn add(&self, key: &DatabaseKey) -> Outcome<String> {
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(|error| Failure::refused("system", format!("no randomness: {error}")))?;
        let name = hex::encode(random);
        // As text, since KDE's wallet takes nothing else.
        let text = Zeroizing::new(hex::encode(key.expose_secret()));
        let stored = self
            .entry(&name)
            .and_then(|entry| entry.set_secret(text.as_bytes()));
        let advice = "unlock it and try again, or keep the key in a file with --home DIR or --device-password-file FILE";
        stored.map_err(|error| refused(error, advice))?;
        Ok(name)
    }

    /// The key in the entry called `name`.
    pub(super) fn read(name: &str) -> Outcome<DatabaseKey> {
        let Some(store) = Self::find() else {
            let problem =
                "this device's key is in the system's key store, which cannot be reached from here";
            return Err(Failure::refused(
                "key_store",
                format!("{problem}; run this in your desktop session"),
            ));
        };
        let gone = || {
            let message = format!(
                "the system's key store no longer has this device's key; {RESTORE_ELSEWHERE}"
            );
            Failure::refused("key_store", message)
        };
        let text = match store.entry(name).and_then(|entry| entry.get_secret()) {
            Ok(text) => Zeroizing::new(text),
            Err(Error::NoEntry) => return Err(gone()),
            Err(error) => return Err(refused(error, "unlock it, and try again")),
        };
        let mut bytes = Zeroizing::new([0; 32]);
        hex::decode_to_slice(&*text, &mut *bytes).map_err(|_| gone())?;
        Ok(DatabaseKey::from_bytes(&*bytes)?)
    }

    /// Removes an entry whose key opens nothing any more, so a failure does no harm.
    pub(super) fn remove(name: &str) {
        if let Some(store) = Self::find() {
            let _ = store
                .entry(name)
                .and_then(|entry| entry.delete_credential());
        }
    }

    fn entry(&self, name: &str) -> Result<Entry, Error> {
        self.0.build(SERVICE, name, None)
    }
}

fn refused(error: Error, advice: &str) -> Failure {
    Failure::refused(
        "key_store",
        format!("the system's key store failed: {error}; {advice}"),
    )
}
