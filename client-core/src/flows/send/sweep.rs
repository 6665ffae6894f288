//! Deletes the sealed blobs that the device no longer needs: those that were cancelled, deleted,
//! pushed out or left by a crash.

use std::{collections::HashSet, path::PathBuf};

use crate::{
    error::Result,
    files::spool::IdleFile,
    flows::core::Core,
    model::blobs_of,
    platform::tasks::blocking,
    store::{self, state},
};

const CLAIMS_AT_ONCE: usize = 100;

/// Keeps the blobs that are queued, or kept after sending.
pub(crate) async fn spool(core: &Core) -> Result<()> {
    let spool = core.spool.clone();
    let files = blocking(move || Ok(spool.files())).await?;
    remove_all_but(files, || needed_in_spool(core)).await?;
    Ok(())
}

/// The cache may have thousands of files, so it is looked through only after one has lost its
/// place. The sweep stays due until every such file is gone.
pub(crate) async fn cache(core: &Core) -> Result<()> {
    let (asked, done) = core
        .db
        .read(|tx| {
            Ok((
                tx.get(state::CACHE_SWEEPS_ASKED)?,
                tx.get(state::CACHE_SWEEPS_DONE)?,
            ))
        })
        .await?;
    let Some(asked) = asked.filter(|_| asked > done) else {
        return Ok(());
    };
    let cache = core.cache.clone();
    let files = blocking(move || Ok(cache.files())).await?;
    if remove_all_but(files, || needed_in_cache(core)).await? {
        core.db
            .write_cache(move |tx| tx.raise(state::CACHE_SWEEPS_DONE, &asked))
            .await?;
    }
    Ok(())
}

/// Returns false if it had to leave a file that is in use.
async fn remove_all_but<F: Future<Output = Result<HashSet<PathBuf>>>>(
    mut files: Vec<PathBuf>,
    needed_files: impl Fn() -> F,
) -> Result<bool> {
    if files.is_empty() {
        return Ok(true);
    }
    let needed = needed_files().await?;
    files.retain(|path| !needed.contains(path));
    let mut claimed = 0;
    // Each claim holds a file open, and a process may have few.
    for some in files.chunks(CLAIMS_AT_ONCE) {
        let some = some.to_vec();
        let idle: Vec<_> =
            blocking(|| Ok(some.into_iter().filter_map(IdleFile::claim).collect())).await?;
        claimed += idle.len();
        // The list is read again after locking, because whoever writes a file lets go of it only
        // once the database names it.
        let needed = needed_files().await?;
        blocking(move || {
            for file in idle {
                if !needed.contains(&file.path) {
                    file.remove()?;
                }
            }
            Ok(())
        })
        .await?;
    }
    Ok(claimed == files.len())
}

async fn needed_in_spool(core: &Core) -> Result<HashSet<PathBuf>> {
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

async fn needed_in_cache(core: &Core) -> Result<HashSet<PathBuf>> {
    let blobs = core.db.read(store::fetched_blobs::all).await?;
    Ok(blobs
        .into_iter()
        .map(|blob| core.cache.path(blob))
        .collect())
}
