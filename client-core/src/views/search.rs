//! Searches the index on the device. Bringing the index up to date first is left to `flows`.

use heirloom_protocol::AccountId;

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    ledger::{
        text::{
            index::{self, Scope},
            matching,
        },
        trust::{chat_names, names},
    },
    model::{Hit, Imported, Search, SearchResults, typed_name},
    store::{
        self, Tx,
        pages::ShownRow,
        rows::{RowKey, first_key_at},
    },
    timestamp::row_time,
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
    let is_narrowed = search.chat.is_some()
        || search.from.is_some()
        || search.after.is_some()
        || search.before.is_some()
        || search.files.is_some();
    ensure(
        !terms.is_empty() || is_narrowed,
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
            && (author.is_none() || (author == row.author && is_signers_own(row)))
    };
    let mut rows = Vec::new();
    let files = search.files;
    let expression = index::expression(
        terms,
        &Scope {
            chat,
            author,
            files,
        },
    );
    let key_at = |time| first_key_at(row_time(time));
    let keys = search.after.map_or(0, key_at)..search.before.map_or(RowKey::MAX, key_at);
    store::search::each_candidate(tx, expression.as_deref(), keys, |text| {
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

/// An importer signs what other people wrote.
fn is_signers_own(row: &ShownRow) -> bool {
    row.content.as_ref().is_none_or(Imported::is_signers_own)
}

fn known_account(tx: &Tx, typed: &str) -> Result<AccountId> {
    let name = typed_name(typed)?;
    let advice = format!("nobody in your chats is called {name}; check the spelling");
    names::account_named(tx, name.as_str())?
        .ok_or_else(|| Error::new(ErrorKind::UnknownName, advice))
}
