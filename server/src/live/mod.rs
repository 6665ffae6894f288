//! Devices that are online: who they are, and the socket of each.

mod admission;
mod sessions;
mod socket;

pub(crate) use admission::upgrade;
pub(crate) use sessions::{Growth, Sessions};
