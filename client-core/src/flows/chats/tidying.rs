//! Keeps the inbox in order: accepting a request, muting, archiving and clearing. Each holds on
//! this device at once, and goes out when it can.

use heirloom_protocol::ConversationId;

use crate::{
    error::Result,
    flows::{chats::sending, core::Core, driver, publish::records, send::sweep},
    ledger::{
        timeline::{archive, marks},
        trust::{chat_names, consent},
    },
    model::ChatRef,
    store::Tx,
};

pub(crate) async fn accept(core: &Core, chat: ChatRef) -> Result<()> {
    let id = change_vault(core, chat, consent::accept).await?;
    sending::introduce(core, id).await
}

pub(crate) async fn mute(core: &Core, chat: ChatRef, is_muted: bool) -> Result<()> {
    change_vault(core, chat, move |tx, id| {
        archive::set_muted(tx, id, is_muted)
    })
    .await?;
    Ok(())
}

pub(crate) async fn archive(core: &Core, chat: ChatRef, is_archived: bool) -> Result<()> {
    change_vault(core, chat, move |tx, id| archive::set(tx, id, is_archived)).await?;
    Ok(())
}

pub(crate) async fn clear(core: &Core, chat: ChatRef) -> Result<()> {
    core.db
        .write(move |tx| marks::clear(tx, chat_names::existing(tx, &chat)?))
        .await?;
    sweep::spool(core).await?;
    sweep::cache(core).await?;
    driver::run(core, records::upload_marks).await?;
    let outcome = "the chat is cleared on this device alone for now";
    core.session.server().check_is_updated(outcome).await
}

async fn change_vault(
    core: &Core,
    chat: ChatRef,
    change: impl FnOnce(&Tx, ConversationId) -> Result<()> + Send + 'static,
) -> Result<ConversationId> {
    let id = core
        .db
        .write(move |tx| {
            let id = chat_names::existing(tx, &chat)?;
            change(tx, id)?;
            Ok(id)
        })
        .await?;
    driver::run(core, records::upload_vault).await?;
    Ok(id)
}
