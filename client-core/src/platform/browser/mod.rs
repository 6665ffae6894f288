//! The platform of a browser's dedicated worker: one thread, the origin's private file system, and
//! the browser's own connections.
//!
//! The browser's objects cannot leave their thread, while the flows' futures are `Send`. A worker
//! has no other thread, so `SendWrapper` bridges the two.

pub(crate) mod disk;
mod events;
pub(crate) mod http;
pub(crate) mod storage;
pub(crate) mod tasks;
pub(crate) mod time;
pub(crate) mod websocket;
