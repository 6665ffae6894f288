//! One connection: frames in and out, and pings with a deadline. It never waits for whoever reads
//! its frames.

use std::collections::HashMap;

use futures_util::{SinkExt, StreamExt};
use heirloom_protocol::{
    ConversationId, limits,
    wire::{
        ClientFrame, Cursor, Done, Hello, OpenChats, ServerFrame, client_frame, server_frame::What,
    },
};
use prost::Message as _;
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, MissedTickBehavior, interval_at, timeout},
};
use tokio_tungstenite::tungstenite::Message;

use super::lock;
use crate::{
    Client, Error, Result,
    net::{Socket, unreachable},
};

/// Where a connection puts what it receives.
pub(super) struct Inlet<'a> {
    pub(super) frames: mpsc::Sender<What>,
    /// A frame found no room, so the reader has to fetch from the log.
    pub(super) dropped: &'a Notify,
}

impl Client {
    /// Runs until the connection fails.
    pub(super) async fn run_socket(
        &self,
        after: Cursor,
        open: &[ConversationId],
        inlet: Inlet<'_>,
    ) -> Result<std::convert::Infallible> {
        let (live, period) = (&self.0.live, self.0.options.ping_interval);
        let connecting = timeout(
            period.max(std::time::Duration::from_secs(2)),
            self.0.session.socket(),
        );
        let mut socket = connecting
            .await
            .map_err(|_| unreachable("it does not answer"))??;
        let mut watched = live.open.subscribe();
        let chats = |watched: &[ConversationId]| {
            open.iter()
                .chain(watched.iter().rev())
                .copied()
                .take(limits::SHORT_LIST)
                .collect()
        };
        let hello = Hello {
            after,
            open: chats(&watched.borrow_and_update()),
        };
        put(&mut socket, 0, client_frame::What::Hello(hello)).await?;

        let (sender, mut outgoing) = mpsc::channel(1);
        *lock(&live.socket) = Some(sender);
        let (mut waiting, mut last_id, mut has_heard) = (HashMap::new(), 1, true);
        let mut pings = interval_at(Instant::now() + period, period);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            last_id += 1;
            let frame = tokio::select! {
                // What has arrived is read before a ping is called unanswered.
                biased;
                message = socket.next() => {
                    has_heard = true;
                    let Some(ServerFrame { id, what: Some(what) }) = decode(message)? else { continue };
                    match (what, waiting.remove(&id)) {
                        (What::Sent(sent), Some(reply)) => drop(tokio::sync::oneshot::Sender::send(reply, Ok(sent))),
                        (What::Refusal(refusal), Some(reply)) => drop(reply.send(Err(refusal.into()))),
                        (What::Refusal(refusal), None) => return Err(refusal.into()),
                        (What::Sent(_) | What::Pong(_), _) => {}
                        (what, _) => inlet.frames.try_send(what).unwrap_or_else(|_| inlet.dropped.notify_one()),
                    }
                    continue;
                }
                Some((request, reply)) = outgoing.recv() => {
                    waiting.insert(last_id, reply);
                    client_frame::What::Send(request)
                }
                Ok(()) = watched.changed() => client_frame::What::Open(OpenChats { conversations: chats(&watched.borrow_and_update()) }),
                _ = pings.tick() => {
                    if !std::mem::take(&mut has_heard) {
                        return Err(unreachable("it did not answer a ping"));
                    }
                    client_frame::What::Ping(Done {})
                }
            };
            timeout(2 * period, put(&mut socket, last_id, frame))
                .await
                .map_err(|_| unreachable("it takes nothing in"))??;
        }
    }
}

async fn put(socket: &mut Socket, id: u64, what: client_frame::What) -> Result<()> {
    socket
        .send(Message::binary(
            ClientFrame {
                id,
                what: Some(what),
            }
            .encode_to_vec(),
        ))
        .await
        .map_err(unreachable)
}

fn decode(
    message: Option<Result<Message, tokio_tungstenite::tungstenite::Error>>,
) -> Result<Option<ServerFrame>> {
    match message.transpose().map_err(unreachable)? {
        Some(Message::Binary(bytes)) => ServerFrame::decode(bytes)
            .map(Some)
            .map_err(|_| Error::tampered("the server sent a malformed frame")),
        Some(Message::Close(_)) | None => Err(unreachable("the connection closed")),
        Some(_) => Ok(None),
    }
}
