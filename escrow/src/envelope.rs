//! The envelope: `version (1) | salt (32) | commitment (32) | nonce, ciphertext and tag`.
//!
//! XChaCha20-Poly1305 alone would let one ciphertext open under many keys, and so let a server test
//! many guesses at once. The commitment is derived beside the cipher's key, and binds the envelope
//! to one wrapping key.

use heirloom_protocol::{
    AccountId, Hash,
    crypto::{self, Secret},
    labels,
    wire::Head,
};
use zeroize::Zeroizing;

use crate::Error;

const VERSION: u8 = 1;

/// The seed of a recovery holder. It exists in the clear only while a method is being made or used.
#[derive(Debug)]
pub struct RecoverySeed(Secret);

impl RecoverySeed {
    /// A new random seed.
    pub fn generate() -> Self {
        Self(Secret::random())
    }

    /// The secret that the holder's keys are derived from.
    pub fn secret(&self) -> &Secret {
        &self.0
    }
}

/// What an envelope holds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Contents {
    /// The recovery holder's seed.
    pub seed: RecoverySeed,
    /// The account, so that a server cannot restore a person into another one.
    pub account: AccountId,
    /// The chain's head when the envelope was made, so that a server cannot show an older chain.
    pub head: Head,
}

impl Contents {
    /// Contents to seal.
    pub fn new(seed: RecoverySeed, account: AccountId, head: Head) -> Self {
        Self {
            seed,
            account,
            head,
        }
    }

    fn read(plaintext: &[u8]) -> Option<Self> {
        let (seed, rest) = plaintext.split_at_checked(32)?;
        let (account, rest) = rest.split_first_chunk()?;
        let (position, hash) = rest.split_first_chunk()?;
        let head = Head {
            position: u32::from_be_bytes(*position),
            hash: Hash::try_from(hash).ok()?,
        };
        Some(Self::new(
            RecoverySeed(Secret::from_slice(seed)?),
            AccountId::from_bytes(*account),
            head,
        ))
    }
}

/// Seals and opens one envelope. It comes from a recovery code or from the passphrase exchange.
#[derive(Debug)]
pub struct WrappingKey(Secret);

impl WrappingKey {
    pub(crate) fn new(secret: Secret) -> Self {
        Self(secret)
    }

    /// Seals `contents` under a fresh salt and nonce.
    pub fn seal(&self, contents: &Contents) -> Vec<u8> {
        let salt = crypto::random::<32>();
        let commitment = self
            .0
            .derive_public(labels::KEY_ENVELOPE_COMMITMENT, &[&salt]);
        let header = [&[VERSION], &salt[..], commitment.as_ref()].concat();
        let Contents {
            seed,
            account,
            head,
        } = contents;
        let parts = [
            seed.0.expose_secret(),
            account.as_ref(),
            &head.position.to_be_bytes(),
            head.hash.as_ref(),
        ];
        let plaintext = Zeroizing::new(parts.concat());
        let sealed = self.0.derive(labels::KEY_ENVELOPE, &[&salt]).seal(
            labels::SEAL_ENVELOPE,
            &[&header],
            &plaintext,
        );
        [header, sealed].concat()
    }

    /// Opens an envelope, telling a wrong key from a damaged ciphertext.
    pub fn open(&self, envelope: &[u8]) -> Result<Contents, Error> {
        let (header, sealed) = envelope
            .split_at_checked(65)
            .ok_or(Error::DamagedEnvelope)?;
        let (version, salt, commitment) = (header[0], &header[1..33], &header[33..]);
        if version != VERSION {
            return Err(Error::UnknownFormat);
        }
        if !crypto::same(
            self.0
                .derive_public(labels::KEY_ENVELOPE_COMMITMENT, &[salt])
                .as_ref(),
            commitment,
        ) {
            return Err(Error::WrongSecret);
        }
        let plaintext = self.0.derive(labels::KEY_ENVELOPE, &[salt]).open(
            labels::SEAL_ENVELOPE,
            &[header],
            sealed,
        );
        plaintext
            .and_then(|plaintext| Contents::read(&plaintext))
            .ok_or(Error::DamagedEnvelope)
    }
}
