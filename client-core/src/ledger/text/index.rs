//! The inverted index. It has each letter and each pair of letters of the folded text, so that any
//! substring can be found.
//!
//! It only narrows a search. Whether a message matches is decided on its folded text.

use heirloom_protocol::{
    AccountId, ConversationId,
    wire::{Body, body::Content},
};

use crate::{
    error::Result,
    ledger::text::matching,
    model::FileKind,
    store::{
        self, Tx,
        rows::RowKey,
        search::{IndexedText, QueuedText},
    },
};

/// More pairs would narrow little further.
const MOST_QUERY_TOKENS: usize = 24;

/// Erasing a token from the index rewrites a page, so a text with more tokens than this gets only
/// [`ANY_QUERY`]. Such texts are few, and would be candidates for most queries anyway.
const MOST_TEXT_TOKENS: usize = 1024;
/// The token of the texts that every query has to look at. It is longer than any pair of letters.
const ANY_QUERY: &str = "any";

/// A text that is ready to be added.
pub(crate) struct IndexEntry {
    pub(crate) text: IndexedText,
    tokens: String,
    edit: Option<RowKey>,
}

/// What a search is narrowed to.
pub(crate) struct Scope {
    pub(crate) chat: Option<ConversationId>,
    pub(crate) author: Option<AccountId>,
    pub(crate) files: Option<FileKind>,
}

/// This is the slow part of indexing, and needs no database.
pub(crate) fn prepare(queued: QueuedText) -> IndexEntry {
    let mut scope = vec![chat_token(queued.conversation), author_token(queued.author)];
    if let Some(Content::File(file)) = &queued.content.content {
        scope.extend([FileKind::Any, FileKind::of(file)].map(file_token));
    }
    let text = IndexedText {
        at: queued.at,
        scope: scope.join(" "),
        folded: searched_text(&queued.content),
    };
    IndexEntry {
        tokens: tokens(&text),
        text,
        edit: queued.edit,
    }
}

/// Leaves out what has been deleted, edited, or indexed by another process, since it was prepared.
pub(crate) fn add(tx: &Tx, entries: &[IndexEntry]) -> Result<()> {
    for entry in entries {
        if store::search::claim(tx, entry.text.at, entry.edit)? {
            store::search::add(tx, &entry.text, &entry.tokens)?;
        }
    }
    Ok(())
}

pub(crate) fn remove(tx: &Tx, at: RowKey) -> Result<()> {
    store::search::dequeue(tx, at)?;
    if let Some(text) = store::search::get(tx, at)? {
        store::search::remove(tx, at, &tokens(&text))?;
    }
    Ok(())
}

/// An FTS5 expression that every message with all the terms satisfies. No letter of a term reaches
/// it as syntax. Returns `None` if any message would do.
pub(crate) fn expression(terms: &[String], scope: &Scope) -> Option<String> {
    let mut tokens = Vec::new();
    for term in terms {
        let letters: Vec<char> = term.chars().collect();
        for window in letters.windows(letters.len().min(2)) {
            let token: String = window.iter().copied().map(escape).collect();
            if tokens.len() < MOST_QUERY_TOKENS && !tokens.contains(&token) {
                tokens.push(token);
            }
        }
    }
    let quoted: Vec<_> = tokens.iter().map(|token| format!("\"{token}\"")).collect();
    let mut conditions = Vec::new();
    if !quoted.is_empty() {
        conditions.push(format!("(({}) OR {ANY_QUERY})", quoted.join(" ")));
    }
    conditions.extend(scope.chat.map(chat_token));
    conditions.extend(scope.author.map(author_token));
    conditions.extend(scope.files.map(file_token));
    (!conditions.is_empty()).then(|| conditions.join(" AND "))
}

fn searched_text(body: &Body) -> String {
    match &body.content {
        Some(Content::Text(text)) => matching::searchable(text),
        Some(Content::File(file)) => {
            matching::searchable(&format!("{}\n{}", file.caption(), file.name))
        }
        _ => matching::searchable(body.fallback()),
    }
}

/// This and the next two are longer than any pair of letters, so that no text can pose as one.
fn chat_token(id: ConversationId) -> String {
    format!("c{id:.16}")
}

fn author_token(id: AccountId) -> String {
    format!("a{id:.16}")
}

fn file_token(kind: FileKind) -> String {
    let token = match kind {
        FileKind::Any => "file",
        FileKind::Media => "media",
        FileKind::Audio => "audio",
        FileKind::Document => "document",
    };
    token.into()
}

/// Gives each token once, because the index keeps no counts, and takes longer over a repeat than
/// sorting does.
fn tokens(text: &IndexedText) -> String {
    let mut grams = Vec::with_capacity(2 * text.folded.len());
    for word in text.folded.split_whitespace() {
        grams.extend(word.chars().map(|letter| (letter, None)));
        grams.extend(word.chars().zip(word.chars().skip(1).map(Some)));
    }
    grams.sort_unstable();
    grams.dedup();
    if grams.len() > MOST_TEXT_TOKENS {
        return format!("{} {ANY_QUERY}", text.scope);
    }
    let mut tokens = String::with_capacity(text.scope.len() + 4 * grams.len());
    tokens.push_str(&text.scope);
    for (first, second) in grams {
        tokens.push(' ');
        tokens.push(escape(first));
        if let Some(second) = second {
            tokens.push(escape(second));
        }
    }
    tokens
}

/// The tokenizer splits at ASCII punctuation, so that moves to the private use area.
fn escape(letter: char) -> char {
    if !letter.is_ascii() || letter.is_ascii_alphanumeric() {
        return letter;
    }
    char::from_u32(0xE000 + u32::from(letter)).unwrap_or(letter)
}
