//! The browser's WebSocket, carrying binary frames. What is in them is left to `remote`.

use bytes::Bytes;
use heirloom_protocol::limits;
use js_sys::{ArrayBuffer, Uint8Array};
use send_wrapper::SendWrapper;
use wasm_bindgen::JsCast;
use web_sys::{BinaryType, Event, MessageEvent};

use crate::{
    error::{Error, Result},
    platform::browser::events::{Events, forbidden},
};

/// Dropping it closes it.
pub(crate) struct WebSocket {
    inner: SendWrapper<web_sys::WebSocket>,
    events: SendWrapper<Events>,
}

impl WebSocket {
    pub(crate) async fn open(url: &str) -> Result<Self> {
        let mut socket = Self::connect(url)?;
        if socket.next_event().await.type_() != "open" {
            return Err(Error::unreachable("its socket does not open"));
        }
        Ok(socket)
    }

    fn connect(url: &str) -> Result<Self> {
        let inner = web_sys::WebSocket::new(url).map_err(forbidden)?;
        inner.set_binary_type(BinaryType::Arraybuffer);
        let mut events = Events::new();
        events.listen(&inner, &["open", "message", "error", "close"]);
        Ok(Self {
            inner: SendWrapper::new(inner),
            events: SendWrapper::new(events),
        })
    }

    pub(crate) fn send_text(&self, text: &str) -> Result<()> {
        self.inner.send_with_str(text).map_err(forbidden)
    }

    /// The browser takes the frame at once. If it never leaves, an unanswered ping shows that.
    pub(crate) async fn send(&mut self, frame: Vec<u8>) -> Result<()> {
        self.inner.send_with_u8_array(&frame).map_err(forbidden)
    }

    /// The next frame, or `None` for one that is not binary. Cancelling it loses no frame.
    pub(crate) async fn receive(&mut self) -> Result<Option<Bytes>> {
        let Ok(message) = self.next_event().await.dyn_into::<MessageEvent>() else {
            return Err(Error::unreachable("the connection closed"));
        };
        let Ok(frame) = message.data().dyn_into::<ArrayBuffer>() else {
            return Ok(None);
        };
        if frame.byte_length() as usize > limits::REPLY_BYTES {
            return Err(Error::tampered("the server sent too large a frame"));
        }
        Ok(Some(Uint8Array::new(&frame).to_vec().into()))
    }

    fn next_event(&mut self) -> impl Future<Output = Event> + Send {
        SendWrapper::new(self.events.next())
    }
}

impl Drop for WebSocket {
    fn drop(&mut self) {
        let _ = self.inner.close();
    }
}
