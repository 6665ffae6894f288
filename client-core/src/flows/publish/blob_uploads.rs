//! Uploads the parts of spooled blobs that the server lacks. Which blobs are due is left to `send`.

use std::{collections::HashSet, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use heirloom_protocol::{
    BlobId, blob,
    wire::{BeginBlob, BlobKey, PutBlobPart},
};

use crate::{
    error::Result,
    files::spool::Spool,
    flows::{
        context::{Callback, Context},
        fetch::blob_parts::PARTS_AT_ONCE,
    },
    model::Progress,
    platform::{tasks::blocking, time::Instant},
};

/// Parts go side by side only while each takes less than this. On a slow uplink they would just
/// crowd out texts, and a cut would lose them all.
const QUICK: Duration = Duration::from_secs(4);

struct Uploaded {
    length: usize,
    took: Duration,
}

struct BlobPart {
    blob: BlobId,
    number: u32,
    length: usize,
}

/// Progress is in bytes.
pub(crate) async fn upload(
    cx: Context<'_>,
    spool: &Spool,
    blobs: &[BlobKey],
    progress: Callback<'_, Progress>,
) -> Result<()> {
    let mut lacking = Vec::new();
    let mut total = 0;
    // Room is asked for all of them first, so that an account over its quota is refused before any
    // byte is sent.
    for key in blobs {
        let size = blob::sealed_size(key.size);
        let stored: HashSet<u32> = cx
            .call(&BeginBlob { blob: key.id, size })
            .await?
            .stored
            .into_iter()
            .collect();
        for number in 0..blob::part_count(size) {
            if !stored.contains(&number) {
                lacking.push(BlobPart {
                    blob: key.id,
                    number,
                    length: blob::part_size(size, number),
                });
            }
        }
        total += size;
    }
    let mut done = total - lacking.iter().map(|part| part.length as u64).sum::<u64>();
    progress(Progress { done, total });
    let mut lacking = lacking.into_iter();
    let mut uploads = FuturesUnordered::new();
    let mut at_once = 1;
    loop {
        while uploads.len() < at_once
            && let Some(part) = lacking.next()
        {
            uploads.push(upload_part(cx, spool.clone(), part));
        }
        let Some(uploaded) = uploads.next().await else {
            return Ok(());
        };
        let Uploaded { length, took } = uploaded?;
        at_once = if took < QUICK { PARTS_AT_ONCE } else { 1 };
        done += length as u64;
        progress(Progress { done, total });
    }
}

async fn upload_part(cx: Context<'_>, spool: Spool, part: BlobPart) -> Result<Uploaded> {
    let began = Instant::now();
    let BlobPart {
        blob,
        number,
        length,
    } = part;
    let data = blocking(move || spool.read_part(blob, number, length)).await?;
    cx.call(&PutBlobPart {
        blob,
        part: number,
        data: data.into(),
    })
    .await?;
    Ok(Uploaded {
        length,
        took: began.elapsed(),
    })
}
