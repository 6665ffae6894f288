//! Heals a server that was restored from an older backup. `docs/healing.md` has a worked example.
//!
//! After any restart the device compares its newest links and rows with the server's, before it
//! asks anything else. If something is gone, the server's branch stands: the device sets aside what
//! it has beyond that, and puts it back at the end. `comparison` has the steps in order, and only
//! `driver` starts it.

pub(crate) mod comparison;
pub(crate) mod lost_accounts;
pub(crate) mod lost_keys;
mod offers;
pub(crate) mod put_back;
mod rewind;
