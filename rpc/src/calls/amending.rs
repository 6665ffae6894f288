//! Editing a message, reacting to one, and passing one on. Each goes out in the background.

use std::sync::Arc;

use heirloom_client_core::Draft;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{MessageRef, OneMessage};
use crate::{
    Id, Result,
    objects::{Queued, Version, list},
    session::Session,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    chat: String,
    message: MessageRef,
    /// The new text, or a file's new caption.
    text: String,
    /// Sends it even though it holds a recovery code.
    #[serde(default)]
    force: bool,
}

pub(crate) async fn edit(session: Arc<Session>, params: Edit) -> Result<Queued> {
    // Calls run side by side, and the later of two edits has to stand.
    let _turn = session.queueing.lock().await;
    let mut text = Draft::text(params.text);
    if params.force {
        text = text.force();
    }
    let client = session.client()?;
    let id = client.queue_edit(params.chat, params.message, text).await?;
    Ok(Queued { id: Id(id) })
}

pub(crate) async fn versions(session: Arc<Session>, params: OneMessage) -> Result<Vec<Version>> {
    let client = session.client()?;
    Ok(list(&client.versions(params.chat, params.message).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct React {
    chat: String,
    message: MessageRef,
    /// Null takes this account's reaction back.
    emoji: Option<String>,
}

pub(crate) async fn react(session: Arc<Session>, params: React) -> Result<Queued> {
    let _turn = session.queueing.lock().await;
    let client = session.client()?;
    let id = client
        .queue_reaction(params.chat, params.message, params.emoji.as_deref())
        .await?;
    Ok(Queued { id: Id(id) })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forward {
    chat: String,
    message: MessageRef,
    /// The chat that gets the copy.
    to: String,
    /// Sends a file byte for byte, with any metadata that it has.
    #[serde(default)]
    original: bool,
    /// Sends it even though it holds a recovery code.
    #[serde(default)]
    force: bool,
}

pub(crate) async fn forward(session: Arc<Session>, params: Forward) -> Result<Queued> {
    let client = session.client()?;
    let mut draft = client.draft_to_forward(params.chat, params.message).await?;
    if params.original {
        draft = draft.original();
    }
    if params.force {
        draft = draft.force();
    }
    let id = client.queue(params.to, draft).await?;
    Ok(Queued { id: Id(id) })
}
