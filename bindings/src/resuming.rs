//! Taking a chat up where the user left it: the first unread message, and what was typed there.

use crate::{chats::named, client::Client, error::Result, message::Message};

/// What the user has typed in a chat, and not sent.
#[derive(uniffi::Record)]
pub struct SavedDraft {
    /// Exactly as it was saved.
    pub text: String,
    /// The message that it answers, if that is still in the chat.
    pub reply_to: Option<Message>,
}

#[uniffi::export]
impl Client {
    /// The unread message that is shown first, however old. During a restore it is fetched.
    pub async fn first_unread(&self, chat: String) -> Result<Option<Message>> {
        let first = self.call(async move |client| client.first_unread(chat).await);
        Ok(first.await?.map(Into::into))
    }

    /// Marks a message that was in view as read, and all that is shown before it, with no network.
    pub async fn queue_read(&self, message: Message) -> Result<()> {
        let named = named(&message)?;
        self.call(async move |client| client.queue_read(message.conversation, named).await)
            .await
    }

    /// Stores what the user has typed in a chat, on this device alone. With no text and no
    /// `reply_to` it removes the draft.
    #[uniffi::method(default(reply_to = None))]
    pub async fn save_draft(
        &self,
        chat: String,
        text: String,
        reply_to: Option<Message>,
    ) -> Result<()> {
        let reply_to = reply_to.as_ref().map(named).transpose()?;
        self.call(async move |client| client.save_draft(chat, text, reply_to).await)
            .await
    }

    /// What `save_draft` last stored for a chat.
    pub async fn saved_draft(&self, chat: String) -> Result<Option<SavedDraft>> {
        let saved = self.call(async move |client| client.saved_draft(chat).await);
        Ok(saved.await?.map(|draft| SavedDraft {
            text: draft.text,
            reply_to: draft.reply_to.map(Into::into),
        }))
    }
}
