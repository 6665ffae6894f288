//! The device's SQLCipher database, and every SQL statement. Several processes may use it at once.
//!
//! Each module in the second list below has the statements for one group of tables. They store what
//! they are given: deciding what may be stored is left to `ledger`.

mod cache;
pub(crate) mod connection;
mod database;
pub(crate) mod key;
mod sql;
mod tx;

pub(crate) mod accounts;
pub(crate) mod amendments;
pub(crate) mod checkpoints;
pub(crate) mod chores;
pub(crate) mod claims;
pub(crate) mod conversations;
pub(crate) mod deletions;
pub(crate) mod fetched_blobs;
pub(crate) mod gaps;
pub(crate) mod imported;
pub(crate) mod keys;
pub(crate) mod markers;
pub(crate) mod marks;
pub(crate) mod notices;
pub(crate) mod outbox;
pub(crate) mod pages;
pub(crate) mod problems;
pub(crate) mod recovery;
pub(crate) mod rows;
pub(crate) mod saved_drafts;
pub(crate) mod search;
pub(crate) mod sent_blobs;
pub(crate) mod set_aside;
pub(crate) mod shares;
pub(crate) mod state;
pub(crate) mod vault;

pub(crate) use connection::{Store, database_path};
pub(crate) use database::Database;
pub(crate) use sql::Sql;
pub(crate) use tx::{Identity, Tx};
