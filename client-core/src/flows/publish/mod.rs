//! Uploads what this device has made, other than messages: links, the vault, marks and blobs. What
//! a link says is left to `ledger::plans`.

pub(crate) mod account_links;
pub(crate) mod blob_uploads;
pub(crate) mod conversation_links;
pub(crate) mod records;
pub(crate) mod shared_history;
