//! The entries of the vault: what must survive a wipe, and the server must not forge.
//!
//! Exchanging the vault with the server's copy is left to `vault_merge`.

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, HolderId, Micros, Name,
    wire::{SetBlock, VaultStamp},
};

use crate::{
    error::{ErrorKind, Result, ensure},
    store::{self, Tx, state},
};

/// Strangers can start chats, so what is noted unasked stops at this many entries, well short of
/// the vault's size limit.
const MOST_DEFAULTS: usize = 6000;
/// The names that the user looks up or writes to are pinned until the vault has this many entries,
/// which always fit.
const MOST_WITH_PINS: usize = 9000;
/// The counter of what was noted unasked, which any choice of the user's outranks.
pub(super) const DEFAULT_COUNTER: u64 = 1;

/// What an entry is about. It is a flag, unless its comment names a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VaultKey<'a> {
    /// The value is the id of the account that the name is pinned to.
    Pin(&'a str),
    Verified(AccountId),
    /// The user has moved this account's name to another account.
    Former(AccountId),
    /// The user writes to this account, although its name means another.
    Namesake(AccountId),
    Block(AccountId),
    Mute(ConversationId),
    /// The account is or was in it. `consent` has a value for one that the user has accepted.
    Conversation(ConversationId),
    /// The value is the time of its newest row when the user put it away.
    Archive(ConversationId),
    /// The value is the text.
    Nickname(AccountId),
    /// The value is the account's own `Profile`.
    Profile,
    /// The user keeps their reading and typing from others.
    HideActivity,
    /// The value is when this recovery method last passed a drill.
    Tried(HolderId),
    /// The user does not want to hold a share of this set of someone else's.
    Declined(HolderId),
    /// The user accepts this member, whom the link with this hash added.
    Accept {
        link: Hash,
        member: AccountId,
    },
}

impl<'a> VaultKey<'a> {
    fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Pin(name) => [b"pin/", name.as_bytes()].concat(),
            Self::Verified(id) => [b"verified/", id.as_ref()].concat(),
            Self::Former(id) => [b"former/", id.as_ref()].concat(),
            Self::Namesake(id) => [b"namesake/", id.as_ref()].concat(),
            Self::Block(id) => [b"block/", id.as_ref()].concat(),
            Self::Mute(id) => [b"mute/", id.as_ref()].concat(),
            Self::Conversation(id) => [b"conversation/", id.as_ref()].concat(),
            Self::Archive(id) => [b"archive/", id.as_ref()].concat(),
            Self::Nickname(id) => [b"nickname/", id.as_ref()].concat(),
            Self::Profile => b"profile/".to_vec(),
            Self::HideActivity => b"hide-activity/".to_vec(),
            Self::Tried(id) => [b"tried/", id.as_ref()].concat(),
            Self::Declined(id) => [b"declined/", id.as_ref()].concat(),
            Self::Accept { link, member } => [b"accept/", link.as_ref(), member.as_ref()].concat(),
        }
    }

    /// Returns `None` for a key that a later version wrote, or that is malformed.
    pub(crate) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let slash = bytes.iter().position(|byte| *byte == b'/')?;
        let subject = &bytes[slash + 1..];
        Some(match &bytes[..slash] {
            b"pin" => Self::Pin(str::from_utf8(subject).ok()?),
            b"verified" => Self::Verified(subject.try_into().ok()?),
            b"former" => Self::Former(subject.try_into().ok()?),
            b"namesake" => Self::Namesake(subject.try_into().ok()?),
            b"block" => Self::Block(subject.try_into().ok()?),
            b"mute" => Self::Mute(subject.try_into().ok()?),
            b"conversation" => Self::Conversation(subject.try_into().ok()?),
            b"archive" => Self::Archive(subject.try_into().ok()?),
            b"nickname" => Self::Nickname(subject.try_into().ok()?),
            b"profile" if subject.is_empty() => Self::Profile,
            b"hide-activity" if subject.is_empty() => Self::HideActivity,
            b"tried" => Self::Tried(subject.try_into().ok()?),
            b"declined" => Self::Declined(subject.try_into().ok()?),
            b"accept" => {
                let (link, member) = subject.split_first_chunk()?;
                Self::Accept {
                    link: Hash::from_bytes(*link),
                    member: member.try_into().ok()?,
                }
            }
            _ => return None,
        })
    }
}

/// An empty value counts as none.
pub(crate) fn value(tx: &Tx, key: VaultKey) -> Result<Option<Vec<u8>>> {
    Ok(store::vault::value(tx, key.to_bytes())?.filter(|value| !value.is_empty()))
}

pub(crate) fn is_set(tx: &Tx, key: VaultKey) -> Result<bool> {
    Ok(value(tx, key)?.is_some())
}

pub(crate) fn is_blocked(tx: &Tx, account: AccountId) -> Result<bool> {
    is_set(tx, VaultKey::Block(account))
}

/// Whether the key has an entry, even an empty one.
pub(crate) fn has_entry(tx: &Tx, key: VaultKey) -> Result<bool> {
    Ok(store::vault::value(tx, key.to_bytes())?.is_some())
}

/// Records a choice of the user's.
pub(crate) fn set(tx: &Tx, key: VaultKey, value: &[u8]) -> Result<()> {
    tx.cache.borrow_mut().names.clear();
    // The time in milliseconds makes the later of two devices' choices win.
    let counter = (tx.now / 1000).max(DEFAULT_COUNTER as i64 + 1);
    store::vault::set_own(tx, key.to_bytes(), value, counter)
}

pub(crate) fn set_flag(tx: &Tx, key: VaultKey, is_set: bool) -> Result<()> {
    set(tx, key, if is_set { &[1] } else { &[] })
}

pub(crate) fn note_tried(tx: &Tx, method: HolderId) -> Result<()> {
    set(tx, VaultKey::Tried(method), &tx.now.to_be_bytes())
}

pub(crate) fn tried_at(tx: &Tx, method: HolderId) -> Result<Option<Micros>> {
    let bytes = value(tx, VaultKey::Tried(method))?.unwrap_or_default();
    Ok(bytes.try_into().ok().map(Micros::from_be_bytes))
}

/// Notes something unasked, unless the key has an entry or the vault has no room.
pub(crate) fn set_default(tx: &Tx, key: VaultKey, value: &[u8]) -> Result<()> {
    if !has_entry(tx, key)? {
        store::vault::add(tx, key.to_bytes(), value, DEFAULT_COUNTER, MOST_DEFAULTS)?;
    }
    Ok(())
}

/// Pins a name that has no entry, or fails if the vault has no room.
pub(crate) fn add_pin(tx: &Tx, name: &str, account: AccountId) -> Result<()> {
    let key = VaultKey::Pin(name).to_bytes();
    let had_room = store::vault::add(tx, key, account.as_ref(), DEFAULT_COUNTER, MOST_WITH_PINS)?;
    let advice = format!(
        "this account remembers {MOST_WITH_PINS} contacts, chats and settings, which is the \
         limit, so {name} could not be told from an impostor later; use another account for \
         further contacts"
    );
    ensure(had_room, ErrorKind::TooLarge, advice)
}

/// The keys whose value a user chose, and not on this device. [`VaultKey::parse`] reads them.
pub(crate) fn choices_made_elsewhere(tx: &Tx) -> Result<Vec<Bytes>> {
    let mut keys = Vec::new();
    for entry in store::vault::all(tx)? {
        // Only pins and chats are ever noted unasked, so any other entry is a choice whatever its
        // counter says.
        let is_choice = match VaultKey::parse(&entry.key) {
            Some(VaultKey::Pin(_)) => entry.counter > DEFAULT_COUNTER,
            Some(VaultKey::Conversation(_)) | None => false,
            Some(_) => true,
        };
        if is_choice && !entry.is_own && !entry.value.is_empty() {
            keys.push(entry.key);
        }
    }
    Ok(keys)
}

pub(crate) fn pinned_names(tx: &Tx) -> Result<Vec<Name>> {
    let mut names = Vec::new();
    for entry in store::vault::with_prefix(tx, "pin/")? {
        if let Some(VaultKey::Pin(name)) = VaultKey::parse(&entry.key)
            && !entry.value.is_empty()
        {
            names.extend(Name::canonical(name));
        }
    }
    Ok(names)
}

/// Everyone whom the user has ever blocked, and whether that still holds.
pub(crate) fn blocks(tx: &Tx) -> Result<Vec<SetBlock>> {
    let mut blocks = Vec::new();
    for entry in store::vault::with_prefix(tx, "block/")? {
        if let Some(VaultKey::Block(account)) = VaultKey::parse(&entry.key) {
            blocks.push(SetBlock {
                account,
                blocked: !entry.value.is_empty(),
            });
        }
    }
    Ok(blocks)
}

/// The keys of the blocks that have no time by the server's clock yet.
pub(crate) fn undated_blocks(tx: &Tx) -> Result<Vec<Bytes>> {
    let entries = store::vault::with_prefix(tx, "block/")?.into_iter();
    Ok(entries
        .filter(|entry| !entry.value.is_empty() && entry.chosen_by.is_none())
        .map(|entry| entry.key)
        .collect())
}

/// Dates the new blocks. The device has just read its log to the end, so whatever the server
/// accepts after the newest stored row comes after them.
pub(crate) fn date_blocks(tx: &Tx) -> Result<()> {
    for key in undated_blocks(tx)? {
        store::vault::set_chosen_by_now(tx, &key)?;
    }
    Ok(())
}

/// Those who are blocked now, each with when that was chosen. The clock of the device that chose
/// may be ahead, so it is believed only up to the time that [`date_blocks`] found.
pub(crate) fn blocked_since(tx: &Tx) -> Result<Vec<(AccountId, Micros)>> {
    let mut blocked = Vec::new();
    for entry in store::vault::with_prefix(tx, "block/")? {
        if let Some(VaultKey::Block(account)) = VaultKey::parse(&entry.key)
            && !entry.value.is_empty()
        {
            let claimed =
                Micros::try_from(entry.counter.saturating_mul(1000)).unwrap_or(Micros::MAX);
            blocked.push((account, claimed.min(entry.chosen_by.unwrap_or(Micros::MAX))));
        }
    }
    Ok(blocked)
}

/// The chats that the vault lists, and of which the device has no row.
pub(crate) fn omitted_chats(tx: &Tx) -> Result<Vec<ConversationId>> {
    let mut omitted = Vec::new();
    for entry in store::vault::with_prefix(tx, "conversation/")? {
        if let Some(VaultKey::Conversation(id)) = VaultKey::parse(&entry.key)
            && !entry.value.is_empty()
            && store::conversations::last_seq(tx, id)? == 0
        {
            omitted.push(id);
        }
    }
    Ok(omitted)
}

/// The version and generation of the server's copy, as this device last saw it.
pub(crate) fn stamp(tx: &Tx) -> Result<VaultStamp> {
    Ok(VaultStamp {
        version: tx.get(state::VAULT_VERSION)?.unwrap_or(0),
        generation: tx.get(state::VAULT_GENERATION)?.unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_reads_back_and_a_later_versions_is_passed_over() {
        let member = AccountId::from_bytes([b'/'; 32]);
        let chat = ConversationId::random();
        for key in [
            VaultKey::Pin("ana"),
            VaultKey::Verified(member),
            VaultKey::Former(member),
            VaultKey::Namesake(member),
            VaultKey::Block(member),
            VaultKey::Mute(chat),
            VaultKey::Conversation(chat),
            VaultKey::Archive(chat),
            VaultKey::Nickname(member),
            VaultKey::Profile,
            VaultKey::HideActivity,
            VaultKey::Tried(HolderId::random()),
            VaultKey::Declined(HolderId::random()),
            VaultKey::Accept {
                link: Hash::from_bytes([7; 32]),
                member,
            },
        ] {
            assert_eq!(VaultKey::parse(&key.to_bytes()), Some(key));
        }
        assert_eq!(VaultKey::parse(b"wallpaper/x"), None);
        assert_eq!(VaultKey::parse(b"block/short"), None);
    }
}
