//! Guardians, heirs and readers: what each may sign, and the records that go with a set of shares.
//!
//! How long a claim waits is left to the server, and the shares themselves to `heirloom-escrow`.

use super::{AccountChain, Holder, KEM_KEY_BYTES};
use crate::{
    Hash, Invalid, Name, Verified,
    crypto::{self, VerifyingKey},
    invalid::{require, rule},
    labels, limits,
    wire::{
        AccountLink, Claim, ClaimOffer, HolderKeys, HolderKind, ShareReceipt, ShareSet, Signed,
    },
};

const LOCATOR_BYTES: usize = 16;

/// What a set publishes so that a share's lookup finds it. The lookup cannot be worked out from it.
pub fn share_locator(lookup: Hash) -> [u8; LOCATOR_BYTES] {
    crypto::hash(labels::HASH_SHARE_LOCATOR, &[lookup.as_ref()]).short()
}

/// The part of A4 that concerns shares.
pub(super) fn check_set(kind: HolderKind, set: Option<&ShareSet>) -> Result<(), Invalid> {
    rule(
        kind.has_shares() == set.is_some(),
        "guardians and an heir state their shares, and no other holder does",
    )?;
    let Some(set) = set else { return Ok(()) };
    let count = set.commitments.len();
    rule(
        count <= limits::SHARES && (1..=count).contains(&(set.needed as usize)),
        "a set has at most ten shares, and needs between one and all of them",
    )?;
    VerifyingKey::from_slice(&set.claim_key).map(drop)
}

/// A14 to A16. `added` are the holders that `link` adds.
pub(super) fn check_powers<'a>(
    signer: &Holder,
    link: &AccountLink,
    added: impl Iterator<Item = &'a Holder>,
) -> Result<(), Invalid> {
    let added: Vec<HolderKind> = added.map(|holder| holder.kind).collect();
    rule(
        signer.kind == HolderKind::Heir || !added.contains(&HolderKind::Reader),
        "only an heir adds a reader",
    )?;
    match signer.kind {
        HolderKind::Guardians => {
            let adds_device_and_code = added.len() == 2
                && added.contains(&HolderKind::Device)
                && added.contains(&HolderKind::Code);
            rule(
                adds_device_and_code && link.remove.contains(&signer.id) && !link.deletes_account(),
                "guardians add one device and a new code, and end themselves",
            )
        }
        HolderKind::Heir => rule(
            added == [HolderKind::Reader]
                && link.remove.is_empty()
                && link.generation.is_some()
                && !link.deletes_account(),
            "an heir adds one reader and starts a generation, and does nothing else",
        ),
        HolderKind::Reader => rule(
            added.is_empty()
                && link.remove == [signer.id]
                && link.generation.is_none()
                && !link.deletes_account(),
            "a reader only logs out",
        ),
        _ => Ok(()),
    }
}

impl HolderKind {
    /// What a set of this kind lets in.
    pub fn claimant(self) -> Option<HolderKind> {
        match self {
            Self::Guardians => Some(Self::Device),
            Self::Heir => Some(Self::Reader),
            _ => None,
        }
    }

    /// The kind of set that lets a holder of this kind in.
    pub fn claims_by(self) -> Option<HolderKind> {
        match self {
            Self::Device => Some(Self::Guardians),
            Self::Reader => Some(Self::Heir),
            _ => None,
        }
    }
}

fn check_claimant(keys: &HolderKeys) -> Result<(), Invalid> {
    require(
        keys.kind().claims_by().is_some() && keys.kem_key.len() == KEM_KEY_BYTES,
        Invalid::Malformed,
    )
}

/// Checks that an offer is signed by the keys that it offers.
pub fn check_claim_offer(signed: &Signed) -> Result<Verified<ClaimOffer>, Invalid> {
    let claimed = signed.unverified::<ClaimOffer>()?;
    check_claimant(&claimed.keys)?;
    Name::canonical(&claimed.name).ok_or(Invalid::Malformed)?;
    signed.verify(&VerifyingKey::from_slice(&claimed.keys.signing_key)?)
}

impl AccountChain {
    /// The set, past or present, of which the share with this lookup is one.
    pub fn set_with_share(&self, lookup: Hash) -> Option<&Holder> {
        let locator = share_locator(lookup);
        let has_share = |set: &ShareSet| {
            set.commitments
                .iter()
                .any(|share| share.locator == locator[..])
        };
        self.holders()
            .find(|holder| holder.shares.as_ref().is_some_and(has_share))
    }

    /// Checks that a claim was signed with the shared secret of one of this account's active sets.
    pub fn check_claim(&self, signed: &Signed) -> Result<Verified<Claim>, Invalid> {
        let claimed = signed.unverified::<Claim>()?;
        require(claimed.account == self.id(), Invalid::WrongPlace)?;
        let holder = self.holder(claimed.holder).ok_or(Invalid::UnknownSigner)?;
        let set = holder.shares.as_ref().ok_or(Invalid::UnknownSigner)?;
        let claim = signed.verify::<Claim>(&VerifyingKey::from_slice(&set.claim_key)?)?;
        require(holder.is_active(), Invalid::RemovedSigner)?;
        check_claimant(&claim.keys)?;
        rule(
            holder.kind.claimant() == Some(claim.keys.kind()),
            "guardians let a device in, and an heir a reader",
        )?;
        Ok(claim)
    }

    /// Checks a receipt against the chain of the guardian who gave it.
    pub fn check_receipt(&self, signed: &Signed) -> Result<Verified<ShareReceipt>, Invalid> {
        let claimed = signed.unverified::<ShareReceipt>()?;
        self.check_device(signed, claimed.guardian, claimed.device)
    }
}
