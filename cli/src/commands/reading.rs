//! Commands that only look: they catch up first, answer from the device, and mark nothing as read.

use std::{collections::HashMap, time::SystemTime};

use heirloom_client_core::{ConversationId, Error, HistoryQuery, Message};
use heirloom_rpc::{
    objects,
    words::{count, local_time},
};
use serde::Serialize;

use super::{Context, setup::warn_of_pending};
use crate::{
    args::{OneMessage, Reading},
    failure::{Exit, Failure, Outcome},
    lines::{chat_name, inbox_lines, message_text, name_width},
    output::inline,
    text::{BAD, FAINT, GOOD, STRONG, Text, plain, styled, table},
};

/// Chats' names, looked up once.
#[derive(Default)]
pub(super) struct Names(HashMap<ConversationId, String>);

impl Names {
    pub(super) async fn of(&mut self, context: &Context, id: ConversationId) -> String {
        if !context.out.json && !self.0.contains_key(&id) {
            self.0.insert(
                id,
                context
                    .client
                    .chat(id)
                    .await
                    .map_or(id.to_string(), |chat| chat_name(&chat)),
            );
        }
        self.0.get(&id).cloned().unwrap_or_default()
    }
}

impl Context {
    pub(super) async fn read(&self, command: Reading) -> Outcome {
        let (client, out, is_online) = (&self.client, self.out, self.catch_up_if_possible().await?);
        if matches!(command, Reading::Inbox { .. } | Reading::Starred)
            && !client.has_all_history().await?
        {
            self.warn_of_lacking_history();
        }
        match command {
            Reading::Inbox { archived } => self.inbox(archived).await,
            Reading::History {
                chat,
                limit,
                before,
                since,
                all,
            } => {
                let limit = if all { u64::MAX } else { limit };
                let mut query = match (since, before) {
                    (Some(time), _) => self.history_since(&chat, time, limit).await?,
                    (None, Some(seq)) => HistoryQuery::newest(limit).before(seq),
                    (None, None) => HistoryQuery::newest(limit),
                };
                if !is_online {
                    query = query.offline();
                }
                self.history(&chat, query).await
            }
            Reading::Search(args) => self.search(args).await,
            Reading::Files { chat, kind } => self.files(chat, kind).await,
            Reading::Versions(OneMessage { chat, seq }) => {
                let versions = client.versions(&chat, seq).await?;
                let lines = versions.iter().map(|version| {
                    let time = styled(FAINT, local_time(version.at));
                    let margin = plain(" ".repeat(time.width())) + styled(FAINT, "| ");
                    time + "  " + plain(&version.text).hanging(&margin)
                });
                let objects = versions.iter().map(objects::Version::from);
                out.show_all(objects, lines, "That has no text.")
            }
            Reading::Starred => {
                self.list(&client.starred().await?, "No message is starred.")
                    .await
            }
            Reading::Notices => {
                client.take_notices().await?;
                let notices = client.notices().await?;
                let objects = notices.iter().map(objects::Notice::from);
                let lines = notices
                    .iter()
                    .map(|it| styled(FAINT, local_time(it.at)) + "  " + plain(inline(&it.message)));
                out.show_all(objects, lines, "No security notices.")
            }
        }
    }

    pub(super) fn warn_of_lacking_history(&self) {
        self.out.warn(
            "incomplete",
            "history is still arriving, so some messages or edits may be lacking; `heirloom sync` fetches them",
        )
    }

    async fn inbox(&self, archived: bool) -> Outcome {
        warn_of_pending(self.out, &self.client).await?;
        let mut chats = self.client.inbox().await?;
        let has_archived = chats.iter().any(|chat| chat.is_archived);
        chats.retain(|chat| chat.is_archived == archived);
        let if_none = if archived {
            "No chat is archived."
        } else if has_archived {
            "All your chats are archived. List them with: heirloom inbox --archived"
        } else {
            "No chats yet. Start one with: heirloom send @name \"hello\""
        };
        let objects = chats.iter().map(objects::Chat::from);
        self.out.show_all(objects, inbox_lines(&chats), if_none)
    }

    /// The SDK reads what comes after a message, so this starts after the last one before `time`.
    async fn history_since(
        &self,
        chat: &str,
        time: SystemTime,
        limit: u64,
    ) -> Outcome<HistoryQuery> {
        let first = self.client.message_at(chat, time).await?;
        let first = first.filter(|message| message.accepted_at >= Some(time));
        let end = first.and_then(|message| message.seq).unwrap_or(u64::MAX);
        let earlier = HistoryQuery::newest(1).before(end).offline();
        let last = self.client.history(chat, earlier).await?.messages.pop();
        Ok(HistoryQuery::after(
            last.and_then(|it| it.seq).unwrap_or(0),
            limit,
        ))
    }

    async fn history(&self, chat: &str, query: HistoryQuery) -> Outcome {
        let history = self.client.history(chat, query).await?;
        let messages = &history.messages;
        let width = name_width(messages);
        let lines = messages.iter().map(|message| message_text(message, width));
        let objects = messages.iter().map(objects::Message::from);
        self.out.show_all(objects, lines, "No messages.")?;
        let last = messages.last();
        let mut readers = last.and_then(|it| it.seen_by.clone()).unwrap_or_default();
        readers.retain(|name| name != self.client.name());
        if !readers.is_empty() {
            let seen = format!("       Seen by {}", readers.join(", "));
            self.out.say_styled(styled(FAINT, seen))?;
        }
        if !history.is_complete {
            self.warn_of_lacking_history();
        }
        Ok(())
    }

    /// The message that the user means by `seq`, and any error that only delays the catch-up that
    /// this makes.
    ///
    /// It is looked up before catching up: after a rollback on the server, the number may become
    /// another message's.
    pub(super) async fn meant(&self, chat: &str, seq: u64) -> Outcome<(Message, Option<Error>)> {
        let shown = self.client.stored_message(chat, seq).await;
        let waiting = self.catch_up_or_wait().await?;
        let message = match shown {
            Ok(message) => message,
            Err(_) => self.client.message(chat, seq).await?,
        };
        Ok((message, waiting))
    }

    /// Messages from several chats.
    pub(super) async fn list(&self, messages: &[Message], if_none: &str) -> Outcome {
        let width = name_width(messages);
        let results = messages.iter().map(|it| {
            (
                it.conversation,
                objects::Message::from(it),
                message_text(it, width),
            )
        });
        self.under_their_chats(results, if_none).await
    }

    pub(super) async fn under_their_chats(
        &self,
        results: impl Iterator<Item = (ConversationId, impl Serialize, Text)>,
        if_none: &str,
    ) -> Outcome {
        let (mut names, mut last_chat) = (Names::default(), None);
        for (chat, object, line) in results {
            if last_chat.replace(chat) != Some(chat) {
                self.out
                    .say_styled(styled(STRONG, names.of(self, chat).await))?;
            }
            self.out.show_styled(object, || line)?;
        }
        if last_chat.is_none() {
            self.out.say(if_none)
        } else {
            Ok(())
        }
    }

    pub(super) async fn verify(&self, chat: Option<String>) -> Outcome {
        self.client.catch_up().await?;
        let (mut names, mut rows) = (Names::default(), Vec::new());
        let all = self.client.verify(chat.map(Into::into)).await?;
        for checked in &all {
            let verdict = if checked.problems.is_empty() {
                styled(GOOD, "ok")
            } else {
                styled(BAD, "FAIL")
            };
            rows.push(match checked.conversation {
                Some(id) => [
                    verdict,
                    styled(STRONG, names.of(self, id).await),
                    plain(format_args!(
                        "verified through row {}",
                        checked.verified_through
                    )),
                ],
                None => [verdict, styled(STRONG, "The account"), Text::default()],
            });
        }
        let objects = all.iter().map(objects::Verification::from);
        let lines = table(rows).into_iter().zip(&all).map(|(heading, checked)| {
            checked
                .problems
                .iter()
                .fold(heading, |text, problem| text + "\n      " + plain(problem))
        });
        self.out
            .show_all(objects, lines, "There are no chats to verify.")?;
        let problems: usize = all.iter().map(|checked| checked.problems.len()).sum();
        let message = format!(
            "the server's copy has {}; show this to its operator, and keep this device",
            count(problems, "problem")
        );
        if problems == 0 {
            Ok(())
        } else {
            Err(Failure::new(
                Exit::Unverified,
                "failed_verification",
                message,
            ))
        }
    }
}
