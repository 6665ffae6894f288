//! When an imported message's claims count, and how one that has its file takes the place of one
//! that lacked it.
//!
//! A claim counts only in a group that was founded for an import, from its founder, under a header
//! that tells the server so. Anywhere else it is dropped before the row is stored, so nobody in an
//! ordinary chat can backdate a message, slip one past the badge, or put another's name on it.

use heirloom_protocol::{
    MessageId, Micros,
    conversation::ConversationChain,
    wire::{Body, Header, body::Content},
};

use crate::{
    error::Result,
    ledger::{text::index, timeline::opening::OpenedBody},
    store::{self, Tx, rows::NewRow},
};

/// Leaves a body its claim only if that counts.
pub(super) fn drop_unfounded_claim(
    chain: &ConversationChain,
    header: &Header,
    body: &mut OpenedBody,
) {
    if let OpenedBody::Open(body) = body
        && !(header.imported() && chain.importer() == Some(header.account))
    {
        body.imported = None;
    }
}

/// Gives a row the place that its claim asks for, and keeps it from counting as news.
pub(super) fn classify(row: &mut NewRow, header: &Header, body: &OpenedBody) {
    if !header.imported() {
        return;
    }
    row.can_be_unread = false;
    row.mentions_me = false;
    match body {
        OpenedBody::Open(body) if body.imported.is_some() => {
            // No claim puts a message after the time at which it was imported.
            row.claimed_at = Some(order_time(body).min(row.taken_at()).max(1));
            row.is_late = body.imported.as_ref().is_some_and(|claim| claim.is_late());
        }
        // The server woke nobody for this one, so it is no more than a silent message.
        OpenedBody::Open(_) => row.is_listed = false,
        // Its time went with its body, so there is no place for a note that it was deleted.
        OpenedBody::Deleted => row.is_listed = false,
        OpenedBody::Unreadable(_) => {}
    }
}

/// The time by which an imported message is ordered.
fn order_time(body: &Body) -> Micros {
    let tie = body.imported.as_ref().map_or(0, |claim| claim.tie());
    body.composed_at.saturating_add(tie.into())
}

/// A message has one id while it lacks its file, and another once it has it. This gives either from
/// the other, so that whichever arrives second finds the first.
pub(crate) fn twin(id: MessageId) -> MessageId {
    let mut bytes = [0; 16];
    bytes.copy_from_slice(id.as_ref());
    bytes[15] ^= 1;
    MessageId::from_bytes(bytes)
}

/// Of a message that lacks its file and its twin that has it, only the second is listed.
pub(super) fn prefer_twin_with_file(tx: &Tx, row: &mut NewRow) -> Result<()> {
    let Some(Body {
        imported: Some(claim),
        content,
        ..
    }) = row.content
    else {
        return Ok(());
    };
    let has_file = matches!(content, Some(Content::File(_)));
    if !has_file && claim.lacking_file.is_none() {
        return Ok(());
    }
    for other in store::rows::with_id(tx, row.conversation, row.author, twin(row.id))? {
        if !has_file {
            row.is_listed = false;
        } else if lacks_file(tx, other.at)? {
            index::remove(tx, other.at)?;
            store::imported::unlist(tx, other.at)?;
        }
    }
    Ok(())
}

/// Whether a stored row is an imported message that still lacks its file.
pub(crate) fn lacks_file(tx: &Tx, at: store::rows::RowKey) -> Result<bool> {
    let claim = store::rows::payload(tx, at)?
        .content
        .and_then(|it| it.imported);
    Ok(claim.is_some_and(|claim| claim.lacking_file.is_some()))
}
