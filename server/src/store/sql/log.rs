//! Reading a person's log.

use async_trait::async_trait;
use heirloom_protocol::wire::{
    ConversationRow, Cursor, Done, Entry, GetInbox, Inbox, ReadMarker, RefusalCode, entry::What,
};

use super::{
    Sql, inbox,
    rows::{AFTER_ROW, STRIDE, message_row, row_columns},
    tail::Sees,
    trimming,
};
use crate::{
    failure::{Failure, Outcome},
    pending::lock,
    store::{
        AccountKey, Budget, Caller, ConversationKey, LogPage, Logs,
        engine::{Db, Found, Mode, all, column, values},
    },
};

/// A log entry as stored.
#[derive(Clone, Copy, prost::Message)]
pub(super) struct Pointer {
    #[prost(int64, tag = "1")]
    pub(super) kind: i64,
    #[prost(int64, tag = "2")]
    pub(super) conversation: i64,
    #[prost(uint64, tag = "3")]
    pub(super) seq: u64,
    #[prost(int64, tag = "4")]
    pub(super) detail: i64,
}

const MESSAGE: i64 = 0;
const LINK: i64 = 1;
const MARKER: i64 = 2;
const MARK: i64 = 3;
const ACCOUNT: i64 = 4;
const BOX: i64 = 5;
const TOMBSTONE: i64 = 6;
const MEMBER_DELETED: i64 = 7;
const NAME_RELEASED: i64 = 8;
/// A device that starts again from the inbox would miss the news of this kind and all after it, so
/// those entries outlast a trim.
pub(super) const FIRST_LASTING_KIND: i64 = BOX;

impl Pointer {
    pub(super) fn message(conversation: ConversationKey, seq: u64) -> Self {
        Self {
            kind: MESSAGE,
            conversation: conversation.stored(),
            seq,
            detail: 0,
        }
    }

    /// A reader of this entry needs the conversation's chain from `chain_from` on.
    pub(super) fn link(conversation: ConversationKey, seq: u64, chain_from: u32) -> Self {
        Self {
            kind: LINK,
            conversation: conversation.stored(),
            seq,
            detail: chain_from.into(),
        }
    }

    /// The message at `seq` was deleted.
    pub(super) fn tombstone(conversation: ConversationKey, seq: u64) -> Self {
        Self {
            kind: TOMBSTONE,
            conversation: conversation.stored(),
            seq,
            detail: 0,
        }
    }

    pub(super) fn member_deleted(conversation: ConversationKey) -> Self {
        Self {
            kind: MEMBER_DELETED,
            conversation: conversation.stored(),
            seq: 0,
            detail: 0,
        }
    }

    pub(super) fn name_released(account: AccountKey) -> Self {
        Self {
            kind: NAME_RELEASED,
            conversation: ConversationKey::NONE.stored(),
            seq: 0,
            detail: account.stored(),
        }
    }

    pub(super) fn marker(conversation: ConversationKey, reader: AccountKey) -> Self {
        Self {
            kind: MARKER,
            conversation: conversation.stored(),
            seq: 0,
            detail: reader.stored(),
        }
    }

    pub(super) fn mark(conversation: ConversationKey, seq: u64, kind: i32) -> Self {
        Self {
            kind: MARK,
            conversation: conversation.stored(),
            seq,
            detail: kind.into(),
        }
    }

    /// A reader of this entry needs the account's chain from `position` on.
    pub(super) fn account(position: u32) -> Self {
        Self {
            kind: ACCOUNT,
            conversation: ConversationKey::NONE.stored(),
            seq: 0,
            detail: position.into(),
        }
    }

    pub(super) fn conversation(&self) -> ConversationKey {
        ConversationKey::from_stored(self.conversation)
    }

    pub(super) fn is_row(&self) -> bool {
        self.kind <= LINK
    }

    pub(super) fn supplied_box(conversation: ConversationKey, position: u32) -> Self {
        Self {
            kind: BOX,
            conversation: conversation.stored(),
            seq: 0,
            detail: position.into(),
        }
    }
}

/// Selects the entries of a table, as `l`, with what they point at.
macro_rules! entries_of {
    ($table:literal) => {
        concat!(
            "SELECT ",
            row_columns!(),
            ", l.number, l.tag, l.kind, l.detail, c.id, COALESCE(r.marker, k.mark) FROM ",
            $table,
            " l LEFT JOIN conversations c ON c.key = l.conversation
             LEFT JOIN messages m ON l.kind IN (0, 1, 6) AND m.conversation = l.conversation
                 AND m.seq = l.seq
             LEFT JOIN markers r ON l.kind = 2 AND r.conversation = l.conversation
                 AND r.account = l.detail
             LEFT JOIN marks k ON l.kind = 3 AND k.account = l.account
                 AND k.conversation = l.conversation AND k.seq = l.seq AND k.kind = l.detail"
        )
    };
}

pub(super) const LOG: &str = concat!(
    entries_of!("log"),
    " WHERE l.account = ? AND l.number >= ? AND l.number < ? ORDER BY l.number"
);

const LASTING: &str = concat!(
    entries_of!("lasting_entries"),
    " WHERE l.account = ? AND l.number > ? ORDER BY l.number LIMIT ?"
);

pub(super) const HEADS: &str = "SELECT account, number FROM log_heads WHERE account {list}";

#[async_trait]
impl Logs for Sql {
    async fn log(&self, reader: Caller, after: Cursor, budget: &mut Budget) -> Outcome<LogPage> {
        self.core
            .spend(Mode::Read, Sees::OtherProcesses, budget, |db, budget| {
                // The tail is read first, so that a fold meanwhile moves nothing out of sight.
                let tail = lock(&self.core.tail).entries_of(reader.key, after.number, budget.rows);
                log(db, reader, after, tail, budget)
            })
            .await
    }

    async fn lasting_entries(
        &self,
        reader: Caller,
        after: u64,
        budget: &mut Budget,
    ) -> Outcome<LogPage> {
        self.core
            .spend(Mode::Read, Sees::NoMessages, budget, |db, budget| {
                lasting_entries(db, reader, after, budget)
            })
            .await
    }

    async fn trim_some_logs(&self) -> Outcome<bool> {
        trimming::trim_some(&self.core).await
    }

    async fn inbox(
        &self,
        reader: Caller,
        request: &GetInbox,
        budget: &mut Budget,
    ) -> Outcome<Inbox> {
        let sees = Sees::MessagesOf(reader.key);
        self.core
            .spend(Mode::Snapshot, sees, budget, |db, budget| {
                inbox::read(db, reader, request, budget)
            })
            .await
    }

    async fn log_heads(&self, accounts: &[AccountKey]) -> Outcome<Vec<(AccountKey, u64)>> {
        let accounts = accounts.iter().map(|key| values![*key]).collect();
        let heads = self.core.select_among(HEADS, accounts).await?;
        heads
            .iter()
            .map(|row| Ok((row.at(0)?, row.at(1)?)))
            .collect()
    }
}

async fn log(
    mut db: Db,
    reader: Caller,
    after: Cursor,
    tail: Vec<Entry>,
    mut budget: Budget,
) -> Outcome<(LogPage, Budget)> {
    let mut page = LogPage::default();
    // The cursor's own entry is read too, to compare its tag. Number 0 is before the first entry.
    let mut is_known = after.number == 0 || tail.first().is_some_and(|it| it.cursor == after);
    let mut next = after.number + u64::from(is_known);
    loop {
        let stride = STRIDE.min(budget.rows.saturating_add(1));
        let until = next.saturating_add(stride as u64);
        for row in all(&mut db, LOG, values![reader.key, next, until]).await? {
            let cursor = cursor_of(&row)?;
            // The log has no gaps, so the expected entry has been trimmed.
            if cursor.number != next || (!is_known && cursor != after) {
                break;
            }
            next += 1;
            if !is_known {
                is_known = true;
                continue;
            }
            add_entry(&mut db, row, reader, &mut page, &mut budget).await?;
            if budget.is_spent() {
                return Ok((page, budget));
            }
        }
        if next < until || !is_known {
            break;
        }
    }
    for entry in tail {
        if is_known && entry.cursor.number == next && !budget.is_spent() {
            next += 1;
            budget.spend(&entry);
            page.entries.push(entry);
        }
    }
    if next > after.number.max(1) {
        return Ok((page, budget));
    }
    let first = column::<u64>(&mut db, trimming::FIRST_NUMBER, values![reader.key]).await?;
    match first.first() {
        Some(first) if *first > next => Err(Failure::trimmed_cursor()),
        _ if is_known => Ok((page, budget)),
        _ => Err(RefusalCode::UnknownCursor.into()),
    }
}

async fn lasting_entries(
    mut db: Db,
    reader: Caller,
    mut after: u64,
    mut budget: Budget,
) -> Outcome<(LogPage, Budget)> {
    let mut page = LogPage::default();
    loop {
        let rows = all(&mut db, LASTING, values![reader.key, after, STRIDE]).await?;
        if rows.is_empty() {
            return Ok((page, budget));
        }
        for row in rows {
            after = cursor_of(&row)?.number;
            add_entry(&mut db, row, reader, &mut page, &mut budget).await?;
            if budget.is_spent() {
                return Ok((page, budget));
            }
        }
    }
}

fn cursor_of(row: &Found) -> Outcome<Cursor> {
    Ok(Cursor {
        number: row.at(AFTER_ROW)?,
        tag: row.at(AFTER_ROW + 1)?,
    })
}

async fn add_entry(
    db: &mut Db,
    row: Found,
    reader: Caller,
    page: &mut LogPage,
    budget: &mut Budget,
) -> Outcome<()> {
    let what = if row.at::<i64>(AFTER_ROW + 2)? == NAME_RELEASED {
        // These are too rare to be worth a join in every read of a log.
        let account: AccountKey = row.at(AFTER_ROW + 3)?;
        let ids = column(
            db,
            "SELECT id FROM accounts WHERE key = ?",
            values![account],
        );
        ids.await?.pop().map(What::NameReleased)
    } else {
        subject(&row, reader.key, page)?
    };
    let entry = Entry {
        cursor: cursor_of(&row)?,
        what,
    };
    budget.spend(&entry);
    page.entries.push(entry);
    Ok(())
}

/// What an entry points at, noting in `page` what its reader will need.
fn subject(row: &Found, reader: AccountKey, page: &mut LogPage) -> Outcome<Option<What>> {
    let (kind, detail, conversation) = (
        row.at(AFTER_ROW + 2)?,
        AFTER_ROW + 3,
        row.at(AFTER_ROW + 4)?,
    );
    if let (LINK | BOX, Some(conversation)) = (kind, conversation) {
        page.chains.push((conversation, row.at(detail)?));
    }
    Ok(match (kind, conversation) {
        (MESSAGE | LINK | TOMBSTONE, Some(conversation)) if row.at::<Option<u64>>(0)?.is_some() => {
            let tells_deletion = (kind == TOMBSTONE).then_some(true);
            Some(What::Row(ConversationRow {
                conversation,
                row: message_row(row)?,
                tells_deletion,
            }))
        }
        (MARKER, _) if row.at::<AccountKey>(detail)? == reader => {
            row.at::<Option<_>>(AFTER_ROW + 5)?.map(What::Marker)
        }
        // The entry points at the account's newest marker, which may be a private one by now.
        (MARKER, _) => row
            .at::<Option<_>>(AFTER_ROW + 5)?
            .and_then(ReadMarker::public_form)
            .map(What::Marker),
        (MARK, _) => row.at::<Option<_>>(AFTER_ROW + 5)?.map(What::Mark),
        (ACCOUNT, _) => {
            page.account_from.get_or_insert(row.at(detail)?);
            Some(What::AccountChanged(Done {}))
        }
        (BOX, conversation) => conversation.map(What::BoxSupplied),
        (MEMBER_DELETED, conversation) => conversation.map(What::MemberDeleted),
        _ => None,
    })
}
