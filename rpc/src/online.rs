//! What a device does by itself, whether or not anyone is connected: it listens, which also sends
//! what is queued, and it fetches the history that it lacks. Subscriptions read the results.

use std::{sync::Arc, time::Duration};

use heirloom_client_core::{Client, ErrorKind, Event, Listen, Progress};
use tokio::sync::Notify;

use crate::{
    Service,
    objects::{Backfill, Connection},
};

/// How often to look for history that is lacking.
const BACKFILL_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) async fn keep(service: Arc<Service>, client: Client) {
    let reconnected = Notify::new();
    let keep_history_whole = async {
        loop {
            backfill(&service, &client).await;
            tokio::select! {
                () = service.host.sleep(BACKFILL_INTERVAL) => {}
                () = reconnected.notified() => {}
            }
        }
    };
    tokio::join!(listen(&service, &client, &reconnected), keep_history_whole);
}

async fn listen(service: &Service, client: &Client, reconnected: &Notify) {
    let mut listener = client.listen(Listen::default());
    let error = loop {
        match listener.next().await {
            Ok((_, Event::Ready)) => {
                service.update(|state| state.connection = Connection::Online);
                reconnected.notify_one();
            }
            Ok((_, Event::Disconnected(_))) => {
                service.update(|state| state.connection = Connection::Offline);
            }
            Ok((_, Event::Typing { .. })) => {}
            Ok(_) => service.announce_change(),
            Err(error) => break error,
        }
    };
    match error.kind() {
        ErrorKind::AccountDeleted if client.is_closed() => service.forget(),
        ErrorKind::Closed => {}
        _ => service.update(|state| {
            state.connection = Connection::Stopped;
            state.stopped = Some(error.into());
        }),
    }
}

async fn backfill(service: &Service, client: &Client) {
    let is_due = match service.state().backfill {
        Some(Backfill::Running { .. }) => true,
        Some(Backfill::Failed { .. }) => return,
        Some(Backfill::Done(_)) | None => false,
    };
    if !is_due && client.has_all_history().await.unwrap_or(true) {
        return;
    }
    let show = |backfill| service.update(|state| state.backfill = Some(backfill));
    let show_progress = |Progress { done, total, .. }| show(Backfill::Running { done, total });
    match client.finish_restore(show_progress).await {
        Ok(report) => show(Backfill::Done((&report).into())),
        Err(error) if error.is_retryable() => {}
        Err(error) => show(Backfill::Failed {
            failure: error.into(),
        }),
    }
}
