//! Chats, parts of their history, and the people in them.

use heirloom_client_core::{self as sdk, AccountId, ConversationId};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Hit, Message, ShownMessage, UnsentMessage, list};
use crate::Id;

/// A conversation, as the inbox shows it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Chat {
    /// Its id.
    pub conversation: Id<ConversationId>,
    /// A group's title, or the other person's name.
    pub title: String,
    /// Its members, by name.
    pub members: Vec<Member>,
    /// The number of its newest row, listed or not.
    pub last_seq: u64,
    /// How many of the others' messages come after the read marker.
    pub unread: u64,
    /// Its newest message.
    pub last: Option<Message>,
    /// Whether it is a group.
    pub group: bool,
    /// Whether this account is still in it.
    pub member: bool,
    /// Whether this account muted it.
    pub muted: bool,
    /// Whether it is a direct chat with someone whom this account has blocked.
    pub blocked: bool,
    /// How many of this device's messages to it are queued or have failed.
    pub unsent: u64,
    /// The oldest of those that has failed or, if none has, the newest.
    pub unsent_preview: Option<UnsentMessage>,
    /// Who becomes a group's admin if this account leaves it, as its only admin.
    pub next_admin: Option<String>,
    /// Whether a stranger began it, and this account has not accepted it.
    pub request: bool,
    /// Whether this account has put it away.
    pub archived: bool,
    /// Who began it or added this account, unless that is this account.
    pub invited_by: Option<String>,
    /// Null if it is no group, or has no picture. The number changes with the picture.
    pub picture: Option<u64>,
    /// Whether an unread message mentions this account.
    pub mentioned: bool,
}

impl From<&sdk::Chat> for Chat {
    fn from(chat: &sdk::Chat) -> Self {
        Self {
            conversation: Id(chat.conversation),
            title: chat.title.clone(),
            members: list(&chat.members),
            last_seq: chat.last_seq,
            unread: chat.unread,
            last: chat.last.as_ref().map(Message::from),
            group: chat.is_group,
            member: chat.is_member,
            muted: chat.is_muted,
            blocked: chat.is_blocked,
            unsent: chat.unsent,
            unsent_preview: chat.unsent_preview.as_ref().map(UnsentMessage::from),
            next_admin: chat.next_admin.as_ref().map(|it| it.name.clone()),
            request: chat.is_request,
            archived: chat.is_archived,
            invited_by: chat.invited_by.as_ref().map(|it| it.name.clone()),
            picture: chat.picture,
            mentioned: chat.is_mentioned,
        }
    }
}

/// A direct chat that does not exist yet, because no message to it has been sent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NewChat {
    /// The other person's name.
    pub name: String,
    /// How many messages to them are queued or have failed.
    pub unsent: u64,
    /// The oldest of those that has failed or, if none has, the newest.
    pub unsent_preview: UnsentMessage,
}

impl From<&sdk::NewChat> for NewChat {
    fn from(chat: &sdk::NewChat) -> Self {
        Self {
            name: chat.name.clone(),
            unsent: chat.unsent,
            unsent_preview: (&chat.unsent_preview).into(),
        }
    }
}

/// What the user has typed in a chat, and not sent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SavedDraft {
    /// Exactly as it was saved.
    pub text: String,
    /// The message that it answers, if that is still in the chat.
    pub reply_to: Option<Message>,
}

/// Someone in a chat.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Member {
    /// Their name.
    pub name: String,
    /// Their account.
    pub account: Id<AccountId>,
    /// `admin` or `member`.
    pub role: &'static str,
    /// This account's nickname for them, or else what they call themselves.
    pub display_name: Option<String>,
}

impl From<&sdk::Member> for Member {
    fn from(member: &sdk::Member) -> Self {
        Self {
            name: member.person.name.clone(),
            account: Id(member.person.account),
            role: match member.role {
                sdk::Role::Admin => "admin",
                _ => "member",
            },
            display_name: member.person.display_name.clone(),
        }
    }
}

/// Someone whose name this account has pinned.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Contact {
    /// Their name.
    pub name: String,
    /// Their account.
    pub account: Id<AccountId>,
    /// Sixty digits that both people see alike, unless someone is between them.
    pub safety_number: String,
    /// Whether the user has compared that number.
    pub verified: bool,
    /// Whether the user has blocked them.
    pub blocked: bool,
    /// Whether the server shows another identity than the pinned one.
    pub changed: bool,
    /// The safety number of that other identity.
    pub new_safety_number: Option<String>,
    /// This account's nickname for them, or else what they call themselves.
    pub display_name: Option<String>,
    /// Whether an heir reads their account, and so all that is sent to them.
    pub has_reader: bool,
}

impl From<&sdk::Contact> for Contact {
    fn from(contact: &sdk::Contact) -> Self {
        Self {
            name: contact.person.name.clone(),
            account: Id(contact.person.account),
            safety_number: contact.safety_number.clone(),
            verified: contact.is_verified,
            blocked: contact.is_blocked,
            changed: contact.is_changed,
            new_safety_number: contact.new_safety_number.clone(),
            display_name: contact.person.display_name.clone(),
            has_reader: contact.has_reader,
        }
    }
}

/// A part of a chat.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct History {
    /// Oldest first.
    pub messages: Vec<ShownMessage>,
    /// False if some of this part has not been fetched yet, or something later, which may edit it.
    pub complete: bool,
}

/// A part of a chat that is being watched.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Stretch {
    /// Oldest first.
    pub messages: Vec<ShownMessage>,
    /// Whether the device has a message before these.
    pub has_older: bool,
}

/// The end of a chat.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Timeline {
    /// The newest messages, oldest first, and then those that the server does not have yet.
    pub messages: Vec<ShownMessage>,
    /// The names of those who are typing.
    pub typing: Vec<String>,
    /// Whether the device has no older messages.
    pub whole: bool,
    /// The `seq` of the first unread message, however old. During a restore it may be that of a row
    /// which has yet to be fetched.
    pub first_unread: Option<u64>,
}

/// What a search found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SearchResults {
    /// Newest first.
    pub messages: Vec<Hit>,
    /// False while history is still arriving.
    pub complete: bool,
}
