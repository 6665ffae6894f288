//! Everything that waits: for the server, the disk or a timer. A flow asks `remote` for something,
//! and has `ledger` check and store it.
//!
//! Each module uses only those before it. Those before `driver` take a `Context`, make requests,
//! and never heal: when the server has restarted, they fail. Those after it take a `Core`, and have
//! the driver run their steps.

pub(crate) mod core;

pub(crate) mod context;

pub(crate) mod fetch;

pub(crate) mod ingest;

pub(crate) mod publish;

pub(crate) mod healing;

pub(crate) mod send;

pub(crate) mod upkeep;

pub(crate) mod driver;

pub(crate) mod sync;

pub(crate) mod chats;

pub(crate) mod account;

pub(crate) mod live;
