//! Talking to the server. What comes back is decoded here, and believed nowhere here.

mod proxy;
mod server;
mod session;
mod tls;

pub(crate) use server::{Server, Socket, unreachable};
pub(crate) use session::Session;
