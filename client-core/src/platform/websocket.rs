//! A WebSocket that carries binary frames. What is in them is left to `remote`.

use bytes::Bytes;
use futures_util::{SinkExt, stream::StreamExt as _};
use heirloom_protocol::limits;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        protocol::{Role, WebSocketConfig},
    },
};

use crate::error::{Error, Result};

pub(crate) struct WebSocket(WebSocketStream<reqwest::Upgraded>);

impl WebSocket {
    pub(super) async fn over(connection: reqwest::Upgraded) -> Self {
        let limit = Some(limits::REPLY_BYTES);
        let config = WebSocketConfig::default()
            .max_message_size(limit)
            .max_frame_size(limit)
            .read_buffer_size(16 << 10);
        Self(WebSocketStream::from_raw_socket(connection, Role::Client, Some(config)).await)
    }

    pub(crate) async fn send(&mut self, frame: Vec<u8>) -> Result<()> {
        self.0
            .send(Message::binary(frame))
            .await
            .map_err(Error::unreachable)
    }

    /// The next frame, or `None` for one that is not binary, such as a ping. Cancelling it loses no
    /// frame.
    pub(crate) async fn receive(&mut self) -> Result<Option<Bytes>> {
        match self.0.next().await {
            Some(Ok(Message::Binary(frame))) => Ok(Some(frame)),
            Some(Ok(Message::Close(_))) | None => Err(Error::unreachable("the connection closed")),
            Some(Ok(_)) => Ok(None),
            Some(Err(error)) => Err(Error::unreachable(error)),
        }
    }
}
