//! Reading rows, and what people attach to them.

use async_trait::async_trait;
use heirloom_protocol::{
    ConversationId, Verified, limits,
    wire::{
        BatchResult, Mark, MarkKind, Page, Range, ReadMarker, RefusalCode, Report, Row, Signed,
    },
};
use tokio::sync::oneshot;

use super::{
    Sql, commit::Job, deletions::is_voided, log::Pointer, paging, rows::STRIDE, tail::Sees,
};
use crate::{
    failure::{Failure, Outcome, require},
    store::{
        AccountKey, Budget, Caller, ConversationKey, Messages,
        accept::Batch,
        engine::{Db, Mode, all, column, one, run, values},
    },
};

/// The newest clearing covers all that the earlier ones do, unless a rollback has moved it.
const CLEARINGS_PER_PAGE: usize = 8;

/// One stretch of rows that an account may read.
pub(super) struct Span {
    pub(super) account: AccountKey,
    pub(super) conversation: ConversationKey,
    pub(super) first: u64,
    pub(super) last: u64,
    pub(super) is_member: bool,
    /// In the whole conversation.
    pub(super) has_marks: bool,
}

/// The reader's latest span that starts at or before `seq`.
pub(super) async fn span(
    db: &mut Db,
    reader: Caller,
    conversation: ConversationId,
    seq: u64,
) -> Outcome<Span> {
    let sql = "SELECT c.key, s.first_seq, COALESCE(s.last_seq, c.last_seq), s.last_seq IS NULL,
            EXISTS (SELECT 1 FROM marks k WHERE k.account = s.account AND k.conversation = c.key)
        FROM conversations c CROSS JOIN spans s
        WHERE c.id = ? AND s.account = ? AND s.conversation = c.key AND s.first_seq <= ?
        ORDER BY s.first_seq DESC LIMIT 1";
    let row = one(db, sql, values![conversation, reader.key, seq])
        .await?
        .ok_or(RefusalCode::NotAMember)?;
    Ok(Span {
        account: reader.key,
        conversation: row.at(0)?,
        first: row.at(1)?,
        last: row.at(2)?,
        is_member: row.at(3)?,
        has_marks: row.at(4)?,
    })
}

/// The store's key of the conversation, if the caller may read the row at `seq`.
async fn readable(
    db: &mut Db,
    caller: Caller,
    conversation: ConversationId,
    seq: u64,
) -> Outcome<ConversationKey> {
    let span = span(db, caller, conversation, seq).await?;
    require(seq <= span.last, RefusalCode::NotFound)?;
    Ok(span.conversation)
}

async fn outranks_stored(
    db: &mut Db,
    conversation: ConversationKey,
    caller: Caller,
    marker: &ReadMarker,
) -> Outcome<bool> {
    let sql = "SELECT marker FROM markers WHERE conversation = ? AND account = ? FOR UPDATE";
    let stored = column::<Signed>(db, sql, values![conversation, caller.key])
        .await?
        .pop();
    Ok(stored
        .and_then(|signed| signed.reload::<ReadMarker>().ok())
        .is_none_or(|it| marker.rank() > it.rank()))
}

pub(super) async fn page(
    db: &mut Db,
    span: &Span,
    range: Range,
    budget: &mut Budget,
) -> Outcome<Page> {
    let mut page = Page {
        range: Range {
            lowest: range.lowest.max(span.first),
            ..range
        },
        ..Page::default()
    };
    let mut highest = range.highest.min(span.last);
    'reading: while highest >= page.range.lowest.max(1) {
        // Sequences have no gaps, so a range is also a count.
        let lowest = (highest + 1)
            .saturating_sub(budget.rows.clamp(1, STRIDE) as u64)
            .max(page.range.lowest);
        let found = paging::newest_first(db, span.conversation, lowest, highest).await?;
        highest = lowest.saturating_sub(1);
        if found.is_empty() {
            // The database is damaged, and what lies below is still served.
            let sql =
                "SELECT COALESCE(MAX(seq), 0) FROM messages WHERE conversation = ? AND seq < ?";
            highest = column(db, sql, values![span.conversation, lowest]).await?[0];
        }
        for row in found {
            budget.spend(&row);
            let seq = row.seq;
            page.rows.push(row);
            if budget.is_spent() {
                page.range.lowest = seq;
                break 'reading;
            }
        }
    }
    if !span.has_marks {
        return Ok(page);
    }
    let sql =
        "SELECT mark FROM marks WHERE account = ? AND conversation = ? AND seq BETWEEN ? AND ?";
    page.marks = column(
        db,
        sql,
        values![
            span.account,
            span.conversation,
            page.range.lowest,
            range.highest
        ],
    )
    .await?;
    // A clearing covers other rows than the one that it names, so it comes with every page.
    let sql = "SELECT mark FROM marks
        WHERE account = ? AND conversation = ? AND kind = ? ORDER BY seq DESC LIMIT ?";
    let values = values![
        span.account,
        span.conversation,
        i32::from(MarkKind::Cleared),
        CLEARINGS_PER_PAGE
    ];
    page.marks.extend(column::<Signed>(db, sql, values).await?);
    Ok(page)
}

/// A member may get everyone's marker, since what a former member read stays seen. A former member
/// gets only their own.
pub(super) async fn markers(db: &mut Db, span: &Span, of_everyone: bool) -> Outcome<Vec<Signed>> {
    if of_everyone && span.is_member {
        // Former members can be many, so they come last and within a limit.
        let sql = "SELECT r.account, marker FROM markers r
            LEFT JOIN members m ON m.conversation = r.conversation AND m.account = r.account
            WHERE r.conversation = ? ORDER BY m.account IS NULL, r.account LIMIT ?";
        let mut markers = Vec::new();
        for row in all(db, sql, values![span.conversation, 2 * limits::MEMBERS]).await? {
            if row.at::<AccountKey>(0)? == span.account {
                markers.push(row.at(1)?);
            } else {
                markers.extend(ReadMarker::public_form(row.at(1)?));
            }
        }
        return Ok(markers);
    }
    let sql = "SELECT marker FROM markers WHERE conversation = ? AND account = ?";
    column(db, sql, values![span.conversation, span.account]).await
}

#[async_trait]
impl Messages for Sql {
    async fn accept(&self, caller: Caller, batches: Vec<Batch>) -> Outcome<Vec<BatchResult>> {
        let (reply, result) = oneshot::channel();
        self.sends
            .send(Job {
                caller,
                batches,
                reply,
            })
            .await
            .map_err(Failure::broken)?;
        result.await.map_err(Failure::broken)?
    }

    async fn pages(
        &self,
        reader: Caller,
        ranges: &[Range],
        budget: &mut Budget,
    ) -> Outcome<Vec<Page>> {
        // No snapshot: a span only ever ends at a later row than the last one that it was seen to
        // have.
        let sees = Sees::MessagesOf(reader.key);
        let reading = self
            .core
            .spend(Mode::Read, sees, budget, |mut db, mut budget| async move {
                let mut pages = Vec::new();
                for range in ranges {
                    if budget.is_spent() {
                        break;
                    }
                    let span = span(&mut db, reader, range.conversation, range.highest).await?;
                    pages.push(page(&mut db, &span, *range, &mut budget).await?);
                }
                Ok((pages, budget))
            });
        reading.await
    }

    async fn put_marker(&self, caller: Caller, marker: &Verified<ReadMarker>) -> Outcome<()> {
        let putting = self.core.write(|mut write| async move {
            let (db, seq) = (&mut write.db, marker.through.seq);
            let conversation = readable(db, caller, marker.conversation, seq).await?;
            let wins_a_tie = marker.put_back.is_some()
                && outranks_stored(db, conversation, caller, marker).await?;
            let sql = "INSERT INTO markers (conversation, account, seq, marker)
                VALUES (?1, ?2, ?3, ?4) ON CONFLICT (conversation, account) DO UPDATE
                SET seq = excluded.seq, marker = excluded.marker
                WHERE excluded.seq + ?5 > markers.seq";
            if run(
                db,
                sql,
                values![conversation, caller.key, seq, marker.signed(), wins_a_tie],
            )
            .await?
                > 0
            {
                let sql = "SELECT account FROM members WHERE conversation = ? LIMIT ?";
                let mut told = column(
                    db,
                    sql,
                    values![conversation, limits::SMALL_GROUP_MEMBERS + 1],
                )
                .await?;
                if marker.is_private()
                    || told.len() > limits::SMALL_GROUP_MEMBERS
                    || !told.contains(&caller.key)
                {
                    told = vec![caller.key];
                }
                write
                    .fan_out
                    .tell(told, Pointer::marker(conversation, caller.key));
            }
            write.fan_out.await_earlier(conversation);
            write.commit_remembering().await
        });
        putting.await
    }

    async fn markers(&self, reader: Caller, conversation: ConversationId) -> Outcome<Vec<Signed>> {
        let reading = self.core.read(|mut db| async move {
            let span = span(&mut db, reader, conversation, limits::HIGHEST_NUMBER).await?;
            markers(&mut db, &span, true).await
        });
        reading.await
    }

    async fn put_mark(&self, caller: Caller, mark: &Verified<Mark>) -> Outcome<()> {
        let putting = self.core.write(|mut write| async move {
            let (seq, kind) = (mark.target.seq, mark.kind);
            let conversation = readable(&mut write.db, caller, mark.conversation, seq).await?;
            // A device that has yet to hear of an undeletion may be putting marks back.
            if is_voided(&mut write.db, caller.key, mark).await? {
                return Ok(());
            }
            let sql = "INSERT INTO marks (account, conversation, seq, kind, counter, mark)
                VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (account, conversation, seq, kind) DO UPDATE
                SET counter = excluded.counter, mark = excluded.mark
                WHERE excluded.counter > marks.counter";
            if run(
                &mut write.db,
                sql,
                values![
                    caller.key,
                    conversation,
                    seq,
                    kind,
                    mark.counter,
                    mark.signed()
                ],
            )
            .await?
                > 0
            {
                write
                    .fan_out
                    .log(caller.key, Pointer::mark(conversation, seq, kind));
            }
            write.commit_remembering().await
        });
        putting.await
    }

    async fn marks_after(&self, reader: Caller, after: &Mark) -> Outcome<Vec<Signed>> {
        let sql = "SELECT mark FROM marks
            WHERE account = ?
                AND (conversation, seq, kind) >
                (COALESCE((SELECT key FROM conversations WHERE id = ?), 0), ?, ?)
            ORDER BY conversation, seq, kind LIMIT ?";
        let values = values![
            reader.key,
            after.conversation,
            after.target.seq,
            after.kind,
            limits::ITEMS_PER_REQUEST
        ];
        self.core.list(sql, &values).await
    }

    async fn add_report(&self, caller: Caller, report: &Report, row: &Row) -> Outcome<()> {
        let adding = self.core.write(|mut write| async move {
            let conversation =
                readable(&mut write.db, caller, report.conversation, report.seq).await?;
            let (reason, key) = (report.reason.as_bytes(), &report.message_key);
            let sql = "INSERT INTO reports
                    (reporter, conversation, seq, reported_at, reason, message_key, row)
                VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (reporter, conversation, seq) DO UPDATE
                SET reported_at = excluded.reported_at, reason = excluded.reason";
            run(
                &mut write.db,
                sql,
                values![
                    caller.key,
                    conversation,
                    report.seq,
                    write.now,
                    reason,
                    key,
                    row
                ],
            )
            .await?;
            write.commit().await
        });
        adding.await
    }
}
