//! Which message a caller means.

use heirloom_protocol::{
    AccountId, ConversationId, MessageId,
    wire::{Range, Target},
};

use crate::{ChatRef, Client, Error, ErrorKind, Message, Result, store::Tx, sync::Kind};

/// Names a message in a chat. It converts from a [`Message`], and from a sequence.
///
/// A sequence can become another message's when the server is restored from a backup. An app that
/// acts on a message which it has shown should give the message, or [`MessageRef::by_id`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageRef(Name);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Name {
    Seq(u64),
    Id {
        author: Option<AccountId>,
        id: MessageId,
    },
}

impl MessageRef {
    /// The message with this id and author, wherever it is by now. Only an unreadable message has
    /// no author.
    pub fn by_id(author: Option<AccountId>, id: MessageId) -> Self {
        Self(Name::Id { author, id })
    }
}

impl From<u64> for MessageRef {
    fn from(seq: u64) -> Self {
        Self(Name::Seq(seq))
    }
}

impl From<&Message> for MessageRef {
    fn from(message: &Message) -> Self {
        Self::by_id(message.from.as_ref().map(|from| from.account), message.id)
    }
}

impl Client {
    /// One message, as it is now. It is fetched if a restore has not come to it yet.
    pub async fn message(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Message> {
        let (conversation, target) = self.locate(chat.into(), message.into()).await?;
        self.read(move |tx| {
            tx.message(conversation, tx.current_seq(conversation, target)?)?
                .ok_or_else(gone)
        })
        .await
    }

    /// The same, from the device alone.
    pub async fn stored_message(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Message> {
        let (chat, message) = (chat.into(), message.into());
        self.read(move |tx| {
            let conversation = tx.existing(&chat)?;
            tx.message(conversation, tx.target(conversation, message)?.seq)?
                .ok_or_else(gone)
        })
        .await
    }

    /// Finds a message, fetching it if a restore has not come to it yet.
    pub(crate) async fn locate(
        &self,
        chat: ChatRef,
        message: MessageRef,
    ) -> Result<(ConversationId, Target)> {
        let conversation = self.read(move |tx| tx.existing(&chat)).await?;
        if let Name::Seq(seq) = message.0 {
            let sql = "SELECT 1 FROM gaps WHERE conversation = ? AND ? BETWEEN lowest AND highest";
            if self
                .read(move |tx| tx.any(sql, &[&conversation, &seq]))
                .await?
            {
                self.fetch_rows(vec![Range {
                    conversation,
                    lowest: seq,
                    highest: seq,
                }])
                .await?;
            }
        }
        self.read(move |tx| Ok((conversation, tx.target(conversation, message)?)))
            .await
    }
}

fn gone() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "that message is no longer in the chat; look at its history again",
    )
}

impl Tx<'_> {
    pub(crate) fn target(
        &self,
        conversation: ConversationId,
        message: MessageRef,
    ) -> Result<Target> {
        let found = match message.0 {
            Name::Seq(seq) => {
                let sql = "SELECT seq, author, id FROM messages WHERE conversation = ? AND seq = ? AND (is_listed OR kind = ?)";
                let advice =
                    format!("that chat has no message {seq}; its history shows the numbers");
                self.one(sql, &[&conversation, &seq, &Kind::Content])?
                    .ok_or_else(|| Error::new(ErrorKind::NotFound, advice))
            }
            Name::Id { author, id } => {
                let sql = "SELECT seq, author, id FROM messages INDEXED BY messages_by_id
                    WHERE conversation = ? AND id = ? AND author IS ? AND (is_listed OR kind = ?) ORDER BY seq LIMIT 1";
                self.one(sql, &[&conversation, &id, &author, &Kind::Content])?
                    .ok_or_else(gone)
            }
        };
        let (seq, author, id): (u64, Option<AccountId>, MessageId) = found?;
        Ok(Target {
            seq,
            author: author.unwrap_or_default(),
            id,
        })
    }
}
