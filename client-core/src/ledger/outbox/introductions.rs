//! Queues an *introduction* where one is due: this account's profile, or a group's picture for
//! those whom this account has added.
//!
//! Each goes into a chat once for each revision and each joining, since a newcomer cannot read
//! earlier rows. Its id is derived from those two, so the account's devices do not each send one.

use heirloom_protocol::{
    ConversationId,
    conversation::{ConversationChain, Epoch},
    wire::{Body, Profile, Role, body::Content},
};
use prost::Message as _;

use crate::{
    error::Result,
    ledger::trust::{
        chains, consent, ending, keyring, profiles, sealing,
        vault::{self, VaultKey},
    },
    store::{self, Tx, amendments::Subject, chores::ChoreKind, outbox::Outgoing},
};

/// Stores the profile as `change` leaves it, and owes it to every chat.
pub(crate) fn change_profile(tx: &Tx, change: impl FnOnce(&mut Profile)) -> Result<()> {
    ending::check_account_lives(tx)?;
    let mut profile = profiles::own(tx)?.unwrap_or_default();
    let before = profile.clone();
    change(&mut profile);
    if profile == before {
        return Ok(());
    }
    let sent = store::amendments::standing(tx, Subject::Profile, tx.me.account)?;
    profile.revision = tx.number_after(profile.revision.max(sent.map_or(0, |it| it.revision)));
    vault::set(tx, VaultKey::Profile, &profile.encode_to_vec())?;
    store::chores::add_everywhere(tx, ChoreKind::Introduce)
}

pub(crate) fn are_owed(tx: &Tx) -> Result<bool> {
    Ok(!store::chores::of_kind(tx, ChoreKind::Introduce)?.is_empty())
}

/// Whether one is owed anywhere, or waits in the outbox for this chat.
pub(crate) fn are_waiting(tx: &Tx, id: ConversationId) -> Result<bool> {
    let queued = store::outbox::silent_in(tx, id)?;
    Ok(are_owed(tx)?
        || queued
            .iter()
            .any(|it| it.is_introduction() && it.failure.is_none()))
}

pub(crate) fn add_all_owed(tx: &Tx) -> Result<()> {
    for chore in store::chores::of_kind(tx, ChoreKind::Introduce)? {
        add_profile_if_due(tx, chore.conversation)?;
        add_group_picture_if_due(tx, chore.conversation)?;
        store::chores::remove(tx, chore)?;
    }
    Ok(())
}

/// Only a chat that the user has accepted gets it.
pub(crate) fn add_profile_if_due(tx: &Tx, id: ConversationId) -> Result<()> {
    let (Some(profile), Some(chain)) = (profiles::own(tx)?, chains::conversation(tx, id)?) else {
        return Ok(());
    };
    if !consent::is_accepted(tx, id)? {
        return Ok(());
    }
    // The revision alone would not do, since a thief can use up the highest.
    let name = hex::encode(profile.encode_to_vec());
    add_once(tx, &chain, &name, Content::Profile(profile))
}

fn add_group_picture_if_due(tx: &Tx, id: ConversationId) -> Result<()> {
    let Some(chain) = chains::conversation(tx, id)? else {
        return Ok(());
    };
    let me = tx.me.account;
    let has_added = last_joining(&chain).is_some_and(|it| it.account == me && it.position > 0);
    if has_added
        && chain.seat(me).is_some_and(|seat| seat.role == Role::Admin)
        && let Some(standing) = profiles::group_picture(tx, id)?
        && standing.picture.is_some()
    {
        let name = format!("picture {}", standing.revision);
        add_once(tx, &chain, &name, Content::GroupPicture(standing))?;
    }
    Ok(())
}

fn last_joining(chain: &ConversationChain) -> Option<&Epoch> {
    chain.epochs().iter().rfind(|link| link.brings_someone_in())
}

/// Queues `content`, unless it has been sent under this name since the last joining.
fn add_once(tx: &Tx, chain: &ConversationChain, name: &str, content: Content) -> Result<()> {
    let (Some(joining), Some(first_key)) = (last_joining(chain), keyring::first_person_key(tx)?)
    else {
        return Ok(());
    };
    let is_alone = chain.members().all(|(member, _)| member == tx.me.account);
    if is_alone || sealing::check_may_write(tx, chain).is_err() {
        return Ok(());
    }
    let scope = [b"introduction/", joining.id.as_ref()].concat();
    let id = first_key.once_id(&scope, name);
    let is_sent = !store::rows::with_id(tx, chain.id(), Some(tx.me.account), id)?.is_empty();
    if is_sent || store::outbox::get(tx, id)?.is_some() {
        return Ok(());
    }
    let body = Body {
        content: Some(content),
        fallback: Some("Sent a name or a picture".into()),
        ..Body::default()
    };
    let message = Outgoing {
        id,
        ..Outgoing::silent(tx, chain.id(), body)
    };
    store::outbox::add(tx, &message)
}
