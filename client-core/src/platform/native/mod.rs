//! The platform of an operating system: Tokio, files, and the system's proxy and TLS.

#[cfg(target_os = "linux")]
mod certificates;
pub(crate) mod disk;
pub(crate) mod http;
mod proxy;
pub(crate) mod tasks;
pub(crate) mod time;
mod tls;
pub(crate) mod websocket;
