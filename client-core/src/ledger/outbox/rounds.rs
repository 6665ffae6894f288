//! Chooses the queued messages that go in one request, which is a *round*, and seals them.

use std::{collections::HashMap, sync::Arc};

use heirloom_protocol::{
    ConversationId, MessageId, VERSION, limits,
    wire::{Batch, Body, Checkpoint, Header, SendBatches, VaultStamp},
};
use prost::Message as _;

use crate::{
    error::Result,
    keys::{EpochKey, HolderKey},
    ledger::{
        timeline::{order, targets},
        trust::{
            chains,
            sealing::{self, SealingKey},
        },
    },
    model::blobs_of,
    platform::tasks::in_parallel,
    store::{self, Tx, outbox::Outgoing},
};

/// What a message takes beyond its body: a header, a signature, the sealing and the smallest
/// padding.
const OVERHEAD_BYTES: usize = 600;

/// Queued messages of one conversation, which the server takes or refuses together.
pub(crate) struct Parcel {
    pub(crate) conversation: ConversationId,
    pub(crate) messages: Vec<Outgoing>,
}

impl Parcel {
    pub(crate) fn ids(&self) -> Vec<MessageId> {
        self.messages.iter().map(|message| message.id).collect()
    }
}

/// A parcel that may be sealed now.
pub(crate) struct ReadyParcel {
    pub(crate) parcel: Parcel,
    /// What all of its headers share.
    pub(crate) header: Header,
    key: Arc<EpochKey>,
}

#[derive(Default)]
pub(crate) struct Round {
    pub(crate) ready: Vec<ReadyParcel>,
    /// These need a new link first. They are in the order of queueing, so that new chats enter the
    /// inbox in the order of writing.
    pub(crate) unready: Vec<Parcel>,
}

/// The oldest messages that fit in a request.
pub(crate) fn next(tx: &Tx) -> Result<Round> {
    let mut round = Round::default();
    for parcel in oldest_parcels(tx)? {
        let Some(chain) = chains::conversation(tx, parcel.conversation)? else {
            round.unready.push(parcel);
            continue;
        };
        // Why a parcel may not be sealed is found out again, and recorded, when its link is
        // planned.
        let Ok(Some(SealingKey { epoch, key })) = sealing::key(tx, &chain) else {
            round.unready.push(parcel);
            continue;
        };
        let header = Header {
            version: VERSION,
            conversation: chain.id(),
            epoch,
            account: tx.me.account,
            device: tx.me.device.id,
            checkpoint: order::own_checkpoint(tx, &chain)?,
            ..Header::default()
        };
        round.ready.push(ReadyParcel {
            parcel,
            header,
            key,
        });
    }
    Ok(round)
}

fn oldest_parcels(tx: &Tx) -> Result<Vec<Parcel>> {
    let mut parcels: Vec<Parcel> = Vec::new();
    // For each conversation, this has the index of the parcel that may take further messages.
    let mut open_parcels = HashMap::new();
    let mut room = limits::REQUEST_BYTES - limits::BODY_BYTES - limits::HEADER_BYTES;
    store::outbox::each_sendable(tx, limits::ITEMS_PER_REQUEST, |mut message| {
        // This one was queued a moment ago, to a stranger. What follows may be for the same person,
        // so it waits too.
        let Some(conversation) = message.conversation else {
            return Ok(false);
        };
        // Padding adds up to an eighth.
        room = room.saturating_sub(message.body.encoded_len() * 9 / 8 + OVERHEAD_BYTES);
        if let Some(target) = &mut message.deletes {
            target.seq = targets::current_seq(tx, conversation, *target)?;
            // A deletion may be refused for itself, so it takes no other message with it.
            open_parcels.remove(&conversation);
            parcels.push(Parcel {
                conversation,
                messages: vec![message],
            });
        } else if let Some(&index) = open_parcels.get(&conversation) {
            let parcel: &mut Parcel = &mut parcels[index];
            parcel.messages.push(message);
        } else {
            open_parcels.insert(conversation, parcels.len());
            parcels.push(Parcel {
                conversation,
                messages: vec![message],
            });
        }
        Ok(room > 0)
    })?;
    Ok(parcels)
}

/// Seals and signs the messages on every core, with a batch for each parcel. It needs no database.
pub(crate) fn seal(ready: &[ReadyParcel], stamp: VaultStamp, device: &HolderKey) -> SendBatches {
    let mut messages = Vec::new();
    for parcel in ready {
        messages.extend(
            parcel
                .parcel
                .messages
                .iter()
                .map(|message| (parcel, message)),
        );
    }
    let mut sealed = in_parallel(messages, |(parcel, message)| {
        let body = Body {
            vault: Some(stamp),
            ..message.body.clone()
        };
        let mut header = Header {
            id: message.id,
            silent: message.is_silent.then_some(true),
            deletes: message.deletes,
            imported: body.imported.is_some().then_some(true),
            blobs: blobs_of(&body).iter().map(|blob| blob.id).collect(),
            ..parcel.header.clone()
        };
        // A checkpoint confirms what a removed device wrote before it. Nobody has looked at the
        // chat when a device introduces its user, so a thief's addition would confirm itself.
        if message.is_introduction() {
            header.checkpoint = Checkpoint::default();
        }
        parcel.key.seal_message(header, &body, device)
    })
    .into_iter();
    let mut batches = Vec::new();
    for parcel in ready {
        batches.push(Batch {
            messages: sealed.by_ref().take(parcel.parcel.messages.len()).collect(),
        });
    }
    SendBatches { batches }
}
