//! The calls that bring a device up to date, or check the server's copy.

pub(crate) mod catch_up;
pub(crate) mod push;
pub(crate) mod verify;
