//! The keys of a device or a recovery method, derived from its seed.

use heirloom_protocol::{
    AccountId, HolderId, Record,
    account::holder_id,
    crypto::{Secret, SigningKey},
    labels,
    wire::{Enrolment, HolderKeys, HolderKind, ShareSet, Signed},
};

use crate::keys::boxes::KemKey;

/// The private side of a device or a recovery method.
#[derive(Debug)]
pub struct HolderKey {
    pub id: HolderId,
    pub public: HolderKeys,
    pub signing: SigningKey,
    pub kem: KemKey,
}

impl HolderKey {
    pub fn new(seed: &Secret, kind: HolderKind) -> Self {
        let signing = SigningKey::new(&seed.derive(labels::KEY_HOLDER_SIGNING, &[]));
        let kem = KemKey::new(&seed.derive(labels::KEY_HOLDER_KEM, &[]));
        let signing_key = signing.verifying_key().as_bytes().to_vec().into();
        let public = HolderKeys {
            kind: kind.into(),
            signing_key,
            kem_key: kem.public.clone(),
        };
        Self {
            id: holder_id(&public),
            public,
            signing,
            kem,
        }
    }

    /// Its consent to be added to `account`.
    pub fn enrolment(&self, account: AccountId) -> Signed {
        self.enrolment_with(account, None)
    }

    /// The same, with the `shares` that guardians or an heir state.
    pub fn enrolment_with(&self, account: AccountId, shares: Option<ShareSet>) -> Signed {
        Enrolment {
            keys: self.public.clone(),
            account: Some(account),
            founder: None,
            shares,
        }
        .sign(&self.signing)
    }

    /// Its consent to be in the first link that `founder` signs, before the account has an id.
    pub fn founding_enrolment(&self, founder: HolderId) -> Signed {
        Enrolment {
            keys: self.public.clone(),
            account: None,
            founder: Some(founder),
            shares: None,
        }
        .sign(&self.signing)
    }
}
