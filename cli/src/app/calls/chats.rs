//! Reading, writing and acting on messages.

use heirloom_client_core::{Client, Draft, Error, HistoryQuery, MessageId, MessageRef, Search};
use serde_json::{Value, json};

use super::{
    Answer, Call, once_saved,
    requests::{Chats, Outgoing, Shown},
};
use crate::{
    app::{Named, refusal::Refusal, views},
    views::message_json,
};

/// More than the page ever shows at once.
const MOST_MESSAGES: u16 = 1000;

impl Outgoing {
    pub(in crate::app) async fn queue(
        self,
        client: &Client,
        draft: impl FnOnce(String) -> Draft,
    ) -> Result<(), Refusal> {
        let answered = self.reply_to.as_ref().map(Shown::message).transpose()?;
        let draft = answered.into_iter().fold(draft(self.text), Draft::reply_to);
        client
            .queue(&self.chat, if self.force { draft.force() } else { draft })
            .await?;
        Ok(())
    }
}

impl Shown {
    pub(in crate::app) fn message(&self) -> Result<MessageRef, Refusal> {
        let id = self
            .id
            .as_ref()
            .and_then(|id| id.parse().ok())
            .ok_or_else(Refusal::malformed)?;
        let author = self
            .from_account
            .as_ref()
            .map(|author| author.parse())
            .transpose();
        Ok(MessageRef::by_id(
            author.map_err(|_| Refusal::malformed())?,
            id,
        ))
    }

    /// Its sequence by now, unless it is gone.
    async fn locate(&self, client: &Client, chat: &str) -> Option<u64> {
        // Two rows may have one id, so the old place is tried first.
        let in_place = client.stored_message(chat, self.seq).await.ok();
        if in_place.is_some_and(|message| Some(message.id.to_string()) == self.id) {
            return Some(self.seq);
        }
        client
            .stored_message(chat, self.message().ok()?)
            .await
            .ok()?
            .seq
    }

    async fn place(&self, client: &Client, chat: &str) -> u64 {
        self.locate(client, chat).await.unwrap_or(self.seq)
    }
}

async fn page(client: &Client, chat: &str, query: HistoryQuery) -> Result<Value, Error> {
    let history = client.history(chat, query).await?;
    Ok(
        json!({"messages": views::messages(client, &history.messages).await, "complete": history.is_complete}),
    )
}

pub(in crate::app) async fn chats(
    Named(device): Named,
    Call(call): Call<Chats>,
) -> Result<Answer, Refusal> {
    let client = device.client()?;
    let parse = |id: String| id.parse::<MessageId>().map_err(|_| Refusal::malformed());
    let changes_history = matches!(call, Chats::Star { .. } | Chats::Delete { .. });
    let answer = match call {
        Chats::History {
            chat,
            before,
            limit,
        } => {
            let newest = HistoryQuery::newest(limit.min(MOST_MESSAGES).into());
            let query = match before {
                Some(before) => newest.before(before.place(&client, &chat).await),
                None => newest,
            };
            page(&client, &chat, query).await?
        }
        Chats::HistoryAfter { chat, after, limit } => {
            let query = HistoryQuery::after(
                after.place(&client, &chat).await,
                limit.min(MOST_MESSAGES).into(),
            );
            page(&client, &chat, query).await?
        }
        Chats::Locate { chat, message } => message.locate(&client, &chat).await.into(),
        Chats::Search { query, chat, limit } => {
            let search = chat.iter().fold(
                Search::new(query).limit(limit.min(MOST_MESSAGES).into()),
                Search::in_chat,
            );
            let found = client.search(search).await?;
            json!({"messages": found.hits.iter().map(views::hit).collect::<Value>(), "complete": found.is_complete})
        }
        Chats::Starred {} => client.starred().await?.iter().map(message_json).collect(),
        Chats::Send(message) => message.queue(&client, Draft::text).await?.into(),
        Chats::Retry { id } => client.retry(parse(id)?).await?.into(),
        Chats::Cancel { id } => client.cancel(parse(id)?).await?.into(),
        Chats::Read { chat, message } => {
            once_saved(client.mark_read_through(&chat, message.message()?).await)?.into()
        }
        Chats::Typing { chat } => client.typing(&chat).await?.into(),
        Chats::Mute { chat, on } => once_saved(client.mute(&chat, on).await)?.into(),
        Chats::Star { chat, message, on } => {
            once_saved(client.star(&chat, message.message()?, on).await)?.into()
        }
        Chats::Delete {
            chat,
            message,
            for_everyone: false,
            ..
        } => once_saved(client.delete_for_me(&chat, message.message()?).await)?.into(),
        Chats::Delete {
            chat,
            message,
            proof: None,
            ..
        } => once_saved(client.delete_for_everyone(&chat, message.message()?).await)?.into(),
        Chats::Delete {
            chat,
            message,
            proof: Some(proof),
            ..
        } => {
            let proof = proof.read(client.name())?;
            client
                .delete_for_everyone_with_proof(&chat, message.message()?, &proof)
                .await?
                .into()
        }
        Chats::Report {
            chat,
            message,
            reason,
        } => client
            .report(&chat, message.message()?, &reason)
            .await?
            .into(),
        Chats::SeenBy { chat, message } => client.seen_by(&chat, message.message()?).await?.into(),
    };
    if changes_history {
        device.revise();
    }
    Ok(Answer(answer))
}
