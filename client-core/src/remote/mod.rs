//! Talking to the server: its address, signing in, requests, the socket, and trying again.
//!
//! What comes back is decoded here, and believed nowhere here. When the server has restarted, a
//! request fails with `Signal::ServerRestarted`. Finding out whether anything was lost is left to
//! `flows`.

pub(crate) mod gate;
pub(crate) mod retry;
pub(crate) mod server;
pub(crate) mod session;
pub(crate) mod socket;
