//! What a device does by itself while the app runs, whether or not a page is open.

use std::{sync::Arc, time::Duration};

use heirloom_client_core::{Client, ErrorKind, Event, Listen};
use tokio::sync::Notify;

use super::device::{Backfill, Connection, Device};

/// How often to look for history that is lacking, and for notices that have ceased to be true.
const CHORE_INTERVAL: Duration = Duration::from_secs(10);

pub(super) async fn keep(device: Arc<Device>, client: Client) {
    let reconnected = Notify::new();
    let chores = async {
        loop {
            backfill(&device, &client).await;
            device.update(|_| {});
            let _ = tokio::time::timeout(CHORE_INTERVAL, reconnected.notified()).await;
        }
    };
    tokio::join!(listen(&device, &client, &reconnected), chores);
}

async fn listen(device: &Device, client: &Client, reconnected: &Notify) {
    let mut listener = client.listen(Listen::default());
    loop {
        match listener.next().await.map(|(_, event)| event) {
            Ok(Event::Ready) => {
                device.update(|it| it.connection = Connection::Online);
                reconnected.notify_one();
            }
            Ok(Event::Disconnected(_)) => device.update(|it| it.connection = Connection::Offline),
            Ok(Event::Security(_) | Event::Deleted { .. } | Event::Seen { .. }) => device.revise(),
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::AccountDeleted && client.is_closed() => {
                return device.forget();
            }
            Err(error) if error.kind() == ErrorKind::Closed => return,
            Err(error) => {
                return device.update(|it| it.connection = Connection::Stopped(error.into()));
            }
        }
    }
}

async fn backfill(device: &Device, client: &Client) {
    let is_due = match device.standing().backfill {
        Some(Backfill::Running(_)) => true,
        Some(Backfill::Failed(_)) => return,
        Some(Backfill::Done(_)) | None => false,
    };
    if !is_due && client.has_all_history().await.unwrap_or(true) {
        return;
    }
    let show = |backfill| device.update(|it| it.backfill = Some(backfill));
    match client
        .finish_restore(|progress| show(Backfill::Running(Some(progress))))
        .await
    {
        Ok(report) => show(Backfill::Done(report)),
        Err(error) if error.is_retryable() => {}
        Err(error) => show(Backfill::Failed(error.into())),
    }
}
