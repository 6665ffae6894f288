//! What a person does to a chat or a message. Markers, marks and mutes hold on this device at once,
//! and go out when they can.

use heirloom_protocol::{
    crypto::Secret,
    limits,
    wire::{Header, MarkKind, Report, Typing},
};

use crate::{
    error::{Error, ErrorKind, OrStorage, Result, ensure},
    flows::{
        chats::{
            reading::{self, Located},
            sending,
        },
        core::Core,
        driver,
        publish::records,
        send::sweep,
    },
    ledger::{
        timeline::{markers, marks, targets},
        trust::{
            chains, chat_names, keyring,
            sealing::{self, SealingKey},
            vault::{self, VaultKey},
        },
    },
    model::{ChatRef, MessageRef, code_guard},
    store::{self, Tx},
};

pub(crate) async fn mark_read(core: &Core, chat: ChatRef, through: Option<u64>) -> Result<()> {
    core.db
        .write(move |tx| markers::read(tx, chat_names::existing(tx, &chat)?, through))
        .await?;
    driver::run(core, records::upload_marks).await
}

pub(crate) async fn mark_read_through(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<()> {
    let Located {
        conversation,
        target,
    } = reading::locate(core, chat, message).await?;
    core.db
        .write(move |tx| {
            let seq = targets::current_seq(tx, conversation, target)?;
            markers::read_through_row(tx, conversation, seq)
        })
        .await?;
    driver::run(core, records::upload_marks).await
}

pub(crate) async fn typing(core: &Core, chat: ChatRef) -> Result<()> {
    let sealed = core
        .db
        .read(move |tx| {
            let chain = chains::known_conversation(tx, chat_names::existing(tx, &chat)?)?;
            // Typing is not worth a re-key, and the next message brings one.
            let Some(SealingKey { epoch, key }) = sealing::key(tx, &chain)? else {
                return Ok(None);
            };
            Ok(Some(key.seal_typing(Typing {
                conversation: chain.id(),
                epoch,
                account: tx.me.account,
                ..Typing::default()
            })))
        })
        .await?;
    if let Some(typing) = sealed {
        driver::call(core, &typing).await?;
    }
    Ok(())
}

pub(crate) async fn star(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    is_starred: bool,
) -> Result<()> {
    let message = reading::locate(core, chat, message).await?;
    let row = core
        .db
        .read(move |tx| targets::with_content(tx, message.conversation, message.target))
        .await?;
    ensure(
        row.is_some() || !is_starred,
        ErrorKind::NotAllowed,
        "that has no content to star; choose a message",
    )?;
    set_mark(core, message, MarkKind::Starred, is_starred).await
}

pub(crate) async fn delete_for_me(core: &Core, chat: ChatRef, message: MessageRef) -> Result<()> {
    let message = reading::locate(core, chat, message).await?;
    // The mark holds on this device even if it cannot go out, so the message's file goes either
    // way.
    let marked = set_mark(core, message, MarkKind::Deleted, true).await;
    sweep::spool(core).await?;
    sweep::cache(core).await?;
    marked
}

pub(crate) async fn delete_for_everyone(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<()> {
    sending::delete(core, reading::locate(core, chat, message).await?).await?;
    sweep::cache(core).await
}

pub(crate) async fn report(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    reason: &str,
) -> Result<()> {
    let advice = format!(
        "the reason is longer than {} bytes; shorten it",
        limits::REASON_BYTES
    );
    ensure(
        reason.len() <= limits::REASON_BYTES,
        ErrorKind::TooLarge,
        advice,
    )?;
    code_guard::check_text("the reason", reason, code_guard::LEAVE_OUT)?;
    let message = reading::locate(core, chat, message).await?;
    let key = core.db.read(move |tx| message_key(tx, message)).await?;
    let request = Report {
        conversation: message.conversation,
        seq: message.target.seq,
        message_key: key.expose_secret().to_vec().into(),
        reason: reason.to_owned(),
    };
    driver::call(core, &request).await?;
    set_mark(core, message, MarkKind::Reported, true).await
}

/// The row is matched by its id too, so that a rollback just now cannot have another message's key
/// disclosed.
fn message_key(tx: &Tx, message: Located) -> Result<Secret> {
    let Some(row) = targets::with_content(tx, message.conversation, message.target)? else {
        return Err(Error::new(
            ErrorKind::NotAllowed,
            "that has no content to report",
        ));
    };
    let header = store::rows::payload(tx, row.at)?
        .record
        .reload::<Header>()
        .or_storage()?;
    let key =
        keyring::epoch_key(tx, header.epoch)?.ok_or_else(|| Error::damaged("a key is gone"))?;
    Ok(key.message_key(&header))
}

pub(crate) async fn mute(core: &Core, chat: ChatRef, is_muted: bool) -> Result<()> {
    core.db
        .write(move |tx| {
            vault::set_flag(
                tx,
                VaultKey::Mute(chat_names::existing(tx, &chat)?),
                is_muted,
            )
        })
        .await?;
    driver::run(core, records::upload_vault).await
}

async fn set_mark(core: &Core, message: Located, kind: MarkKind, is_set: bool) -> Result<()> {
    core.db
        .write(move |tx| marks::set(tx, message.conversation, message.target, kind, is_set))
        .await?;
    driver::run(core, records::upload_marks).await
}
