//! Copies out every key that the device has, for tests that play a thief.

use std::{collections::HashMap, sync::Arc};

use heirloom_protocol::{
    ConversationId, Hash,
    conversation::{Accounts, ConversationChain},
};
use zeroize::Zeroizing;

use crate::{
    error::Result,
    keys::{EpochKey, HolderKey, PersonKey},
    ledger::trust::chains,
    store::{self, Tx},
};

/// All that a thief gets from an unlocked device.
pub struct StolenKeys {
    pub device: Arc<HolderKey>,
    pub person_keys: HashMap<Hash, PersonKey>,
    pub epoch_keys: HashMap<Hash, EpochKey>,
    /// New recovery codes that the user has yet to save.
    pub unsaved_codes: Vec<Zeroizing<String>>,
    pub accounts: Accounts,
    pub conversations: HashMap<ConversationId, Arc<ConversationChain>>,
}

pub(crate) fn keys(tx: &Tx) -> Result<StolenKeys> {
    let mut stolen = StolenKeys {
        device: tx.me.device.clone(),
        person_keys: HashMap::new(),
        epoch_keys: HashMap::new(),
        unsaved_codes: store::recovery::unsaved_codes(tx)?,
        accounts: chains::accounts(tx, store::accounts::all(tx)?)?,
        conversations: HashMap::new(),
    };
    for generation in store::keys::all_generations(tx)? {
        if let Some(secret) = store::keys::person_key(tx, generation)? {
            stolen
                .person_keys
                .insert(generation, PersonKey::new(secret));
        }
    }
    for epoch in store::keys::all_epochs(tx)? {
        if let Some(secret) = store::keys::epoch_key(tx, epoch)? {
            stolen.epoch_keys.insert(epoch, EpochKey::new(secret));
        }
    }
    for id in store::conversations::all(tx)? {
        if let Some(chain) = chains::conversation(tx, id)? {
            stolen.conversations.insert(id, chain);
        }
    }
    Ok(stolen)
}
