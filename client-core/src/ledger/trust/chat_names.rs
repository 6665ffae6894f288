//! Which chat a word means. It reads the device only, and asking the server about a new name is
//! left to `flows`.

use std::collections::HashSet;

use heirloom_protocol::{AccountId, ConversationId, Name, conversation::direct_id};

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::{
        text::titles,
        trust::{
            chains,
            consent::has_taken_part,
            names,
            vault::{self, VaultKey},
        },
    },
    model::{ChatRef, quoted, typed_name},
    store::{self, Tx, conversations::Titled},
};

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
enum Standing {
    /// The user has left it, or has blocked whoever brought them into it.
    Rejected,
    /// Someone else began it, and the user has had nothing to do with it or them.
    Unasked,
    Own,
}

/// Like [`resolve`], for a chat that has to exist.
pub(crate) fn existing(tx: &Tx, chat: &ChatRef) -> Result<ConversationId> {
    resolve(tx, chat)?.existing()
}

pub(crate) fn resolve(tx: &Tx, ChatRef(typed): &ChatRef) -> Result<Resolved> {
    if let Ok(id) = typed.parse()
        && store::conversations::exists(tx, id)?
    {
        return Ok(Resolved::Chat(id));
    }
    // Anyone can title a group "@ben", so `@` never means a group.
    let (name, groups) = if typed.starts_with('@') {
        (Some(typed_name(typed)?), Vec::new())
    } else {
        (Name::typed(typed), groups_titled(tx, typed)?)
    };
    let person = match &name {
        Some(name) => names::account_named(tx, name.as_str())?,
        None => None,
    };
    let direct = person.map(|person| direct_id(tx.me.account, person));
    let mut fitting: Vec<_> = groups.iter().map(|group| group.id).collect();
    fitting.extend(direct);
    if fitting.len() > 1 {
        fitting = strongest(tx, fitting, person)?;
        prefer_same_spelling(&mut fitting, &groups, typed);
    }
    match (&fitting[..], name) {
        ([only], _) if store::conversations::exists(tx, *only)? => Ok(Resolved::Chat(*only)),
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

fn groups_titled(tx: &Tx, typed: &str) -> Result<Vec<Titled>> {
    let folded = titles::fold(typed);
    let mut groups = store::conversations::perhaps_titled(tx, &folded)?;
    groups.retain(|group| !folded.is_empty() && titles::fold(&group.title) == folded);
    Ok(groups)
}

/// Of "Café" and "Cafe", each is meant by its own spelling. This drops the groups that are spelled
/// otherwise than `typed`, unless nothing would be left.
fn prefer_same_spelling(fitting: &mut Vec<ConversationId>, groups: &[Titled], typed: &str) {
    let spelled_otherwise: HashSet<ConversationId> = groups
        .iter()
        .filter(|group| !titles::are_spelled_alike(&group.title, typed))
        .map(|group| group.id)
        .collect();
    if fitting.iter().any(|id| !spelled_otherwise.contains(id)) {
        fitting.retain(|id| !spelled_otherwise.contains(id));
    }
}

/// The chats with the strongest claim, among groups and the direct chat with `person`, which may
/// not exist yet.
fn strongest(
    tx: &Tx,
    fitting: Vec<ConversationId>,
    person: Option<AccountId>,
) -> Result<Vec<ConversationId>> {
    let best_of = |chats: &[(ConversationId, Standing)]| {
        let standings = chats.iter().map(|(_, standing)| *standing);
        standings.max().unwrap_or(Standing::Rejected)
    };
    let mut chats = Vec::new();
    let mut not_begun = None;
    for id in fitting {
        match person.filter(|person| direct_id(tx.me.account, *person) == id) {
            Some(person) if chains::conversation(tx, id)?.is_none() => {
                not_begun = Some((id, standing_of_person(tx, person)?))
            }
            Some(person) => chats.push((id, standing_of_person(tx, person)?)),
            None => chats.push((id, standing_of_group(tx, id)?)),
        }
    }
    if let Some((id, standing)) = not_begun {
        // A first message to a person is never a guess, so it only ever ties with a group that the
        // user is in.
        match best_of(&chats) {
            Standing::Rejected => chats.push((id, standing)),
            best => chats.push((id, standing.min(best))),
        }
    }
    let best = best_of(&chats);
    chats.retain(|(_, standing)| *standing == best);
    Ok(chats.into_iter().map(|(id, _)| id).collect())
}

fn standing_of_person(tx: &Tx, person: AccountId) -> Result<Standing> {
    if vault::is_set(tx, VaultKey::Block(person))? {
        return Ok(Standing::Rejected);
    }
    if person == tx.me.account || has_taken_part(tx, direct_id(tx.me.account, person))? {
        return Ok(Standing::Own);
    }
    for group in store::conversations::groups(tx)? {
        let is_member = chains::known_conversation(tx, group)?
            .seat(person)
            .is_some();
        if is_member && standing_of_group(tx, group)? == Standing::Own {
            return Ok(Standing::Own);
        }
    }
    Ok(Standing::Unasked)
}

fn standing_of_group(tx: &Tx, id: ConversationId) -> Result<Standing> {
    let chain = chains::known_conversation(tx, id)?;
    let Some(seat) = chain.seat(tx.me.account) else {
        return Ok(Standing::Rejected);
    };
    let adder = chain.epochs()[seat.since.0 as usize].account;
    if adder == tx.me.account {
        Ok(Standing::Own)
    } else if vault::is_set(tx, VaultKey::Block(adder))? {
        Ok(Standing::Rejected)
    } else if has_taken_part(tx, id)? || has_taken_part(tx, direct_id(tx.me.account, adder))? {
        Ok(Standing::Own)
    } else {
        Ok(Standing::Unasked)
    }
}
