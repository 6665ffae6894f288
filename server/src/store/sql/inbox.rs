//! Reading a person's inbox.

use heirloom_protocol::{
    limits,
    wire::{Cursor, GetInbox, Inbox, InboxEntry, Range},
};

use super::{
    fan_out::PREVIEW_BYTES,
    messages::{self, Span},
    rows::{AFTER_ROW, message_row, row_columns},
};
use crate::{
    failure::Outcome,
    store::{
        Budget, Caller, ConversationKey,
        engine::{Db, Found, all, column, one, values},
    },
};

/// Selects an account's entries from `$inbox`, which is called `i`. Each one's row is the preview,
/// of an inbox that has no copy and shows one.
macro_rules! entries_of {
    ($inbox:literal) => {
        concat!(
            "SELECT ",
            row_columns!(),
            ", c.id, i.last_seq, i.preview, c.member_count, c.key, s.first_seq, s.last_seq IS NULL,
                 EXISTS (SELECT 1 FROM marks k
                     WHERE k.account = i.account AND k.conversation = i.conversation)
             FROM ",
            $inbox,
            " i JOIN conversations c ON c.key = i.conversation
             JOIN spans s ON s.account = i.account AND s.conversation = i.conversation
                 AND s.first_seq <= i.last_seq AND i.last_seq <= COALESCE(s.last_seq, i.last_seq)
             LEFT JOIN messages m ON m.conversation = i.conversation AND length(m.body) <= ?4
                 AND m.seq =
                     CASE WHEN i.preview IS NULL AND c.member_count <= ?5 THEN i.preview_seq END
             WHERE i.account = ?1 AND i.conversation > ?2"
        )
    };
}

pub(super) const IN_ORDER: &str =
    concat!(entries_of!("inbox"), " ORDER BY i.conversation LIMIT ?3");

/// It goes by the newest row that is not silent, since removing a device writes to every chat.
const MOST_RECENT: &str = entries_of!(
    "(SELECT r.* FROM inbox r CROSS JOIN messages n
      WHERE r.account = ?1 AND n.conversation = r.conversation
          AND n.seq = COALESCE(r.preview_seq, r.last_seq)
      ORDER BY n.accepted_at DESC LIMIT ?3)"
);

pub(super) async fn read(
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
        let sql = "SELECT key FROM conversations WHERE id = ?";
        after = column(db, sql, values![id]).await?.pop().unwrap_or(after);
    }
    let (sql, limit) = match request.most_recent {
        Some(count) => (MOST_RECENT, (count as usize).min(limits::ITEMS_PER_REQUEST)),
        None => (IN_ORDER, limits::ITEMS_PER_REQUEST + 1),
    };
    let values = values![
        reader.key,
        after,
        limit,
        PREVIEW_BYTES,
        limits::SMALL_GROUP_MEMBERS
    ];
    for row in all(db, sql, values).await? {
        if budget.is_spent() || inbox.entries.len() == limits::ITEMS_PER_REQUEST {
            inbox.more = true;
            break;
        }
        let entry = entry(db, reader, &row, request.newest, &mut budget).await?;
        inbox.entries.push(entry);
    }
    Ok((inbox, budget))
}

async fn entry(
    db: &mut Db,
    reader: Caller,
    row: &Found,
    newest: u32,
    budget: &mut Budget,
) -> Outcome<InboxEntry> {
    let conversation = row.at(AFTER_ROW)?;
    let span = Span {
        account: reader.key,
        conversation: row.at(AFTER_ROW + 4)?,
        first: row.at(AFTER_ROW + 5)?,
        last: row.at(AFTER_ROW + 1)?,
        is_member: row.at(AFTER_ROW + 6)?,
        has_marks: row.at(AFTER_ROW + 7)?,
    };
    let is_small = row.at::<usize>(AFTER_ROW + 3)? <= limits::SMALL_GROUP_MEMBERS;
    let preview = if row.at::<Option<u64>>(0)?.is_some() {
        Some(message_row(row)?)
    } else {
        row.at(AFTER_ROW + 2)?
    };
    let mut entry = InboxEntry {
        conversation,
        last_seq: span.last,
        preview,
        newest: None,
        markers: messages::markers(db, &span, is_small).await?,
    };
    budget.spend(&entry);
    if newest > 0 {
        let range = Range {
            conversation,
            lowest: span.last.saturating_sub(newest.into()) + 1,
            highest: span.last,
        };
        entry.newest = Some(messages::page(db, &span, range, budget).await?);
    }
    Ok(entry)
}
