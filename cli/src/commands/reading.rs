//! Commands that only look: they catch up first, answer from the device, and mark nothing as read.

use std::collections::HashMap;

use heirloom_client_core::{ConversationId, Error, HistoryQuery, Message, Search};
use heirloom_rpc::{
    objects,
    words::{count, local_time},
};
use serde::Serialize;

use super::{Context, setup::warn_of_pending};
use crate::{
    args::Reading,
    failure::{Exit, Failure, Outcome},
    lines::{chat_name, hit_text, inbox_lines, message_text, name_width},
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
        let incomplete = || {
            out.warn(
                "incomplete",
                "history is still arriving, so some messages may be lacking; `heirloom sync` fetches them",
            )
        };
        if matches!(command, Reading::Inbox | Reading::Starred) && !client.has_all_history().await?
        {
            incomplete();
        }
        match command {
            Reading::Inbox => {
                warn_of_pending(out, client).await?;
                let chats = client.inbox().await?;
                let if_none = "No chats yet. Start one with: heirloom send @name \"hello\"";
                out.show_all(
                    chats.iter().map(objects::Chat::from),
                    inbox_lines(&chats),
                    if_none,
                )
            }
            Reading::History {
                chat,
                limit,
                before,
                all,
            } => {
                let query = before.into_iter().fold(
                    if all {
                        HistoryQuery::all()
                    } else {
                        HistoryQuery::newest(limit)
                    },
                    HistoryQuery::before,
                );
                let history = client
                    .history(&chat, if is_online { query } else { query.offline() })
                    .await?;
                let width = name_width(&history.messages);
                let lines = history
                    .messages
                    .iter()
                    .map(|message| message_text(message, width));
                out.show_all(
                    history.messages.iter().map(objects::Message::from),
                    lines,
                    "No messages.",
                )?;
                if let Some(readers) = history
                    .messages
                    .last()
                    .and_then(|last| last.seen_by.as_ref())
                {
                    let others: Vec<_> = readers
                        .iter()
                        .map(String::as_str)
                        .filter(|name| *name != client.name())
                        .collect();
                    (!others.is_empty())
                        .then(|| {
                            out.say_styled(styled(
                                FAINT,
                                format_args!("       Seen by {}", others.join(", ")),
                            ))
                        })
                        .transpose()?;
                }
                if !history.is_complete {
                    incomplete();
                }
                Ok(())
            }
            Reading::Search {
                query,
                chat,
                from,
                limit,
                all,
            } => {
                let search = from.into_iter().fold(
                    Search::new(query.join(" ")).limit(if all { usize::MAX } else { limit }),
                    Search::by,
                );
                let results = client
                    .search(chat.iter().fold(search, Search::in_chat))
                    .await?;
                if !results.is_complete {
                    incomplete();
                }
                let width = name_width(results.hits.iter().map(|hit| &hit.message));
                let hits = results.hits.iter().map(|hit| {
                    let object = objects::Hit::from(hit);
                    (hit.message.conversation, object, hit_text(hit, width))
                });
                self.under_their_chats(hits, "No message matches.").await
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

    async fn under_their_chats(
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
