//! Reading a person's log and inbox.

use std::ops::ControlFlow;

use async_trait::async_trait;
use heirloom_protocol::{
    AccountId, limits,
    wire::{ConversationRow, Cursor, Done, Entry, GetInbox, Inbox, InboxEntry, Range, RefusalCode, entry::What},
};
use sqlx::sqlite::SqliteRow;

use super::{
    Sqlite, messages,
    sql::{AFTER_ROW, Columns, all, column, each, one, row_columns, values},
};
use crate::{
    failure::{Outcome, require},
    store::{Budget, LogPage, Logs},
};

/// A log entry as stored.
pub(super) struct Pointer {
    pub(super) kind: i64,
    pub(super) conversation: i64,
    pub(super) seq: u64,
    pub(super) detail: i64,
}

const MESSAGE: i64 = 0;
const LINK: i64 = 1;
const MARKER: i64 = 2;
const MARK: i64 = 3;
const ACCOUNT: i64 = 4;
const BOX: i64 = 5;

impl Pointer {
    pub(super) fn message(conversation: i64, seq: u64) -> Self {
        Self { kind: MESSAGE, conversation, seq, detail: 0 }
    }

    /// A reader of this entry needs the conversation's chain from `chain_from` on.
    pub(super) fn link(conversation: i64, seq: u64, chain_from: u32) -> Self {
        Self { kind: LINK, conversation, seq, detail: chain_from.into() }
    }

    pub(super) fn marker(conversation: i64, reader: i64) -> Self {
        Self { kind: MARKER, conversation, seq: 0, detail: reader }
    }

    pub(super) fn mark(conversation: i64, seq: u64, kind: i32) -> Self {
        Self { kind: MARK, conversation, seq, detail: kind.into() }
    }

    /// `position` is that of the account's newest link.
    pub(super) fn account(position: u32) -> Self {
        Self { kind: ACCOUNT, conversation: 0, seq: 0, detail: position.into() }
    }

    pub(super) fn supplied_box(conversation: i64, position: u32) -> Self {
        Self { kind: BOX, conversation, seq: 0, detail: position.into() }
    }
}

pub(super) const LOG: &str = concat!(
    "SELECT ",
    row_columns!(),
    ", l.number, l.tag, l.kind, l.detail, c.id, COALESCE(r.marker, k.mark) FROM log l
     LEFT JOIN conversations c ON c.key = l.conversation
     LEFT JOIN messages m ON l.kind <= 1 AND m.conversation = l.conversation AND m.seq = l.seq
     LEFT JOIN markers r ON l.kind = 2 AND r.conversation = l.conversation AND r.account = l.detail
     LEFT JOIN marks k
         ON l.kind = 3 AND k.account = l.account AND k.conversation = l.conversation AND k.seq = l.seq AND k.kind = l.detail
     WHERE l.account = (SELECT key FROM accounts WHERE id = ?) AND l.number >= ? ORDER BY l.number LIMIT ?"
);

pub(super) const INBOX: &str = "SELECT c.id, c.key, i.account, i.last_seq, i.preview, c.member_count
    FROM inbox i CROSS JOIN conversations c ON c.key = i.conversation
    WHERE i.account = (SELECT key FROM accounts WHERE id = ?)
    AND i.conversation > COALESCE((SELECT key FROM conversations WHERE id = ?), 0) ORDER BY i.conversation LIMIT ?";

#[async_trait]
impl Logs for Sqlite {
    async fn log(&self, account: AccountId, after: Cursor, budget: &mut Budget) -> Outcome<LogPage> {
        let (mut page, mut is_known) = (LogPage::default(), after.number == 0);
        let values = values![account, after.number, budget.rows.saturating_add(1)];
        each(&mut *self.reader().await?, LOG, values, |row| {
            let cursor = Cursor { number: row.at(AFTER_ROW)?, tag: row.at(AFTER_ROW + 1)? };
            if !is_known {
                require(cursor == after, RefusalCode::UnknownCursor)?;
                is_known = true;
                return Ok(ControlFlow::Continue(()));
            }
            let entry = Entry { cursor, what: subject(&row, &mut page)? };
            budget.spend(&entry);
            page.entries.push(entry);
            Ok(if budget.is_spent() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })
        .await?;
        require(is_known, RefusalCode::UnknownCursor)?;
        Ok(page)
    }

    async fn inbox(&self, account: AccountId, request: &GetInbox, budget: &mut Budget) -> Outcome<Inbox> {
        let db = &mut *self.snapshot().await?;
        let sql = "SELECT number, tag FROM log WHERE account = (SELECT key FROM accounts WHERE id = ?)
                   ORDER BY number DESC LIMIT 1";
        let mut inbox = Inbox::default();
        if let Some(row) = one(db, sql, values![account]).await? {
            inbox.cursor = Cursor { number: row.at(0)?, tag: row.at(1)? };
        }
        let rows = all(db, INBOX, values![account, request.after, limits::ITEMS_PER_REQUEST + 1]).await?;
        for row in &rows {
            if budget.is_spent() || inbox.entries.len() == limits::ITEMS_PER_REQUEST {
                inbox.more = true;
                break;
            }
            let (conversation, key, reader, last_seq): (_, i64, i64, u64) =
                (row.at(0)?, row.at(1)?, row.at(2)?, row.at(3)?);
            let markers = if row.at::<usize>(5)? <= limits::SMALL_GROUP_MEMBERS {
                column(db, messages::MARKERS, values![key, reader]).await?
            } else {
                column(db, "SELECT marker FROM markers WHERE conversation = ? AND account = ?", values![key, reader])
                    .await?
            };
            let mut entry = InboxEntry { conversation, last_seq, preview: row.at(4)?, newest: None, markers };
            budget.spend(&entry);
            if request.newest > 0 {
                let lowest = last_seq.saturating_sub(request.newest.into()) + 1;
                let range = Range { conversation, lowest, highest: last_seq };
                entry.newest = Some(messages::page(db, account, range, budget).await?);
            }
            inbox.entries.push(entry);
        }
        Ok(inbox)
    }
}

/// What an entry points at, noting in `page` what its reader will need.
fn subject(row: &SqliteRow, page: &mut LogPage) -> Outcome<Option<What>> {
    let (kind, detail, conversation) = (row.at(AFTER_ROW + 2)?, AFTER_ROW + 3, row.at(AFTER_ROW + 4)?);
    if let (LINK | BOX, Some(conversation)) = (kind, conversation) {
        page.chains.push((conversation, row.at(detail)?));
    }
    Ok(match (kind, conversation) {
        (MESSAGE | LINK, Some(conversation)) if row.at::<Option<u64>>(0)?.is_some() => {
            Some(What::Row(ConversationRow { conversation, row: row.message_row()? }))
        }
        (MARKER, _) => row.at::<Option<_>>(AFTER_ROW + 5)?.map(What::Marker),
        (MARK, _) => row.at::<Option<_>>(AFTER_ROW + 5)?.map(What::Mark),
        (ACCOUNT, _) => {
            page.account_from.get_or_insert(row.at(detail)?);
            Some(What::AccountChanged(Done {}))
        }
        (BOX, conversation) => conversation.map(What::BoxSupplied),
        _ => None,
    })
}
