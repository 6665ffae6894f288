//! Reading a person's log and inbox.

use async_trait::async_trait;
use heirloom_protocol::{
    limits,
    wire::{
        ConversationRow, Cursor, Done, Entry, GetInbox, Inbox, InboxEntry, Range, ReadMarker,
        RefusalCode, entry::What,
    },
};

use super::{
    Sql,
    fan_out::PREVIEW_BYTES,
    messages,
    rows::{AFTER_ROW, STRIDE, message_row, row_columns},
    trimming,
};
use crate::{
    failure::{Failure, Outcome},
    store::{
        AccountKey, Budget, Caller, ConversationKey, LogPage, Logs,
        engine::{Db, Found, Mode, all, column, one, values},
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

/// Its row is the preview, of an inbox that has no copy and shows one.
pub(super) const INBOX: &str = concat!(
    "SELECT ",
    row_columns!(),
    ", c.id, i.last_seq, i.preview, c.member_count, c.key, s.first_seq, s.last_seq IS NULL,
         EXISTS
         (SELECT 1 FROM marks k WHERE k.account = i.account AND k.conversation = i.conversation)
     FROM inbox i JOIN conversations c ON c.key = i.conversation
     JOIN spans s ON s.account = i.account AND s.conversation = i.conversation
         AND s.first_seq <= i.last_seq AND i.last_seq <= COALESCE(s.last_seq, i.last_seq)
     LEFT JOIN messages m ON m.conversation = i.conversation AND length(m.body) <= ?4
         AND m.seq = CASE WHEN i.preview IS NULL AND c.member_count <= ?5 THEN i.preview_seq END
     WHERE i.account = ?1 AND i.conversation > ?2 ORDER BY i.conversation LIMIT ?3"
);

#[async_trait]
impl Logs for Sql {
    async fn log(&self, reader: Caller, after: Cursor, budget: &mut Budget) -> Outcome<LogPage> {
        self.core
            .spend(Mode::Read, budget, |db, budget| {
                log(db, reader, after, budget)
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
            .spend(Mode::Read, budget, |db, budget| {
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
        self.core
            .spend(Mode::Snapshot, budget, |db, budget| {
                inbox(db, reader, request, budget)
            })
            .await
    }

    async fn log_heads(&self, accounts: &[AccountKey]) -> Outcome<Vec<(AccountKey, u64)>> {
        let accounts = accounts.iter().map(|key| values![*key]).collect();
        let heads = self
            .core
            .select_among(
                "SELECT account, number FROM log_heads WHERE account {list}",
                accounts,
            )
            .await?;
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
    mut budget: Budget,
) -> Outcome<(LogPage, Budget)> {
    let mut page = LogPage::default();
    // The cursor's own entry is read too, to compare its tag. Number 0 is before the first entry.
    let mut is_known = after.number == 0;
    let mut next = after.number.max(1);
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

async fn inbox(
    mut db: Db,
    reader: Caller,
    request: &GetInbox,
    mut budget: Budget,
) -> Outcome<(Inbox, Budget)> {
    let (db, mut inbox) = (&mut db, Inbox::default());
    let sql = "SELECT number, tag FROM log WHERE account = ? ORDER BY number DESC LIMIT 1";
    if let Some(row) = one(db, sql, values![reader.key]).await? {
        inbox.cursor = Cursor {
            number: row.at(0)?,
            tag: row.at(1)?,
        };
    }
    let mut after = ConversationKey::NONE;
    if let Some(id) = request.after {
        after = column::<ConversationKey>(
            db,
            "SELECT key FROM conversations WHERE id = ?",
            values![id],
        )
        .await?
        .pop()
        .unwrap_or(ConversationKey::NONE);
    }
    let values = values![
        reader.key,
        after,
        limits::ITEMS_PER_REQUEST + 1,
        PREVIEW_BYTES,
        limits::SMALL_GROUP_MEMBERS
    ];
    for row in all(db, INBOX, values).await? {
        if budget.is_spent() || inbox.entries.len() == limits::ITEMS_PER_REQUEST {
            inbox.more = true;
            break;
        }
        let (conversation, last_seq): (_, u64) = (row.at(AFTER_ROW)?, row.at(AFTER_ROW + 1)?);
        let (key, first, is_member) = (
            row.at(AFTER_ROW + 4)?,
            row.at(AFTER_ROW + 5)?,
            row.at(AFTER_ROW + 6)?,
        );
        let (account, has_marks) = (reader.key, row.at(AFTER_ROW + 7)?);
        let span = messages::Span {
            account,
            conversation: key,
            first,
            last: last_seq,
            is_member,
            has_marks,
        };
        let markers = messages::markers(
            db,
            &span,
            row.at::<usize>(AFTER_ROW + 3)? <= limits::SMALL_GROUP_MEMBERS,
        )
        .await?;
        let preview = if row.at::<Option<u64>>(0)?.is_some() {
            Some(message_row(&row)?)
        } else {
            row.at(AFTER_ROW + 2)?
        };
        let mut entry = InboxEntry {
            conversation,
            last_seq,
            preview,
            newest: None,
            markers,
        };
        budget.spend(&entry);
        if request.newest > 0 {
            let lowest = last_seq.saturating_sub(request.newest.into()) + 1;
            let range = Range {
                conversation,
                lowest,
                highest: last_seq,
            };
            entry.newest = Some(messages::page(db, &span, range, &mut budget).await?);
        }
        inbox.entries.push(entry);
    }
    Ok((inbox, budget))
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
