//! A file's way into a sealed blob and back: cleaning it, sealing it into the device's folder, and
//! writing it out again.
//!
//! A message holds only a file's key and description. Moving blobs to and from the server is left
//! to `flows`.

pub(crate) mod attachments;
pub(crate) mod cache;
mod cleaning;
pub(crate) mod exports;
pub(crate) mod file_names;
pub(crate) mod forwarding;
#[cfg(feature = "hazmat")]
#[allow(missing_docs)] // Public only as `hazmat`.
pub(crate) mod in_memory;
mod media;
pub(crate) mod portraits;
mod sealed;
pub(crate) mod sink;
mod source;
pub(crate) mod spool;
mod thumbnail;
