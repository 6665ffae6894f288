use std::{collections::HashMap, sync::Arc};

use heirloom_protocol::{
    ConversationId, Hash,
    conversation::{Accounts, ConversationChain},
};

use super::{EpochKey, HolderKey, PersonKey};
use crate::{Client, Result, Zeroizing};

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

impl Client {
    /// Copies out every key that this device has.
    pub async fn steal_keys(&self) -> Result<StolenKeys> {
        self.read(|tx| {
            let person_keys = tx
                .all("SELECT generation, key FROM person_keys", &[])?
                .into_iter();
            let epoch_keys = tx
                .all("SELECT epoch, key FROM epoch_keys", &[])?
                .into_iter();
            let mut conversations = HashMap::new();
            for id in tx.all("SELECT id FROM conversations", &[])? {
                conversations.extend(tx.conversation(id)?.map(|chain| (id, chain)));
            }
            Ok(StolenKeys {
                device: tx.me.device.clone(),
                person_keys: person_keys
                    .map(|(id, key)| (id, PersonKey::new(key)))
                    .collect(),
                epoch_keys: epoch_keys
                    .map(|(id, key)| (id, EpochKey::new(key)))
                    .collect(),
                unsaved_codes: tx.all("SELECT code FROM unsaved_codes", &[])?,
                accounts: tx.accounts(tx.all("SELECT id FROM accounts", &[])?)?,
                conversations,
            })
        })
        .await
    }
}
