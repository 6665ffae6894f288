//! All that the client needs from the machine: tasks, time, files and the network.
//!
//! No other module spawns, sleeps, opens a file or makes a connection, so a port replaces this
//! folder. The one exception is SQLite, which opens the database itself. Nothing here knows what a
//! message or an account is.

#[cfg_attr(target_family = "wasm", path = "browser/disk.rs")]
pub(crate) mod disk;
#[cfg(target_family = "wasm")]
#[path = "browser/events.rs"]
mod events;
#[cfg_attr(target_family = "wasm", path = "browser/http.rs")]
pub(crate) mod http;
#[cfg(not(target_family = "wasm"))]
mod proxy;
#[cfg(target_family = "wasm")]
#[path = "browser/storage.rs"]
pub(crate) mod storage;
#[cfg_attr(target_family = "wasm", path = "browser/tasks.rs")]
pub(crate) mod tasks;
#[cfg_attr(target_family = "wasm", path = "browser/time.rs")]
pub(crate) mod time;
#[cfg(not(target_family = "wasm"))]
mod tls;
#[cfg_attr(target_family = "wasm", path = "browser/websocket.rs")]
pub(crate) mod websocket;
