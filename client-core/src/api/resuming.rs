//! Taking a chat up where the user left it: the first unread message, and what was typed there.

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{chats::resuming, core::Core},
    model::{ChatRef, Message, MessageRef, SavedDraft},
    views::saved_drafts,
};

impl Client {
    /// The unread message that is shown first, however old. During a restore it is fetched, which
    /// fails while the server is away.
    pub async fn first_unread(&self, chat: impl Into<ChatRef>) -> Result<Option<Message>> {
        fn boxed(core: &Core, chat: ChatRef) -> Boxed<'_, Option<Message>> {
            Box::pin(resuming::first_unread(core, chat))
        }
        boxed(&self.core, chat.into()).await
    }

    /// Marks a message that was in view as read, and all that is shown before it, with no network.
    /// The marker never passes rows that the device lacks, and a request stays unread. It goes out with the next sync, or at
    /// once while listening.
    pub async fn queue_read(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, ()> {
            Box::pin(resuming::queue_read(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// Stores what the user has typed in a chat, on this device alone, in place of any earlier
    /// draft. With no text and no `reply_to` it removes the draft. Sending does not.
    ///
    /// Text that holds a recovery code is refused, and the earlier text is removed.
    pub async fn save_draft(
        &self,
        chat: impl Into<ChatRef>,
        text: impl Into<String>,
        reply_to: Option<MessageRef>,
    ) -> Result<()> {
        fn boxed(
            core: &Core,
            chat: ChatRef,
            text: String,
            reply_to: Option<MessageRef>,
        ) -> Boxed<'_, ()> {
            Box::pin(resuming::save_draft(core, chat, text, reply_to))
        }
        boxed(&self.core, chat.into(), text.into(), reply_to).await
    }

    /// What [`Client::save_draft`] last stored for a chat.
    pub async fn saved_draft(&self, chat: impl Into<ChatRef>) -> Result<Option<SavedDraft>> {
        fn boxed(core: &Core, chat: ChatRef) -> Boxed<'_, Option<SavedDraft>> {
            Box::pin(core.db.read(move |tx| saved_drafts::of(tx, &chat)))
        }
        boxed(&self.core, chat.into()).await
    }
}
