//! What was verified on its way into the database, decoded once.

use std::{collections::HashMap, sync::Arc};

use heirloom_protocol::{
    AccountId, ConversationId, Hash,
    conversation::{Accounts, ConversationChain},
};

use crate::{
    keys::{EpochKey, PersonKey},
    model::Profile,
};

/// Others can start chats and grow their chains, so past this many bytes of links they are read
/// again when needed.
const MOST_LINK_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Cache {
    pub(crate) accounts: Accounts,
    pub(crate) names: Names,
    pub(crate) conversations: HashMap<ConversationId, Arc<ConversationChain>>,
    pub(crate) person_keys: HashMap<Hash, Arc<PersonKey>>,
    pub(crate) epoch_keys: HashMap<Hash, Arc<EpochKey>>,
    link_bytes: usize,
}

/// What people are called. It all depends on pins, on profiles and on who else is known, so it is
/// dropped together.
#[derive(Default)]
pub(crate) struct Names {
    pub(crate) of_accounts: HashMap<AccountId, String>,
    pub(crate) profiles: Option<Arc<HashMap<AccountId, Profile>>>,
}

impl Names {
    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }
}

impl Cache {
    /// `link_bytes` is the size of those links that the cache did not have.
    pub(crate) fn add_conversation(&mut self, chain: Arc<ConversationChain>, link_bytes: usize) {
        if self.link_bytes > MOST_LINK_BYTES && link_bytes > 0 {
            self.conversations = HashMap::new();
            self.epoch_keys = HashMap::new();
            self.link_bytes = 0;
        }
        self.link_bytes += link_bytes;
        self.conversations.insert(chain.id(), chain);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_long_chains_takes_bounded_room() {
        let mut cache = Cache::default();
        for count in 1..100 {
            let id = ConversationId::random();
            cache.add_conversation(Arc::new(ConversationChain::new(id)), MOST_LINK_BYTES / 8);
            assert!(cache.conversations.contains_key(&id));
            assert_eq!(cache.conversations.len(), (count - 1) % 9 + 1);
        }
    }
}
