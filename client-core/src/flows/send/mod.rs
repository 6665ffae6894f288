//! Empties the outbox. Any step can be repeated, because the server stores a message id once. What
//! goes in a request is left to `ledger::outbox`.

pub(crate) mod flush;
pub(crate) mod sweep;
pub(crate) mod uploads;
