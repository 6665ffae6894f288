//! Who may ask, and what a browser may do with the answer.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::refusal::Refusal;
use crate::failure::{Failure, Outcome};

/// A page cannot set a WebSocket's headers, except this list of protocols. The secret is its
/// second.
pub(super) const SOCKET_PROTOCOL: &str = "heirloom";

/// Trusted types with no policy make every way from a string to markup throw.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    media-src blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// 256 random bits, in hex. It has no `Debug`.
struct LaunchSecret(Zeroizing<String>);

impl LaunchSecret {
    fn random() -> Outcome<Self> {
        let mut bytes = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *bytes)
            .map_err(|error| Failure::refused("system", format!("no randomness: {error}")))?;
        Ok(Self(Zeroizing::new(hex::encode(bytes.as_slice()))))
    }

    fn is_in(&self, headers: &HeaderMap) -> bool {
        let after = |name, prefix: &str| headers.get(name)?.to_str().ok()?.strip_prefix(prefix);
        after(header::AUTHORIZATION, "Bearer ")
            .or_else(|| after(header::SEC_WEBSOCKET_PROTOCOL, SOCKET_PROTOCOL)?.strip_prefix(','))
            .is_some_and(|offered| offered.trim().as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}

pub(super) struct Guard {
    host: String,
    origin: String,
    secret: LaunchSecret,
    /// Buys the secret, once.
    ticket: LaunchSecret,
    is_ticket_valid: AtomicBool,
}

impl Guard {
    pub(super) fn new(address: SocketAddr) -> Outcome<Self> {
        Ok(Self {
            host: address.to_string(),
            origin: format!("http://{address}"),
            secret: LaunchSecret::random()?,
            ticket: LaunchSecret::random()?,
            is_ticket_valid: AtomicBool::new(false),
        })
    }

    /// A browser sends no fragment, to this server or in a referrer.
    pub(super) fn url(&self) -> Zeroizing<String> {
        Zeroizing::new([&self.origin, "/#", &self.secret.0].concat())
    }

    pub(super) fn one_time_url(&self) -> Zeroizing<String> {
        self.is_ticket_valid.store(true, Ordering::SeqCst);
        Zeroizing::new([&self.origin, "/#ticket=", &self.ticket.0].concat())
    }

    fn check_source(&self, request: &Request) -> Result<(), Refusal> {
        let headers = request.headers();
        let is_exactly = |name, wanted: &str| headers.get_all(name).iter().eq([wanted]);
        let forbid = |code| {
            Refusal::new(code, "open the address that was printed").status(StatusCode::FORBIDDEN)
        };
        // Another name for this address is another site, which has pointed its DNS here.
        if !is_exactly(header::HOST, &self.host) {
            return Err(forbid("wrong_host"));
        }
        // Browsers name the origin of everything but a plain fetch of a page or its parts.
        let is_plain = [Method::GET, Method::HEAD].contains(request.method())
            && !headers.contains_key(header::UPGRADE)
            && !headers.contains_key(header::ORIGIN);
        if is_plain || is_exactly(header::ORIGIN, &self.origin) {
            Ok(())
        } else {
            Err(forbid("wrong_origin"))
        }
    }
}

/// Wraps every route.
pub(super) async fn protect(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match guard.check_source(&request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Wraps every route that reaches a device.
pub(super) async fn require_secret(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    if guard.secret.is_in(request.headers()) {
        next.run(request).await
    } else {
        no_secret().into_response()
    }
}

pub(super) async fn trade_ticket(
    State(guard): State<Arc<Guard>>,
    headers: HeaderMap,
) -> Result<String, Refusal> {
    let is_good =
        guard.ticket.is_in(&headers) && guard.is_ticket_valid.swap(false, Ordering::SeqCst);
    is_good
        .then(|| guard.secret.0.to_string())
        .ok_or_else(no_secret)
}

fn no_secret() -> Refusal {
    Refusal::new(
        "no_secret",
        "open the whole address that was printed, with the part after #",
    )
    .status(StatusCode::UNAUTHORIZED)
}
