//! Resume links: how a link that the server lost takes effect on the chain as it has gone on since.
//!
//! Anyone may write one, so all of its authority is the lost link's own. It ends whatever that link ended, and it never
//! makes a holder active on the word of one that is not.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;

use super::{AccountChain, Generation, Holder, KEM_KEY_BYTES, LinkFacts, link::enrolled, link_hash};
use crate::{
    Hash, HolderId, Invalid, VERSION,
    invalid::{known_version, require, rule},
    limits,
    signed::Signatures,
    wire::{AccountLink, Head, Signed},
};

/// A link that was put back.
#[derive(Clone, Debug)]
pub(super) struct Lost {
    previous: Head,
    origin: Hash,
}

/// The links that the signer of a lost link had seen.
struct Ancestry {
    /// The chain's own, through this position.
    fork: u32,
    /// Those on the lost branch, each by its origin.
    lost: HashSet<Hash>,
}

impl AccountChain {
    /// Whether the link with this position and hash is in the chain, or was put back.
    pub fn knows(&self, link: &Head) -> bool {
        self.contains(link) || self.lost.contains_key(&link.hash)
    }

    pub fn knows_link(&self, signed: &Signed) -> bool {
        let position = signed.unverified::<AccountLink>().map(|link| link.position);
        position.is_ok_and(|position| self.knows(&Head { position, hash: link_hash(signed) }))
    }

    /// Whether any link was put back.
    pub fn was_resumed(&self) -> bool {
        !self.lost.is_empty()
    }

    /// The one link that puts `lost` back next.
    pub fn resume_link(&self, lost: &Signed) -> Result<AccountLink, Invalid> {
        let AccountLink { signer, created_at, .. } = lost.unverified()?;
        Ok(AccountLink {
            version: VERSION,
            position: self.length(),
            account: Some(self.id()),
            previous: Some(self.head().hash),
            signer,
            created_at,
            resumes: Some(lost.clone()),
            ..AccountLink::default()
        })
    }

    /// A8 to A11, for the resume link with this hash.
    pub(super) fn resume(&mut self, hash: Hash, signed: &Signed, signatures: Signatures) -> Result<(), Invalid> {
        let (lost, id) = (signed.unverified::<AccountLink>()?, link_hash(signed));
        known_version(lost.version)?;
        // A8
        rule(!self.deleted && !self.knows_link(signed), "a lost link is put back once, and not after a deletion")?;
        require(lost.account == Some(self.id()) && lost.founding.is_none(), Invalid::WrongPlace)?;
        let previous = lost.position.checked_sub(1).zip(lost.previous).map(|(position, hash)| Head { position, hash });
        let previous = previous.filter(|previous| self.knows(previous)).ok_or(Invalid::UnknownHead)?;
        let mut facts = LinkFacts { hash, origin: id, signer: lost.signer, created_at: lost.created_at };
        if let Some(inner) = &lost.resumes {
            rule(self.knows_link(inner), "what a lost resume link carries is put back before it")?;
            facts.origin = self.lost.get(&link_hash(inner)).map_or(link_hash(inner), |inner| inner.origin);
        } else {
            let ancestry = self.ancestry(previous);
            let signer = self.holder(lost.signer).ok_or(Invalid::UnknownSigner)?;
            require(signer.removed.is_none_or(|removed| removed > ancestry.fork), Invalid::RemovedSigner)?;
            signatures.check::<AccountLink>(signed, &signer.signing_key)?;
            let added = self.check_lost_holders(&lost, signatures)?;
            self.take_effect((hash, id), lost, added, &ancestry);
        }
        self.lost.insert(id, Lost { previous, origin: facts.origin });
        self.links.push(facts);
        self.rotation_due = !self.deleted;
        Ok(())
    }

    fn check_lost_holders(&self, lost: &AccountLink, signatures: Signatures) -> Result<Vec<Holder>, Invalid> {
        require(lost.add.len().max(lost.remove.len()) <= limits::DEVICES + 2, Invalid::TooLarge)?;
        require(lost.generation.as_ref().is_none_or(|it| it.kem_key.len() == KEM_KEY_BYTES), Invalid::Malformed)?;
        rule(lost.remove.iter().all(|id| self.holder(*id).is_some()), "only a holder is removed")?;
        lost.add.iter().map(|new| enrolled(new, self.length(), (lost.account, None), signatures)).collect()
    }

    fn ancestry(&self, mut link: Head) -> Ancestry {
        let mut lost = HashSet::new();
        while let Some(earlier) = self.lost.get(&link.hash).filter(|_| !self.contains(&link)) {
            lost.insert(earlier.origin);
            link = earlier.previous;
        }
        Ancestry { fork: link.position, lost }
    }

    fn was_seen(&self, position: u32, ancestry: &Ancestry) -> bool {
        position <= ancestry.fork
            || self.links.get(position as usize).is_none_or(|link| ancestry.lost.contains(&link.origin))
    }

    /// A9: those whom it removes, and whoever owes their place to one of them in a link that its signer had not seen.
    fn ended_by(&self, lost: &AccountLink, is_logout: bool, ancestry: &Ancestry) -> BTreeSet<HolderId> {
        let mut ended = BTreeSet::from_iter(lost.remove.iter().copied());
        let mut unseen: Vec<_> = self.holders().filter(|it| !is_logout && !self.was_seen(it.added, ancestry)).collect();
        unseen.sort_by_key(|holder| holder.added);
        for holder in unseen {
            if ended.contains(&self.links[holder.added as usize].signer) {
                ended.insert(holder.id);
            }
        }
        self.active_holders().map(|it| it.id).filter(|id| lost.deletes_account() || ended.contains(id)).collect()
    }

    fn take_effect(&mut self, (hash, id): (Hash, Hash), lost: AccountLink, added: Vec<Holder>, ancestry: &Ancestry) {
        let position = self.length();
        let has_standing = self.holder(lost.signer).is_some_and(Holder::is_active);
        let is_logout = self.device(lost.signer).is_ok() && lost.remove == [lost.signer];
        let ended = self.ended_by(&lost, is_logout, ancestry);
        for id in &ended {
            self.holders.entry(*id).and_modify(|holder| holder.removed = Some(position));
        }
        self.deleted = lost.deletes_account();

        // A10. A holder that may not join is still noted, so that what it signed can be told from a forgery.
        let mut is_exposed = !ended.is_empty() && !is_logout;
        for mut holder in added {
            if self.holder(holder.id).is_some() {
                continue;
            }
            let room = if holder.is_device() { limits::DEVICES } else { 1 };
            let is_full = self.active_holders().filter(|it| it.kind == holder.kind).count() >= room;
            if !has_standing || is_full || self.deleted {
                (holder.removed, is_exposed) = (Some(position), true);
            }
            self.holders.insert(holder.id, holder);
        }

        // A11
        let was_left_out = |holder: &Holder| {
            holder.removed.is_none_or(|at| at <= ancestry.fork || (at != holder.added && self.was_seen(at, ancestry)))
        };
        let is_safe = has_standing && self.holders().all(was_left_out);
        let previous = lost.previous.unwrap_or_default();
        match lost.generation.map(|generation| Generation::new((id, position, previous), generation)) {
            Some(generation) if is_safe => return self.generations.push(generation),
            generation => self.lost_generations.extend(generation),
        }
        if is_exposed && !self.deleted {
            let (kem_key, sealed_older) = (Bytes::new(), Bytes::new());
            self.generations.push(Generation { id: hash, position, previous, kem_key, sealed_older });
        }
    }
}
