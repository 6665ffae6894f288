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
        Self(Zeroizing::new(
            [data, &SheetKind::Code.check(data)].concat(),
        ))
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

/// What 40 symbols on a sheet are. Only their check tells the two apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SheetKind {
    /// A recovery code.
    Code,
    /// One share of a set.
    Share,
}

const CHECK: usize = LENGTH - DATA;

impl SheetKind {
    /// Both checks come from one hash, so that searching a text for either takes one pass.
    fn both_checks(data: &[u8]) -> [u8; 2 * CHECK] {
        base32::leading_symbols(crypto::hash(labels::HASH_CODE_CHECK, &[data]).as_bytes())
    }

    pub(crate) fn check(self, data: &[u8]) -> [u8; CHECK] {
        let both = Self::both_checks(data);
        let start = if self == Self::Code { 0 } else { CHECK };
        std::array::from_fn(|index| both[start + index])
    }

    /// The kind whose check `symbols` pass, if they pass one.
    pub(crate) fn of(symbols: &[u8]) -> Option<Self> {
        if symbols.len() != LENGTH || symbols.contains(&UNREADABLE) {
            return None;
        }
        let (data, check) = symbols.split_at(DATA);
        let both = Self::both_checks(data);
        if *check == both[..CHECK] {
            Some(Self::Code)
        } else if *check == both[CHECK..] {
            Some(Self::Share)
        } else {
            None
        }
    }
}
