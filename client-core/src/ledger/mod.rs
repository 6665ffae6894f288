//! The rules by which a device changes its database. Each is a synchronous function of one
//! transaction, and none touches the network.
//!
//! Each module uses only those before it: `text`, `trust`, `timeline`, `outbox`, `intake`, `plans`,
//! `rollback`.

pub(crate) mod text;

pub(crate) mod trust;

pub(crate) mod timeline;

pub(crate) mod outbox;

pub(crate) mod intake;

pub(crate) mod plans;

pub(crate) mod rollback;
