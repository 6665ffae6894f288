//! One live connection: frames in and out, and pings with a deadline.
//!
//! It never waits for whoever reads its frames. Acting on them, and reconnecting, are left to
//! `flows::live`.

use std::{collections::HashMap, convert::Infallible, sync::Mutex, time::Duration};

use bytes::Bytes;
use heirloom_protocol::{
    ConversationId, limits,
    wire::{
        ClientFrame, Cursor, Done, Hello, OpenChats, SendBatches, Sent, ServerFrame, client_frame,
        server_frame,
    },
};
use prost::Message as _;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use crate::{
    error::{Error, Result},
    platform::{
        tasks::lock,
        time::{self, Ticker},
        websocket::WebSocket,
    },
};

/// More than this goes by HTTP. On a slow uplink a long frame would keep pings waiting behind it,
/// and both ends would take the connection for dead.
const MOST_SENT_BYTES: usize = 16 << 10;

/// Messages to send, and where the server's answer goes.
struct Submission {
    batches: SendBatches,
    answer: oneshot::Sender<Result<Sent>>,
}

/// The way into the newest connection, for tasks that send.
#[derive(Default)]
pub(crate) struct SocketSlot(Mutex<Option<mpsc::Sender<Submission>>>);

impl SocketSlot {
    /// Returns `None` if the batches are too large for a frame, if there is no connection, or if it
    /// breaks before the answer.
    pub(crate) async fn send(&self, batches: &SendBatches) -> Option<Result<Sent>> {
        if batches.encoded_len() > MOST_SENT_BYTES {
            return None;
        }
        let connection = lock(&self.0).clone()?;
        let (answer, answered) = oneshot::channel();
        connection
            .send(Submission {
                batches: batches.clone(),
                answer,
            })
            .await
            .ok()?;
        answered.await.ok()
    }
}

/// What a connection follows, and where it puts what it receives.
pub(crate) struct Subscription<'a> {
    /// The server delivers the log from after this entry.
    pub(crate) after: Cursor,
    /// The chats in which typing is delivered for as long as the connection lasts.
    pub(crate) open: &'a [ConversationId],
    /// Further such chats, which come and go. The newest is last.
    pub(crate) watched: watch::Receiver<Vec<ConversationId>>,
    pub(crate) frames: mpsc::Sender<server_frame::What>,
    /// Is notified when a frame finds no room, so that the reader fetches from the log instead.
    pub(crate) dropped: &'a Notify,
}

impl Subscription<'_> {
    fn open_chats(&mut self) -> Vec<ConversationId> {
        let watched = self.watched.borrow_and_update();
        self.open
            .iter()
            .chain(watched.iter().rev())
            .copied()
            .take(limits::SHORT_LIST)
            .collect()
    }

    /// `waiting` is whoever sent the frame that this one answers.
    fn receive(
        &self,
        frame: server_frame::What,
        waiting: Option<oneshot::Sender<Result<Sent>>>,
    ) -> Result<()> {
        use server_frame::What;
        match (frame, waiting) {
            (What::Sent(sent), Some(answer)) => drop(answer.send(Ok(sent))),
            (What::Refusal(refusal), Some(answer)) => drop(answer.send(Err(refusal.into()))),
            (What::Refusal(refusal), None) => return Err(refusal.into()),
            (What::Sent(_) | What::Pong(_), _) => {}
            (frame, _) => {
                if self.frames.try_send(frame).is_err() {
                    self.dropped.notify_one();
                }
            }
        }
        Ok(())
    }
}

/// Runs until the connection fails.
pub(crate) async fn run(
    mut socket: WebSocket,
    slot: &SocketSlot,
    mut subscription: Subscription<'_>,
    ping_interval: Duration,
) -> Result<Infallible> {
    use client_frame::What;
    let hello = Hello {
        after: subscription.after,
        open: subscription.open_chats(),
    };
    socket.send(encode(0, What::Hello(hello))).await?;
    let (sender, mut submissions) = mpsc::channel(1);
    *lock(&slot.0) = Some(sender);

    let mut waiting = HashMap::new();
    let mut id = 1;
    let mut has_heard = true;
    let mut pings = Ticker::new(ping_interval);
    loop {
        id += 1;
        let outgoing = tokio::select! {
            // What has arrived is read before a ping is called unanswered.
            biased;
            received = socket.receive() => {
                has_heard = true;
                if let Some(ServerFrame { id, what: Some(what) }) = decode(received?)? {
                    subscription.receive(what, waiting.remove(&id))?;
                }
                continue;
            }
            Some(submission) = submissions.recv() => {
                waiting.insert(id, submission.answer);
                What::Send(submission.batches)
            }
            Ok(()) = subscription.watched.changed() => {
                What::Open(OpenChats { conversations: subscription.open_chats() })
            }
            () = pings.tick() => {
                if !has_heard {
                    return Err(Error::unreachable("it did not answer a ping"));
                }
                has_heard = false;
                What::Ping(Done {})
            }
        };
        match time::timeout(2 * ping_interval, socket.send(encode(id, outgoing))).await {
            Some(sent) => sent?,
            None => return Err(Error::unreachable("it takes nothing in")),
        }
    }
}

fn encode(id: u64, what: client_frame::What) -> Vec<u8> {
    ClientFrame {
        id,
        what: Some(what),
    }
    .encode_to_vec()
}

fn decode(frame: Option<Bytes>) -> Result<Option<ServerFrame>> {
    frame
        .map(ServerFrame::decode)
        .transpose()
        .map_err(|_| Error::tampered("the server sent a malformed frame"))
}
