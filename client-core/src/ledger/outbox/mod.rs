//! The durable queue of messages that the server does not have yet.
//!
//! A message is queued in the clear, and sealed only when it goes out. So one that waited offline
//! is never sealed to a device that was removed meanwhile. Sending is left to `flows`.

pub(crate) mod addressing;
pub(crate) mod amending;
pub(crate) mod import_ids;
pub(crate) mod import_matching;
pub(crate) mod imports;
pub(crate) mod introductions;
pub(crate) mod outcomes;
pub(crate) mod queue;
pub(crate) mod rounds;
pub(crate) mod saved_drafts;
