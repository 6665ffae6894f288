//! How long a connection may do nothing. Whoever stalls at any step is cut off, and holds no
//! memory.

use std::time::Duration;

use axum::body::Body;
use futures_util::StreamExt;
use heirloom_protocol::{limits, wire::RefusalCode};
use http_body_util::{BodyExt, Limited};
use tokio::time::{Instant, timeout, timeout_at};

use crate::failure::Outcome;

/// How much of a body must arrive within each [`Patience::silence`]. That is 91 bytes a second,
/// which an uplink of 1 kB/s gives each of a device's eight requests.
const LEAST_PROGRESS_BYTES: usize = 8 * 1024;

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

    /// For a socket's next frame, which pings bring well within it, for the next stretch of a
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

    /// Gives `take` each piece of a request's body. A slow uplink may take hours, but a body that
    /// only trickles is refused, since it holds a buffer and one of its caller's turns.
    pub(crate) async fn read_body(self, body: Body, mut take: impl FnMut(&[u8])) -> Outcome<()> {
        let mut pieces = Limited::new(body, limits::REQUEST_BYTES).into_data_stream();
        let mut deadline = Instant::now() + self.silence();
        let mut progress = 0;
        loop {
            let piece = match timeout_at(deadline, pieces.next()).await {
                Ok(Some(Ok(piece))) => piece,
                Ok(Some(Err(_))) => return Err(RefusalCode::TooLarge.into()),
                Ok(None) => return Ok(()),
                Err(_) => return Err(RefusalCode::Unavailable.into()),
            };
            take(&piece);
            progress += piece.len();
            if progress >= LEAST_PROGRESS_BYTES {
                progress = 0;
                deadline = Instant::now() + self.silence();
            }
        }
    }

    /// Discards the body of a refused request, because closing on a client that is still sending
    /// could lose it the refusal. No turn limits how many do this, so it gets one wait in all.
    pub(crate) async fn drain(self, body: Body) {
        let _ = timeout(self.silence(), self.read_body(body, |_| {})).await;
    }
}
