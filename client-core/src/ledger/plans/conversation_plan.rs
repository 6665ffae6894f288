//! Plans a conversation's next link, and its fresh key. Boxing that key is slow in a large group,
//! and is left to `flows`.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{
    AccountId, ConversationId, Hash, Record, VERSION,
    conversation::{Accounts, ConversationChain},
    crypto::Secret,
    limits,
    wire::{ConversationLink, DeletedAccount, Member, RefusalCode, Role, Signed},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    keys::EpochKey,
    ledger::{
        timeline::order,
        trust::{chains, keyring, names, sealing},
    },
    store::{self, Tx, chores::ChoreKind},
};

#[derive(Clone)]
pub(crate) enum ChatEdit {
    /// A fresh key, if one is due. `refused` is an epoch that the server called stale.
    Rekey {
        refused: Option<Hash>,
    },
    FoundDirect(AccountId),
    FoundGroup {
        title: String,
        members: Vec<AccountId>,
    },
    /// A group with this title, whose only member is the importer.
    FoundImported(String),
    Add(Vec<AccountId>),
    AddWithHistory(Vec<AccountId>),
    Remove(Vec<AccountId>),
    SetRole(Vec<AccountId>, Role),
    Rename(String),
    Leave,
}

impl ChatEdit {
    pub(crate) fn is_founding(&self) -> bool {
        matches!(
            self,
            Self::FoundDirect(_) | Self::FoundGroup { .. } | Self::FoundImported(_)
        )
    }

    pub(crate) fn newcomers(&self) -> &[AccountId] {
        match self {
            Self::FoundDirect(peer) => std::slice::from_ref(peer),
            Self::FoundGroup { members, .. }
            | Self::Add(members)
            | Self::AddWithHistory(members) => members,
            _ => &[],
        }
    }
}

pub(crate) struct ConversationPlan {
    pub(crate) link: Signed,
    /// A link by which this account leaves has no key.
    pub(crate) key: Option<EpochKey>,
    /// Those who are to get the key.
    pub(crate) members: Accounts,
}

/// The members in their order of standing, each with a role.
type Roster = Vec<(AccountId, Role)>;

/// Returns `None` if there is nothing to do.
pub(crate) fn plan(
    tx: &Tx,
    id: ConversationId,
    edit: &ChatEdit,
) -> Result<Option<ConversationPlan>> {
    let me = tx.me.account;
    let chain = match chains::conversation(tx, id)? {
        Some(chain) => chain,
        None if edit.is_founding() => Arc::new(ConversationChain::new(id)),
        None => {
            // The device may know the chat from before a rollback, and the server does not.
            chains::known_conversation(tx, id)?;
            return Err(RefusalCode::NotAMember.into());
        }
    };
    let mut link = next_link(tx, &chain)?;
    let before: Roster = chain
        .members()
        .map(|(account, seat)| (account, seat.role))
        .collect();
    let mut roster = before.clone();
    let mut title = None;
    match edit {
        ChatEdit::FoundDirect(peer) if chain.length() == 0 => {
            sealing::check_peer(tx, *peer)?;
            join(&mut roster, &[me, *peer], Role::Member);
        }
        ChatEdit::FoundGroup {
            title: named,
            members,
        } => {
            // A group's id is the hash of its first link, which therefore cannot name it.
            link.conversation = None;
            join(&mut roster, &[me], Role::Admin);
            join(&mut roster, members, Role::Member);
            title = Some(named.clone());
        }
        ChatEdit::FoundImported(named) => {
            link.conversation = None;
            link.is_imported = Some(true);
            join(&mut roster, &[me], Role::Admin);
            title = Some(named.clone());
        }
        ChatEdit::Rekey { .. } | ChatEdit::FoundDirect(_) => {
            let refused = match edit {
                ChatEdit::Rekey { refused } => *refused,
                _ => None,
            };
            let has_good_key =
                sealing::key(tx, &chain)?.is_some_and(|key| Some(key.epoch) != refused);
            if has_good_key && link.wanted.is_empty() {
                return Ok(None);
            }
        }
        ChatEdit::Leave => {
            check_role(tx, &chain, Role::Member)?;
            link.remove = vec![me];
            link.wanted.clear();
            return Ok(Some(ConversationPlan {
                link: link.sign(&tx.me.device.signing),
                key: None,
                members: Accounts::new(),
            }));
        }
        ChatEdit::Rename(named) => {
            check_role(tx, &chain, Role::Admin)?;
            link.renames = Some(true);
            title = Some(named.clone());
        }
        ChatEdit::Add(accounts) | ChatEdit::AddWithHistory(accounts) => {
            check_role(tx, &chain, Role::Admin)?;
            join(&mut roster, accounts, Role::Member);
            // Newcomers have no earlier key, so the title is sealed again.
            if roster != before {
                title = Some(names::chat_title(tx, id)?);
            }
            if matches!(edit, ChatEdit::AddWithHistory(_)) {
                link.shares_with = accounts.clone();
                link.shares_with
                    .retain(|account| lacks_history(&chain, *account, me));
            }
        }
        ChatEdit::Remove(accounts) => {
            check_may_change(tx, &chain, accounts)?;
            ensure(
                !accounts.contains(&me),
                ErrorKind::BadInput,
                "to remove yourself, leave the group",
            )?;
            for (account, _) in roster.extract_if(.., |(account, _)| accounts.contains(account)) {
                link.remove.push(account);
            }
        }
        ChatEdit::SetRole(accounts, new_role) => {
            check_may_change(tx, &chain, accounts)?;
            for (account, role) in &mut roster {
                if accounts.contains(account) {
                    *role = *new_role;
                }
            }
        }
    }
    let is_about_members = matches!(
        edit,
        ChatEdit::Add(_)
            | ChatEdit::AddWithHistory(_)
            | ChatEdit::Remove(_)
            | ChatEdit::SetRole(..)
    );
    if is_about_members && roster == before && link.shares_with.is_empty() {
        return Ok(None);
    }

    let members = pin_members(tx, &chain, &roster, &mut link)?;
    sealing::check_recipients(tx, &chain, &members)?;
    let key = EpochKey::new(Secret::random());
    let previous = link.previous.unwrap_or_default();
    link.commitment = Some(key.commitment(previous));
    link.sealed_title = title.map(|title| key.seal_title(previous, &title));
    Ok(Some(ConversationPlan {
        link: link.sign(&tx.me.device.signing),
        key: Some(key),
        members,
    }))
}

/// Whether `sharer` may read a row that `account` may not.
fn lacks_history(chain: &ConversationChain, account: AccountId, sharer: AccountId) -> bool {
    let had = chain.readable(account);
    chain.readable(sharer).iter().any(|offered| {
        !had.iter()
            .any(|span| span.contains(offered.start()) && span.contains(offered.end()))
    })
}

/// A link that follows the chain, and changes nothing yet.
fn next_link(tx: &Tx, chain: &ConversationChain) -> Result<ConversationLink> {
    let mut link = ConversationLink {
        version: VERSION,
        position: chain.length(),
        conversation: Some(chain.id()),
        account: tx.me.account,
        device: tx.me.device.id,
        created_at: tx.now,
        wanted: wanted_epochs(tx, chain)?,
        ..ConversationLink::default()
    };
    if let Some(current) = chain.current() {
        link.previous = Some(current.id);
        link.checkpoint = Some(order::own_checkpoint(tx, chain)?);
    }
    Ok(link)
}

/// Has the link state each member who is new, has another role or a longer chain, or is deleted.
/// Returns those who remain.
fn pin_members(
    tx: &Tx,
    chain: &ConversationChain,
    roster: &Roster,
    link: &mut ConversationLink,
) -> Result<Accounts> {
    let mut members = Accounts::new();
    for &(account, role) in roster {
        let Some(member) = chains::account(tx, account)? else {
            return Err(Error::tampered("the server holds back a member's devices"));
        };
        let head = member.head();
        let seat = chain.seat(account);
        if seat.is_none() {
            sealing::check_peer(tx, account)?;
        } else if member.is_deleted() {
            link.deleted.push(DeletedAccount { account, head });
            continue;
        }
        if seat.is_none_or(|seat| seat.head != head || seat.role != role) {
            link.set.push(Member {
                account,
                role: role.into(),
                head,
            });
        }
        members.insert(account, member);
    }
    check_size(members.len())?;
    Ok(members)
}

pub(crate) fn check_size(members: usize) -> Result<()> {
    let advice = format!("a group has at most {} members; add fewer", limits::MEMBERS);
    ensure(members <= limits::MEMBERS, ErrorKind::TooLarge, advice)
}

/// The epochs whose box did not open, and that this account has not asked for yet.
fn wanted_epochs(tx: &Tx, chain: &ConversationChain) -> Result<Vec<Hash>> {
    let mut wanted = Vec::new();
    for position in store::chores::positions(tx, chain.id(), ChoreKind::Ask, limits::SHORT_LIST)? {
        let id = chain.epochs()[position].keyed().id;
        let has_asked = chain.epochs()[position..]
            .iter()
            .any(|link| link.account == tx.me.account && link.wanted.contains(&id));
        if !has_asked && keyring::epoch_key(tx, id)?.is_none() {
            wanted.push(id);
        }
    }
    Ok(wanted)
}

fn check_role(tx: &Tx, chain: &ConversationChain, needed: Role) -> Result<()> {
    ensure(
        !chain.is_direct(),
        ErrorKind::NotAllowed,
        "a direct chat never changes; create a group instead",
    )?;
    let role = chain
        .seat(tx.me.account)
        .ok_or(RefusalCode::NotAMember)?
        .role;
    ensure(
        role == Role::Admin || role == needed,
        ErrorKind::NotAllowed,
        "only an admin may do that; ask one of the group's admins",
    )
}

/// Refuses unless this account is an admin, and all of `accounts` are members.
fn check_may_change(tx: &Tx, chain: &ConversationChain, accounts: &[AccountId]) -> Result<()> {
    check_role(tx, chain, Role::Admin)?;
    for &account in accounts {
        if chain.seat(account).is_none() {
            let name = names::person(tx, account)?.name;
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{name} is not in that group"),
            ));
        }
    }
    Ok(())
}

/// Appends those who are not in the roster yet, in the order given.
fn join(roster: &mut Roster, accounts: &[AccountId], role: Role) {
    let mut present: BTreeSet<AccountId> = roster.iter().map(|(account, _)| *account).collect();
    for &account in accounts {
        if present.insert(account) {
            roster.push((account, role));
        }
    }
}
