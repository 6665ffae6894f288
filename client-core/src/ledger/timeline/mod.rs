//! A conversation's rows on this device: opening them, classifying them, checking their order, and
//! applying what one does to another.
//!
//! A row goes through `opening`, `rows` and `batch`, in that order. Whom to believe is left to
//! `trust`, and what the arrival of one's own message means for the outbox to `outbox`.

pub(crate) mod amendments;
pub(crate) mod archive;
pub(crate) mod batch;
pub(crate) mod classify;
pub(crate) mod clearings;
pub(crate) mod effects;
pub(crate) mod gaps;
pub(crate) mod imported;
pub(crate) mod markers;
pub(crate) mod marks;
pub(crate) mod opening;
pub(crate) mod order;
pub(crate) mod rows;
pub(crate) mod targets;
pub(crate) mod tombstones;
pub(crate) mod undeletions;
pub(crate) mod upgrade;

#[cfg(test)]
mod tests;
