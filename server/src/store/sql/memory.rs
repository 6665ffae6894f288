//! What SQLite's one writer remembers between transactions, so that a send reads only whether it is
//! a repeat.
//!
//! A transaction takes it, and only a commit gives it back. On other engines it starts empty each
//! time.

use std::collections::{HashMap, HashSet};

use heirloom_protocol::ConversationId;

use super::{fan_out::Heads, loading::Loaded};
use crate::store::Device;

/// Of members, devices and log heads together. Past it, all is forgotten and read again as needed.
const MOST_REMEMBERED: usize = 100_000;

#[derive(Default)]
pub(super) struct Memory {
    /// SQLite's count of other connections' commits.
    data_version: i64,
    pub(super) facts: Remembered,
    pub(super) heads: Heads,
    /// Whether the tail in the database is the one that this process has in memory. The facts and
    /// heads count its messages, so it has to be folded before any of them is forgotten.
    pub(super) knows_tail: bool,
}

/// What holds until a chain, a block or a suspension changes.
#[derive(Default)]
pub(super) struct Remembered {
    pub(super) conversations: HashMap<ConversationId, Loaded>,
    /// How many members they have in all.
    pub(super) members: usize,
    /// Devices that may send.
    pub(super) in_good_standing: HashSet<Device>,
}

impl Memory {
    pub(super) fn take(&mut self, data_version: i64) -> Self {
        let kept = std::mem::take(self);
        let size = kept.facts.members + kept.facts.in_good_standing.len() + kept.heads.len();
        let is_usable = kept.data_version == data_version && size <= MOST_REMEMBERED;
        if is_usable {
            kept
        } else {
            Self {
                data_version,
                ..Self::default()
            }
        }
    }
}
