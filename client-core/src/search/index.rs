//! The inverted index: each letter and each pair of letters of the folded text, so that any
//! substring can be found.
//!
//! It only narrows the search. Whether a message matches is decided on its folded text.

use heirloom_protocol::{AccountId, ConversationId, wire::Body};

use super::folding::fold;
use crate::{Client, Result, chats::text_of, store::Tx, threads::blocking};

/// Short enough that a send never waits long for the database.
const ROWS_PER_TRANSACTION: usize = 4000;
/// More pairs would narrow little further.
const MOST_QUERY_TOKENS: usize = 24;

/// The tokenizer splits at ASCII punctuation, so that moves to the private use area.
fn push_letter(letter: char, into: &mut String) {
    let is_plain = !letter.is_ascii() || letter.is_ascii_alphanumeric();
    into.push(if is_plain {
        letter
    } else {
        char::from_u32(0xE000 + u32::from(letter)).unwrap_or(letter)
    });
}

/// Longer than any pair of letters, so that no text can pose as a chat or an author.
pub(super) fn scope_token(prefix: char, id: impl std::fmt::Display) -> String {
    format!("{prefix}{id:.16}")
}

/// Each once: the index keeps no counts, and takes longer over a repeat than sorting does.
fn tokens(scope: &str, folded: &str) -> String {
    let mut grams = Vec::with_capacity(2 * folded.len());
    for word in folded.split_whitespace() {
        grams.extend(word.chars().map(|letter| (letter, None)));
        grams.extend(word.chars().zip(word.chars().skip(1).map(Some)));
    }
    grams.sort_unstable();
    grams.dedup();
    let mut tokens = String::with_capacity(scope.len() + 4 * grams.len());
    tokens.push_str(scope);
    for (first, second) in grams {
        tokens.push(' ');
        [first]
            .into_iter()
            .chain(second)
            .for_each(|letter| push_letter(letter, &mut tokens));
    }
    tokens
}

/// An expression that every message with all the terms satisfies. No letter of a term reaches it as
/// syntax.
pub(super) fn expression(terms: &[String], scopes: Vec<String>) -> String {
    let mut tokens = scopes;
    for term in terms {
        let letters: Vec<_> = term.chars().collect();
        for window in letters.windows(letters.len().min(2)) {
            let mut token = String::new();
            window
                .iter()
                .for_each(|letter| push_letter(*letter, &mut token));
            if tokens.len() < MOST_QUERY_TOKENS && !tokens.contains(&token) {
                tokens.push(token);
            }
        }
    }
    tokens
        .iter()
        .map(|token| format!("\"{token}\""))
        .collect::<Vec<_>>()
        .join(" ")
}

type Queued = (i64, ConversationId, AccountId, Body);

struct Prepared {
    at: i64,
    scope: String,
    folded: String,
    tokens: String,
}

fn prepare((at, conversation, author, body): Queued) -> Prepared {
    let scope = format!(
        "{} {}",
        scope_token('c', conversation),
        scope_token('a', author)
    );
    let folded = fold(text_of(&body));
    Prepared {
        at,
        tokens: tokens(&scope, &folded),
        scope,
        folded,
    }
}

impl Tx<'_> {
    fn queued_after(&self, at: i64) -> Result<Vec<Queued>> {
        let sql = "SELECT at, conversation, author, content FROM index_queue CROSS JOIN messages USING (at)
                   WHERE at > ? ORDER BY at LIMIT ?";
        self.all(sql, &[&at, &ROWS_PER_TRANSACTION])
    }

    /// Leaves out what has been deleted, or indexed by another process, since it was read.
    fn index(&self, rows: &[Prepared]) -> Result<()> {
        for Prepared {
            at,
            scope,
            folded,
            tokens,
        } in rows
        {
            if self.run("DELETE FROM index_queue WHERE at = ?", &[at])? > 0 {
                self.run("INSERT INTO indexed VALUES (?, ?, ?)", &[at, scope, folded])?;
                self.run(
                    "INSERT INTO search (rowid, tokens) VALUES (?, ?)",
                    &[at, tokens],
                )?;
            }
        }
        Ok(())
    }

    pub(crate) fn unindex(&self, at: i64) -> Result<()> {
        self.run("DELETE FROM index_queue WHERE at = ?", &[&at])?;
        for (scope, folded) in self.all::<(String, String)>(
            "DELETE FROM indexed WHERE at = ? RETURNING scope, folded",
            &[&at],
        )? {
            self.run(
                "INSERT INTO search (search, rowid, tokens) VALUES ('delete', ?, ?)",
                &[&at, &tokens(&scope, &folded)],
            )?;
        }
        Ok(())
    }
}

impl Client {
    /// Oldest first. Each part is folded while the one before it is written.
    pub(crate) async fn drain_index(&self) -> Result<()> {
        let mut ready: Vec<Prepared> = Vec::new();
        loop {
            let after = ready.last().map_or(-1, |row| row.at);
            let queued = self.read(move |tx| tx.queued_after(after)).await?;
            if ready.is_empty() && queued.is_empty() {
                return Ok(());
            }
            let writing = async {
                if ready.is_empty() {
                    Ok(())
                } else {
                    self.write_cache(move |tx| tx.index(&ready)).await
                }
            };
            ((), ready) = tokio::try_join!(
                writing,
                blocking(|| Ok(queued.into_iter().map(prepare).collect()))
            )?;
        }
    }
}
