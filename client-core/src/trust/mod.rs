//! What the device believes: chains that passed their checks, the keys that matched them, and the
//! vault.
//!
//! The checks themselves are in `heirloom-protocol`. Rows are left to `sync`.

mod accounts;
mod conversations;
mod epoch_keys;
mod fetch;
mod own_account;
mod person_keys;
mod removals;
mod requests;
mod sealing;
mod unconfirmed;
pub(crate) mod vault;

pub(crate) use fetch::unknown_name;
