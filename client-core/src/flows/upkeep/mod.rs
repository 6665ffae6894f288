//! What a device does unasked: its chores, looking after the account's recovery, and ending with
//! its account.

pub(crate) mod account_deletion;
pub(crate) mod chores;
pub(crate) mod recovery_upkeep;
pub(crate) mod share_upkeep;
