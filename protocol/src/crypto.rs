//! The only calls to the hash, KDF, AEAD and signature libraries. Each takes a [`Label`].
//!
//! HPKE is called in `client-core/src/keys/boxes.rs`, and Argon2id and OPAQUE in `escrow`.

use std::fmt;

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use ed25519_dalek::Signer;
use hkdf::Hkdf;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::{Zeroize, Zeroizing};

use crate::{Hash, Invalid, labels::Label};

const NONCE_BYTES: usize = 24;
/// What sealing adds to a plaintext: the nonce and the tag.
pub(crate) const SEAL_OVERHEAD: usize = NONCE_BYTES + 16;

/// # Panics
/// If the system has no random generator: nothing here is safe without one.
fn fill_random(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the operating system's random generator failed");
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    fill_random(&mut bytes);
    bytes
}

/// SHA-256 of the label and then the parts.
pub fn hash(label: Label, parts: &[&[u8]]) -> Hash {
    let mut hasher = Hasher::new(label);
    parts.iter().for_each(|part| hasher.update(part));
    hasher.finish()
}

/// [`hash`], for parts that do not fit in memory at once.
#[derive(Clone)]
pub struct Hasher(Sha256);

impl Hasher {
    pub fn new(label: Label) -> Self {
        Self(Sha256::new_with_prefix(label.as_bytes()))
    }

    pub fn update(&mut self, part: &[u8]) {
        self.0.update(part);
    }

    pub fn finish(self) -> Hash {
        Hash::from_bytes(self.0.finalize().into())
    }
}

/// 32 secret bytes: on the heap so that moves leave no copy, wiped on drop, and hidden from
/// `Debug`.
///
/// Each role wraps this in a type of its own.
pub struct Secret(Box<[u8; 32]>);

impl Secret {
    pub fn random() -> Self {
        Self::filled(|bytes| fill_random(bytes))
    }

    /// A secret that `fill` writes in place.
    pub fn filled(fill: impl FnOnce(&mut [u8; 32])) -> Self {
        let mut secret = Self(Box::new([0; 32]));
        fill(&mut secret.0);
        secret
    }

    pub fn from_slice(bytes: &[u8]) -> Option<Self> {
        (bytes.len() == 32).then(|| Self::filled(|into| into.copy_from_slice(bytes)))
    }

    /// The one way to the bytes: search for it to see everywhere that they go.
    pub fn expose_secret(&self) -> &[u8; 32] {
        &self.0
    }

    /// HKDF-SHA-256 of `material`, with no salt and the label and context as `info`.
    pub fn derive_from(material: &[u8], label: Label, context: &[&[u8]]) -> Self {
        let hkdf = Hkdf::<Sha256>::new(None, material);
        Self::filled(|into| {
            hkdf.expand(&label.with(context), into)
                .expect("32 bytes are within HKDF's limit")
        })
    }

    pub fn derive(&self, label: Label, context: &[&[u8]]) -> Self {
        Self::derive_from(self.expose_secret(), label, context)
    }

    /// A derived value that may be published, such as a commitment or a lookup id.
    pub fn derive_public(&self, label: Label, context: &[&[u8]]) -> Hash {
        Hash::from_bytes(*self.derive(label, context).expose_secret())
    }

    /// XChaCha20-Poly1305 under a fresh random nonce, which leads the result. The label and context
    /// are the AAD.
    pub fn seal(&self, label: Label, context: &[&[u8]], plaintext: &[u8]) -> Vec<u8> {
        let nonce = random::<NONCE_BYTES>();
        let payload = Payload {
            msg: plaintext,
            aad: &label.with(context),
        };
        let sealed = self
            .cipher()
            .encrypt(&nonce.into(), payload)
            .expect("plaintexts are far below the cipher's limit");
        [&nonce[..], &sealed].concat()
    }

    pub fn open(
        &self,
        label: Label,
        context: &[&[u8]],
        sealed: &[u8],
    ) -> Option<Zeroizing<Vec<u8>>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        self.cipher()
            .decrypt(
                nonce.into(),
                Payload {
                    msg,
                    aad: &label.with(context),
                },
            )
            .ok()
            .map(Zeroizing::new)
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(self.expose_secret().into())
    }
}

impl Drop for Secret {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// Compares in constant time.
pub fn same(left: &[u8], right: &[u8]) -> bool {
    left.ct_eq(right).into()
}

/// An Ed25519 private key, wiped on drop.
pub struct SigningKey(Box<ed25519_dalek::SigningKey>);

impl SigningKey {
    pub fn new(seed: &Secret) -> Self {
        Self(Box::new(ed25519_dalek::SigningKey::from_bytes(
            seed.expose_secret(),
        )))
    }

    pub fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey::new(self.0.verifying_key())
    }

    pub fn sign(&self, label: Label, payload: &[u8]) -> [u8; 64] {
        self.0.sign(&label.with(&[payload])).to_bytes()
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SigningKey(..)")
    }
}

/// An Ed25519 public key. It verifies by the rules of ZIP 215, under which one check and a batch
/// always agree.
#[derive(Clone, Copy, Debug)]
pub struct VerifyingKey {
    bytes: [u8; 32],
    /// A key of small order has none: anyone could sign for it.
    usable: Option<ed25519_zebra::VerificationKey>,
}

impl PartialEq for VerifyingKey {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for VerifyingKey {}

impl VerifyingKey {
    pub fn from_slice(bytes: &[u8]) -> Result<Self, Invalid> {
        ed25519_dalek::VerifyingKey::try_from(bytes)
            .map(Self::new)
            .map_err(|_| Invalid::Malformed)
    }

    fn new(key: ed25519_dalek::VerifyingKey) -> Self {
        Self {
            bytes: key.to_bytes(),
            usable: key.to_bytes().try_into().ok().filter(|_| !key.is_weak()),
        }
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.bytes
    }

    pub fn verify(&self, label: Label, payload: &[u8], signature: &[u8]) -> Result<(), Invalid> {
        let (key, signature) = self.with(signature).ok_or(Invalid::BadSignature)?;
        key.verify(&signature, &label.with(&[payload]))
            .map_err(|_| Invalid::BadSignature)
    }

    fn with(
        &self,
        signature: &[u8],
    ) -> Option<(ed25519_zebra::VerificationKey, ed25519_zebra::Signature)> {
        self.usable
            .zip(ed25519_zebra::Signature::from_slice(signature).ok())
    }
}

/// Whether [`VerifyingKey::verify`] would pass every key, payload and signature. It takes a
/// fraction of the time.
pub(crate) fn all_verify<'a>(
    label: Label,
    items: impl IntoIterator<Item = (&'a VerifyingKey, &'a [u8], &'a [u8])>,
) -> bool {
    let mut batch = ed25519_zebra::batch::Verifier::new();
    for (key, payload, signature) in items {
        let Some((key, signature)) = key.with(signature) else {
            return false;
        };
        batch.queue((key.into(), signature, &label.with(&[payload])));
    }
    batch.verify(rand_core_06::OsRng).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::labels::{SEAL_BODY, SEAL_TITLE, SIGN_MARK, SIGN_MARKER};

    #[test]
    fn a_sealing_opens_only_with_its_key_label_and_context() {
        let key = Secret::random();
        let sealed = key.seal(SEAL_BODY, &[b"here"], b"hello");
        assert_eq!(
            key.open(SEAL_BODY, &[b"here"], &sealed).unwrap().as_slice(),
            b"hello"
        );
        assert!(key.open(SEAL_BODY, &[b"there"], &sealed).is_none());
        assert!(key.open(SEAL_TITLE, &[b"here"], &sealed).is_none());
        assert!(
            Secret::random()
                .open(SEAL_BODY, &[b"here"], &sealed)
                .is_none()
        );
        assert_ne!(
            sealed[..NONCE_BYTES],
            key.seal(SEAL_BODY, &[b"here"], b"hello")[..NONCE_BYTES]
        );
    }

    #[test]
    fn a_signature_holds_for_one_label_only() {
        let key = SigningKey::new(&Secret::random());
        let signature = key.sign(SIGN_MARK, b"payload");
        assert_eq!(
            key.verifying_key()
                .verify(SIGN_MARK, b"payload", &signature),
            Ok(())
        );
        assert_eq!(
            key.verifying_key()
                .verify(SIGN_MARKER, b"payload", &signature),
            Err(Invalid::BadSignature)
        );
    }

    #[test]
    fn a_small_order_key_verifies_nothing() {
        let identity: [u8; 32] = std::array::from_fn(|index| u8::from(index == 0));
        let signature = [identity, [0; 32]].concat();
        let key = VerifyingKey::from_slice(&identity).unwrap();
        assert_eq!(
            key.verify(SIGN_MARK, b"anything", &signature),
            Err(Invalid::BadSignature)
        );
        assert!(!all_verify(
            SIGN_MARK,
            [(&key, &b"anything"[..], &signature[..])]
        ));
    }

    #[test]
    fn a_batch_and_a_single_check_agree_on_every_flipped_bit() {
        let signer = SigningKey::new(&Secret::random());
        let (key, good) = (signer.verifying_key(), signer.sign(SIGN_MARK, b"one"));
        for bit in 0..=512 {
            let mut signature = signer.sign(SIGN_MARK, b"two");
            signature
                .get_mut(bit / 8)
                .into_iter()
                .for_each(|byte| *byte ^= 1 << (bit % 8));
            let batch = all_verify(
                SIGN_MARK,
                [(&key, &b"one"[..], &good[..]), (&key, b"two", &signature)],
            );
            assert_eq!(
                (batch, key.verify(SIGN_MARK, b"two", &signature).is_ok()),
                (bit == 512, bit == 512)
            );
        }
    }

    /// Its `R` has a component of order two. A check without the cofactor refuses it, and a batch
    /// passes it half the time.
    #[test]
    fn a_batch_and_a_single_check_agree_on_a_signature_with_torsion() {
        let [key, r, s] = [
            "e97566c60ca0bb1d9a7e09d29706a5ec876400890d1b57d1d1693ddf706cde37",
            "b344cbaa13d2766db0d79def2809782311bc4e50d1eda460b2ea073c64451760",
            "23a1b0081e5e61d6160bdafc07a682f46bef903bbe0eb5145f6ea3e730a3970a",
        ]
        .map(|text| hex::decode(text).unwrap());
        let (key, signature) = (VerifyingKey::from_slice(&key).unwrap(), [r, s].concat());
        assert_eq!(key.verify(SIGN_MARK, b"torsion", &signature), Ok(()));
        assert!((0..64).all(|_| all_verify(SIGN_MARK, [(&key, &b"torsion"[..], &signature[..])])));
    }
}
