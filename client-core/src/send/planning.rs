//! Deciding what a conversation's next link says.

use std::collections::BTreeMap;

use heirloom_protocol::{
    AccountId, ConversationId, Hash, Record, VERSION,
    conversation::{Accounts, ConversationChain},
    crypto::Secret,
    limits,
    wire::{ConversationLink, DeletedAccount, Member, RefusalCode, Role, Signed},
};

use crate::{Error, ErrorKind, Result, error::ensure, keys::EpochKey, store::Tx, sync::Chore};

#[derive(Clone)]
pub(crate) enum Edit {
    /// A fresh key if one is due. `refused` is an epoch that the server called stale.
    Rekey {
        refused: Option<Hash>,
    },
    FoundDirect(AccountId),
    FoundGroup {
        title: String,
        members: Vec<AccountId>,
    },
    Add(Vec<AccountId>),
    Remove(Vec<AccountId>),
    SetRole(Vec<AccountId>, Role),
    Rename(String),
    Leave,
}

/// A signed link, and the key that its members are to get.
pub(super) struct Plan {
    pub(super) link: Signed,
    pub(super) key: Option<(EpochKey, Accounts)>,
}

impl Tx<'_> {
    /// `None` if there is nothing to do.
    pub(super) fn plan_link(&self, id: ConversationId, edit: &Edit) -> Result<Option<Plan>> {
        let me = self.me.account;
        let chain = match (self.conversation(id)?, edit) {
            (Some(chain), _) => chain,
            (None, Edit::FoundDirect(_) | Edit::FoundGroup { .. }) => {
                ConversationChain::new(id).into()
            }
            (None, _) => {
                return self
                    .known_conversation(id)
                    .and(Err(RefusalCode::NotAMember.into()));
            }
        };
        let current = chain.current();
        let mut link = ConversationLink {
            version: VERSION,
            position: chain.length(),
            conversation: (!matches!(edit, Edit::FoundGroup { .. })).then_some(id),
            previous: current.map(|epoch| epoch.id),
            account: me,
            device: self.me.device.id,
            created_at: self.now,
            checkpoint: current.map(|_| self.checkpoint(&chain)).transpose()?,
            wanted: self.wanted_epochs(&chain)?,
            ..ConversationLink::default()
        };
        let before: Vec<_> = chain
            .members()
            .map(|(account, seat)| (account, seat.role))
            .collect();
        let (mut roster, mut title) = (before.clone(), None);
        match edit {
            Edit::FoundDirect(peer) if current.is_none() => {
                self.check_peer(*peer)?;
                join(&mut roster, &[me, *peer], Role::Member);
            }
            Edit::FoundGroup {
                title: named,
                members,
            } => {
                join(&mut roster, &[me], Role::Admin);
                join(&mut roster, members, Role::Member);
                title = Some(named.clone());
            }
            Edit::Rekey { .. } | Edit::FoundDirect(_) => {
                let is_refused = |epoch| matches!(edit, Edit::Rekey { refused: Some(refused) } if *refused == epoch);
                if self
                    .sealing_key(&chain)?
                    .is_some_and(|(epoch, _)| !is_refused(epoch))
                    && link.wanted.is_empty()
                {
                    return Ok(None);
                }
            }
            Edit::Leave => {
                self.check_standing(&chain, Role::Member)?;
                let link = ConversationLink {
                    remove: vec![me],
                    wanted: Vec::new(),
                    ..link
                };
                return Ok(Some(Plan {
                    link: link.sign(&self.me.device.signing),
                    key: None,
                }));
            }
            Edit::Rename(named) => {
                self.check_standing(&chain, Role::Admin)?;
                (title, link.renames) = (Some(named.clone()), Some(true));
            }
            Edit::Add(accounts) => {
                self.check_standing(&chain, Role::Admin)?;
                join(&mut roster, accounts, Role::Member);
                title = Some(self.title(id)?);
            }
            Edit::Remove(accounts) => {
                self.check_members(&chain, accounts)?;
                ensure(
                    !accounts.contains(&me),
                    ErrorKind::BadInput,
                    "to remove yourself, leave the group",
                )?;
                link.remove = roster
                    .extract_if(.., |(account, _)| accounts.contains(account))
                    .map(|(it, _)| it)
                    .collect();
            }
            Edit::SetRole(accounts, role) => {
                self.check_members(&chain, accounts)?;
                roster
                    .iter_mut()
                    .filter(|(account, _)| accounts.contains(account))
                    .for_each(|member| member.1 = *role);
            }
        }
        if matches!(edit, Edit::Add(_) | Edit::Remove(_) | Edit::SetRole(..)) && roster == before {
            return Ok(None);
        }
        let members = self.pin_members(&chain, &roster, &mut link)?;
        self.check_recipients(&chain, &members)?;
        let (key, previous) = (
            EpochKey::new(Secret::random()),
            link.previous.unwrap_or_default(),
        );
        link.commitment = Some(key.commitment(previous));
        link.sealed_title = title.map(|title| key.seal_title(previous, &title));
        Ok(Some(Plan {
            link: link.sign(&self.me.device.signing),
            key: Some((key, members)),
        }))
    }

    /// States each member who is new, has another role or a longer chain, or is deleted. Returns
    /// those who remain.
    fn pin_members(
        &self,
        chain: &ConversationChain,
        roster: &[(AccountId, Role)],
        link: &mut ConversationLink,
    ) -> Result<Accounts> {
        let mut members = Accounts::new();
        for &(account, role) in roster {
            let member = self
                .account(account)?
                .ok_or_else(|| Error::tampered("the server holds back a member's devices"))?;
            let (head, seat) = (member.head(), chain.seat(account));
            if seat.is_none() {
                self.check_peer(account)?;
            } else if member.is_deleted() {
                link.deleted.push(DeletedAccount { account, head });
                continue;
            }
            link.set.extend(
                seat.is_none_or(|seat| (seat.head, seat.role) != (head, role))
                    .then(|| Member {
                        account,
                        role: role.into(),
                        head,
                    }),
            );
            members.insert(account, member);
        }
        let advice = format!("a group has at most {} members; add fewer", limits::MEMBERS);
        ensure(
            members.len() <= limits::MEMBERS,
            ErrorKind::TooLarge,
            advice,
        )
        .map(|()| members)
    }

    /// Epochs whose box did not open, and that this account has not asked for yet.
    fn wanted_epochs(&self, chain: &ConversationChain) -> Result<Vec<Hash>> {
        let sql = "SELECT position FROM chores WHERE conversation = ? AND kind = ? LIMIT ?";
        let mut wanted = Vec::new();
        for position in self.all::<usize>(
            sql,
            &[&chain.id(), &(Chore::Ask as i64), &limits::SHORT_LIST],
        )? {
            let id = chain.epochs()[position].keyed().id;
            let has_asked = chain.epochs()[position..]
                .iter()
                .any(|it| it.account == self.me.account && it.wanted.contains(&id));
            wanted.extend((!has_asked && self.epoch_key(id)?.is_none()).then_some(id));
        }
        Ok(wanted)
    }

    fn check_standing(&self, chain: &ConversationChain, needed: Role) -> Result<()> {
        ensure(
            !chain.is_direct(),
            ErrorKind::NotAllowed,
            "a direct chat never changes; create a group instead",
        )?;
        let role = chain
            .seat(self.me.account)
            .ok_or(RefusalCode::NotAMember)?
            .role;
        ensure(
            role == Role::Admin || role == needed,
            ErrorKind::NotAllowed,
            "only an admin may do that; ask one of the group's admins",
        )
    }

    fn check_members(&self, chain: &ConversationChain, accounts: &[AccountId]) -> Result<()> {
        self.check_standing(chain, Role::Admin)?;
        match accounts
            .iter()
            .find(|account| chain.seat(**account).is_none())
        {
            Some(stranger) => Err(Error::new(
                ErrorKind::NotFound,
                format!("{} is not in that group", self.person(*stranger)?.name),
            )),
            None => Ok(()),
        }
    }
}

/// Keeps the order given, which is the order of standing.
fn join(roster: &mut Vec<(AccountId, Role)>, accounts: &[AccountId], role: Role) {
    let mut present: BTreeMap<_, _> = roster.iter().copied().collect();
    roster.extend(
        accounts
            .iter()
            .filter(|account| present.insert(**account, role).is_none())
            .map(|account| (*account, role)),
    );
}
