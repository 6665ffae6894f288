//! Whether a link may follow an account's chain. The rules are numbered as in `docs/protocol.md`.

use std::collections::{BTreeMap, BTreeSet};

use super::{AccountChain, Generation, Holder, KEM_KEY_BYTES, LinkFacts, holder_id};
use crate::{
    AccountId, Hash, HolderId, Invalid, Name,
    crypto::{self, VerifyingKey},
    invalid::{known_version, require, rule},
    labels, limits,
    signed::Signatures,
    wire::{AccountLink, Enrolment, GuardedChange, HolderKind, NewHolder, Release, Signed},
};

pub fn link_hash(link: &Signed) -> Hash {
    crypto::hash(labels::HASH_ACCOUNT_LINK, &[&link.payload])
}

/// What `link` would change that a device may not change on its word alone, if anything.
pub fn guarded_change(chain: &AccountChain, link: &AccountLink) -> Result<Option<GuardedChange>, Invalid> {
    if chain.device(link.signer).is_err() || !chain.has_recovery() {
        return Ok(None);
    }
    let mut add = Vec::new();
    for holder in &link.add {
        let keys = holder.enrolment.unverified::<Enrolment>()?.keys;
        add.extend((keys.kind() != HolderKind::Device).then(|| holder_id(&keys)));
    }
    let remove: Vec<_> = link.remove.iter().copied().filter(|id| chain.device(*id).is_err()).collect();
    let deletes_account = link.deletes_account();
    let guarded = deletes_account || !add.is_empty() || !remove.is_empty();
    Ok(guarded.then_some(GuardedChange { account: chain.id(), device: link.signer, add, remove, deletes_account }))
}

impl AccountChain {
    pub(super) fn found(signed: &Signed, signatures: Signatures) -> Result<Self, Invalid> {
        let link = signed.unverified::<AccountLink>()?;
        known_version(link.version)?;
        // A1
        require(link.position == 0 && link.account.is_none() && link.previous.is_none(), Invalid::OutOfOrder)?;
        let founding = link.founding.as_ref().ok_or(Invalid::Malformed)?;
        rule(link.generation.is_some(), "a first link starts a generation")?;
        rule(link.remove.is_empty() && !link.deletes_account() && link.release.is_none(), "a first link only adds")?;
        rule(link.resumes.is_none(), "a first link is put back as it is")?;
        let mut chain = Self {
            name: Name::canonical(&founding.name).ok_or(Invalid::Rule("a name is 1 to 32 of a-z 0-9 . _ -"))?,
            server: founding.server,
            links: Vec::new(),
            holders: BTreeMap::new(),
            generations: Vec::new(),
            lost: Default::default(),
            lost_generations: Vec::new(),
            deleted: false,
            rotation_due: false,
        };
        let added = chain.check_holders(&link, (None, Some(link.signer)), signatures)?;
        let signer = added.get(&link.signer).filter(|holder| holder.is_device()).ok_or(Invalid::UnknownSigner)?;
        signatures.check::<AccountLink>(signed, &signer.signing_key)?;
        chain.apply(link_hash(signed), link, added);
        Ok(chain)
    }

    pub(super) fn follow(&mut self, signed: &Signed, signatures: Signatures) -> Result<(), Invalid> {
        let link = signed.unverified::<AccountLink>()?;
        known_version(link.version)?;
        // A2
        require(link.account == Some(self.id()) && link.founding.is_none(), Invalid::WrongPlace)?;
        require(link.position == self.length() && link.previous == Some(self.head().hash), Invalid::OutOfOrder)?;
        if let Some(lost) = &link.resumes {
            rule(link == self.resume_link(lost)?, "a resume link says nothing of its own")?;
            return self.resume(link_hash(signed), lost, signatures);
        }
        // A3. A deleted account has no active holder, so nothing follows its last link.
        let signer = self.holder(link.signer).ok_or(Invalid::UnknownSigner)?;
        require(signer.is_active(), Invalid::RemovedSigner)?;
        signatures.check::<AccountLink>(signed, &signer.signing_key)?;
        let added = self.check_holders(&link, (link.account, None), signatures)?;
        self.check_generation(&link, signer)?;
        // A7. The server checks the release's signature: only it can keep anyone waiting.
        let released = link.release.as_ref().map(Signed::unverified::<Release>).transpose()?;
        require(guarded_change(self, &link)? == released.map(|release| release.change), Invalid::NeedsRelease)?;
        self.apply(link_hash(signed), link, added);
        Ok(())
    }

    /// A4 and A5. Returns the holders that the link adds.
    fn check_holders(
        &self,
        link: &AccountLink,
        enrolled_for: (Option<AccountId>, Option<HolderId>),
        signatures: Signatures,
    ) -> Result<BTreeMap<HolderId, Holder>, Invalid> {
        require(link.add.len() <= limits::DEVICES + 2, Invalid::TooLarge)?;
        let generation_key = link.generation.as_ref().map_or(KEM_KEY_BYTES, |generation| generation.kem_key.len());
        require(generation_key == KEM_KEY_BYTES, Invalid::Malformed)?;
        let mut added = BTreeMap::new();
        for new in &link.add {
            let holder = enrolled(new, link.position, enrolled_for, signatures)?;
            let is_new = self.holder(holder.id).is_none() && added.insert(holder.id, holder).is_none();
            rule(is_new, "a holder is added once, ever")?;
        }
        let mut removed = BTreeSet::new();
        for id in &link.remove {
            let is_active = self.holder(*id).is_some_and(Holder::is_active) && removed.insert(*id);
            rule(is_active, "only an active holder is removed")?;
        }
        let count = |kind| {
            let staying = self.active_holders().filter(|holder| !removed.contains(&holder.id));
            staying.chain(added.values()).filter(|holder| holder.kind == kind).count()
        };
        require(count(HolderKind::Device) <= limits::DEVICES, Invalid::TooLarge)?;
        rule(
            count(HolderKind::Code) <= 1 && count(HolderKind::Passphrase) <= 1,
            "one code and one passphrase at most",
        )?;
        Ok(added)
    }

    /// A6: a removed holder never knows the next person key.
    fn check_generation(&self, link: &AccountLink, signer: &Holder) -> Result<(), Invalid> {
        let (adds, removes, rotates) = (!link.add.is_empty(), !link.remove.is_empty(), link.generation.is_some());
        if link.deletes_account() {
            rule(!adds && !removes && !rotates, "a deletion does nothing else")
        } else if signer.is_device() && link.remove.contains(&signer.id) {
            rule(!adds && link.remove.len() == 1 && !rotates, "a logout does nothing else")
        } else {
            rule(adds || removes || rotates, "a link changes something")?;
            rule(rotates || !(removes || self.rotation_due), "a removal starts a generation")
        }
    }

    fn apply(&mut self, hash: Hash, link: AccountLink, added: BTreeMap<HolderId, Holder>) {
        let position = link.position;
        self.deleted = link.deletes_account();
        let leaving = if self.deleted { self.active_holders().map(|holder| holder.id).collect() } else { link.remove };
        for id in &leaving {
            self.holders.entry(*id).and_modify(|holder| holder.removed = Some(position));
        }
        self.holders.extend(added);
        self.rotation_due = link.generation.is_none() && (self.rotation_due || !leaving.is_empty());
        let place = (hash, position, link.previous.unwrap_or_default());
        self.generations.extend(link.generation.map(|generation| Generation::new(place, generation)));
        self.links.push(LinkFacts { hash, origin: hash, signer: link.signer, created_at: link.created_at });
    }
}

pub(super) fn enrolled(
    new: &NewHolder,
    position: u32,
    enrolled_for: (Option<AccountId>, Option<HolderId>),
    signatures: Signatures,
) -> Result<Holder, Invalid> {
    let Enrolment { keys, account, founder } = new.enrolment.unverified()?;
    require((account, founder) == enrolled_for, Invalid::WrongPlace)?;
    require(keys.kind() != HolderKind::Unknown && keys.kem_key.len() == KEM_KEY_BYTES, Invalid::Malformed)?;
    require(new.sealed_name().len() <= 2 * limits::LABEL_BYTES, Invalid::TooLarge)?;
    let signing_key = VerifyingKey::from_slice(&keys.signing_key)?;
    signatures.check::<Enrolment>(&new.enrolment, &signing_key)?;
    Ok(Holder {
        id: holder_id(&keys),
        kind: keys.kind(),
        signing_key,
        kem_key: keys.kem_key,
        sealed_name: new.sealed_name.clone(),
        added: position,
        removed: None,
    })
}
