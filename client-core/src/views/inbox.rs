//! The inbox, and each chat in it.

use std::{cmp::Reverse, collections::HashMap};

use heirloom_protocol::{ConversationId, wire};

use crate::{
    error::Result,
    ledger::{
        timeline::{archive, markers},
        trust::{
            chains, consent, names, profiles, succession,
            vault::{self, VaultKey},
        },
    },
    model::{Chat, HistoryQuery, Member, NewChat, Role},
    store::{self, Tx, outbox::Backlog},
    timestamp::system_time,
    views::{history, messages},
};

/// Most recently active first. Writing in a chat is activity even before the message is sent.
pub(crate) fn chats(tx: &Tx) -> Result<Vec<Chat>> {
    let mut backlogs = backlogs_by_chat(tx)?;
    let mut chats = Vec::new();
    for id in store::conversations::inbox(tx)? {
        let chat = with_backlog(tx, id, backlogs.remove(&id))?;
        if !is_cleared_away(tx, &chat)? {
            chats.push(chat);
        }
    }
    // These chats have begun, and their first message has not gone through.
    for (id, backlog) in backlogs {
        chats.push(with_backlog(tx, id, Some(backlog))?);
    }
    let mut dated = Vec::new();
    for chat in chats {
        let active_at = store::conversations::active_at(tx, chat.conversation)?.map(system_time);
        let written_at = chat.unsent_preview.as_ref().map(|it| it.sent_at);
        dated.push((active_at.max(written_at), chat));
    }
    dated.sort_by_key(|(time, chat)| (Reverse(*time), chat.conversation));
    Ok(dated.into_iter().map(|(_, chat)| chat).collect())
}

/// A cleared chat leaves the inbox until it has a new message. A group that the user takes part in
/// stays, since there would be no other way to find it.
fn is_cleared_away(tx: &Tx, chat: &Chat) -> Result<bool> {
    let is_own_group = chat.is_group && chat.is_member && !chat.is_request;
    Ok(chat.last.is_none()
        && chat.unsent == 0
        && !is_own_group
        && !store::marks::clearings(tx, chat.conversation)?.is_empty())
}

/// The people for whom messages wait, though no chat with them exists yet. Newest first.
pub(crate) fn new_chats(tx: &Tx) -> Result<Vec<NewChat>> {
    let mut chats = Vec::new();
    for backlog in store::outbox::backlogs(tx)? {
        if let Some(name) = backlog.recipient
            && let Some(unsent_preview) = messages::queued(tx, backlog.preview)?
        {
            chats.push(NewChat {
                name,
                unsent: backlog.count,
                unsent_preview,
            });
        }
    }
    Ok(chats)
}

pub(crate) fn chat(tx: &Tx, conversation: ConversationId) -> Result<Chat> {
    let backlog = backlogs_by_chat(tx)?.remove(&conversation);
    with_backlog(tx, conversation, backlog)
}

fn backlogs_by_chat(tx: &Tx) -> Result<HashMap<ConversationId, Backlog>> {
    let backlogs = store::outbox::backlogs(tx)?.into_iter();
    Ok(backlogs
        .filter_map(|backlog| Some((backlog.conversation?, backlog)))
        .collect())
}

fn with_backlog(tx: &Tx, conversation: ConversationId, backlog: Option<Backlog>) -> Result<Chat> {
    let chain = chains::known_conversation(tx, conversation)?;
    let mut members = Vec::new();
    for (account, seat) in chain.members() {
        let role = match seat.role {
            wire::Role::Admin => Role::Admin,
            _ => Role::Member,
        };
        members.push(Member {
            person: names::person(tx, account)?,
            role,
        });
    }
    members.sort_by(|one, other| one.person.name.cmp(&other.person.name));
    // A chat that the server has lost is shown as it was, but nobody can write in it.
    let on_server = chains::conversation(tx, conversation)?;
    let is_muted = vault::is_set(tx, VaultKey::Mute(conversation))?;
    // A message that waits in the outbox counts as written, though the server does not have it yet.
    let is_writing = backlog.is_some();
    let picture = profiles::group_picture(tx, conversation)?;
    Ok(Chat {
        is_request: !is_writing && consent::is_request(tx, &chain)?,
        is_archived: (is_muted || !is_writing) && archive::is_archived(tx, conversation)?,
        invited_by: match consent::inviter(tx, &chain) {
            Some(account) => Some(names::person(tx, account)?),
            None => None,
        },
        picture: picture
            .filter(|it| it.picture.is_some())
            .map(|it| it.revision),
        is_mentioned: markers::has_unread_mention(tx, &chain)?,
        conversation,
        title: names::chat_title(tx, conversation)?,
        is_group: !chain.is_direct(),
        is_member: on_server.is_some_and(|chain| chain.seat(tx.me.account).is_some()),
        is_muted,
        is_blocked: match store::conversations::peer(tx, conversation)? {
            Some(peer) => vault::is_blocked(tx, peer)?,
            None => false,
        },
        members,
        last_seq: store::conversations::last_seq(tx, conversation)?,
        unread: markers::count_unread(tx, &chain)?,
        last: history::read(tx, conversation, HistoryQuery::newest(1))?
            .messages
            .pop(),
        unsent: backlog.as_ref().map_or(0, |backlog| backlog.count),
        unsent_preview: match backlog {
            Some(backlog) => messages::queued(tx, backlog.preview)?,
            None => None,
        },
        next_admin: match succession::next_admin(tx, &chain)? {
            Some(account) => Some(names::person(tx, account)?),
            None => None,
        },
    })
}
