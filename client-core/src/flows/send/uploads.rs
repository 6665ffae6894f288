//! Uploads the files of queued messages, and sends what waited for them. An upload holds no lock
//! but that of its file, so other chats go on meanwhile.

use std::time::Duration;

use heirloom_protocol::{
    ConversationId, MessageId,
    wire::{AttachBlobs, RefusalCode},
};

use crate::{
    error::{ErrorKind, Result},
    flows::{
        context::{Callback, Context, tolerate},
        publish::{blob_uploads, records},
        send::{flush, sweep},
    },
    ledger::{
        outbox::outcomes,
        trust::{chains, sealing},
    },
    model::{Progress, blobs_of},
    platform::time,
    store::{self, outbox::Outgoing, sent_blobs::SentFile},
};

/// How often to look whether another task or process has finished an upload.
const LOCK_POLL: Duration = Duration::from_millis(100);

/// How often an upload looks whether its message has been cancelled, perhaps by another process.
const CANCEL_POLL: Duration = Duration::from_secs(1);

/// Sends all that is queued, except a file that another task or process is uploading, and what
/// waits for that.
pub(crate) async fn flush_all(cx: Context<'_>) -> Result<()> {
    flush::send_ready(cx).await?;
    records::upload_tombstones(cx).await?;
    upload_all(cx).await
}

/// Sends all that is queued, and waits for those files of one chat, or of all, that others are
/// uploading.
pub(crate) async fn flush_and_wait(cx: Context<'_>, only: Option<ConversationId>) -> Result<()> {
    for id in cx
        .db
        .read(move |tx| store::outbox::awaiting_upload(tx, only))
        .await?
    {
        upload_one(cx, id, &|_| {}).await?;
    }
    flush::send_ready(cx).await?;
    sweep::spool(&cx).await
}

/// Takes one step towards sending the message `id`: a round or, if nothing can go, the upload that
/// it waits for.
pub(crate) async fn advance(cx: Context<'_>, id: MessageId) -> Result<()> {
    if flush::send_round(cx).await? {
        return Ok(());
    }
    match cx
        .db
        .read(move |tx| store::outbox::upload_ahead_of(tx, id))
        .await?
    {
        Some(file) => upload_one(cx, file, &|_| {}).await,
        None => Ok(()),
    }
}

/// Uploads one message's file, or waits until whoever is uploading it has.
pub(crate) async fn upload_one(
    cx: Context<'_>,
    id: MessageId,
    progress: Callback<'_, Progress>,
) -> Result<()> {
    flush::send_ready(cx).await?;
    while !try_upload(cx, id, progress).await? {
        time::sleep(LOCK_POLL).await;
    }
    Ok(())
}

/// Uploads each queued file that nobody else is uploading, and sends what waited for it.
pub(crate) async fn upload_all(cx: Context<'_>) -> Result<()> {
    for id in cx
        .db
        .read(|tx| store::outbox::awaiting_upload(tx, None))
        .await?
    {
        flush::send_ready(cx).await?;
        try_upload(cx, id, &|_| {}).await?;
        flush::send_ready(cx).await?;
    }
    put_back_files(cx).await?;
    sweep::spool(&cx).await
}

/// Returns false if another task or process is at it. A lasting refusal is recorded on the message.
async fn try_upload(
    cx: Context<'_>,
    id: MessageId,
    progress: Callback<'_, Progress>,
) -> Result<bool> {
    let Some(message) = cx
        .db
        .read(move |tx| store::outbox::get_awaiting_upload(tx, id))
        .await?
    else {
        return Ok(true);
    };
    let outcome = tokio::select! {
        outcome = lock_and_upload(cx, &message, progress) => outcome,
        cancelled = until_cancelled(cx, id) => return cancelled.map(|()| true),
    };
    match outcome {
        Ok(false) => return Ok(false),
        Ok(true) => {
            cx.db
                .write(move |tx| store::outbox::set_uploaded(tx, id))
                .await?
        }
        Err(error) if error.concerns_one_chat() || error.kind() == ErrorKind::Storage => {
            cx.db
                .write(move |tx| outcomes::fail(tx, id, &error))
                .await?
        }
        Err(error) => return Err(error),
    }
    Ok(true)
}

async fn until_cancelled(cx: Context<'_>, id: MessageId) -> Result<()> {
    loop {
        time::sleep(CANCEL_POLL).await;
        let queued = cx.db.read(move |tx| store::outbox::get(tx, id)).await?;
        if queued.is_none() {
            return Ok(());
        }
    }
}

async fn lock_and_upload(
    cx: Context<'_>,
    message: &Outgoing,
    progress: Callback<'_, Progress>,
) -> Result<bool> {
    let blobs = blobs_of(&message.body);
    let main_blob = blobs.first().map(|blob| blob.id).unwrap_or_default();
    let Some(spool) = cx.spool.try_lock(main_blob)? else {
        return Ok(false);
    };
    if let Some(conversation) = message.conversation {
        // A file that could never be sent is not uploaded.
        cx.db
            .read(move |tx| match chains::conversation(tx, conversation)? {
                Some(chain) => sealing::check_may_write(tx, &chain),
                None => Ok(()),
            })
            .await?;
    }
    blob_uploads::upload(cx, &spool, &blobs, progress).await?;
    Ok(true)
}

/// After a rollback, uploads what the server lacks of each sent file that is still in the spool.
async fn put_back_files(cx: Context<'_>) -> Result<()> {
    for file in cx.db.read(store::sent_blobs::unsent).await? {
        match put_back_file(cx, &file).await {
            // Its message is not back yet, and a member may still bring it.
            Err(error) if file.is_set_aside && error.is(RefusalCode::NotFound) => continue,
            // The server is still collecting its own copy, or the account has no room just now.
            Err(error)
                if error.is(RefusalCode::Conflict) || error.kind() == ErrorKind::OverQuota =>
            {
                continue;
            }
            outcome => tolerate(outcome)?,
        }
        cx.db
            .write(move |tx| store::sent_blobs::set_sent(tx, &file))
            .await?;
    }
    Ok(())
}

async fn put_back_file(cx: Context<'_>, file: &SentFile) -> Result<()> {
    let attach = AttachBlobs {
        conversation: file.conversation,
        message: file.message,
    };
    if file.is_set_aside {
        // A sender who has left the chat is not shown that a member has put their message back.
        // Attaching is refused until then, which saves an upload that nothing would refer to.
        cx.call(&attach).await?;
    }
    let mut blobs = blobs_of(&file.content);
    blobs.retain(|blob| cx.spool.has(blob.id));
    blob_uploads::upload(cx, &cx.spool, &blobs, &|_| {}).await?;
    cx.call(&attach).await?;
    Ok(())
}
