//! What long calls report while they run, and when they end.

use heirloom_protocol::ConversationId;

use crate::model::{event::Cursor, problem::Problem};

/// How far a restore has come, in rows, or a file, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// So far.
    pub done: u64,
    /// In all.
    pub total: u64,
}

/// What a restore verified, and what it could not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RestoreReport {
    /// How many messages the device now has, events and deleted ones aside.
    pub messages: u64,
    /// What was damaged or withheld. The rest is restored.
    pub damaged: Vec<Problem>,
}

/// What a sync did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Synced {
    /// How many log entries it fetched.
    pub entries: u64,
    /// Where the device now stands in the log.
    pub cursor: Cursor,
    /// Whether it completed this device's pending change of recovery.
    pub completed_change: bool,
    /// Whether that change deleted the account. The device is then closed, and its database is
    /// gone.
    pub is_account_deleted: bool,
    /// The report of the restore that it finished, if one was under way.
    pub restored: Option<RestoreReport>,
}

/// What the server's copy of one chat proves.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// The chat, or `None` for problems with the account itself.
    pub conversation: Option<ConversationId>,
    /// Every row that this account may read, up to this sequence, is there, signed and in order.
    pub verified_through: u64,
    /// What is missing, altered or withheld.
    pub problems: Vec<Problem>,
}
