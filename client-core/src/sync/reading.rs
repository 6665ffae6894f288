//! How far each member has read.
//!
//! A marker is a sequence, and everything up to it is read. But a row that was put back has a new,
//! high sequence and is shown at its old time, so it can be read while rows with lower sequences
//! are not. A marker names those by time.

use heirloom_protocol::{
    AccountId, ConversationId, Micros, Record,
    wire::{PutBackRead, ReadMarker, Signed, Target},
};

use crate::{
    Result,
    heal::KEPT,
    store::{Tx, row_struct},
};

row_struct! {
    /// One account's marker in one chat.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct ReadState {
        seq: u64,
        put_back_seq: u64,
        put_back_until: Micros,
    }
}

impl ReadState {
    /// `first_at` is that of a row that was put back.
    pub(crate) fn covers(&self, seq: u64, first_at: Option<Micros>) -> bool {
        seq <= self.seq
            || (seq <= self.put_back_seq && first_at.is_some_and(|at| at <= self.put_back_until))
    }
}

row_struct! {
    /// A row above the marker that may be read although an earlier one is not.
    struct Candidate {
        seq: u64,
        first_at: Option<Micros>,
        can_be_unread: bool,
        was_read: bool,
    }
}

impl Tx<'_> {
    pub(crate) fn read_state(
        &self,
        conversation: ConversationId,
        account: AccountId,
    ) -> Result<ReadState> {
        let sql = "SELECT seq, put_back_seq, put_back_until FROM markers WHERE conversation = ? AND account = ?";
        Ok(self
            .one(sql, &[&conversation, &account])?
            .unwrap_or_default())
    }

    /// Whether this account has read the row at `seq`.
    pub(crate) fn has_read(&self, conversation: ConversationId, seq: u64) -> Result<bool> {
        Ok(self
            .read_state(conversation, self.me.account)?
            .covers(seq, self.first_at(conversation, seq)?))
    }

    pub(crate) fn first_at(
        &self,
        conversation: ConversationId,
        seq: u64,
    ) -> Result<Option<Micros>> {
        Ok(self
            .one(
                "SELECT first_at FROM messages WHERE conversation = ? AND seq = ?",
                &[&conversation, &seq],
            )?
            .flatten())
    }

    pub(crate) fn count_unread(&self, conversation: ConversationId) -> Result<u64> {
        let read = self.read_state(conversation, self.me.account)?;
        let sql = "SELECT
            (SELECT COUNT(*) FROM messages INDEXED BY unread_messages WHERE conversation = ?1 AND seq > ?2 AND can_be_unread)
            - (SELECT COUNT(*) FROM messages INDEXED BY displaced_messages
               WHERE conversation = ?1 AND first_at <= ?4 AND seq > ?2 AND seq <= ?3 AND can_be_unread)";
        Ok(self
            .one(
                sql,
                &[
                    &conversation,
                    &read.seq,
                    &read.put_back_seq,
                    &read.put_back_until,
                ],
            )?
            .unwrap_or(0))
    }

    /// Marks the row at `seq` as read, and all that is shown before it.
    pub(crate) fn read_through_row(&self, conversation: ConversationId, seq: u64) -> Result<()> {
        let sql = "SELECT accepted_at, first_at FROM messages WHERE conversation = ? AND seq = ?";
        let (through, until) =
            match self.one::<(Micros, Option<Micros>)>(sql, &[&conversation, &seq])? {
                Some((_, Some(first_at))) => (
                    self.last_in_place_by(conversation, first_at, seq)?,
                    first_at,
                ),
                Some((accepted_at, None)) => (seq, accepted_at),
                None => (seq, Micros::MIN),
            };
        self.read_until(conversation, through, until)
    }

    /// Marks the whole chat as read. `last` is its newest sequence.
    pub(crate) fn read_all(&self, conversation: ConversationId, last: u64) -> Result<()> {
        self.read_until(conversation, last, Micros::MAX)
    }

    fn read_until(&self, conversation: ConversationId, through: u64, until: Micros) -> Result<()> {
        // Rows that only this device has are read again once they are back.
        let sql = "INSERT OR IGNORE INTO read_rows (conversation, seq)
            SELECT conversation, seq FROM messages WHERE conversation = ? AND seq >= ? AND first_at <= ?";
        self.run(sql, &[&conversation, &KEPT, &until])?;
        self.advance_marker(conversation, through, until)
    }

    /// Moves the marker over rows that were read before they were lost, but never over one that is
    /// unread.
    pub(crate) fn mark_read_again(&self, conversation: ConversationId) -> Result<()> {
        self.advance_marker(conversation, 0, Micros::MIN)?;
        self.run(
            "DELETE FROM read_rows WHERE conversation = ? AND seq < ?",
            &[&conversation, &KEPT],
        )
        .map(drop)
    }

    /// Adds to what is read: the rows through a sequence, those put back from `until` or earlier,
    /// and `read_rows`.
    fn advance_marker(
        &self,
        conversation: ConversationId,
        through: u64,
        until: Micros,
    ) -> Result<()> {
        let before = self.read_state(conversation, self.me.account)?;
        let through = through.max(before.seq);
        let sql = "SELECT seq, first_at, can_be_unread, seq IN (SELECT seq FROM read_rows WHERE conversation = ?1)
            FROM messages WHERE conversation = ?1 AND seq IN (
                SELECT seq FROM messages INDEXED BY displaced_messages WHERE conversation = ?1 AND first_at IS NOT NULL
                UNION SELECT seq FROM read_rows WHERE conversation = ?1)
            AND seq > ?2 AND seq < ?3 ORDER BY first_at, seq";
        let candidates = self.all::<Candidate>(sql, &[&conversation, &through, &KEPT])?;
        let is_read = |row: &Candidate| {
            row.was_read
                || before.covers(row.seq, row.first_at)
                || row.first_at.is_some_and(|at| at <= until)
        };

        // The plain sequence goes as far as it can, since a format 1 device knows no other.
        let unread = candidates
            .iter()
            .filter(|row| row.can_be_unread && !is_read(row))
            .map(|row| row.seq);
        let first_unread =
            unread.fold(self.first_unread_in_place(conversation, through)?, u64::min);
        let passed = candidates
            .iter()
            .filter(|row| is_read(row) && row.seq < first_unread)
            .map(|row| row.seq);
        let through = passed.fold(through, u64::max);

        let mut put_back = None::<PutBackRead>;
        for row in candidates.iter().filter(|row| row.seq > through) {
            match row.first_at {
                Some(until) if is_read(row) => {
                    put_back = Some(PutBackRead {
                        seq: row.seq.max(put_back.unwrap_or_default().seq),
                        until,
                    });
                }
                Some(_) if row.can_be_unread => break,
                _ => {}
            }
        }
        self.set_marker(conversation, through, put_back)
    }

    /// The first row after `seq` that is lacking, or that is unread and was never put back.
    fn first_unread_in_place(&self, conversation: ConversationId, seq: u64) -> Result<u64> {
        let sql = "SELECT MIN(seq) FROM (
            SELECT MIN(lowest) AS seq FROM gaps WHERE conversation = ?1 AND highest > ?2 UNION ALL
            SELECT MIN(seq) FROM messages WHERE conversation = ?1 AND seq > ?2 AND can_be_unread AND first_at IS NULL
                AND seq NOT IN (SELECT seq FROM read_rows WHERE conversation = ?1))";
        Ok(self
            .one::<Option<u64>>(sql, &[&conversation, &seq])?
            .flatten()
            .unwrap_or(KEPT))
    }

    /// Moves this account's marker forward, to be uploaded.
    pub(crate) fn set_marker(
        &self,
        conversation: ConversationId,
        mut seq: u64,
        put_back: Option<PutBackRead>,
    ) -> Result<()> {
        if seq == 0 {
            // A marker has to name a row, and the link that added this account is never unread.
            let joined = self
                .conversation(conversation)?
                .and_then(|chain| chain.spans(self.me.account).into_iter().next());
            let Some(joined) = joined.filter(|_| put_back.is_some()) else {
                return Ok(());
            };
            seq = *joined.start();
        }
        let sql = "SELECT author, id FROM messages WHERE conversation = ? AND seq = ?";
        let (author, id): (Option<_>, _) =
            self.one(sql, &[&conversation, &seq])?.unwrap_or_default();
        let through = Target {
            seq,
            author: author.unwrap_or_default(),
            id,
        };
        let marker = ReadMarker {
            conversation,
            account: self.me.account,
            device: self.me.device.id,
            through,
            put_back,
        };
        self.keep_marker(&marker, &marker.sign(&self.me.device.signing), true)
    }

    /// Forward only.
    pub(super) fn keep_marker(
        &self,
        marker: &ReadMarker,
        signed: &Signed,
        is_unsent: bool,
    ) -> Result<()> {
        let (seq, put_back_seq, put_back_until) = marker.rank();
        let sql = "INSERT INTO markers (conversation, account, seq, put_back_seq, put_back_until, is_unsent, marker, is_logged)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NOT ?6) ON CONFLICT DO UPDATE
            SET seq = ?3, put_back_seq = ?4, put_back_until = ?5, is_unsent = ?6, marker = ?7, is_logged = NOT ?6
            WHERE (seq, put_back_seq, put_back_until) < (?3, ?4, ?5)
                OR ((seq, put_back_seq, put_back_until) = (?3, ?4, ?5) AND NOT is_logged AND NOT ?6)";
        let ReadMarker {
            conversation,
            account,
            ..
        } = marker;
        self.run(
            sql,
            &[
                conversation,
                account,
                &seq,
                &put_back_seq,
                &put_back_until,
                &is_unsent,
                signed,
            ],
        )
        .map(drop)
    }
}
