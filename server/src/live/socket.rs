//! One device's WebSocket. It keeps its own cursor, so catching up and live delivery neither skip
//! nor repeat.

use std::{sync::Arc, time::Duration};

use axum::extract::ws::{Message, WebSocket};
use futures_util::SinkExt;
use heirloom_protocol::{
    ConversationId, limits,
    routes::Request,
    wire::{
        ClientFrame, Cursor, Done, Entry, GetLog, Log, RefusalCode, SendBatches, ServerFrame,
        client_frame, server_frame::What,
    },
};
use prost::Message as _;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout, timeout_at},
};

use super::sessions::{Push, Session};
use crate::{
    api,
    failure::{Failure, Outcome, require},
    node::Node,
    store::Caller,
};

/// A socket keeps a buffer as large as its largest frame.
const ENTRIES_PER_FRAME: usize = 64;

struct Connection {
    node: Arc<Node>,
    caller: Caller,
    socket: WebSocket,
    session: Arc<Session>,
    cursor: Cursor,
}

/// Why a connection ends.
enum End {
    Gone,
    Refused(Failure),
}

impl From<Failure> for End {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure)
    }
}

pub(super) async fn serve(node: Arc<Node>, caller: Caller, socket: WebSocket) {
    // Joined before the log is read, so that nothing falls between the two.
    let (session, pushes) = node.sessions.join(caller);
    let mut connection = Connection {
        node,
        caller,
        socket,
        session: session.clone(),
        cursor: Cursor::default(),
    };
    let end = tokio::select! {
        biased;
        () = session.ended.cancelled() => End::Refused(RefusalCode::Unavailable.into()),
        Err(end) = connection.run(pushes) => end,
    };
    connection.node.sessions.leave(caller.key, &session);
    if let End::Refused(Failure::Refused(refusal)) = end {
        let _ = timeout(
            Duration::from_secs(1),
            connection.send(0, What::Refusal(refusal)),
        )
        .await;
    }
}

impl Connection {
    async fn run(
        &mut self,
        mut pushes: mpsc::Receiver<Push>,
    ) -> Result<std::convert::Infallible, End> {
        let patience = self.node.config.patience;
        let first = timeout(patience.greeting(), next_frame(&mut self.socket))
            .await
            .map_err(|_| End::Gone)??;
        let Some(client_frame::What::Hello(hello)) = first.what else {
            return Err(malformed());
        };
        self.cursor = hello.after;
        self.open_chats(hello.open)?;
        let _following = match self.node.relay() {
            Some(relay) => Some(relay.follow(self.caller.key, &self.node).await),
            None => None,
        };
        // Again: the cursor may be past a removal that came after the upgrade.
        self.admit().await?;
        self.catch_up().await?;
        self.send(0, What::Ready(Done {})).await?;
        let mut deadline = Instant::now() + patience.silence();
        let mut batch = Vec::new();
        loop {
            tokio::select! {
                // A frame that came while a slow reader was being written to counts, even if the
                // deadline has passed since.
                frame = timeout_at(deadline, next_frame(&mut self.socket)) => {
                    self.answer(frame.map_err(|_| End::Gone)??).await?;
                    // A sender's own entry is queued by now, and shares a write with its
                    // acknowledgement.
                    let queued = std::iter::from_fn(|| pushes.try_recv().ok());
                    self.deliver(queued.take(ENTRIES_PER_FRAME).collect()).await?;
                    deadline = Instant::now() + patience.silence();
                }
                _ = pushes.recv_many(&mut batch, ENTRIES_PER_FRAME) => {
                    self.deliver(std::mem::take(&mut batch)).await?;
                }
                () = self.session.falls_behind(self.cursor.number) => self.catch_up().await?,
            }
        }
    }

    async fn admit(&mut self) -> Outcome<()> {
        api::standing(&self.node, self.caller.account, self.caller.holder)
            .await
            .map(drop)
    }

    fn open_chats(&mut self, chats: Vec<ConversationId>) -> Outcome<()> {
        require(chats.len() <= limits::SHORT_LIST, RefusalCode::TooLarge)?;
        self.session.set_open_chats(chats);
        Ok(())
    }

    async fn answer(&mut self, frame: ClientFrame) -> Result<(), End> {
        let reply = match frame.what {
            Some(client_frame::What::Send(request)) => {
                // The commit checks that the device still stands.
                let admitted = api::spend_request(&self.node, self.caller)
                    .and_then(|()| self.caller.check_may_ask(SendBatches::PATH));
                let sent = match admitted {
                    Ok(()) => api::send(self.node.clone(), self.caller, request).await,
                    Err(failure) => Err(failure),
                };
                sent.map_or_else(|failure| What::Refusal(failure.into_refusal()), What::Sent)
            }
            Some(client_frame::What::Open(open)) => self
                .open_chats(open.conversations)
                .map(|()| What::Pong(Done {}))?,
            Some(client_frame::What::Ping(_)) => {
                api::spend_request(&self.node, self.caller)?;
                // The log is the truth: this also covers a change that another process made.
                self.admit().await?;
                self.catch_up().await?;
                What::Pong(Done {})
            }
            Some(client_frame::What::Hello(_)) | None => return Err(malformed()),
        };
        self.put(frame.id, reply).await
    }

    async fn deliver(&mut self, pushes: Vec<Push>) -> Result<(), End> {
        let (mut entries, mut typing) = (Vec::<Entry>::new(), Vec::new());
        for push in pushes {
            match push {
                Push::Entry(entry) if entry.cursor.number == self.cursor.number + 1 => {
                    self.cursor = entry.cursor;
                    entries.push(*entry);
                }
                Push::Entry(entry) if entry.cursor.number > self.cursor.number => {
                    self.session.log_reaches(entry.cursor.number)
                }
                Push::Entry(_) => {}
                Push::Typing(it) => typing.push(*it),
            }
        }
        if !entries.is_empty() {
            self.put(
                0,
                What::Log(Log {
                    entries,
                    ..Log::default()
                }),
            )
            .await?;
        }
        for it in typing {
            self.put(0, What::Typing(it)).await?;
        }
        self.socket.flush().await.map_err(|_| End::Gone)
    }

    async fn catch_up(&mut self) -> Result<(), End> {
        loop {
            let log = api::log(
                self.node.clone(),
                self.caller,
                GetLog {
                    after: self.cursor,
                    limit: Some(ENTRIES_PER_FRAME as u32),
                },
            )
            .await?;
            let Some(last) = log.entries.last() else {
                return Ok(());
            };
            let more = log.more;
            self.cursor = last.cursor;
            // A removal is an entry of this log, which no later entry can overtake. So it cuts the
            // device off at any node, and whatever becomes of the wake-up.
            if log.account.is_some() || more {
                self.admit().await?;
            }
            self.send(0, What::Log(log)).await?;
            if !more {
                return Ok(());
            }
        }
    }

    async fn send(&mut self, id: u64, what: What) -> Result<(), End> {
        self.put(id, what).await?;
        self.socket.flush().await.map_err(|_| End::Gone)
    }

    /// It may wait in the buffer until the next flush.
    async fn put(&mut self, id: u64, what: What) -> Result<(), End> {
        self.socket
            .feed(Message::binary(
                ServerFrame {
                    id,
                    what: Some(what),
                }
                .encode_to_vec(),
            ))
            .await
            .map_err(|_| End::Gone)
    }
}

fn malformed() -> End {
    End::Refused(RefusalCode::Malformed.into())
}

async fn next_frame(socket: &mut WebSocket) -> Result<ClientFrame, End> {
    loop {
        match socket.recv().await.ok_or(End::Gone)? {
            Ok(Message::Binary(bytes)) => {
                return ClientFrame::decode(bytes).map_err(|_| malformed());
            }
            Ok(Message::Ping(_) | Message::Pong(_)) => {}
            Ok(Message::Close(_)) => return Err(End::Gone),
            Ok(Message::Text(_)) => return Err(malformed()),
            Err(error) => {
                let error = error.into_inner();
                let is_too_large = matches!(
                    error.downcast_ref(),
                    Some(tokio_tungstenite::tungstenite::Error::Capacity(_))
                );
                return Err(if is_too_large {
                    End::Refused(RefusalCode::TooLarge.into())
                } else {
                    malformed()
                });
            }
        }
    }
}
