//! Queues messages, and waits for their receipts. Emptying the outbox is left to `send`.

use std::{
    collections::{BTreeSet, HashSet},
    sync::OnceLock,
};

use heirloom_protocol::{ConversationId, MessageId, limits, wire::body::Content};

use crate::{
    error::{ErrorKind, Result, ensure},
    files::attachments,
    flows::{
        chats::reading::Located,
        context::Callback,
        core::Core,
        driver,
        fetch::lookups,
        publish::records,
        send::{flush, sweep, uploads},
    },
    ledger::{
        outbox::{
            introductions,
            outcomes::{self, Outcomes},
            queue,
        },
        trust::chat_names::{self, Resolved},
    },
    model::{ChatRef, Draft, Receipt},
    platform::tasks::blocking,
    store,
};

pub(crate) async fn send(core: &Core, chat: ChatRef, draft: Draft) -> Result<Receipt> {
    let id = queue(core, chat, draft).await?;
    deliver_one(core, id).await
}

pub(crate) async fn queue(core: &Core, chat: ChatRef, draft: Draft) -> Result<MessageId> {
    queue_all(core, vec![(chat, draft)])
        .await?
        .pop()
        .ok_or_else(outcomes::not_queued)
}

pub(crate) async fn queue_all(
    core: &Core,
    drafts: Vec<(ChatRef, Draft)>,
) -> Result<Vec<MessageId>> {
    let ids = seal_files_and_queue(core, drafts).await;
    if ids.is_err() {
        sweep::spool(core).await?;
    }
    core.wake_listener();
    ids
}

async fn seal_files_and_queue(
    core: &Core,
    mut drafts: Vec<(ChatRef, Draft)>,
) -> Result<Vec<MessageId>> {
    let spool = core.spool.clone();
    let (drafts, blobs) = blocking(move || {
        let mut blobs = Vec::new();
        for (_, draft) in &mut drafts {
            draft.check()?;
            if let Some(attachment) = &draft.attachment {
                let sealed = attachments::seal(attachment, &spool, draft.is_forced)?;
                draft.body.content = Some(Content::File(sealed.description));
                blobs.extend(sealed.blobs);
            }
        }
        Ok((drafts, blobs))
    })
    .await?;
    // The blobs go through the transaction, so that they stay locked until it has committed, even
    // if the caller gives up.
    let (ids, _blobs) = core
        .db
        .write(|tx| Ok((queue::add_drafts(tx, drafts)?, blobs)))
        .await?;
    Ok(ids)
}

pub(crate) async fn deliver_one(core: &Core, id: MessageId) -> Result<Receipt> {
    let receipt = OnceLock::new();
    deliver(core, &[id], &|acknowledged| {
        receipt.get_or_init(|| acknowledged);
    })
    .await?;
    receipt.into_inner().ok_or_else(outcomes::not_queued)
}

pub(crate) async fn deliver(
    core: &Core,
    mut ids: &[MessageId],
    acknowledged: Callback<'_, Receipt>,
) -> Result<()> {
    let mut last_chat = None;
    loop {
        // One round sends at most a request's worth, so there is no need to look much further.
        let leading = ids[..ids.len().min(2 * limits::ITEMS_PER_REQUEST)].to_vec();
        let Outcomes { receipts, failure } =
            core.db.read(move |tx| outcomes::of(tx, &leading)).await?;
        ids = &ids[receipts.len()..];
        for receipt in receipts {
            last_chat = Some(receipt.conversation);
            acknowledged(receipt);
        }
        let Some(&next) = ids.first() else {
            if let Some(chat) = last_chat {
                introduce(core, chat).await?;
            }
            return sweep::spool(core).await;
        };
        let step = match failure {
            Some(failure) => Err(failure),
            None => driver::run(core, |cx| uploads::advance(cx, next)).await,
        };
        if let Err(error) = step {
            if !error.is_retryable() {
                withdraw(core, ids.to_vec(), acknowledged).await?;
            }
            return Err(error);
        }
    }
}

/// Sends the profile or the picture that has just become due in a chat. The caller's own work is
/// done, so if that fails, it goes with the next send.
pub(super) async fn introduce(core: &Core, chat: ConversationId) -> Result<()> {
    if core
        .db
        .read(move |tx| introductions::are_waiting(tx, chat))
        .await?
        && let Err(error) = driver::run(core, flush::send_ready).await
    {
        tracing::debug!(kind = error.kind().code(), "an introduction has to wait");
    }
    Ok(())
}

/// Takes messages out of the outbox, and reports those that turn out to have gone already.
async fn withdraw(
    core: &Core,
    ids: Vec<MessageId>,
    acknowledged: Callback<'_, Receipt>,
) -> Result<()> {
    let _no_round_is_under_way = core.sending.lock().await;
    for receipt in core
        .db
        .write(move |tx| outcomes::withdraw(tx, &ids))
        .await?
    {
        acknowledged(receipt);
    }
    sweep::spool(core).await
}

pub(crate) async fn retry(core: &Core, id: MessageId) -> Result<()> {
    let is_queued = core
        .db
        .write(move |tx| store::outbox::clear_failure(tx, id))
        .await?;
    core.wake_listener();
    ensure(
        is_queued,
        ErrorKind::NotFound,
        "that message cannot be retried; look in the outbox",
    )
}

pub(crate) async fn cancel(core: &Core, id: MessageId) -> Result<()> {
    let _no_round_is_under_way = core.sending.lock().await;
    core.db.write(move |tx| outcomes::cancel(tx, id)).await?;
    // What waited behind a file can go now.
    core.wake_listener();
    sweep::spool(core).await
}

pub(crate) async fn check_chats(core: &Core, chats: Vec<ChatRef>) -> Result<()> {
    let strangers = core
        .db
        .read(move |tx| {
            let mut strangers = BTreeSet::new();
            for chat in HashSet::<ChatRef>::from_iter(chats) {
                if let Resolved::Stranger(name) = chat_names::resolve(tx, &chat)? {
                    strangers.insert(name);
                }
            }
            Ok(Vec::from_iter(strangers))
        })
        .await?;
    for some in strangers.chunks(limits::ITEMS_PER_REQUEST) {
        driver::run(core, |cx| lookups::resolve(cx, some)).await?;
    }
    Ok(())
}

/// Deletes one of this account's messages for everyone, and then its edits.
pub(crate) async fn delete(core: &Core, message: Located) -> Result<()> {
    delete_row(core, message).await?;
    driver::run(core, |cx| {
        records::deliver_tombstones_of_edits(cx, message.conversation)
    })
    .await
}

async fn delete_row(core: &Core, message: Located) -> Result<()> {
    let Located {
        conversation,
        target,
    } = message;
    let Some(id) = core
        .db
        .write(move |tx| queue::add_deletion(tx, conversation, target))
        .await?
    else {
        return Ok(());
    };
    match deliver_one(core, id).await {
        Ok(_) => Ok(()),
        // If the account may not write in the chat, the deletion has left the outbox as a
        // tombstone.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let has_tombstone = driver::run(core, |cx| {
                records::deliver_tombstone(cx, conversation, target.id)
            })
            .await?;
            if has_tombstone { Ok(()) } else { Err(error) }
        }
        Err(error) => Err(error),
    }
}
