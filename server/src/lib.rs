//! The Heirloom server: it accepts, orders, stores and fans out ciphertext, and holds no key that
//! opens any.
//!
//! ```no_run
//! # async fn run() -> Result<(), heirloom_server::Error> {
//! use heirloom_server::{Config, Server, Storage};
//!
//! let config = Config::new(Storage::under("data"), ([127, 0, 0, 1], 0).into());
//! let server = Server::start(config).await?;
//! println!("{}", server.url());
//! server.stop().await;
//! # Ok(()) }
//! ```

#![warn(missing_docs, missing_debug_implementations)]

mod admin;
mod api;
mod browsers;
mod bucket;
mod chores;
mod cluster;
mod config;
mod connections;
mod custody;
mod error;
mod failure;
mod limiter;
mod live;
mod location;
mod monitoring;
mod node;
mod objects;
mod patience;
mod pending;
mod postgres_url;
mod push;
mod readiness;
mod server;
mod server_key;
mod store;
mod turns;

pub use admin::{
    Account, Admin, Audit, Backup, Damage, FileCheck, Finding, Grant, Invite, InviteTerms,
    Migration, NewInvite, Report,
};
pub use config::{Config, Registration, Storage};
pub use error::Error;
pub use location::DatabaseLocation;
pub use objects::BlobLocation;
pub use server::Server;

/// The server's own checks of account links, for the model that explores them. Outside the promise
/// of compatibility.
#[cfg(feature = "hazmat")]
pub mod hazmat {
    pub use crate::custody::{
        putting_back::{AcceptingKeys, Resumption, put_back},
        rules::{Circumstances, check_link},
    };
}
