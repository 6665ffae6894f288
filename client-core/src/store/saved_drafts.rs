//! The `saved_drafts` table: what the user has typed in each chat, and not sent.

use heirloom_protocol::wire::Target;

use crate::{
    error::Result,
    store::{sql::row_struct, tx::Tx},
};

row_struct! {
    pub(crate) struct StoredDraft {
        text: String,
        reply_to: Option<Target>,
    }
}

pub(crate) fn get(tx: &Tx, chat: &str) -> Result<Option<StoredDraft>> {
    tx.one(
        "SELECT text, reply_to FROM saved_drafts WHERE chat = ?1",
        &[&chat],
    )
}

pub(crate) fn set(tx: &Tx, chat: &str, draft: &StoredDraft) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO saved_drafts (chat, text, reply_to) VALUES (?1, ?2, ?3)";
    tx.execute(sql, &[&chat, &draft.text, &draft.reply_to])
}

pub(crate) fn remove(tx: &Tx, chat: &str) -> Result<()> {
    if tx.changes("DELETE FROM saved_drafts WHERE chat = ?1", &[&chat])? {
        tx.note_erasure();
    }
    Ok(())
}
