//! Being online: a socket that delivers the log as it grows, and views that follow the database.

mod events;
mod listener;
mod socket;
mod watching;

use std::{collections::HashMap, sync::Mutex, time::Instant};

pub use events::Event;
use heirloom_protocol::{
    AccountId, ConversationId,
    wire::{SendBatches, Sent},
};
pub use listener::{Listen, Listener};
use tokio::sync::{Notify, mpsc, oneshot, watch};
pub use watching::{Timeline, Watch};

use crate::{Client, Result, threads::lock};

type Outgoing = (SendBatches, oneshot::Sender<Result<Sent>>);

/// What listeners share with the rest of the client.
#[derive(Default)]
pub(crate) struct Live {
    /// The way into the newest socket.
    socket: Mutex<Option<mpsc::Sender<Outgoing>>>,
    /// There is something to send, or a chore to do.
    work: Notify,
    uploads: Notify,
    /// The chats whose timeline is being watched, once for each watch.
    open: watch::Sender<Vec<ConversationId>>,
    /// When each person's typing runs out.
    typing: Mutex<HashMap<(ConversationId, AccountId), Instant>>,
}

impl Live {
    pub(crate) fn wake(&self) {
        self.work.notify_one();
        self.uploads.notify_one();
    }
}

impl Client {
    /// On the socket if there is one. If it breaks first, the same request goes by HTTP: a repeat
    /// is harmless.
    pub(crate) async fn send_batches(&self, request: &SendBatches) -> Result<Sent> {
        let socket = lock(&self.0.live.socket).clone();
        let (reply, answer) = oneshot::channel();
        if let Some(socket) = socket
            && socket.send((request.clone(), reply)).await.is_ok()
            && let Ok(sent) = answer.await
            && !sent.as_ref().is_err_and(crate::Error::is_retryable)
        {
            return sent;
        }
        self.call(request).await
    }
}
