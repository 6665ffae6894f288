//! Works through the queue of texts that wait for the search index.

use std::convert::Infallible;

use crate::{
    error::Result,
    flows::core::Core,
    ledger::{
        text::index::{self, IndexEntry},
        timeline::amendments,
    },
    platform::tasks::blocking,
};

/// A transaction of this many rows is short enough that a send never waits long for the database.
const ROWS_PER_TRANSACTION: usize = 4000;

/// Oldest first. Each part is folded while the one before it is written.
pub(crate) async fn drain(core: &Core) -> Result<()> {
    let mut ready: Vec<IndexEntry> = Vec::new();
    loop {
        let after = ready.last().map_or(-1, |entry| entry.text.at);
        let queued = core
            .db
            .read(move |tx| amendments::texts_to_index(tx, after, ROWS_PER_TRANSACTION))
            .await?;
        if ready.is_empty() && queued.is_empty() {
            return Ok(());
        }
        let writing = async {
            if ready.is_empty() {
                return Ok(());
            }
            core.db.write_cache(move |tx| index::add(tx, &ready)).await
        };
        let folding = blocking(|| Ok(queued.into_iter().map(index::prepare).collect()));
        ((), ready) = tokio::try_join!(writing, folding)?;
    }
}

/// Indexes whatever is written, until it is dropped. It stops working at an error, which the next
/// [`drain`] reports.
pub(crate) async fn keep_draining(core: &Core) -> Infallible {
    let mut changes = core.db.changes();
    while drain(core).await.is_ok() && changes.changed().await.is_ok() {}
    std::future::pending().await
}
