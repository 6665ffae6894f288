//! The calls of an account's life: making it, getting it back, and changing who holds it.
//!
//! Every change is one link, which `publish::account_links` writes. What the device then believes
//! is left to `ledger::trust`.

pub(crate) mod claiming;
mod entering;
mod gathering;
pub(crate) mod guarding;
pub(crate) mod linking;
pub(crate) mod logout;
pub(crate) mod moving;
pub(crate) mod recovery;
pub(crate) mod removing;
pub(crate) mod restore;
pub(crate) mod share_sets;
pub(crate) mod sign_up;
mod unfinished;
pub(crate) mod usage;
