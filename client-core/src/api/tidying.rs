//! Keeping the inbox in order. Each of these holds on this device at once, and on the account's
//! others once the server has it.

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{chats::tidying, core::Core},
    model::ChatRef,
};

impl Client {
    /// Accepts a stranger's request. The chat raises alerts from then on, and gets this account's
    /// profile.
    pub async fn accept(&self, chat: impl Into<ChatRef>) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef) -> Boxed<'_, ()> {
            Box::pin(tidying::accept(core, chat))
        }
        boxed(&self.core, chat.into()).await
    }

    /// Mutes a chat, or unmutes it. A muted chat raises no alerts, except for a mention in a group.
    pub async fn mute(&self, chat: impl Into<ChatRef>, is_muted: bool) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef, is_muted: bool) -> Boxed<'_, ()> {
            Box::pin(tidying::mute(core, chat, is_muted))
        }
        boxed(&self.core, chat.into(), is_muted).await
    }

    /// Puts a chat away, or brings it back. It comes back by itself with a new message, unless it is
    /// muted or left.
    pub async fn archive(&self, chat: impl Into<ChatRef>, is_archived: bool) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef, is_archived: bool) -> Boxed<'_, ()> {
            Box::pin(tidying::archive(core, chat, is_archived))
        }
        boxed(&self.core, chat.into(), is_archived).await
    }

    /// Deletes all that a chat has so far, as [`Client::delete_for_me`] does one message. It leaves
    /// the inbox until it has a new message, unless it is a group that the user takes part in.
    pub async fn clear(&self, chat: impl Into<ChatRef>) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef) -> Boxed<'_, ()> {
            Box::pin(tidying::clear(core, chat))
        }
        boxed(&self.core, chat.into()).await
    }
}
