//! Stores what the user has typed in a chat and not sent. It never leaves the device.

use crate::{
    error::Result,
    ledger::{
        timeline::targets,
        trust::{
            chat_names::{self, Resolved},
            names,
        },
    },
    model::{ChatRef, MessageRef},
    store::{self, Tx, saved_drafts::StoredDraft},
};

pub(crate) fn save(
    tx: &Tx,
    chat: &ChatRef,
    text: String,
    reply_to: Option<MessageRef>,
) -> Result<()> {
    let chat = chat_names::resolve(tx, chat)?;
    let key = key(tx, &chat)?;
    let mut target = None;
    if let (Resolved::Chat(id), Some(message)) = (chat, reply_to) {
        // The text is worth saving even if the message that it answers is gone.
        target = targets::find(tx, id, message).ok();
    }
    if text.is_empty() && target.is_none() {
        return store::saved_drafts::remove(tx, &key);
    }
    let draft = StoredDraft {
        text,
        reply_to: target,
    };
    store::saved_drafts::set(tx, &key, &draft)
}

/// A direct chat goes by the other person's name, so that its draft stays when the chat begins.
pub(crate) fn key(tx: &Tx, chat: &Resolved) -> Result<String> {
    Ok(match chat {
        Resolved::Stranger(name) => format!("@{name}"),
        Resolved::Chat(id) => match store::conversations::peer(tx, *id)? {
            Some(peer) => format!("@{}", names::person(tx, peer)?.name),
            None => id.to_string(),
        },
    })
}
