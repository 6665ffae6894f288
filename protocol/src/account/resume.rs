//! Resume links: how a link that the server lost takes effect on the chain as it has gone on since.
//!
//! Anyone may write one, so all of its authority is the lost link's own. It ends whatever that link
//! ended. In version 1 it never makes a holder active on the word of one that is not; `revival.rs`
//! has the exceptions of version 2.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;

use super::{
    AccountChain, Generation, Holder, KEM_KEY_BYTES, LinkFacts, Revival,
    link::{check_version, enrolled},
    link_hash, shares,
};
use crate::{
    ACCOUNT_LINK_VERSION_2, Hash, HolderId, Invalid, Micros, VERSION,
    invalid::{require, rule},
    limits,
    signed::Signatures,
    wire::{Acceptance, AccountLink, Head, Signed},
};

/// A link that was put back.
#[derive(Clone, Debug)]
pub(super) struct Lost {
    previous: Head,
    origin: Hash,
}

/// The links that the signer of a lost link had seen.
pub(super) struct Ancestry {
    /// The chain's own, through this position.
    pub(super) fork: u32,
    /// Those on the lost branch, each by its origin.
    lost: HashSet<Hash>,
}

/// A lost link that has passed A8, and that is not itself a resume link.
pub(super) struct CheckedLostLink {
    link: AccountLink,
    pub(super) facts: LinkFacts,
    pub(super) added: Vec<Holder>,
    pub(super) ancestry: Ancestry,
}

impl CheckedLostLink {
    pub(super) fn deletes_account(&self) -> bool {
        self.link.deletes_account()
    }
}

/// The time in a link's acceptance, unverified. It is 0 for a link that a format 1 server took.
pub fn unverified_accepted_at(link: &Signed) -> Micros {
    let acceptance = link
        .endorsement
        .as_ref()
        .and_then(|signed| signed.unverified::<Acceptance>().ok());
    acceptance.map_or(0, |acceptance| acceptance.at())
}

impl AccountChain {
    /// Whether the link with this position and hash is in the chain, or was put back.
    pub fn knows(&self, link: &Head) -> bool {
        self.contains(link) || self.lost.contains_key(&link.hash)
    }

    pub fn knows_link(&self, signed: &Signed) -> bool {
        let position = signed.unverified::<AccountLink>().map(|link| link.position);
        position.is_ok_and(|position| {
            self.knows(&Head {
                position,
                hash: link_hash(signed),
            })
        })
    }

    /// Whether any link was put back.
    pub fn was_resumed(&self) -> bool {
        !self.lost.is_empty()
    }

    /// The link that puts `lost` back next. `revives` is empty, or what [`AccountChain::revival`]
    /// gives.
    pub fn resume_link(
        &self,
        lost: &Signed,
        revives: Vec<HolderId>,
    ) -> Result<AccountLink, Invalid> {
        let AccountLink {
            signer, created_at, ..
        } = lost.unverified()?;
        Ok(AccountLink {
            version: if revives.is_empty() {
                VERSION
            } else {
                ACCOUNT_LINK_VERSION_2
            },
            position: self.length(),
            account: Some(self.id()),
            previous: Some(self.head().hash),
            signer,
            created_at,
            resumes: Some(lost.clone()),
            revives,
            ..AccountLink::default()
        })
    }

    /// Whom a version 2 resume link for `lost` would revive. The link itself is checked when it is
    /// added.
    pub fn revival(&self, lost: &Signed) -> Result<Revival, Invalid> {
        let (link, previous) = self.check_lost_place(lost)?;
        if link.resumes.is_some() {
            return Ok(Revival::default());
        }
        Ok(self.revival_by(&self.check_lost_link(
            lost,
            link,
            previous,
            Signatures::CheckedBefore,
        )?))
    }

    /// A8 to A11 and A13, for the resume link with this hash.
    pub(super) fn resume(
        &mut self,
        hash: Hash,
        signed: &Signed,
        revives: &[HolderId],
        signatures: Signatures,
    ) -> Result<(), Invalid> {
        let (link, previous) = self.check_lost_place(signed)?;
        let facts = if let Some(inner) = &link.resumes {
            rule(
                self.knows_link(inner),
                "what a lost resume link carries is put back before it",
            )?;
            rule(revives.is_empty(), "a lost resume link changes nothing")?;
            let origin = self
                .lost
                .get(&link_hash(inner))
                .map_or(link_hash(inner), |inner| inner.origin);
            let changes_nothing = AccountLink {
                signer: link.signer,
                created_at: link.created_at,
                ..Default::default()
            };
            LinkFacts {
                origin,
                ..self.facts(hash, &changes_nothing, link.signer)
            }
        } else {
            let lost = self.check_lost_link(signed, link, previous, signatures)?;
            let revival = if revives.is_empty() {
                Revival::default()
            } else {
                self.revival_by(&lost)
            };
            rule(
                revival.holders == revives,
                "a resume link revives exactly those whom its lost link stands for",
            )?;
            let facts = LinkFacts {
                hash,
                overrules: revival.overrules,
                revives: revival.holders,
                lost_since: Some(unverified_accepted_at(signed)),
                ..lost.facts.clone()
            };
            self.take_effect(hash, lost, revives);
            facts
        };
        self.lost.insert(
            link_hash(signed),
            Lost {
                previous,
                origin: facts.origin,
            },
        );
        self.links.push(facts);
        self.rotation_due = !self.deleted;
        Ok(())
    }

    /// The part of A8 that any lost link must pass. Returns the link, and the one before it on its
    /// own branch.
    fn check_lost_place(&self, signed: &Signed) -> Result<(AccountLink, Head), Invalid> {
        let link = signed.unverified::<AccountLink>()?;
        check_version(&link)?;
        rule(
            !self.deleted && !self.knows_link(signed),
            "a lost link is put back once, and not after a deletion",
        )?;
        require(
            link.account == Some(self.id()) && link.founding.is_none(),
            Invalid::WrongPlace,
        )?;
        let previous = link
            .position
            .checked_sub(1)
            .zip(link.previous)
            .map(|(position, hash)| Head { position, hash });
        let previous = previous
            .filter(|previous| self.knows(previous))
            .ok_or(Invalid::UnknownHead)?;
        Ok((link, previous))
    }

    /// The rest of A8.
    fn check_lost_link(
        &self,
        signed: &Signed,
        link: AccountLink,
        previous: Head,
        signatures: Signatures,
    ) -> Result<CheckedLostLink, Invalid> {
        let ancestry = self.ancestry(previous);
        let added = self.check_lost_holders(&link, signatures)?;
        let sponsor = if link.request.is_some() {
            self.check_completion(signed, &link, added.iter(), signatures)?
        } else {
            let signer = self.holder(link.signer).ok_or(Invalid::UnknownSigner)?;
            signatures.check::<AccountLink>(signed, &signer.signing_key)?;
            shares::check_powers(signer, &link, added.iter())?;
            signer
        };
        require(
            sponsor
                .removed
                .is_none_or(|removed| removed > ancestry.fork),
            Invalid::RemovedSigner,
        )?;
        let facts = self.facts(link_hash(signed), &link, sponsor.id);
        Ok(CheckedLostLink {
            link,
            facts,
            added,
            ancestry,
        })
    }

    fn check_lost_holders(
        &self,
        lost: &AccountLink,
        signatures: Signatures,
    ) -> Result<Vec<Holder>, Invalid> {
        require(
            lost.add.len() <= limits::DEVICES + 2 && lost.remove.len() <= limits::HOLDERS,
            Invalid::TooLarge,
        )?;
        require(
            lost.generation
                .as_ref()
                .is_none_or(|it| it.kem_key.len() == KEM_KEY_BYTES),
            Invalid::Malformed,
        )?;
        rule(
            lost.remove.iter().all(|id| self.holder(*id).is_some()),
            "only a holder is removed",
        )?;
        lost.add
            .iter()
            .map(|new| enrolled(new, self.length(), (lost.account, None), signatures))
            .collect()
    }

    fn ancestry(&self, mut link: Head) -> Ancestry {
        let mut lost = HashSet::new();
        while let Some(earlier) = self.lost.get(&link.hash).filter(|_| !self.contains(&link)) {
            lost.insert(earlier.origin);
            link = earlier.previous;
        }
        Ancestry {
            fork: link.position,
            lost,
        }
    }

    pub(super) fn was_seen(&self, position: u32, ancestry: &Ancestry) -> bool {
        position <= ancestry.fork
            || self
                .links
                .get(position as usize)
                .is_none_or(|link| ancestry.lost.contains(&link.origin))
    }

    /// A9: those whom it removes, and whoever owes their place to one of them in a link that its
    /// signer had not seen.
    pub(super) fn ended_by(&self, lost: &CheckedLostLink) -> BTreeSet<HolderId> {
        let is_unseen = |holder: &Holder| !self.was_seen(holder.added, &lost.ancestry);
        let mut ended = self.descendants(lost.facts.strikes.iter().copied(), is_unseen);
        ended.extend(&lost.link.remove);
        let active = self.active_holders().map(|holder| holder.id);
        active
            .filter(|id| lost.link.deletes_account() || ended.contains(id))
            .collect()
    }

    fn take_effect(&mut self, hash: Hash, lost: CheckedLostLink, revives: &[HolderId]) {
        let position = self.length();
        let sponsor = lost.facts.sponsor;
        let has_standing =
            revives.contains(&sponsor) || self.holder(sponsor).is_some_and(Holder::is_active);

        let ended = self.ended_by(&lost);
        for id in &ended {
            self.holders
                .entry(*id)
                .and_modify(|holder| holder.removed = Some(position));
        }
        for id in revives {
            self.holders
                .entry(*id)
                .and_modify(|holder| holder.removed = None);
        }
        self.deleted = lost.link.deletes_account();

        // A10. A holder that may not join is still noted, so that what it signed can be told from a
        // forgery.
        let mut needs_new_key = (!ended.is_empty() && !lost.facts.is_logout) || !revives.is_empty();
        for mut holder in lost.added {
            if self.holder(holder.id).is_some() {
                continue;
            }
            let is_vouched_for = has_standing || revives.contains(&holder.id);
            let is_full = self
                .active_holders()
                .filter(|it| it.kind == holder.kind)
                .count()
                >= holder.kind.room();
            if !is_vouched_for || is_full || self.deleted {
                holder.removed = Some(position);
                needs_new_key = true;
            }
            self.holders.insert(holder.id, holder);
        }

        // A11
        let was_left_out = |holder: &Holder| match holder.removed {
            None => true,
            Some(at) => {
                at <= lost.ancestry.fork
                    || (!holder.was_refused() && self.was_seen(at, &lost.ancestry))
            }
        };
        let is_safe = has_standing && self.holders().all(was_left_out);
        let previous = lost.link.previous.unwrap_or_default();
        let place = (lost.facts.origin, position, previous);
        match lost
            .link
            .generation
            .map(|generation| Generation::new(place, generation))
        {
            Some(generation) if is_safe => return self.generations.push(generation),
            generation => self.lost_generations.extend(generation),
        }
        if needs_new_key && !self.deleted {
            let keyless = Generation {
                id: hash,
                position,
                previous,
                kem_key: Bytes::new(),
                sealed_older: Bytes::new(),
            };
            self.generations.push(keyless);
        }
    }
}
