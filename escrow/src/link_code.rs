use std::fmt;

use heirloom_protocol::{
    Hash,
    crypto::{self, Secret},
    labels,
};
use zeroize::Zeroizing;

use crate::{
    ClaimCode, Error,
    base32::{self, Symbols},
};

/// 26 random symbols, which hold 130 bits, and then 4 that catch typos.
const DATA: usize = 26;
const CHECK: usize = 4;

/// The one-time secret that a new device shows, and under which it and an enrolled device talk.
pub struct LinkCode(Symbols);

impl LinkCode {
    /// A new random code.
    pub fn generate() -> Self {
        let data = Zeroizing::new(base32::leading_symbols::<DATA>(
            Secret::random().expose_secret(),
        ));
        Self(Zeroizing::new([&data[..], &check(&data[..])].concat()))
    }

    /// Reads a code, forgiving case, width, spacing, dashes and look-alikes.
    pub fn read(text: &str) -> Result<Self, Error> {
        match Self::parse(text) {
            Some(code) => Ok(code),
            None if ClaimCode::read(text).is_ok() => Err(Error::ClaimCodeForLink),
            None => Err(Error::NotALinkCode),
        }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let symbols = base32::symbols(text);
        let is_valid = symbols.len() == DATA + CHECK
            && !symbols.contains(&base32::UNREADABLE)
            && check(&symbols[..DATA]) == symbols[DATA..];
        is_valid.then_some(Self(symbols))
    }

    /// The code in 6 groups of 5, to show on the new device.
    pub fn expose_secret(&self) -> Zeroizing<String> {
        base32::spell(&self.0)
    }

    /// What the server files the exchange under.
    pub fn channel(&self) -> Hash {
        Hash::from_bytes(*self.key(labels::KEY_LINK_CHANNEL).expose_secret())
    }

    /// Seals one step of the exchange, so that it fits no other step.
    pub fn seal(&self, step: u32, plaintext: &[u8]) -> Vec<u8> {
        self.key(labels::KEY_LINK_STEP).seal(
            labels::SEAL_LINK_STEP,
            &[&step.to_be_bytes()],
            plaintext,
        )
    }

    /// Opens one step, if it was sealed under this code.
    pub fn open(&self, step: u32, sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        self.key(labels::KEY_LINK_STEP)
            .open(labels::SEAL_LINK_STEP, &[&step.to_be_bytes()], sealed)
    }

    fn key(&self, label: labels::Label) -> Secret {
        Secret::derive_from(&self.0[..DATA], label, &[])
    }
}

impl fmt::Debug for LinkCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LinkCode(..)")
    }
}

fn check(data: &[u8]) -> [u8; CHECK] {
    base32::leading_symbols(crypto::hash(labels::HASH_LINK_CODE_CHECK, &[data]).as_bytes())
}
