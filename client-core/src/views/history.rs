//! Reads a part of a chat in the order in which it is shown. Fetching what is lacking there is left
//! to `flows`.
//!
//! Rows that were never lost keep the order of their sequence numbers, whatever times the server
//! gave them. Rows that were put back go among them by their first time, and those that were
//! imported late by their claimed time.

use std::time::SystemTime;

use heirloom_protocol::{ConversationId, Micros, wire::Range};

use crate::{
    error::Result,
    model::{HistoryQuery, Message},
    store::{
        self, Tx,
        pages::{PageQuery, Position, ShownRow},
        state,
    },
    timestamp::row_time,
    views::messages,
};

pub(crate) struct HistoryPage {
    /// Oldest first.
    pub(crate) messages: Vec<Message>,
    /// If rows are lacking among the messages, this is the gap that is nearest to where the reading
    /// began. Otherwise it is a later one, in which there may be an edit or a reaction.
    pub(crate) gap: Option<Range>,
}

pub(crate) fn read(
    tx: &Tx,
    conversation: ConversationId,
    query: HistoryQuery,
) -> Result<HistoryPage> {
    let from = match query.after {
        Some(seq) => position_after(tx, conversation, seq)?,
        None => position_before(tx, conversation, query.before)?,
    };
    let page = PageQuery {
        conversation,
        from,
        goes_back: query.after.is_none(),
        has_silent: query.has_silent,
        limit: query.limit,
    };
    let Merged { mut rows, ends_at } = merge(tx, page)?;
    let gap = if page.goes_back {
        rows.reverse();
        let gap =
            store::gaps::newest_between(tx, conversation, ends_at.unwrap_or(0), query.before)?;
        gap.map(|gap| Range {
            highest: gap.highest.min(query.before - 1),
            ..gap
        })
    } else {
        let gap =
            store::gaps::oldest_between(tx, conversation, from.seq, ends_at.unwrap_or(u64::MAX))?;
        gap.map(|gap| Range {
            lowest: gap.lowest.max(from.seq + 1),
            ..gap
        })
    };
    let gap = match (gap, rows.iter().map(|row| row.seq).min()) {
        (None, Some(oldest)) => store::gaps::oldest_between(tx, conversation, oldest, u64::MAX)?,
        _ => gap,
    };
    Ok(HistoryPage {
        messages: messages::render(tx, rows)?,
        gap,
    })
}

/// The first message that is shown at `time` or later or, if there is none, the newest.
pub(crate) fn message_at(
    tx: &Tx,
    conversation: ConversationId,
    time: SystemTime,
) -> Result<Option<Message>> {
    let first = store::pages::first_from(tx, conversation, row_time(time))?;
    match messages::render(tx, first)?.pop() {
        Some(message) => Ok(Some(message)),
        None => Ok(read(tx, conversation, HistoryQuery::newest(1))?
            .messages
            .pop()),
    }
}

/// Whether the device has every row of one chat, or of all.
pub(crate) fn is_complete(tx: &Tx, only: Option<ConversationId>) -> Result<bool> {
    Ok(tx.is_set(state::CURSOR)? && !store::gaps::has_any(tx, only)?)
}

struct Merged {
    /// In the order of reading.
    rows: Vec<ShownRow>,
    /// A row that is lacking beyond this sequence number would not be on the page. `None` if any
    /// would.
    ends_at: Option<u64>,
}

fn merge(tx: &Tx, page: PageQuery) -> Result<Merged> {
    // One more row in place is read than the page holds, to learn where the page ends.
    let one_more = PageQuery {
        limit: page.limit.saturating_add(1),
        ..page
    };
    let mut in_place = store::pages::in_place(tx, one_more)?.into_iter().peekable();
    let mut displaced = store::pages::displaced(tx, page)?.into_iter().peekable();
    let mut rows = Vec::new();
    while (rows.len() as u64) < page.limit {
        let comes_first = |row: &ShownRow| match in_place.peek() {
            None => true,
            // Of two rows with one time, the displaced one is shown later.
            Some(next) if page.goes_back => row.shown_at() >= next.shown_at(),
            Some(next) => row.shown_at() < next.shown_at(),
        };
        let Some(row) = displaced.next_if(comes_first).or_else(|| in_place.next()) else {
            return Ok(Merged {
                rows,
                ends_at: None,
            });
        };
        rows.push(row);
    }
    let next_in_place = in_place.peek().map(|row| row.seq);
    let ends_at = match rows.last() {
        None if page.goes_back => Some(page.from.seq),
        Some(oldest) if page.goes_back && oldest.displaced_at.is_none() => Some(oldest.seq),
        // A lacking row may belong anywhere up to the next row in place.
        _ => next_in_place,
    };
    Ok(Merged { rows, ends_at })
}

/// Where the part of a chat begins that is shown after the row at `seq`.
fn position_after(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<Position> {
    if let Some(position) = position_of_displaced(tx, conversation, seq)? {
        return Ok(position);
    }
    let time = store::pages::time_at_or_before(tx, conversation, seq)?;
    Ok(Position {
        seq,
        time: time.unwrap_or(Micros::MIN),
        tie: 0,
    })
}

/// Where the part of a chat ends that is shown before the row at `seq`.
fn position_before(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<Position> {
    if let Some(position) = position_of_displaced(tx, conversation, seq)? {
        return Ok(Position {
            seq: position.seq + 1,
            ..position
        });
    }
    let time = store::pages::time_at_or_after(tx, conversation, seq)?;
    Ok(Position {
        seq,
        time: time.unwrap_or(Micros::MAX),
        tie: 0,
    })
}

/// If the row at `seq` is displaced, this is its position, with the last row in place that is shown
/// before it.
fn position_of_displaced(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
) -> Result<Option<Position>> {
    let Some(time) = store::pages::displaced_at(tx, conversation, seq)? else {
        return Ok(None);
    };
    Ok(Some(Position {
        seq: store::pages::last_in_place_by(tx, conversation, time, seq)?,
        time,
        tie: seq,
    }))
}
