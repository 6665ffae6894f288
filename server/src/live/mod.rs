//! Devices that are online: who they are, and the socket of each.

mod sessions;
mod socket;

pub(crate) use sessions::Sessions;
pub(crate) use socket::upgrade;
