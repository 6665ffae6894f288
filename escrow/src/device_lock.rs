//! A device's database key under a device password: `profile (1) | salt (16) | nonce, ciphertext
//! and tag`.

use heirloom_protocol::{
    crypto::{self, Secret},
    labels,
};

use crate::{Error, Passphrase, stretch};

const PROFILE: u8 = 1;

/// Seals `key` under `password`, at the passphrase's Argon2id cost.
pub fn lock_key(key: &Secret, password: &Passphrase) -> Result<Vec<u8>, Error> {
    let header = [&[PROFILE][..], &crypto::random::<16>()].concat();
    let sealed = stretch::PASSPHRASE
        .key(password.expose_secret(), &header[1..])?
        .seal(labels::SEAL_DEVICE_KEY, &[&header], key.expose_secret());
    Ok([header, sealed].concat())
}

/// Opens what [`lock_key`] made.
pub fn unlock_key(locked: &[u8], password: &Passphrase) -> Result<Secret, Error> {
    let (header, sealed) = locked.split_at_checked(17).ok_or(Error::DamagedEnvelope)?;
    if header[0] != PROFILE {
        return Err(Error::UnknownFormat);
    }
    let key = stretch::PASSPHRASE
        .key(password.expose_secret(), &header[1..])?
        .open(labels::SEAL_DEVICE_KEY, &[header], sealed);
    key.and_then(|key| Secret::from_slice(&key))
        .ok_or(Error::WrongSecret)
}
