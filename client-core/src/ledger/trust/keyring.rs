//! Loads the keys that the device has, through the cache. Getting new ones is left to
//! `person_boxes` and `epoch_boxes`.

use std::sync::Arc;

use heirloom_protocol::{Hash, conversation::Epoch, wire::HolderKind};

use crate::{
    error::Result,
    keys::{EpochKey, PersonKey},
    ledger::trust::chains,
    store::{self, Tx, state},
};

pub(crate) fn person_key(tx: &Tx, generation: Hash) -> Result<Option<Arc<PersonKey>>> {
    if let Some(key) = tx.cache.borrow().person_keys.get(&generation) {
        return Ok(Some(key.clone()));
    }
    let Some(secret) = store::keys::person_key(tx, generation)? else {
        return Ok(None);
    };
    let key = Arc::new(PersonKey::new(secret));
    tx.cache
        .borrow_mut()
        .person_keys
        .insert(generation, key.clone());
    Ok(Some(key))
}

/// The account's first person key, from which every device derives the same ids for its messages.
pub(crate) fn first_person_key(tx: &Tx) -> Result<Option<Arc<PersonKey>>> {
    person_key(tx, chains::own(tx)?.generations()[0].id)
}

/// The person keys from which all the others on this device can be opened. Normally that is the
/// current one alone.
pub(crate) fn root_keys(tx: &Tx) -> Result<Vec<(Hash, Arc<PersonKey>)>> {
    let mut roots = Vec::new();
    for generation in store::keys::unwrapped_generations(tx)? {
        if let Some(key) = person_key(tx, generation)? {
            roots.push((generation, key));
        }
    }
    Ok(roots)
}

/// Whether the account has to start a generation before it seals anything more.
pub(crate) fn needs_generation(tx: &Tx) -> Result<bool> {
    let own = chains::own(tx)?;
    let current = own.current_generation().id;
    // A reader that is put back after a rollback lacks the key, and cannot start one by itself.
    let leaves_out_a_reader = own.active_holders().any(|holder| {
        holder.kind == HolderKind::Reader && holder.added > own.current_generation().position
    });
    let may_be_known_to_others =
        own.rotation_due() || tx.get(state::EXPOSED_GENERATION)? == Some(current);
    let opens_all_others = store::keys::unwrapped_generations(tx)? == [current];
    Ok(may_be_known_to_others || !opens_all_others || leaves_out_a_reader)
}

pub(crate) fn epoch_key(tx: &Tx, epoch: Hash) -> Result<Option<Arc<EpochKey>>> {
    if let Some(key) = tx.cache.borrow().epoch_keys.get(&epoch) {
        return Ok(Some(key.clone()));
    }
    let Some(secret) = store::keys::epoch_key(tx, epoch)? else {
        return Ok(None);
    };
    let key = Arc::new(EpochKey::new(secret));
    tx.cache.borrow_mut().epoch_keys.insert(epoch, key.clone());
    Ok(Some(key))
}

/// The title that a link sets, if the device has its key.
pub(crate) fn open_title(tx: &Tx, epoch: &Epoch) -> Result<Option<String>> {
    let keyed = epoch.keyed();
    Ok(epoch_key(tx, keyed.id)?.and_then(|key| key.open_title(keyed)))
}
