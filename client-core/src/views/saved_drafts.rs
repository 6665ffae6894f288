//! What the user left unsent in a chat.

use crate::{
    error::Result,
    ledger::{
        outbox::saved_drafts,
        timeline::targets,
        trust::chat_names::{self, Resolved},
    },
    model::{ChatRef, SavedDraft},
    store::{self, Tx},
    views::messages,
};

pub(crate) fn of(tx: &Tx, chat: &ChatRef) -> Result<Option<SavedDraft>> {
    let chat = chat_names::resolve(tx, chat)?;
    let Some(stored) = store::saved_drafts::get(tx, &saved_drafts::key(tx, &chat)?)? else {
        return Ok(None);
    };
    let mut reply_to = None;
    if let (Resolved::Chat(id), Some(target)) = (chat, stored.reply_to) {
        let seq = targets::current_seq(tx, id, target)?;
        reply_to = messages::at_seq(tx, id, seq)?.filter(|message| message.id == target.id);
    }
    Ok(Some(SavedDraft {
        text: stored.text,
        reply_to,
    }))
}
