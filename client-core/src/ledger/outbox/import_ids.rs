//! The ids of imported messages. They follow from what the export says, so every device of the
//! account finds what any of them has imported, and the server stores no message twice.

use std::sync::Arc;

use heirloom_import::Key;
use heirloom_protocol::{ConversationId, MessageId};

use crate::{
    error::{Error, Result},
    keys::PersonKey,
    ledger::{timeline::imported, trust::keyring},
    store::{self, Tx, rows::RowFacts},
};

pub(super) struct Ids {
    conversation: ConversationId,
    /// Without it, the server could confirm a guess at a message's time and text.
    first_key: Arc<PersonKey>,
    /// No once key has such a scope.
    scope: Vec<u8>,
}

impl Ids {
    pub(super) fn of(tx: &Tx, conversation: ConversationId) -> Result<Self> {
        let Some(first_key) = keyring::first_person_key(tx)? else {
            return Err(Error::tampered(
                "this device lacks the account's first key, which an import needs",
            ));
        };
        Ok(Self {
            conversation,
            first_key,
            scope: [b"import", conversation.as_ref()].concat(),
        })
    }

    /// The id of a message that has no file. With one, it has the twin of this.
    pub(super) fn id(&self, key: Key) -> MessageId {
        self.first_key.once_id(&self.scope, &hex::encode(key.0))
    }

    /// The row of a message, with its file if it has come with one.
    pub(super) fn row(&self, tx: &Tx, id: MessageId) -> Result<Option<RowFacts>> {
        for id in [imported::twin(id), id] {
            let rows = store::rows::with_id(tx, self.conversation, Some(tx.me.account), id)?;
            if let Some(row) = rows.into_iter().find(|row| !row.is_replay()) {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }
}
