//! Shared history: what an account may read beyond the time in which it was a member.
//!
//! An admin's link may name members who can from then on read all that the admin could by then.
//! That includes what was shared with the admin in turn.

use std::{
    collections::{BTreeMap, BinaryHeap},
    ops::RangeInclusive,
};

use super::ConversationChain;
use crate::{
    AccountId, Hash,
    wire::{ConversationLink, Role},
};

/// One link's gift of history to one account.
#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    pub(super) position: u32,
    pub(super) by: AccountId,
}

impl ConversationChain {
    /// The rows that `account` may read: its own spans, and those that were shared with it. They
    /// are in order, and do not overlap.
    pub fn readable(&self, account: AccountId) -> Vec<RangeInclusive<u64>> {
        let mut spans = self.spans(account);
        for (sharer, position) in self.sharers(account) {
            let shared_at = self.epochs[position as usize].seq;
            for span in self.spans(sharer) {
                if *span.start() <= shared_at {
                    spans.push(*span.start()..=shared_at.min(*span.end()));
                }
            }
        }
        spans.sort_by_key(|span| *span.start());
        let mut merged: Vec<RangeInclusive<u64>> = Vec::new();
        for span in spans {
            match merged.last_mut() {
                Some(last) if span.start() <= last.end() => {
                    *last = *last.start()..=*last.end().max(span.end());
                }
                _ => merged.push(span),
            }
        }
        merged
    }

    /// Whether `account` may have the key of this epoch, as a member of it or by shared history.
    pub fn may_open(&self, account: AccountId, epoch: Hash) -> bool {
        if self.is_member_of(account, epoch) {
            return true;
        }
        let Some(position) = self.known_epoch(epoch).map(|epoch| epoch.position) else {
            return false;
        };
        self.sharers(account)
            .into_iter()
            .any(|(sharer, shared_at)| position < shared_at && self.is_member_of(sharer, epoch))
    }

    /// Whether `admin` has shared history with `account`.
    pub fn has_shared(&self, admin: AccountId, account: AccountId) -> bool {
        let shares = self.shares.get(&account);
        shares.is_some_and(|shares| shares.iter().any(|share| share.by == admin))
    }

    /// Everyone whose history has reached `account`, at first hand or not, each with the position
    /// up to which it has.
    fn sharers(&self, account: AccountId) -> BTreeMap<AccountId, u32> {
        let shares_with = |account| self.shares.get(&account).into_iter().flatten();
        let mut sharers = BTreeMap::new();
        // The latest share comes out first, so each sharer is first met at their furthest position.
        let mut waiting: BinaryHeap<_> = shares_with(account)
            .map(|share| (share.position, share.by))
            .collect();
        while let Some((position, sharer)) = waiting.pop() {
            if sharers.contains_key(&sharer) {
                continue;
            }
            sharers.insert(sharer, position);
            for earlier in shares_with(sharer).filter(|share| share.position < position) {
                waiting.push((earlier.position, earlier.by));
            }
        }
        sharers
    }

    /// C14: those with whom the next link shares history. A name that does not count is passed over
    /// and does not spoil the link, since format 1 takes the link whatever this field says.
    pub(super) fn recipients_of_history(&self, link: &ConversationLink) -> Vec<AccountId> {
        let is_admin = self
            .seat(link.account)
            .is_some_and(|seat| seat.role == Role::Admin);
        let is_leave = link.remove.contains(&link.account);
        if !is_admin || is_leave {
            return Vec::new();
        }
        let mut recipients = link.shares_with.clone();
        recipients.sort_unstable();
        recipients.dedup();
        recipients.retain(|account| *account != link.account);
        recipients
    }
}
