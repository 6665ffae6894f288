//! Storing opened rows.

use std::collections::HashSet;

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, ConversationId, Hash, MessageId, Micros,
    conversation::ConversationChain,
    message,
    wire::{Body, Header, MarkKind, Row, Signed, body::Content},
};
use rusqlite::types::{ToSqlOutput, ValueRef};

use super::opening::{Opened, Verdict, open_all};
use crate::{
    ProblemKind, Result,
    heal::KEPT,
    store::{Argument, Column, Tx, row_struct, state},
};

/// How many rows can share one microsecond of acceptance before they spill into the next.
const SLOTS: i64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Content = 0,
    Link = 1,
    /// Deleted for everyone.
    Deleted = 2,
    Unreadable = 3,
    /// A deletion, a vouch, or a row that was deleted for this account: nothing to show.
    Hidden = 4,
}

impl Argument for Kind {
    fn value(&self) -> ToSqlOutput<'_> {
        (*self as i64).into()
    }
}

impl Column for Kind {
    fn read(value: ValueRef<'_>) -> Option<Self> {
        let kinds = [
            Self::Content,
            Self::Link,
            Self::Deleted,
            Self::Unreadable,
            Self::Hidden,
        ];
        kinds
            .into_iter()
            .find(|kind| Some(*kind as i64) == i64::read(value))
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

/// What one conversation's rows share while they are stored, so that most take three statements and
/// not ten.
#[derive(Default)]
struct Storing {
    has_deletions: bool,
    has_marks: bool,
    has_outbox: bool,
    /// The time of the first row that puts the chat in the inbox, and of the newest listed one.
    first_active: Option<Micros>,
    last_listed: Option<Micros>,
    has_displaced: bool,
    /// The highest vault version and generation that the account's own messages state.
    stamped: Option<(u64, u32)>,
}

/// When the server first took a row that it then lost. Rows that format 1 put back do not say, and
/// stay where they are.
fn first_accepted_at(
    chain: &ConversationChain,
    Opened { row, verdict, .. }: &Opened,
) -> Option<Micros> {
    let stated = match verdict {
        Verdict::Link(position) => {
            let lost = chain.epochs()[*position as usize].lost.as_ref()?;
            let link = row
                .record
                .unverified::<heirloom_protocol::wire::ConversationLink>()
                .ok()?;
            link.is_backdated().then_some(lost.created_at)?
        }
        Verdict::Message { .. } => message::unverified_carrier(&row.record)?.first_accepted_at?,
        Verdict::Unverified(_) => return None,
    };
    Some(stated.min(row.accepted_at).clamp(0, 1 << 52))
}

impl Tx<'_> {
    /// Those of these rows whose place is taken. Neighbours are looked up together.
    pub(super) fn taken_places(
        &self,
        places: &[(ConversationId, u64)],
    ) -> Result<HashSet<(ConversationId, u64)>> {
        let mut taken = HashSet::new();
        for run in places.chunk_by(|one, next| one.0 == next.0 && one.1.abs_diff(next.1) == 1) {
            let (id, seqs) = (run[0].0, run.iter().map(|place| place.1));
            let sql = "SELECT seq FROM messages WHERE conversation = ? AND seq BETWEEN ? AND ?";
            taken.extend(
                self.all(sql, &[&id, &seqs.clone().min(), &seqs.max()])?
                    .into_iter()
                    .map(|seq| (id, seq)),
            );
        }
        Ok(taken)
    }

    fn held(&self, conversation: ConversationId, seq: u64) -> Result<Option<Held>> {
        let sql = "SELECT at, kind, hash_after, author, problem FROM messages WHERE conversation = ? AND seq = ?";
        self.one(sql, &[&conversation, &seq])
    }

    /// Whether the device has this very row, and can learn nothing more from it.
    pub(super) fn holds(&self, conversation: ConversationId, row: &Row) -> Result<bool> {
        let is_news = |held: &Held| {
            held.kind == Kind::Unreadable || (held.kind == Kind::Content && row.deletion.is_some())
        };
        Ok(self
            .held(conversation, row.seq)?
            .is_some_and(|held| held.hash_after == row.hash_after() && !is_news(&held)))
    }

    pub(super) fn add_rows(&self, chain: &ConversationChain, mut rows: Vec<Opened>) -> Result<()> {
        rows.sort_by_key(|opened| opened.row.seq);
        let (id, mut added) = (chain.id(), Vec::with_capacity(rows.len()));
        let mut taken = self.taken_places(&Vec::from_iter(
            rows.iter().map(|opened| (id, opened.row.seq)),
        ))?;
        let mut storing = Storing {
            has_deletions: self.any("SELECT 1 FROM deletions WHERE conversation = ?", &[&id])?,
            has_marks: self.any("SELECT 1 FROM marks WHERE conversation = ?", &[&id])?,
            has_outbox: self.any("SELECT 1 FROM outbox", &[])?,
            ..Storing::default()
        };
        for mut opened in rows {
            // A chain or a key may have arrived since it was judged.
            let is_overtaken = matches!(opened.verdict, Verdict::Message { epoch, .. }
                if chain.epochs().get(epoch as usize + 1).is_some_and(|next| next.seq <= opened.row.seq));
            if is_overtaken || opened.verdict.problem().is_some() {
                let Some(sealed) = self.prepare(chain.id(), opened.row)? else {
                    continue;
                };
                opened = open_all(vec![sealed]).remove(0);
            }
            if taken.insert((id, opened.row.seq)) || self.make_room(&opened)? {
                self.insert_row(chain, &mut opened, &mut storing)?;
                added.push(opened);
            }
        }
        let Some(newest) = added.last() else {
            return Ok(());
        };
        let sql = "UPDATE conversations SET active_at = MAX(COALESCE(active_at, ?3, ?2), COALESCE(?3, 0)) WHERE id = ?1";
        if storing.first_active.is_some() {
            self.run(sql, &[&id, &storing.first_active, &storing.last_listed])?;
        }
        if storing.has_displaced {
            // A row that is not listed may have dated the chat at the rollback.
            let sql = "UPDATE conversations SET active_at = COALESCE(?, active_at) WHERE id = ?";
            self.run(sql, &[&self.last_listed_at(id)?, &id])?;
        }
        if let Some((version, generation)) = storing.stamped {
            self.raise(state::STAMPED_VERSION, &version)?;
            self.raise(state::STAMPED_GENERATION, &generation)?;
        }
        self.reach(chain, newest.row.seq)?;
        for run in added.chunk_by(|one, next| one.row.seq + 1 == next.row.seq) {
            self.fill(chain.id(), run[0].row.seq..=run[run.len() - 1].row.seq)?;
            self.check_order(chain, run)?;
        }
        self.settle_checkpoints(chain.id())
    }

    /// Whether the row is to be written. Only an unreadable one gives way, and never to a worse
    /// one.
    fn make_room(
        &self,
        Opened {
            conversation,
            row,
            hash_after,
            verdict,
        }: &Opened,
    ) -> Result<bool> {
        let Some(held) = self.held(*conversation, row.seq)? else {
            return Ok(true);
        };
        if held.author.is_some() && held.hash_after != *hash_after {
            return self
                .add_problem(*conversation, row.seq..=row.seq, ProblemKind::Replaced)
                .map(|()| false);
        }
        if let (Verdict::Message { body: Ok(None), .. }, Some(deletion)) = (verdict, &row.deletion)
        {
            self.apply_deletion(deletion)?;
        }
        let is_better = verdict.problem().is_none()
            || (held.author.is_none() && !matches!(verdict, Verdict::Unverified(_)));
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

    fn insert_row(
        &self,
        chain: &ConversationChain,
        opened: &mut Opened,
        storing: &mut Storing,
    ) -> Result<()> {
        let (conversation, seq) = (chain.id(), opened.row.seq);
        let (is_put_back, mut is_for_others) = (opened.row.record.endorsement.is_some(), false);
        if let Verdict::Message { header, body, .. } = &mut opened.verdict {
            // A lost message may get its new row after this account has joined.
            is_for_others = is_put_back && !chain.is_member_of(self.me.account, header.epoch);
            if is_for_others {
                *body = Ok(None);
            }
            let tombstone = opened
                .row
                .deletion
                .as_ref()
                .filter(|_| *body == Ok(None) && opened.row.body.is_none());
            let is_too_late =
                tombstone.map_or(Ok(false), |deletion| self.is_too_late_to_delete(deletion))?;
            if self.is_replay(header, seq, body.is_ok() && !is_too_late)? {
                *body = Err(ProblemKind::Replayed);
            } else {
                self.obey(
                    header,
                    body.as_ref().ok().and_then(Option::as_ref),
                    &opened.row,
                    storing,
                )?;
                if let Some(deletion) = tombstone {
                    self.apply_deletion(deletion)?;
                }
                let sql =
                    "SELECT 1 FROM deletions WHERE conversation = ? AND author = ? AND id = ?";
                if storing.has_deletions
                    && header.deletes.is_none()
                    && self.any(sql, &[&conversation, &header.account, &header.id])?
                {
                    *body = Ok(None);
                }
            }
        }
        let (row, problem) = (&opened.row, opened.verdict.problem());
        let (mut kind, mut is_listed, signer, id, epoch, checkpoint, mut content) =
            match &opened.verdict {
                Verdict::Link(position) => {
                    let it = &chain.epochs()[*position as usize];
                    let id = MessageId::from_bytes(it.id.short());
                    (
                        Kind::Link,
                        !it.changes.is_empty(),
                        Some((it.account, it.device)),
                        id,
                        None,
                        it.checkpoint,
                        None,
                    )
                }
                Verdict::Message {
                    header,
                    epoch,
                    body,
                } => {
                    let kind = match body {
                        _ if is_for_others => Kind::Hidden,
                        Ok(Some(Body {
                            content: Some(Content::Vouch(_)),
                            ..
                        })) => Kind::Hidden,
                        Ok(Some(_)) if header.deletes.is_some() => Kind::Hidden,
                        Ok(Some(_)) => Kind::Content,
                        Ok(None) => Kind::Deleted,
                        Err(_) => Kind::Unreadable,
                    };
                    let is_listed = kind != Kind::Hidden
                        && !header.silent()
                        && problem != Some(ProblemKind::Replayed);
                    let (signer, content) = (
                        Some((header.account, header.device)),
                        body.clone().ok().flatten(),
                    );
                    (
                        kind,
                        is_listed,
                        signer,
                        header.id,
                        Some(*epoch),
                        (!is_put_back).then_some(header.checkpoint),
                        content,
                    )
                }
                Verdict::Unverified(_) => (
                    Kind::Unreadable,
                    true,
                    None,
                    MessageId::from_bytes(opened.hash_after.short()),
                    None,
                    None,
                    None,
                ),
            };
        let first_at = first_accepted_at(chain, opened);
        storing.has_displaced |= first_at.is_some();
        let accepted_at = first_at.unwrap_or(row.accepted_at).clamp(0, 1 << 52);
        // Even a hidden row puts a chat in the inbox, but for the link that opens a direct one.
        storing.first_active = storing
            .first_active
            .or((is_listed || seq > 1).then_some(accepted_at));
        storing.last_listed = storing.last_listed.max(is_listed.then_some(accepted_at));
        let sql = "SELECT 1 FROM marks WHERE conversation = ? AND seq = ? AND kind = ? AND id = ?";
        if storing.has_marks
            && self.any(
                sql,
                &[&conversation, &seq, &i32::from(MarkKind::Deleted), &id],
            )?
        {
            (kind, is_listed, content) = (Kind::Hidden, false, None);
        }
        let (author, device) = signer.unzip();
        let can_be_unread = is_listed && kind == Kind::Content && author != Some(self.me.account);
        // A deletion has no text, and keeps its body so that it can be put back.
        let is_deletion =
            matches!(&opened.verdict, Verdict::Message { header, .. } if header.deletes.is_some());
        let keeps_body =
            is_deletion || (matches!(kind, Kind::Content | Kind::Unreadable) && signer.is_some());
        let body = row.body.clone().filter(|_| keeps_body);
        let place: [&dyn Argument; 5] = [&conversation, &seq, &kind, &is_listed, &can_be_unread];
        let checkpoint = checkpoint.map(|checkpoint| checkpoint.seq);
        let facts: [&dyn Argument; 6] = [&author, &device, &id, &epoch, &checkpoint, &problem];
        let as_sent: [&dyn Argument; 8] = [
            &first_at,
            &row.accepted_at,
            &row.hash_before,
            &opened.hash_after,
            &content,
            &row.is_link,
            &row.record,
            &body,
        ];
        let sql = "INSERT INTO messages (
                at, conversation, seq, kind, is_listed, can_be_unread, author, device, id, epoch_position, checkpoint,
                problem, first_at, accepted_at, hash_before, hash_after, content, is_link, record, body
            ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (at) DO NOTHING";
        // Each conversation tries a slot of its own first, which is nearly always free.
        let mut at = accepted_at * SLOTS + i64::from(conversation.as_ref()[0]);
        while self.run(
            sql,
            &[&[&at as &dyn Argument][..], &place, &facts, &as_sent].concat(),
        )? == 0
        {
            at = self.free_slot(accepted_at)?;
        }
        if is_listed && kind == Kind::Content {
            self.run("INSERT INTO index_queue VALUES (?)", &[&at])?;
        }
        problem.map_or(Ok(()), |problem| {
            self.add_problem(conversation, seq..=seq, problem)
        })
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
    /// A row that was only kept is no replay: it makes way, unless the new one is the worse.
    fn is_replay(&self, header: &Header, seq: u64, is_readable: bool) -> Result<bool> {
        let sql = "SELECT at, seq, kind FROM messages INDEXED BY messages_by_id
                   WHERE id = ? AND conversation = ? AND author = ? AND problem IS NOT 'replayed'";
        let rows = self
            .all::<(i64, u64, Kind)>(sql, &[&header.id, &header.conversation, &header.account])?;
        match rows.into_iter().min_by_key(|row| row.1) {
            Some((at, kept, kind)) if kept >= KEPT && seq < KEPT => {
                if is_readable || kind == Kind::Unreadable {
                    self.reclaim(header.conversation, (at, kept), seq)?;
                }
                Ok(false)
            }
            Some((at, later, _)) if later > seq => {
                self.blank(at, Kind::Unreadable, Some(ProblemKind::Replayed))?;
                self.add_problem(header.conversation, later..=later, ProblemKind::Replayed)
                    .map(|()| false)
            }
            earlier => Ok(earlier.is_some()),
        }
    }

    /// Does what a message asks besides being shown.
    fn obey(
        &self,
        header: &Header,
        body: Option<&Body>,
        row: &Row,
        storing: &mut Storing,
    ) -> Result<()> {
        let Header {
            conversation,
            account,
            device,
            ..
        } = header;
        if header.deletes.is_some() {
            storing.has_deletions = true;
            self.apply_deletion(&row.record)?;
        }
        // A vouch that was put back is for sequences that are other rows' by now.
        if let Some(Content::Vouch(vouch)) = body.and_then(|body| body.content.as_ref())
            && row.record.endorsement.is_none()
        {
            let sql = "INSERT INTO vouches VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET through = MAX(through, excluded.through)";
            self.run(
                sql,
                &[
                    conversation,
                    account,
                    &vouch.device,
                    device,
                    &vouch.through.min(row.seq),
                ],
            )?;
        }
        if *account != self.me.account {
            return Ok(());
        }
        if let Some(stamp) = body
            .and_then(|body| body.vault)
            .filter(|_| row.record.endorsement.is_none())
        {
            let (version, generation) = storing.stamped.unwrap_or_default();
            storing.stamped = Some((version.max(stamp.version), generation.max(stamp.generation)));
        }
        if storing.has_outbox {
            self.leave_outbox((header.id, *conversation), body)
        } else {
            Ok(())
        }
    }

    /// Tries the rows again that lacked a key.
    pub(crate) fn reopen_rows(&self, conversation: ConversationId) -> Result<()> {
        let sql = format!(
            "SELECT {} FROM messages WHERE conversation = ?1
             AND seq IN (SELECT seq FROM problems WHERE conversation = ?1 AND kind = ?2)",
            AsSent::COLUMNS
        );
        let mut sealed = Vec::new();
        for AsSent {
            seq,
            accepted_at,
            hash_before,
            is_link,
            record,
            body,
        } in self.all(&sql, &[&conversation, &ProblemKind::NoKey])?
        {
            let row = Row {
                seq,
                accepted_at,
                hash_before,
                is_link,
                record,
                body,
                deletion: None,
            };
            sealed.extend(self.prepare(conversation, row)?);
        }
        self.add_rows(&*self.known_conversation(conversation)?, open_all(sealed))
    }
}
