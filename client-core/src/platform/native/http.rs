//! HTTP requests to one server, with the user's proxy and the system's TLS. What a reply means is
//! left to `remote`.
//!
//! A request is given up when it makes no progress, and not because it is slow. A reply may take
//! any time, as long as its bytes keep coming. A request's own bytes vanish into buffers, in the
//! kernel and in proxies, so their progress is watched by those who can see it: TCP ends a
//! connection on which nothing is acknowledged, and the server refuses a body that has stopped.

use std::{
    error::Error as _,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use heirloom_protocol::{limits, routes};
use reqwest::{Response, header};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use url::Url;

use crate::{
    error::{Error, Result},
    platform::{
        native::{proxy::Proxy, time, tls, websocket::WebSocket},
        requests::{Reply, Status, USUAL_PATIENCE, is_loopback, patience_after_sending},
    },
};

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
    /// How long the server may be silent.
    pub(crate) patience: Duration,
}

impl Http {
    /// `base` ends with a slash, and every path goes after it.
    pub(crate) fn new(base: Url) -> Self {
        Self {
            base,
            client: Arc::default(),
            patience: USUAL_PATIENCE,
        }
    }

    pub(crate) fn base(&self) -> &Url {
        &self.base
    }

    pub(crate) async fn post(&self, path: &str, token: Option<&str>, body: Bytes) -> Result<Reply> {
        let patience = patience_after_sending(&body, self.patience);
        let mut request = self
            .client()?
            .post(format!("{}{path}", self.base))
            .header(header::CONTENT_TYPE, routes::CONTENT_TYPE)
            .body(body);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let response = within(patience, request.send()).await?;
        read_reply(response, self.patience).await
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
        let response = within(self.patience, request.send()).await?;
        if response.status() != Status::SWITCHING_PROTOCOLS {
            return Ok(Upgrade::Refused(read_reply(response, self.patience).await?));
        }
        let connection = within(self.patience, response.upgrade()).await?;
        Ok(Upgrade::Accepted(Box::new(
            WebSocket::over(connection).await,
        )))
    }

    fn client(&self) -> Result<reqwest::Client> {
        self.client.get_or_init(|| self.build_client()).clone()
    }

    fn build_client(&self) -> Result<reqwest::Client> {
        let proxy = if is_loopback(&self.base) {
            None
        } else {
            Proxy::for_server(&self.base)?
        };
        let mut builder = reqwest::Client::builder()
            // Left to itself, reqwest would go around a proxy that it does not understand.
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            // This is sooner than the server closes an idle connection, so no request is sent on
            // one that is closing.
            .pool_idle_timeout(Duration::from_secs(20))
            // Behind an upload on a slow link, each round trip of a handshake takes seconds.
            .connect_timeout(Duration::from_secs(30));
        #[cfg(any(target_os = "linux", target_os = "android"))]
        {
            builder = builder.tcp_user_timeout(USUAL_PATIENCE);
        }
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

async fn within<T>(limit: Duration, step: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
    match time::timeout(limit, step).await {
        Some(outcome) => outcome.map_err(failed),
        None => Err(Error::unreachable("it does not answer")),
    }
}

async fn read_reply(mut response: Response, patience: Duration) -> Result<Reply> {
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
    while let Some(chunk) = within(patience, response.chunk()).await? {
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
    let causes: Vec<String> = std::iter::successors(error.source(), |cause| (*cause).source())
        .map(ToString::to_string)
        .collect();
    match (tls::explain(&causes.join(": ")), causes.last()) {
        (Some(explained), _) => explained,
        (None, Some(root)) => Error::unreachable(root),
        (None, None) => Error::unreachable(error),
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::{TcpListener, TcpStream},
    };

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(2);
    /// Thirty of these outlast the patience.
    const PAUSE: Duration = Duration::from_millis(100);

    /// Posts `length` bytes to a server that does `serve`, and then keeps its connection open.
    async fn post(length: usize, serve: impl AsyncFnOnce(&mut TcpStream)) -> Result<Reply> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let mut http = Http::new(url.parse().unwrap());
        http.patience = PATIENCE;
        let serving = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            stream.readable().await.unwrap();
            serve(&mut stream).await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = serving => never,
            reply = http.post("path", None, vec![0; length].into()) => reply,
        }
    }

    async fn begin_reply(stream: &mut TcpStream, length: usize) {
        let kind = routes::CONTENT_TYPE;
        let head =
            format!("HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\r\n");
        stream.write_all(head.as_bytes()).await.unwrap();
    }

    #[tokio::test]
    async fn a_slow_request_outlasts_the_patience() {
        let reply = post(30 << 15, async |stream| {
            for _ in 0..30 {
                stream.read_exact(&mut vec![0; 1 << 15]).await.unwrap();
                time::sleep(PAUSE).await;
            }
            begin_reply(stream, 0).await;
        });
        assert_eq!(reply.await.unwrap().status, Status::OK);
    }

    #[tokio::test]
    async fn a_slow_reply_outlasts_the_patience() {
        let reply = post(0, async |stream| {
            begin_reply(stream, 30).await;
            for _ in 0..30 {
                stream.write_all(b"x").await.unwrap();
                time::sleep(PAUSE).await;
            }
        });
        assert_eq!(reply.await.unwrap().body.unwrap().len(), 30);
    }

    #[tokio::test]
    async fn a_reply_that_never_begins_or_that_stops_is_given_up() {
        let (silent, stopped) = tokio::join!(
            post(0, async |_| {}),
            post(0, async |stream| begin_reply(stream, 30).await)
        );
        let expected = Some(Error::unreachable("it does not answer"));
        assert_eq!(silent.err(), expected);
        assert_eq!(stopped.err(), expected);
    }
}
