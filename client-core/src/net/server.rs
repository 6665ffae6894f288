use std::{
    error::Error as _,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use heirloom_protocol::{
    VERSION, limits,
    routes::{self, Request},
    wire::{GetInfo, Info, Refusal},
};
use prost::Message;
use reqwest::{RequestBuilder, Response, StatusCode, header};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::client::generate_key,
        protocol::{Role, WebSocketConfig},
    },
};
use url::{Host, Url};

use super::{proxy::Proxy, tls};
use crate::{Client, Error, ErrorKind, Result, error::ensure};

pub(crate) type Socket = WebSocketStream<reqwest::Upgraded>;

/// A rate limit this short is waited out.
const SHORT_WAIT: Duration = Duration::from_secs(2);

/// A server's address. Every path stays under it.
#[derive(Clone)]
pub(crate) struct Server {
    base: Url,
    /// A Heirloom server has answered here before, so any other answer is a proxy's, and will pass.
    is_known: bool,
    /// Made at first use: many commands need no network.
    http: Arc<OnceLock<Result<reqwest::Client>>>,
}

pub(crate) fn unreachable(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Unreachable,
        format!("cannot reach the server: {cause}; check the network and its address"),
    )
}

fn failed(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    unreachable(root.unwrap_or(&error))
}

impl Server {
    pub(crate) fn at(typed: &str) -> Result<Self> {
        let base = Url::parse(typed.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.filter(|url| {
            url.username().is_empty() && url.query().is_none() && url.fragment().is_none()
        });
        let advice = "that is not a server's address; write it like https://chat.example.org, starting with https:// or http://";
        let mut base = base.ok_or_else(|| Error::new(ErrorKind::BadInput, advice))?;
        base.set_path(&format!("{}/", base.path().trim_end_matches('/')));
        Ok(Self {
            base,
            is_known: false,
            http: Arc::default(),
        })
    }

    /// Refuses an address that the user has just given, if the network could read what goes there.
    ///
    /// A device may always go on with the address that it has, which is `in_use`.
    pub(crate) fn check_private(
        &self,
        allows_plain_http: bool,
        in_use: Option<&Client>,
    ) -> Result<()> {
        let is_in_use = in_use.is_some_and(|client| client.server_url() == self.url());
        let advice = "that address has no TLS, so the network could see who talks to whom, and take this device's \
                      token; use https://, or allow plain HTTP if you trust the whole network";
        ensure(
            self.is_private() || allows_plain_http || is_in_use,
            ErrorKind::PlainHttp,
            advice,
        )
    }

    pub(super) fn known(self) -> Self {
        Self {
            is_known: true,
            ..self
        }
    }

    pub(crate) fn url(&self) -> String {
        self.base.as_str().trim_end_matches('/').to_owned()
    }

    fn is_local(&self) -> bool {
        match self.base.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    pub(crate) fn is_private(&self) -> bool {
        self.base.scheme() == "https" || self.is_local()
    }

    fn request(&self, method: reqwest::Method, path: &str) -> Result<RequestBuilder> {
        let http = self.http.get_or_init(|| self.http_client()).clone()?;
        Ok(http.request(method, format!("{}{path}", self.base)))
    }

    fn http_client(&self) -> Result<reqwest::Client> {
        let proxy = if self.is_local() {
            None
        } else {
            Proxy::from_environment(&self.base)?
        };
        let mut builder = reqwest::Client::builder()
            // Left to itself, reqwest would go around a proxy that it does not understand.
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            // Sooner than the server does, so that no request is sent on a connection that it is
            // closing.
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
            tls::with(builder)?
        } else {
            tls::without(builder)?
        };
        builder.build().map_err(failed)
    }

    pub(crate) async fn info(&self) -> Result<Info> {
        let info = self.call(&GetInfo {}, None).await?;
        ensure(
            info.version == VERSION,
            ErrorKind::NewerFormat,
            "the server speaks another format; update Heirloom",
        )?;
        Ok(info)
    }

    pub(crate) async fn call<R: Request>(
        &self,
        request: &R,
        token: Option<&str>,
    ) -> Result<R::Reply> {
        let body = Bytes::from(request.encode_to_vec());
        let mut patience = 0..30;
        loop {
            let post = self
                .request(reqwest::Method::POST, R::PATH)?
                .header(header::CONTENT_TYPE, routes::CONTENT_TYPE);
            let post = token
                .into_iter()
                .fold(post, RequestBuilder::bearer_auth)
                .body(body.clone());
            let reply = read(post.send().await.map_err(failed)?, self.is_known).await;
            tracing::trace!(route = R::PATH, is_ok = reply.is_ok(), "asked the server");
            match reply.as_ref().err().and_then(Error::retry_after) {
                Some(wait) if wait <= SHORT_WAIT && patience.next().is_some() => {
                    tokio::time::sleep(wait).await
                }
                _ => {
                    return R::Reply::decode(reply?)
                        .map_err(|_| Error::tampered("the server's reply is malformed"));
                }
            }
        }
    }

    /// Through the same client as requests, so that TLS, proxies and the base path are the same.
    pub(crate) async fn socket(&self, token: &str) -> Result<Socket> {
        let request = (self
            .request(reqwest::Method::GET, routes::LIVE)?
            .bearer_auth(token))
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let response = request.send().await.map_err(failed)?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            let refused = read(response, false)
                .await
                .err()
                .filter(|error| error.kind() != ErrorKind::WrongServer);
            return Err(refused
                .unwrap_or_else(|| unreachable("something on the way does not pass WebSockets")));
        }
        let limit = Some(limits::REPLY_BYTES);
        let config = WebSocketConfig::default()
            .max_message_size(limit)
            .max_frame_size(limit)
            .read_buffer_size(16 << 10);
        Ok(WebSocketStream::from_raw_socket(
            response.upgrade().await.map_err(failed)?,
            Role::Client,
            Some(config),
        )
        .await)
    }
}

/// The body of a success, or the refusal.
async fn read(mut response: Response, is_known: bool) -> Result<Bytes> {
    let status = response.status();
    if response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_none_or(|kind| kind != routes::CONTENT_TYPE)
    {
        if is_known
            || status.is_server_error()
            || matches!(
                status,
                StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT
            )
        {
            return Err(unreachable(format!("a proxy answered {status}")));
        }
        let advice = "check the address, with its https:// and any path";
        return Err(Error::new(
            ErrorKind::WrongServer,
            format!("that is not a Heirloom server (it answered {status}); {advice}"),
        ));
    }
    let mut body = BytesMut::with_capacity(
        response
            .content_length()
            .unwrap_or(0)
            .min(limits::REPLY_BYTES as u64) as usize,
    );
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        if body.len() + chunk.len() > limits::REPLY_BYTES {
            return Err(Error::tampered(
                "the server's reply is larger than any page",
            ));
        }
        body.extend_from_slice(&chunk);
    }
    if status == StatusCode::OK {
        Ok(body.freeze())
    } else {
        Err(Refusal::decode(body).unwrap_or_default().into())
    }
}
