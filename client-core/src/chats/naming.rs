//! Which chat a word means.

use std::collections::BTreeSet;

use heirloom_protocol::{AccountId, ConversationId, Name, conversation::direct_id, limits};
use unicode_normalization::UnicodeNormalization;

use crate::{Chat, Client, Error, ErrorKind, Result, store::Tx};

/// Names a chat. It converts from a [`Chat`], from a [`ConversationId`], and from text as a person types it.
///
/// Text is `@name` (your own is notes to self), a group's title, an id, or a bare name. A word that fits more than
/// one of your chats is refused, and one of your chats always wins over a stranger of that name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChatRef(String);

impl<T: AsRef<str>> From<&T> for ChatRef
where
    T: ?Sized,
{
    fn from(typed: &T) -> Self {
        Self(typed.as_ref().trim().to_owned())
    }
}

impl ChatRef {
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

pub(crate) enum Resolved {
    Chat(ConversationId),
    /// Someone with whom this device knows no chat yet.
    Stranger(Name),
}

impl Resolved {
    pub(crate) fn existing(&self) -> Result<ConversationId> {
        match self {
            Self::Chat(id) => Ok(*id),
            Self::Stranger(name) => Err(Error::new(
                ErrorKind::NotFound,
                format!("you have no chat with or called {name}; look in the inbox"),
            )),
        }
    }
}

/// Case, width and spacing do not tell titles apart. Accents do.
pub(crate) fn fold_title(title: &str) -> String {
    let folded: String = title.nfkc().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect();
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// For an error. What is as long as a recovery code may be one, or a message typed in the wrong place.
pub(super) fn quoted(typed: &str) -> String {
    if typed.chars().count() < 32 { format!("{typed:?}") } else { "that".into() }
}

pub(crate) fn typed_name(typed: &str) -> Result<Name> {
    let advice = "a name is 1 to 32 of the letters a to z, digits, dots, underscores and dashes";
    Name::typed(typed)
        .ok_or_else(|| Error::new(ErrorKind::BadInput, format!("{} is not a name; {advice}", quoted(typed))))
}

impl Tx<'_> {
    pub(crate) fn resolve(&self, ChatRef(typed): &ChatRef) -> Result<Resolved> {
        let is_mine = |id: ConversationId| self.any("SELECT 1 FROM conversations WHERE id = ?", &[&id]);
        if let Ok(id) = typed.parse()
            && is_mine(id)?
        {
            return Ok(Resolved::Chat(id));
        }
        // Anyone can title a group "@ben", so `@` never means a group.
        let (name, mut fitting) = if typed.starts_with('@') {
            (Some(typed_name(typed)?), Vec::new())
        } else {
            (
                Name::typed(typed),
                self.all("SELECT id FROM conversations WHERE folded_title = ?", &[&fold_title(typed)])?,
            )
        };
        if let Some(peer) = name.as_ref().map(|name| self.account_named(name.as_str())).transpose()?.flatten() {
            let direct = direct_id(self.me.account, peer);
            fitting.extend(is_mine(direct)?.then_some(direct));
        }
        match (&fitting[..], name) {
            ([only], _) => Ok(Resolved::Chat(*only)),
            ([], Some(name)) => Ok(Resolved::Stranger(name)),
            ([], None) => Err(Error::new(
                ErrorKind::NotFound,
                format!("you have no chat called {}; look in the inbox", quoted(typed)),
            )),
            _ => {
                let describe = |id: &ConversationId| {
                    Ok(if self.peer(*id)?.is_some() {
                        format!("@{}", self.title(*id)?)
                    } else {
                        format!("the group {id}")
                    })
                };
                let choices = fitting.iter().map(describe).collect::<Result<Vec<_>>>()?.join(", ");
                Err(Error::new(
                    ErrorKind::Ambiguous,
                    format!("{typed:?} fits more than one chat; name one of: {choices}"),
                ))
            }
        }
    }

    pub(crate) fn existing(&self, chat: &ChatRef) -> Result<ConversationId> {
        self.resolve(chat)?.existing()
    }

    /// The other account of a direct conversation.
    pub(crate) fn peer(&self, id: ConversationId) -> Result<Option<AccountId>> {
        Ok(self.one("SELECT peer FROM conversations WHERE id = ?", &[&id])?.flatten())
    }

    pub(crate) fn title(&self, id: ConversationId) -> Result<String> {
        match self.one("SELECT peer, title FROM conversations WHERE id = ?", &[&id])? {
            Some((Some(peer), _)) => Ok(self.person(peer)?.name),
            Some((None, Some(title))) => Ok(title),
            _ => Ok("untitled".into()),
        }
    }
}

impl Client {
    /// Checks that each of these is a chat or a person who exists, asking the server about names that are new.
    pub async fn check_chats(&self, chats: Vec<ChatRef>) -> Result<()> {
        let strangers = self.read(move |tx| {
            let mut strangers = BTreeSet::new();
            for chat in std::collections::HashSet::<_>::from_iter(chats) {
                if let Resolved::Stranger(name) = tx.resolve(&chat)? {
                    strangers.insert(name);
                }
            }
            Ok(Vec::from_iter(strangers))
        });
        for names in strangers.await?.chunks(limits::ITEMS_PER_REQUEST) {
            self.resolve_names(names.to_vec()).await?;
        }
        Ok(())
    }
}
