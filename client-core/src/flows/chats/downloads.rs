//! Gives an app a message's file: in a folder, in a writer, or as a thumbnail.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use heirloom_protocol::wire::{self, BlobKey};

use crate::{
    error::Result,
    files::sink::{PartialFile, SharedWriter, Sink},
    flows::{
        chats::reading::{self, Located},
        context::Callback,
        core::Core,
        driver,
        ingest::file_checks,
    },
    model::{ChatRef, MessageRef, Progress},
    platform::tasks::{blocking, lock},
    store::rows::RowPlace,
};

/// A thumbnail is held in memory, so a sender must not be able to make it large.
const LARGEST_THUMBNAIL: u64 = 1 << 20;

pub(crate) async fn save(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    folder: &Path,
    progress: Callback<'_, Progress>,
) -> Result<PathBuf> {
    let (row, file) = find(core, chat, message).await?;
    let folder = folder.to_owned();
    let blob = file.blob.clone();
    let partial = blocking(move || PartialFile::open(&folder, &blob)).await?;
    if let Err(error) = download(core, row, &file.blob, &partial.sink, progress).await {
        if !error.is_retryable() {
            partial.discard();
        }
        return Err(error);
    }
    blocking(move || partial.finish(&file.name)).await
}

pub(crate) async fn write(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    writer: SharedWriter,
    progress: Callback<'_, Progress>,
) -> Result<()> {
    let (row, file) = find(core, chat, message).await?;
    let sink = Sink::new(writer);
    download(core, row, &file.blob, &sink, progress).await?;
    blocking(move || sink.flush()).await
}

pub(crate) async fn thumbnail(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<Option<Vec<u8>>> {
    let (row, file) = find(core, chat, message).await?;
    let Some(thumbnail) = file.thumbnail.filter(|blob| blob.size <= LARGEST_THUMBNAIL) else {
        return Ok(None);
    };
    let bytes = Arc::new(Mutex::new(Vec::new()));
    download(core, row, &thumbnail, &Sink::new(bytes.clone()), &|_| {}).await?;
    Ok(Some(std::mem::take(&mut *lock(&bytes))))
}

async fn find(core: &Core, chat: ChatRef, message: MessageRef) -> Result<(RowPlace, wire::File)> {
    let Located {
        conversation,
        target,
    } = reading::locate(core, chat, message).await?;
    let file = core
        .db
        .read(move |tx| file_checks::file_of(tx, conversation, target))
        .await?;
    Ok((
        RowPlace {
            conversation,
            seq: target.seq,
        },
        file,
    ))
}

async fn download(
    core: &Core,
    row: RowPlace,
    blob: &BlobKey,
    sink: &Sink,
    progress: Callback<'_, Progress>,
) -> Result<()> {
    driver::run_unless_lost(core, |cx| {
        file_checks::download(cx, row, blob, sink.clone(), progress)
    })
    .await
}
