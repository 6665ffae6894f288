//! Being woken while offline, and turning that into notifications.

use std::time::Duration;

use heirloom_protocol::wire::{RefusalCode, SetPush};

use crate::{
    error::{ErrorKind, Result},
    flows::{core::Core, driver, ingest::log},
    model::{Notification, PushEndpoint},
    platform::time,
    store::{self, Tx, state},
    views::events,
};

pub(crate) async fn server_key(core: &Core) -> Result<Vec<u8>> {
    Ok(core.session.server().info().await?.push_key.into())
}

pub(crate) async fn set_endpoint(core: &Core, endpoint: Option<PushEndpoint>) -> Result<()> {
    let request = SetPush {
        endpoint: endpoint.map(|endpoint| endpoint.0),
    };
    let advice = "the server does not take that endpoint; give a public https:// URL, a P-256 key \
                  and a 16-byte secret";
    driver::call(core, &request)
        .await
        .map_err(|error| error.explain(RefusalCode::NotAllowed, ErrorKind::BadInput, advice))?;
    // What came before the first endpoint raises no notification.
    core.db
        .write(|tx| {
            if !tx.is_set(state::NOTIFIED_THROUGH)? {
                note_notified(tx)?;
            }
            Ok(())
        })
        .await
}

pub(crate) async fn notifications(core: &Core, deadline: Duration) -> Result<Vec<Notification>> {
    // When time runs out, what has arrived by then is told.
    if let Some(outcome) = time::timeout(deadline, driver::run(core, log::read)).await {
        outcome?;
    }
    core.db
        .write(|tx| {
            let after = tx.get(state::NOTIFIED_THROUGH)?.unwrap_or(0);
            let notifications = events::notifications(tx, after)?;
            note_notified(tx)?;
            Ok(notifications)
        })
        .await
}

/// It goes by other people's messages only, because one of the device's own can be here before
/// earlier ones of theirs.
fn note_notified(tx: &Tx) -> Result<()> {
    tx.raise(
        state::NOTIFIED_THROUGH,
        &store::rows::newest_incoming(tx)?.unwrap_or(0),
    )
}
