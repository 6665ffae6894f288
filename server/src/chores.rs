//! What a node clears away by itself, often enough that anything deleted is gone from its disks
//! within a minute.

use std::sync::Arc;

use futures_util::TryStreamExt;
use heirloom_protocol::{DAY, Micros};

use crate::{
    failure::{Outcome, logged},
    node::Node,
};

/// How long after a rollback a device may still put back the message of a blob that has no row.
const STRAYS_KEPT: Micros = 30 * DAY;

pub(crate) async fn run_for_ever(node: Arc<Node>) {
    loop {
        logged(node.store.begin_hold_if_due(node.recovery_delay()).await);
        let has_purged = logged(node.store.purge_some().await).unwrap_or(false);
        let has_collected = logged(collect_some_blobs(&node).await).unwrap_or(false);
        let has_trimmed = logged(node.store.trim_some_logs().await).unwrap_or(false);
        logged(node.store.empty_log().await);
        if !has_purged && !has_collected && !has_trimmed {
            logged(node.store.sweep().await);
            tokio::time::sleep(node.config.patience.chores()).await;
        }
    }
}

/// Returns whether there were any. The bytes go first, so that a crash leaves none that nothing
/// points at.
async fn collect_some_blobs(node: &Node) -> Outcome<bool> {
    let doomed = node.store.doomed_blobs().await?;
    for &(blob, parts) in &doomed {
        node.objects.delete(blob, 0..parts).await?;
        node.store.forget_blob(blob).await?;
        node.metrics.blobs_collected.inc();
    }
    Ok(!doomed.is_empty())
}

/// Apart from the other chores, because it lists the whole blob store.
pub(crate) async fn collect_strays_for_ever(node: Arc<Node>) {
    loop {
        logged(collect_strays(&node).await);
        tokio::time::sleep(node.config.patience.chores()).await;
    }
}

/// Deletes the blobs that were uploaded between a backup and the rollback to it, and whose messages
/// never came back.
async fn collect_strays(node: &Node) -> Outcome<()> {
    let Some(rolled_back_at) = node.store.strays_since().await? else {
        return Ok(());
    };
    if node.now() < rolled_back_at.saturating_add(STRAYS_KEPT.max(node.recovery_delay())) {
        return Ok(());
    }
    let mut parts = node.objects.parts_older_than(rolled_back_at);
    while let Some((blob, part)) = parts.try_next().await? {
        if !node.store.knows_blob(blob).await? {
            node.objects.delete(blob, part..part + 1).await?;
        }
    }
    node.store.note_strays_collected(rolled_back_at).await
}
