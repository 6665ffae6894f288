//! Sending, and the outbox. A file's bytes do not fit a call, so they are left to the transport.

use std::{sync::Arc, time::Duration};

use heirloom_client_core::{Attachment, Client, Draft, ErrorKind, MessageId};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{InChat, MessageRef, NoParams};
use crate::{
    Failure, Id, Result,
    objects::{Queued, Receipt, UnsentMessage, list},
    session::Session,
};

/// A message to send.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outgoing {
    /// A conversation's id, `@name`, or a group's title.
    chat: String,
    /// Up to 64 KiB, delivered exactly as it is.
    text: String,
    /// The message that it answers.
    reply_to: Option<MessageRef>,
    /// Sends once for this key and chat, however often the call is repeated.
    once: Option<String>,
    /// Sends it even though it holds a recovery code.
    #[serde(default)]
    force: bool,
    /// With a file: files that are sent in a row under one random number are an album.
    album: Option<u32>,
    /// With a file: it is a voice note that lasts so long, and goes as it was recorded.
    voice_ms: Option<u32>,
}

impl Outgoing {
    /// Queues the message. With a file, the text is the caption.
    pub async fn queue(self, client: &Client, mut file: Option<Attachment>) -> Result<Queued> {
        if let Some(ms) = self.voice_ms {
            file = file.map(|file| file.voice_note(Duration::from_millis(ms.into())));
        }
        let mut draft = match file {
            Some(file) if self.text.is_empty() => Draft::file(file),
            Some(file) => Draft::file(file.caption(self.text)),
            None => Draft::text(self.text),
        };
        if let Some(message) = self.reply_to {
            draft = draft.reply_to(message);
        }
        if let Some(number) = self.album {
            draft = draft.in_album(number);
        }
        if let Some(key) = self.once {
            draft = draft.once(key);
        }
        if self.force {
            draft = draft.force();
        }
        let id = Id(client.queue(self.chat, draft).await?);
        Ok(Queued { id })
    }
}

pub(crate) async fn queue(session: Arc<Session>, message: Outgoing) -> Result<Queued> {
    let _turn = session.queueing.lock().await;
    message.queue(&session.client()?, None).await
}

pub(crate) async fn send(session: Arc<Session>, message: Outgoing) -> Result<Receipt> {
    let client = session.client()?;
    let queued = queue(session, message).await?;
    let mut receipt = None;
    client
        .deliver(&[queued.id.0], |it| receipt = Some(it))
        .await?;
    receipt.map(Receipt::from).ok_or_else(|| {
        let advice = "the message was taken out of the outbox; send it again";
        Failure::of_kind(ErrorKind::NotFound, advice)
    })
}

pub(crate) async fn outbox(session: Arc<Session>, _: NoParams) -> Result<Vec<UnsentMessage>> {
    Ok(list(&session.client()?.outbox().await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct InOutbox {
    id: Id<MessageId>,
}

pub(crate) async fn retry(session: Arc<Session>, params: InOutbox) -> Result {
    Ok(session.client()?.retry(params.id.0).await?)
}

pub(crate) async fn cancel(session: Arc<Session>, params: InOutbox) -> Result {
    Ok(session.client()?.cancel(params.id.0).await?)
}

pub(crate) async fn typing(session: Arc<Session>, params: InChat) -> Result {
    Ok(session.client()?.typing(params.chat).await?)
}
