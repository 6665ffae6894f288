//! Acting on a chat, or on a message that is in one.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{InChat, MessageRef, OneMessage, once_saved, recovery::code_or_passphrase};
use crate::{Result, Secret, session::Session};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MarkRead {
    chat: String,
    /// The last message that was read. By default, the chat's newest.
    message: Option<MessageRef>,
}

pub(crate) async fn mark_read(session: Arc<Session>, params: MarkRead) -> Result {
    let client = session.client()?;
    once_saved(match params.message {
        Some(message) => client.mark_read_through(params.chat, message).await,
        None => client.mark_read(params.chat, None).await,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Switch {
    chat: String,
    on: bool,
}

pub(crate) async fn mute(session: Arc<Session>, params: Switch) -> Result {
    once_saved(session.client()?.mute(params.chat, params.on).await)
}

pub(crate) async fn archive(session: Arc<Session>, params: Switch) -> Result {
    once_saved(session.client()?.archive(params.chat, params.on).await)
}

pub(crate) async fn accept(session: Arc<Session>, params: InChat) -> Result {
    once_saved(session.client()?.accept(params.chat).await)
}

pub(crate) async fn clear(session: Arc<Session>, params: InChat) -> Result {
    once_saved(session.client()?.clear(params.chat).await)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Star {
    chat: String,
    message: MessageRef,
    on: bool,
}

pub(crate) async fn star(session: Arc<Session>, params: Star) -> Result {
    let client = session.client()?;
    once_saved(client.star(params.chat, params.message, params.on).await)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delete {
    chat: String,
    message: MessageRef,
    /// Otherwise it is deleted only on this account's devices.
    for_everyone: bool,
    /// The recovery code or passphrase, after the failure `needs_proof`.
    proof: Option<Secret>,
}

pub(crate) async fn delete(session: Arc<Session>, params: Delete) -> Result {
    let client = session.client()?;
    let Delete {
        chat,
        message,
        for_everyone,
        proof,
    } = params;
    if !for_everyone {
        return once_saved(client.delete_for_me(chat, message).await);
    }
    let Some(proof) = proof else {
        return once_saved(client.delete_for_everyone(chat, message).await);
    };
    // A proof is never stored, so this deletion cannot wait for the server to come back.
    let proof = code_or_passphrase(&client, &proof)?;
    Ok(client
        .delete_for_everyone_with_proof(chat, message, &proof)
        .await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Report {
    chat: String,
    message: MessageRef,
    #[serde(default)]
    reason: String,
}

pub(crate) async fn report(session: Arc<Session>, params: Report) -> Result {
    let client = session.client()?;
    Ok(client
        .report(params.chat, params.message, &params.reason)
        .await?)
}

pub(crate) async fn seen_by(session: Arc<Session>, params: OneMessage) -> Result<Vec<String>> {
    Ok(session
        .client()?
        .seen_by(params.chat, params.message)
        .await?)
}
