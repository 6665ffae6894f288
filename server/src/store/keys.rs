//! The numbers by which the database names accounts and conversations. Rows and indexes hold these
//! in place of the ids, which are four times as long.
//!
//! Each has its own type, so that one cannot be passed for the other. They are not secrets, and
//! clients never see them.

use std::fmt;

/// An account's `key` in the `accounts` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AccountKey(i64);

impl AccountKey {
    pub(crate) const fn from_stored(number: i64) -> Self {
        Self(number)
    }

    pub(super) const fn stored(self) -> i64 {
        self.0
    }

    pub(crate) const fn to_bytes(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }
}

/// The bare number, which names the account's NATS subject on every node.
impl fmt::Display for AccountKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A conversation's `key` in the `conversations` table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ConversationKey(i64);

impl ConversationKey {
    /// No conversation has this key, and it sorts before all that do.
    pub(super) const NONE: Self = Self(0);

    pub(super) const fn from_stored(number: i64) -> Self {
        Self(number)
    }

    pub(super) const fn stored(self) -> i64 {
        self.0
    }
}
