//! HTTP requests to one server, with the environment's proxy and the system's TLS. What a reply
//! means is left to `remote`.

use std::{
    error::Error as _,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use heirloom_protocol::{limits, routes};
use reqwest::{Response, header};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use url::{Host, Url};

use crate::{
    error::{Error, Result},
    platform::{proxy::Proxy, tls, websocket::WebSocket},
};

pub(crate) type Status = reqwest::StatusCode;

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

/// A pool of connections to the server at `base`. Clones share it.
#[derive(Clone)]
pub(crate) struct Http {
    base: Url,
    /// It is made at first use, since many commands need no network.
    client: Arc<OnceLock<Result<reqwest::Client>>>,
}

impl Http {
    /// `base` ends with a slash, and every path goes after it.
    pub(crate) fn new(base: Url) -> Self {
        Self {
            base,
            client: Arc::default(),
        }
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
        let mut request = self
            .client()?
            .post(format!("{}{path}", self.base))
            .header(header::CONTENT_TYPE, routes::CONTENT_TYPE)
            .body(body);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        read_reply(request.send().await.map_err(failed)?).await
    }

    /// It goes through the same client as other requests, so that TLS, proxies and the base path
    /// are the same.
    pub(crate) async fn upgrade(&self, path: &str, token: &str) -> Result<Upgrade> {
        let request = self
            .client()?
            .get(format!("{}{path}", self.base))
            .bearer_auth(token)
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let response = request.send().await.map_err(failed)?;
        if response.status() != Status::SWITCHING_PROTOCOLS {
            return Ok(Upgrade::Refused(read_reply(response).await?));
        }
        let connection = response.upgrade().await.map_err(failed)?;
        Ok(Upgrade::Accepted(Box::new(
            WebSocket::over(connection).await,
        )))
    }

    fn client(&self) -> Result<reqwest::Client> {
        self.client.get_or_init(|| self.build_client()).clone()
    }

    fn build_client(&self) -> Result<reqwest::Client> {
        let proxy = if self.is_loopback() {
            None
        } else {
            Proxy::from_environment(&self.base)?
        };
        let mut builder = reqwest::Client::builder()
            // Left to itself, reqwest would go around a proxy that it does not understand.
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            // This is sooner than the server closes an idle connection, so no request is sent on
            // one that is closing.
            .pool_idle_timeout(Duration::from_secs(20))
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(60));
        let mut needs_tls = self.base.scheme() == "https";
        if let Some(proxy) = proxy {
            needs_tls |= proxy.has_tls;
            // Tor may have to build a circuit first.
            builder = builder
                .proxy(proxy.setting)
                .connect_timeout(Duration::from_secs(45));
        }
        let builder = if needs_tls {
            tls::with_system_certificates(builder)?
        } else {
            tls::with_no_certificates(builder)?
        };
        builder.build().map_err(failed)
    }
}

async fn read_reply(mut response: Response) -> Result<Reply> {
    let status = response.status();
    let content_type = response.headers().get(header::CONTENT_TYPE);
    if content_type.is_none_or(|kind| kind != routes::CONTENT_TYPE) {
        return Ok(Reply { status, body: None });
    }
    let expected = response
        .content_length()
        .unwrap_or(0)
        .min(limits::REPLY_BYTES as u64);
    let mut body = BytesMut::with_capacity(expected as usize);
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        if body.len() + chunk.len() > limits::REPLY_BYTES {
            return Err(Error::tampered(
                "the server's reply is larger than any page",
            ));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply {
        status,
        body: Some(body.freeze()),
    })
}

/// Names the root cause, which says most to a user.
fn failed(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    Error::unreachable(root.unwrap_or(&error))
}
