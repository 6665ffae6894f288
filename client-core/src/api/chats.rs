//! Reading chats, acting on their messages, and changing groups.

use std::time::SystemTime;

use crate::{
    api::{boxing::Boxed, client::Client},
    error::Result,
    flows::{
        account::recovery,
        chats::{acting, groups, reading},
        core::Core,
    },
    model::{
        Chat, ChatRef, GroupChange, History, HistoryQuery, Message, MessageRef, NewChat,
        RecoverySecret, Search, SearchResults,
    },
    views::{inbox, messages},
};

impl Client {
    /// Every chat, most recently active first, requests and archived ones included. It reads the
    /// device only.
    pub async fn inbox(&self) -> Result<Vec<Chat>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Chat>> {
            Box::pin(core.db.read(inbox::chats))
        }
        boxed(&self.core).await
    }

    /// The direct chats that the inbox lacks because their first message is queued or has failed,
    /// newest first.
    pub async fn new_chats(&self) -> Result<Vec<NewChat>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<NewChat>> {
            Box::pin(core.db.read(inbox::new_chats))
        }
        boxed(&self.core).await
    }

    /// One chat. It reads the device only.
    pub async fn chat(&self, chat: impl Into<ChatRef>) -> Result<Chat> {
        fn boxed(core: &Core, chat: ChatRef) -> Boxed<'_, Chat> {
            Box::pin(reading::chat(core, chat))
        }
        boxed(&self.core, chat.into()).await
    }

    /// Reads a chat. During a restore it fetches the part that is asked for, if the server can be
    /// reached.
    pub async fn history(&self, chat: impl Into<ChatRef>, query: HistoryQuery) -> Result<History> {
        fn boxed(core: &Core, chat: ChatRef, query: HistoryQuery) -> Boxed<'_, History> {
            Box::pin(reading::history(core, chat, query))
        }
        boxed(&self.core, chat.into(), query).await
    }

    /// One message, as it is now. It is fetched if a restore has not come to it yet.
    pub async fn message(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Message> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, Message> {
            Box::pin(reading::message(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// The same, from the device alone.
    pub async fn stored_message(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Message> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, Message> {
            Box::pin(reading::stored_message(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// The first message of a chat from `time` on or, if there is none, its newest. During a restore
    /// it fetches the chat first, if the server can be reached.
    pub async fn message_at(
        &self,
        chat: impl Into<ChatRef>,
        time: SystemTime,
    ) -> Result<Option<Message>> {
        fn boxed(core: &Core, chat: ChatRef, time: SystemTime) -> Boxed<'_, Option<Message>> {
            Box::pin(reading::message_at(core, chat, time))
        }
        boxed(&self.core, chat.into(), time).await
    }

    /// This account's starred messages, newest first.
    pub async fn starred(&self) -> Result<Vec<Message>> {
        fn boxed(core: &Core) -> Boxed<'_, Vec<Message>> {
            Box::pin(core.db.read(messages::starred))
        }
        boxed(&self.core).await
    }

    /// Searches what the device has. Case, width and accents do not matter.
    pub async fn search(&self, search: impl Into<Search>) -> Result<SearchResults> {
        fn boxed(core: &Core, search: Search) -> Boxed<'_, SearchResults> {
            Box::pin(reading::search(core, search))
        }
        boxed(&self.core, search.into()).await
    }

    /// Who has read a message, its author aside. It asks the server, so it also serves large
    /// groups.
    pub async fn seen_by(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Vec<String>> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, Vec<String>> {
            Box::pin(reading::seen_by(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// The same, from the device alone. In a large group that is what the server last said.
    pub async fn stored_seen_by(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Vec<String>> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, Vec<String>> {
            Box::pin(reading::stored_seen_by(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// Moves this account's read marker forward to `through`, or to the chat's newest message.
    pub async fn mark_read(&self, chat: impl Into<ChatRef>, through: Option<u64>) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef, through: Option<u64>) -> Boxed<'_, ()> {
            Box::pin(acting::mark_read(core, chat, through))
        }
        boxed(&self.core, chat.into(), through).await
    }

    /// Marks a message as read, and all that is shown before it.
    pub async fn mark_read_through(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, ()> {
            Box::pin(acting::mark_read_through(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// Tells the members who have the chat open that this account is typing. It lasts five seconds.
    pub async fn typing(&self, chat: impl Into<ChatRef>) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef) -> Boxed<'_, ()> {
            Box::pin(acting::typing(core, chat))
        }
        boxed(&self.core, chat.into()).await
    }

    /// Stars a message on all of this account's devices, or takes the star off.
    pub async fn star(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        is_starred: bool,
    ) -> Result<()> {
        fn boxed(
            core: &Core,
            chat: ChatRef,
            message: MessageRef,
            is_starred: bool,
        ) -> Boxed<'_, ()> {
            Box::pin(acting::star(core, chat, message, is_starred))
        }
        boxed(&self.core, chat.into(), message.into(), is_starred).await
    }

    /// Reports a message. This gives the server's operator the key of that one message, and of its
    /// newest edit: tell the user first.
    pub async fn report(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        reason: &str,
    ) -> Result<()> {
        fn boxed<'a>(
            core: &'a Core,
            chat: ChatRef,
            message: MessageRef,
            reason: &'a str,
        ) -> Boxed<'a, ()> {
            Box::pin(acting::report(core, chat, message, reason))
        }
        boxed(&self.core, chat.into(), message.into(), reason).await
    }

    /// Deletes a message on all of this account's devices. Other members keep it, and so does the
    /// server, sealed.
    pub async fn delete_for_me(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, ()> {
            Box::pin(acting::delete_for_me(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// Deletes one of this account's messages on the server and on every reader's devices, also in
    /// a chat that the account has left or is blocked in.
    ///
    /// Beyond 100 messages a day that are over a day old or were put back, it fails with
    /// [`ErrorKind::NeedsProof`].
    pub async fn delete_for_everyone(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<()> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, ()> {
            Box::pin(acting::delete_for_everyone(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }

    /// The same, with the recovery code or passphrase as proof in case the day's allowance is used
    /// up.
    pub async fn delete_for_everyone_with_proof(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        proof: &RecoverySecret,
    ) -> Result<()> {
        fn boxed<'a>(
            core: &'a Core,
            chat: ChatRef,
            message: MessageRef,
            proof: &'a RecoverySecret,
        ) -> Boxed<'a, ()> {
            Box::pin(recovery::delete_with_proof(core, chat, message, proof))
        }
        boxed(&self.core, chat.into(), message.into(), proof).await
    }

    /// Creates a group with this account as its admin.
    pub async fn create_group(
        &self,
        title: &str,
        names: &[impl AsRef<str> + Sync],
    ) -> Result<Chat> {
        fn boxed<'a>(core: &'a Core, title: &'a str, names: Vec<String>) -> Boxed<'a, Chat> {
            Box::pin(groups::create(core, title, names))
        }
        let names = names.iter().map(|name| name.as_ref().to_owned()).collect();
        boxed(&self.core, title, names).await
    }

    /// Changes a group, and returns it as it is then.
    pub async fn change_group(
        &self,
        chat: impl Into<ChatRef>,
        change: GroupChange,
    ) -> Result<Chat> {
        fn boxed(core: &Core, chat: ChatRef, change: GroupChange) -> Boxed<'_, Chat> {
            Box::pin(groups::change(core, chat, change))
        }
        boxed(&self.core, chat.into(), change).await
    }
}
