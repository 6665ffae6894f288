//! Whether anything may be sealed to a conversation's members, and under which key. Every sealing
//! asks here.

use std::sync::Arc;

use heirloom_protocol::{
    AccountId, Hash,
    account::AccountChain,
    conversation::{Accounts, ConversationChain, link_hash},
    wire::{ConversationLink, RefusalCode},
};

use crate::{
    error::{Error, ErrorKind, Result},
    keys::EpochKey,
    ledger::trust::{
        chains, holders, keyring, names, removals, unconfirmed,
        vault::{self, VaultKey},
    },
    store::{self, Tx},
};

pub(crate) struct SealingKey {
    pub(crate) epoch: Hash,
    pub(crate) key: Arc<EpochKey>,
}

/// The current epoch and its key, or `None` if the conversation needs a re-key first. It does if
/// the device lacks the key, or if the key was boxed to an account that is deleted or to a
/// generation that is superseded.
pub(crate) fn key(tx: &Tx, chain: &ConversationChain) -> Result<Option<SealingKey>> {
    check_may_write(tx, chain)?;
    let mut members = chains::accounts(tx, chain.members().map(|(account, _)| account))?;
    members.retain(|_, member| !member.is_deleted());
    check_recipients(tx, chain, &members)?;
    for (account, seat) in chain.members() {
        let is_fresh = members.get(&account).is_some_and(|member| {
            member.contains(&seat.head)
                && member.current_generation().position <= seat.head.position
        });
        if !is_fresh {
            return Ok(None);
        }
    }
    let Some(epoch) = chain.current() else {
        return Ok(None);
    };
    Ok(keyring::epoch_key(tx, epoch.id)?.map(|key| SealingKey {
        epoch: epoch.id,
        key,
    }))
}

/// Refuses a conversation that this account has left, or whose other person is blocked or gone.
pub(crate) fn check_may_write(tx: &Tx, chain: &ConversationChain) -> Result<()> {
    holders::check_is_not_reader(tx)?;
    chain.seat(tx.me.account).ok_or(RefusalCode::NotAMember)?;
    if chain.is_direct() {
        for (member, _) in chain.members() {
            check_peer(tx, member)?;
        }
    }
    Ok(())
}

/// Refuses someone who is blocked or gone.
pub(crate) fn check_peer(tx: &Tx, peer: AccountId) -> Result<()> {
    let name = names::account_name(tx, peer)?;
    if chains::account(tx, peer)?.is_some_and(|chain| chain.is_deleted()) {
        return Err(Error::new(
            ErrorKind::AccountDeleted,
            format!(
                "{name} deleted their account, so nothing can reach them. If they have made a new \
                 one, compare safety numbers with them, and then trust the contact"
            ),
        ));
    }
    if vault::is_set(tx, VaultKey::Block(peer))? {
        return Err(Error::new(
            ErrorKind::Blocked,
            format!("you blocked {name}; unblock them to write"),
        ));
    }
    Ok(())
}

/// Refuses if any of `members` is someone whom the user has yet to decide about.
pub(crate) fn check_recipients(
    tx: &Tx,
    chain: &ConversationChain,
    members: &Accounts,
) -> Result<()> {
    for member in members.values() {
        check_identity(tx, member)?;
    }
    if let Some(account) = removed_in_lost_link(tx, chain, members)? {
        let name = names::person(tx, account)?.name;
        let message = format!(
            "the server has lost {name}'s removal from this group; have one of the group's admins \
             remove them again"
        );
        return Err(Error::new(ErrorKind::UnconfirmedMember, message));
    }
    for addition in unconfirmed::members(tx, chain)? {
        if members.contains_key(&addition.member) {
            let name = names::person(tx, addition.member)?.name;
            let message = format!(
                "{name} was added by a device that has since been removed; remove them from the \
                 group, trust the contact, or have that device's owner vouch for it"
            );
            return Err(Error::new(ErrorKind::UnconfirmedMember, message));
        }
    }
    Ok(())
}

/// Refuses someone whose chain on the server is not the one seen before, or is not all of it.
pub(crate) fn check_identity(tx: &Tx, member: &AccountChain) -> Result<()> {
    if member.id() == tx.me.account {
        return Ok(());
    }
    let name = member.name().as_str();
    if store::accounts::is_name_changed(tx, name)? {
        let message = format!(
            "{name}'s identity is not the one seen before; nothing was sent. Compare safety \
             numbers with them, and then trust the contact"
        );
        return Err(Error::new(ErrorKind::KeyChanged, message));
    }
    if !names::owns_its_name(tx, member)? && !vault::is_set(tx, VaultKey::Namesake(member.id()))? {
        let shown = names::account_name(tx, member.id())?;
        let message = format!(
            "{shown} is not the account that you know as {name}; nothing was sent. Have an admin \
             remove it from the group, or trust the contact {shown} to write to it too"
        );
        return Err(Error::new(ErrorKind::KeyChanged, message));
    }
    if removals::lacks_a_removal(tx, member)? {
        let message = format!(
            "the server has lost a change of {name}'s devices or recovery, so nothing was sent. \
             Try again once one of their devices has been online, or ask them to make the change \
             again and then trust the contact"
        );
        return Err(Error::new(ErrorKind::KeyChanged, message));
    }
    Ok(())
}

/// One of `members` whose removal this device has seen, and the server has lost.
fn removed_in_lost_link(
    tx: &Tx,
    chain: &ConversationChain,
    members: &Accounts,
) -> Result<Option<AccountId>> {
    for lost in store::set_aside::links(tx, chain.id())? {
        if chain.known_epoch(link_hash(&lost.link)).is_some() {
            continue;
        }
        for removed in lost
            .link
            .reload::<ConversationLink>()
            .unwrap_or_default()
            .remove
        {
            // Someone with a second span since the fork has left and was added again, on purpose.
            let spans = chain.spans(removed);
            let spans_since = spans
                .iter()
                .filter(|span| *span.end() > lost.shared)
                .count();
            if removed != tx.me.account && members.contains_key(&removed) && spans_since == 1 {
                return Ok(Some(removed));
            }
        }
    }
    Ok(None)
}
