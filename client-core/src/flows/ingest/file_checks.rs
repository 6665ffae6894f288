//! Downloads a message's blob, and records a problem if the server's copy is damaged.

use heirloom_protocol::{
    ConversationId,
    wire::{self, BlobKey, Target, body::Content},
};

use crate::{
    error::{Error, ErrorKind, Result},
    files::sink::Sink,
    flows::{
        context::{Callback, Context},
        fetch::blob_parts::{self, BlobVerdict},
        ingest::log,
    },
    ledger::{timeline::targets, trust::problems},
    model::{ProblemKind, Progress},
    store::{self, Tx, rows::RowPlace},
};

/// `row` is the message that names the blob. Progress is in bytes.
pub(crate) async fn download(
    cx: Context<'_>,
    row: RowPlace,
    blob: &BlobKey,
    sink: Sink,
    progress: Callback<'_, Progress>,
) -> Result<()> {
    if blob_parts::download(cx, blob, sink, progress).await? == BlobVerdict::Whole {
        return Ok(());
    }
    // Its sender may have deleted it a moment ago, and then the message has no file any more.
    log::read(cx).await?;
    cx.db
        .write(move |tx| {
            file_of(
                tx,
                row.conversation,
                targets::find(tx, row.conversation, row.seq.into())?,
            )?;
            problems::add_for_row(tx, row.conversation, row.seq, ProblemKind::DamagedFile)
        })
        .await?;
    Err(Error::new(
        ErrorKind::Tampered,
        "the server's copy of that file is damaged or gone; ask its sender to send it again",
    ))
}

/// What a message says about its file.
pub(crate) fn file_of(tx: &Tx, conversation: ConversationId, target: Target) -> Result<wire::File> {
    if let Some(row) = targets::with_content(tx, conversation, target)?
        && let Some(body) = store::rows::payload(tx, row.at)?.content
        && let Some(Content::File(file)) = body.content
    {
        return Ok(file);
    }
    Err(Error::new(
        ErrorKind::NotFound,
        format!(
            "message {} has no file; the chat's history shows those that do",
            target.seq
        ),
    ))
}
