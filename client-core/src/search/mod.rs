//! Search, on the device only.

mod folding;
mod index;

use std::{fmt, ops::Range};

use heirloom_protocol::{AccountId, ConversationId};

use crate::{
    ChatRef, Client, Error, ErrorKind, Message, Result,
    chats::typed_name,
    error::ensure,
    store::{Tx, state},
};

const LONGEST_QUERY: usize = 1024;

/// A literal query: a message matches if it contains every whitespace-separated term. Text converts
/// into one.
#[derive(Clone)]
#[must_use]
pub struct Search {
    query: String,
    chat: Option<ChatRef>,
    from: Option<String>,
    limit: usize,
}

impl Search {
    /// The newest 50 matches, in any chat.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            chat: None,
            from: None,
            limit: 50,
        }
    }

    /// Only in one chat.
    pub fn in_chat(self, chat: impl Into<ChatRef>) -> Self {
        Self {
            chat: Some(chat.into()),
            ..self
        }
    }

    /// Only by the person with this name.
    pub fn by(self, name: impl Into<String>) -> Self {
        Self {
            from: Some(name.into()),
            ..self
        }
    }

    /// At most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }
}

impl<T: Into<String>> From<T> for Search {
    fn from(query: T) -> Self {
        Self::new(query)
    }
}

impl fmt::Debug for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Search")
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}

/// A message that matches.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// The message.
    pub message: Message,
    /// The byte ranges of its text that match, in order.
    pub highlights: Vec<Range<usize>>,
}

impl Hit {
    /// Its text, cut where matches begin and end. Each piece comes with whether it is a match.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, bool)> {
        let (text, mut start) = (self.message.text().unwrap_or_default(), 0);
        let ends = self
            .highlights
            .iter()
            .flat_map(|range| [(range.start, false), (range.end, true)]);
        ends.chain([(text.len(), false)])
            .filter_map(move |(end, is_match)| {
                Some((text.get(std::mem::replace(&mut start, end)..end)?, is_match))
            })
            .filter(|(piece, _)| !piece.is_empty())
    }
}

/// What a search found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SearchResults {
    /// Newest first.
    pub hits: Vec<Hit>,
    /// False while history is still arriving.
    pub is_complete: bool,
}

impl Client {
    /// Searches what the device has. Case, width and accents do not matter.
    pub async fn search(&self, search: impl Into<Search>) -> Result<SearchResults> {
        let search = search.into();
        let advice =
            format!("the query is longer than {LONGEST_QUERY} bytes; search for a part of it");
        ensure(
            search.query.len() <= LONGEST_QUERY,
            ErrorKind::TooLarge,
            advice,
        )?;
        let terms: Vec<_> = folding::fold(&search.query)
            .split_whitespace()
            .map(String::from)
            .collect();
        ensure(
            !terms.is_empty(),
            ErrorKind::BadInput,
            "the query is empty; give a word or a part of one",
        )?;
        self.drain_index().await?;
        self.read(move |tx| tx.search(&search, &terms)).await
    }
}

impl Tx<'_> {
    fn search(&self, search: &Search, terms: &[String]) -> Result<SearchResults> {
        let chat: Option<ConversationId> = search
            .chat
            .as_ref()
            .map(|chat| self.existing(chat))
            .transpose()?;
        let author = search
            .from
            .as_ref()
            .map(|name| self.known_account(name))
            .transpose()?;
        let scopes = [
            chat.map(|id| index::scope_token('c', id)),
            author.map(|id| index::scope_token('a', id)),
        ];
        let expression = index::expression(terms, scopes.into_iter().flatten().collect());
        let sql = "SELECT at, folded FROM search CROSS JOIN indexed ON at = search.rowid WHERE search MATCH ? ORDER BY search.rowid DESC";
        let rest = "WHERE at = ? AND conversation = COALESCE(?, conversation) AND author = COALESCE(?, author)";
        let mut hits = Vec::new();
        self.each(sql, &[&expression], |(at, folded): (i64, String)| {
            if hits.len() < search.limit && terms.iter().all(|term| folded.contains(term.as_str()))
            {
                let hit = |message: Message| Hit {
                    highlights: folding::highlights(message.text().unwrap_or(""), terms),
                    message,
                };
                hits.extend(
                    self.messages(rest, &[&at, &chat, &author])?
                        .into_iter()
                        .map(hit),
                );
            }
            Ok(hits.len() < search.limit)
        })?;
        let is_arriving = self.any(
            "SELECT 1 FROM gaps WHERE conversation = COALESCE(?, conversation)",
            &[&chat],
        )?;
        Ok(SearchResults {
            hits,
            is_complete: !is_arriving && self.get(state::CURSOR)?.is_some(),
        })
    }

    fn known_account(&self, typed: &str) -> Result<AccountId> {
        let name = typed_name(typed)?;
        let unknown = || {
            Error::new(
                ErrorKind::UnknownName,
                format!("nobody in your chats is called {name}; check the spelling"),
            )
        };
        self.account_named(name.as_str())?.ok_or_else(unknown)
    }
}
