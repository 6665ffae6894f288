//! The link code of a device that asks for shares. It is no secret: it spells the device's id,
//! which is a hash of its public keys, so a guardian who hears it can tell those keys from the
//! server's.

use std::fmt;

use heirloom_protocol::{HolderId, crypto, labels};

use crate::{Error, LinkCode, base32};

/// 26 symbols hold the id's 128 bits, and then 4 catch typos.
const DATA: usize = 26;
const CHECK: usize = 4;

/// It prints as 6 groups of 5.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClaimCode(pub HolderId);

impl ClaimCode {
    /// Reads a code, forgiving case, width, spacing, dashes and look-alikes.
    pub fn read(text: &str) -> Result<Self, Error> {
        let typed = base32::symbols(text);
        let code = typed
            .get(..DATA)
            .and_then(|data| HolderId::try_from(&base32::to_bytes(data)[..]).ok())
            .map(Self);
        match code {
            Some(code) if code.symbols() == *typed => Ok(code),
            _ if LinkCode::parse(text).is_some() => Err(Error::LinkCodeForClaim),
            _ => Err(Error::NotALinkCode),
        }
    }

    fn symbols(self) -> Vec<u8> {
        let mut padded = [0; 32];
        padded[..16].copy_from_slice(self.0.as_ref());
        let data = base32::leading_symbols::<DATA>(&padded);
        let hash = crypto::hash(labels::HASH_CLAIM_CODE_CHECK, &[&data]);
        [
            &data[..],
            &base32::leading_symbols::<CHECK>(hash.as_bytes()),
        ]
        .concat()
    }
}

impl fmt::Display for ClaimCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&base32::spell(&self.symbols()))
    }
}
