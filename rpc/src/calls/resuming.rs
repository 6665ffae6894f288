//! Taking a chat up where the user left it: the first unread message, and what was typed there.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{InChat, MessageRef, OneMessage};
use crate::{
    Result,
    objects::{Message, SavedDraft},
    session::Session,
};

pub(crate) async fn first_unread(session: Arc<Session>, params: InChat) -> Result<Option<Message>> {
    let first = session.client()?.first_unread(params.chat).await?;
    Ok(first.as_ref().map(Message::from))
}

pub(crate) async fn queue_read(session: Arc<Session>, params: OneMessage) -> Result {
    let client = session.client()?;
    Ok(client.queue_read(params.chat, params.message).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SaveDraft {
    chat: String,
    /// With no text and no `reply_to`, the draft is removed.
    text: String,
    reply_to: Option<MessageRef>,
}

pub(crate) async fn save_draft(session: Arc<Session>, params: SaveDraft) -> Result {
    // Calls run side by side, and an earlier draft must not replace a later one.
    let _turn = session.queueing.lock().await;
    let reply_to = params.reply_to.map(Into::into);
    let client = session.client()?;
    Ok(client
        .save_draft(params.chat, params.text, reply_to)
        .await?)
}

pub(crate) async fn saved_draft(
    session: Arc<Session>,
    params: InChat,
) -> Result<Option<SavedDraft>> {
    let _turn = session.queueing.lock().await;
    let saved = session.client()?.saved_draft(params.chat).await?;
    Ok(saved.map(|draft| SavedDraft {
        reply_to: draft.reply_to.as_ref().map(Message::from),
        text: draft.text,
    }))
}
