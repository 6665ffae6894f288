//! Merges the server's copy of the vault into the device's, and seals the next version. Uploading
//! it is left to `flows`.
//!
//! Entries are opaque here, so a merge keeps those that later versions of Heirloom wrote. Of two
//! entries with one key, the one with the higher counter stands.

use std::collections::HashMap;

use heirloom_protocol::{
    account::AccountChain,
    limits,
    wire::{SealedVault, Vault, VaultEntry},
};

use crate::{
    error::Result,
    ledger::trust::{
        chains, keyring, problems,
        vault::{self, DEFAULT_COUNTER},
    },
    model::ProblemKind,
    store::{self, Tx, state, vault::StoredEntry},
};

/// The next version of the vault.
pub(crate) struct VaultUpload {
    pub(crate) sealed: SealedVault,
    vault: Vault,
    /// The position of the generation that it is sealed under.
    generation: u32,
}

/// `seen` is the version that was known before the server was asked, so that its answer cannot
/// honestly be older.
pub(crate) fn check_not_older(
    tx: &Tx,
    seen: Option<u64>,
    shown: Option<&SealedVault>,
) -> Result<()> {
    let version = shown.map_or(0, |vault| vault.version);
    if version < seen.unwrap_or(0) {
        problems::add_for_account(tx, ProblemKind::OlderVault)?;
        tx.set(state::VAULT_VERSION, &version)?;
        store::vault::set_all_unsent(tx)?;
    }
    Ok(())
}

/// A wiped device remembers nothing, so the account's own signed messages and its vault must check
/// each other.
pub(crate) fn check_against_messages(tx: &Tx) -> Result<()> {
    if tx.get(state::STAMPED_VERSION)? > Some(vault::stamp(tx)?.version) {
        problems::add_for_account(tx, ProblemKind::OlderVault)?;
    }
    let generation = chains::own(tx)?.current_generation().position;
    if tx.get(state::STAMPED_GENERATION)? > Some(generation) {
        problems::add_for_account(tx, ProblemKind::OlderChain)?;
    }
    Ok(())
}

pub(crate) fn merge(tx: &Tx, own: &AccountChain, sealed: &SealedVault) -> Result<()> {
    if sealed.version <= tx.get(state::VAULT_VERSION)?.unwrap_or(0) {
        return Ok(());
    }
    tx.set(
        state::VAULT_VERSION,
        &sealed.version.min(limits::HIGHEST_NUMBER),
    )?;
    let Some(generation) = own.generation(sealed.generation) else {
        return reject(tx, ProblemKind::DamagedVault);
    };
    let key = keyring::person_key(tx, sealed.generation)?;
    if key.is_none() && own.was_resumed() {
        // It is under the key of another branch. Whoever has that key merges what is theirs into
        // the next version.
        return store::vault::set_all_unsent(tx);
    }
    // A removed device still has the older keys, so a vault never goes back to one.
    if Some(generation.position) < tx.get(state::VAULT_GENERATION)? {
        return reject(tx, ProblemKind::OlderVault);
    }
    let Some(vault) = key.and_then(|key| key.open_vault(own.id(), sealed)) else {
        return reject(tx, ProblemKind::DamagedVault);
    };
    tx.set(state::VAULT_GENERATION, &generation.position)?;
    merge_entries(tx, vault.entries)
}

/// Reports the server's copy, and has the device's own take its place.
fn reject(tx: &Tx, problem: ProblemKind) -> Result<()> {
    store::vault::set_all_unsent(tx)?;
    problems::add_for_account(tx, problem)
}

fn merge_entries(tx: &Tx, entries: Vec<VaultEntry>) -> Result<()> {
    tx.cache.borrow_mut().names.clear();
    let mut unmatched = HashMap::new();
    for ours in store::vault::all(tx)? {
        unmatched.insert(ours.key.clone(), ours);
    }
    for mut theirs in entries {
        theirs.counter = theirs.counter.min(limits::HIGHEST_NUMBER);
        let Some(ours) = unmatched.remove(&theirs.key) else {
            store::vault::set_fetched(tx, &theirs)?;
            continue;
        };
        let is_tie = ours.counter == theirs.counter;
        let is_same = is_tie && ours.value == theirs.value && !ours.is_unsent;
        // A choice that was just made here wins a tie, and goes up with the next version.
        let wins_tie = is_tie
            && ours.value != theirs.value
            && ours.is_unsent
            && ours.counter > DEFAULT_COUNTER;
        if ours.counter > theirs.counter {
            store::vault::set_unsent(tx, &ours.key)?;
        } else if !is_same && !wins_tie {
            store::vault::set_fetched(tx, &theirs)?;
        }
    }
    for key in unmatched.keys() {
        store::vault::set_unsent(tx, key)?;
    }
    Ok(())
}

/// The next version, if the server's lacks something or is under an older key.
pub(crate) fn next_upload(tx: &Tx) -> Result<Option<VaultUpload>> {
    let own = chains::own(tx)?;
    let stored = vault::stamp(tx)?;
    let current = own.current_generation();
    let is_under_older_key = stored.version > 0 && stored.generation < current.position;
    if !is_under_older_key && !store::vault::has_unsent(tx)? {
        return Ok(None);
    }
    let Some(key) = keyring::person_key(tx, current.id)? else {
        return Ok(None);
    };
    let mut vault = Vault::default();
    for StoredEntry {
        key,
        value,
        counter,
        ..
    } in store::vault::all(tx)?
    {
        vault.entries.push(VaultEntry {
            key,
            value,
            counter,
        });
    }
    Ok(Some(VaultUpload {
        sealed: key.seal_vault(own.id(), current.id, stored.version + 1, &vault),
        vault,
        generation: current.position,
    }))
}

pub(crate) fn note_uploaded(tx: &Tx, upload: &VaultUpload) -> Result<()> {
    tx.raise(state::VAULT_VERSION, &upload.sealed.version)?;
    tx.raise(state::VAULT_GENERATION, &upload.generation)?;
    for entry in &upload.vault.entries {
        store::vault::set_sent(tx, entry)?;
    }
    Ok(())
}
