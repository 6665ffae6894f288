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
}

/// A chat's screen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeline {
    /// The newest messages, oldest first, and then those that are queued or have failed.
    pub messages: Vec<Message>,
    /// Who is typing.
    pub typing: Vec<Person>,
}

/// A change to a group. Each but leaving needs an admin, and brings a new key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GroupChange {
    /// Adds people by name. They read from their joining on.
    Add(Vec<String>),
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
