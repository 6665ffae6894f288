//! The inbox, and each chat in it.

use heirloom_protocol::{ConversationId, wire};

use crate::{
    error::Result,
    ledger::{
        timeline::markers,
        trust::{
            chains, names,
            vault::{self, VaultKey},
        },
    },
    model::{Chat, HistoryQuery, Member, Role},
    store::{self, Tx},
    views::history,
};

/// Most recently active first.
pub(crate) fn chats(tx: &Tx) -> Result<Vec<Chat>> {
    store::conversations::inbox(tx)?
        .into_iter()
        .map(|id| chat(tx, id))
        .collect()
}

pub(crate) fn chat(tx: &Tx, conversation: ConversationId) -> Result<Chat> {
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
    Ok(Chat {
        conversation,
        title: names::chat_title(tx, conversation)?,
        is_group: !chain.is_direct(),
        is_member: on_server.is_some_and(|chain| chain.seat(tx.me.account).is_some()),
        is_muted: vault::is_set(tx, VaultKey::Mute(conversation))?,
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
    })
}
