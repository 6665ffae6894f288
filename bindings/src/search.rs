//! Searching the device.

use crate::{client::Client, each, error::Result, message::Message, sdk};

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
    /// matter.
    #[uniffi::method(default(chat = None, sender = None, limit = 50))]
    pub async fn search(
        &self,
        query: String,
        chat: Option<String>,
        sender: Option<String>,
        limit: u32,
    ) -> Result<SearchResults> {
        let search = chat.into_iter().fold(
            sdk::Search::new(query).limit(limit as usize),
            sdk::Search::in_chat,
        );
        let search = sender.into_iter().fold(search, sdk::Search::by);
        let results = self
            .call(async move |client| client.search(search).await)
            .await?;
        Ok(SearchResults {
            hits: each(results.hits),
            is_complete: results.is_complete,
        })
    }
}
