//! Commands that only look: they catch up first, answer from the device, and mark nothing as read.

use std::{collections::HashMap, ops::Range};

use heirloom_client_core::{ConversationId, HistoryQuery, Message, Search};
use serde_json::json;

use super::Context;
use crate::{
    args::Reading,
    failure::{Exit, Failure, Outcome},
    views::{self, chat_json, chat_name, message_json, message_text},
};

/// Chats' names, looked up once.
#[derive(Default)]
pub(super) struct Names(HashMap<ConversationId, String>);

impl Names {
    pub(super) async fn of(&mut self, context: &Context, id: ConversationId) -> String {
        if !context.out.json && !self.0.contains_key(&id) {
            self.0.insert(id, context.client.chat(id).await.map_or(id.to_string(), |chat| chat_name(&chat)));
        }
        self.0.get(&id).cloned().unwrap_or_default()
    }
}

impl Context {
    pub(super) async fn read(&self, command: Reading) -> Outcome {
        let (client, out, is_online) = (&self.client, self.out, self.catch_up_if_possible().await?);
        let incomplete = || {
            out.warn(
                "incomplete",
                "history is still arriving, so some messages may be lacking; `heirloom sync` fetches them",
            )
        };
        if matches!(command, Reading::Inbox | Reading::Starred) && !client.has_all_history().await? {
            incomplete();
        }
        match command {
            Reading::Inbox => {
                let chats = client.inbox().await?;
                if chats.is_empty() {
                    out.say("No chats yet. Start one with: heirloom send @name \"hello\"")?;
                }
                chats.iter().try_for_each(|chat| out.show(chat_json(chat), || views::inbox_text(chat)))
            }
            Reading::History { chat, limit, before, all } => {
                let query = before
                    .into_iter()
                    .fold(if all { HistoryQuery::all() } else { HistoryQuery::newest(limit) }, HistoryQuery::before);
                let history = client.history(&chat, if is_online { query } else { query.offline() }).await?;
                history
                    .messages
                    .iter()
                    .try_for_each(|message| out.show(message_json(message), || message_text(message, &[])))?;
                if let Some(readers) = history.messages.last().and_then(|last| last.seen_by.as_ref()) {
                    let others: Vec<_> =
                        readers.iter().map(String::as_str).filter(|name| *name != client.name()).collect();
                    (!others.is_empty())
                        .then(|| out.say(format_args!("       Seen by {}", others.join(", "))))
                        .transpose()?;
                }
                if !history.is_complete {
                    incomplete();
                }
                Ok(())
            }
            Reading::Search { query, chat, from, limit, all } => {
                let search = from
                    .into_iter()
                    .fold(Search::new(query.join(" ")).limit(if all { usize::MAX } else { limit }), Search::by);
                let results = client.search(chat.iter().fold(search, Search::in_chat)).await?;
                if !results.is_complete {
                    incomplete();
                }
                self.list(
                    results.hits.into_iter().map(|hit| (hit.message, Some(hit.highlights))).collect(),
                    "No message matches.",
                )
                .await
            }
            Reading::Starred => {
                self.list(client.starred().await?.into_iter().map(|it| (it, None)).collect(), "No message is starred.")
                    .await
            }
            Reading::Notices => {
                client.take_notices().await?;
                client.notices().await?.iter().try_for_each(|notice| {
                    let object =
                        json!({"kind": notice.kind.code(), "message": notice.message, "at": views::rfc3339(notice.at)});
                    out.show(object, || format!("{}  {}", views::local_time(notice.at), notice.message))
                })
            }
        }
    }

    /// Messages from several chats, each with its highlights if it is a search hit.
    pub(super) async fn list(&self, messages: Vec<(Message, Option<Vec<Range<usize>>>)>, if_none: &str) -> Outcome {
        let (mut names, mut last_chat) = (Names::default(), None);
        if messages.is_empty() {
            self.out.say(if_none)?;
        }
        for (message, highlights) in messages {
            if last_chat.replace(message.conversation) != Some(message.conversation) {
                self.out.say(names.of(self, message.conversation).await)?;
            }
            let mut object = message_json(&message);
            if let Some(highlights) = &highlights {
                object["highlights"] = highlights.iter().map(|range| json!([range.start, range.end])).collect();
            }
            self.out.show(object, || message_text(&message, &highlights.unwrap_or_default()))?;
        }
        Ok(())
    }

    pub(super) async fn verify(&self, chat: Option<String>) -> Outcome {
        self.client.catch_up().await?;
        let (mut names, mut problems) = (Names::default(), 0);
        for checked in self.client.verify(chat.as_ref().map(Into::into)).await? {
            problems += checked.problems.len();
            let heading = match checked.conversation {
                Some(id) => format!("{}: verified through row {}", names.of(self, id).await, checked.verified_through),
                None => "The account:".into(),
            };
            let object = json!({
                "conversation": checked.conversation.map(|id| id.to_string()),
                "verified_through": checked.verified_through,
                "problems": checked.problems.iter().map(views::problem_json).collect::<Vec<_>>(),
            });
            self.out.show(object, || {
                checked.problems.iter().fold(heading, |text, problem| format!("{text}\n    {problem}"))
            })?;
        }
        let message = format!(
            "the server's copy has {}; show this to its operator, and keep this device",
            views::count(problems, "problem")
        );
        if problems == 0 { Ok(()) } else { Err(Failure::new(Exit::Unverified, "failed_verification", message)) }
    }
}
