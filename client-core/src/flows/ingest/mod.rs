//! Keeps the device's rows equal to the server's: through the log, the inbox, and pages of history.
//!
//! Whatever is fetched becomes a `Delivery`, and `arrival::take_in` is the one way from there into
//! the database.

pub(crate) mod arrival;
pub(crate) mod backfill;
pub(crate) mod file_checks;
pub(crate) mod indexing;
pub(crate) mod log;
