//! All that the client needs from the machine: tasks, time, files and the network.
//!
//! No other module spawns, sleeps, opens a file or makes a connection, so a port replaces this
//! folder. The one exception is SQLite, which opens the database itself. Nothing here knows what a
//! message or an account is.

pub(crate) mod disk;
pub(crate) mod http;
mod proxy;
pub(crate) mod tasks;
pub(crate) mod time;
mod tls;
pub(crate) mod websocket;
