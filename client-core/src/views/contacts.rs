//! The people whose names are pinned, with their safety numbers.

use heirloom_protocol::{AccountId, Name, crypto, labels};

use crate::{
    error::Result,
    ledger::trust::{
        chains, names, removals,
        vault::{self, VaultKey},
    },
    model::{Contact, Person, typed_name},
    store::{self, Tx},
};

/// In the order of their names.
pub(crate) fn all(tx: &Tx) -> Result<Vec<Contact>> {
    vault::pinned_names(tx)?
        .iter()
        .map(|name| named(tx, name))
        .collect()
}

pub(crate) fn named(tx: &Tx, name: &Name) -> Result<Contact> {
    let account = names::existing_account(tx, name)?;
    let lacks_a_removal = match chains::account(tx, account)? {
        Some(chain) => removals::lacks_a_removal(tx, &chain)?,
        None => false,
    };
    let is_changed = lacks_a_removal || store::accounts::is_name_changed(tx, name.as_str())?;
    let newest_namesake = store::accounts::newest_namesake(tx, name.as_str(), account)?;
    Ok(Contact {
        // The pin may be of an account whose chain the device has yet to fetch.
        person: match names::with_profiles(tx)?.get(&account) {
            Some(profile) => Person {
                name: name.to_string(),
                ..profile.person.clone()
            },
            None => Person::named(name.to_string(), account),
        },
        safety_number: safety_number(tx.me.account, account),
        is_verified: vault::is_set(tx, VaultKey::Verified(account))?,
        is_blocked: vault::is_set(tx, VaultKey::Block(account))?,
        is_changed,
        has_reader: has_reader(tx, account)?,
        new_safety_number: newest_namesake
            .filter(|_| is_changed)
            .map(|other| safety_number(tx.me.account, other)),
    })
}

/// The person whom a name means on this device. A namesake has a safety number and a block of their
/// own, and counts as changed for as long as nothing is sent to them.
pub(crate) fn shown_as(tx: &Tx, typed: &str) -> Result<Contact> {
    if !names::is_namesake(typed) {
        return named(tx, &typed_name(typed)?);
    }
    let account = names::namesake(tx, typed)?;
    let person = names::person(tx, account)?;
    if let Some(name) = Name::canonical(&person.name) {
        return named(tx, &name);
    }
    Ok(Contact {
        person,
        safety_number: safety_number(tx.me.account, account),
        is_verified: false,
        is_blocked: vault::is_set(tx, VaultKey::Block(account))?,
        is_changed: !vault::is_set(tx, VaultKey::Namesake(account))?,
        new_safety_number: None,
        has_reader: has_reader(tx, account)?,
    })
}

fn has_reader(tx: &Tx, account: AccountId) -> Result<bool> {
    Ok(chains::account(tx, account)?.is_some_and(|chain| chain.has_reader()))
}

/// Each account gives thirty digits of its own, so that a forger must match one half and cannot
/// search both.
fn safety_number(one: AccountId, other: AccountId) -> String {
    let mut groups = Vec::new();
    for account in [one.min(other), one.max(other)] {
        let hash = crypto::hash(labels::HASH_SAFETY_NUMBER, &[account.as_ref()]);
        for bytes in hash.as_ref().chunks_exact(5) {
            let number = bytes
                .iter()
                .fold(0, |number, byte| number << 8 | u64::from(*byte));
            groups.push(format!("{:05}", number % 100_000));
        }
    }
    groups.join(" ")
}
