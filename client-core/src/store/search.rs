//! The search index: `index_queue`, the folded text in `indexed`, and the FTS5 table `search`.
//! Making tokens is left to `ledger::text`.

use heirloom_protocol::{AccountId, ConversationId, wire::Body};

use crate::{
    error::Result,
    store::{rows::RowKey, sql::row_struct, tx::Tx},
};

row_struct! {
    pub(crate) struct QueuedText {
        at: RowKey,
        conversation: ConversationId,
        author: AccountId,
        content: Body,
    }
}

row_struct! {
    /// `scope` has the tokens that stand for the row's conversation and author.
    pub(crate) struct IndexedText {
        at: RowKey,
        scope: String,
        folded: String,
    }
}

pub(crate) fn enqueue(tx: &Tx, at: RowKey) -> Result<()> {
    tx.execute("INSERT INTO index_queue (at) VALUES (?1)", &[&at])
}

/// Returns whether the row was in the queue.
pub(crate) fn dequeue(tx: &Tx, at: RowKey) -> Result<bool> {
    tx.changes("DELETE FROM index_queue WHERE at = ?1", &[&at])
}

pub(crate) fn queued_after(tx: &Tx, at: RowKey, limit: usize) -> Result<Vec<QueuedText>> {
    let sql = "SELECT at, conversation, author, content FROM index_queue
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

/// Gives `visit` the texts that satisfy an FTS5 expression, newest first, for as long as it returns
/// true.
pub(crate) fn each_candidate(
    tx: &Tx,
    expression: &str,
    visit: impl FnMut(IndexedText) -> Result<bool>,
) -> Result<()> {
    let sql = "SELECT at, scope, folded FROM search CROSS JOIN indexed ON at = search.rowid
               WHERE search MATCH ?1 ORDER BY search.rowid DESC";
    tx.each(sql, &[&expression], visit)
}
