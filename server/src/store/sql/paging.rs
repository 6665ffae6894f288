//! Reading a stretch of a conversation's rows, newest first.

use bytes::Bytes;
use heirloom_protocol::wire::{Row, Signed};
use prost::Message;

use super::rows::{message_row, row_columns};
use crate::{
    failure::{Failure, Outcome},
    store::{
        ConversationKey,
        engine::{Db, Found, all, values},
    },
};

macro_rules! stretch {
    () => {
        " FROM messages m WHERE m.conversation = ? AND m.seq BETWEEN ? AND ?"
    };
}

const APART: &str = concat!("SELECT ", row_columns!(), stretch!());

/// sqlx copies each of SQLite's values and hands each row to another thread, which costs several
/// times the read itself. So they come as one row: for each message six numbers, of which the last
/// three are the lengths of its parts (-1 for none), and then each kind of part end to end.
pub(super) const JOINED: &str = concat!(
    "SELECT group_concat(concat_ws(' ', seq, accepted_at, id IS NULL, length(record),
                COALESCE(length(body), -1), COALESCE(length(deletion), -1)), ' '),
            group_concat(iif(length(hash_before) = 32, hash_before, zeroblob(32)), ''),
            group_concat(record, ''), group_concat(body, ''), group_concat(deletion, '')",
    stretch!()
);

pub(super) async fn newest_first(
    db: &mut Db,
    conversation: ConversationKey,
    lowest: u64,
    highest: u64,
) -> Outcome<Vec<Row>> {
    let values = values![conversation, lowest, highest];
    let mut rows = if db.is_embedded() {
        split(&all(db, JOINED, values).await?[0])?
    } else {
        all(db, APART, values)
            .await?
            .iter()
            .map(message_row)
            .collect::<Outcome<_>>()?
    };
    rows.sort_by_key(|row| std::cmp::Reverse(row.seq));
    Ok(rows)
}

fn split(joined: &Found) -> Outcome<Vec<Row>> {
    let numbers = joined.at::<Option<String>>(0)?.unwrap_or_default();
    let numbers = numbers
        .split_ascii_whitespace()
        .map(str::parse)
        .collect::<Result<Vec<i64>, _>>()
        .map_err(Failure::broken)?;
    let part = |index| {
        joined
            .at::<Option<Bytes>>(index)
            .map(Option::unwrap_or_default)
    };
    let [mut hashes, mut records, mut bodies, mut deletions] =
        [part(1)?, part(2)?, part(3)?, part(4)?];
    let take = |from: &mut Bytes, length: i64| {
        usize::try_from(length)
            .ok()
            .map(|it| from.split_to(it.min(from.len())))
    };
    // A damaged record goes out empty, as it does from any other read.
    let signed = |bytes| Signed::decode(bytes).unwrap_or_default();
    let row = |&[seq, accepted_at, is_link, record, body, deletion]: &[i64; 6]| Row {
        seq: seq as u64,
        accepted_at,
        hash_before: take(&mut hashes, 32)
            .and_then(|hash| hash[..].try_into().ok())
            .unwrap_or_default(),
        is_link: is_link != 0,
        record: take(&mut records, record).map(signed).unwrap_or_default(),
        body: take(&mut bodies, body),
        deletion: take(&mut deletions, deletion).map(signed),
    };
    Ok(numbers.as_chunks().0.iter().map(row).collect())
}
