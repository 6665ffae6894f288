//! What is the same about an HTTP request on every platform: its reply, and how long it may wait.

use std::time::Duration;

use bytes::Bytes;
use url::{Host, Url};

/// How long the server may be silent, unless the app says otherwise.
pub(crate) const USUAL_PATIENCE: Duration = Duration::from_secs(60);
/// With the usual patience, this suits an uplink of about 1 kB/s.
const BYTES_PER_PATIENCE: usize = 64 << 10;

pub(crate) type Status = http::StatusCode;

pub(crate) struct Reply {
    pub(crate) status: Status,
    /// `None` if the reply does not have Heirloom's content type, so that something else has
    /// answered.
    pub(crate) body: Option<Bytes>,
}

/// The wait for a reply to begin grows with the request, whose bytes may still be in buffers.
pub(crate) fn patience_after_sending(body: &[u8], patience: Duration) -> Duration {
    let patiences = u32::try_from(1 + body.len() / BYTES_PER_PATIENCE).unwrap_or(u32::MAX);
    patience.saturating_mul(patiences)
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
