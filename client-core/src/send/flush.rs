//! Emptying the outbox, a request at a time. Any round can be repeated: the server stores a message
//! id once.

use std::{collections::BTreeMap, sync::Arc};

use heirloom_protocol::{
    ConversationId, Hash, MessageId, Name, VERSION,
    conversation::direct_id,
    limits,
    wire::{Batch, BatchResult, Header, Range, RefusalCode, Row, SealedMessage, SendBatches},
};
use prost::Message;

use super::{Edit, Outgoing};
use crate::{
    Client, Error, ErrorKind, Result,
    chats::Resolved,
    heal::afresh,
    keys::EpochKey,
    store::Tx,
    sync::{Delivery, MOST_CONFLICTS},
    threads::{blocking, in_parallel},
    trust::unknown_name,
};

/// A header, a signature, a sealing and the smallest padding.
const OVERHEAD_BYTES: usize = 600;

/// A file that is still being uploaded holds up its own chat, and no other.
const SENDABLE: &str = "FROM outbox o WHERE failure IS NULL AND NOT EXISTS (SELECT 1 FROM outbox u
    WHERE u.needs_upload AND u.conversation = o.conversation AND u.number <= o.number AND u.failure IS NULL)";

/// The queued messages of one conversation that go in this round.
struct Part {
    conversation: ConversationId,
    messages: Vec<Outgoing>,
}

/// A part that may be sealed, with what all its headers share.
struct Ready {
    part: Part,
    header: Header,
    key: Arc<EpochKey>,
}

impl Part {
    fn ids(&self) -> Vec<MessageId> {
        self.messages.iter().map(|message| message.id).collect()
    }
}

impl Client {
    /// Sends all that is queued, but for a file that another task or process is uploading, and what
    /// waits for that.
    pub async fn flush(&self) -> Result<()> {
        self.flush_ready().await?;
        self.upload_tombstones().await?;
        self.upload_all().await
    }

    /// Sends what waits for no upload.
    pub(crate) async fn flush_ready(&self) -> Result<()> {
        while self.send_round().await? {}
        Ok(())
    }

    /// Sends a round or, if nothing can go, uploads the file that the message `id` waits for.
    pub(super) async fn bring_nearer(&self, id: MessageId) -> Result<()> {
        if self.send_round().await? {
            return Ok(());
        }
        let sql = "SELECT u.id FROM outbox o JOIN outbox u ON u.conversation = o.conversation
                   WHERE o.id = ? AND u.needs_upload AND u.failure IS NULL ORDER BY u.number LIMIT 1";
        match self.read(move |tx| tx.one(sql, &[&id])).await? {
            Some(file) => self.upload(file, |_| {}).await,
            None => Ok(()),
        }
    }

    /// Sends or fails the oldest queued messages. Returns whether there were any.
    async fn send_round(&self) -> Result<bool> {
        let _one_at_a_time = self.0.sending.lock().await;
        afresh(|| self.send_oldest()).await
    }

    async fn send_oldest(&self) -> Result<bool> {
        if !self
            .read(|tx| tx.any(&format!("SELECT 1 {SENDABLE}"), &[]))
            .await?
        {
            return Ok(false);
        }
        self.heal_generation().await?;
        self.address_strangers().await?;
        for _ in 0..MOST_CONFLICTS {
            let losses = self.0.healing.losses();
            let (ready, unready) = self.read(|tx| tx.next_round()).await?;
            // In their order of queueing, so that the inbox's order is that of writing.
            let mut rekeys: Vec<_> = unready.into_iter().map(|part| (part, None)).collect();
            if rekeys.is_empty() {
                rekeys = self.post(ready, losses).await?;
                if rekeys.is_empty() {
                    return Ok(true);
                }
            }
            for (part, refused) in rekeys {
                match self.open_epoch(&part, refused).await {
                    Err(error) if error.concerns_one_chat() => {
                        self.fail_all(part.ids(), error).await?
                    }
                    outcome => outcome?,
                }
            }
        }
        Err(Error::busy())
    }

    async fn fail_all(&self, ids: Vec<MessageId>, error: Error) -> Result<()> {
        self.write(move |tx| ids.into_iter().try_for_each(|id| tx.fail(id, &error)))
            .await
    }

    async fn address_strangers(&self) -> Result<()> {
        let sql = "SELECT id, recipient FROM outbox WHERE conversation IS NULL AND may_be_title AND failure IS NULL";
        let bare = self
            .read(move |tx| tx.all::<(MessageId, String)>(sql, &[]))
            .await?;
        if !bare.is_empty() {
            // One of the account's chats wins over a stranger, even one that the device has yet to
            // hear of.
            self.read_log().await?;
            self.write(move |tx| {
                bare.iter()
                    .try_for_each(|(id, word)| tx.address_by_title(*id, word))
            })
            .await?;
        }
        let sql =
            "SELECT DISTINCT recipient FROM outbox WHERE conversation IS NULL AND failure IS NULL";
        let names = self.read(move |tx| tx.all::<String>(sql, &[])).await?;
        let names: Vec<_> = names
            .iter()
            .filter_map(|name| Name::canonical(name))
            .collect();
        for names in names
            .chunks(limits::ITEMS_PER_REQUEST)
            .map(<[Name]>::to_vec)
        {
            let refusal = match self.look_up(&names).await {
                Err(error) if error.kind() == ErrorKind::TooLarge => Some(error),
                outcome => outcome.map(|_| None)?,
            };
            self.write(move |tx| {
                names
                    .iter()
                    .try_for_each(|name| tx.address(name, refusal.as_ref()))
            })
            .await?;
        }
        Ok(())
    }

    async fn open_epoch(&self, part: &Part, refused: Option<Hash>) -> Result<()> {
        let (conversation, recipient) = (part.conversation, part.messages[0].recipient.clone());
        let peer = self.read(move |tx| match recipient {
            Some(name) if tx.conversation(conversation)?.is_none() => tx.account_named(&name),
            _ => Ok(None),
        });
        self.extend_conversation(
            conversation,
            peer.await?
                .map_or(Edit::Rekey { refused }, Edit::FoundDirect),
        )
        .await
        .map(drop)
    }

    /// Returns the parts whose epoch the server called stale, each with that epoch. `losses` is as
    /// of before `ready`.
    async fn post(&self, ready: Vec<Ready>, losses: u64) -> Result<Vec<(Part, Option<Hash>)>> {
        if ready.is_empty() {
            return Ok(Vec::new());
        }
        // Before the messages, whose stamp then covers the chats and pins that they rely on.
        match self.save_vault().await {
            Err(error) if !error.concerns_one_chat() => return Err(error),
            _ => {}
        }
        let (stamp, device) = (
            self.read(|tx| tx.vault_stamp()).await?,
            self.0.me.device.clone(),
        );
        let seal = move || {
            let all = ready
                .iter()
                .flat_map(|it| it.part.messages.iter().map(move |message| (it, message)))
                .collect();
            let mut sealed = in_parallel(all, |(ready, message): (&Ready, &Outgoing)| {
                let (id, silent, deletes) = (
                    message.id,
                    message.is_silent.then_some(true),
                    message.deletes,
                );
                let body = heirloom_protocol::wire::Body {
                    vault: Some(stamp),
                    ..message.body.clone()
                };
                let blobs = crate::files::blobs_of(&body)
                    .iter()
                    .map(|blob| blob.id)
                    .collect();
                ready.key.seal_message(
                    Header {
                        id,
                        silent,
                        deletes,
                        blobs,
                        ..ready.header.clone()
                    },
                    &body,
                    &device,
                )
            })
            .into_iter();
            let batches = ready.iter().map(|it| Batch {
                messages: sealed.by_ref().take(it.part.messages.len()).collect(),
            });
            Ok((
                SendBatches {
                    batches: batches.collect(),
                },
                ready,
            ))
        };
        let (request, ready) = blocking(seal).await?;
        // Saving the vault may have found that the rows in these checkpoints are gone.
        self.0.healing.check_none_since(losses)?;
        let results = self.send_batches(&request).await?.results;
        if results.len() != ready.len() {
            return Err(Error::tampered(
                "the server did not answer for every message",
            ));
        }

        let (mut delivery, mut repeats, mut stale, mut taken) =
            (Delivery::default(), Vec::new(), Vec::new(), Vec::new());
        for ((Ready { part, header, .. }, batch), BatchResult { receipts, refusal }) in
            ready.into_iter().zip(request.batches).zip(results)
        {
            let conversation = part.conversation;
            match refusal.map(Error::from) {
                Some(error) if error.is(RefusalCode::StaleEpoch) => {
                    stale.push((part, Some(header.epoch)))
                }
                Some(error) if error.concerns_one_chat() => {
                    self.fail_all(part.ids(), error).await?
                }
                Some(error) => return Err(error),
                None => taken.extend(part.ids()),
            }
            for (
                SealedMessage {
                    header: record,
                    body,
                },
                it,
            ) in batch.messages.into_iter().zip(receipts)
            {
                let (seq, accepted_at, hash_before) = (it.seq, it.accepted_at, it.hash_before);
                if it.repeat_of.is_some() {
                    repeats.push(Range {
                        conversation,
                        lowest: seq,
                        highest: seq,
                    });
                } else {
                    let row = Row {
                        seq,
                        accepted_at,
                        hash_before,
                        is_link: false,
                        record,
                        body: Some(body),
                        deletion: None,
                    };
                    delivery.rows.push((conversation, row));
                }
            }
        }
        self.take_in(delivery).await?;
        self.fetch_rows(repeats).await?;
        self.write_cache(move |tx| {
            // Those that count have left the outbox by now.
            let error = Error::tampered(
                "the server acknowledged the message in a place where it does not count",
            );
            taken.into_iter().try_for_each(|id| tx.fail(id, &error))
        })
        .await?;
        Ok(stale)
    }
}

impl Tx<'_> {
    fn address_by_title(&self, id: MessageId, word: &str) -> Result<()> {
        let is_once = self.any("SELECT 1 FROM outbox WHERE id = ? AND is_once", &[&id])?;
        match self.resolve(&word.into()) {
            // Its id was made for a person of that name, so the group would not know it for a
            // repeat.
            Ok(Resolved::Chat(chat)) if is_once && self.peer(chat)?.is_none() => {
                let advice = format!(
                    "{word} is a group that this device has only now heard of; send it again"
                );
                self.fail(id, &Error::new(ErrorKind::Ambiguous, advice))
            }
            Ok(Resolved::Chat(chat)) => self
                .run(
                    "UPDATE outbox SET conversation = ? WHERE id = ?",
                    &[&chat, &id],
                )
                .map(drop),
            Ok(Resolved::Stranger(_)) => Ok(()),
            Err(error) => self.fail(id, &error),
        }
    }

    /// `refusal` is why the names could not be pinned, if so.
    fn address(&self, name: &Name, refusal: Option<&Error>) -> Result<()> {
        let Some(peer) = self
            .account_named(name.as_str())?
            .filter(|_| refusal.is_none())
        else {
            let error = refusal.cloned().unwrap_or_else(|| unknown_name(name));
            let ids = self.all(
                "SELECT id FROM outbox WHERE conversation IS NULL AND recipient = ?",
                &[&name.as_str()],
            )?;
            return ids.into_iter().try_for_each(|id| self.fail(id, &error));
        };
        let sql = "UPDATE outbox SET conversation = ? WHERE conversation IS NULL AND recipient = ?";
        self.run(sql, &[&direct_id(self.me.account, peer), &name.as_str()])
            .map(drop)
    }

    /// The oldest messages that fit in a request: those that may be sealed now, and those that need
    /// a link first.
    fn next_round(&self) -> Result<(Vec<Ready>, Vec<Part>)> {
        let (mut parts, mut places) = (Vec::<Part>::new(), BTreeMap::new());
        let mut room = limits::REQUEST_BYTES - limits::BODY_BYTES - limits::HEADER_BYTES;
        let sql = format!(
            "SELECT {} {SENDABLE} ORDER BY number LIMIT ?",
            Outgoing::COLUMNS
        );
        self.each(
            &sql,
            &[&limits::ITEMS_PER_REQUEST],
            |mut message: Outgoing| {
                // Queued a moment ago, to a stranger. What follows may be for the same person, so
                // it waits too.
                let Some(conversation) = message.conversation else {
                    return Ok(false);
                };
                if let Some(target) = &mut message.deletes {
                    target.seq = self.current_seq(conversation, *target)?;
                }
                room = room.saturating_sub(message.body.encoded_len() * 9 / 8 + OVERHEAD_BYTES);
                // A batch is refused whole, and a deletion may be refused for itself, so each has a
                // batch of its own.
                let is_deletion = message.deletes.is_some();
                let place = match places.get(&conversation) {
                    Some(place) if !is_deletion => *place,
                    _ => {
                        parts.push(Part {
                            conversation,
                            messages: Vec::new(),
                        });
                        parts.len() - 1
                    }
                };
                if is_deletion {
                    places.remove(&conversation);
                } else {
                    places.insert(conversation, place);
                }
                parts[place].messages.push(message);
                Ok(room > 0)
            },
        )?;
        let (mut ready, mut unready) = (Vec::new(), Vec::new());
        for part in parts {
            // Why one may not be sealed is found out again, and recorded, when its link is planned.
            let keyed = self
                .conversation(part.conversation)?
                .and_then(|chain| Some((self.sealing_key(&chain).ok()??, chain)));
            let Some(((epoch, key), chain)) = keyed else {
                unready.push(part);
                continue;
            };
            let (conversation, account, device) = (chain.id(), self.me.account, self.me.device.id);
            let checkpoint = self.checkpoint(&chain)?;
            let header = Header {
                version: VERSION,
                conversation,
                epoch,
                account,
                device,
                checkpoint,
                ..Header::default()
            };
            ready.push(Ready { part, header, key });
        }
        Ok((ready, unready))
    }
}
