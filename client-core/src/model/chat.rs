//! A chat as the inbox and its screen show it, and the changes that a group allows.

use heirloom_protocol::ConversationId;

use crate::model::{contact::Person, message::Message};

/// What a member may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Writes, and may leave.
    Member,
    /// Also adds, removes, promotes, demotes and renames.
    Admin,
}

/// Someone in a chat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Who.
    pub person: Person,
    /// What they may do.
    pub role: Role,
}

/// A conversation, as the inbox shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chat {
    /// Its id.
    pub conversation: ConversationId,
    /// A group's title, or the other person's name.
    pub title: String,
    /// Whether it is a group.
    pub is_group: bool,
    /// Whether this account is still in it.
    pub is_member: bool,
    /// Whether this account muted it.
    pub is_muted: bool,
    /// Whether it is a direct chat with someone whom this account has blocked.
    pub is_blocked: bool,
    /// Its members, by name.
    pub members: Vec<Member>,
    /// The sequence of its newest row, listed or not.
    pub last_seq: u64,
    /// Others' messages after the read marker, but for events, deleted ones, those that someone
    /// wrote while blocked, and those from before the user left.
    pub unread: u64,
    /// Its newest message.
    pub last: Option<Message>,
    /// How many of this device's messages to it are queued or have failed, silent ones aside.
    pub unsent: u64,
    /// The oldest of those that has failed or, if none has, the newest.
    pub unsent_preview: Option<Message>,
    /// Who becomes a group's admin if this account leaves it, as its only admin.
    pub next_admin: Option<Person>,
    /// A stranger began it, and the user has not accepted it. It raises no alert. Reading, typing,
    /// reacting and sending all accept it, so call none of those until the user decides.
    pub is_request: bool,
    /// Whether the user has put it away, and no new message has brought it back.
    pub is_archived: bool,
    /// Who began it or added this account, unless that is this account.
    pub invited_by: Option<Person>,
    /// Set if a group has a [picture](crate::Client::group_picture). It changes with the picture.
    pub picture: Option<u64>,
    /// Whether an unread message mentions this account.
    pub is_mentioned: bool,
}

/// A direct chat that does not exist yet, because no message to it has been sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewChat {
    /// The other person's name.
    pub name: String,
    /// How many messages to them are queued or have failed, silent ones aside.
    pub unsent: u64,
    /// The oldest of those that has failed or, if none has, the newest.
    pub unsent_preview: Message,
}

/// What the user has typed in a chat, and not sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SavedDraft {
    /// Exactly as it was saved.
    pub text: String,
    /// The message that it answers, if that is still in the chat.
    pub reply_to: Option<Message>,
}

/// A chat's screen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeline {
    /// The newest messages, oldest first, and then those that are queued or have failed.
    pub messages: Vec<Message>,
    /// Who is typing.
    pub typing: Vec<Person>,
    /// The sequence number of the first unread message, however old. During a restore it may be
    /// that of a row which has yet to be fetched.
    pub first_unread: Option<u64>,
}

/// A change to a group. Each but leaving needs an admin, and brings a new key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GroupChange {
    /// Adds people by name. They read from their joining on.
    Add(Vec<String>),
    /// Adds people, and gives them all of the group's history that this account has. They may be
    /// members already. Everyone sees it, and it cannot be taken back.
    AddWithHistory(Vec<String>),
    /// Removes members. They keep what they could read before.
    Remove(Vec<String>),
    /// Makes members admins.
    Promote(Vec<String>),
    /// Makes admins plain members.
    Demote(Vec<String>),
    /// Gives the group a new title.
    Rename(String),
    /// Takes this account out.
    Leave,
}
