//! Display names and pictures, for apps that show them.

use crate::{
    error::Result,
    ledger::trust::{
        chat_names, names, profiles,
        vault::{self, VaultKey},
    },
    model::{ChatRef, Profile},
    store::Tx,
    views::contacts,
};

/// In the order of the accounts' names.
pub(crate) fn all(tx: &Tx) -> Result<Vec<Profile>> {
    let mut all: Vec<Profile> = names::with_profiles(tx)?.values().cloned().collect();
    all.sort_by(|one, other| one.person.name.cmp(&other.person.name));
    Ok(all)
}

pub(crate) fn picture(tx: &Tx, name: &str) -> Result<Option<Vec<u8>>> {
    let account = contacts::shown_as(tx, name)?.person.account;
    Ok(profiles::of(tx, account)?.and_then(|it| it.picture.map(Vec::from)))
}

pub(crate) fn group_picture(tx: &Tx, chat: &ChatRef) -> Result<Option<Vec<u8>>> {
    let standing = profiles::group_picture(tx, chat_names::existing(tx, chat)?)?;
    Ok(standing.and_then(|it| it.picture.map(Vec::from)))
}

pub(crate) fn hides_activity(tx: &Tx) -> Result<bool> {
    vault::is_set(tx, VaultKey::HideActivity)
}
