//! Heirloom's wire formats, limits, and every check that needs no secret. No I/O.
//!
//! The server and the client run the same checks from here; `docs/protocol.md` is their prose. Apps
//! use `heirloom-client-core` instead. This crate's promise is its bytes on the wire: its Rust
//! items are shared between Heirloom's own crates, which pin its exact version.

pub mod account;
pub mod blob;
pub mod conversation;
pub mod crypto;
mod ids;
mod invalid;
pub mod labels;
pub mod limits;
pub mod message;
mod name;
mod packing;
pub mod routes;
mod signed;
mod time;

/// The types of `proto/records.proto` and `proto/api.proto`.
#[allow(clippy::large_enum_variant)]
pub mod wire {
    include!(concat!(env!("OUT_DIR"), "/heirloom.v1.rs"));
}

pub use ids::{AccountId, BlobId, ConversationId, Hash, HolderId, MessageId};
pub use invalid::Invalid;
pub use name::Name;
pub use signed::{Record, Verified};
pub use time::{Clock, DAY, Micros, SECOND};

/// The version of every route, and of every record that a format 1 device can check.
pub const VERSION: u32 = 1;
/// What this release stores and can do. `docs/compatibility.md` explains it.
pub const FORMAT: u32 = 2;
/// The version of an account link that uses a power which format 1's checks must not pass.
pub const ACCOUNT_LINK_VERSION_2: u32 = 2;
