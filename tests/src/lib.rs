//! The stage for scenarios: a real server on loopback, people with devices, and ways to make things
//! go wrong.

mod api;
mod cable;
mod certificate;
mod claimant;
mod custody;
mod fuse;
mod liar;
pub mod load;
pub mod media;
mod mutate;
mod operator;
pub mod parsers;
mod phone;
mod programs;
mod refusals;
mod simulation;
mod slow_link;
mod thief;
mod world;

use std::time::Duration;

pub use api::{Api, Socket};
pub use cable::Cable;
pub use certificate::{Certificate, Terms};
pub use claimant::{Claimant, GUARDIANS_WAIT, HEIRS_WAIT};
pub use custody::{Bounds, Exploration, HAS_A_HOLDER, REVOKED_STAYS_OUT, explore_custody};
pub use fuse::Fuse;
use heirloom_client_core::{Cursor, ErrorKind, Event, Listener, Result};
pub use liar::{Cut, Liar};
pub use mutate::mutated;
pub use operator::{Operator, service};
pub use phone::{Folder, Phone};
pub use programs::{Nats, Postgres, SmallDisk, free_port, peak_mib};
pub use refusals::{judge_refused, refused_records};
pub use simulation::{Tally, simulate};
pub use slow_link::SlowLink;
pub use thief::Thief;
pub use world::World;

pub const PASSPHRASE: &str = "otter's green kettle sings at dawn";

/// Bounds a wait, so that a fault fails its test and does not hang it.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work)
        .await
        .expect("it did not happen within a minute")
}

/// The kind of error that a call must have ended in.
#[track_caller]
pub fn refusal<T>(outcome: Result<T>) -> ErrorKind {
    outcome.err().expect("the call was not refused").kind()
}

/// Skips events until `pick` takes one.
pub async fn until<T>(
    listener: &mut Listener,
    mut pick: impl FnMut(Cursor, Event) -> Option<T>,
) -> T {
    soon(async {
        loop {
            let (cursor, event) = listener.next().await.unwrap();
            if let Some(picked) = pick(cursor, event) {
                return picked;
            }
        }
    })
    .await
}

pub async fn next_text(listener: &mut Listener) -> String {
    until(listener, |_, event| match event {
        Event::Message { message, .. } => message.text().map(String::from),
        _ => None,
    })
    .await
}

/// Looks again and again until `holds`.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    soon(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

/// The same bytes for the same length, with no pattern in them.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

/// What a node's metrics page says now.
pub async fn metrics(node: &heirloom_server::Server) -> String {
    http()
        .get(node.metrics_url().unwrap())
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap()
}

/// A client that uses no proxy.
pub fn http() -> reqwest::Client {
    static TLS: std::sync::LazyLock<native_tls::TlsConnector> =
        std::sync::LazyLock::new(|| native_tls::TlsConnector::new().unwrap());
    reqwest::Client::builder()
        .no_proxy()
        .pool_idle_timeout(Duration::from_secs(20))
        .tls_backend_preconfigured(TLS.clone())
        .build()
        .unwrap()
}

/// Compiles the Rust examples of the manual, so that they cannot fall behind the SDK.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../docs/sdk.md")]
    struct Sdk;

    #[doc = include_str!("../../docs/push.md")]
    struct Push;
}
