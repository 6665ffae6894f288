//! Editing a message, reacting to one, and passing one on.

use heirloom_protocol::MessageId;

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{
        chats::{
            amending::{self, Amendment},
            forwarding,
        },
        core::Core,
    },
    model::{ChatRef, Draft, Message, MessageRef, Receipt, Version},
};

impl Client {
    /// Replaces the text, or the caption, of one of this account's messages, and returns the message
    /// once the server has the edit. Earlier versions stay readable.
    ///
    /// After an error that [`crate::Error::is_retryable`] it stays queued, as a message does.
    pub async fn edit(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        text: impl Into<Draft>,
    ) -> Result<Message> {
        fn boxed(
            core: &Core,
            chat: ChatRef,
            message: MessageRef,
            text: Draft,
        ) -> Boxed<'_, Message> {
            Box::pin(amending::send(
                core,
                chat,
                message,
                Amendment::Edit(text.into()),
            ))
        }
        boxed(&self.core, chat.into(), message.into(), text.into()).await
    }

    /// Queues an edit, as [`Client::queue`] does a message. It shows on this device at once.
    pub async fn queue_edit(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        text: impl Into<Draft>,
    ) -> Result<MessageId> {
        fn boxed(
            core: &Core,
            chat: ChatRef,
            message: MessageRef,
            text: Draft,
        ) -> Boxed<'_, MessageId> {
            Box::pin(amending::queue(
                core,
                chat,
                message,
                Amendment::Edit(text.into()),
            ))
        }
        boxed(&self.core, chat.into(), message.into(), text.into()).await
    }

    /// What a message said when it was sent, and after each of its last 100 edits. Oldest first.
    pub async fn versions(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Vec<Version>> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, Vec<Version>> {
            Box::pin(amending::versions(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// Reacts to a message with one emoji, in place of this account's earlier reaction. `None` takes
    /// that back. It returns the message once the server has the reaction.
    pub async fn react(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        emoji: Option<&str>,
    ) -> Result<Message> {
        fn boxed(
            core: &Core,
            chat: ChatRef,
            message: MessageRef,
            emoji: Option<String>,
        ) -> Boxed<'_, Message> {
            Box::pin(amending::send(
                core,
                chat,
                message,
                Amendment::Reaction(emoji),
            ))
        }
        boxed(
            &self.core,
            chat.into(),
            message.into(),
            emoji.map(String::from),
        )
        .await
    }

    /// Queues a reaction, as [`Client::queue`] does a message. It shows on this device at once.
    pub async fn queue_reaction(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        emoji: Option<&str>,
    ) -> Result<MessageId> {
        fn boxed(
            core: &Core,
            chat: ChatRef,
            message: MessageRef,
            emoji: Option<String>,
        ) -> Boxed<'_, MessageId> {
            Box::pin(amending::queue(
                core,
                chat,
                message,
                Amendment::Reaction(emoji),
            ))
        }
        boxed(
            &self.core,
            chat.into(),
            message.into(),
            emoji.map(String::from),
        )
        .await
    }

    /// Sends a copy of a text or a file to the chat `to`. It says that it is forwarded, and does not
    /// name its author. A picture or video is cleaned as any other is.
    pub async fn forward(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        to: impl Into<ChatRef>,
    ) -> Result<Receipt> {
        fn boxed(
            core: &Core,
            chat: ChatRef,
            message: MessageRef,
            to: ChatRef,
        ) -> Boxed<'_, Receipt> {
            Box::pin(forwarding::forward(core, chat, message, to))
        }
        boxed(&self.core, chat.into(), message.into(), to.into()).await
    }

    /// The draft that [`Client::forward`] would send, to be queued, forced or sent as the original.
    /// A file is fetched first, and its draft can be queued once.
    pub async fn draft_to_forward(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Draft> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, Draft> {
            Box::pin(forwarding::draft(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }
}
