//! HTTP requests to one server, made by the browser. What a reply means is left to `remote`.
//! As on other platforms, a request is given up when it makes no progress, and not because it is
//! slow. `XMLHttpRequest` tells of that progress by events, as the WebSocket does of its frames.

use std::time::Duration;

use bytes::Bytes;
use heirloom_protocol::{limits, routes};
use js_sys::Uint8Array;
use send_wrapper::SendWrapper;
use url::Url;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{ProgressEvent, XmlHttpRequest, XmlHttpRequestResponseType};

use crate::{
    error::{Error, Result},
    platform::{
        browser::{
            events::{Events, forbidden},
            time,
            websocket::WebSocket,
        },
        requests::{Reply, Status, USUAL_PATIENCE, patience_after_sending},
    },
};

/// How a request for a WebSocket was answered.
pub(crate) enum Upgrade {
    Accepted(Box<WebSocket>),
    Refused(Reply),
}

/// The server at `base`. The browser pools the connections.
#[derive(Clone)]
pub(crate) struct Http {
    base: Url,
    /// How long the server may be silent.
    pub(crate) patience: Duration,
}

impl Http {
    /// `base` ends with a slash, and every path goes after it.
    pub(crate) fn new(base: Url) -> Self {
        Self {
            base,
            patience: USUAL_PATIENCE,
        }
    }

    pub(crate) fn base(&self) -> &Url {
        &self.base
    }

    pub(crate) async fn post(&self, path: &str, token: Option<&str>, body: Bytes) -> Result<Reply> {
        let url = format!("{}{path}", self.base);
        let first_patience = patience_after_sending(&body, self.patience);
        SendWrapper::new(async move {
            let mut request = Request::send(&url, token, &body).map_err(forbidden)?;
            request.finish(first_patience, self.patience).await?;
            request.reply()
        })
        .await
    }

    /// A browser's socket cannot have headers, so the token is its first frame. The server answers
    /// with an empty frame, or with the body of its refusal.
    pub(crate) async fn upgrade(&self, path: &str, token: &str) -> Result<Upgrade> {
        let url = format!("{}{path}", self.base).replacen("http", "ws", 1);
        let opening = async {
            let mut socket = WebSocket::open(&url).await?;
            socket.send_text(token)?;
            let answer = socket.receive().await?;
            Ok::<_, Error>((socket, answer))
        };
        let Some(opened) = time::timeout(self.patience, opening).await else {
            return Err(Error::unreachable("it does not answer"));
        };
        let (socket, answer) = opened?;
        match answer {
            Some(answer) if answer.is_empty() => Ok(Upgrade::Accepted(Box::new(socket))),
            body => Ok(Upgrade::Refused(Reply {
                status: Status::UNAUTHORIZED,
                body,
            })),
        }
    }
}

/// A request that is under way. Dropping it aborts it.
struct Request {
    inner: XmlHttpRequest,
    events: Events,
}

impl Request {
    fn send(url: &str, token: Option<&str>, body: &[u8]) -> Result<Self, JsValue> {
        let inner = XmlHttpRequest::new()?;
        inner.open("POST", url)?;
        inner.set_response_type(XmlHttpRequestResponseType::Arraybuffer);
        inner.set_request_header("Content-Type", routes::CONTENT_TYPE)?;
        if let Some(token) = token {
            inner.set_request_header("Authorization", &format!("Bearer {token}"))?;
        }
        let mut events = Events::new();
        events.listen(&inner, &["progress", "load", "error", "abort"]);

        inner.send_with_opt_u8_array(Some(body))?;
        Ok(Self { inner, events })
    }

    /// Waits `first` for the reply to begin, and `later` for each further piece of it.
    async fn finish(&mut self, first: Duration, later: Duration) -> Result<()> {
        let mut patience = first;
        loop {
            let Some(event) = time::timeout(patience, self.events.next()).await else {
                return Err(Error::unreachable("it does not answer"));
            };
            patience = later;
            let moved = event.unchecked_ref::<ProgressEvent>().loaded();
            if moved > limits::REPLY_BYTES as f64 {
                return Err(Error::tampered(
                    "the server's reply is larger than any page",
                ));
            }
            match event.type_().as_str() {
                "progress" => {}
                "load" => return Ok(()),
                // The browser keeps the cause from the page, so that it cannot probe the network.
                _ => {
                    return Err(Error::unreachable(
                        "there is no connection, or the server does not allow this app's address",
                    ));
                }
            }
        }
    }

    fn reply(&self) -> Result<Reply> {
        let status = self.inner.status().map_err(forbidden)?;
        let status = Status::from_u16(status).map_err(Error::unreachable)?;
        let content_type = self.inner.get_response_header("Content-Type");
        if content_type.map_err(forbidden)?.as_deref() != Some(routes::CONTENT_TYPE) {
            return Ok(Reply { status, body: None });
        }
        let body = Uint8Array::new(&self.inner.response().map_err(forbidden)?);
        Ok(Reply {
            status,
            body: Some(body.to_vec().into()),
        })
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        // It also has the browser free the reply at once, and not at its next collection.
        let _ = self.inner.abort();
    }
}
