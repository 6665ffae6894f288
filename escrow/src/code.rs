use std::fmt;

use heirloom_protocol::{
    Hash,
    crypto::{self, Secret},
    labels,
};
use zeroize::Zeroizing;

use crate::{
    Error, WrappingKey,
    base32::{self, Symbols, UNREADABLE},
    stretch,
};

/// 32 random symbols, which hold 160 bits, and then 8 that check them.
pub(crate) const DATA: usize = 32;
pub(crate) const LENGTH: usize = 40;

/// A recovery code that passes its check. Wiped on drop; `Debug` shows none of it.
pub struct RecoveryCode(Symbols);

/// What a code yields: where its envelope is, and the key that opens it.
#[derive(Debug)]
#[non_exhaustive]
pub struct CodeKeys {
    /// What the server files the envelope under.
    pub lookup: Hash,
    /// Opens the envelope.
    pub wrapping_key: WrappingKey,
}

impl RecoveryCode {
    /// A new random code.
    pub fn generate() -> Self {
        let data = Zeroizing::new(base32::leading_symbols::<DATA>(
            Secret::random().expose_secret(),
        ));
        Self::with_data(&data[..])
    }

    pub(crate) fn with_data(data: &[u8]) -> Self {
        Self(Zeroizing::new([data, &check(data)].concat()))
    }

    /// The code in 8 groups of 5, to show to its owner.
    pub fn expose_secret(&self) -> Zeroizing<String> {
        base32::spell(&self.0)
    }

    /// Runs Argon2id, which takes some tens of milliseconds.
    pub fn stretch(&self) -> Result<CodeKeys, Error> {
        let root = stretch::CODE.key(&self.0[..DATA], labels::SALT_CODE.as_bytes())?;
        Ok(CodeKeys {
            lookup: root.derive_public(labels::KEY_CODE_LOOKUP, &[]),
            wrapping_key: WrappingKey::new(root.derive(labels::KEY_CODE_WRAP, &[])),
        })
    }
}

impl fmt::Debug for RecoveryCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("RecoveryCode(..)")
    }
}

pub(crate) fn check(data: &[u8]) -> [u8; LENGTH - DATA] {
    base32::leading_symbols(crypto::hash(labels::HASH_CODE_CHECK, &[data]).as_bytes())
}

pub(crate) fn passes_check(symbols: &[u8]) -> bool {
    symbols.len() == LENGTH
        && !symbols.contains(&UNREADABLE)
        && check(&symbols[..DATA]) == symbols[DATA..]
}
