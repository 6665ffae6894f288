//! What a person does to a chat or a message. Markers and marks hold on this device at once,
//! and go out when they can.

use heirloom_protocol::{
    ConversationId,
    crypto::Secret,
    limits,
    wire::{MarkKind, Report, Typing},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::{
        chats::{
            reading::{self, Located},
            sending, tidying,
        },
        core::Core,
        driver,
        publish::records,
        send::sweep,
    },
    ledger::{
        timeline::{amendments, markers, marks, targets},
        trust::{
            chains, consent,
            sealing::{self, SealingKey},
            vault::{self, VaultKey},
        },
    },
    model::{ChatRef, MessageRef, code_guard},
    store::{
        self, Tx,
        amendments::{MessageKey, Subject},
    },
};

pub(crate) async fn mark_read(core: &Core, chat: ChatRef, through: Option<u64>) -> Result<()> {
    let conversation = reading::existing_chat(core, chat).await?;
    core.db
        .write(move |tx| markers::read(tx, conversation, through))
        .await?;
    driver::run(core, records::upload_marks).await?;
    accept_if_not_yet(core, conversation).await?;
    sending::introduce(core, conversation).await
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
    driver::run(core, records::upload_marks).await?;
    accept_if_not_yet(core, conversation).await?;
    sending::introduce(core, conversation).await
}

pub(crate) async fn typing(core: &Core, chat: ChatRef) -> Result<()> {
    let conversation = reading::existing_chat(core, chat).await?;
    let sealed = core
        .db
        .read(move |tx| {
            let chain = chains::known_conversation(tx, conversation)?;
            // Typing is not worth a re-key, and the next message brings one.
            let Some(SealingKey { epoch, key }) = sealing::key(tx, &chain)? else {
                return Ok(None);
            };
            if vault::is_set(tx, VaultKey::HideActivity)? {
                return Ok(None);
            }
            Ok(Some(key.seal_typing(Typing {
                conversation: chain.id(),
                epoch,
                account: tx.me.account,
                ..Typing::default()
            })))
        })
        .await?;
    accept_if_not_yet(core, conversation).await?;
    if let Some(typing) = sealed {
        driver::call(core, &typing).await?;
    }
    Ok(())
}

async fn accept_if_not_yet(core: &Core, id: ConversationId) -> Result<()> {
    if core.db.read(move |tx| consent::is_accepted(tx, id)).await? {
        return Ok(());
    }
    tidying::accept(core, id.into()).await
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
    for (seq, key) in core
        .db
        .read(move |tx| keys_to_disclose(tx, message))
        .await?
    {
        let request = Report {
            conversation: message.conversation,
            seq,
            message_key: key.expose_secret().to_vec().into(),
            reason: reason.to_owned(),
        };
        driver::call(core, &request).await?;
    }
    set_mark(core, message, MarkKind::Reported, true).await
}

/// The sequence number and the key of a message, and then of each edit that the user can see. The
/// newest alone would let an author edit abuse away before it is reported.
///
/// The row is matched by its id too, so that a rollback just now cannot have another message's key
/// disclosed.
fn keys_to_disclose(tx: &Tx, message: Located) -> Result<Vec<(u64, Secret)>> {
    let Located {
        conversation,
        target,
    } = message;
    let Some(row) = targets::with_content(tx, conversation, target)? else {
        return Err(Error::new(
            ErrorKind::NotAllowed,
            "that has no content to report",
        ));
    };
    let mut rows = vec![(row.seq, row.at)];
    let subject = Subject::Text(MessageKey::of(conversation, target));
    let edits = store::amendments::newest_first(tx, subject, target.author, limits::LISTED_EDITS)?;
    rows.extend(edits.iter().rev().map(|edit| (edit.seq, edit.at)));
    let mut keys = Vec::new();
    for (seq, at) in rows {
        let key = amendments::message_key(tx, at)?;
        keys.push((seq, key.ok_or_else(|| Error::damaged("a key is gone"))?));
    }
    Ok(keys)
}

async fn set_mark(core: &Core, message: Located, kind: MarkKind, is_set: bool) -> Result<()> {
    core.db
        .write(move |tx| marks::set(tx, message.conversation, message.target, kind, is_set))
        .await?;
    driver::run(core, records::upload_marks).await
}
