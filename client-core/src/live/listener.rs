//! A listener has a cursor of its own, so it tells each entry once and in order, whatever other
//! processes fetch.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use heirloom_protocol::{
    ConversationId, limits,
    wire::{self, GetLog, Log, RefusalCode, Typing, entry, server_frame::What},
};
use tokio::sync::{Notify, mpsc};
use tokio_util::task::AbortOnDropHandle;

use super::{Event, lock, socket::Inlet};
use crate::{
    ChatRef, Client, Cursor, Error, ErrorKind, Result, chats::Resolved, client::closed,
    error::ensure, sync::Delivery,
};

/// Past these, a slow reader is served from the log, and no queue grows.
const WAITING_EVENTS: usize = 256;
const WAITING_FRAMES: usize = 16;
const RECONNECT_PAUSES: (Duration, Duration) =
    (Duration::from_millis(100), Duration::from_secs(15));
const TYPING_LIFETIME: Duration = Duration::from_secs(5);

/// How to listen. The default is from now, with no chat open.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Listen {
    after: Option<Cursor>,
    open: Vec<ChatRef>,
}

impl Listen {
    /// From a cursor that an earlier event came with.
    pub fn after(self, cursor: Cursor) -> Self {
        Self {
            after: Some(cursor),
            ..self
        }
    }

    /// With typing in this chat. A watched timeline's chat is open by itself.
    pub fn open(mut self, chat: impl Into<ChatRef>) -> Self {
        self.open.push(chat.into());
        self
    }
}

/// Keeps the device online until it is dropped: it receives, sends what is queued, and reconnects.
///
/// Keep calling [`Listener::next`]: while events wait unread, nothing more is taken in.
#[derive(Debug)]
#[must_use = "the device goes offline when its listener is dropped"]
pub struct Listener {
    events: mpsc::Receiver<Result<(Cursor, Event)>>,
    _task: AbortOnDropHandle<()>,
}

impl Listener {
    /// The next event, and the cursor to store once it is handled. An error is final.
    pub async fn next(&mut self) -> Result<(Cursor, Event)> {
        self.events.recv().await.unwrap_or_else(|| Err(closed()))
    }
}

impl Client {
    /// Goes online, until the [`Listener`] is dropped.
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    pub fn listen(&self, listen: Listen) -> Listener {
        let (sender, events) = mpsc::channel(WAITING_EVENTS);
        let (client, cursor) = (self.clone(), listen.after.map(|cursor| cursor.0));
        let task = tokio::spawn(async move {
            let mut feed = Feed {
                client: client.clone(),
                events: sender.clone(),
                cursor,
                notice: 0,
                is_cursor_given: cursor.is_some(),
                was_ready: false,
            };
            let error = tokio::select! {
                () = client.0.closed.cancelled() => client.0.closed_error(),
                Err(error) = feed.run(listen.open) => error,
                never = client.in_turns(&client.0.live.work, Client::send_and_settle) => match never {},
                never = client.in_turns(&client.0.live.uploads, Client::upload_all) => match never {},
            };
            let _ = sender.send(Err(error)).await;
        });
        Listener {
            events,
            _task: AbortOnDropHandle::new(task),
        }
    }

    /// Works beside the feed, which reports whatever lasts among the errors.
    async fn in_turns<'a, F>(&'a self, due: &Notify, work: fn(&'a Self) -> F) -> Infallible
    where
        F: Future<Output = Result<()>>,
    {
        loop {
            // Another process may have queued something, and cannot wake this one.
            let _ = tokio::time::timeout(self.0.options.ping_interval, due.notified()).await;
            if let Err(error) = work(self).await {
                tracing::debug!(kind = error.kind().code(), "background work failed");
            }
        }
    }

    async fn send_and_settle(&self) -> Result<()> {
        self.flush_ready().await?;
        self.settle().await?;
        self.settle_removals().await?;
        self.complete_request().await?;
        self.drain_index().await
    }

    async fn chats_to_open(&self, chats: Vec<ChatRef>) -> Result<Vec<ConversationId>> {
        let advice = format!(
            "at most {} chats can be open; open fewer",
            limits::SHORT_LIST
        );
        ensure(
            chats.len() <= limits::SHORT_LIST,
            ErrorKind::TooLarge,
            advice,
        )?;
        let mut ids = Vec::new();
        for chat in chats {
            ids.push(match self.read(move |tx| tx.resolve(&chat)).await? {
                Resolved::Chat(id) => id,
                Resolved::Stranger(name) => heirloom_protocol::conversation::direct_id(
                    self.account(),
                    self.resolve_names(vec![name]).await?[0],
                ),
            });
        }
        Ok(ids)
    }
}

struct Feed {
    client: Client,
    events: mpsc::Sender<Result<(Cursor, Event)>>,
    cursor: Option<wire::Cursor>,
    /// The newest notice that was told.
    notice: u64,
    /// The cursor is the caller's, and the server has yet to show that it knows it.
    is_cursor_given: bool,
    was_ready: bool,
}

impl Feed {
    async fn run(&mut self, open: Vec<ChatRef>) -> Result<Infallible> {
        let (mut pause, mut is_told) = (RECONNECT_PAUSES.0, false);
        loop {
            let mut is_ready = false;
            let Err(error) = self.connect(open.clone(), &mut is_ready).await;
            if error.is(RefusalCode::UnknownCursor) {
                let advice = "the server does not know that cursor: it is another account's, or the server lost entries. Listen from now";
                ensure(!self.is_cursor_given, ErrorKind::NotFound, advice)?;
                self.cursor = None;
            } else if error.is(RefusalCode::AccountDeleted) {
                let error = self.client.learn_of_deletion().await;
                if !error.is_retryable() {
                    return Err(error);
                }
            } else if !error.is_retryable() {
                return Err(error);
            }
            if is_ready {
                (pause, is_told) = (RECONNECT_PAUSES.0, false);
            }
            let wait = error
                .retry_after()
                .unwrap_or_default()
                .max(pause.mul_f64(0.5 + fastrand::f64()));
            if !std::mem::replace(&mut is_told, true) {
                self.tell(Event::Disconnected(error)).await?;
            }
            tokio::time::sleep(wait).await;
            pause = RECONNECT_PAUSES.1.min(pause * 2);
        }
    }

    async fn connect(&mut self, open: Vec<ChatRef>, is_ready: &mut bool) -> Result<Infallible> {
        let client = self.client.clone();
        // To the end first, so that no alert is raised for what a later page shows to be read.
        let catching_up = client.read_log().await;
        // Even if that failed, or what a later try fetches would never be told.
        if self.cursor.is_none() && (catching_up.is_ok() || !self.was_ready) {
            self.cursor = Some(client.cursor().await?.0).filter(|cursor| cursor.number > 0);
        }
        catching_up?;
        let (after, open) = (
            self.cursor.unwrap_or_default(),
            client.chats_to_open(open).await?,
        );
        let ((frames, mut received), dropped) = (mpsc::channel(WAITING_FRAMES), Notify::new());
        let read = async {
            loop {
                let frame = tokio::select! {
                    biased;
                    frame = received.recv() => frame,
                    () = dropped.notified() => None,
                };
                // The server has the session in its table before it sends anything.
                if !std::mem::replace(is_ready, true) {
                    self.was_ready = true;
                    self.is_cursor_given = false;
                    client.0.live.wake();
                    self.tell(Event::Ready).await?;
                    self.tell_notices().await?;
                }
                match frame {
                    Some(What::Log(log)) => self.follow(log).await?,
                    Some(What::Typing(typing)) => self.typing(typing).await?,
                    Some(_) => {}
                    None => self.fetch().await?,
                }
            }
        };
        tokio::select! {
            ended = client.run_socket(after, &open, Inlet { frames, dropped: &dropped }) => ended,
            ended = read => ended,
        }
    }

    async fn follow(&mut self, mut log: Log) -> Result<()> {
        let next = self.cursor.unwrap_or_default().number + 1;
        log.entries.retain(|entry| entry.cursor.number >= next);
        match log.entries.first() {
            Some(first) if first.cursor.number == next => self.take(log).await,
            Some(_) => self.fetch().await,
            None => Ok(()),
        }
    }

    async fn fetch(&mut self) -> Result<()> {
        loop {
            let log = self
                .client
                .call(&GetLog {
                    after: self.cursor.unwrap_or_default(),
                    limit: None,
                })
                .await?;
            let more = log.more && !log.entries.is_empty();
            self.take(log).await?;
            if !more {
                return Ok(());
            }
        }
    }

    async fn take(&mut self, log: Log) -> Result<()> {
        let (client, entries, more) = (self.client.clone(), log.entries.clone(), log.more);
        let Some(last) = entries.last().map(|entry| entry.cursor) else {
            return Ok(());
        };
        let may_bring_chores = log.account.is_some() || log.chains.is_some();
        client
            .take_in(Delivery::from_log(self.cursor.unwrap_or_default(), log)?)
            .await?;
        if may_bring_chores {
            client.0.live.wake();
        }
        if more {
            client.read_log().await?;
        }
        for entry in &entries {
            if let Some(entry::What::Row(it)) = &entry.what
                && let Ok(header) = it.row.record.unverified::<wire::Header>()
            {
                lock(&client.0.live.typing).remove(&(it.conversation, header.account));
            }
        }
        for (cursor, event) in client.read(move |tx| tx.events(&entries)).await? {
            self.events
                .send(Ok((cursor, event)))
                .await
                .map_err(|_| closed())?;
            self.cursor = Some(cursor.0);
        }
        self.tell_notices().await?;
        self.cursor = Some(last);
        Ok(())
    }

    async fn typing(&mut self, typing: Typing) -> Result<()> {
        let conversation = typing.conversation;
        let Some(by) = self.client.read(move |tx| tx.typist(&typing)).await? else {
            return Ok(());
        };
        {
            let (mut all, now) = (lock(&self.client.0.live.typing), Instant::now());
            all.retain(|_, until| *until > now);
            all.insert((conversation, by.account), now + TYPING_LIFETIME);
        }
        self.client.0.changes.send_replace(());
        self.tell(Event::Typing { conversation, by }).await
    }

    async fn tell_notices(&mut self) -> Result<()> {
        for notice in self
            .client
            .show_notices(self.notice, self.cursor.unwrap_or_default().number)
            .await?
        {
            let id = notice.id;
            self.tell(Event::Security(notice)).await?;
            self.notice = id;
        }
        Ok(())
    }

    async fn tell(&self, event: Event) -> Result<(), Error> {
        self.events
            .send(Ok((Cursor(self.cursor.unwrap_or_default()), event)))
            .await
            .map_err(|_| closed())
    }
}
