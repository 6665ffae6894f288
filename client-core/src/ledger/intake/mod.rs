//! The one way by which rows, keys and conversation links get from the server into the database. It
//! lets `trust`, `timeline` and `outbox` each act in turn, within one transaction.

pub(crate) mod delivery;
pub(crate) mod learning;
