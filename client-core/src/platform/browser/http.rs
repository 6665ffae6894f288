//! HTTP requests to one server, made by the browser. What a reply means is left to `remote`.
//!
//! It uses `XMLHttpRequest`, because `fetch` does not tell how an upload is getting on.

use std::time::Duration;

use bytes::Bytes;
use heirloom_protocol::{limits, routes};
use js_sys::Uint8Array;
use send_wrapper::SendWrapper;
use url::{Host, Url};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{ProgressEvent, XmlHttpRequest, XmlHttpRequestResponseType};

use crate::{
    error::{Error, Result},
    platform::{
        events::{Events, forbidden},
        time,
        websocket::WebSocket,
    },
};

/// A request fails once nothing has moved for this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// The browser counts a byte as sent once the system has taken it. So a request also gets the time
/// that its body would take to leave the system's buffers at this many bytes a second.
const SLOWEST_UPLINK: usize = 4000;

pub(crate) type Status = http::StatusCode;

pub(crate) struct Reply {
    pub(crate) status: Status,
    /// `None` if the reply does not have Heirloom's content type, so that something else has
    /// answered.
    pub(crate) body: Option<Bytes>,
}

/// How a request for a WebSocket was answered.
pub(crate) enum Upgrade {
    Accepted(Box<WebSocket>),
    Refused(Reply),
}

/// The server at `base`. The browser pools the connections.
#[derive(Clone)]
pub(crate) struct Http {
    base: Url,
}

impl Http {
    /// `base` ends with a slash, and every path goes after it.
    pub(crate) fn new(base: Url) -> Self {
        Self { base }
    }

    pub(crate) fn base(&self) -> &Url {
        &self.base
    }

    pub(crate) fn is_loopback(&self) -> bool {
        match self.base.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    pub(crate) async fn post(&self, path: &str, token: Option<&str>, body: Bytes) -> Result<Reply> {
        let url = format!("{}{path}", self.base);
        let patience = PATIENCE + Duration::from_secs((body.len() / SLOWEST_UPLINK) as u64);
        SendWrapper::new(async move {
            let mut request = Request::send(&url, token, &body).map_err(forbidden)?;
            request.finish(patience).await?;
            request.reply()
        })
        .await
    }

    /// A browser's socket cannot have headers, so the token is its first frame. The server answers
    /// with an empty frame, or with the body of its refusal.
    pub(crate) async fn upgrade(&self, path: &str, token: &str) -> Result<Upgrade> {
        let url = format!("{}{path}", self.base).replacen("http", "ws", 1);
        let mut socket = WebSocket::open(&url).await?;
        socket.send_text(token)?;
        match socket.receive().await? {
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
        let upload = inner.upload()?;
        events.listen(&upload, &["progress"]);
        inner.send_with_opt_u8_array(Some(body))?;
        Ok(Self { inner, events })
    }

    async fn finish(&mut self, patience: Duration) -> Result<()> {
        loop {
            let Some(event) = time::timeout(patience, self.events.next()).await else {
                return Err(Error::unreachable("it does not answer"));
            };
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
