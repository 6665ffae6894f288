//! What a listener or a notification tells about each log entry. It is read back from the database,
//! so that only what was verified is told.

use heirloom_protocol::{
    ConversationId, message,
    wire::{Entry, Header, ReadMarker, Signed, Typing, body, entry::What},
};

use crate::{
    error::Result,
    ledger::{
        timeline::{markers, targets},
        trust::{chains, keyring, names, vault},
    },
    model::{Content, Event, Message, Notification, Person},
    store::{
        self, Tx,
        rows::{RowFacts, RowKey, RowKind, RowPlace},
    },
    views::messages,
};

/// This is more than any screen shows. The newest are told.
const MOST_NOTIFICATIONS: usize = 100;

/// The entries have been taken in already.
pub(crate) fn of_entry(tx: &Tx, entry: &Entry) -> Result<Option<Event>> {
    match &entry.what {
        Some(What::Row(logged)) if logged.tells_deletion() => Ok(deleted_event(messages::at_seq(
            tx,
            logged.conversation,
            logged.row.seq,
        )?)),
        Some(What::Row(logged)) => row_event(tx, logged.conversation, logged.row.seq),
        Some(What::Marker(signed)) => seen_event(tx, signed),
        _ => Ok(None),
    }
}

fn row_event(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<Option<Event>> {
    let Some(row) = store::rows::get(tx, conversation, seq)? else {
        return Ok(None);
    };
    // A change to the group concerns every member, whoever made it.
    if row.kind.has_content() && markers::is_by_blocked(tx, &row)? {
        return Ok(None);
    }
    if row.kind == RowKind::Amendment {
        return amendment_event(tx, conversation, &row);
    }
    match messages::at_seq(tx, conversation, seq)? {
        Some(message) if row.is_listed => Ok(Some(Event::Message {
            message,
            alerts: markers::alerts(tx, conversation, &row)?,
        })),
        Some(message) => Ok(Some(Event::Silent { message })),
        None => {
            // A row with nothing to show may be a deletion, and then its target is told.
            let record = store::rows::payload(tx, row.at)?.record;
            let Ok(Header {
                deletes: Some(target),
                ..
            }) = message::unverified_header(&record)
            else {
                return Ok(None);
            };
            let seq = targets::current_seq(tx, conversation, target)?;
            Ok(deleted_event(
                messages::at_seq(tx, conversation, seq)?.filter(|message| message.id == target.id),
            ))
        }
    }
}

/// An edit or a reaction is told with its message, if the device can show that.
fn amendment_event(tx: &Tx, conversation: ConversationId, row: &RowFacts) -> Result<Option<Event>> {
    let content = store::rows::payload(tx, row.at)?
        .content
        .and_then(|body| body.content);
    let target = match &content {
        Some(body::Content::Edit(edit)) => edit.target,
        Some(body::Content::Reaction(reaction)) => reaction.target,
        _ => return Ok(None),
    };
    let seq = targets::current_seq(tx, conversation, target)?;
    let Some(message) = messages::at_seq(tx, conversation, seq)? else {
        return Ok(None);
    };
    let author = message.from.as_ref().map(|from| from.account);
    if message.id != target.id || author != Some(target.author) {
        return Ok(None);
    }
    Ok(match (content, &message.content) {
        (Some(body::Content::Edit(_)), _) if message.edited_at.is_some() => {
            Some(Event::Edited { message })
        }
        (
            Some(body::Content::Reaction(reaction)),
            Content::Text(_) | Content::File(_) | Content::Custom { .. },
        ) => Some(Event::Reacted {
            message,
            by: names::person(tx, row.author.unwrap_or_default())?,
            emoji: reaction.emoji,
        }),
        _ => None,
    })
}

fn deleted_event(message: Option<Message>) -> Option<Event> {
    message
        .filter(|message| message.content == Content::Deleted)
        .map(|message| Event::Deleted { message })
}

/// A marker is told only if the verified one that is stored has come at least as far.
fn seen_event(tx: &Tx, signed: &Signed) -> Result<Option<Event>> {
    let ReadMarker {
        conversation,
        account,
        through,
        ..
    } = signed.unverified().unwrap_or_default();
    let is_member =
        chains::conversation(tx, conversation)?.is_some_and(|chain| chain.seat(account).is_some());
    let is_stored =
        store::markers::get(tx, conversation, account)?.is_some_and(|read| read.seq >= through.seq);
    if !is_member || !is_stored || vault::is_blocked(tx, account)? {
        return Ok(None);
    }
    Ok(Some(Event::Seen {
        conversation,
        by: names::person(tx, account)?,
        seq: through.seq,
    }))
}

/// Who is typing, if a member who is not blocked sealed it under the conversation's current key.
pub(crate) fn typist(tx: &Tx, typing: &Typing) -> Result<Option<Person>> {
    let Some(chain) = chains::conversation(tx, typing.conversation)? else {
        return Ok(None);
    };
    let is_current = chain
        .current()
        .is_some_and(|epoch| epoch.id == typing.epoch);
    if !is_current || chain.seat(typing.account).is_none() || vault::is_blocked(tx, typing.account)?
    {
        return Ok(None);
    }
    match keyring::epoch_key(tx, typing.epoch)? {
        Some(key) if key.opens_typing(typing) => Ok(Some(names::person(tx, typing.account)?)),
        _ => Ok(None),
    }
}

/// The messages after the row `after` that should raise an alert, oldest first.
pub(crate) fn notifications(tx: &Tx, after: RowKey) -> Result<Vec<Notification>> {
    let mut notifications = Vec::new();
    store::rows::each_incoming_after(tx, after, |RowPlace { conversation, seq }| {
        if let Some(row) = store::rows::get(tx, conversation, seq)?
            && markers::alerts(tx, conversation, &row)?
            && let Some(message) = messages::at_seq(tx, conversation, seq)?
        {
            notifications.push(Notification {
                title: names::chat_title(tx, conversation)?,
                message,
            });
        }
        Ok(notifications.len() < MOST_NOTIFICATIONS)
    })?;
    notifications.reverse();
    Ok(notifications)
}
