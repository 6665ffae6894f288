//! How a subscription tells its caller of values, and waits for changes.
//!
//! What it reads is up to its function in `calls`. `session` starts and stops it.

use std::{marker::PhantomData, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{Failure, Result, session::Session, wire::Notification};

/// Another process's writes and the passing of time wake nobody, so they are looked for this often.
const POLL: Duration = Duration::from_secs(1);
/// A view is not read again sooner than this, so that a flood of changes makes few updates.
const PAUSE: Duration = Duration::from_millis(50);

/// The result of a call that starts a subscription.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Subscribed {
    /// Names the subscription in its notifications, and in `unsubscribe`.
    pub(crate) subscription: u64,
}

#[derive(Serialize)]
struct Update<'a> {
    subscription: u64,
    value: &'a RawValue,
}

#[derive(Serialize)]
struct Ended {
    subscription: u64,
    failure: Failure,
}

/// A subscription that has not started yet.
pub(crate) struct Subscription {
    pub(crate) id: u64,
    pub(crate) stop: CancellationToken,
    session: Arc<Session>,
    feed: BoxFuture<'static, Result>,
}

impl Subscription {
    pub(crate) fn new<T>(
        session: &Arc<Session>,
        start: impl FnOnce(Updates<T>) -> BoxFuture<'static, Result>,
    ) -> Self {
        let id = session.next_subscription_id();
        let updates = Updates {
            id,
            session: session.clone(),
            changes: session.service.changes(),
            revision: None,
            last: None,
            value: PhantomData,
        };
        Self {
            id,
            stop: session.ending.child_token(),
            session: session.clone(),
            feed: start(updates),
        }
    }

    /// Runs until it fails or is stopped. Once it is stopped it sends nothing more.
    pub(crate) fn run(self) -> BoxFuture<'static, ()> {
        let Self {
            id,
            stop,
            session,
            feed,
        } = self;
        let run = async move {
            let feed_and_report = async {
                if let Err(failure) = feed.await {
                    let ended = Ended {
                        subscription: id,
                        failure,
                    };
                    session.send(&Notification::new("ended", ended)).await;
                }
            };
            tokio::select! {
                biased;
                () = stop.cancelled() => {}
                () = feed_and_report => {}
            }
            session.unsubscribe(id);
        };
        run.boxed()
    }
}

/// Where a subscription puts its values.
pub(crate) struct Updates<T> {
    id: u64,
    session: Arc<Session>,
    changes: watch::Receiver<()>,
    /// That of the device's data just before the view was last read.
    revision: Option<u64>,
    last: Option<Box<RawValue>>,
    value: PhantomData<fn(T)>,
}

impl<T: Serialize> Updates<T> {
    /// Sends a view, unless the caller has that very one already.
    pub(crate) async fn show(&mut self, view: T) -> Result {
        let value = to_raw_value(&view).map_err(|error| Failure::new("internal", error))?;
        if self.last.as_deref().map(RawValue::get) != Some(value.get()) {
            let update = Update {
                subscription: self.id,
                value: &value,
            };
            self.session
                .send(&Notification::new("update", update))
                .await;
            self.last = Some(value);
        }
        Ok(())
    }

    /// Sends an event, even if it is like the one before.
    pub(crate) async fn tell(&mut self, event: T) -> Result {
        self.last = None;
        self.show(event).await
    }

    /// Shows what `read` gives, now and whenever the device's data may have changed.
    pub(crate) async fn follow<Reading>(mut self, read: impl Fn() -> Reading) -> Result
    where
        Reading: Future<Output = Result<T>>,
    {
        loop {
            self.show(read().await?).await?;
            self.next_change().await;
        }
    }

    /// The same for a view that also changes with the time, or with work that is under way. It is
    /// read every second, so it must be cheap.
    pub(crate) async fn poll<Reading>(mut self, read: impl Fn() -> Reading) -> Result
    where
        Reading: Future<Output = Result<T>>,
    {
        loop {
            self.show(read().await?).await?;
            self.pause().await;
            self.wait_for_announcement().await;
        }
    }

    /// Waits until the device's data may have changed.
    pub(crate) async fn next_change(&mut self) {
        self.pause().await;
        loop {
            let was_announced = self.wait_for_announcement().await;
            let revision = match self.session.client() {
                Ok(client) => client.revision().await.ok(),
                Err(_) => None,
            };
            // With no revision the device is closed, which the next read reports.
            if was_announced || revision.is_none() || revision != self.revision {
                self.revision = revision;
                return;
            }
        }
    }

    /// Returns false if none comes within [`POLL`].
    async fn wait_for_announcement(&mut self) -> bool {
        tokio::select! {
            _ = self.changes.changed() => true,
            () = self.session.service.host.sleep(POLL) => false,
        }
    }

    pub(crate) fn pause(&self) -> BoxFuture<'static, ()> {
        self.session.service.host.sleep(PAUSE)
    }
}
