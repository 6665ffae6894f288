//! Which chat a word means.

use std::collections::BTreeSet;

use heirloom_protocol::{AccountId, ConversationId, Name, conversation::direct_id, limits};
use unicode_normalization::UnicodeNormalization;

use crate::{Chat, Client, Error, ErrorKind, Result, store::Tx, trust::vault::Key};

/// Names a chat. It converts from a [`Chat`], from a [`ConversationId`], and from text as a person
/// types it.
///
/// Text is `@name` (your own is notes to self), a group's title, an id, or a bare name. Of the
/// chats that a word fits, one that you take part in wins over a stranger's, and that over one that
/// you left or blocked. A tie is refused.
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

/// How strong a chat's claim to a word is. Anyone can put the user in a group of any title.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// The user has left it, or has blocked whoever brought them into it.
    Rejected,
    /// Someone else began it, and the user has had nothing to do with it or them.
    Unasked,
    Own,
}

/// Case, width and spacing do not tell titles apart. Accents do.
pub(crate) fn fold_title(title: &str) -> String {
    let folded: String = title
        .nfkc()
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .collect();
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// For an error. What is as long as a recovery code may be one, or a message typed in the wrong
/// place.
pub(super) fn quoted(typed: &str) -> String {
    if typed.chars().count() < 32 {
        format!("{typed:?}")
    } else {
        "that".into()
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

impl Tx<'_> {
    pub(crate) fn resolve(&self, ChatRef(typed): &ChatRef) -> Result<Resolved> {
        let is_mine =
            |id: ConversationId| self.any("SELECT 1 FROM conversations WHERE id = ?", &[&id]);
        if let Ok(id) = typed.parse()
            && is_mine(id)?
        {
            return Ok(Resolved::Chat(id));
        }
        // Anyone can title a group "@ben", so `@` never means a group.
        let is_a_name = typed.starts_with('@');
        let name = if is_a_name {
            Some(typed_name(typed)?)
        } else {
            Name::typed(typed)
        };
        let mut groups = Vec::new();
        if !is_a_name {
            groups = self.all(
                "SELECT id FROM conversations WHERE folded_title = ?",
                &[&fold_title(typed)],
            )?;
        }
        let person = name
            .as_ref()
            .map(|name| self.account_named(name.as_str()))
            .transpose()?
            .flatten();
        let direct = person.map(|person| direct_id(self.me.account, person));

        let mut fitting: Vec<_> = groups.into_iter().chain(direct).collect();
        if fitting.len() > 1 {
            fitting = self.strongest(fitting, person)?;
        }
        match (&fitting[..], name) {
            ([only], _) if is_mine(*only)? => Ok(Resolved::Chat(*only)),
            ([] | [_], Some(name)) => Ok(Resolved::Stranger(name)),
            ([], None) => Err(Error::new(
                ErrorKind::NotFound,
                format!(
                    "you have no chat called {}; look in the inbox",
                    quoted(typed)
                ),
            )),
            (_, name) => {
                let describe = |id: &ConversationId| match &name {
                    Some(name) if Some(*id) == direct => format!("@{name}"),
                    _ => format!("the group {id}"),
                };
                let choices = fitting.iter().map(describe).collect::<Vec<_>>().join(", ");
                Err(Error::new(
                    ErrorKind::Ambiguous,
                    format!("{typed:?} fits more than one chat; name one of: {choices}"),
                ))
            }
        }
    }

    /// Those with the strongest claim, among groups and the direct chat with `person`, which may
    /// not exist yet.
    fn strongest(
        &self,
        fitting: Vec<ConversationId>,
        person: Option<AccountId>,
    ) -> Result<Vec<ConversationId>> {
        let mut claims = Vec::new();
        let mut unwritten = None;
        for id in fitting {
            match person.filter(|person| direct_id(self.me.account, *person) == id) {
                Some(person) if self.conversation(id)?.is_none() => {
                    unwritten = Some((id, self.claim_of_person(person)?))
                }
                Some(person) => claims.push((id, self.claim_of_person(person)?)),
                None => claims.push((id, self.claim_of_group(id)?)),
            }
        }
        let best = claims
            .iter()
            .map(|(_, claim)| *claim)
            .max()
            .unwrap_or(Claim::Rejected);
        if let Some((id, claim)) = unwritten {
            // A first message to a person is never a guess, so it only ever ties with a group that
            // the user is in.
            claims.push((
                id,
                if best == Claim::Rejected {
                    claim
                } else {
                    claim.min(best)
                },
            ));
        }
        let best = claims.iter().map(|(_, claim)| *claim).max();
        Ok(claims
            .into_iter()
            .filter(|(_, claim)| Some(*claim) == best)
            .map(|(id, _)| id)
            .collect())
    }

    fn claim_of_person(&self, person: AccountId) -> Result<Claim> {
        if self.vault_has(Key::Block(person))? {
            return Ok(Claim::Rejected);
        }
        if person == self.me.account || self.has_taken_part(direct_id(self.me.account, person))? {
            return Ok(Claim::Own);
        }
        for group in self.all("SELECT id FROM conversations WHERE peer IS NULL", &[])? {
            if self.known_conversation(group)?.seat(person).is_some()
                && self.claim_of_group(group)? == Claim::Own
            {
                return Ok(Claim::Own);
            }
        }
        Ok(Claim::Unasked)
    }

    fn claim_of_group(&self, id: ConversationId) -> Result<Claim> {
        let chain = self.known_conversation(id)?;
        let Some(seat) = chain.seat(self.me.account) else {
            return Ok(Claim::Rejected);
        };
        let adder = chain.epochs()[seat.since.0 as usize].account;
        if adder == self.me.account {
            Ok(Claim::Own)
        } else if self.vault_has(Key::Block(adder))? {
            Ok(Claim::Rejected)
        } else if self.has_taken_part(id)?
            || self.has_taken_part(direct_id(self.me.account, adder))?
        {
            Ok(Claim::Own)
        } else {
            Ok(Claim::Unasked)
        }
    }

    /// Whether the user began this chat, or has written in it. A re-key that a device made by
    /// itself does not count.
    fn has_taken_part(&self, id: ConversationId) -> Result<bool> {
        let founder = self
            .conversation(id)?
            .and_then(|chain| Some(chain.epochs().first()?.account));
        let sql = "SELECT 1 FROM messages WHERE conversation = ? AND author = ? AND is_listed AND NOT is_link";
        Ok(founder == Some(self.me.account) || self.any(sql, &[&id, &self.me.account])?)
    }

    pub(crate) fn existing(&self, chat: &ChatRef) -> Result<ConversationId> {
        self.resolve(chat)?.existing()
    }

    /// The other account of a direct conversation.
    pub(crate) fn peer(&self, id: ConversationId) -> Result<Option<AccountId>> {
        Ok(self
            .one("SELECT peer FROM conversations WHERE id = ?", &[&id])?
            .flatten())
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
    /// Checks that each of these is a chat or a person who exists, asking the server about names
    /// that are new.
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
