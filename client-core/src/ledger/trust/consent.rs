//! Which chats the user has accepted, and which are still a stranger's request.
//!
//! Writing, reacting and reading each leave a signed record that every device of the account gets,
//! so they accept a chat by themselves. Only an acceptance with no such record goes in the vault.
//! An acceptance lasts while the account stays: whoever adds it again has to ask again.

use heirloom_protocol::{
    AccountId, ConversationId,
    conversation::{ConversationChain, direct_id},
};

use crate::{
    error::Result,
    ledger::trust::{
        chains,
        vault::{self, VaultKey},
    },
    store::{self, Tx, chores::ChoreKind},
};

/// The account's present or last time as a member of a chat.
struct Stay {
    first_seq: u64,
    is_the_first: bool,
    /// What the vault's list of conversations holds for the chat once this stay is accepted. The
    /// entry is there already, so accepting takes no room.
    vault_value: u8,
}

impl Stay {
    fn in_chat(tx: &Tx, chain: &ConversationChain) -> Option<Self> {
        let spans = chain.spans(tx.me.account);
        Some(Self {
            first_seq: *spans.last()?.start(),
            is_the_first: spans.len() == 1,
            vault_value: u8::try_from(spans.len() + 1).unwrap_or(u8::MAX),
        })
    }
}

pub(crate) fn accept(tx: &Tx, id: ConversationId) -> Result<()> {
    if is_accepted(tx, id)? {
        return Ok(());
    }
    if let Some(stay) = Stay::in_chat(tx, &*chains::known_conversation(tx, id)?) {
        vault::set(tx, VaultKey::Conversation(id), &[stay.vault_value])?;
    }
    store::chores::add(tx, id, ChoreKind::Introduce, 0)
}

pub(crate) fn is_accepted(tx: &Tx, id: ConversationId) -> Result<bool> {
    if has_taken_part(tx, id)? {
        return Ok(true);
    }
    let stay = chains::conversation(tx, id)?.and_then(|chain| Stay::in_chat(tx, &chain));
    let marker = store::markers::get(tx, id, tx.me.account)?;
    Ok(stay
        .zip(marker)
        .is_some_and(|(stay, marker)| stay.is_the_first || marker.seq >= stay.first_seq))
}

/// Whether the user began this chat, has written in it, or has said that they accept it. A re-key
/// that a device made by itself does not count.
pub(crate) fn has_taken_part(tx: &Tx, id: ConversationId) -> Result<bool> {
    let Some(chain) = chains::conversation(tx, id)? else {
        return Ok(false);
    };
    let Some(stay) = Stay::in_chat(tx, &chain) else {
        return Ok(false);
    };
    let founder = chain.epochs().first().map(|link| link.account);
    let listed = vault::value(tx, VaultKey::Conversation(id))?.unwrap_or_default();
    Ok((stay.is_the_first && founder == Some(tx.me.account))
        || store::conversations::last_own_seq(tx, id)? >= stay.first_seq
        || listed.first() >= Some(&stay.vault_value))
}

/// Who brought this account into the chat, unless it came by itself or has left.
pub(crate) fn inviter(tx: &Tx, chain: &ConversationChain) -> Option<AccountId> {
    let (position, _) = chain.seat(tx.me.account)?.since;
    Some(chain.epochs()[position as usize].account).filter(|it| *it != tx.me.account)
}

/// Sharing a group with someone does not make them known, since anyone there may add anyone.
pub(crate) fn is_request(tx: &Tx, chain: &ConversationChain) -> Result<bool> {
    let Some(inviter) = inviter(tx, chain) else {
        return Ok(false);
    };
    if is_accepted(tx, chain.id())? {
        return Ok(false);
    }
    let is_known = vault::is_set(tx, VaultKey::Verified(inviter))?
        || is_accepted(tx, direct_id(tx.me.account, inviter))?;
    Ok(!is_known || vault::is_blocked(tx, inviter)?)
}
