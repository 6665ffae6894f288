//! Downloads a blob: each part is opened as it comes, and the whole is checked against the digest
//! that its sender signed.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use heirloom_protocol::{
    blob,
    crypto::Secret,
    limits,
    wire::{BlobKey, GetBlobPart, RefusalCode},
};

use crate::{
    error::Result,
    files::sink::Sink,
    flows::context::{Callback, Context},
    model::Progress,
    platform::tasks::blocking,
};

pub(crate) const PARTS_AT_ONCE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub(crate) enum BlobVerdict {
    Whole,
    /// The server's copy is gone, or is not what its sender signed.
    Damaged,
}

/// It goes on after what `sink` has already.
pub(crate) async fn download(
    cx: Context<'_>,
    blob_key: &BlobKey,
    sink: Sink,
    progress: Callback<'_, Progress>,
) -> Result<BlobVerdict> {
    let size = blob_key.size;
    let Some(key) = Secret::from_slice(&blob_key.key).filter(|_| size <= limits::ATTACHMENT_BYTES)
    else {
        return Ok(BlobVerdict::Damaged);
    };
    let key = Arc::new(key);
    let first_part = (sink.written() / blob::PART_PLAIN_BYTES as u64) as u32;
    // Parts that hold only padding are fetched too, or the server would learn the size.
    let mut parts = stream::iter(first_part..blob::part_count(blob::sealed_size(size)))
        .map(|part| fetch_part(cx, blob_key, key.clone(), part))
        .buffered(PARTS_AT_ONCE);
    while let Some(plaintext) = parts.next().await {
        let Some(mut plaintext) = plaintext? else {
            return Ok(BlobVerdict::Damaged);
        };
        plaintext.truncate((size - sink.written()).min(blob::PART_PLAIN_BYTES as u64) as usize);
        let writer = sink.clone();
        blocking(move || writer.write(&plaintext)).await?;
        progress(Progress {
            done: sink.written(),
            total: size,
        });
    }
    Ok(if sink.digest() == blob_key.digest {
        BlobVerdict::Whole
    } else {
        BlobVerdict::Damaged
    })
}

/// Returns `None` if the part is gone, or does not open.
async fn fetch_part(
    cx: Context<'_>,
    blob_key: &BlobKey,
    key: Arc<Secret>,
    part: u32,
) -> Result<Option<Vec<u8>>> {
    let id = blob_key.id;
    let sealed = match cx.call(&GetBlobPart { blob: id, part }).await {
        Ok(reply) => reply.data,
        Err(error) if error.is(RefusalCode::NotFound) => return Ok(None),
        Err(error) => return Err(error),
    };
    if sealed.len() != blob::part_size(blob::sealed_size(blob_key.size), part) {
        return Ok(None);
    }
    blocking(move || Ok(blob::open_part(&key, id, part, &sealed))).await
}
