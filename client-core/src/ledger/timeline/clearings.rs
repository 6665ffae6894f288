//! Which rows a cleared chat has lost. One mark stands for them all, however many they are.
//! Signing it and erasing the rows is left to `marks`.

use heirloom_protocol::{ConversationId, Micros, wire::Mark};

use crate::{
    error::Result,
    store::{
        self, Tx,
        amendments::Subject,
        marks::StoredMark,
        rows::{NewRow, RowFacts},
    },
};

#[derive(Clone, Copy)]
pub(super) struct Clearing {
    seq: u64,
    until: Micros,
}

impl Clearing {
    pub(super) fn of(stored: &StoredMark) -> Self {
        Self {
            seq: stored.seq,
            until: stored.mark.reload::<Mark>().unwrap_or_default().until(),
        }
    }

    pub(super) fn all_in(tx: &Tx, conversation: ConversationId) -> Result<Vec<Self>> {
        let stored = store::marks::clearings(tx, conversation)?;
        Ok(stored.iter().map(Self::of).collect())
    }

    pub(super) fn covers_stored(self, row: &RowFacts) -> bool {
        self.covers(row.seq, row.first_at.is_some(), row.taken_at(), row.amends)
    }

    pub(super) fn covers_new(self, row: &NewRow) -> bool {
        let subject = row.amends.map(|amends| amends.subject);
        self.covers(
            row.sent.seq,
            row.first_at.is_some(),
            row.taken_at(),
            subject,
        )
    }

    /// A row that was lost may come back with any number, so its time decides. Any other has to be
    /// within both, so that the server cannot hide a new message by backdating it.
    fn covers(self, seq: u64, was_lost: bool, taken_at: Micros, amends: Option<Subject>) -> bool {
        (was_lost || seq <= self.seq)
            && taken_at <= self.until
            && !amends.is_some_and(Subject::is_introduction)
    }
}
