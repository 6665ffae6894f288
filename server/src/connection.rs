//! How long a connection may do nothing. Whoever stalls at any step is cut off, and holds no
//! memory.

use std::{
    future::{Ready, ready},
    io,
    pin::Pin,
    time::Duration,
};

use axum::body::Body;
use axum_server::accept::Accept;
use futures_util::StreamExt;
use heirloom_protocol::{limits, wire::RefusalCode};
use http_body_util::{BodyExt, Limited};
use tokio::{net::TcpStream, time::timeout};
use tokio_io_timeout::TimeoutWriter;

use crate::failure::Outcome;

/// The unit of every wait for a client, which tests shorten.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Patience(pub(crate) Duration);

impl Default for Patience {
    fn default() -> Self {
        Self(Duration::from_secs(10))
    }
}

impl Patience {
    /// For a TLS handshake, and for a socket's first frame.
    pub(crate) fn greeting(self) -> Duration {
        self.0
    }

    /// For the whole head of a request, from when the connection fell idle. Devices close theirs
    /// sooner.
    pub(crate) fn head(self) -> Duration {
        3 * self.0
    }

    /// For a socket's next frame, which pings bring well within it, for the next piece of a
    /// request's body, and for a reader to take any of what is sent.
    pub(crate) fn silence(self) -> Duration {
        9 * self.0
    }

    /// Between rounds of the server's own chores.
    pub(crate) fn chores(self) -> Duration {
        self.0
    }

    /// For a request to get its turn, behind others of the same caller.
    pub(crate) fn queue(self) -> Duration {
        12 * self.0
    }

    /// Gives `take` each piece of a request's body. On a slow uplink that may take any time, as
    /// long as pieces keep coming. A caller's turns bound the memory that slow bodies hold.
    pub(crate) async fn read_body(self, body: Body, mut take: impl FnMut(&[u8])) -> Outcome<()> {
        let mut pieces = Limited::new(body, limits::REQUEST_BYTES).into_data_stream();
        loop {
            match timeout(self.silence(), pieces.next()).await {
                Ok(Some(Ok(piece))) => take(&piece),
                Ok(Some(Err(_))) => return Err(RefusalCode::TooLarge.into()),
                Ok(None) => return Ok(()),
                Err(_) => return Err(RefusalCode::Unavailable.into()),
            }
        }
    }
}

impl<S> Accept<TcpStream, S> for Patience {
    type Stream = Pin<Box<TimeoutWriter<TcpStream>>>;
    type Service = S;
    type Future = Ready<io::Result<(Self::Stream, S)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        ready(stream.set_nodelay(true).map(|()| {
            let mut stream = TimeoutWriter::new(stream);
            stream.set_timeout(Some(self.silence()));
            (Box::pin(stream), service)
        }))
    }
}
