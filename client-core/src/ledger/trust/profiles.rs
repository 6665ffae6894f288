//! Reads display names, nicknames and pictures. No decision about trust rests on any of them.
//!
//! This account's profile and its nicknames are in the vault. Other people's profiles and groups'
//! pictures are amendments among the rows. Sending them is left to `outbox`.

use std::collections::BTreeMap;

use heirloom_protocol::{
    AccountId, ConversationId, limits,
    wire::{GroupPicture, Profile, body::Content},
};
use prost::Message as _;

use crate::{
    error::Result,
    ledger::{
        text::display_names,
        trust::vault::{self, VaultKey},
    },
    store::{self, Tx, amendments::Subject},
};

const JPEG_START: &[u8] = b"\xff\xd8\xff";

pub(crate) fn is_valid(profile: &Profile) -> bool {
    let name = profile.display_name.as_deref();
    name.is_none_or(|name| display_names::check(name).is_ok())
        && profile.picture.as_deref().is_none_or(is_valid_picture)
        && profile.revision <= limits::HIGHEST_NUMBER
}

pub(crate) fn is_valid_picture(picture: &[u8]) -> bool {
    picture.len() <= limits::PICTURE_BYTES && picture.starts_with(JPEG_START)
}

/// `None` if the user has never set one.
pub(crate) fn own(tx: &Tx) -> Result<Option<Profile>> {
    let value = vault::value(tx, VaultKey::Profile)?;
    Ok(value.and_then(|value| Profile::decode(&value[..]).ok().filter(is_valid)))
}

pub(crate) fn of(tx: &Tx, account: AccountId) -> Result<Option<Profile>> {
    if account == tx.me.account {
        return own(tx);
    }
    let standing = store::amendments::standing(tx, Subject::Profile, account)?;
    Ok(match standing.and_then(|it| it.content.content) {
        Some(Content::Profile(profile)) => Some(profile),
        _ => None,
    })
}

/// Everyone's, this account's included.
pub(crate) fn all(tx: &Tx) -> Result<BTreeMap<AccountId, Profile>> {
    let mut profiles = BTreeMap::new();
    for standing in store::amendments::all_standing(tx, Subject::Profile)? {
        if let Some(Content::Profile(profile)) = standing.content.content
            && standing.author != tx.me.account
        {
            profiles.insert(standing.author, profile);
        }
    }
    if let Some(profile) = own(tx)? {
        profiles.insert(tx.me.account, profile);
    }
    Ok(profiles)
}

pub(crate) fn nicknames(tx: &Tx) -> Result<BTreeMap<AccountId, String>> {
    let mut nicknames = BTreeMap::new();
    for entry in store::vault::with_prefix(tx, "nickname/")? {
        if let Some(VaultKey::Nickname(account)) = VaultKey::parse(&entry.key)
            && let Ok(nickname) = str::from_utf8(&entry.value)
            && display_names::check(nickname).is_ok()
        {
            nicknames.insert(account, nickname.to_owned());
        }
    }
    Ok(nicknames)
}

/// The newest that any of the group's admins has set.
pub(crate) fn group_picture(tx: &Tx, group: ConversationId) -> Result<Option<GroupPicture>> {
    let newest = store::amendments::all_standing(tx, Subject::GroupPicture(group))?
        .into_iter()
        .max_by_key(|it| (it.revision, it.at));
    Ok(match newest.and_then(|it| it.content.content) {
        Some(Content::GroupPicture(picture)) => Some(picture),
        _ => None,
    })
}
