//! Resume links: how a link that the server lost takes effect on the chain as it has gone on since.
//!
//! Anyone may write one, so all of its authority is the lost link's own. It takes out whomever that
//! link took out, and it lets nobody in on the word of someone who could not do so now.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use super::{Accounts, Change, ConversationChain, Epoch, Seat, conversation_of, link_hash};
use crate::{
    AccountId, Hash, Invalid, VERSION,
    invalid::{known_version, require, rule},
    limits,
    wire::{Checkpoint, ConversationLink, Head, Member, Role, Signed},
};

/// The members on a lost branch. Their heads mean nothing here.
type Roster = BTreeMap<AccountId, Seat>;

/// A link that was put back.
#[derive(Clone, Debug)]
pub(super) struct Lost {
    pub(super) epoch: Arc<Epoch>,
    pub(super) roster: Arc<Roster>,
    removes: Vec<AccountId>,
}

/// The links that the signer of a lost link had seen.
struct Ancestry {
    /// So many of the chain's own.
    shared: u32,
    /// Those on the lost branch, each by its origin.
    lost: HashSet<Hash>,
}

impl Ancestry {
    fn lacks(&self, epoch: &Epoch) -> bool {
        epoch.position >= self.shared && !self.lost.contains(&epoch.origin)
    }
}

fn is_admin(seat: Option<&Seat>) -> bool {
    seat.is_some_and(|seat| seat.role == Role::Admin)
}

impl ConversationChain {
    /// The one link that puts `signed` back next. `head_of` pins those who join, and one that it
    /// lacks is left out.
    pub fn resume_link(
        &self,
        signed: &Signed,
        accounts: &Accounts,
        head_of: impl Fn(AccountId) -> Option<Head>,
    ) -> Result<ConversationLink, Invalid> {
        let (lost, before) = self.check_lost(signed)?;
        let mut link = ConversationLink {
            version: VERSION,
            position: self.length(),
            conversation: Some(self.id),
            previous: self.current().map(|epoch| epoch.id),
            account: lost.account,
            device: lost.device,
            created_at: lost.created_at,
            checkpoint: self.current().map(|_| Checkpoint::default()),
            resumes: Some(signed.clone()),
            is_backdated: Some(true),
            ..ConversationLink::default()
        };
        if let Some(inner) = &lost.resumes {
            return self
                .check_lost_resume_link(&lost, inner, &before)
                .map(|()| link);
        }
        let signer = accounts.get(&lost.account).ok_or(Invalid::UnknownSigner)?;
        signed.check_signature::<ConversationLink>(&signer.device(lost.device)?.signing_key)?;
        if lost.previous.is_none() {
            self.check_founding(&lost)?;
            if self.current().is_none() {
                link.set.extend(lost.set.iter().filter_map(|it| {
                    Some(Member {
                        head: head_of(it.account)?,
                        ..*it
                    })
                }));
                link.sealed_title = lost.sealed_title;
                let is_whole = link.set.len() == lost.set.len() || lost.conversation.is_none();
                require(
                    is_whole && link.set.iter().any(|it| it.account == lost.account),
                    Invalid::UnknownHead,
                )?;
            }
            return Ok(link);
        }

        // C11
        let is_leave = lost.remove == [lost.account];
        let changes: Vec<_> = lost
            .set
            .iter()
            .filter(|it| {
                before
                    .get(&it.account)
                    .is_none_or(|seat| seat.role != it.role())
            })
            .collect();
        let administers = !changes.is_empty()
            || lost.sealed_title.is_some()
            || !(lost.remove.is_empty() || is_leave);
        require(before.contains_key(&lost.account), Invalid::NotAMember)?;
        require(
            !administers || is_admin(before.get(&lost.account)),
            Invalid::NotAnAdmin,
        )?;
        rule(
            !self.direct || !(administers || is_leave),
            "a direct conversation never changes",
        )?;

        // C12
        let ancestry = self.ancestry(lost.previous);
        let (out, mut demoted) = self.voided_by(&lost, is_leave, &before, &ancestry);
        let demotions = changes
            .iter()
            .filter(|it| it.role() == Role::Member && before.contains_key(&it.account));
        demoted.extend(demotions.map(|it| it.account));
        for (account, seat) in self.members() {
            if out.contains(&account) {
                link.remove.push(account);
            } else if demoted.contains(&account) && seat.role == Role::Admin {
                link.set.push(Member {
                    account,
                    role: Role::Member.into(),
                    head: seat.head,
                });
            }
        }

        // C13
        let seat = self
            .seat(lost.account)
            .filter(|seat| seat.role == Role::Admin);
        if seat.is_none_or(|seat| {
            signer
                .device_as_of(lost.device, seat.head.position)
                .is_err()
        }) {
            return Ok(link);
        }
        let mut barred = self.put_down_unseen(&ancestry);
        barred.extend(out.iter().chain(&demoted));
        let mut room = limits::MEMBERS.saturating_sub(self.members().count() - link.remove.len());
        for member in changes
            .into_iter()
            .filter(|it| !barred.contains(&it.account))
        {
            let head = match self.seat(member.account) {
                Some(seat) => {
                    (seat.role != Role::Admin && member.role() == Role::Admin).then_some(seat.head)
                }
                None if room == 0 || before.contains_key(&member.account) => None,
                None => head_of(member.account).inspect(|_| room -= 1),
            };
            link.set.extend(head.map(|head| Member { head, ..*member }));
        }
        if is_admin(before.get(&lost.account)) {
            link.shares_with = lost.shares_with;
            link.shares_with.retain(|account| !barred.contains(account));
        }
        Ok(ConversationLink {
            sealed_title: lost.sealed_title,
            renames: lost.renames,
            ..link
        })
    }

    /// A resume link is valid only if it says exactly what its lost link makes it say.
    pub(super) fn check_resume(
        &self,
        link: &ConversationLink,
        lost: &Signed,
        accounts: &Accounts,
    ) -> Result<(), Invalid> {
        let heads: BTreeMap<_, _> = link
            .set
            .iter()
            .map(|member| (member.account, member.head))
            .collect();
        let head_of = |account| {
            let (chain, head) = accounts.get(&account).zip(heads.get(&account))?;
            (chain.contains(head) && !chain.is_deleted_at(head.position)).then_some(*head)
        };
        let mut due = self.resume_link(lost, accounts, head_of)?;
        // A format 1 server writes neither of these fields.
        due.is_backdated = link.is_backdated;
        if link.shares_with.is_empty() {
            due.shares_with.clear();
        }
        rule(*link == due, "a resume link does what its lost link did")
    }

    /// C10. Returns the lost link, and the members before it on its own branch.
    fn check_lost(&self, signed: &Signed) -> Result<(ConversationLink, Arc<Roster>), Invalid> {
        let lost = signed.unverified::<ConversationLink>()?;
        known_version(lost.version)?;
        require(
            conversation_of(signed, &lost) == self.id,
            Invalid::WrongPlace,
        )?;
        rule(
            self.known_epoch(link_hash(signed)).is_none(),
            "a lost link is put back once",
        )?;
        let fits = lost
            .set
            .len()
            .max(lost.remove.len())
            .max(lost.deleted.len())
            <= limits::MEMBERS;
        require(fits, Invalid::TooLarge)?;
        let mut named = BTreeSet::new();
        rule(
            lost.set
                .iter()
                .all(|it| named.insert(it.account) && it.role() != Role::Unknown),
            "a member has one role",
        )?;
        let before = match lost
            .previous
            .map(|previous| (self.epoch(previous), self.lost.get(&previous)))
        {
            None => Arc::default(),
            Some((Some(epoch), _)) => Arc::new(self.members_at(epoch.position).collect()),
            Some((None, earlier)) => earlier.ok_or(Invalid::UnknownHead)?.roster.clone(),
        };
        Ok((lost, before))
    }

    /// Nobody signed it, so on its branch it may grant only what the link inside it did.
    fn check_lost_resume_link(
        &self,
        lost: &ConversationLink,
        inner: &Signed,
        before: &Roster,
    ) -> Result<(), Invalid> {
        rule(
            self.known_epoch(link_hash(inner)).is_some(),
            "what a lost resume link carries is put back before it",
        )?;
        let granted = inner.unverified::<ConversationLink>()?.set;
        let granted: BTreeSet<_> = granted.iter().map(|it| (it.account, it.role())).collect();
        let is_demotion =
            |it: &Member| it.role() == Role::Member && before.contains_key(&it.account);
        let is_granted =
            |it: &Member| is_demotion(it) || granted.contains(&(it.account, it.role()));
        rule(
            lost.set.iter().all(is_granted),
            "a resume link grants nothing of its own",
        )
    }

    fn ancestry(&self, mut link: Option<Hash>) -> Ancestry {
        let mut lost = HashSet::new();
        while let Some(earlier) = link
            .filter(|id| self.epoch(*id).is_none())
            .and_then(|id| self.lost.get(&id))
        {
            lost.insert(earlier.epoch.origin);
            link = Some(earlier.epoch.previous);
        }
        Ancestry {
            shared: link
                .and_then(|id| self.epoch(id))
                .map_or(0, |epoch| epoch.position + 1),
            lost,
        }
    }

    /// Those whom `lost` removes, with those whom they have added behind its back; and those whom
    /// they have promoted.
    fn voided_by(
        &self,
        lost: &ConversationLink,
        is_leave: bool,
        before: &Roster,
        ancestry: &Ancestry,
    ) -> (BTreeSet<AccountId>, BTreeSet<AccountId>) {
        let (mut out, mut demoted) = (
            BTreeSet::from_iter(lost.remove.iter().copied()),
            BTreeSet::new(),
        );
        for epoch in self.epochs[ancestry.shared as usize..]
            .iter()
            .filter(|epoch| !is_leave && ancestry.lacks(epoch))
        {
            if !out.contains(&epoch.account) && !demoted.contains(&epoch.account) {
                continue;
            }
            for change in &epoch.changes {
                match *change {
                    Change::Added(account) if !before.contains_key(&account) => {
                        _ = out.insert(account)
                    }
                    Change::Promoted(account) if !is_admin(before.get(&account)) => {
                        _ = demoted.insert(account)
                    }
                    _ => {}
                }
            }
        }
        (out, demoted)
    }

    /// Those who left, or were removed or demoted, in a link that the signer had not seen.
    fn put_down_unseen(&self, ancestry: &Ancestry) -> BTreeSet<AccountId> {
        let mut accounts = BTreeSet::new();
        for epoch in self.epochs[ancestry.shared as usize..]
            .iter()
            .filter(|epoch| ancestry.lacks(epoch))
        {
            accounts.extend(epoch.changes.iter().filter_map(|change| match *change {
                Change::Removed(account) | Change::Left(account) | Change::Demoted(account) => {
                    Some(account)
                }
                _ => None,
            }));
            // Even if they were not here to be taken out.
            accounts.extend(
                self.lost
                    .get(&epoch.keyed().id)
                    .into_iter()
                    .flat_map(|lost| &lost.removes),
            );
        }
        accounts
    }

    /// Notes the epoch of the lost link that the resume link in row `seq` carries.
    pub(super) fn note_lost(&mut self, signed: &Signed, seq: u64) -> Result<Arc<Epoch>, Invalid> {
        let ((lost, mut roster), id, position) =
            (self.check_lost(signed)?, link_hash(signed), self.length());
        let had_admin = roster.values().any(|seat| seat.role == Role::Admin);
        for (place, member) in (0..).zip(&lost.set) {
            let seat = roster.get(&member.account).copied();
            if seat.is_none_or(|seat| seat.role != member.role()) {
                let since = seat.map_or((position, place), |seat| seat.since);
                Arc::make_mut(&mut roster).insert(
                    member.account,
                    Seat {
                        role: member.role(),
                        head: member.head,
                        since,
                    },
                );
            }
        }
        lost.remove
            .iter()
            .for_each(|account| _ = Arc::make_mut(&mut roster).remove(account));
        // C9, but only after a departure that its signer's own word proves.
        if had_admin
            && lost.resumes.is_none()
            && !roster.values().any(|seat| seat.role == Role::Admin)
            && let Some(seat) = Arc::make_mut(&mut roster)
                .values_mut()
                .min_by_key(|seat| seat.since)
        {
            seat.role = Role::Admin;
        }
        lost.deleted
            .iter()
            .for_each(|gone| _ = Arc::make_mut(&mut roster).remove(&gone.account));
        if position == 0 {
            self.direct = lost.conversation.is_some();
        }
        let inner = lost
            .resumes
            .as_ref()
            .and_then(|inner| self.known_epoch(link_hash(inner)));
        let epoch = Arc::new(Epoch {
            origin: inner.map_or(id, |inner| inner.origin),
            commitment: lost.commitment.filter(|_| inner.is_none()),
            member_count: roster.len(),
            ..Epoch::of(id, position, seq, &lost)
        });
        self.lost.insert(
            id,
            Lost {
                epoch: epoch.clone(),
                roster,
                removes: lost.remove,
            },
        );
        Ok(epoch)
    }
}
