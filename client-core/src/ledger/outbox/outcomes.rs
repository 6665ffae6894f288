//! How a message leaves the outbox: it arrives as a verified row, fails, or is withdrawn.
//!
//! The server's receipt alone ends no message's wait.

use heirloom_protocol::{
    MessageId, blob,
    wire::{Body, body::Content},
};

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::timeline::{batch::OwnMessage, tombstones},
    model::{Receipt, blobs_of},
    store::{self, Tx, outbox::Outgoing, rows::RowKind},
};

/// A sender keeps its newest sealed files within these limits, so that they come back if the server
/// loses its database and its blobs together.
const MOST_SENT_BYTES: u64 = 256 << 20;
const MOST_SENT_BLOBS: usize = 1000;

/// What has become of some queued messages.
#[derive(Default)]
pub(crate) struct Outcomes {
    /// The receipts of the leading messages that are through.
    pub(crate) receipts: Vec<Receipt>,
    /// Why the next one never will be, if so.
    pub(crate) failure: Option<Error>,
}

pub(crate) fn of(tx: &Tx, ids: &[MessageId]) -> Result<Outcomes> {
    let mut outcomes = Outcomes::default();
    for &id in ids {
        if let Some(queued) = store::outbox::get(tx, id)? {
            outcomes.failure = queued.error();
            break;
        }
        let Some(receipt) = receipt(tx, id)? else {
            outcomes.failure = Some(not_queued());
            break;
        };
        outcomes.receipts.push(receipt);
    }
    Ok(outcomes)
}

fn receipt(tx: &Tx, id: MessageId) -> Result<Option<Receipt>> {
    Ok(store::outbox::sent_row(tx, id)?.map(|row| Receipt {
        conversation: row.conversation,
        seq: row.seq,
        id,
    }))
}

/// Takes a message out of the outbox, now that a verified row has its id. Returns whether it was
/// there, and has gone through.
pub(crate) fn note_arrival(tx: &Tx, arrived: &OwnMessage) -> Result<bool> {
    let Some(queued) = store::outbox::get(tx, arrived.id)? else {
        return Ok(false);
    };
    if let Some(body) = &arrived.body {
        if !says_the_same(body, &queued.body) {
            fail(tx, arrived.id, &once_mismatch())?;
            return Ok(false);
        }
        // The row may be another device's, sent under the same once key with blobs of its own.
        if body.content == queued.body.content {
            keep_sent_blobs(tx, arrived, body)?;
        }
    }
    store::outbox::remove(tx, arrived.id)?;
    store::outbox::set_sent(tx, arrived.id, arrived.conversation)?;
    Ok(true)
}

fn keep_sent_blobs(tx: &Tx, sent: &OwnMessage, body: &Body) -> Result<()> {
    let mut blobs = blobs_of(body);
    // One that does not fit would only push out all the others.
    blobs.retain(|key| blob::sealed_size(key.size) <= MOST_SENT_BYTES);
    if blobs.is_empty() {
        return Ok(());
    }
    // The message may have been deleted by the time that this device learns of its arrival.
    let rows = store::rows::with_id(tx, sent.conversation, Some(tx.me.account), sent.id)?;
    if !rows.iter().any(|row| row.kind == RowKind::Content) {
        return Ok(());
    }
    for key in blobs {
        store::sent_blobs::add(
            tx,
            key.id,
            blob::sealed_size(key.size),
            sent.conversation,
            sent.id,
        )?;
    }
    store::sent_blobs::trim(tx, MOST_SENT_BYTES, MOST_SENT_BLOBS)
}

/// Records why a message cannot be sent. A deletion that may not be written in its chat becomes a
/// tombstone instead. A profile is dropped, and is queued again after the user's next message there.
pub(crate) fn fail(tx: &Tx, id: MessageId, error: &Error) -> Result<()> {
    match store::outbox::get(tx, id)? {
        Some(Outgoing {
            conversation: Some(conversation),
            deletes: Some(target),
            failure: None,
            ..
        }) if tombstones::would_help_with(error) => {
            store::outbox::remove(tx, id)?;
            tombstones::add(tx, conversation, target)
        }
        Some(queued) if matches!(queued.body.content, Some(Content::Profile(_))) => {
            store::outbox::remove(tx, id)?;
            Ok(())
        }
        _ => store::outbox::set_failed(tx, id, error),
    }
}

pub(crate) fn fail_all(tx: &Tx, ids: &[MessageId], error: &Error) -> Result<()> {
    for id in ids {
        fail(tx, *id, error)?;
    }
    Ok(())
}

/// Takes messages out of the outbox. Returns the receipts of those that had gone already.
pub(crate) fn withdraw(tx: &Tx, ids: &[MessageId]) -> Result<Vec<Receipt>> {
    let mut receipts = Vec::new();
    for &id in ids {
        if !store::outbox::remove(tx, id)? {
            receipts.extend(receipt(tx, id)?);
        }
    }
    Ok(receipts)
}

pub(crate) fn cancel(tx: &Tx, id: MessageId) -> Result<()> {
    tx.note_erasure();
    if store::outbox::remove(tx, id)? {
        Ok(())
    } else {
        Err(not_queued())
    }
}

/// Whether two bodies under one once key are the same message.
pub(super) fn says_the_same(one: &Body, other: &Body) -> bool {
    match (&one.content, &other.content) {
        // Each sealing of a file has its own id and key.
        (Some(Content::File(one)), Some(Content::File(other))) => {
            one.blob.digest == other.blob.digest
                && one.name == other.name
                && one.caption == other.caption
        }
        _ => one.content == other.content && one.fallback == other.fallback,
    }
}

pub(crate) fn not_queued() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "that message is not in the outbox; it was sent or cancelled",
    )
}

pub(crate) fn once_mismatch() -> Error {
    Error::new(
        ErrorKind::OnceMismatch,
        "that once key was already used in this chat for another message; use a new key",
    )
}
