//! `/ready`: whether this node can do its work, and if not, why. Anyone may ask, so the answer names
//! no path or address. The log has those.

use std::{sync::Arc, time::Duration};

use axum::{extract::State, http::StatusCode};
use heirloom_protocol::{Micros, SECOND};
use tokio::{sync::Mutex, time::timeout};

use crate::{
    failure::{Failure, Outcome},
    node::Node,
};

const PATIENCE: Duration = Duration::from_secs(3);
/// A bucket bills each request, so the blob store is asked at most this often.
const RECHECK_IF_WELL: Micros = 60 * SECOND;
const RECHECK_IF_UNWELL: Micros = 5 * SECOND;

/// The outcome of the last trial write to the blob store.
#[derive(Default)]
pub(crate) struct BlobStoreHealth(Mutex<Option<Trial>>);

struct Trial {
    at: Micros,
    has_passed: bool,
}

pub(crate) async fn answer(State(node): State<Arc<Node>>) -> (StatusCode, String) {
    match obstacle(&node).await {
        None => (StatusCode::OK, "ready\n".into()),
        Some(cause) => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("not ready: {cause}\n"),
        ),
    }
}

async fn obstacle(node: &Arc<Node>) -> Option<&'static str> {
    if node.sessions.closing.is_cancelled() {
        return Some("the server is stopping");
    }
    if node.store.is_unwell() {
        return Some("the database cannot be written");
    }
    if !passes("the database", node.store.identity()).await {
        return Some("the database does not answer");
    }
    // The trial has a task of its own, so that a caller who hangs up does not cause another.
    let trial = node.tasks.spawn(takes_writes(node.clone()));
    if !trial.await.unwrap_or(false) {
        return Some("the blob store cannot be written");
    }
    None
}

async fn takes_writes(node: Arc<Node>) -> bool {
    let mut last = node.blob_store_health.0.lock().await;
    if let Some(trial) = &*last {
        let interval = match trial.has_passed {
            true => RECHECK_IF_WELL,
            false => RECHECK_IF_UNWELL,
        };
        if (trial.at..trial.at + interval).contains(&node.now()) {
            return trial.has_passed;
        }
    }
    let has_passed = passes("the blob store", node.objects.check_writing()).await;
    *last = Some(Trial {
        at: node.now(),
        has_passed,
    });
    has_passed
}

async fn passes<T>(store: &str, check: impl Future<Output = Outcome<T>>) -> bool {
    let late = |_| Err(Failure::broken("it did not answer in time"));
    match timeout(PATIENCE, check).await.unwrap_or_else(late) {
        Ok(_) => true,
        Err(failure) => {
            tracing::error!(store, cause = failure.cause(), "the server is not ready");
            false
        }
    }
}
