//! What the device believes: chains that passed their checks, the keys that matched them, and the
//! vault.
//!
//! The checks themselves are in `heirloom-protocol`. Trust reports and does not act: where a new
//! link or key bears on stored rows, the function returns a `Learned`, and `intake` applies it in
//! the same transaction.

pub(crate) mod account_chains;
pub(crate) mod chains;
pub(crate) mod chat_names;
pub(crate) mod claims;
pub(crate) mod consent;
pub(crate) mod contact_trust;
pub(crate) mod conversation_chains;
pub(crate) mod ending;
pub(crate) mod epoch_boxes;
pub(crate) mod escrows;
pub(crate) mod held_shares;
pub(crate) mod holders;
pub(crate) mod keyring;
pub(crate) mod learned;
pub(crate) mod names;
pub(crate) mod own_account;
pub(crate) mod person_boxes;
pub(crate) mod problems;
pub(crate) mod profiles;
pub(crate) mod removals;
pub(crate) mod requests;
pub(crate) mod sealing;
pub(crate) mod share_sets;
pub(crate) mod succession;
pub(crate) mod unconfirmed;
pub(crate) mod vault;
pub(crate) mod vault_merge;
