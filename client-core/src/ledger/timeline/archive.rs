//! Which chats the user has put away. One comes back with a new message, unless it is muted or left.
//!
//! The vault holds how far the chat had come, and each device compares that with its newest
//! message. So no device has to write anything when a chat comes back.

use heirloom_protocol::{ConversationId, Micros};

use crate::{
    error::Result,
    ledger::trust::{
        chains,
        vault::{self, VaultKey},
    },
    store::{self, Tx},
};

pub(crate) fn is_archived(tx: &Tx, id: ConversationId) -> Result<bool> {
    let value = vault::value(tx, VaultKey::Archive(id))?.unwrap_or_default();
    let Ok(archived_through) = value.try_into().map(Micros::from_be_bytes) else {
        return Ok(false);
    };
    let has_left = chains::known_conversation(tx, id)?
        .seat(tx.me.account)
        .is_none();
    Ok(has_left
        || vault::is_set(tx, VaultKey::Mute(id))?
        || store::pages::last_message_at(tx, id)? <= Some(archived_through))
}

pub(crate) fn set(tx: &Tx, id: ConversationId, is_archived: bool) -> Result<()> {
    let key = VaultKey::Archive(id);
    if is_archived {
        vault::set(tx, key, &store::pages::newest_time(tx, id)?.to_be_bytes())
    } else if vault::is_set(tx, key)? {
        vault::set_flag(tx, key, false)
    } else {
        Ok(())
    }
}

/// Mutes a chat or unmutes it, and leaves it in the archive or out of it, as it is.
pub(crate) fn set_muted(tx: &Tx, id: ConversationId, is_muted: bool) -> Result<()> {
    set(tx, id, is_archived(tx, id)?)?;
    vault::set_flag(tx, VaultKey::Mute(id), is_muted)
}
