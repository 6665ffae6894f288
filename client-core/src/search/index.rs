//! The inverted index: each letter and each pair of letters of the folded text, so that any substring can be found.
//!
//! It only narrows the search. Whether a message matches is decided on its folded text.

use heirloom_protocol::{AccountId, ConversationId, wire::Body};

use super::folding::fold;
use crate::{Client, Result, chats::text_of, store::Tx};

/// Short enough that a send never waits long for the database.
const ROWS_PER_TRANSACTION: usize = 2000;
/// More pairs would narrow little further.
const MOST_QUERY_TOKENS: usize = 24;

/// The tokenizer splits at ASCII punctuation, so that moves to the private use area.
fn push_letter(letter: char, into: &mut String) {
    let is_plain = !letter.is_ascii() || letter.is_ascii_alphanumeric();
    into.push(if is_plain { letter } else { char::from_u32(0xE000 + u32::from(letter)).unwrap_or(letter) });
}

/// Longer than any pair of letters, so that no text can pose as a chat or an author.
pub(super) fn scope_token(prefix: char, id: impl std::fmt::Display) -> String {
    format!("{prefix}{id:.16}")
}

fn tokens(scope: &str, folded: &str) -> String {
    let mut tokens = String::with_capacity(scope.len() + 5 * folded.len());
    tokens.push_str(scope);
    for word in folded.split_whitespace() {
        let mut previous = None;
        for letter in word.chars() {
            tokens.push(' ');
            push_letter(letter, &mut tokens);
            if let Some(previous) = previous.replace(letter) {
                tokens.push(' ');
                push_letter(previous, &mut tokens);
                push_letter(letter, &mut tokens);
            }
        }
    }
    tokens
}

/// An expression that every message with all the terms satisfies. No letter of a term reaches it as syntax.
pub(super) fn expression(terms: &[String], scopes: Vec<String>) -> String {
    let mut tokens = scopes;
    for term in terms {
        let letters: Vec<_> = term.chars().collect();
        for window in letters.windows(letters.len().min(2)) {
            let mut token = String::new();
            window.iter().for_each(|letter| push_letter(*letter, &mut token));
            if tokens.len() < MOST_QUERY_TOKENS && !tokens.contains(&token) {
                tokens.push(token);
            }
        }
    }
    tokens.iter().map(|token| format!("\"{token}\"")).collect::<Vec<_>>().join(" ")
}

impl Tx<'_> {
    fn index_queued(&self) -> Result<()> {
        let sql = "SELECT at, conversation, author, content FROM index_queue CROSS JOIN messages USING (at) ORDER BY at LIMIT ?";
        let rows = self.all::<(i64, ConversationId, AccountId, Body)>(sql, &[&ROWS_PER_TRANSACTION])?;
        let last = rows.last().map_or(i64::MAX, |row| row.0);
        let prepare = |(at, conversation, author, body): (i64, ConversationId, AccountId, Body)| {
            let (scope, folded) =
                (format!("{} {}", scope_token('c', conversation), scope_token('a', author)), fold(text_of(&body)));
            (at, tokens(&scope, &folded), scope, folded)
        };
        for (at, tokens, scope, folded) in crate::client::in_parallel(rows, prepare) {
            self.run("INSERT INTO indexed VALUES (?, ?, ?)", &[&at, &scope, &folded])?;
            self.run("INSERT INTO search (rowid, tokens) VALUES (?, ?)", &[&at, &tokens])?;
        }
        self.run("DELETE FROM index_queue WHERE at <= ?", &[&last]).map(drop)
    }

    pub(crate) fn unindex(&self, at: i64) -> Result<()> {
        self.run("DELETE FROM index_queue WHERE at = ?", &[&at])?;
        for (scope, folded) in
            self.all::<(String, String)>("DELETE FROM indexed WHERE at = ? RETURNING scope, folded", &[&at])?
        {
            self.run(
                "INSERT INTO search (search, rowid, tokens) VALUES ('delete', ?, ?)",
                &[&at, &tokens(&scope, &folded)],
            )?;
        }
        Ok(())
    }
}

impl Client {
    /// Indexes the oldest of what is queued. Returns whether there was any.
    async fn index_some(&self) -> Result<bool> {
        let is_due = self.read(|tx| tx.any("SELECT 1 FROM index_queue", &[])).await?;
        if is_due {
            self.write_cache(|tx| tx.index_queued()).await?;
        }
        Ok(is_due)
    }

    pub(crate) async fn drain_index(&self) -> Result<()> {
        while self.index_some().await? {}
        Ok(())
    }
}
