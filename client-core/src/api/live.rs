//! Being told what happens: by listening, by watching a view, or by being woken.

use std::{fmt, sync::Arc, time::Duration};

use crate::{
    api::{boxing::Boxed, client::Client},
    error::{Error, Result},
    flows::{
        core::Core,
        live::{
            listener::{self, Listening},
            watching::{self, Watcher},
        },
        sync::push,
    },
    model::{Chat, ChatRef, Cursor, Event, Listen, Notification, PushEndpoint, Timeline},
};

/// Keeps the device online until it is dropped: it receives, sends what is queued, and reconnects.
///
/// Keep calling [`Listener::next`]: while events wait unread, nothing more is taken in.
#[derive(Debug)]
#[must_use = "the device goes offline when its listener is dropped"]
pub struct Listener(Listening);

impl Listener {
    /// The next event, and the cursor to store once it is handled. An error is final.
    pub async fn next(&mut self) -> Result<(Cursor, Event)> {
        self.0
            .events
            .recv()
            .await
            .unwrap_or_else(|| Err(Error::closed()))
    }
}

/// A view that is read again whenever it may have changed. New messages reach it while a
/// [`Listener`] runs.
#[must_use]
pub struct Watch<T>(Watcher<T>);

impl<T: Clone + PartialEq + Send + 'static> Watch<T> {
    /// The view: at once the first time, and after that as soon as it differs.
    pub async fn next(&mut self) -> Result<T> {
        self.0.next().await
    }
}

impl<T> fmt::Debug for Watch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Watch(..)")
    }
}

impl Client {
    /// Goes online, until the [`Listener`] is dropped.
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    pub fn listen(&self, listen: Listen) -> Listener {
        Listener(listener::start(self.core.clone(), listen))
    }

    /// Watches the inbox.
    pub fn watch_inbox(&self) -> Watch<Vec<Chat>> {
        Watch(watching::inbox(self.core.clone()))
    }

    /// Watches a chat's newest `limit` messages, with local echo. The chat need not have a message
    /// yet.
    pub async fn watch_timeline(
        &self,
        chat: impl Into<ChatRef>,
        limit: u64,
    ) -> Result<Watch<Timeline>> {
        fn boxed(core: Arc<Core>, chat: ChatRef, limit: u64) -> Boxed<'static, Watcher<Timeline>> {
            Box::pin(watching::timeline(core, chat, limit))
        }
        boxed(self.core.clone(), chat.into(), limit)
            .await
            .map(Watch)
    }

    /// A number that differs once any process has changed the device's data. An app that polls a
    /// view of its own can skip the read for as long as this stays the same.
    pub async fn revision(&self) -> Result<u64> {
        fn boxed(core: &Core) -> Boxed<'_, u64> {
            Box::pin(core.db.read(|tx| tx.revision()))
        }
        boxed(&self.core).await
    }

    /// The server's VAPID public key, which a push service may want in order to subscribe.
    pub async fn push_key(&self) -> Result<Vec<u8>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<u8>> {
            Box::pin(push::server_key(core))
        }
        boxed(&self.core).await
    }

    /// Has the server wake this device at `endpoint` when it is offline and a message comes, or
    /// stop that.
    pub async fn set_push(&self, endpoint: Option<PushEndpoint>) -> Result<()> {
        fn boxed(core: &Core, endpoint: Option<PushEndpoint>) -> Boxed<'_, ()> {
            Box::pin(push::set_endpoint(core, endpoint))
        }
        boxed(&self.core, endpoint).await
    }

    /// Call this when woken. It catches up for at most `deadline`, and returns the unread messages
    /// of chats that are not muted, oldest first, each once. If it returns none, they were read
    /// elsewhere, or time ran out.
    pub async fn notifications(&self, deadline: Duration) -> Result<Vec<Notification>> {
        fn boxed(core: &Core, deadline: Duration) -> Boxed<'_, Vec<Notification>> {
            Box::pin(push::notifications(core, deadline))
        }
        boxed(&self.core, deadline).await
    }
}
