//! Whether a link may follow an account's chain. The rules are numbered as in `docs/protocol.md`.

use std::collections::{BTreeMap, BTreeSet};

use super::{AccountChain, Generation, Holder, KEM_KEY_BYTES, LinkFacts, holder_id, shares};
use crate::{
    ACCOUNT_LINK_VERSION_2, AccountId, Hash, HolderId, Invalid, Name, VERSION,
    crypto::{self, VerifyingKey},
    invalid::{require, rule},
    labels, limits,
    signed::Signatures,
    wire::{
        AccountLink, Enrolment, GuardedChange, HolderKind, NewHolder, RecoveryRequest, Release,
        Signed,
    },
};

pub fn link_hash(link: &Signed) -> Hash {
    crypto::hash(labels::HASH_ACCOUNT_LINK, &[&link.payload])
}

/// What `link` would change that a device may not change on its word alone, if anything.
pub fn guarded_change(
    chain: &AccountChain,
    link: &AccountLink,
) -> Result<Option<GuardedChange>, Invalid> {
    if chain.device(link.signer).is_err() || !chain.has_recovery() {
        return Ok(None);
    }
    let mut add = Vec::new();
    for holder in &link.add {
        let keys = holder.enrolment.unverified::<Enrolment>()?.keys;
        add.extend(keys.kind().is_method().then(|| holder_id(&keys)));
    }
    let remove: Vec<_> = link
        .remove
        .iter()
        .copied()
        .filter(|id| chain.is_method(*id))
        .collect();
    let deletes_account = link.deletes_account();
    let guarded = deletes_account || !add.is_empty() || !remove.is_empty();
    Ok(guarded.then_some(GuardedChange {
        account: chain.id(),
        device: link.signer,
        add,
        remove,
        deletes_account,
    }))
}

impl AccountLink {
    /// A link has version 2 exactly if it uses a power of that version, so that format 1 refuses it
    /// and no other.
    pub fn due_version(&self) -> u32 {
        let is_of_new_kind = |new: &NewHolder| {
            let enrolment = new.enrolment.unverified::<Enrolment>();
            enrolment.is_ok_and(|enrolment| enrolment.keys.kind().is_limited())
        };
        if self.request.is_some() || !self.revives.is_empty() || self.add.iter().any(is_of_new_kind)
        {
            ACCOUNT_LINK_VERSION_2
        } else {
            VERSION
        }
    }
}

pub(super) fn check_version(link: &AccountLink) -> Result<(), Invalid> {
    require(link.version <= ACCOUNT_LINK_VERSION_2, Invalid::NewerFormat)?;
    require(link.version == link.due_version(), Invalid::Malformed)
}

impl AccountChain {
    pub(super) fn found(signed: &Signed, signatures: Signatures) -> Result<Self, Invalid> {
        let link = signed.unverified::<AccountLink>()?;
        check_version(&link)?;
        // A1
        require(
            link.position == 0 && link.account.is_none() && link.previous.is_none(),
            Invalid::OutOfOrder,
        )?;
        let founding = link.founding.as_ref().ok_or(Invalid::Malformed)?;
        rule(
            link.generation.is_some(),
            "a first link starts a generation",
        )?;
        rule(
            link.remove.is_empty() && !link.deletes_account() && link.release.is_none(),
            "a first link only adds",
        )?;
        rule(link.resumes.is_none(), "a first link is put back as it is")?;
        rule(
            link.version == VERSION,
            "a first link uses no power of version 2",
        )?;
        let mut chain = Self {
            name: Name::canonical(&founding.name)
                .ok_or(Invalid::Rule("a name is 1 to 32 of a-z 0-9 . _ -"))?,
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
        let signer = added
            .get(&link.signer)
            .filter(|holder| holder.is_device())
            .ok_or(Invalid::UnknownSigner)?;
        signatures.check::<AccountLink>(signed, &signer.signing_key)?;
        let facts = chain.facts(link_hash(signed), &link, link.signer);
        chain.apply(facts, link, added);
        Ok(chain)
    }

    pub(super) fn follow(
        &mut self,
        signed: &Signed,
        signatures: Signatures,
    ) -> Result<(), Invalid> {
        let link = signed.unverified::<AccountLink>()?;
        check_version(&link)?;
        // A2
        require(
            link.account == Some(self.id()) && link.founding.is_none(),
            Invalid::WrongPlace,
        )?;
        require(
            link.position == self.length() && link.previous == Some(self.head().hash),
            Invalid::OutOfOrder,
        )?;
        if let Some(lost) = &link.resumes {
            let stated = self.resume_link(lost, link.revives.clone())?;
            rule(link == stated, "a resume link says nothing of its own")?;
            return self.resume(link_hash(signed), lost, &link.revives, signatures);
        }
        rule(
            link.revives.is_empty(),
            "only a resume link revives a holder",
        )?;
        if link.request.is_some() {
            return self.follow_completion(signed, link, signatures);
        }
        // A3. A deleted account has no active holder, so nothing follows its last link.
        let signer = self.holder(link.signer).ok_or(Invalid::UnknownSigner)?;
        require(signer.is_active(), Invalid::RemovedSigner)?;
        signatures.check::<AccountLink>(signed, &signer.signing_key)?;
        let added = self.check_holders(&link, (link.account, None), signatures)?;
        shares::check_powers(signer, &link, added.values())?;
        self.check_generation(&link, signer)?;
        // A7. The server checks the release's signature: only it can keep anyone waiting.
        let released = link
            .release
            .as_ref()
            .map(Signed::unverified::<Release>)
            .transpose()?;
        require(
            guarded_change(self, &link)? == released.map(|release| release.change),
            Invalid::NeedsRelease,
        )?;
        let facts = self.facts(link_hash(signed), &link, link.signer);
        self.apply(facts, link, added);
        Ok(())
    }

    /// A12: a new recovery holder adds itself, on the word of a device that is still active.
    fn follow_completion(
        &mut self,
        signed: &Signed,
        link: AccountLink,
        signatures: Signatures,
    ) -> Result<(), Invalid> {
        let added = self.check_holders(&link, (link.account, None), signatures)?;
        let asker = self.check_completion(signed, &link, added.values(), signatures)?;
        require(asker.is_active(), Invalid::RemovedSigner)?;
        let facts = self.facts(link_hash(signed), &link, asker.id);
        self.apply(facts, link, added);
        Ok(())
    }

    /// Checks that `link` does exactly what its request asked for. Returns the device that asked.
    pub(super) fn check_completion<'a>(
        &self,
        signed: &Signed,
        link: &AccountLink,
        mut added: impl Iterator<Item = &'a Holder>,
        signatures: Signatures,
    ) -> Result<&Holder, Invalid> {
        let request = link.request.as_ref().ok_or(Invalid::Malformed)?;
        let change = request.unverified::<RecoveryRequest>()?.change;
        let asker = self.device(change.device)?;
        signatures.check::<RecoveryRequest>(request, &asker.signing_key)?;

        let signer = added.next().filter(|holder| {
            holder.id == link.signer && holder.is_method() && !holder.kind.has_shares()
        });
        let signer = signer.ok_or(Invalid::UnknownSigner)?;
        signatures.check::<AccountLink>(signed, &signer.signing_key)?;

        let done = GuardedChange {
            account: self.id(),
            device: asker.id,
            add: vec![signer.id],
            remove: link.remove.clone(),
            deletes_account: false,
        };
        let removes_a_device = link.remove.iter().any(|id| !self.is_method(*id));
        let does_more = link.add.len() > 1 || removes_a_device || link.deletes_account();
        rule(
            change == done && !does_more,
            "a completion does what was asked, and nothing else",
        )?;
        rule(
            link.generation.is_some(),
            "a completion starts a generation",
        )?;

        let release = link
            .release
            .as_ref()
            .ok_or(Invalid::NeedsRelease)?
            .unverified::<Release>()?;
        require(release.change == change, Invalid::NeedsRelease)?;
        Ok(asker)
    }

    /// What the chain remembers of a link that its signer made.
    pub(super) fn facts(&self, hash: Hash, link: &AccountLink, sponsor: HolderId) -> LinkFacts {
        let is_logout = !self.is_method(link.signer) && link.remove == [link.signer];
        LinkFacts {
            hash,
            origin: hash,
            signer: link.signer,
            sponsor,
            created_at: link.created_at,
            has_waited: link.release.is_some(),
            strikes: if is_logout {
                Vec::new()
            } else {
                link.remove.clone()
            },
            is_logout,
            overrules: Vec::new(),
            revives: Vec::new(),
            lost_since: None,
        }
    }

    /// A4 and A5. Returns the holders that the link adds.
    fn check_holders(
        &self,
        link: &AccountLink,
        enrolled_for: (Option<AccountId>, Option<HolderId>),
        signatures: Signatures,
    ) -> Result<BTreeMap<HolderId, Holder>, Invalid> {
        require(link.add.len() <= limits::DEVICES + 2, Invalid::TooLarge)?;
        let generation_key = link
            .generation
            .as_ref()
            .map_or(KEM_KEY_BYTES, |generation| generation.kem_key.len());
        require(generation_key == KEM_KEY_BYTES, Invalid::Malformed)?;
        let mut added = BTreeMap::new();
        for new in &link.add {
            let holder = enrolled(new, link.position, enrolled_for, signatures)?;
            let is_new =
                self.holder(holder.id).is_none() && added.insert(holder.id, holder).is_none();
            rule(is_new, "a holder is added once, ever")?;
        }
        let mut removed = BTreeSet::new();
        for id in &link.remove {
            let is_active = self.holder(*id).is_some_and(Holder::is_active) && removed.insert(*id);
            rule(is_active, "only an active holder is removed")?;
        }
        let count = |kind| {
            let staying = self
                .active_holders()
                .filter(|holder| !removed.contains(&holder.id));
            staying
                .chain(added.values())
                .filter(|holder| holder.kind == kind)
                .count()
        };
        for kind in added.values().map(|holder| holder.kind) {
            let has_room = count(kind) <= kind.room();
            if kind.is_method() {
                rule(has_room, "one recovery method of each kind at most")?;
            } else {
                require(has_room, Invalid::TooLarge)?;
            }
        }
        Ok(added)
    }

    /// A6: a removed holder never knows the next person key.
    fn check_generation(&self, link: &AccountLink, signer: &Holder) -> Result<(), Invalid> {
        let (adds, removes, rotates) = (
            !link.add.is_empty(),
            !link.remove.is_empty(),
            link.generation.is_some(),
        );
        if link.deletes_account() {
            rule(
                !adds && !removes && !rotates,
                "a deletion does nothing else",
            )
        } else if !signer.is_method() && link.remove.contains(&signer.id) {
            rule(
                !adds && link.remove.len() == 1 && !rotates,
                "a logout does nothing else",
            )
        } else {
            rule(adds || removes || rotates, "a link changes something")?;
            rule(
                rotates || !(removes || self.rotation_due),
                "a removal starts a generation",
            )
        }
    }

    fn apply(&mut self, facts: LinkFacts, link: AccountLink, added: BTreeMap<HolderId, Holder>) {
        let position = link.position;
        self.deleted = link.deletes_account();
        let leaving = if self.deleted {
            self.active_holders().map(|holder| holder.id).collect()
        } else {
            link.remove
        };
        for id in &leaving {
            self.holders
                .entry(*id)
                .and_modify(|holder| holder.removed = Some(position));
        }
        self.holders.extend(added);
        self.rotation_due = link.generation.is_none() && (self.rotation_due || !leaving.is_empty());
        let place = (facts.hash, position, link.previous.unwrap_or_default());
        self.generations.extend(
            link.generation
                .map(|generation| Generation::new(place, generation)),
        );
        self.links.push(facts);
    }
}

pub(super) fn enrolled(
    new: &NewHolder,
    position: u32,
    enrolled_for: (Option<AccountId>, Option<HolderId>),
    signatures: Signatures,
) -> Result<Holder, Invalid> {
    let Enrolment {
        keys,
        account,
        founder,
        shares,
    } = new.enrolment.unverified()?;
    require((account, founder) == enrolled_for, Invalid::WrongPlace)?;
    require(
        keys.kind() != HolderKind::Unknown && keys.kem_key.len() == KEM_KEY_BYTES,
        Invalid::Malformed,
    )?;
    require(
        new.sealed_name().len() <= 2 * limits::LABEL_BYTES,
        Invalid::TooLarge,
    )?;
    shares::check_set(keys.kind(), shares.as_ref())?;
    let signing_key = VerifyingKey::from_slice(&keys.signing_key)?;
    signatures.check::<Enrolment>(&new.enrolment, &signing_key)?;
    Ok(Holder {
        id: holder_id(&keys),
        kind: keys.kind(),
        signing_key,
        kem_key: keys.kem_key,
        sealed_name: new.sealed_name.clone(),
        shares,
        added: position,
        removed: None,
    })
}
