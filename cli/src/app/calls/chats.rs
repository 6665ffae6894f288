//! Reading, writing and acting on messages.

use heirloom_client_core::{Client, Draft, Error, HistoryQuery, MessageId, Search};
use serde_json::{Value, json};

use super::{
    Answer, Call, once_saved,
    requests::{Chats, Outgoing},
};
use crate::{
    app::{Named, refusal::Refusal, views},
    views::message_json,
};

/// More than the page ever shows at once.
const MOST_MESSAGES: u16 = 1000;

impl Outgoing {
    pub(in crate::app) async fn queue(self, client: &Client, draft: impl FnOnce(String) -> Draft) -> Result<(), Error> {
        let draft = self.reply_to.into_iter().fold(draft(self.text), Draft::reply_to);
        client.queue(&self.chat, if self.force { draft.force() } else { draft }).await.map(drop)
    }
}

pub(in crate::app) async fn chats(Named(device): Named, Call(call): Call<Chats>) -> Result<Answer, Refusal> {
    let client = device.client()?;
    let parse = |id: String| id.parse::<MessageId>().map_err(|_| Refusal::malformed());
    let changes_history = matches!(call, Chats::Star { .. } | Chats::Delete { .. });
    let answer = match call {
        Chats::History { chat, before, limit } => {
            let query = HistoryQuery::newest(limit.min(MOST_MESSAGES).into()).before(before);
            let history = client.history(&chat, query).await?;
            json!({"messages": views::messages(&client, &history.messages).await, "complete": history.is_complete})
        }
        Chats::Search { query, chat, limit } => {
            let search = chat.iter().fold(Search::new(query).limit(limit.min(MOST_MESSAGES).into()), Search::in_chat);
            let found = client.search(search).await?;
            json!({"messages": found.hits.iter().map(views::hit).collect::<Value>(), "complete": found.is_complete})
        }
        Chats::Starred {} => client.starred().await?.iter().map(message_json).collect(),
        Chats::Send(message) => message.queue(&client, Draft::text).await?.into(),
        Chats::Retry { id } => client.retry(parse(id)?).await?.into(),
        Chats::Cancel { id } => client.cancel(parse(id)?).await?.into(),
        Chats::Read { chat, through } => once_saved(client.mark_read(&chat, Some(through)).await)?.into(),
        Chats::Typing { chat } => client.typing(&chat).await?.into(),
        Chats::Mute { chat, on } => once_saved(client.mute(&chat, on).await)?.into(),
        Chats::Star { chat, seq, on } => once_saved(client.star(&chat, seq, on).await)?.into(),
        Chats::Delete { chat, seq, for_everyone: false } => once_saved(client.delete_for_me(&chat, seq).await)?.into(),
        Chats::Delete { chat, seq, .. } => once_saved(client.delete_for_everyone(&chat, seq).await)?.into(),
        Chats::Report { chat, seq, reason } => client.report(&chat, seq, &reason).await?.into(),
        Chats::SeenBy { chat, seq } => client.seen_by(&chat, seq).await?.into(),
    };
    if changes_history {
        device.revise();
    }
    Ok(Answer(answer))
}
