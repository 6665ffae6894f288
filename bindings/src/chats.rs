//! Reading chats, acting on their messages, and changing groups.

use std::{sync::Arc, time::SystemTime};

use crate::{
    client::Client,
    contacts::Person,
    each,
    error::{Result, parse_id},
    message::Message,
    sdk,
    secrets::RecoverySecret,
};

/// A conversation, as the inbox shows it.
#[derive(uniffi::Record)]
pub struct Chat {
    /// Its id.
    pub conversation: String,
    /// A group's title, or the other person's name.
    pub title: String,
    /// Whether it is a group.
    pub is_group: bool,
    /// Whether this account is still in it.
    pub is_member: bool,
    /// Whether this account muted it.
    pub is_muted: bool,
    /// Its members, by name.
    pub members: Vec<Member>,
    /// Others' messages after the read marker, events and deleted ones aside.
    pub unread: u64,
    /// Its newest message.
    pub last: Option<Message>,
    /// Whether it is a direct chat with someone whom this account has blocked.
    #[uniffi(default = false)]
    pub is_blocked: bool,
    /// How many of this device's messages to it are queued or have failed.
    pub unsent: u64,
    /// The oldest of those that has failed or, if none has, the newest.
    pub unsent_preview: Option<Message>,
    /// Who becomes a group's admin if this account leaves it, as its only admin.
    pub next_admin: Option<Person>,
    /// A stranger began it, and the user has not accepted it. Reading, typing, reacting and sending
    /// all accept it.
    #[uniffi(default = false)]
    pub is_request: bool,
    /// Whether the user has put it away.
    #[uniffi(default = false)]
    pub is_archived: bool,
    /// Who began it or added this account, unless that is this account.
    #[uniffi(default = None)]
    pub invited_by: Option<Person>,
    /// Set if a group has a picture. The number changes with the picture.
    #[uniffi(default = None)]
    pub picture: Option<u64>,
    /// Whether an unread message mentions this account.
    #[uniffi(default = false)]
    pub is_mentioned: bool,
}

/// A direct chat that does not exist yet, because no message to it has been sent.
#[derive(uniffi::Record)]
pub struct NewChat {
    /// The other person's name.
    pub name: String,
    /// How many messages to them are queued or have failed.
    pub unsent: u64,
    /// The oldest of those that has failed or, if none has, the newest.
    pub unsent_preview: Message,
}

impl From<sdk::NewChat> for NewChat {
    fn from(it: sdk::NewChat) -> Self {
        Self {
            name: it.name,
            unsent: it.unsent,
            unsent_preview: it.unsent_preview.into(),
        }
    }
}

/// Someone in a chat.
#[derive(uniffi::Record)]
pub struct Member {
    /// Who.
    pub person: Person,
    /// Whether they may add, remove, promote, demote and rename.
    pub is_admin: bool,
}

impl From<sdk::Chat> for Chat {
    fn from(it: sdk::Chat) -> Self {
        let sdk::Chat {
            conversation,
            title,
            is_group,
            is_member,
            is_muted,
            is_blocked,
            members,
            unread,
            last,
            unsent,
            unsent_preview,
            next_admin,
            ..
        } = it;
        let member = |it: sdk::Member| Member {
            person: it.person.into(),
            is_admin: it.role == sdk::Role::Admin,
        };
        let (members, last) = (
            members.into_iter().map(member).collect(),
            last.map(Into::into),
        );
        Self {
            conversation: conversation.to_string(),
            title,
            is_group,
            is_member,
            is_muted,
            is_blocked,
            members,
            unread,
            last,
            unsent,
            unsent_preview: unsent_preview.map(Into::into),
            next_admin: next_admin.map(Into::into),
            is_request: it.is_request,
            is_archived: it.is_archived,
            invited_by: it.invited_by.map(Into::into),
            picture: it.picture,
            is_mentioned: it.is_mentioned,
        }
    }
}

/// A part of a chat.
#[derive(uniffi::Record)]
pub struct History {
    /// Oldest first.
    pub messages: Vec<Message>,
    /// False if some of this part has not been fetched yet.
    pub is_complete: bool,
}

#[uniffi::export]
impl Client {
    /// Every chat, most recently active first. It reads the device only.
    pub async fn inbox(&self) -> Result<Vec<Chat>> {
        self.call(async |client| client.inbox().await)
            .await
            .map(each)
    }

    /// The direct chats that the inbox lacks because their first message is queued or has failed.
    pub async fn new_chats(&self) -> Result<Vec<NewChat>> {
        self.call(async |client| client.new_chats().await)
            .await
            .map(each)
    }

    /// One chat. It reads the device only.
    pub async fn chat(&self, chat: String) -> Result<Chat> {
        self.call(async move |client| client.chat(chat).await)
            .await
            .map(Into::into)
    }

    /// The newest `limit` messages before the sequence `before`. During a restore it fetches them,
    /// unless `offline`.
    #[uniffi::method(default(limit = 50, before = None, offline = false, with_silent = false))]
    pub async fn history(
        &self,
        chat: String,
        limit: u64,
        before: Option<u64>,
        offline: bool,
        with_silent: bool,
    ) -> Result<History> {
        let query = match before {
            Some(seq) => sdk::HistoryQuery::newest(limit).before(seq),
            None => sdk::HistoryQuery::newest(limit),
        };
        let query = if offline { query.offline() } else { query };
        let query = if with_silent {
            query.with_silent()
        } else {
            query
        };
        let history = self
            .call(async move |client| client.history(chat, query).await)
            .await?;
        Ok(History {
            messages: each(history.messages),
            is_complete: history.is_complete,
        })
    }

    /// The first message of a chat from `time` on or, if there is none, its newest.
    pub async fn message_at(&self, chat: String, time: SystemTime) -> Result<Option<Message>> {
        let message = self.call(async move |client| client.message_at(chat, time).await);
        Ok(message.await?.map(Into::into))
    }

    /// This account's starred messages, newest first.
    pub async fn starred(&self) -> Result<Vec<Message>> {
        self.call(async |client| client.starred().await)
            .await
            .map(each)
    }

    /// Moves this account's read marker forward to `through`, or to the chat's newest message.
    #[uniffi::method(default(through = None))]
    pub async fn mark_read(&self, chat: String, through: Option<u64>) -> Result<()> {
        self.call(async move |client| client.mark_read(chat, through).await)
            .await
    }

    /// Who has read the message at `seq`. It asks the server, so it also serves large groups.
    pub async fn seen_by(&self, chat: String, seq: u64) -> Result<Vec<String>> {
        self.call(async move |client| client.seen_by(chat, seq).await)
            .await
    }

    /// The same, from the device alone.
    pub async fn stored_seen_by(&self, chat: String, seq: u64) -> Result<Vec<String>> {
        self.call(async move |client| client.stored_seen_by(chat, seq).await)
            .await
    }

    /// Tells the members who have the chat open that this account is typing. It lasts five seconds.
    pub async fn send_typing(&self, chat: String) -> Result<()> {
        self.call(async move |client| client.typing(chat).await)
            .await
    }

    /// Stars a message on all of this account's devices, or takes the star off.
    pub async fn star(&self, chat: String, seq: u64, is_starred: bool) -> Result<()> {
        self.call(async move |client| client.star(chat, seq, is_starred).await)
            .await
    }

    /// The sequence that a message has by now. It changes if the server is restored from a backup,
    /// so look it up just before acting on a message that has been on screen.
    pub async fn locate(&self, message: Message) -> Result<Option<u64>> {
        let named = named(&message)?;
        self.call(async move |client| Ok(client.message(message.conversation, named).await?.seq))
            .await
    }

    /// Deletes a message on all of this account's devices, for good. Other members keep it.
    pub async fn delete_for_me(&self, chat: String, seq: u64) -> Result<()> {
        self.call(async move |client| client.delete_for_me(chat, seq).await)
            .await
    }

    /// Deletes one of this account's messages on the server and on every member's devices.
    pub async fn delete_for_everyone(&self, chat: String, seq: u64) -> Result<()> {
        self.call(async move |client| client.delete_for_everyone(chat, seq).await)
            .await
    }

    /// The same for a message that was shown, wherever it is by now. Past 100 old messages in a day
    /// it fails with `needs_proof`, unless the recovery code or passphrase is given.
    #[uniffi::method(default(proof = None))]
    pub async fn delete_message_for_everyone(
        &self,
        message: Message,
        proof: Option<Arc<RecoverySecret>>,
    ) -> Result<()> {
        let named = named(&message)?;
        self.call(async move |client| match proof {
            Some(proof) => {
                client
                    .delete_for_everyone_with_proof(message.conversation, named, &proof.0)
                    .await
            }
            None => {
                client
                    .delete_for_everyone(message.conversation, named)
                    .await
            }
        })
        .await
    }

    /// Reports a message. This gives the server's operator the key of that one message: tell the
    /// user first.
    pub async fn report(&self, chat: String, seq: u64, reason: String) -> Result<()> {
        self.call(async move |client| client.report(chat, seq, &reason).await)
            .await
    }

    /// Mutes a chat on all of this account's devices, or unmutes it.
    pub async fn mute(&self, chat: String, is_muted: bool) -> Result<()> {
        self.call(async move |client| client.mute(chat, is_muted).await)
            .await
    }

    /// Accepts a stranger's request.
    pub async fn accept(&self, chat: String) -> Result<()> {
        self.call(async move |client| client.accept(chat).await)
            .await
    }

    /// Puts a chat away, or brings it back. A new message brings it back, unless it is muted or left.
    pub async fn archive(&self, chat: String, is_archived: bool) -> Result<()> {
        self.call(async move |client| client.archive(chat, is_archived).await)
            .await
    }

    /// Deletes all of a chat's messages on this account's devices, for good.
    pub async fn clear(&self, chat: String) -> Result<()> {
        self.call(async move |client| client.clear(chat).await)
            .await
    }

    /// Creates a group with this account as its admin.
    pub async fn create_group(&self, title: String, names: Vec<String>) -> Result<Chat> {
        self.call(async move |client| client.create_group(&title, &names).await)
            .await
            .map(Into::into)
    }

    /// Adds people to a group. They read from their joining on.
    pub async fn add_members(&self, chat: String, names: Vec<String>) -> Result<Chat> {
        self.change_group(chat, sdk::GroupChange::Add(names)).await
    }

    /// Adds people, and gives them all of the group's history that this account has, for good.
    pub async fn add_members_with_history(&self, chat: String, names: Vec<String>) -> Result<Chat> {
        self.change_group(chat, sdk::GroupChange::AddWithHistory(names))
            .await
    }

    /// Removes members. They keep what they could read before.
    pub async fn remove_members(&self, chat: String, names: Vec<String>) -> Result<Chat> {
        self.change_group(chat, sdk::GroupChange::Remove(names))
            .await
    }

    /// Makes members admins, or plain members.
    pub async fn set_admins(
        &self,
        chat: String,
        names: Vec<String>,
        is_admin: bool,
    ) -> Result<Chat> {
        let change = if is_admin {
            sdk::GroupChange::Promote(names)
        } else {
            sdk::GroupChange::Demote(names)
        };
        self.change_group(chat, change).await
    }

    /// Gives a group a new title.
    pub async fn rename_group(&self, chat: String, title: String) -> Result<Chat> {
        self.change_group(chat, sdk::GroupChange::Rename(title))
            .await
    }

    /// Takes this account out of a group.
    pub async fn leave_group(&self, chat: String) -> Result<Chat> {
        self.change_group(chat, sdk::GroupChange::Leave).await
    }
}

impl Client {
    async fn change_group(&self, chat: String, change: sdk::GroupChange) -> Result<Chat> {
        self.call(async move |client| client.change_group(chat, change).await)
            .await
            .map(Into::into)
    }
}

pub(crate) fn named(message: &Message) -> Result<sdk::MessageRef> {
    let author = message
        .sender
        .as_ref()
        .map(|sender| parse_id(&sender.account, "person"))
        .transpose()?;
    Ok(sdk::MessageRef::by_id(
        author,
        parse_id(&message.id, "message")?,
    ))
}
