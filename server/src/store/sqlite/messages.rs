//! Reading rows, and what people attach to them.

use std::ops::ControlFlow;

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, ConversationId, limits,
    wire::{BatchResult, Mark, Page, Range, ReadMarker, RefusalCode, Report, Row, Signed},
};
use tokio::sync::oneshot;

use super::{
    Sqlite,
    commit::Job,
    log::Pointer,
    sql::{Columns, Db, column, each, one, row_columns, run, values},
};
use crate::{
    failure::{Failure, Outcome, require},
    store::{Budget, Caller, Messages, accept::Batch},
};

pub(super) const PAGE: &str = concat!(
    "SELECT ",
    row_columns!(),
    " FROM messages m WHERE m.conversation = ? AND m.seq BETWEEN ? AND ? ORDER BY m.seq DESC LIMIT ?"
);

/// A member gets every member's marker, and a former member only their own.
pub(super) const MARKERS: &str = "SELECT marker FROM markers r WHERE conversation = ?1 AND (account = ?2
    OR (SELECT COUNT(*) FROM members WHERE conversation = ?1 AND account IN (?2, r.account)) = 2)";

/// One stretch of rows that an account may read.
struct Span {
    account: i64,
    conversation: i64,
    first: u64,
    last: u64,
}

/// The reader's latest span that starts at or before `seq`.
async fn span(db: &mut Db, reader: AccountId, conversation: ConversationId, seq: u64) -> Outcome<Span> {
    let sql = "SELECT s.account, c.key, s.first_seq, COALESCE(s.last_seq, c.last_seq)
               FROM accounts a CROSS JOIN conversations c CROSS JOIN spans s
               WHERE a.id = ? AND c.id = ? AND s.account = a.key AND s.conversation = c.key AND s.first_seq <= ?
               ORDER BY s.first_seq DESC LIMIT 1";
    let row = one(db, sql, values![reader, conversation, seq]).await?.ok_or(RefusalCode::NotAMember)?;
    Ok(Span { account: row.at(0)?, conversation: row.at(1)?, first: row.at(2)?, last: row.at(3)? })
}

/// The store's key of the conversation, if the caller may read the row at `seq`.
async fn readable(db: &mut Db, caller: Caller, conversation: ConversationId, seq: u64) -> Outcome<i64> {
    let span = span(db, caller.account, conversation, seq).await?;
    require(seq <= span.last, RefusalCode::NotFound)?;
    Ok(span.conversation)
}

pub(super) async fn page(db: &mut Db, reader: AccountId, range: Range, budget: &mut Budget) -> Outcome<Page> {
    let span = span(db, reader, range.conversation, range.highest).await?;
    let mut page = Page { range: Range { lowest: range.lowest.max(span.first), ..range }, ..Page::default() };
    let values = values![span.conversation, page.range.lowest, range.highest.min(span.last), budget.rows.max(1)];
    each(db, PAGE, values, |row| {
        let row = row.message_row()?;
        budget.spend(&row);
        page.range.lowest = if budget.is_spent() { row.seq } else { page.range.lowest };
        page.rows.push(row);
        Ok(if budget.is_spent() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })
    .await?;
    let sql = "SELECT mark FROM marks WHERE account = ? AND conversation = ? AND seq BETWEEN ? AND ?";
    page.marks = column(db, sql, values![span.account, span.conversation, page.range.lowest, range.highest]).await?;
    Ok(page)
}

#[async_trait]
impl Messages for Sqlite {
    async fn accept(&self, caller: Caller, batches: Vec<Batch>) -> Outcome<Vec<BatchResult>> {
        let (reply, result) = oneshot::channel();
        self.sends.send(Job { caller, batches, reply }).await.map_err(Failure::broken)?;
        result.await.map_err(Failure::broken)?
    }

    async fn pages(&self, reader: AccountId, ranges: &[Range], budget: &mut Budget) -> Outcome<Vec<Page>> {
        let (db, mut pages) = (&mut *self.snapshot().await?, Vec::new());
        for range in ranges {
            if budget.is_spent() {
                break;
            }
            pages.push(page(db, reader, *range, budget).await?);
        }
        Ok(pages)
    }

    async fn put_marker(&self, caller: Caller, marker: &ReadMarker, signed: &Signed) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let conversation = readable(&mut write.db, caller, marker.conversation, marker.through.seq).await?;
        let sql = "INSERT INTO markers VALUES (?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET seq = excluded.seq, marker = excluded.marker WHERE excluded.seq > seq";
        if run(&mut write.db, sql, values![conversation, caller.key, marker.through.seq, signed]).await? == 0 {
            return Ok(());
        }
        let sql = "SELECT account FROM members WHERE conversation = ? LIMIT ?";
        let mut told = column(&mut write.db, sql, values![conversation, limits::SMALL_GROUP_MEMBERS + 1]).await?;
        if told.len() > limits::SMALL_GROUP_MEMBERS || !told.contains(&caller.key) {
            told = vec![caller.key];
        }
        told.into_iter().for_each(|account| write.fan_out.log(account, Pointer::marker(conversation, caller.key)));
        write.commit().await
    }

    async fn markers(&self, reader: AccountId, conversation: ConversationId) -> Outcome<Vec<Signed>> {
        let db = &mut *self.reader().await?;
        let span = span(db, reader, conversation, limits::HIGHEST_NUMBER).await?;
        column(db, MARKERS, values![span.conversation, span.account]).await
    }

    async fn put_mark(&self, caller: Caller, mark: &Mark, signed: &Signed) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let (seq, kind) = (mark.target.seq, mark.kind);
        let conversation = readable(&mut write.db, caller, mark.conversation, seq).await?;
        let sql = "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                   SET counter = excluded.counter, mark = excluded.mark WHERE excluded.counter > counter";
        if run(&mut write.db, sql, values![caller.key, conversation, seq, kind, mark.counter, signed]).await? > 0 {
            write.fan_out.log(caller.key, Pointer::mark(conversation, seq, kind));
        }
        write.commit().await
    }

    async fn add_report(&self, caller: Caller, report: &Report, row: &Row) -> Outcome<()> {
        let mut write = self.writer.begin().await?;
        let conversation = readable(&mut write.db, caller, report.conversation, report.seq).await?;
        let values =
            values![caller.key, conversation, report.seq, write.now, &*report.reason, &report.message_key, row];
        run(&mut write.db, "INSERT OR REPLACE INTO reports VALUES (?, ?, ?, ?, ?, ?, ?)", values).await?;
        write.commit().await
    }
}
