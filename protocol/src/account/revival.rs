//! A13: whom a version 2 resume link makes active although the chain had shut them out.
//!
//! A rollback brings revoked holders back for a while, and one of them may remove the owner's
//! device before that device can put anything back. Such a removal must not cost the owner what the
//! lost branch gave them. Nor may any removal void a recovery method that had served its wait
//! before the rollback.
//!
//! This file says who is entitled. Only the server knows whether those removals were made during a
//! hold, so it decides whether the resume link has version 2 at all.

use std::collections::{BTreeSet, HashMap};

use super::{AccountChain, Holder, LinkFacts, resume::CheckedLostLink};
use crate::HolderId;

/// What a version 2 resume link would do beyond a version 1 link. With no holders, there is no such
/// link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revival {
    /// In the order in which they were added.
    pub holders: Vec<HolderId>,
    /// The positions of the removals that do not count against them, in order.
    pub overrules: Vec<u32>,
}

/// Why a holder of the lost branch is not active, if it is not.
#[derive(Clone, Copy)]
struct Doubt {
    /// The position of the unseen link that removed the holder, or the one on whose word it was
    /// added.
    removal: Option<u32>,
    is_excused: bool,
}

impl Doubt {
    const NONE: Self = Self {
        removal: None,
        is_excused: true,
    };

    /// The doubt about a holder that `link` adds on the word of the one whom `self` is about.
    fn passed_on(self, holder: &Holder, link: &LinkFacts) -> Self {
        let has_served_the_wait = link.has_waited && holder.is_method();
        Self {
            removal: self.removal,
            is_excused: self.is_excused || has_served_the_wait,
        }
    }
}

impl AccountChain {
    /// The active holders that owe their place to an overruled removal, as seen by whoever has the
    /// secret `trusted`.
    ///
    /// The server and a removed holder could forge such a link together, and the chain alone cannot
    /// tell. A later link that an undoubted recovery secret signs settles it: the owner has then
    /// seen who holds the account.
    pub fn unproven_holders(&self, trusted: HolderId) -> BTreeSet<HolderId> {
        let restores = |id| self.holder(id).is_some_and(|holder| holder.kind.restores());
        let mut unproven = BTreeSet::new();
        for (position, link) in (0..).zip(&self.links) {
            if !link.overrules.is_empty() {
                unproven.extend(&link.revives);
            }
            if unproven.contains(&link.sponsor) && link.sponsor != trusted {
                unproven.extend(
                    self.holders()
                        .filter(|holder| holder.added == position)
                        .map(|holder| holder.id),
                );
            } else if link.origin == link.hash && restores(link.sponsor) {
                unproven.clear();
            }
        }
        unproven.retain(|id| *id != trusted && self.holder(*id).is_some_and(Holder::is_active));
        unproven
    }

    pub(super) fn revival_by(&self, lost: &CheckedLostLink) -> Revival {
        if lost.deletes_account() {
            return Revival::default();
        }
        let branch = self.lost_branch(lost);
        let struck: BTreeSet<_> = branch
            .iter()
            .flat_map(|link| &link.strikes)
            .copied()
            .collect();
        let logged_out: BTreeSet<_> = branch
            .iter()
            .filter(|link| link.is_logout)
            .map(|link| link.signer)
            .collect();
        let doubts = self.doubts(lost, &struck);

        let ended = self.ended_by(lost);
        let spared = self.spared(lost, &ended);
        let staying = self
            .active_holders()
            .filter(|holder| !ended.contains(&holder.id));
        let leaves_only_devices = staying
            .chain(spared.iter().copied())
            .chain(&lost.added)
            .all(|holder| !holder.kind.restores());

        let mut candidates = Vec::new();
        for holder in self
            .in_order_of_adding()
            .filter(|holder| !holder.is_active())
        {
            let was_seen = self.was_seen(holder.added, &lost.ancestry);
            let is_refused_ancestor =
                holder.was_refused() && holder.added > lost.ancestry.fork && was_seen;
            // With no secret to enrol another by, a device that stays shut out could be the owner's
            // last.
            let was_removed_unseen = holder
                .removed
                .is_some_and(|at| !self.was_seen(at, &lost.ancestry));
            let is_needed =
                leaves_only_devices && holder.is_device() && was_seen && was_removed_unseen;
            let is_gone_by_its_own_branch =
                struck.contains(&holder.id) || logged_out.contains(&holder.id);
            if (holder.id == lost.facts.sponsor || is_refused_ancestor || is_needed)
                && !is_gone_by_its_own_branch
            {
                candidates.push((holder, doubts[&holder.id]));
            }
        }
        // A sponsor who is excused lets its new holders in the ordinary way.
        let about_sponsor = doubts[&lost.facts.sponsor];
        if !about_sponsor.is_excused {
            for holder in lost
                .added
                .iter()
                .filter(|holder| self.holder(holder.id).is_none())
            {
                candidates.push((holder, about_sponsor.passed_on(holder, &lost.facts)));
            }
        }
        candidates.extend(spared.into_iter().map(|holder| (holder, Doubt::NONE)));
        self.admit(candidates, &ended)
    }

    /// The recovery holders that had served their wait on another lost branch, and those whom they
    /// added, if `lost` ends them only because it removes the device that asked. They would be
    /// active had the branches come back in turn.
    fn spared(&self, lost: &CheckedLostLink, ended: &BTreeSet<HolderId>) -> Vec<&Holder> {
        let is_unseen = |holder: &Holder| !self.was_seen(holder.added, &lost.ancestry);
        let had_waited = |holder: &&Holder| {
            let link = &self.links[holder.added as usize];
            holder.is_method() && is_unseen(holder) && link.has_waited && link.origin != link.hash
        };
        let family = self.descendants(
            self.holders().filter(had_waited).map(|holder| holder.id),
            is_unseen,
        );
        let is_spared = |holder: &&Holder| {
            let is_replaced =
                holder.is_method() && lost.added.iter().any(|new| new.kind == holder.kind);
            family.contains(&holder.id) && ended.contains(&holder.id) && !is_replaced
        };
        self.in_order_of_adding().filter(is_spared).collect()
    }

    /// The ancestors of `lost` that were put back, and then `lost` itself.
    fn lost_branch<'a>(&'a self, lost: &'a CheckedLostLink) -> Vec<&'a LinkFacts> {
        let after_fork = (0..).zip(&self.links).skip(lost.ancestry.fork as usize + 1);
        let ancestors = after_fork.filter(|(position, _)| self.was_seen(*position, &lost.ancestry));
        ancestors
            .map(|(_, link)| link)
            .chain([&lost.facts])
            .collect()
    }

    fn in_order_of_adding(&self) -> impl Iterator<Item = &Holder> {
        let mut holders: Vec<_> = self.holders().collect();
        holders.sort_by_key(|holder| holder.added);
        holders.into_iter()
    }

    fn doubts(
        &self,
        lost: &CheckedLostLink,
        struck: &BTreeSet<HolderId>,
    ) -> HashMap<HolderId, Doubt> {
        let is_unseen = |position| !self.was_seen(position, &lost.ancestry);
        let discredited =
            self.descendants(struck.iter().copied(), |holder| is_unseen(holder.added));

        let mut doubts = HashMap::<HolderId, Doubt>::new();
        for holder in self.in_order_of_adding() {
            let doubt = match holder.removed {
                Some(at) if is_unseen(at) => Doubt {
                    removal: Some(at),
                    is_excused: discredited.contains(&self.links[at as usize].sponsor),
                },
                Some(at) if holder.was_refused() => {
                    let link = &self.links[at as usize];
                    doubts
                        .get(&link.sponsor)
                        .unwrap_or(&Doubt::NONE)
                        .passed_on(holder, link)
                }
                _ => Doubt::NONE,
            };
            doubts.insert(holder.id, doubt);
        }
        doubts
    }

    /// Takes those who are excused, as far as A5 leaves room once the `ended` holders are gone.
    fn admit(&self, candidates: Vec<(&Holder, Doubt)>, ended: &BTreeSet<HolderId>) -> Revival {
        let staying = self
            .active_holders()
            .filter(|holder| !ended.contains(&holder.id));
        let mut kinds: Vec<_> = staying.map(|holder| holder.kind).collect();
        let mut holders = Vec::new();
        let mut overrules = BTreeSet::new();
        for (holder, doubt) in candidates {
            let has_room =
                kinds.iter().filter(|kind| **kind == holder.kind).count() < holder.kind.room();
            if doubt.is_excused && has_room {
                kinds.push(holder.kind);
                holders.push(holder.id);
                overrules.extend(doubt.removal);
            }
        }
        Revival {
            holders,
            overrules: overrules.into_iter().collect(),
        }
    }
}
