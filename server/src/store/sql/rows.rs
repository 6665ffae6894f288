//! Reading a conversation's rows out of `messages`, which statements call `m`.

use heirloom_protocol::wire::Row;

use crate::{failure::Outcome, store::engine::Found};

/// How many rows one statement reads. It bounds what is read past the end of a reply.
pub(super) const STRIDE: usize = 256;
/// The same for links, which can be larger.
pub(super) const LINK_STRIDE: usize = 64;

macro_rules! row_columns {
    () => {
        "m.seq, m.accepted_at, m.hash_before, m.id IS NULL, m.record, m.body, m.deletion"
    };
}
pub(super) use row_columns;

/// The index of the first column after those of `row_columns!`.
pub(super) const AFTER_ROW: usize = 7;

/// Reads the columns of `row_columns!`, which come first.
pub(super) fn message_row(found: &Found) -> Outcome<Row> {
    Ok(Row {
        seq: found.at(0)?,
        accepted_at: found.at(1)?,
        hash_before: found.at(2).unwrap_or_default(),
        is_link: found.at(3)?,
        record: found.at(4)?,
        body: found.at(5)?,
        deletion: found.at(6)?,
    })
}
