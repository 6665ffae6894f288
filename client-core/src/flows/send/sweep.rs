//! Deletes the spooled blobs that are neither queued nor kept after sending: those that were
//! cancelled, deleted, pushed out or left by a crash.

use std::{collections::HashSet, path::PathBuf};

use crate::{
    error::Result, files::spool::IdleFile, flows::core::Core, model::blobs_of,
    platform::tasks::blocking, store,
};

pub(crate) async fn spool(core: &Core) -> Result<()> {
    let spool = core.spool.clone();
    let mut files = blocking(move || Ok(spool.files())).await?;
    if files.is_empty() {
        return Ok(());
    }
    let needed = needed_files(core).await?;
    files.retain(|path| !needed.contains(path));
    if files.is_empty() {
        return Ok(());
    }
    let idle: Vec<_> =
        blocking(|| Ok(files.into_iter().filter_map(IdleFile::claim).collect())).await?;
    // The list is read again after locking, because whoever queues a file lets go of it only once
    // its message is stored.
    let needed = needed_files(core).await?;
    blocking(move || {
        for file in idle {
            if !needed.contains(&file.path) {
                file.remove()?;
            }
        }
        Ok(())
    })
    .await
}

async fn needed_files(core: &Core) -> Result<HashSet<PathBuf>> {
    let blobs = core
        .db
        .read(|tx| {
            let mut blobs = store::sent_blobs::all(tx)?;
            for body in store::outbox::bodies_with_files(tx)? {
                blobs.extend(blobs_of(&body).iter().map(|blob| blob.id));
            }
            Ok(blobs)
        })
        .await?;
    Ok(blobs
        .into_iter()
        .map(|blob| core.spool.path(blob))
        .collect())
}
