//! Views that follow the database.

use std::{
    fmt,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use heirloom_protocol::{ConversationId, conversation::direct_id};
use tokio::sync::watch;

use super::lock;
use crate::{
    Chat, ChatRef, Client, HistoryQuery, Message, Person, Result, chats::Resolved, store::Tx,
};

/// Another process's writes, and typing that runs out, wake nobody.
const POLL: Duration = Duration::from_secs(1);

type View<T> = Arc<dyn Fn(&Tx<'_>) -> Result<T> + Send + Sync>;

/// A view that is read again whenever it may have changed. New messages reach it while a
/// [`crate::Listener`] runs.
#[must_use]
pub struct Watch<T> {
    client: Client,
    view: View<T>,
    changes: watch::Receiver<()>,
    last: Option<T>,
}

/// A chat's screen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeline {
    /// The newest messages, oldest first, and then those that are queued or have failed.
    pub messages: Vec<Message>,
    /// Who is typing.
    pub typing: Vec<Person>,
}

impl<T: Clone + PartialEq + Send + 'static> Watch<T> {
    /// The view: at once the first time, and after that as soon as it differs.
    pub async fn next(&mut self) -> Result<T> {
        loop {
            self.changes.mark_unchanged();
            let view = self.view.clone();
            let now = self.client.read(move |tx| view(tx)).await?;
            if self.last.as_ref() != Some(&now) {
                return Ok(self.last.insert(now).clone());
            }
            tokio::select! {
                () = self.client.0.closed.cancelled() => return Err(self.client.0.closed_error()),
                _ = tokio::time::timeout(POLL, self.changes.changed()) => {}
            }
        }
    }
}

/// Keeps a chat open for typing, from when its id is known until this is dropped.
struct OpenChat(Client, OnceLock<ConversationId>);

impl OpenChat {
    fn open(&self, id: ConversationId) {
        self.0
            .0
            .live
            .open
            .send_if_modified(|open| self.1.set(id).map(|()| open.push(id)).is_ok());
    }
}

impl Drop for OpenChat {
    fn drop(&mut self) {
        let close = |open: &mut Vec<_>| {
            open.iter()
                .position(|it| Some(it) == self.1.get())
                .map(|at| open.remove(at))
                .is_some()
        };
        self.0.0.live.open.send_if_modified(close);
    }
}

impl<T> fmt::Debug for Watch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Watch(..)")
    }
}

impl Client {
    /// Watches the inbox.
    pub fn watch_inbox(&self) -> Watch<Vec<Chat>> {
        self.watch(Arc::new(|tx| tx.inbox()))
    }

    /// Watches a chat's newest `limit` messages, with local echo. The chat need not have a message
    /// yet.
    pub async fn watch_timeline(
        &self,
        chat: impl Into<ChatRef>,
        limit: u64,
    ) -> Result<Watch<Timeline>> {
        let chat = chat.into();
        let resolve = move |tx: &Tx<'_>| match tx.resolve(&chat)? {
            // Fixed now, so that a later rename or namesake does not move the view.
            Resolved::Chat(id) => Ok((ChatRef::from(id), Some(id))),
            Resolved::Stranger(name) => Ok((
                (&format!("@{name}")).into(),
                tx.account_named(name.as_str())?
                    .map(|peer| direct_id(tx.me.account, peer)),
            )),
        };
        let ((chat, known), open) = (
            self.read(resolve).await?,
            OpenChat(self.clone(), OnceLock::new()),
        );
        known.into_iter().for_each(|id| open.open(id));
        let view = move |tx: &Tx<'_>| {
            let (chat, mut timeline) = (
                tx.resolve(&chat)?,
                Timeline {
                    messages: Vec::new(),
                    typing: Vec::new(),
                },
            );
            if let Resolved::Chat(id) = chat {
                open.open(id);
                timeline.messages = tx.history(id, HistoryQuery::newest(limit))?.0;
                let (typing, now) = (lock(&open.0.0.live.typing).clone(), Instant::now());
                let typists = typing
                    .into_iter()
                    .filter(|((chat, _), until)| *chat == id && *until > now);
                timeline.typing = typists
                    .map(|((_, account), _)| tx.person(account))
                    .collect::<Result<_>>()?;
                timeline
                    .typing
                    .sort_by(|one, other| one.name.cmp(&other.name));
            }
            timeline.messages.extend(tx.queued(Some(&chat))?);
            Ok(timeline)
        };
        Ok(self.watch(Arc::new(view)))
    }

    fn watch<T>(&self, view: View<T>) -> Watch<T> {
        Watch {
            client: self.clone(),
            view,
            changes: self.0.changes.subscribe(),
            last: None,
        }
    }
}
