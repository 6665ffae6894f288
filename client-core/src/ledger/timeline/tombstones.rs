//! Deleting one's own message with no new row: in a chat where one may no longer write, or for the
//! edits of a deleted message. The server takes the signed deletion as a *tombstone*.

use heirloom_protocol::{
    ConversationId, DAY, MessageId, Micros, Record, VERSION, crypto, message,
    wire::{Header, Target},
};

use crate::{
    error::{Error, ErrorKind, Result},
    store::{self, Tx},
};

/// How long a tombstone is offered for a message that the server has lost, and that a member may
/// yet put back.
const PATIENCE: Micros = 30 * DAY;

/// Whether this error keeps a deletion out of its chat, and would not keep out a tombstone.
pub(crate) fn would_help_with(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotAMember
            | ErrorKind::Blocked
            | ErrorKind::NameReleased
            | ErrorKind::AccountDeleted
            | ErrorKind::KeyChanged
            | ErrorKind::UnconfirmedMember
            | ErrorKind::TooLarge
    )
}

/// Signs the tombstone of one of this account's messages, to be uploaded.
pub(crate) fn add(tx: &Tx, conversation: ConversationId, target: Target) -> Result<()> {
    let rows = store::rows::with_id(tx, conversation, Some(target.author), target.id)?;
    let Some(row) = rows.first() else {
        return Ok(());
    };
    let record = store::rows::payload(tx, row.at)?.record;
    let header = Header {
        version: VERSION,
        conversation,
        // The account was a member when it wrote the message, whatever it is now.
        epoch: record.reload::<Header>().unwrap_or_default().epoch,
        account: tx.me.account,
        device: tx.me.device.id,
        id: MessageId::random(),
        salt: crypto::random::<{ message::SALT_BYTES }>().to_vec().into(),
        silent: Some(true),
        deletes: Some(target),
        ..Header::default()
    };
    let signed = header.sign(&tx.me.device.signing);
    store::deletions::set_tombstone(tx, conversation, target.id, &signed, tx.now + PATIENCE)
}

pub(crate) fn offer_again(tx: &Tx) -> Result<()> {
    store::deletions::offer_all_tombstones(tx, tx.now + PATIENCE)
}
