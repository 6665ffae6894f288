//! Which rows this account may read and this device lacks.

use std::ops::RangeInclusive;

use heirloom_protocol::{ConversationId, conversation::ConversationChain, wire::Range};

use crate::{ProblemKind, Result, store::Tx};

impl Tx<'_> {
    pub(crate) fn last_seq(&self, conversation: ConversationId) -> Result<u64> {
        Ok(self
            .one(
                "SELECT last_seq FROM conversations WHERE id = ?",
                &[&conversation],
            )?
            .unwrap_or(0))
    }

    /// The parts of `rows` that this account may read.
    pub(super) fn readable(
        &self,
        chain: &ConversationChain,
        rows: RangeInclusive<u64>,
    ) -> Vec<RangeInclusive<u64>> {
        let spans = chain.spans(self.me.account).into_iter();
        spans
            .map(|span| *span.start().max(rows.start())..=*span.end().min(rows.end()))
            .filter(|it| !it.is_empty())
            .collect()
    }

    /// Notes that the conversation has rows through `seq`.
    pub(super) fn reach(&self, chain: &ConversationChain, seq: u64) -> Result<()> {
        for gap in self.readable(chain, self.last_seq(chain.id())? + 1..=seq) {
            self.run(
                "INSERT INTO gaps VALUES (?, ?, ?)",
                &[&chain.id(), gap.start(), gap.end()],
            )?;
            self.run(
                "UPDATE conversations SET last_seq = ? WHERE id = ?",
                &[gap.end(), &chain.id()],
            )?;
        }
        Ok(())
    }

    pub(super) fn fill(
        &self,
        conversation: ConversationId,
        rows: RangeInclusive<u64>,
    ) -> Result<()> {
        let sql = "DELETE FROM gaps WHERE conversation = ? AND lowest <= ? AND highest >= ? RETURNING lowest, highest";
        for (lowest, highest) in
            self.all::<(u64, u64)>(sql, &[&conversation, rows.end(), rows.start()])?
        {
            for rest in [
                lowest..=rows.start().saturating_sub(1),
                rows.end().saturating_add(1)..=highest,
            ] {
                if !rest.is_empty() {
                    self.run(
                        "INSERT INTO gaps VALUES (?, ?, ?)",
                        &[&conversation, rest.start(), rest.end()],
                    )?;
                }
            }
        }
        Ok(())
    }

    /// The server has answered for `range`, so whatever is still lacking there is missing.
    pub(super) fn cover(
        &self,
        &Range {
            conversation,
            lowest,
            highest,
        }: &Range,
    ) -> Result<()> {
        let Some(chain) = self
            .conversation(conversation)?
            .filter(|_| lowest <= highest)
        else {
            return Ok(());
        };
        self.fill(conversation, lowest..=highest)?;
        let sql = "DELETE FROM problems WHERE conversation = ? AND kind = ? AND seq >= ? AND through <= ?";
        self.run(
            sql,
            &[&conversation, &ProblemKind::Missing, &lowest, &highest],
        )?;
        for part in self.readable(&chain, lowest..=highest.min(self.last_seq(conversation)?)) {
            let sql = "SELECT seq FROM messages WHERE conversation = ? AND seq BETWEEN ? AND ? ORDER BY seq";
            let mut next = *part.start();
            for seq in self
                .all::<u64>(sql, &[&conversation, part.start(), part.end()])?
                .into_iter()
                .chain([part.end() + 1])
            {
                if seq > next {
                    self.add_problem(conversation, next..=seq - 1, ProblemKind::Missing)?;
                }
                next = seq + 1;
            }
        }
        Ok(())
    }
}
