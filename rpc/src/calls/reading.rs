//! Reading chats: the inbox, history, search and stars. Nothing here marks a message as read.

use std::{pin::pin, sync::Arc};

use futures_util::{StreamExt, stream};
use heirloom_client_core::{self as sdk, Client, ErrorKind, HistoryQuery};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{MessageRef, NoParams, OneMessage};
use crate::{
    Failure, Result, Time,
    objects::{
        Chat, History, Message, NewChat, SearchResults, ShownMessage, Stretch, Timeline, list,
    },
    session::Session,
    subscription::Updates,
};

/// How many messages are wanted: 50 by default, and at most 1,000.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "u16")]
#[schemars(!try_from)]
struct Limit(#[schemars(range(max = 1000))] u16);

impl Default for Limit {
    fn default() -> Self {
        Self(50)
    }
}

impl TryFrom<u16> for Limit {
    type Error = &'static str;

    fn try_from(limit: u16) -> Result<Self, Self::Error> {
        if limit > 1000 {
            return Err("more than 1,000");
        }
        Ok(Self(limit))
    }
}

pub(crate) async fn inbox(session: Arc<Session>, _: NoParams) -> Result<Vec<Chat>> {
    Ok(list(&session.client()?.inbox().await?))
}

pub(crate) async fn watch_inbox(
    session: Arc<Session>,
    _: NoParams,
    mut updates: Updates<Vec<Chat>>,
) -> Result {
    let mut watch = session.client()?.watch_inbox();
    loop {
        updates.show(list(&watch.next().await?)).await?;
        updates.pause().await;
    }
}

pub(crate) async fn new_chats(session: Arc<Session>, _: NoParams) -> Result<Vec<NewChat>> {
    Ok(list(&session.client()?.new_chats().await?))
}

pub(crate) async fn watch_new_chats(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Vec<NewChat>>,
) -> Result {
    updates
        .follow(|| new_chats(session.clone(), NoParams {}))
        .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HistoryBefore {
    chat: String,
    /// By default, the part ends with the chat's newest message.
    before: Option<MessageRef>,
    /// Reads only what the device has, and never waits for the server.
    #[serde(default)]
    offline: bool,
    #[serde(default)]
    limit: Limit,
}

pub(crate) async fn history(session: Arc<Session>, params: HistoryBefore) -> Result<History> {
    let client = session.client()?;
    let mut query = HistoryQuery::newest(params.limit.0.into());
    if let Some(message) = params.before {
        query = query.before(current_seq(&client, &params.chat, message).await?);
    }
    if params.offline {
        query = query.offline();
    }
    read_history(&client, &params.chat, query).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HistoryAfter {
    chat: String,
    /// By default, the part starts with the chat's first message.
    after: Option<MessageRef>,
    /// Reads only what the device has, and never waits for the server.
    #[serde(default)]
    offline: bool,
    #[serde(default)]
    limit: Limit,
}

pub(crate) async fn history_after(session: Arc<Session>, params: HistoryAfter) -> Result<History> {
    let client = session.client()?;
    let seq = match params.after {
        Some(message) => current_seq(&client, &params.chat, message).await?,
        None => 0,
    };
    let mut query = HistoryQuery::after(seq, params.limit.0.into());
    if params.offline {
        query = query.offline();
    }
    read_history(&client, &params.chat, query).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WatchHistory {
    chat: String,
    /// The first message of the part. If it leaves the chat, the subscription ends.
    from: MessageRef,
    #[serde(default)]
    limit: Limit,
}

pub(crate) async fn watch_history(
    session: Arc<Session>,
    params: WatchHistory,
    updates: Updates<Stretch>,
) -> Result {
    let client = session.client()?;
    let chat = &params.chat;
    let read = || async {
        // The SDK reads what comes after a message, so the part starts after the previous one.
        let first = current_seq(&client, chat, params.from).await?;
        let query = HistoryQuery::newest(1).before(first).offline();
        let previous = client.history(chat, query).await?.messages.pop();
        let start = previous.and_then(|message| message.seq);
        let query = HistoryQuery::after(start.unwrap_or(0), params.limit.0.into()).offline();
        Ok(Stretch {
            messages: read_history(&client, chat, query).await?.messages,
            has_older: start.is_some(),
        })
    };
    updates.follow(read).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WatchTimeline {
    /// It need not have a message yet.
    chat: String,
    #[serde(default)]
    limit: Limit,
}

pub(crate) async fn watch_timeline(
    session: Arc<Session>,
    params: WatchTimeline,
    mut updates: Updates<Timeline>,
) -> Result {
    let client = session.client()?;
    let limit = params.limit.0;
    let mut watch = client.watch_timeline(params.chat, limit.into()).await?;
    let mut timeline = watch.next().await?;
    // As a stream, a read that is under way is not started over when the other branch below wins.
    let mut later = pin!(stream::unfold(watch, |mut watch| async move {
        Some((watch.next().await, watch))
    }));
    loop {
        let sent = timeline.messages.iter().filter(|it| it.seq.is_some());
        let whole = sent.count() < limit.into();
        let typing = timeline.typing.iter().map(|it| it.name.clone()).collect();
        let messages = with_quotes(&client, &timeline.messages).await;
        updates
            .show(Timeline {
                messages,
                typing,
                whole,
                first_unread: timeline.first_unread,
            })
            .await?;
        tokio::select! {
            Some(next) = later.next() => timeline = next?,
            // A quoted message can change while the timeline itself does not.
            () = updates.next_change() => {}
        }
    }
}

pub(crate) async fn message(session: Arc<Session>, params: OneMessage) -> Result<ShownMessage> {
    let client = session.client()?;
    let message = client.message(params.chat, params.message).await?;
    Ok(with_quote(&client, &message).await)
}

pub(crate) async fn quoted_message(
    session: Arc<Session>,
    params: OneMessage,
) -> Result<ShownMessage> {
    let client = session.client()?;
    let reply = client.message(params.chat, params.message).await?;
    let Some(seq) = reply.reply_to else {
        let advice = "that message answers no other; look at its `reply_to` first";
        return Err(Failure::of_kind(ErrorKind::NotFound, advice));
    };
    let quoted = client.message(reply.conversation, seq).await?;
    Ok(with_quote(&client, &quoted).await)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MessageAt {
    chat: String,
    time: Time,
}

pub(crate) async fn message_at(
    session: Arc<Session>,
    params: MessageAt,
) -> Result<Option<Message>> {
    let client = session.client()?;
    let message = client.message_at(params.chat, params.time.0).await?;
    Ok(message.as_ref().map(Message::from))
}

/// Any file, pictures and videos, sound, or the other files.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum FileKind {
    File,
    Media,
    Audio,
    Document,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    /// A message matches if it contains every word. Case, width and accents do not matter. It may be
    /// empty if the search is narrowed in another way.
    query: String,
    /// Only in this chat.
    chat: Option<String>,
    /// Only by the person with this name.
    from: Option<String>,
    /// Only from this time on.
    after: Option<Time>,
    /// Only earlier than this. For the next page, give the last hit's `accepted_at`.
    before: Option<Time>,
    /// Only files of this kind.
    kind: Option<FileKind>,
    #[serde(default)]
    limit: Limit,
}

pub(crate) async fn search(session: Arc<Session>, params: Search) -> Result<SearchResults> {
    let mut search = sdk::Search::new(params.query).limit(params.limit.0.into());
    if let Some(chat) = params.chat {
        search = search.in_chat(chat);
    }
    if let Some(name) = params.from {
        search = search.by(name);
    }
    if let Some(time) = params.after {
        search = search.after(time.0);
    }
    if let Some(time) = params.before {
        search = search.before(time.0);
    }
    if let Some(kind) = params.kind {
        search = search.files(match kind {
            FileKind::File => sdk::FileKind::Any,
            FileKind::Media => sdk::FileKind::Media,
            FileKind::Audio => sdk::FileKind::Audio,
            FileKind::Document => sdk::FileKind::Document,
        });
    }
    let results = session.client()?.search(search).await?;
    Ok(SearchResults {
        messages: list(&results.hits),
        complete: results.is_complete,
    })
}

pub(crate) async fn watch_search(
    session: Arc<Session>,
    params: Search,
    updates: Updates<SearchResults>,
) -> Result {
    updates
        .follow(|| search(session.clone(), params.clone()))
        .await
}

pub(crate) async fn starred(session: Arc<Session>, _: NoParams) -> Result<Vec<Message>> {
    Ok(list(&session.client()?.starred().await?))
}

pub(crate) async fn watch_starred(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Vec<Message>>,
) -> Result {
    updates
        .follow(|| starred(session.clone(), NoParams {}))
        .await
}

/// The sequence that a message has by now. The SDK pages by sequences, which callers never give.
async fn current_seq(client: &Client, chat: &str, message: MessageRef) -> Result<u64> {
    client
        .stored_message(chat, message)
        .await?
        .seq
        .ok_or_else(|| {
            let advice = "that message has no place in the chat yet; wait until it is sent";
            Failure::of_kind(ErrorKind::NotFound, advice)
        })
}

async fn read_history(client: &Client, chat: &str, query: HistoryQuery) -> Result<History> {
    let history = client.history(chat, query).await?;
    Ok(History {
        messages: with_quotes(client, &history.messages).await,
        complete: history.is_complete,
    })
}

async fn with_quotes(client: &Client, messages: &[sdk::Message]) -> Vec<ShownMessage> {
    let mut shown = Vec::new();
    for message in messages {
        shown.push(with_quote(client, message).await);
    }
    shown
}

async fn with_quote(client: &Client, message: &sdk::Message) -> ShownMessage {
    let quote = match message.reply_to {
        Some(seq) => client.stored_message(message.conversation, seq).await.ok(),
        None => None,
    };
    ShownMessage::new(message, quote.as_ref())
}
