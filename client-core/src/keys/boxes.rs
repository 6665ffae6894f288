//! The only calls to HPKE: base mode, X-Wing (X25519 with ML-KEM-768), HKDF-SHA-256 and
//! ChaCha20-Poly1305.
//!
//! A box is the encapsulation and then the ciphertext. Its context goes in `info`, and the AAD is
//! empty.

use std::fmt;

use bytes::Bytes;
use heirloom_protocol::crypto::Secret;
use hpke::{
    Deserializable, Kem, OpModeR, OpModeS, Serializable, aead::ChaCha20Poly1305, kdf::HkdfSha256,
    kem::XWing,
};
use zeroize::Zeroizing;

const ENCAPSULATION_BYTES: usize = 1120;

pub struct KemKey {
    private: Box<<XWing as Kem>::PrivateKey>,
    pub public: Bytes,
}

impl KemKey {
    /// The seed is X-Wing's private key as it is, not input to HPKE's `DeriveKeyPair`.
    pub fn new(seed: &Secret) -> Self {
        let private = <XWing as Kem>::PrivateKey::from_bytes(seed.expose_secret())
            .expect("any 32 bytes are a key");
        Self {
            public: XWing::sk_to_pk(&private).to_bytes().to_vec().into(),
            private: Box::new(private),
        }
    }

    /// `None` if `public` is not a key.
    pub(crate) fn seal_to(public: &[u8], info: &[u8], key: &Secret) -> Option<Bytes> {
        let public = <XWing as Kem>::PublicKey::from_bytes(public).ok()?;
        let seal = hpke::single_shot_seal::<ChaCha20Poly1305, HkdfSha256, XWing>;
        let (encapsulation, ciphertext) =
            seal(&OpModeS::Base, &public, info, key.expose_secret(), &[]).ok()?;
        Some([&encapsulation.to_bytes()[..], &ciphertext].concat().into())
    }

    pub fn open(&self, info: &[u8], sealed: &[u8]) -> Option<Secret> {
        let (encapsulation, ciphertext) = sealed.split_at_checked(ENCAPSULATION_BYTES)?;
        let encapsulation = <XWing as Kem>::EncappedKey::from_bytes(encapsulation).ok()?;
        let open = hpke::single_shot_open::<ChaCha20Poly1305, HkdfSha256, XWing>;
        Secret::from_slice(&Zeroizing::new(
            open(
                &OpModeR::Base,
                &self.private,
                &encapsulation,
                info,
                ciphertext,
                &[],
            )
            .ok()?,
        ))
    }
}

impl fmt::Debug for KemKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KemKey(..)")
    }
}
