//! A WebSocket that carries binary frames. What is in them is left to `remote`.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
};

use bytes::Bytes;
use futures_util::{SinkExt, stream::StreamExt as _};
use heirloom_protocol::limits;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        self, Message,
        protocol::{Role, WebSocketConfig},
    },
};
use tokio_util::io::InspectReader;

use crate::error::{Error, Result};

type OnRead = Box<dyn FnMut(&[u8]) + Send>;

pub(crate) struct WebSocket {
    stream: WebSocketStream<InspectReader<reqwest::Upgraded, OnRead>>,
    /// Bytes have come since `receive` last returned.
    has_progressed: Arc<AtomicBool>,
}

impl WebSocket {
    pub(super) async fn over(connection: reqwest::Upgraded) -> Self {
        let limit = Some(limits::REPLY_BYTES);
        let config = WebSocketConfig::default()
            .max_message_size(limit)
            .max_frame_size(limit)
            .read_buffer_size(16 << 10);
        let has_progressed = Arc::new(AtomicBool::new(false));
        let flag = has_progressed.clone();
        let on_read: OnRead = Box::new(move |_| flag.store(true, Ordering::Relaxed));
        let connection = InspectReader::new(connection, on_read);
        Self {
            stream: WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await,
            has_progressed,
        }
    }

    pub(crate) async fn send(&mut self, frame: Vec<u8>) -> Result<()> {
        self.stream
            .send(Message::binary(frame))
            .await
            .map_err(Error::unreachable)
    }

    /// The next binary frame, or `None` for any other sign of life, such as a ping or a piece of a
    /// long frame. Cancelling it loses no frame.
    pub(crate) async fn receive(&mut self) -> Result<Option<Bytes>> {
        poll_fn(|context| {
            let polled = self.stream.poll_next_unpin(context);
            let has_progressed = self.has_progressed.swap(false, Ordering::Relaxed);
            match polled {
                Poll::Ready(message) => Poll::Ready(binary_frame(message)),
                Poll::Pending if has_progressed => Poll::Ready(Ok(None)),
                Poll::Pending => Poll::Pending,
            }
        })
        .await
    }
}

fn binary_frame(message: Option<tungstenite::Result<Message>>) -> Result<Option<Bytes>> {
    match message {
        Some(Ok(Message::Binary(frame))) => Ok(Some(frame)),
        Some(Ok(Message::Close(_))) | None => Err(Error::unreachable("the connection closed")),
        Some(Ok(_)) => Ok(None),
        Some(Err(error)) => Err(Error::unreachable(error)),
    }
}
