//! The running hash and checkpoints: how a dropped, reordered or replaced row shows.

use heirloom_protocol::{
    ConversationId, Hash, conversation::ConversationChain, message, wire::Checkpoint,
};

use super::opening::{Opened, Verdict};
use crate::{ProblemKind, Result, heal::KEPT, store::Tx};

impl Tx<'_> {
    /// The hashes before and after a row. One that failed its own check is reported already, and
    /// judges no other.
    fn hashes(&self, conversation: ConversationId, seq: u64) -> Result<Option<(Hash, Hash)>> {
        let sql = "SELECT hash_before, hash_after FROM messages WHERE conversation = ? AND seq = ? AND author IS NOT NULL";
        self.one(sql, &[&conversation, &seq])
    }

    /// Checks rows with consecutive sequences, just stored, against each other and their
    /// neighbours.
    pub(super) fn check_order(&self, chain: &ConversationChain, run: &[Opened]) -> Result<()> {
        let (id, spans) = (chain.id(), chain.spans(self.me.account));
        let broken = |seq: u64| self.add_problem(id, seq..=seq, ProblemKind::BrokenOrder);
        let mut before = match run[0].row.seq {
            1 => Some(message::hash_before_first_row(id)),
            seq => self.hashes(id, seq - 1)?.map(|(_, after)| after),
        };
        let mut last_match = None;
        for Opened {
            row,
            hash_after,
            verdict,
            ..
        } in run
        {
            let checkpoint = match verdict {
                Verdict::Link(position) => chain.epochs()[*position as usize].checkpoint,
                // That of a message that was put back is of rows that are gone.
                Verdict::Message { header, .. } => row
                    .record
                    .endorsement
                    .is_none()
                    .then_some(header.checkpoint),
                Verdict::Unverified(_) => {
                    before = None;
                    continue;
                }
            };
            if before
                .replace(*hash_after)
                .is_some_and(|before| before != row.hash_before)
            {
                broken(row.seq)?;
            }
            let Some(checkpoint) = checkpoint.filter(|it| it.seq > 0 && Some(*it) != last_match)
            else {
                continue;
            };
            let shown = if checkpoint.seq + 1 == row.seq {
                Some(row.hash_before)
            } else {
                self.hashes(id, checkpoint.seq)?.map(|it| it.1)
            };
            if checkpoint.seq >= row.seq || shown.is_some_and(|shown| shown != checkpoint.hash) {
                self.add_problem(id, row.seq..=row.seq, ProblemKind::Checkpoint)?;
                continue;
            }
            // One row stands for all that state the same.
            last_match = Some(checkpoint);
            if shown.is_none() && spans.iter().any(|span| span.contains(&checkpoint.seq)) {
                self.run(
                    "INSERT OR IGNORE INTO checkpoints VALUES (?, ?, ?, ?)",
                    &[&id, &checkpoint.seq, &checkpoint.hash, &row.seq],
                )?;
            }
        }
        let next = run[run.len() - 1].row.seq + 1;
        match (before, self.hashes(id, next)?) {
            (Some(after), Some((before_next, _))) if after != before_next => broken(next),
            _ => Ok(()),
        }
    }

    /// Judges the checkpoints whose row has arrived since.
    pub(super) fn settle_checkpoints(&self, conversation: ConversationId) -> Result<()> {
        let sql = "SELECT c.seq, c.stated_in, c.hash = m.hash_after FROM checkpoints c CROSS JOIN messages m
                   WHERE c.conversation = ?1 AND m.conversation = ?1 AND m.seq = c.seq AND m.author IS NOT NULL";
        for (seq, stated_in, holds) in self.all::<(u64, u64, bool)>(sql, &[&conversation])? {
            self.run(
                "DELETE FROM checkpoints WHERE conversation = ? AND seq = ?",
                &[&conversation, &seq],
            )?;
            if !holds {
                self.add_problem(conversation, stated_in..=stated_in, ProblemKind::Checkpoint)?;
            }
        }
        Ok(())
    }

    /// What this device can state: its newest verified row, and how far back from there it has seen
    /// nothing wrong.
    pub(crate) fn checkpoint(&self, chain: &ConversationChain) -> Result<Checkpoint> {
        let sql = "SELECT seq, hash_after FROM messages WHERE conversation = ? AND seq < ? AND author IS NOT NULL
                   ORDER BY seq DESC LIMIT 1";
        let Some((seq, hash)) = self.one::<(u64, Hash)>(sql, &[&chain.id(), &KEPT])? else {
            return Ok(Checkpoint::default());
        };
        let sql = "SELECT MAX((SELECT COALESCE(MAX(highest), 0) FROM gaps WHERE conversation = ?1 AND highest < ?2),
                              (SELECT COALESCE(MAX(through), 0) FROM problems WHERE conversation = ?1 AND through <= ?2))";
        let doubtful = self.one::<u64>(sql, &[&chain.id(), &seq])?.unwrap_or(0);
        let joined = chain
            .spans(self.me.account)
            .last()
            .map_or(1, |span| *span.start());
        Ok(Checkpoint {
            seq,
            hash,
            verified_from: joined.max(doubtful + 1),
        })
    }
}
