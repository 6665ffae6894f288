//! Checks and stores the links of conversation chains, which are the only source of a chat's
//! members. A chain is never shortened or rewritten here.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{
    AccountId, Invalid,
    conversation::{ConversationChain, Epoch, accounts_needed, link_hash},
    limits,
    wire::{ConversationLink, ConversationLinks, EpochBox, Signed},
};

use crate::{
    error::Result,
    ledger::trust::{
        chains, epoch_boxes,
        learned::{Learned, NewLink},
        names, problems,
        vault::{self, VaultKey},
    },
    model::ProblemKind,
    store::{self, Tx, chores::ChoreKind, state},
};

/// The accounts of which this device has too little to check these links and their boxes.
pub(crate) fn accounts_lacking(tx: &Tx, got: &ConversationLinks) -> Result<BTreeSet<AccountId>> {
    let known = chains::conversation_length(tx, got.conversation)?;
    let mut lacking = BTreeSet::new();
    for row in &got.links {
        let Ok(link) = row.record.unverified::<ConversationLink>() else {
            continue;
        };
        if link.position < known {
            continue;
        }
        for (account, position) in accounts_needed(&link) {
            if chains::account_length(tx, account)? <= position {
                lacking.insert(account);
            }
        }
        if !chains::knows_holder(tx, link.account, link.device)? {
            lacking.insert(link.account);
        }
    }
    let boxes = got.boxes.iter().chain(&got.shared_boxes);
    for sealed in boxes.flat_map(Signed::unverified::<EpochBox>) {
        if !chains::knows_holder(tx, sealed.signer_account, sealed.signer)? {
            lacking.insert(sealed.signer_account);
        }
        if chains::own(tx)?.generation(sealed.generation).is_none() {
            lacking.insert(tx.me.account);
        }
    }
    Ok(lacking)
}

/// Stores the links up to the first that fails its check, and opens their boxes.
pub(crate) fn add_links(tx: &Tx, got: &ConversationLinks) -> Result<Learned> {
    let id = got.conversation;
    let mut learned = Learned::default();
    let mut chain =
        chains::conversation(tx, id)?.unwrap_or_else(|| Arc::new(ConversationChain::new(id)));
    let known = chain.length();
    if got.first > known {
        return Ok(learned);
    }
    // Without the cache's reference, the chain can grow without being copied.
    tx.cache.borrow_mut().conversations.remove(&id);
    let mut new_bytes = 0;
    for (position, row) in (got.first..).zip(&got.links) {
        let verdict = match chain.epochs().get(position as usize) {
            Some(seen) if seen.id == link_hash(&row.record) && seen.seq == row.seq => continue,
            Some(_) => Err(Invalid::OutOfOrder),
            None => {
                let link = row.record.unverified().unwrap_or_default();
                let accounts =
                    chains::accounts(tx, accounts_needed(&link).map(|(account, _)| account))?;
                Arc::make_mut(&mut chain).extend(&row.record, row.seq, &accounts)
            }
        };
        let epoch = match verdict {
            Ok(epoch) => epoch,
            Err(invalid) => {
                let kind = match invalid {
                    Invalid::NewerFormat => ProblemKind::NewerFormat,
                    _ => ProblemKind::BadLink,
                };
                problems::add_for_row(tx, id, row.seq, kind)?;
                break;
            }
        };
        store::conversations::add_link(tx, id, position, row)?;
        if !epoch.wanted.is_empty() {
            store::chores::add(tx, id, ChoreKind::Supply, position)?;
        }
        // A lost link comes back without its boxes, and the device that wrote it may be gone.
        let is_owed_by_me = epoch.device == tx.me.device.id || epoch.lost.is_some();
        if is_owed_by_me && gives_or_gets_history(epoch, tx.me.account) {
            store::chores::add(tx, id, ChoreKind::ShareHistory, position)?;
        }
        if calls_for_introduction(tx, epoch)? {
            store::chores::add(tx, id, ChoreKind::Introduce, 0)?;
        }
        new_bytes += row.record.payload.len();
        learned.links.push(NewLink {
            conversation: id,
            position,
            seq: row.seq,
        });
    }
    if chain.length() == 0 {
        return Ok(learned);
    }
    tx.cache
        .borrow_mut()
        .add_conversation(chain.clone(), new_bytes);
    if chain.length() > known {
        note_growth(tx, &chain, known)?;
    }
    for signed in got.boxes.iter().chain(&got.shared_boxes) {
        learned.add(epoch_boxes::add(tx, &chain, signed)?);
    }
    Ok(learned)
}

/// Whether a new link brings in someone who lacks this account's profile or the group's picture.
/// In a large group the profile waits for the user's next message, or each joining would cost a
/// message from every member.
fn calls_for_introduction(tx: &Tx, link: &Epoch) -> Result<bool> {
    if !link.brings_someone_in() {
        return Ok(false);
    }
    let has_profile = || vault::is_set(tx, VaultKey::Profile);
    if link.account == tx.me.account && link.device == tx.me.device.id {
        return Ok(link.position > 0 || has_profile()?);
    }
    // A device with no cursor is going through the past.
    Ok(link.member_count <= limits::SMALL_GROUP_MEMBERS
        && has_profile()?
        && tx.is_set(state::CURSOR)?)
}

/// After a rollback, the devices of either side may be the last that have the shared keys.
pub(crate) fn gives_or_gets_history(link: &Epoch, account: AccountId) -> bool {
    link.shared_with()
        .any(|recipient| link.account == account || recipient == account)
}

/// `known` is the length that the chain had before.
fn note_growth(tx: &Tx, chain: &ConversationChain, known: u32) -> Result<()> {
    if !chain.spans(tx.me.account).is_empty() {
        register(tx, chain)?;
    }
    // Only a member can put rows back, so rows that are set aside may have waited for this.
    let has_just_joined = chain
        .seat(tx.me.account)
        .is_some_and(|seat| seat.since.0 >= known);
    if has_just_joined && store::set_aside::has_rows(tx, chain.id())? {
        store::chores::add(tx, chain.id(), ChoreKind::PutBack, 0)?;
    }
    // The device may have the key of a lost link already, and then no box comes to prompt this.
    if chain.epochs()[known as usize..]
        .iter()
        .any(|epoch| epoch.lost.is_some())
    {
        epoch_boxes::update_title(tx, chain)?;
    }
    Ok(())
}

/// Notes that this account is in the conversation, or has been.
fn register(tx: &Tx, chain: &ConversationChain) -> Result<()> {
    store::problems::remove(tx, chain.id(), 0, ProblemKind::OmittedChat)?;
    let other = chain
        .members()
        .map(|(account, _)| account)
        .find(|account| *account != tx.me.account);
    // In notes to self, the peer is the account itself.
    let peer = chain.is_direct().then_some(other.unwrap_or(tx.me.account));
    if !store::conversations::add(tx, chain.id(), peer)? {
        return Ok(());
    }
    for peer in chains::accounts(tx, peer)?.values() {
        names::pin_if_room(tx, peer)?;
    }
    vault::set_default(tx, VaultKey::Conversation(chain.id()), &[1])
}
