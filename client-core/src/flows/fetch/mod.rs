//! Asks the server for chains, names, envelopes and blobs. Rows are left to `ingest`.

pub(crate) mod blob_parts;
pub(crate) mod chain_updates;
pub(crate) mod completion;
pub(crate) mod envelopes;
pub(crate) mod holder_access;
pub(crate) mod lookups;
pub(crate) mod own_state;
