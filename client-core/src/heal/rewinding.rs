//! Finding the last row of a conversation that the server still has, and setting aside all that
//! follows it.

use heirloom_protocol::{
    ConversationId, Hash, limits,
    wire::{Compare, SeenRow},
};

use super::KEPT;
use crate::{
    Client, Error, ProblemKind, Result,
    store::{Tx, state},
    sync::{Chore, Kind},
};

/// How many rows one request asks about while searching.
const PROBES: u64 = 64;

impl Client {
    pub(super) async fn rewind_conversations(&self) -> Result<()> {
        let (newest, rowless) = self.read(|tx| tx.newest_rows()).await?;
        let (mut shared, mut is_lost) =
            (Vec::from_iter(rowless.into_iter().map(|id| (id, 0))), false);
        for some in newest.chunks(limits::ITEMS_PER_REQUEST) {
            for (row, is_same) in some.iter().zip(self.has_rows(some.to_vec()).await?) {
                is_lost |= !is_same;
                shared.push((
                    row.conversation,
                    if is_same {
                        row.seq
                    } else {
                        self.last_shared(*row).await?
                    },
                ));
            }
        }
        self.write(move |tx| {
            if is_lost {
                tx.note_loss()?;
            }
            shared
                .into_iter()
                .try_for_each(|(id, seq)| tx.rewind(id, seq))
        })
        .await
    }

    async fn has_rows(&self, rows: Vec<SeenRow>) -> Result<Vec<bool>> {
        let (count, request) = (
            rows.len(),
            Compare {
                accounts: Vec::new(),
                rows,
            },
        );
        let answers =
            Some(self.call(&request).await?.rows).filter(|answers| answers.len() == count);
        answers.ok_or_else(|| Error::tampered("the server did not answer for every row"))
    }

    /// A running hash covers every row before it, so the rows that match come first.
    async fn last_shared(&self, lost: SeenRow) -> Result<u64> {
        let (mut shared, mut differs) = (0, lost.seq);
        loop {
            let probes = self
                .read(move |tx| tx.rows_between(lost.conversation, shared, differs))
                .await?;
            if probes.is_empty() {
                return Ok(shared);
            }
            for (probe, is_same) in probes.iter().zip(self.has_rows(probes.clone()).await?) {
                if !is_same {
                    differs = probe.seq;
                    break;
                }
                shared = probe.seq;
            }
        }
    }
}

impl Tx<'_> {
    /// Each conversation's newest verified row, and the conversations that have none.
    fn newest_rows(&self) -> Result<(Vec<SeenRow>, Vec<ConversationId>)> {
        let (mut newest, mut rowless) = (Vec::new(), Vec::new());
        for conversation in self.all(
            "SELECT conversation FROM conversation_links WHERE position = 0",
            &[],
        )? {
            let sql = "SELECT seq, hash_after FROM messages WHERE conversation = ? AND seq < ? AND author IS NOT NULL
                       ORDER BY seq DESC LIMIT 1";
            match self.one::<(u64, Hash)>(sql, &[&conversation, &KEPT])? {
                Some((seq, hash)) => newest.push(SeenRow {
                    conversation,
                    seq,
                    hash,
                }),
                None => rowless.push(conversation),
            }
        }
        Ok((newest, rowless))
    }

    /// Evenly spaced verified rows, both bounds left out.
    fn rows_between(
        &self,
        conversation: ConversationId,
        mut after: u64,
        before: u64,
    ) -> Result<Vec<SeenRow>> {
        let sql =
            "SELECT seq, hash_after FROM messages WHERE conversation = ? AND seq > ? AND seq < ? AND author IS NOT NULL
                   ORDER BY seq LIMIT 1";
        let (step, mut rows) = ((before - after) / PROBES, Vec::new());
        while let Some((seq, hash)) =
            self.one::<(u64, Hash)>(sql, &[&conversation, &after, &before])?
        {
            rows.push(SeenRow {
                conversation,
                seq,
                hash,
            });
            after = seq + step;
        }
        Ok(rows)
    }

    /// A link that came ahead of its row is set aside too, since nothing shows that the server
    /// still has it.
    fn rewind(&self, id: ConversationId, shared: u64) -> Result<()> {
        let sql = "SELECT 1 FROM conversation_links WHERE conversation = ?1 AND seq > ?2 UNION ALL
                   SELECT 1 FROM messages WHERE conversation = ?1 AND seq > ?2 AND seq < ?3
                   AND (author IS NOT NULL OR ?4)";
        if !self.any(
            sql,
            &[&id, &shared, &KEPT, &self.get(state::HEALING)?.is_some()],
        )? {
            return Ok(());
        }
        let sql = "SELECT MAX((SELECT COALESCE(MAX(seq), 0) FROM messages WHERE conversation = ?1),
                              (SELECT COALESCE(MAX(place), 0) FROM lost_links WHERE conversation = ?1), ?2)";
        let shift = self.one::<u64>(sql, &[&id, &KEPT])?.unwrap_or(KEPT);
        self.set_links_aside(id, shared, shift)?;
        self.set_rows_aside(id, shared, shift)?;
        for sql in [
            "DELETE FROM gaps WHERE conversation = ?1 AND lowest > ?2",
            "DELETE FROM problems WHERE conversation = ?1 AND through > ?2",
            "DELETE FROM checkpoints WHERE conversation = ?1 AND stated_in > ?2",
            "DELETE FROM markers WHERE conversation = ?1 AND MAX(seq, put_back_seq) > ?2",
            "UPDATE vouches SET through = MIN(through, ?2) WHERE conversation = ?1",
            "UPDATE conversations SET last_seq = MIN(last_seq, ?2) WHERE id = ?1",
        ] {
            self.run(sql, &[&id, &shared])?;
        }
        self.clear(state::CURSOR)?;
        self.add_chore(id, Chore::PutBack, 0)
    }

    fn set_links_aside(&self, id: ConversationId, shared: u64, shift: u64) -> Result<()> {
        let sql = "INSERT INTO lost_links SELECT conversation, seq + ?3, seq, ?2, link FROM conversation_links
                   WHERE conversation = ?1 AND seq > ?2";
        self.run(sql, &[&id, &shared, &shift])?;
        self.run(
            "DELETE FROM conversation_links WHERE conversation = ? AND seq > ?",
            &[&id, &shared],
        )?;
        self.cache.borrow_mut().conversations.remove(&id);
        let length = self.conversation(id)?.map_or(0, |chain| chain.length());
        let sql = "DELETE FROM chores WHERE conversation = ? AND position >= ? AND kind != ?";
        self.run(sql, &[&id, &length, &(Chore::Rekey as i64)])
            .map(drop)
    }

    fn set_rows_aside(&self, id: ConversationId, shared: u64, shift: u64) -> Result<()> {
        let sql = "DELETE FROM messages WHERE conversation = ? AND seq > ? AND seq < ?
                   AND (is_link OR author IS NULL OR problem IS ? OR problem IS ?)";
        self.run(
            sql,
            &[
                &id,
                &shared,
                &KEPT,
                &ProblemKind::Replayed,
                &ProblemKind::Misplaced,
            ],
        )?;
        let read = self.read_state(id, self.me.account)?;
        let sql =
            "DELETE FROM read_rows WHERE conversation = ? AND seq > ? AND seq < ? RETURNING seq";
        let mut was_read = self.all::<u64>(sql, &[&id, &shared, &KEPT])?;
        let sql = "SELECT seq, first_at FROM messages WHERE conversation = ? AND seq > ? AND seq <= ? AND kind = ?";
        let read_last = read.seq.max(read.put_back_seq);
        for (seq, first_at) in self.all(
            sql,
            &[&id, &shared.min(read.seq), &read_last, &Kind::Content],
        )? {
            if read.covers(seq, first_at) {
                was_read.push(seq);
            }
        }
        for seq in was_read {
            let place = if seq > shared { seq + shift } else { seq };
            self.run(
                "INSERT OR IGNORE INTO read_rows VALUES (?, ?)",
                &[&id, &place],
            )?;
        }
        let sql = "DELETE FROM marks WHERE conversation = ?1 AND seq > ?2 AND seq < ?3
                   AND NOT EXISTS (SELECT 1 FROM messages m WHERE (m.conversation, m.seq, m.id) = (?1, marks.seq, marks.id))";
        self.run(sql, &[&id, &shared, &KEPT])?;
        for sql in [
            "UPDATE marks SET seq = seq + ?4, is_unsent = 0 WHERE conversation = ?1 AND seq > ?2 AND seq < ?3",
            "UPDATE messages SET seq = seq + ?4, can_be_unread = 0, epoch_position = NULL, checkpoint = NULL,
             first_at = COALESCE(first_at, accepted_at) WHERE conversation = ?1 AND seq > ?2 AND seq < ?3",
        ] {
            self.run(sql, &[&id, &shared, &KEPT, &shift])?;
        }
        if read_last > shared {
            self.run(
                "DELETE FROM markers WHERE conversation = ? AND account = ?",
                &[&id, &self.me.account],
            )?;
            self.set_marker(id, shared.min(read.seq), None)?;
        }
        Ok(())
    }
}
