//! A server's address, and single requests to it. Tokens and the gate are left to `session`.

use std::time::Duration;

use bytes::Bytes;
use heirloom_protocol::{
    VERSION,
    routes::{self, Request},
    wire::{GetInfo, Info, Refusal},
};
use prost::Message as _;
use url::Url;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    platform::{
        http::{Http, Upgrade},
        requests::{Reply, Status, is_loopback},
        time,
        websocket::WebSocket,
    },
};

/// A rate limit of at most this long is waited out, up to [`MOST_SHORT_WAITS`] times.
const SHORT_WAIT: Duration = Duration::from_secs(2);
const MOST_SHORT_WAITS: usize = 30;

#[derive(Clone)]
pub(crate) struct Server {
    http: Http,
    /// A Heirloom server has answered here before, so any other answer is a proxy's, and will pass.
    is_known: bool,
}

impl Server {
    pub(crate) fn at(typed: &str) -> Result<Self> {
        let is_plain_address = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.query().is_none()
                && url.fragment().is_none()
        };
        let Some(mut base) = Url::parse(typed.trim()).ok().filter(is_plain_address) else {
            let advice = "that is not a server's address; write it like https://chat.example.org, \
                          starting with https:// or http://";
            return Err(Error::new(ErrorKind::BadInput, advice));
        };
        base.set_path(&format!("{}/", base.path().trim_end_matches('/')));
        Ok(Self {
            http: Http::new(base),
            is_known: false,
        })
    }

    pub(super) fn known(self) -> Self {
        Self {
            is_known: true,
            ..self
        }
    }

    pub(super) fn patience(&self) -> Duration {
        self.http.patience
    }

    pub(super) fn set_patience(&mut self, patience: Duration) {
        self.http.patience = patience;
    }

    pub(crate) fn url(&self) -> String {
        self.http.base().as_str().trim_end_matches('/').to_owned()
    }

    /// Whether it is reached through TLS, or on this machine.
    pub(crate) fn is_private(&self) -> bool {
        self.http.base().scheme() == "https" || is_loopback(self.http.base())
    }

    /// Refuses an address that the user has just given, if the network could read what goes there.
    ///
    /// A device may always go on with the address that it has, which is `in_use`.
    pub(crate) fn check_private(
        &self,
        allows_plain_http: bool,
        in_use: Option<Server>,
    ) -> Result<()> {
        let is_in_use = in_use.is_some_and(|server| server.url() == self.url());
        let advice = "that address has no TLS, so the network could see who talks to whom, and \
                      take this device's token; use https://, or allow plain HTTP if you trust \
                      the whole network";
        ensure(
            self.is_private() || allows_plain_http || is_in_use,
            ErrorKind::PlainHttp,
            advice,
        )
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

    /// A format 1 server takes some newer records without acting on them, which would leave the
    /// user with a false promise. `outcome` says what that means for them.
    pub(crate) async fn check_is_updated(&self, outcome: &str) -> Result<()> {
        ensure(
            self.info().await?.format() >= 2,
            ErrorKind::NotAllowed,
            format!("the server is too old for that, so {outcome}; ask its operator to update it"),
        )
    }

    pub(crate) async fn call<R: Request>(
        &self,
        request: &R,
        token: Option<&str>,
    ) -> Result<R::Reply> {
        decode(
            self.post(R::PATH, token, request.encode_to_vec().into())
                .await?,
        )
    }

    /// Returns the body of a success.
    pub(super) async fn post(&self, path: &str, token: Option<&str>, body: Bytes) -> Result<Bytes> {
        let mut waits = 0;
        loop {
            let reply = self.http.post(path, token, body.clone()).await?;
            let outcome = body_of(reply, self.is_known);
            tracing::trace!(route = path, is_ok = outcome.is_ok(), "asked the server");
            match outcome.as_ref().err().and_then(Error::retry_after) {
                Some(wait) if wait <= SHORT_WAIT && waits < MOST_SHORT_WAITS => {
                    time::sleep(wait).await
                }
                _ => return outcome,
            }
            waits += 1;
        }
    }

    pub(super) async fn open_socket(&self, token: &str) -> Result<WebSocket> {
        let reply = match self.http.upgrade(routes::LIVE, token).await? {
            Upgrade::Accepted(socket) => return Ok(*socket),
            Upgrade::Refused(reply) => reply,
        };
        match body_of(reply, false) {
            Err(error) if error.kind() != ErrorKind::WrongServer => Err(error),
            _ => Err(Error::unreachable(
                "something on the way does not pass WebSockets",
            )),
        }
    }
}

pub(super) fn decode<M: prost::Message + Default>(body: Bytes) -> Result<M> {
    M::decode(body).map_err(|_| Error::tampered("the server's reply is malformed"))
}

/// The body of a success, or else the refusal as an error.
fn body_of(reply: Reply, is_known_server: bool) -> Result<Bytes> {
    let status = reply.status;
    let will_pass = is_known_server
        || status.is_server_error()
        || matches!(status, Status::TOO_MANY_REQUESTS | Status::REQUEST_TIMEOUT);
    match reply.body {
        Some(body) if status == Status::OK => Ok(body),
        Some(body) => Err(Refusal::decode(body).unwrap_or_default().into()),
        None if will_pass => Err(Error::unreachable(format!("a proxy answered {status}"))),
        None => {
            let message = format!(
                "that is not a Heirloom server (it answered {status}); check the address, with \
                 its https:// and any path"
            );
            Err(Error::new(ErrorKind::WrongServer, message))
        }
    }
}
