//! The search index: `index_queue`, the folded text in `indexed`, and the FTS5 table `search`.
//! Making tokens is left to `ledger::text`.

use std::ops::Range;

use heirloom_protocol::{AccountId, ConversationId, wire::Body};

use crate::{
    error::Result,
    store::{rows::RowKey, sql::row_struct, tx::Tx},
};

row_struct! {
    /// `edit` is the row whose text stands in place of the message's own.
    pub(crate) struct QueuedText {
        at: RowKey,
        conversation: ConversationId,
        author: AccountId,
        content: Body,
        edit: Option<RowKey>,
    }
}

row_struct! {
    /// `scope` has the tokens that stand for the row's conversation, author and kind of file.
    pub(crate) struct IndexedText {
        at: RowKey,
        scope: String,
        folded: String,
    }
}

pub(crate) fn enqueue(tx: &Tx, at: RowKey, edit: Option<RowKey>) -> Result<()> {
    tx.execute(
        "INSERT INTO index_queue (at, edit) VALUES (?1, ?2)",
        &[&at, &edit],
    )
}

/// Takes a row out of the queue if it is there with this edit, and returns whether it was.
pub(crate) fn claim(tx: &Tx, at: RowKey, edit: Option<RowKey>) -> Result<bool> {
    tx.changes(
        "DELETE FROM index_queue WHERE at = ?1 AND edit IS ?2",
        &[&at, &edit],
    )
}

pub(crate) fn dequeue(tx: &Tx, at: RowKey) -> Result<()> {
    tx.execute("DELETE FROM index_queue WHERE at = ?1", &[&at])
}

pub(crate) fn queued_after(tx: &Tx, at: RowKey, limit: usize) -> Result<Vec<QueuedText>> {
    let sql = "SELECT at, conversation, author, content, edit FROM index_queue
               CROSS JOIN messages USING (at)
               WHERE at > ?1 ORDER BY at LIMIT ?2";
    tx.all(sql, &[&at, &limit])
}

pub(crate) fn add(tx: &Tx, text: &IndexedText, tokens: &str) -> Result<()> {
    let sql = "INSERT INTO indexed (at, scope, folded) VALUES (?1, ?2, ?3)";
    tx.execute(sql, &[&text.at, &text.scope, &text.folded])?;
    tx.execute(
        "INSERT INTO search (rowid, tokens) VALUES (?1, ?2)",
        &[&text.at, &tokens],
    )
}

pub(crate) fn get(tx: &Tx, at: RowKey) -> Result<Option<IndexedText>> {
    tx.one(
        "SELECT at, scope, folded FROM indexed WHERE at = ?1",
        &[&at],
    )
}

/// The FTS5 table stores no content, so it has to be told the `tokens` that the row was added with.
pub(crate) fn remove(tx: &Tx, at: RowKey, tokens: &str) -> Result<()> {
    tx.execute("DELETE FROM indexed WHERE at = ?1", &[&at])?;
    let sql = "INSERT INTO search (search, rowid, tokens) VALUES ('delete', ?1, ?2)";
    tx.execute(sql, &[&at, &tokens])
}

pub(crate) fn count(tx: &Tx) -> Result<u64> {
    tx.number("SELECT COUNT(*) FROM indexed", &[])
}

/// Gives `visit` the texts among `keys` that satisfy an FTS5 expression, or all of them if there is
/// none. They come newest first, for as long as it returns true.
pub(crate) fn each_candidate(
    tx: &Tx,
    expression: Option<&str>,
    keys: Range<RowKey>,
    visit: impl FnMut(IndexedText) -> Result<bool>,
) -> Result<()> {
    let Some(expression) = expression else {
        let sql = "SELECT at, scope, folded FROM indexed
                   WHERE at >= ?1 AND at < ?2 ORDER BY at DESC";
        return tx.each(sql, &[&keys.start, &keys.end], visit);
    };
    let sql = "SELECT at, scope, folded FROM search CROSS JOIN indexed ON at = search.rowid
               WHERE search MATCH ?1 AND search.rowid >= ?2 AND search.rowid < ?3
               ORDER BY search.rowid DESC";
    tx.each(sql, &[&expression, &keys.start, &keys.end], visit)
}
