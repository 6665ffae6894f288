//! Storing opened rows, and taking text out of them again.

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, MessageId, Micros,
    conversation::ConversationChain,
    wire::{Body, Header, MarkKind, Row, Signed, body::Content},
};
use rusqlite::types::{ToSqlOutput, ValueRef};

use super::opening::{Opened, Verdict};
use crate::{
    ProblemKind, Result,
    store::{Argument, Column, Tx, row_struct, state},
};

/// How many rows can share one microsecond of acceptance before they spill into the next.
const SLOTS: i64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Content,
    Link,
    /// Deleted for everyone.
    Deleted,
    Unreadable,
    /// A deletion, a vouch, or a row that was deleted for this account: nothing to show.
    Hidden,
}

impl Argument for Kind {
    fn value(&self) -> ToSqlOutput<'_> {
        (*self as i64).into()
    }
}

impl Column for Kind {
    fn read(value: ValueRef<'_>) -> Option<Self> {
        let kinds = [Self::Content, Self::Link, Self::Deleted, Self::Unreadable, Self::Hidden];
        kinds.get(usize::read(value)?).copied()
    }
}

row_struct! {
    struct Held {
        at: i64,
        kind: Kind,
        hash_after: Hash,
        author: Option<AccountId>,
        problem: Option<ProblemKind>,
    }
}

row_struct! {
    struct AsSent {
        seq: u64,
        accepted_at: Micros,
        hash_before: Hash,
        is_link: bool,
        record: Signed,
        body: Option<Bytes>,
    }
}

impl Tx<'_> {
    fn held(&self, conversation: ConversationId, seq: u64) -> Result<Option<Held>> {
        let sql = "SELECT at, kind, hash_after, author, problem FROM messages WHERE conversation = ? AND seq = ?";
        self.one(sql, &[&conversation, &seq])
    }

    /// Whether the device has this very row, and can learn nothing more from it.
    pub(super) fn holds(&self, conversation: ConversationId, row: &Row) -> Result<bool> {
        let is_news =
            |held: &Held| held.kind == Kind::Unreadable || (held.kind == Kind::Content && row.deletion.is_some());
        Ok(self.held(conversation, row.seq)?.is_some_and(|held| held.hash_after == row.hash_after() && !is_news(&held)))
    }

    pub(super) fn add_rows(&self, chain: &ConversationChain, mut rows: Vec<Opened>) -> Result<()> {
        rows.sort_by_key(|opened| opened.row.seq);
        let mut added = Vec::with_capacity(rows.len());
        for mut opened in rows {
            // A chain or a key may have arrived since it was judged.
            let is_overtaken = matches!(opened.verdict, Verdict::Message { epoch, .. }
                if chain.epochs().get(epoch as usize + 1).is_some_and(|next| next.seq <= opened.row.seq));
            if is_overtaken || opened.verdict.problem().is_some() {
                let Some(sealed) = self.prepare(chain.id(), opened.row)? else { continue };
                opened = sealed.open();
            }
            if self.make_room(&opened)? {
                self.insert_row(chain, &mut opened)?;
                added.push(opened);
            }
        }
        let Some(newest) = added.last() else { return Ok(()) };
        self.reach(chain, newest.row.seq)?;
        for run in added.chunk_by(|one, next| one.row.seq + 1 == next.row.seq) {
            self.fill(chain.id(), run[0].row.seq..=run[run.len() - 1].row.seq)?;
            self.check_order(chain, run)?;
        }
        self.settle_checkpoints(chain.id())
    }

    /// Whether the row is to be written. Only an unreadable one gives way, and never to a worse one.
    fn make_room(&self, Opened { conversation, row, hash_after, verdict }: &Opened) -> Result<bool> {
        let Some(held) = self.held(*conversation, row.seq)? else { return Ok(true) };
        if held.author.is_some() && held.hash_after != *hash_after {
            return self.add_problem(*conversation, row.seq..=row.seq, ProblemKind::Replaced).map(|()| false);
        }
        if let Verdict::Message { header, body: Ok(None), .. } = verdict {
            self.erase(*conversation, header.account, header.id)?;
        }
        let is_better =
            verdict.problem().is_none() || (held.author.is_none() && !matches!(verdict, Verdict::Unverified(_)));
        if held.kind != Kind::Unreadable || !is_better {
            return Ok(false);
        }
        self.run("DELETE FROM messages WHERE at = ?", &[&held.at])?;
        self.run(
            "DELETE FROM problems WHERE conversation = ? AND seq = ? AND kind = ?",
            &[conversation, &row.seq, &held.problem],
        )?;
        Ok(true)
    }

    fn insert_row(&self, chain: &ConversationChain, opened: &mut Opened) -> Result<()> {
        let (conversation, seq) = (chain.id(), opened.row.seq);
        if let Verdict::Message { header, body, .. } = &mut opened.verdict {
            if self.is_replay(header, seq)? {
                *body = Err(ProblemKind::Replayed);
            } else {
                self.obey(header, body.as_ref().ok().and_then(Option::as_ref), &opened.row)?;
                let sql = "SELECT 1 FROM deletions WHERE conversation = ? AND author = ? AND id = ?";
                if header.deletes.is_none() && self.any(sql, &[&conversation, &header.account, &header.id])? {
                    *body = Ok(None);
                }
            }
        }
        let (row, problem) = (&opened.row, opened.verdict.problem());
        let (mut kind, mut is_listed, signer, id, epoch, checkpoint, mut content) = match &opened.verdict {
            Verdict::Link(position) => {
                let it = &chain.epochs()[*position as usize];
                let id = MessageId::from_bytes(it.id.short());
                (Kind::Link, !it.changes.is_empty(), Some((it.account, it.device)), id, None, it.checkpoint, None)
            }
            Verdict::Message { header, epoch, body } => {
                let kind = match body {
                    Ok(Some(Body { content: Some(Content::Vouch(_)), .. })) => Kind::Hidden,
                    Ok(Some(_)) if header.deletes.is_some() => Kind::Hidden,
                    Ok(Some(_)) => Kind::Content,
                    Ok(None) => Kind::Deleted,
                    Err(_) => Kind::Unreadable,
                };
                let is_listed = kind != Kind::Hidden && !header.silent() && problem != Some(ProblemKind::Replayed);
                let (signer, content) = (Some((header.account, header.device)), body.clone().ok().flatten());
                (kind, is_listed, signer, header.id, Some(*epoch), Some(header.checkpoint), content)
            }
            Verdict::Unverified(_) => {
                (Kind::Unreadable, true, None, MessageId::from_bytes(opened.hash_after.short()), None, None, None)
            }
        };
        let accepted_at = row.accepted_at.clamp(0, 1 << 52);
        // Even a hidden row puts a chat in the inbox, but for the link that opens a direct one.
        let sql =
            "UPDATE conversations SET active_at = ?2 WHERE id = ?1 AND (active_at IS NULL OR (?3 AND active_at < ?2))";
        if is_listed || seq > 1 {
            self.run(sql, &[&conversation, &accepted_at, &is_listed])?;
        }
        let sql = "SELECT 1 FROM marks WHERE conversation = ? AND seq = ? AND kind = ? AND id = ?";
        if self.any(sql, &[&conversation, &seq, &i32::from(MarkKind::Deleted), &id])? {
            (kind, is_listed, content) = (Kind::Hidden, false, None);
        }
        let (author, device) = signer.unzip();
        let can_be_unread = is_listed && kind == Kind::Content && author != Some(self.me.account);
        let body = row.body.clone().filter(|_| matches!(kind, Kind::Content | Kind::Unreadable) && signer.is_some());
        let at = self.free_slot(accepted_at)?;
        let place: [&dyn Argument; 6] = [&at, &conversation, &seq, &kind, &is_listed, &can_be_unread];
        let checkpoint = checkpoint.map(|checkpoint| checkpoint.seq);
        let facts: [&dyn Argument; 6] = [&author, &device, &id, &epoch, &checkpoint, &problem];
        let as_sent: [&dyn Argument; 7] =
            [&row.accepted_at, &row.hash_before, &opened.hash_after, &content, &row.is_link, &row.record, &body];
        let sql = "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.run(sql, &[&place[..], &facts, &as_sent].concat())?;
        if is_listed && kind == Kind::Content {
            self.run("INSERT INTO index_queue VALUES (?)", &[&at])?;
        }
        problem.map_or(Ok(()), |problem| self.add_problem(conversation, seq..=seq, problem))
    }

    fn free_slot(&self, accepted_at: Micros) -> Result<i64> {
        let mut first = accepted_at * SLOTS;
        loop {
            let sql = "SELECT at FROM messages WHERE at BETWEEN ? AND ? ORDER BY at DESC LIMIT 1";
            match self.one::<i64>(sql, &[&first, &(first + SLOTS - 1)])? {
                Some(last) if last == first + SLOTS - 1 => first += SLOTS,
                last => return Ok(last.map_or(first, |last| last + 1)),
            }
        }
    }

    /// Of two rows with one message, the earlier counts, whichever arrives first.
    fn is_replay(&self, header: &Header, seq: u64) -> Result<bool> {
        let sql = "SELECT at, seq FROM messages INDEXED BY messages_by_id
                   WHERE id = ? AND conversation = ? AND author = ? AND problem IS NOT 'replayed'";
        match self.one::<(i64, u64)>(sql, &[&header.id, &header.conversation, &header.account])? {
            Some((at, later)) if later > seq => {
                self.blank(at, Kind::Unreadable, Some(ProblemKind::Replayed))?;
                self.add_problem(header.conversation, later..=later, ProblemKind::Replayed).map(|()| false)
            }
            earlier => Ok(earlier.is_some()),
        }
    }

    /// Does what a message asks besides being shown.
    fn obey(&self, header: &Header, body: Option<&Body>, row: &Row) -> Result<()> {
        let Header { conversation, account, device, .. } = header;
        if let Some(target) = header.deletes {
            self.run(
                "INSERT OR IGNORE INTO deletions VALUES (?, ?, ?, ?)",
                &[conversation, account, &target.id, &row.record],
            )?;
            self.erase(*conversation, *account, target.id)?;
        }
        if let Some(Content::Vouch(vouch)) = body.and_then(|body| body.content.as_ref()) {
            let sql = "INSERT INTO vouches VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET through = MAX(through, excluded.through)";
            self.run(sql, &[conversation, account, &vouch.device, device, &vouch.through.min(row.seq)])?;
        }
        if *account != self.me.account {
            return Ok(());
        }
        if let Some(stamp) = body.and_then(|body| body.vault) {
            self.raise(state::STAMPED_VERSION, &stamp.version)?;
            self.raise(state::STAMPED_GENERATION, &stamp.generation)?;
        }
        self.leave_outbox(header.id, body)
    }

    /// Deletes for everyone.
    fn erase(&self, conversation: ConversationId, author: AccountId, id: MessageId) -> Result<()> {
        let sql = "SELECT at, seq FROM messages INDEXED BY messages_by_id
                   WHERE id = ? AND conversation = ? AND author = ? AND kind IN (?, ?) AND problem IS NOT 'replayed'";
        let found = self.one::<(i64, u64)>(sql, &[&id, &conversation, &author, &Kind::Content, &Kind::Unreadable])?;
        let Some((at, seq)) = found else { return Ok(()) };
        let sql = "DELETE FROM problems WHERE conversation = ? AND seq = ? AND kind = (SELECT problem FROM messages WHERE at = ?)";
        self.run(sql, &[&conversation, &seq, &at])?;
        self.blank(at, Kind::Deleted, None)
    }

    /// Takes a row's text out of the table, the index and the file.
    pub(super) fn blank(&self, at: i64, kind: Kind, problem: Option<ProblemKind>) -> Result<()> {
        self.unindex(at)?;
        self.erased.set(true);
        let stays_listed = kind != Kind::Hidden && problem != Some(ProblemKind::Replayed);
        let sql = "UPDATE messages SET kind = ?, problem = ?, is_listed = is_listed AND ?, can_be_unread = 0, content = NULL, body = NULL
                   WHERE at = ?";
        self.run(sql, &[&kind, &problem, &stays_listed, &at]).map(drop)
    }

    /// A link at `seq` ended the epoch before `position`, so rows of that epoch after it never counted.
    pub(crate) fn void_rows_after_link(&self, conversation: ConversationId, position: u32, seq: u64) -> Result<()> {
        let sql = "SELECT at, seq FROM messages WHERE conversation = ? AND seq >= ? AND epoch < ?";
        for (at, seq) in self.all::<(i64, u64)>(sql, &[&conversation, &seq, &position])? {
            self.blank(at, Kind::Unreadable, Some(ProblemKind::Misplaced))?;
            self.add_problem(conversation, seq..=seq, ProblemKind::Misplaced)?;
        }
        Ok(())
    }

    /// Tries the rows again that lacked a key.
    pub(crate) fn reopen_rows(&self, conversation: ConversationId) -> Result<()> {
        let sql = format!(
            "SELECT {} FROM messages WHERE conversation = ?1
             AND seq IN (SELECT seq FROM problems WHERE conversation = ?1 AND kind = ?2)",
            AsSent::COLUMNS
        );
        let mut opened = Vec::new();
        for AsSent { seq, accepted_at, hash_before, is_link, record, body } in
            self.all(&sql, &[&conversation, &ProblemKind::NoKey])?
        {
            let row = Row { seq, accepted_at, hash_before, is_link, record, body, deletion: None };
            opened.extend(self.prepare(conversation, row)?.map(|sealed| sealed.open()));
        }
        self.add_rows(&*self.known_conversation(conversation)?, opened)
    }
}
