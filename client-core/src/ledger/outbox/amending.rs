//! Puts the user's edits, reactions and groups' pictures into the outbox. What they do when they
//! arrive is left to `timeline::amendments`.

use bytes::Bytes;
use heirloom_protocol::{
    ConversationId, MessageId, message,
    wire::{Body, Edit, GroupPicture, Reaction, Role, Target, body::Content},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    ledger::{
        text::emoji,
        timeline::{amendments, targets},
        trust::{chains, ending, profiles, sealing},
    },
    store::{
        self, Tx,
        amendments::{MessageKey, Subject},
        outbox::Outgoing,
        rows::RowKey,
    },
};

pub(crate) fn add_edit(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
    text: &str,
) -> Result<MessageId> {
    let at = row_with_content(tx, conversation, target, "edit")?;
    ensure(
        target.author == tx.me.account,
        ErrorKind::NotAllowed,
        "only your own messages can be edited; reply to this one instead",
    )?;
    let body = store::rows::payload(tx, at)?.content.unwrap_or_default();
    ensure(
        body.imported.is_none(),
        ErrorKind::NotAllowed,
        "an imported message cannot be edited; reply to it instead",
    )?;
    match body.content {
        Some(Content::Text(_)) => ensure(
            !text.is_empty(),
            ErrorKind::BadInput,
            "the new text is empty; give some, or delete the message",
        )?,
        Some(Content::File(_)) => {}
        _ => {
            let advice = "only a text or a file's caption can be edited; send a new message";
            return Err(Error::new(ErrorKind::NotAllowed, advice));
        }
    }
    let key = amendments::message_key(tx, at)?.ok_or_else(|| Error::damaged("a key is gone"))?;
    let subject = Subject::Text(MessageKey::of(conversation, target));
    let revision = next_revision(tx, conversation, subject, 0)?;
    let edit = Edit {
        target,
        revision,
        sealed_text: message::seal_edit(&key, revision, text).into(),
    };
    add(
        tx,
        conversation,
        Content::Edit(edit),
        "Edited a message".into(),
    )
}

/// With no `emoji`, it takes the user's reaction back.
pub(crate) fn add_reaction(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
    emoji: Option<&str>,
) -> Result<MessageId> {
    let emoji = emoji.map(str::trim);
    ensure(
        emoji.is_none_or(emoji::is_one),
        ErrorKind::BadInput,
        "a reaction is exactly one emoji, such as 👍; send anything else as a reply",
    )?;
    row_with_content(tx, conversation, target, "react to")?;
    let subject = Subject::Reaction(MessageKey::of(conversation, target));
    let reaction = Reaction {
        target,
        revision: next_revision(tx, conversation, subject, 0)?,
        emoji: emoji.map(String::from),
    };
    let fallback = match emoji {
        Some(emoji) => format!("Reacted with {emoji}"),
        None => "Took a reaction back".into(),
    };
    add(tx, conversation, Content::Reaction(reaction), fallback)
}

/// With no `picture`, it takes the group's away.
pub(crate) fn add_group_picture(
    tx: &Tx,
    group: ConversationId,
    picture: Option<Bytes>,
) -> Result<MessageId> {
    let chain = chains::known_conversation(tx, group)?;
    ensure(
        !chain.is_direct(),
        ErrorKind::NotAllowed,
        "a direct chat shows the other person's picture; set your own instead",
    )?;
    ensure(
        chain
            .seat(tx.me.account)
            .is_some_and(|seat| seat.role == Role::Admin),
        ErrorKind::NotAllowed,
        "only an admin may do that; ask one of the group's admins",
    )?;
    let by_anyone = profiles::group_picture(tx, group)?.map_or(0, |it| it.revision);
    let revision = next_revision(tx, group, Subject::GroupPicture(group), by_anyone)?;
    let content = Content::GroupPicture(GroupPicture { revision, picture });
    add(tx, group, content, "Changed the group's picture".into())
}

/// `verb` says in the error what cannot be done.
fn row_with_content(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
    verb: &str,
) -> Result<RowKey> {
    let seq = targets::current_seq(tx, conversation, target)?;
    match targets::with_content(tx, conversation, Target { seq, ..target })? {
        Some(row) => Ok(row.at),
        None => Err(Error::new(
            ErrorKind::NotAllowed,
            format!("that is deleted, or is no message, so there is nothing to {verb}"),
        )),
    }
}

/// A revision that outranks `highest`, and all of this account's that are sent or queued. Those
/// that have failed are dropped, since the new one replaces them.
fn next_revision(
    tx: &Tx,
    conversation: ConversationId,
    subject: Subject,
    mut highest: u64,
) -> Result<u64> {
    if let Some(standing) = store::amendments::standing(tx, subject, tx.me.account)? {
        highest = highest.max(standing.revision);
    }
    for queued in store::outbox::silent_in(tx, conversation)? {
        if let Some(amends) = queued.amends().filter(|it| it.subject == subject) {
            highest = highest.max(amends.revision);
            if queued.failure.is_some() {
                store::outbox::remove(tx, queued.id)?;
            }
        }
    }
    Ok(tx.number_after(highest))
}

/// `fallback` is what the outbox shows for it, and what a version that does not know it gets.
fn add(
    tx: &Tx,
    conversation: ConversationId,
    content: Content,
    fallback: String,
) -> Result<MessageId> {
    ending::check_account_lives(tx)?;
    sealing::check_may_write(tx, &*chains::known_conversation(tx, conversation)?)?;

    let body = Body {
        content: Some(content),
        fallback: Some(fallback),
        ..Body::default()
    };
    let message = Outgoing::silent(tx, conversation, body);
    store::outbox::add(tx, &message)?;
    Ok(message.id)
}
