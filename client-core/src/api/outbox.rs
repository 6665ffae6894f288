//! Sending, and the messages that wait to be sent.

use heirloom_protocol::MessageId;

use crate::{
    api::{
        boxing::{Boxed, shareable},
        client::Client,
    },
    error::Result,
    flows::{chats::sending, context::Callback, core::Core, driver, send::uploads},
    model::{ChatRef, Draft, Message, Receipt},
    views::messages,
};

impl Client {
    /// Queues a message and waits until the server has it.
    ///
    /// After an error that [`Error::is_retryable`] it stays queued. After any other it does not.
    pub async fn send(&self, chat: impl Into<ChatRef>, draft: impl Into<Draft>) -> Result<Receipt> {
        fn boxed(core: &Core, chat: ChatRef, draft: Draft) -> Boxed<'_, Receipt> {
            Box::pin(sending::send(core, chat, draft))
        }
        boxed(&self.core, chat.into(), draft.into()).await
    }

    /// Queues a message durably, with no network. It goes out with the next send or sync, or at
    /// once while listening.
    pub async fn queue(
        &self,
        chat: impl Into<ChatRef>,
        draft: impl Into<Draft>,
    ) -> Result<MessageId> {
        fn boxed(core: &Core, chat: ChatRef, draft: Draft) -> Boxed<'_, MessageId> {
            Box::pin(sending::queue(core, chat, draft))
        }
        boxed(&self.core, chat.into(), draft.into()).await
    }

    /// Queues all of the messages, in order, or none.
    pub async fn queue_all(&self, drafts: Vec<(ChatRef, Draft)>) -> Result<Vec<MessageId>> {
        fn boxed(core: &Core, drafts: Vec<(ChatRef, Draft)>) -> Boxed<'_, Vec<MessageId>> {
            Box::pin(sending::queue_all(core, drafts))
        }
        boxed(&self.core, drafts).await
    }

    /// Sends the outbox until these queued messages are through, and gives each one's receipt, in
    /// order.
    ///
    /// At an error that is not [`Error::is_retryable`], those that got no receipt were not sent,
    /// and leave the outbox.
    pub async fn deliver(
        &self,
        ids: &[MessageId],
        acknowledged: impl FnMut(Receipt) + Send,
    ) -> Result<()> {
        fn boxed<'a>(
            core: &'a Core,
            ids: &'a [MessageId],
            acknowledged: Callback<'a, Receipt>,
        ) -> Boxed<'a, ()> {
            Box::pin(sending::deliver(core, ids, acknowledged))
        }
        boxed(&self.core, ids, &shareable(acknowledged)).await
    }

    /// Sends all that is queued, but for a file that another task or process is uploading, and what
    /// waits for that.
    pub async fn flush(&self) -> Result<()> {
        fn boxed(core: &Core) -> Boxed<'_, ()> {
            Box::pin(driver::run(core, uploads::flush_all))
        }
        boxed(&self.core).await
    }

    /// Checks that each of these is a chat or a person who exists, asking the server about names
    /// that are new.
    pub async fn check_chats(&self, chats: Vec<ChatRef>) -> Result<()> {
        fn boxed(core: &Core, chats: Vec<ChatRef>) -> Boxed<'_, ()> {
            Box::pin(sending::check_chats(core, chats))
        }
        boxed(&self.core, chats).await
    }

    /// The messages that wait or have failed, oldest first. One to a name not yet looked up has a
    /// chat id of zeros.
    pub async fn outbox(&self) -> Result<Vec<Message>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Message>> {
            Box::pin(core.db.read(messages::outbox))
        }
        boxed(&self.core).await
    }

    /// Queues a failed message again, in its old place.
    pub async fn retry(&self, id: MessageId) -> Result<()> {
        fn boxed(core: &Core, id: MessageId) -> Boxed<'_, ()> {
            Box::pin(sending::retry(core, id))
        }
        boxed(&self.core, id).await
    }

    /// Takes a message out of the outbox. One whose acknowledgement was lost may have arrived all
    /// the same.
    pub async fn cancel(&self, id: MessageId) -> Result<()> {
        fn boxed(core: &Core, id: MessageId) -> Boxed<'_, ()> {
            Box::pin(sending::cancel(core, id))
        }
        boxed(&self.core, id).await
    }
}
