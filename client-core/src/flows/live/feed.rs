//! Follows the log over one connection after another, and turns it into events.
//!
//! A feed has a cursor of its own, so it tells each entry once and in order, whatever other tasks
//! and processes fetch. Sending is left to `listener`.

use std::{convert::Infallible, time::Duration};

use heirloom_protocol::{
    ConversationId,
    conversation::direct_id,
    limits,
    wire::{self, Entry, GetLog, Header, Log, RefusalCode, Typing, entry, server_frame::What},
};
use tokio::sync::{Notify, mpsc};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    flows::{
        context::Context,
        core::Core,
        driver,
        fetch::lookups,
        ingest::{arrival, log},
        sync::catch_up,
        upkeep::account_deletion,
    },
    ledger::{
        intake::delivery::Delivery,
        trust::chat_names::{self, Resolved},
    },
    model::{ChatRef, Cursor, Event, Listen},
    platform::{
        tasks::lock,
        time::{self, Instant},
    },
    remote::{
        retry::Backoff,
        socket::{self, Subscription},
    },
    views::events,
};

/// Past this many frames, a slow reader is served from the log, and no queue grows.
const WAITING_FRAMES: usize = 16;
const RECONNECTING: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(15));
const LEAST_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const TYPING_LIFETIME: Duration = Duration::from_secs(5);

pub(super) type EventSender = mpsc::Sender<Result<(Cursor, Event)>>;

pub(super) struct Feed<'a> {
    core: &'a Core,
    events: &'a EventSender,
    open_chats: Vec<ChatRef>,
    cursor: Option<wire::Cursor>,
    /// The cursor is the caller's, and the server has yet to show that it knows it.
    is_cursor_unproven: bool,
    newest_notice: u64,
    was_ever_ready: bool,
    /// Whether the present connection has received a frame.
    is_ready: bool,
}

impl<'a> Feed<'a> {
    pub(super) fn new(core: &'a Core, events: &'a EventSender, listen: Listen) -> Self {
        Self {
            core,
            events,
            open_chats: listen.open,
            cursor: listen.after.map(|cursor| cursor.0),
            is_cursor_unproven: listen.after.is_some(),
            newest_notice: 0,
            was_ever_ready: false,
            is_ready: false,
        }
    }

    /// Reconnects until an error comes that will not pass.
    pub(super) async fn run(mut self) -> Result<Infallible> {
        let mut backoff = RECONNECTING;
        let mut has_told_of_outage = false;
        loop {
            self.is_ready = false;
            let Err(error) = self.connect().await;
            self.check_will_pass(&error).await?;
            if self.is_ready {
                backoff = RECONNECTING;
                has_told_of_outage = false;
            }
            let wait = backoff
                .next_pause()
                .max(error.retry_after().unwrap_or_default());
            if !has_told_of_outage {
                self.tell(Event::Disconnected(error)).await?;
                has_told_of_outage = true;
            }
            time::sleep(wait).await;
        }
    }

    /// Fails with the listener's last word, unless another connection may do better.
    async fn check_will_pass(&mut self, error: &Error) -> Result<()> {
        if error.is(RefusalCode::UnknownCursor) {
            let advice = if error.is_trimmed_cursor() {
                "that cursor is older than the server's log. Read the history for what was \
                 missed, and listen from now"
            } else {
                "the server does not know that cursor: it is another account's, or the server \
                 lost entries. Listen from now"
            };
            ensure(!self.is_cursor_unproven, ErrorKind::NotFound, advice)?;
            self.cursor = None;
            return Ok(());
        }
        let error = if error.is(RefusalCode::AccountDeleted) {
            account_deletion::confirm(self.core).await
        } else {
            error.clone()
        };
        if error.is_retryable() {
            Ok(())
        } else {
            Err(error)
        }
    }

    /// Catches up, and then follows one connection until it fails. If the server restarts, the next
    /// connection's catching up heals.
    async fn connect(&mut self) -> Result<Infallible> {
        let core = self.core;
        // The log is read to its end first, so that no alert is raised for what a later page shows
        // to be read.
        let caught_up = driver::run(core, log::read).await;
        // The cursor is fixed even if that failed, or what a later try fetches would never be told.
        if self.cursor.is_none() && (caught_up.is_ok() || !self.was_ever_ready) {
            self.cursor = Some(catch_up::cursor(core).await?).filter(|cursor| cursor.number > 0);
        }
        caught_up?;
        let open = resolve_chats(core, &self.open_chats).await?;

        let cx = driver::context(core);
        let ping_interval = core.options.ping_interval;
        let Some(connection) =
            time::timeout(ping_interval.max(LEAST_CONNECT_TIMEOUT), cx.open_socket()).await
        else {
            return Err(Error::unreachable("it does not answer"));
        };
        let (frames, received) = mpsc::channel(WAITING_FRAMES);
        let dropped = Notify::new();
        let subscription = Subscription {
            after: self.position(),
            open: &open,
            watched: core.presence.watched.subscribe(),
            frames,
            dropped: &dropped,
        };
        let connection = connection?;
        tokio::select! {
            ended = socket::run(connection, &core.socket, subscription, ping_interval) => ended,
            ended = self.read_frames(cx, received, &dropped) => ended,
        }
    }

    async fn read_frames(
        &mut self,
        cx: Context<'_>,
        mut received: mpsc::Receiver<What>,
        dropped: &Notify,
    ) -> Result<Infallible> {
        loop {
            let frame = tokio::select! {
                biased;
                frame = received.recv() => frame,
                () = dropped.notified() => None,
            };
            // The server has the connection in its table before it sends anything, so nothing is
            // missed from here on.
            if !self.is_ready {
                self.become_ready().await?;
            }
            match frame {
                Some(What::Log(log)) => self.follow(cx, log).await?,
                Some(What::Typing(typing)) => self.show_typing(typing).await?,
                Some(_) => {}
                None => self.fetch_missed(cx).await?,
            }
        }
    }

    async fn become_ready(&mut self) -> Result<()> {
        self.is_ready = true;
        self.was_ever_ready = true;
        self.is_cursor_unproven = false;
        self.core.wake_listener();
        self.tell(Event::Ready).await?;
        self.tell_notices().await
    }

    async fn follow(&mut self, cx: Context<'_>, mut log: Log) -> Result<()> {
        let next = self.position().number + 1;
        log.entries.retain(|entry| entry.cursor.number >= next);
        match log.entries.first() {
            Some(first) if first.cursor.number == next => self.take_in(cx, log).await,
            Some(_) => self.fetch_missed(cx).await,
            None => Ok(()),
        }
    }

    async fn fetch_missed(&mut self, cx: Context<'_>) -> Result<()> {
        loop {
            let log = cx
                .call(&GetLog {
                    after: self.position(),
                    limit: None,
                })
                .await?;
            let has_more = log.more && !log.entries.is_empty();
            self.take_in(cx, log).await?;
            if !has_more {
                return Ok(());
            }
        }
    }

    async fn take_in(&mut self, cx: Context<'_>, page: Log) -> Result<()> {
        let Some(last) = page.entries.last().map(|entry| entry.cursor) else {
            return Ok(());
        };
        let entries = page.entries.clone();
        let has_more = page.more;
        let delivery = Delivery::from_log(self.position(), page)?;
        let may_bring_chores = delivery.account.is_some()
            || delivery.chains.is_some()
            || !delivery.with_deleted_member.is_empty();
        arrival::take_in(cx, delivery).await?;
        if may_bring_chores {
            self.core.wake_listener();
        }
        if has_more {
            log::read(cx).await?;
        }
        self.end_typing(&entries);
        let told = cx
            .db
            .read(move |tx| {
                let mut told = Vec::new();
                for entry in &entries {
                    if let Some(event) = events::of_entry(tx, entry)? {
                        told.push((entry.cursor, event));
                    }
                }
                Ok(told)
            })
            .await?;
        for (cursor, event) in told {
            // The connection may end while this waits for the reader, so the cursor moves only
            // afterwards.
            self.tell_at(cursor, event).await?;
            self.cursor = Some(cursor);
        }
        self.tell_notices().await?;
        self.cursor = Some(last);
        Ok(())
    }

    async fn show_typing(&mut self, typing: Typing) -> Result<()> {
        let conversation = typing.conversation;
        let Some(by) = self
            .core
            .db
            .read(move |tx| events::typist(tx, &typing))
            .await?
        else {
            return Ok(());
        };
        {
            let now = Instant::now();
            let mut typists = lock(&self.core.presence.typing);
            typists.retain(|_, until| *until > now);
            typists.insert((conversation, by.account), now + TYPING_LIFETIME);
        }
        self.core.db.announce_change();
        self.tell(Event::Typing { conversation, by }).await
    }

    /// Someone whose message has come is no longer typing it.
    fn end_typing(&self, entries: &[Entry]) {
        for entry in entries {
            if let Some(entry::What::Row(logged)) = &entry.what
                && let Ok(header) = logged.row.record.unverified::<Header>()
            {
                lock(&self.core.presence.typing).remove(&(logged.conversation, header.account));
            }
        }
    }

    async fn tell_notices(&mut self) -> Result<()> {
        for notice in
            catch_up::take_notices(self.core, self.newest_notice, self.position().number).await?
        {
            let id = notice.id;
            self.tell(Event::Security(notice)).await?;
            self.newest_notice = id;
        }
        Ok(())
    }

    async fn tell(&self, event: Event) -> Result<()> {
        self.tell_at(self.position(), event).await
    }

    async fn tell_at(&self, cursor: wire::Cursor, event: Event) -> Result<()> {
        self.events
            .send(Ok((Cursor(cursor), event)))
            .await
            .map_err(|_| Error::closed())
    }

    fn position(&self) -> wire::Cursor {
        self.cursor.unwrap_or_default()
    }
}

/// A direct chat that has no message yet has an id all the same, so typing can be seen in it.
async fn resolve_chats(core: &Core, chats: &[ChatRef]) -> Result<Vec<ConversationId>> {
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
        let chat = chat.clone();
        match core
            .db
            .read(move |tx| chat_names::resolve(tx, &chat))
            .await?
        {
            Resolved::Chat(id) => ids.push(id),
            Resolved::Stranger(name) => {
                let names = [name];
                let peers = driver::run(core, |cx| lookups::resolve(cx, &names)).await?;
                ids.extend(
                    peers
                        .into_iter()
                        .map(|peer| direct_id(core.me.account, peer)),
                );
            }
        }
    }
    Ok(ids)
}
