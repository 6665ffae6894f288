//! All that the client needs from the machine: tasks, time, files and the network.
//!
//! No other module spawns, sleeps, opens a file or makes a connection. `native` and `browser` give
//! the same functions, so everything above them is the same code on both. The one exception is
//! SQLite, which opens the database itself. Nothing here knows what a message or an account is.

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod native;
pub(crate) mod requests;

#[cfg(target_family = "wasm")]
pub(crate) use browser::{disk, http, storage, tasks, time, websocket};
#[cfg(not(target_family = "wasm"))]
pub(crate) use native::{disk, http, tasks, time, websocket};
