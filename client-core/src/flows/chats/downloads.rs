//! Gives an app a message's file: in a folder, in a writer, as a thumbnail, or attached again.
//!
//! It comes from the device's own sealed copy if there is one, and otherwise from the server. Then
//! a copy is kept.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use heirloom_protocol::{
    blob,
    wire::{self, BlobKey},
};

use crate::{
    error::Result,
    files::{
        forwarding::Relay,
        sink::{PartialFile, SharedWriter, Sink},
    },
    flows::{
        chats::reading::{self, Located},
        context::Callback,
        core::Core,
        driver,
        ingest::file_checks,
        send::sweep,
    },
    ledger::timeline::targets,
    model::{Attachment, ChatRef, MessageRef, Progress},
    platform::tasks::{blocking, lock},
    store::{
        self,
        fetched_blobs::{FetchedBlob, Room},
        rows::RowPlace,
    },
};

/// A thumbnail is held in memory, so a sender must not be able to make it large.
const LARGEST_THUMBNAIL: u64 = 1 << 20;

/// Thumbnails have room of their own in the cache, so that a few videos do not push them all out.
const ROOM_FOR_THUMBNAILS: Room = Room {
    bytes: 64 << 20,
    blobs: 4000,
};
const ROOM_FOR_FILES: Room = Room {
    bytes: 256 << 20,
    blobs: 1000,
};
const LARGEST_KEPT_FILE: u64 = 64 << 20;

/// One of a message's blobs.
struct Wanted<'a> {
    message: &'a Located,
    blob: &'a BlobKey,
    is_thumbnail: bool,
}

impl<'a> Wanted<'a> {
    fn file(message: &'a Located, file: &'a wire::File) -> Self {
        Self {
            message,
            blob: &file.blob,
            is_thumbnail: false,
        }
    }
}

pub(crate) async fn save(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    folder: &Path,
    progress: Callback<'_, Progress>,
) -> Result<PathBuf> {
    let (message, file) = find(core, chat, message).await?;
    let folder = folder.to_owned();
    let blob = file.blob.clone();
    let partial = blocking(move || PartialFile::open(&folder, &blob)).await?;
    if let Err(error) = fill(core, Wanted::file(&message, &file), &partial.sink, progress).await {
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
    let (message, file) = find(core, chat, message).await?;
    let sink = Sink::new(writer);
    fill(core, Wanted::file(&message, &file), &sink, progress).await?;
    blocking(move || sink.flush()).await
}

pub(crate) async fn thumbnail(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<Option<Vec<u8>>> {
    let (message, file) = find(core, chat, message).await?;
    let Some(thumbnail) = file.thumbnail.filter(|blob| blob.size <= LARGEST_THUMBNAIL) else {
        return Ok(None);
    };
    let bytes = Arc::new(Mutex::new(Vec::new()));
    let wanted = Wanted {
        message: &message,
        blob: &thumbnail,
        is_thumbnail: true,
    };
    fill(core, wanted, &Sink::new(bytes.clone()), &|_| {}).await?;
    Ok(Some(std::mem::take(&mut *lock(&bytes))))
}

/// A message's file, to be sent in another.
pub(super) async fn attach_again(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<Attachment> {
    let preview = thumbnail(core, chat.clone(), message).await?;
    let (message, file) = find(core, chat, message).await?;
    let spool = core.spool.clone();
    let relay = Arc::new(Mutex::new(blocking(move || Relay::new(&spool)).await?));
    fill(
        core,
        Wanted::file(&message, &file),
        &Sink::new(relay.clone()),
        &|_| {},
    )
    .await?;
    let relay = Arc::into_inner(relay).expect("a download that has ended holds no writer");
    let relay = relay.into_inner().unwrap_or_else(PoisonError::into_inner);
    let spool = core.spool.clone();
    let attachment = blocking(move || relay.into_attachment(&spool, file)).await?;
    Ok(match preview {
        Some(preview) => attachment.thumbnail(preview),
        None => attachment,
    })
}

async fn find(core: &Core, chat: ChatRef, message: MessageRef) -> Result<(Located, wire::File)> {
    let message = reading::locate(core, chat, message).await?;
    let Located {
        conversation,
        target,
    } = message;
    let file = core
        .db
        .read(move |tx| file_checks::file_of(tx, conversation, target))
        .await?;
    Ok((message, file))
}

async fn fill(
    core: &Core,
    wanted: Wanted<'_>,
    sink: &Sink,
    progress: Callback<'_, Progress>,
) -> Result<()> {
    let size = wanted.blob.size;
    if read_own_copy(core, wanted.blob, sink).await? {
        progress(Progress {
            done: size,
            total: size,
        });
        return Ok(());
    }
    if size <= LARGEST_KEPT_FILE {
        begin_copy(core, wanted.blob.clone(), sink.clone()).await?;
    }
    let row = RowPlace {
        conversation: wanted.message.conversation,
        seq: wanted.message.target.seq,
    };
    driver::run_unless_lost(core, |cx| {
        file_checks::download(cx, row, wanted.blob, sink.clone(), progress)
    })
    .await?;
    // The app has its file, whether or not there is room for a copy.
    if let Err(error) = keep_copy(core, wanted, sink.clone()).await {
        tracing::debug!(kind = error.kind().code(), "a fetched file was not kept");
    }
    Ok(())
}

/// Returns whether the device had a whole copy.
async fn read_own_copy(core: &Core, blob: &BlobKey, sink: &Sink) -> Result<bool> {
    let cache = core.cache.clone();
    let key = blob.clone();
    let Some(copy) = blocking(move || Ok(cache.own_copy(&key))).await? else {
        return Ok(false);
    };
    let copy = Arc::new(Mutex::new(copy));
    // Each part is a step of its own. A browser's writer cannot block, and so would otherwise have
    // to hold the whole file.
    while sink.written() < blob.size {
        let copy = copy.clone();
        let sink = sink.clone();
        if !blocking(move || lock(&copy).pass_part(&sink)).await? {
            return Ok(false);
        }
    }
    Ok(sink.digest() == blob.digest)
}

async fn begin_copy(core: &Core, blob: BlobKey, sink: Sink) -> Result<()> {
    let cache = core.cache.clone();
    blocking(move || {
        cache.begin_copy(&blob, &sink);
        Ok(())
    })
    .await
}

async fn keep_copy(core: &Core, wanted: Wanted<'_>, sink: Sink) -> Result<()> {
    let Located {
        conversation,
        target,
    } = *wanted.message;
    let fetched = FetchedBlob {
        id: wanted.blob.id,
        size: blob::sealed_size(wanted.blob.size),
        is_thumbnail: wanted.is_thumbnail,
        conversation,
        message: target.id,
    };
    let room = if wanted.is_thumbnail {
        ROOM_FOR_THUMBNAILS
    } else {
        ROOM_FOR_FILES
    };
    let cache = core.cache.clone();
    // The file is named inside the transaction, so that no deletion or wipe comes in between.
    core.db
        .write_cache(move |tx| {
            if targets::with_content(tx, conversation, target)?.is_none() {
                return Ok(None);
            }
            let lock = cache.finish_copy(&sink);
            if lock.is_some() {
                store::fetched_blobs::add(tx, &fetched, &room)?;
            }
            Ok(lock)
        })
        .await?;
    sweep::cache(core).await
}
