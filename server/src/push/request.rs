//! One wake-up (RFC 8030), encrypted to the device's subscription (RFC 8291), and what the answer
//! means.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use heirloom_protocol::wire::PushEndpoint;
use ipnet::IpNet;
use reqwest::{StatusCode, header};
use url::Url;
use web_push_native::{Auth, p256::PublicKey};

use super::addresses::{Resolver, may_post_to};
use crate::node::Node;

/// The same for every message and every sender. UnifiedPush wants some body.
const PAYLOAD: &[u8] = b"wake";
/// In the header of RFC 8188, which is not authenticated.
const RECORD_SIZE: std::ops::Range<usize> = 16..20;
const LONGEST_URL: usize = 2048;
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const TIME_TO_LIVE: u32 = 7 * 24 * 3600;

pub(crate) struct Subscription {
    url: Url,
    key: PublicKey,
    auth: Auth,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Taken,
    /// The subscription has ended.
    Gone,
    Later(Option<Duration>),
    Refused,
}

impl Verdict {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Taken => "taken",
            Self::Gone => "gone",
            Self::Later(_) => "later",
            Self::Refused => "refused",
        }
    }

    fn of(status: StatusCode, retry_after: Option<&str>, now: SystemTime) -> Self {
        let until = |text| {
            httpdate::parse_http_date(text)
                .ok()
                .map(|date| date.duration_since(now).unwrap_or_default())
        };
        let wait = retry_after.and_then(|text| {
            text.parse()
                .map(Duration::from_secs)
                .ok()
                .or_else(|| until(text))
        });
        match status.as_u16() {
            200..300 => Self::Taken,
            404 | 410 => Self::Gone,
            429 | 500.. => Self::Later(wait.map(|wait| wait.min(LONGEST_WAIT))),
            _ => Self::Refused,
        }
    }
}

/// It follows no redirect and uses no proxy: either would go round the check of the address.
pub(super) fn client(allowed: Vec<IpNet>) -> Option<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy();
    let client = builder
        .dns_resolver(Arc::new(Resolver(allowed)))
        .timeout(Duration::from_secs(10))
        .build();
    client
        .inspect_err(|error| tracing::error!(%error, "push cannot start"))
        .ok()
}

impl Subscription {
    /// `None` if it is malformed, or leads where the server must not go.
    pub(crate) fn read(endpoint: &PushEndpoint, allowed: &[IpNet]) -> Option<Self> {
        let url = Url::parse(&endpoint.url)
            .ok()
            .filter(|url| endpoint.url.len() <= LONGEST_URL && may_post_to(url, allowed))?;
        let auth = <[u8; 16]>::try_from(&endpoint.auth[..]).ok()?.into();
        Some(Self {
            url,
            key: PublicKey::from_sec1_bytes(&endpoint.p256dh).ok()?,
            auth,
        })
    }

    pub(super) async fn wake(self, http: &reqwest::Client, node: &Node) -> Verdict {
        let authorization =
            node.key
                .push
                .authorization(&self.url, node.config.push_contact.as_deref(), node.now());
        let (Ok(mut body), Ok(authorization)) = (
            web_push_native::encrypt(PAYLOAD.into(), &self.key, &self.auth),
            authorization,
        ) else {
            return Verdict::Refused;
        };
        // The library gives the record's own size. RFC 8291 wants a larger one, and some receivers
        // exactly this.
        body[RECORD_SIZE].copy_from_slice(&4096_u32.to_be_bytes());
        let request = (http
            .post(self.url)
            .header(header::AUTHORIZATION, authorization))
        .header(header::CONTENT_ENCODING, "aes128gcm")
        .header(header::CONTENT_TYPE, "application/octet-stream")
        .header("TTL", TIME_TO_LIVE)
        .header("Urgency", "high")
        // The push service keeps only the newest of a topic for a device that is away.
        .header("Topic", "wake");
        // An endpoint's address is a secret of its device's.
        let sent = request
            .body(body)
            .send()
            .await
            .map_err(reqwest::Error::without_url);
        let Ok(response) =
            sent.inspect_err(|error| tracing::warn!(?error, "a push service was not reached"))
        else {
            return Verdict::Later(None);
        };
        let retry_after = response
            .headers()
            .get(header::RETRY_AFTER)
            .and_then(|it| it.to_str().ok());
        let verdict = Verdict::of(response.status(), retry_after, SystemTime::now());
        if verdict == Verdict::Refused {
            let advice = match node.config.push_contact {
                None => "some, such as Apple's, take none from a server with no --push-contact",
                Some(_) => "check the clock, and that --push-contact is a real address",
            };
            tracing::warn!(
                status = response.status().as_u16(),
                advice,
                "a push service refused a wake-up"
            );
        }
        verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_as_seconds_or_as_a_date_and_is_bounded() {
        let now = httpdate::parse_http_date("Fri, 25 Dec 2026 10:00:00 GMT").unwrap();
        let waits = ["7", "Fri, 25 Dec 2026 10:01:00 GMT", "999999", "soon"]
            .map(|text| Verdict::of(StatusCode::TOO_MANY_REQUESTS, Some(text), now));
        assert_eq!(
            waits,
            [Some(7), Some(60), Some(3600), None]
                .map(|wait| Verdict::Later(wait.map(Duration::from_secs)))
        );
    }
}
