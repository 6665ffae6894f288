//! Listeners and watches. The app awaits `next`, so events come on its own executor, and a slow app
//! grows no queue.

use crate::{
    account::Notice,
    chats::Chat,
    client::Client,
    contacts::Person,
    each,
    error::{Failure, Result, foreign},
    feed::Feed,
    message::Message,
    runtime::runtime,
    sdk,
};

/// Something that happened.
#[derive(Default, uniffi::Record)]
pub struct Event {
    /// `ready`, `message`, `silent`, `deleted`, `edited`, `reacted`, `seen`, `typing`, `security` or
    /// `disconnected`. Ignore any other.
    pub kind: String,
    /// Store it once the event is handled, to `listen` after it later.
    pub cursor: String,
    /// With `message`, `silent`, `deleted`, `edited` and `reacted`.
    pub message: Option<Message>,
    /// With `message`: whether to notify the user.
    pub alerts: bool,
    /// With `seen` and `typing`: the chat.
    pub conversation: Option<String>,
    /// With `reacted`, `seen` and `typing`: who.
    pub person: Option<Person>,
    /// With `seen`: how far.
    pub seq: Option<u64>,
    /// With `security`.
    pub notice: Option<Notice>,
    /// With `disconnected`. The listener reconnects by itself, and misses nothing.
    pub failure: Option<Failure>,
    /// With `reacted`, unless the reaction was taken back.
    #[uniffi(default = None)]
    pub emoji: Option<String>,
}

impl From<(sdk::Cursor, sdk::Event)> for Event {
    fn from((cursor, event): (sdk::Cursor, sdk::Event)) -> Self {
        let base = Self {
            kind: event.code().into(),
            cursor: cursor.to_string(),
            ..Self::default()
        };
        match event {
            sdk::Event::Message {
                message, alerts, ..
            } => Self {
                message: Some(message.into()),
                alerts,
                ..base
            },
            sdk::Event::Silent { message, .. }
            | sdk::Event::Deleted { message, .. }
            | sdk::Event::Edited { message, .. } => Self {
                message: Some(message.into()),
                ..base
            },
            sdk::Event::Reacted {
                message, by, emoji, ..
            } => Self {
                message: Some(message.into()),
                person: Some(by.into()),
                emoji,
                ..base
            },
            sdk::Event::Seen {
                conversation,
                by,
                seq,
                ..
            } => Self {
                conversation: Some(conversation.to_string()),
                person: Some(by.into()),
                seq: Some(seq),
                ..base
            },
            sdk::Event::Typing {
                conversation, by, ..
            } => Self {
                conversation: Some(conversation.to_string()),
                person: Some(by.into()),
                ..base
            },
            sdk::Event::Security(notice) => Self {
                notice: Some(notice.into()),
                ..base
            },
            sdk::Event::Disconnected(error) => Self {
                failure: Some(error.into()),
                ..base
            },
            _ => base,
        }
    }
}

/// A chat's screen.
#[derive(uniffi::Record)]
pub struct Timeline {
    /// The newest messages, oldest first, and then those that are queued or have failed.
    pub messages: Vec<Message>,
    /// Who is typing.
    pub typists: Vec<Person>,
    /// The sequence number of the first unread message, however old.
    pub first_unread: Option<u64>,
}

/// Keeps the device online: it receives, sends what is queued, and reconnects. Keep calling `next`.
#[derive(uniffi::Object)]
pub struct Listener(Feed<(sdk::Cursor, sdk::Event)>);

#[uniffi::export]
impl Listener {
    /// The next event, or nothing after `stop` or `shutdown`. An error is final.
    pub async fn next(&self) -> Result<Option<Event>> {
        Ok(self.0.next().await?.map(Into::into))
    }

    /// Goes offline, and ends a `next` that waits.
    pub fn stop(&self) {
        self.0.stop();
    }
}

/// The inbox, as it changes. New messages reach it while a `Listener` runs.
#[derive(uniffi::Object)]
pub struct InboxWatch(Feed<Vec<sdk::Chat>>);

#[uniffi::export]
impl InboxWatch {
    /// The inbox: at once the first time, then whenever it differs, and nothing after `stop` or
    /// `shutdown`.
    pub async fn next(&self) -> Result<Option<Vec<Chat>>> {
        Ok(self.0.next().await?.map(each))
    }

    /// Ends the watch, and a `next` that waits.
    pub fn stop(&self) {
        self.0.stop();
    }
}

/// A chat, as it changes. New messages and typing reach it while a `Listener` runs.
#[derive(uniffi::Object)]
pub struct TimelineWatch(Feed<sdk::Timeline>);

#[uniffi::export]
impl TimelineWatch {
    /// The timeline: at once the first time, then whenever it differs, and nothing after `stop` or
    /// `shutdown`.
    pub async fn next(&self) -> Result<Option<Timeline>> {
        Ok(self.0.next().await?.map(|it| Timeline {
            messages: each(it.messages),
            typists: each(it.typing),
            first_unread: it.first_unread,
        }))
    }

    /// Ends the watch, and a `next` that waits.
    pub fn stop(&self) {
        self.0.stop();
    }
}

#[uniffi::export]
impl Client {
    /// Goes online: from now, or `after` the cursor of an earlier event.
    #[uniffi::method(default(after = None))]
    pub fn listen(&self, after: Option<String>) -> Result<Listener> {
        let after = after
            .map(|cursor| cursor.parse())
            .transpose()
            .map_err(foreign)?;
        let mut listen = sdk::Listen::default();
        if let Some(cursor) = after {
            listen = listen.after(cursor);
        }
        let _inside = runtime()?.enter();
        Feed::start(self.0.listen(listen)).map(Listener)
    }

    /// Watches the inbox.
    pub fn watch_inbox(&self) -> Result<InboxWatch> {
        Feed::start(self.0.watch_inbox()).map(InboxWatch)
    }

    /// Watches a chat's newest `limit` messages, with local echo. The chat need not have a message
    /// yet.
    #[uniffi::method(default(limit = 50))]
    pub async fn watch_timeline(&self, chat: String, limit: u64) -> Result<TimelineWatch> {
        let watch = self
            .call(async move |client| client.watch_timeline(chat, limit).await)
            .await?;
        Feed::start(watch).map(TimelineWatch)
    }
}
