//! Sends queued messages, a round at a time. Messages that wait for their file are left to
//! `uploads`.

use heirloom_protocol::{
    ConversationId, Hash, MessageId, Name, limits,
    wire::{self, Batch, Range, RefusalCode, Row},
};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{
        context::{Context, tolerate},
        fetch::lookups,
        ingest::{arrival, backfill, log},
        publish::{account_links, conversation_links, records},
    },
    ledger::{
        intake::delivery::Delivery,
        outbox::{
            addressing, introductions, outcomes,
            rounds::{self, Parcel, ReadyParcel},
        },
        plans::conversation_plan::ChatEdit,
        trust::{chains, names, vault},
    },
    platform::tasks::blocking,
    remote::retry,
    store,
};

/// A parcel whose conversation needs a new link first.
struct NeedsLink {
    parcel: Parcel,
    /// The epoch that the server called stale, if it did.
    refused: Option<Hash>,
}

/// Sends all that waits for no upload.
pub(crate) async fn send_ready(cx: Context<'_>) -> Result<()> {
    while send_round(cx).await? {}
    Ok(())
}

/// Sends the oldest queued messages, or records why they cannot go. Returns whether there were any.
pub(crate) async fn send_round(cx: Context<'_>) -> Result<bool> {
    let _one_at_a_time = cx.sending.lock().await;
    if !has_something_to_send(cx).await? {
        return Ok(false);
    }
    account_links::renew_generation(cx).await?;
    address_strangers(cx).await?;
    retry::until_settled(|| async {
        let round = cx.db.read(rounds::next).await?;
        let blocked: Vec<NeedsLink> = if round.unready.is_empty() {
            post(cx, round.ready).await?
        } else {
            round
                .unready
                .into_iter()
                .map(|parcel| NeedsLink {
                    parcel,
                    refused: None,
                })
                .collect()
        };
        if blocked.is_empty() {
            return Ok(Some(true));
        }
        for NeedsLink { parcel, refused } in blocked {
            match start_epoch(cx, &parcel, refused).await {
                Err(error) if error.concerns_one_chat() => fail(cx, &parcel, error).await?,
                outcome => outcome?,
            }
        }
        Ok(None)
    })
    .await
}

/// It first queues the introductions that are owed.
async fn has_something_to_send(cx: Context<'_>) -> Result<bool> {
    let (owes_introductions, has_sendable) = cx
        .db
        .read(|tx| {
            Ok((
                introductions::are_owed(tx)?,
                store::outbox::has_sendable(tx)?,
            ))
        })
        .await?;
    if !owes_introductions {
        return Ok(has_sendable);
    }
    cx.db
        .write(|tx| {
            introductions::add_all_owed(tx)?;
            store::outbox::has_sendable(tx)
        })
        .await
}

async fn fail(cx: Context<'_>, parcel: &Parcel, error: Error) -> Result<()> {
    let ids = parcel.ids();
    cx.db
        .write(move |tx| outcomes::fail_all(tx, &ids, &error))
        .await
}

/// Finds the conversation of each message that was queued for a name or a title which the device
/// did not know.
async fn address_strangers(cx: Context<'_>) -> Result<()> {
    let bare = cx.db.read(store::outbox::bare_recipients).await?;
    if !bare.is_empty() {
        // One of the account's chats wins over a stranger, even one that the device has yet to hear
        // of.
        log::read(cx).await?;
        cx.db
            .write(move |tx| {
                bare.iter()
                    .try_for_each(|message| addressing::by_title(tx, message))
            })
            .await?;
    }
    let names = cx.db.read(store::outbox::unaddressed_names).await?;
    let names: Vec<Name> = names
        .iter()
        .filter_map(|name| Name::canonical(name))
        .collect();
    for some in names.chunks(limits::ITEMS_PER_REQUEST) {
        let refusal = match lookups::look_up(cx, some).await {
            Ok(_) => None,
            Err(error) if error.kind() == ErrorKind::TooLarge => Some(error),
            Err(error) => return Err(error),
        };
        let some = some.to_vec();
        cx.db
            .write(move |tx| {
                some.iter()
                    .try_for_each(|name| addressing::by_name(tx, name, refusal.as_ref()))
            })
            .await?;
    }
    Ok(())
}

/// Founds the direct chat that a parcel is for, or else re-keys its conversation.
async fn start_epoch(cx: Context<'_>, parcel: &Parcel, refused: Option<Hash>) -> Result<()> {
    let conversation = parcel.conversation;
    let recipient = parcel.messages[0].recipient.clone();
    let stranger = cx
        .db
        .read(move |tx| match recipient {
            Some(name) if chains::conversation(tx, conversation)?.is_none() => {
                names::account_named(tx, &name)
            }
            _ => Ok(None),
        })
        .await?;
    let edit = match stranger {
        Some(peer) => ChatEdit::FoundDirect(peer),
        None => ChatEdit::Rekey { refused },
    };
    conversation_links::extend(cx, conversation, &edit).await?;
    Ok(())
}

/// Seals and sends the parcels, and takes in their rows. Returns those whose epoch the server
/// called stale.
async fn post(cx: Context<'_>, ready: Vec<ReadyParcel>) -> Result<Vec<NeedsLink>> {
    if ready.is_empty() {
        return Ok(Vec::new());
    }
    // The vault goes first, so that the messages' stamp covers the chats and pins that they rely
    // on.
    tolerate(records::upload_vault(cx).await)?;
    let stamp = cx.db.read(vault::stamp).await?;
    let me = cx.me.clone();
    let (request, ready) =
        blocking(move || Ok((rounds::seal(&ready, stamp, &me.device), ready))).await?;
    let results = cx.send(&request).await?.results;
    if results.len() != ready.len() {
        return Err(Error::tampered(
            "the server did not answer for every message",
        ));
    }

    let mut acknowledged = Acknowledged::default();
    let mut stale = Vec::new();
    for ((ready, batch), result) in ready.into_iter().zip(request.batches).zip(results) {
        acknowledged.add_rows(ready.parcel.conversation, batch, result.receipts);
        match result.refusal.map(Error::from) {
            None => acknowledged.ids.extend(ready.parcel.ids()),
            Some(error) if error.is(RefusalCode::StaleEpoch) => stale.push(NeedsLink {
                parcel: ready.parcel,
                refused: Some(ready.header.epoch),
            }),
            Some(error) if error.concerns_one_chat() => fail(cx, &ready.parcel, error).await?,
            Some(error) => return Err(error),
        }
    }
    acknowledged.take_in(cx).await?;
    Ok(stale)
}

/// What the server says that it has taken.
#[derive(Default)]
struct Acknowledged {
    ids: Vec<MessageId>,
    /// The messages as they were sent, each in the place that its receipt names.
    rows: Vec<(ConversationId, Row)>,
    /// The rows of messages that the server had already, which have to be fetched.
    repeats: Vec<Range>,
}

impl Acknowledged {
    fn add_rows(
        &mut self,
        conversation: ConversationId,
        batch: Batch,
        receipts: Vec<wire::Receipt>,
    ) {
        for (message, receipt) in batch.messages.into_iter().zip(receipts) {
            if receipt.repeat_of.is_some() {
                self.repeats.push(Range {
                    conversation,
                    lowest: receipt.seq,
                    highest: receipt.seq,
                });
                continue;
            }
            let row = Row {
                seq: receipt.seq,
                accepted_at: receipt.accepted_at,
                hash_before: receipt.hash_before,
                is_link: false,
                record: message.header,
                body: Some(message.body),
                deletion: None,
            };
            self.rows.push((conversation, row));
        }
    }

    /// A receipt is not believed. The rows are checked like any others, and that is what takes
    /// their messages out of the outbox.
    async fn take_in(self, cx: Context<'_>) -> Result<()> {
        arrival::take_in(
            cx,
            Delivery {
                rows: self.rows,
                ..Delivery::default()
            },
        )
        .await?;
        backfill::fetch_rows(cx, self.repeats).await?;
        let error = Error::tampered(
            "the server acknowledged the message in a place where it does not count",
        );
        cx.db
            .write_cache(move |tx| outcomes::fail_all(tx, &self.ids, &error))
            .await
    }
}
