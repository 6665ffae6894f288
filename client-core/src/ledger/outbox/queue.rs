//! Puts messages into the outbox: the user's drafts, deletions for everyone, and vouches.

use std::collections::HashMap;

use heirloom_protocol::{
    ConversationId, HolderId, MessageId,
    wire::{Body, Target, Vouch, body::Content},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    ledger::{
        outbox::outcomes,
        timeline::targets,
        trust::{
            chains,
            chat_names::{self, Resolved},
            ending, keyring, names, unconfirmed, vault,
        },
    },
    model::{ChatRef, Draft},
    store::{self, Tx, outbox::Outgoing, rows::RowKind},
};

/// The drafts have been checked, and their files sealed.
pub(crate) fn add_drafts(tx: &Tx, drafts: Vec<(ChatRef, Draft)>) -> Result<Vec<MessageId>> {
    ending::check_account_lives(tx)?;
    let mut chats = HashMap::new();
    let mut ids = Vec::with_capacity(drafts.len());
    for (chat, draft) in drafts {
        if !chats.contains_key(&chat) {
            chats.insert(chat.clone(), resolve_and_pin(tx, &chat)?);
        }
        let resolved = &chats[&chat];
        let is_once = draft.once.is_some();
        let id = add_draft(tx, resolved, draft)?;
        if matches!(resolved, Resolved::Stranger(_)) && chat.is_bare() {
            store::outbox::set_bare_recipient(tx, id, is_once)?;
        }
        ids.push(id);
    }
    Ok(ids)
}

fn resolve_and_pin(tx: &Tx, chat: &ChatRef) -> Result<Resolved> {
    let resolved = chat_names::resolve(tx, chat)?;
    if let Resolved::Chat(id) = resolved {
        // Someone who wrote first may have found no room for a pin.
        for peer in chains::accounts(tx, store::conversations::peer(tx, id)?)?.values() {
            names::pin_if_new(tx, peer)?;
        }
    }
    Ok(resolved)
}

fn add_draft(tx: &Tx, chat: &Resolved, draft: Draft) -> Result<MessageId> {
    let mut message = Outgoing::new(tx, draft.body);
    message.is_silent = draft.is_silent;
    match chat {
        Resolved::Chat(id) => message.conversation = Some(*id),
        Resolved::Stranger(name) => message.recipient = Some(name.to_string()),
    }
    if let Some(answered) = draft.reply_to {
        message.body.reply_to = Some(targets::find(tx, chat.existing()?, answered)?);
    }
    if let Some(key) = &draft.once {
        message.id = once_id(tx, chat, key)?;
        if is_repeat(tx, &message)? {
            if let Some(conversation) = message.conversation {
                store::outbox::set_sent(tx, message.id, conversation)?;
            }
            return Ok(message.id);
        }
    }
    store::outbox::add(tx, &message)?;
    Ok(message.id)
}

/// Whether a message with a once key is queued or sent already. It fails if the key was used for
/// other content. An earlier try that has failed is dropped.
fn is_repeat(tx: &Tx, message: &Outgoing) -> Result<bool> {
    let check_same = |earlier: &Body| {
        if outcomes::says_the_same(earlier, &message.body) {
            Ok(())
        } else {
            Err(outcomes::once_mismatch())
        }
    };
    if let Some(queued) = store::outbox::get(tx, message.id)? {
        if queued.failure.is_none() {
            check_same(&queued.body)?;
            return Ok(true);
        }
        store::outbox::remove(tx, message.id)?;
    }
    let Some(conversation) = message.conversation else {
        return Ok(false);
    };
    let rows = store::rows::with_id(tx, conversation, Some(tx.me.account), message.id)?;
    let Some(row) = rows.iter().find(|row| !row.is_replay()) else {
        return Ok(false);
    };
    // A deleted message has no text left to compare.
    if let Some(sent) = store::rows::payload(tx, row.at)?.content {
        check_same(&sent)?;
    }
    Ok(true)
}

/// A direct chat is named by the other person's name, which is known before the chat's id is.
fn once_id(tx: &Tx, chat: &Resolved, key: &str) -> Result<MessageId> {
    let scope = match chat {
        Resolved::Stranger(name) => format!("@{name}").into_bytes(),
        Resolved::Chat(id) => match store::conversations::peer(tx, *id)? {
            Some(peer) => format!("@{}", names::person(tx, peer)?.name).into_bytes(),
            None => id.as_ref().to_vec(),
        },
    };
    let Some(first_key) = keyring::first_person_key(tx)? else {
        return Err(Error::tampered(
            "this device lacks the account's first key, which once keys need",
        ));
    };
    Ok(first_key.once_id(&scope, key))
}

/// Queues the deletion of a message for everyone. Returns `None` if it is deleted already.
pub(crate) fn add_deletion(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
) -> Result<Option<MessageId>> {
    let seq = targets::current_seq(tx, conversation, target)?;
    let kind = store::rows::get(tx, conversation, seq)?.map(|row| row.kind);
    let advice = "only your own messages can be deleted for everyone; delete this one for yourself";
    ensure(
        target.author == tx.me.account && kind != Some(RowKind::Link),
        ErrorKind::NotAllowed,
        advice,
    )?;
    if kind == Some(RowKind::Deleted) {
        return Ok(None);
    }
    let deletion = Outgoing {
        deletes: Some(target),
        ..Outgoing::silent(tx, conversation, Body::default())
    };
    store::outbox::add(tx, &deletion)?;
    Ok(Some(deletion.id))
}

/// Queues the statement that a removed device's rows up to `through` are the user's own, and
/// accepts the members whom those rows added.
pub(crate) fn add_vouch(
    tx: &Tx,
    conversation: ConversationId,
    device: HolderId,
    through: u64,
) -> Result<()> {
    let chain = chains::known_conversation(tx, conversation)?;
    for addition in unconfirmed::members(tx, &chain)? {
        let is_vouched_for = chain.epoch(addition.link).is_some_and(|link| {
            link.account == tx.me.account && link.device == device && link.seq <= through
        });
        if is_vouched_for {
            vault::set_flag(tx, addition.vault_key(), true)?;
        }
    }
    if chain.seat(tx.me.account).is_none() {
        return Ok(());
    }
    let body = Body {
        content: Some(Content::Vouch(Vouch { device, through })),
        ..Body::default()
    };
    store::outbox::add(tx, &Outgoing::silent(tx, conversation, body))
}
