//! Turns what is stored into what apps see. Every function here only reads, and none touches the
//! network.

mod advice;
pub(crate) mod amendments;
pub(crate) mod contacts;
pub(crate) mod devices;
pub(crate) mod events;
pub(crate) mod history;
pub(crate) mod inbox;
pub(crate) mod messages;
pub(crate) mod profiles;
mod readers;
pub(crate) mod saved_drafts;
pub(crate) mod search;
pub(crate) mod status;
#[cfg(feature = "hazmat")]
#[allow(missing_docs, missing_debug_implementations)] // Public only as `hazmat`.
pub(crate) mod stolen;
pub(crate) mod unread;
pub(crate) mod verification;
