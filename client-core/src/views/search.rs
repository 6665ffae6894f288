//! Searches the index on the device. Bringing the index up to date first is left to `flows`.

use heirloom_protocol::AccountId;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    ledger::{
        text::{index, matching},
        trust::{chat_names, names},
    },
    model::{Hit, Search, SearchResults, typed_name},
    store::{self, Tx, pages::ShownRow},
    views::{history, messages},
};

const LONGEST_QUERY: usize = 1024;

/// The folded terms of a query, or why it is refused.
pub(crate) fn terms(search: &Search) -> Result<Vec<String>> {
    let advice = format!("the query is longer than {LONGEST_QUERY} bytes; search for a part of it");
    ensure(
        search.query.len() <= LONGEST_QUERY,
        ErrorKind::TooLarge,
        advice,
    )?;
    let terms = matching::terms(&search.query);
    ensure(
        !terms.is_empty(),
        ErrorKind::BadInput,
        "the query is empty; give a word or a part of one",
    )?;
    Ok(terms)
}

pub(crate) fn run(tx: &Tx, search: &Search, terms: &[String]) -> Result<SearchResults> {
    let chat = search
        .chat
        .as_ref()
        .map(|chat| chat_names::existing(tx, chat))
        .transpose()?;
    let author = search
        .from
        .as_ref()
        .map(|name| known_account(tx, name))
        .transpose()?;
    // The index has only the start of each id, so it may let a row of another chat or author
    // through.
    let is_in_scope = |row: &ShownRow| {
        chat.is_none_or(|chat| chat == row.conversation)
            && (author.is_none() || author == row.author)
    };
    let mut rows = Vec::new();
    store::search::each_candidate(tx, &index::expression(terms, chat, author), |text| {
        if rows.len() < search.limit && terms.iter().all(|term| text.folded.contains(term)) {
            rows.extend(
                store::pages::by_key(tx, text.at)?
                    .into_iter()
                    .filter(is_in_scope),
            );
        }
        Ok(rows.len() < search.limit)
    })?;
    let mut hits = Vec::new();
    for message in messages::render(tx, rows)? {
        hits.push(Hit {
            highlights: matching::highlights(message.text().unwrap_or(""), terms),
            message,
        });
    }
    Ok(SearchResults {
        hits,
        is_complete: history::is_complete(tx, chat)?,
    })
}

fn known_account(tx: &Tx, typed: &str) -> Result<AccountId> {
    let name = typed_name(typed)?;
    let advice = format!("nobody in your chats is called {name}; check the spelling");
    names::account_named(tx, name.as_str())?
        .ok_or_else(|| Error::new(ErrorKind::UnknownName, advice))
}
