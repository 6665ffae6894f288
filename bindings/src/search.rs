//! Searching the device.

use std::time::SystemTime;

use crate::{
    client::Client,
    each,
    error::{Result, bad_input},
    message::Message,
    sdk,
};

/// What a search found.
#[derive(uniffi::Record)]
pub struct SearchResults {
    /// Newest first.
    pub hits: Vec<Hit>,
    /// False while history is still arriving.
    pub is_complete: bool,
}

/// A message that matches.
#[derive(uniffi::Record)]
pub struct Hit {
    /// The message.
    pub message: Message,
    /// Its text, cut where matches begin and end.
    // Not offsets, which each of the languages counts in its own way.
    pub pieces: Vec<Piece>,
}

/// A part of a hit's text.
#[derive(uniffi::Record)]
pub struct Piece {
    /// The part.
    pub text: String,
    /// Whether to highlight it.
    pub is_match: bool,
}

impl From<sdk::Hit> for Hit {
    fn from(hit: sdk::Hit) -> Self {
        let pieces = hit
            .pieces()
            .map(|(text, is_match)| Piece {
                text: text.into(),
                is_match,
            })
            .collect();
        Self {
            pieces,
            message: hit.message.into(),
        }
    }
}

#[uniffi::export]
impl Client {
    /// The newest messages that contain every word of `query`. Case, width and accents do not
    /// matter. `files` is `any`, `media`, `audio` or `document`. The query may be empty if the search
    /// is narrowed in another way.
    #[uniffi::method(default(
        chat = None, sender = None, limit = 50, after = None, before = None, files = None
    ))]
    #[allow(clippy::too_many_arguments)] // Callers name the ones that they give.
    pub async fn search(
        &self,
        query: String,
        chat: Option<String>,
        sender: Option<String>,
        limit: u32,
        after: Option<SystemTime>,
        before: Option<SystemTime>,
        files: Option<String>,
    ) -> Result<SearchResults> {
        let mut search = sdk::Search::new(query).limit(limit as usize);
        if let Some(chat) = chat {
            search = search.in_chat(chat);
        }
        if let Some(name) = sender {
            search = search.by(name);
        }
        if let Some(time) = after {
            search = search.after(time);
        }
        if let Some(time) = before {
            search = search.before(time);
        }
        if let Some(kind) = files {
            search = search.files(match kind.as_str() {
                "any" => sdk::FileKind::Any,
                "media" => sdk::FileKind::Media,
                "audio" => sdk::FileKind::Audio,
                "document" => sdk::FileKind::Document,
                _ => return Err(bad_input("give any, media, audio or document as files")),
            });
        }
        let results = self
            .call(async move |client| client.search(search).await)
            .await?;
        Ok(SearchResults {
            hits: each(results.hits),
            is_complete: results.is_complete,
        })
    }
}
