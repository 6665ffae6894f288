//! `search` and `files`, which look only at what the device has.

use heirloom_client_core::{FileKind, Search, SearchResults};
use heirloom_rpc::objects;

use super::Context;
use crate::{
    args::{self, Kind},
    failure::Outcome,
    lines::{hit_text, name_width},
};

impl Context {
    pub(super) async fn search(&self, args: args::Search) -> Outcome {
        let limit = if args.all { usize::MAX } else { args.limit };
        let mut search = Search::new(args.query.join(" ")).limit(limit);
        if let Some(chat) = args.chat {
            search = search.in_chat(chat);
        }
        if let Some(name) = args.from {
            search = search.by(name);
        }
        if let Some(time) = args.after {
            search = search.after(time);
        }
        if let Some(time) = args.before {
            search = search.before(time);
        }
        if args.files || args.kind.is_some() {
            search = search.files(file_kind(args.kind));
        }
        let hits = self.found(search).await?.hits;
        let width = name_width(hits.iter().map(|hit| &hit.message));
        let lines = hits.iter().map(|hit| {
            let object = objects::Hit::from(hit);
            (hit.message.conversation, object, hit_text(hit, width))
        });
        self.under_their_chats(lines, "No message matches.").await
    }

    pub(super) async fn files(&self, chat: Option<String>, kind: Option<Kind>) -> Outcome {
        let mut search = Search::new("").files(file_kind(kind)).limit(usize::MAX);
        if let Some(chat) = chat {
            search = search.in_chat(chat);
        }
        let hits = self.found(search).await?.hits;
        let messages: Vec<_> = hits.into_iter().map(|hit| hit.message).collect();
        self.list(&messages, "No files.").await
    }

    async fn found(&self, search: Search) -> Outcome<SearchResults> {
        let results = self.client.search(search).await?;
        if !results.is_complete {
            self.warn_of_lacking_history();
        }
        Ok(results)
    }
}

fn file_kind(kind: Option<Kind>) -> FileKind {
    match kind {
        None => FileKind::Any,
        Some(Kind::Media) => FileKind::Media,
        Some(Kind::Audio) => FileKind::Audio,
        Some(Kind::Document) => FileKind::Document,
    }
}
