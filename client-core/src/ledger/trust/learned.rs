//! What new links and keys mean for rows that are stored already. Applying it is left to `intake`.

use std::collections::BTreeSet;

use heirloom_protocol::ConversationId;

#[derive(Default)]
#[must_use = "stored rows are wrong until this is applied"]
pub(crate) struct Learned {
    /// Each of these ended an epoch, so a row of that epoch which comes after it does not count.
    pub(crate) links: Vec<NewLink>,
    /// Each of these has a new key, which may open rows that were unreadable.
    pub(crate) keyed: BTreeSet<ConversationId>,
}

pub(crate) struct NewLink {
    pub(crate) conversation: ConversationId,
    pub(crate) position: u32,
    pub(crate) seq: u64,
}

impl Learned {
    pub(crate) fn add(&mut self, other: Learned) {
        self.links.extend(other.links);
        self.keyed.extend(other.keyed);
    }
}
