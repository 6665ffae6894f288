//! How an app names a chat, a message or a person. Finding what is meant is left to `ledger`.

use heirloom_protocol::{AccountId, ConversationId, MessageId, Name};

use crate::{
    error::{Error, ErrorKind, Result},
    model::{chat::Chat, message::Message},
};

/// Names a chat. It converts from a [`Chat`], from a [`ConversationId`], and from text as a person
/// types it.
///
/// Text is `@name` (your own is notes to self), a group's title, an id, or a bare name. Of the
/// chats that a word fits, one that you take part in wins over a stranger's, and that over one that
/// you left or blocked. A title is compared as a search compares it, and its exact
/// spelling breaks a tie. Any other tie is refused.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChatRef(pub(crate) String);

impl<T: AsRef<str>> From<&T> for ChatRef
where
    T: ?Sized,
{
    fn from(typed: &T) -> Self {
        Self(typed.as_ref().trim().to_owned())
    }
}

impl ChatRef {
    /// Whether it was typed without an `@`, so that it may be a title as well as a name.
    pub(crate) fn is_bare(&self) -> bool {
        !self.0.starts_with('@')
    }
}

impl From<String> for ChatRef {
    fn from(typed: String) -> Self {
        Self::from(&typed)
    }
}

impl From<&Chat> for ChatRef {
    fn from(chat: &Chat) -> Self {
        chat.conversation.into()
    }
}

impl From<ConversationId> for ChatRef {
    fn from(id: ConversationId) -> Self {
        Self(id.to_string())
    }
}

/// Names a message in a chat. It converts from a [`Message`], and from a sequence.
///
/// A sequence can become another message's when the server is restored from a backup. An app that
/// acts on a message which it has shown should give the message, or [`MessageRef::by_id`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageRef(pub(crate) MessageName);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MessageName {
    Seq(u64),
    Id {
        author: Option<AccountId>,
        id: MessageId,
    },
}

impl MessageRef {
    /// The message with this id and author, wherever it is by now. Only an unreadable message has
    /// no author.
    pub fn by_id(author: Option<AccountId>, id: MessageId) -> Self {
        Self(MessageName::Id { author, id })
    }
}

impl From<u64> for MessageRef {
    fn from(seq: u64) -> Self {
        Self(MessageName::Seq(seq))
    }
}

impl From<&Message> for MessageRef {
    fn from(message: &Message) -> Self {
        Self::by_id(message.from.as_ref().map(|from| from.account), message.id)
    }
}

pub(crate) fn typed_name(typed: &str) -> Result<Name> {
    let advice = "a name is 1 to 32 of the letters a to z, digits, dots, underscores and dashes";
    Name::typed(typed).ok_or_else(|| {
        Error::new(
            ErrorKind::BadInput,
            format!("{} is not a name; {advice}", quoted(typed)),
        )
    })
}

/// Quotes typed text for an error. Long text is left out, since it may be a recovery code, or a
/// message that was typed in the wrong place.
pub(crate) fn quoted(typed: &str) -> String {
    if typed.chars().count() < 32 {
        format!("{typed:?}")
    } else {
        "that".into()
    }
}
