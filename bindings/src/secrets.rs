//! Secrets stay on this side, behind a handle, until `expose_secret` is called.

use std::sync::Arc;

use zeroize::Zeroizing;

use crate::{
    error::{Result, foreign},
    runtime::run_blocking,
    sdk,
};

/// The key of a device's database. The app makes it once and keeps it in the platform's key store.
#[derive(uniffi::Object)]
pub struct DatabaseKey(sdk::DatabaseKey);

#[uniffi::export]
impl DatabaseKey {
    /// A new random key.
    #[uniffi::constructor]
    pub fn generate() -> Self {
        Self(sdk::DatabaseKey::generate())
    }

    /// The key with these 32 bytes.
    #[uniffi::constructor]
    pub fn from_bytes(secret: Vec<u8>) -> Result<Self> {
        sdk::DatabaseKey::from_bytes(&Zeroizing::new(secret))
            .map(Self)
            .map_err(foreign)
    }

    /// Opens what `lock` made.
    #[uniffi::constructor]
    pub async fn unlock(locked: Vec<u8>, password: String) -> Result<Self> {
        let password = Zeroizing::new(password);
        run_blocking(move || sdk::DatabaseKey::unlock(&locked, &password).map(Self)).await
    }

    /// The bytes to keep.
    pub fn expose_secret(&self) -> Vec<u8> {
        self.0.expose_secret().to_vec()
    }

    /// Seals the key under a password, for an app with no key store.
    pub async fn lock(self: Arc<Self>, password: String) -> Result<Vec<u8>> {
        let password = Zeroizing::new(password);
        run_blocking(move || self.0.lock(&password)).await
    }
}

/// Where a device lives.
#[derive(uniffi::Object)]
pub struct Options(pub(crate) sdk::Options);

#[uniffi::export]
impl Options {
    /// A device in `folder`, whose database is encrypted under `key`.
    #[uniffi::constructor]
    pub fn new(folder: String, key: &DatabaseKey) -> Result<Self> {
        let copy = sdk::DatabaseKey::from_bytes(key.0.expose_secret()).map_err(foreign)?;
        Ok(Self(sdk::Options::new(folder, copy)))
    }

    /// New options that accept an `http://` address beyond this machine. The network then sees the
    /// device's token.
    pub fn allow_plain_http(&self) -> Self {
        Self(self.0.clone().allow_plain_http())
    }

    /// New options that let a sign-up, restore or link discard the one that `unfinished_sign_up`
    /// told of. A device that has been finished meanwhile stays.
    pub fn discard_unfinished(&self) -> Self {
        Self(self.0.clone().discard_unfinished())
    }

    /// Fails with `wrong_key` if the folder has a database under another key.
    pub async fn check_key(self: Arc<Self>) -> Result<()> {
        run_blocking(move || self.0.check_key()).await
    }

    /// Encrypts a closed device's database under `key`, atomically. Keep both keys until it
    /// returns: after a crash, the old one still holds unless `check_key` calls it wrong.
    pub async fn change_key(self: Arc<Self>, key: Arc<DatabaseKey>) -> Result<()> {
        run_blocking(move || self.0.change_key(&key.0)).await
    }
}

/// A code to show to its owner: a recovery code, or a new device's link code.
#[derive(uniffi::Object)]
pub struct SecretCode(pub(crate) Zeroizing<String>);

#[uniffi::export]
impl SecretCode {
    /// The code, in groups of 5.
    pub fn expose_secret(&self) -> String {
        self.0.to_string()
    }
}

/// A recovery code, or a name and a passphrase, as the user typed it.
#[derive(uniffi::Object)]
pub struct RecoverySecret(pub(crate) sdk::RecoverySecret);

#[uniffi::export]
impl RecoverySecret {
    /// Reads a code as typed or pasted, a whole sheet included, and repairs small typos with no
    /// network.
    #[uniffi::constructor]
    pub async fn code(typed: String) -> Result<Self> {
        let typed = Zeroizing::new(typed);
        run_blocking(move || sdk::RecoverySecret::code(&typed).map(Self)).await
    }

    /// The passphrase of the account called `name`.
    #[uniffi::constructor]
    pub async fn passphrase(name: String, typed: String) -> Result<Self> {
        let typed = Zeroizing::new(typed);
        run_blocking(move || sdk::RecoverySecret::passphrase(&name, &typed).map(Self)).await
    }

    /// For one field that takes either. Text that is shaped like a code is never tried as a
    /// passphrase.
    #[uniffi::constructor]
    pub async fn code_or_passphrase(name: String, typed: String) -> Result<Self> {
        let typed = Zeroizing::new(typed);
        run_blocking(move || sdk::RecoverySecret::code_or_passphrase(&name, &typed).map(Self)).await
    }

    /// The typo that was repaired. Tell the user, so that they correct their copy.
    pub fn repair(&self) -> Option<String> {
        self.0.repair().map(String::from)
    }
}
