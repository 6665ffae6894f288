//! Whether a link may follow a conversation's chain. The rules are numbered as in
//! `docs/protocol.md`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Accounts, Change, ConversationChain, Epoch, Seat, direct_id, sharing::Share};
use crate::{
    AccountId, ConversationId, Hash, Invalid, crypto,
    invalid::{known_version, require, rule},
    labels, limits,
    wire::{ConversationLink, Role, Signed},
};

pub fn link_hash(link: &Signed) -> Hash {
    crypto::hash(labels::HASH_CONVERSATION_LINK, &[&link.payload])
}

/// The conversation that a link claims to belong to.
pub fn conversation_of(signed: &Signed, link: &ConversationLink) -> ConversationId {
    link.conversation
        .unwrap_or_else(|| link_hash(signed).into())
}

/// The accounts whose chains the check of `link` reads, each with the position that its chain must
/// reach.
pub fn accounts_needed(link: &ConversationLink) -> impl Iterator<Item = (AccountId, u32)> {
    let set = link
        .set
        .iter()
        .map(|member| (member.account, member.head.position));
    set.chain(
        link.deleted
            .iter()
            .map(|gone| (gone.account, gone.head.position)),
    )
    .chain([(link.account, 0)])
}

impl ConversationChain {
    /// Checks the link in row `seq`. On failure the chain is unchanged.
    pub fn extend(
        &mut self,
        signed: &Signed,
        seq: u64,
        accounts: &Accounts,
    ) -> Result<&Epoch, Invalid> {
        let link = self.check_place(signed, seq)?;
        if let Some(lost) = &link.resumes {
            self.check_resume(&link, lost, accounts)?;
            return self.apply(link_hash(signed), seq, link);
        }
        self.check_roster(&link, accounts)?;
        // C3. The signer's own new pin counts, so a link cannot pin the removal of the device that
        // signs it.
        let own_pin = link
            .set
            .iter()
            .find(|member| member.account == link.account)
            .map(|member| member.head);
        let pinned = own_pin
            .or(self.seat(link.account).map(|seat| seat.head))
            .ok_or(Invalid::NotAMember)?;
        let signer = accounts.get(&link.account).ok_or(Invalid::UnknownSigner)?;
        signed.check_signature::<ConversationLink>(
            &signer
                .device_as_of(link.device, pinned.position)?
                .signing_key,
        )?;
        self.apply(link_hash(signed), seq, link)
    }

    /// Adds a link from the caller's own storage, which was checked on the way in.
    pub fn reload(&mut self, signed: &Signed, seq: u64) -> Result<(), Invalid> {
        let link = self.check_place(signed, seq)?;
        self.apply(link_hash(signed), seq, link).map(drop)
    }

    /// C1 and C2.
    fn check_place(&self, signed: &Signed, seq: u64) -> Result<ConversationLink, Invalid> {
        let link = signed.unverified::<ConversationLink>()?;
        known_version(link.version)?;
        require(
            conversation_of(signed, &link) == self.id,
            Invalid::WrongPlace,
        )?;
        let current = self.current();
        require(
            link.position == self.length() && link.previous == current.map(|epoch| epoch.id),
            Invalid::OutOfOrder,
        )?;
        let in_order = match (current, &link.checkpoint) {
            (None, None) => seq == 1,
            (Some(current), Some(checkpoint)) => {
                seq > current.seq.max(checkpoint.seq) && link.conversation.is_some()
            }
            _ => false,
        };
        require(
            in_order && seq <= limits::HIGHEST_NUMBER,
            Invalid::OutOfOrder,
        )?;
        let fits = link
            .set
            .len()
            .max(link.remove.len())
            .max(link.deleted.len())
            <= limits::MEMBERS
            && link.wanted.len() <= limits::SHORT_LIST
            && link.sealed_title().len() <= 2 * limits::LABEL_BYTES;
        require(fits, Invalid::TooLarge)?;
        Ok(link)
    }

    /// C4 to C8.
    fn check_roster(&self, link: &ConversationLink, accounts: &Accounts) -> Result<(), Invalid> {
        let mut named = BTreeSet::new();
        let (mut joining, mut changes_roles) = (0, false);
        for member in &link.set {
            rule(
                named.insert(member.account) && member.role() != Role::Unknown,
                "a member has one role",
            )?;
            let chain = accounts
                .get(&member.account)
                .filter(|chain| chain.contains(&member.head));
            let is_deleted = chain
                .ok_or(Invalid::UnknownHead)?
                .is_deleted_at(member.head.position);
            rule(!is_deleted, "a deleted account is no member")?;
            match self.seat(member.account) {
                Some(seat) => {
                    rule(
                        member.head.position >= seat.head.position,
                        "a head only advances",
                    )?;
                    changes_roles |= member.role() != seat.role;
                }
                None => joining += 1,
            }
        }
        let departing = || {
            link.remove
                .iter()
                .chain(link.deleted.iter().map(|gone| &gone.account))
        };
        for account in departing() {
            rule(
                named.insert(*account) && self.seat(*account).is_some(),
                "only a member is removed",
            )?;
        }
        for gone in &link.deleted {
            let chain = accounts
                .get(&gone.account)
                .filter(|chain| chain.contains(&gone.head));
            let is_deleted = chain
                .ok_or(Invalid::UnknownHead)?
                .is_deleted_at(gone.head.position);
            rule(
                is_deleted && gone.account != link.account,
                "an account that is not deleted stays",
            )?;
        }
        let before = self.current().map_or(0, |epoch| epoch.member_count);
        require(
            before + joining - departing().count() <= limits::MEMBERS,
            Invalid::TooLarge,
        )?;

        let titles = link.sealed_title.is_some() || link.renames();
        if link.remove.contains(&link.account) {
            let only_leaves = departing().count() == 1
                && link.set.is_empty()
                && !titles
                && link.commitment.is_none();
            return rule(
                !self.direct && only_leaves,
                "a leave is from a group, and does nothing else",
            );
        }
        rule(link.commitment.is_some(), "a link commits to a key")?;
        if self.current().is_none() {
            return self.check_founding(link);
        }
        let signer = self.seat(link.account).ok_or(Invalid::NotAMember)?;
        let administers = joining > 0 || changes_roles || !link.remove.is_empty() || titles;
        rule(
            !self.direct || (!administers && link.deleted.is_empty()),
            "a direct conversation never changes",
        )?;
        require(
            !administers || signer.role == Role::Admin,
            Invalid::NotAnAdmin,
        )?;
        rule(
            link.sealed_title.is_some() == (joining > 0 || link.renames()),
            "joining and renaming carry the title",
        )
    }

    pub(super) fn check_founding(&self, link: &ConversationLink) -> Result<(), Invalid> {
        let founder = link
            .set
            .iter()
            .find(|member| member.account == link.account)
            .ok_or(Invalid::NotAMember)?;
        if link.conversation.is_none() {
            require(founder.role() == Role::Admin, Invalid::NotAnAdmin)?;
            return rule(link.sealed_title.is_some(), "a group has a title");
        }
        let is_its_pair = match &link.set[..] {
            [only] => direct_id(only.account, only.account) == self.id,
            [one, other] => direct_id(one.account, other.account) == self.id,
            _ => false,
        };
        let is_plain = link.sealed_title.is_none()
            && link.set.iter().all(|member| member.role() == Role::Member);
        rule(
            is_its_pair && is_plain,
            "a direct conversation has exactly the accounts in its id",
        )
    }

    fn apply(&mut self, id: Hash, seq: u64, link: ConversationLink) -> Result<&Epoch, Invalid> {
        let lost = link
            .resumes
            .as_ref()
            .map(|lost| self.note_lost(lost, seq))
            .transpose()?;
        let position = link.position;
        let recipients_of_history = self.recipients_of_history(&link);
        let mut seats = BTreeMap::new();
        let mut changes = Vec::new();
        for (place, member) in (0..).zip(&link.set) {
            let (before, role) = (self.seat(member.account), member.role());
            let since = before.map_or((position, place), |seat| seat.since);
            seats.insert(
                member.account,
                Some(Seat {
                    role,
                    head: member.head,
                    since,
                }),
            );
            changes.extend(match before {
                None => Some(Change::Added(member.account)),
                Some(seat) if seat.role == role => None,
                Some(_) if role == Role::Admin => Some(Change::Promoted(member.account)),
                Some(_) => Some(Change::Demoted(member.account)),
            });
        }
        for &account in &link.remove {
            seats.insert(account, None);
            changes.push(if account == link.account {
                Change::Left(account)
            } else {
                Change::Removed(account)
            });
        }
        for gone in &link.deleted {
            seats.insert(gone.account, None);
            changes.push(Change::Left(gone.account));
        }
        // Counting as it goes keeps a link's cost to that of its own changes.
        let mut member_count = self.current().map_or(0, |epoch| epoch.member_count);
        for (account, seat) in seats {
            member_count += usize::from(seat.is_some());
            member_count -= usize::from(self.seat(account).is_some());
            self.seats
                .entry(account)
                .or_default()
                .push((position, seat));
        }
        if position == 0 {
            self.direct |= link.conversation.is_some() && lost.is_none();
            changes = if self.direct {
                Vec::new()
            } else {
                vec![Change::Created]
            };
        } else if link.renames() {
            changes.push(Change::Renamed);
        }
        for account in recipients_of_history {
            if self.seat(account).is_some() {
                let by = link.account;
                let shares = self.shares.entry(account).or_default();
                shares.push(Share { position, by });
                changes.push(Change::SharedHistory(account));
            }
        }
        // C9: a group is never left without an admin.
        if !self.direct
            && !self.members().any(|(_, seat)| seat.role == Role::Admin)
            && let Some((account, seat)) = self.members().min_by_key(|(_, seat)| seat.since)
        {
            self.seats.entry(account).or_default().push((
                position,
                Some(Seat {
                    role: Role::Admin,
                    ..seat
                }),
            ));
            changes.push(Change::Promoted(account));
        }
        self.positions.insert(id, position);
        let origin = lost.as_ref().map_or(id, |lost| lost.origin);
        self.epochs.push(Epoch {
            origin,
            lost,
            changes,
            member_count,
            ..Epoch::of(id, position, seq, &link)
        });
        Ok(&self.epochs[position as usize])
    }
}
