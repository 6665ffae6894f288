//! Whether a batch of messages is accepted, and the rows that it becomes. Every store decides
//! through here.

use std::collections::{HashMap, HashSet};

use heirloom_protocol::{
    BlobId, ConversationId, DAY, Hash, MessageId, Micros,
    account::AccountChain,
    limits, message,
    wire::{self, Header, Receipt, RefusalCode, Row, SealedMessage, Signed},
};

use super::{AccountKey, Caller};
use crate::failure::{Outcome, require};

/// Well-formed messages of the caller's, for one conversation, among which every deletion has a
/// good signature. Other signatures are the recipients' job.
pub(crate) struct Batch {
    pub(crate) conversation: ConversationId,
    pub(crate) messages: Vec<(Header, SealedMessage)>,
    /// Private, so that only [`UnverifiedBatch::verify_deletions`] hands out a batch.
    _verified: (),
}

/// A batch whose deletions may still be forged.
pub(crate) struct UnverifiedBatch {
    conversation: ConversationId,
    messages: Vec<(Header, SealedMessage)>,
}

impl UnverifiedBatch {
    /// Checks shapes and sizes.
    pub(crate) fn read(caller: Caller, batch: wire::Batch) -> Outcome<Self> {
        let mut messages = Vec::with_capacity(batch.messages.len());
        for sealed in batch.messages {
            let header = message::unverified_header(&sealed.header)?;
            require(
                sealed.body.len() <= limits::BODY_BYTES,
                RefusalCode::TooLarge,
            )?;
            require(
                (header.account, header.device) == (caller.account, caller.holder),
                RefusalCode::NotAllowed,
            )?;
            require(
                message::body_hash(&sealed.body) == header.body_hash,
                RefusalCode::InvalidRecord,
            )?;
            messages.push((header, sealed));
        }
        let conversation = messages
            .first()
            .ok_or(RefusalCode::Malformed)?
            .0
            .conversation;
        require(
            messages
                .iter()
                .all(|(header, _)| header.conversation == conversation),
            RefusalCode::Malformed,
        )?;
        Ok(Self {
            conversation,
            messages,
        })
    }

    pub(crate) fn has_deletions(&self) -> bool {
        self.messages
            .iter()
            .any(|(header, _)| header.deletes.is_some())
    }

    /// `sender` is the caller's chain. A batch with no deletion does not need it.
    pub(crate) fn verify_deletions(self, sender: Option<&AccountChain>) -> Outcome<Batch> {
        for (header, sealed) in &self.messages {
            if header.deletes.is_some() {
                let sender = sender.ok_or(RefusalCode::NotFound)?;
                sender.check_device::<Header>(&sealed.header, header.account, header.device)?;
            }
        }
        Ok(Batch {
            conversation: self.conversation,
            messages: self.messages,
            _verified: (),
        })
    }
}

type NewRow<'a> = (&'a Header, Row);

/// Blobs that are whole and that no message names yet, each with its uploader.
pub(crate) type Uploaded = HashSet<(AccountKey, BlobId)>;

/// A conversation's rows among those that a commit repeats, deletes or adds, each under its sender.
pub(crate) type Stored = HashMap<(AccountKey, MessageId), Row>;

/// What a commit has read for its batches, and keeps up to date as it accepts them.
pub(crate) struct AtHand<'a> {
    pub(crate) stored: &'a mut Stored,
    pub(crate) uploaded: &'a mut Uploaded,
    /// How many more old messages each sender may delete today.
    pub(crate) spare_deletions: &'a mut HashMap<AccountKey, u64>,
}

/// Whether deleting this row erases an old message: one from over a day ago, or one that was put
/// back or imported.
pub(crate) fn spends_allowance(row: &Row, now: Micros) -> bool {
    let is_old = row.accepted_at < now - DAY
        || row.record.endorsement.is_some()
        || heirloom_protocol::message::claims_import(&row.record);
    row.deletion.is_none() && is_old
}

/// The end of a conversation's rows.
#[derive(Clone, Copy)]
pub(crate) struct Tip {
    pub(crate) seq: u64,
    pub(crate) accepted_at: Micros,
    pub(crate) hash: Hash,
}

impl Tip {
    pub(crate) fn append(
        &mut self,
        record: Signed,
        body: Option<bytes::Bytes>,
        now: Micros,
    ) -> Row {
        // Strictly rising, so that order by time agrees with order by sequence.
        let accepted_at = now.max(self.accepted_at + 1);
        let (seq, is_link) = (self.seq + 1, body.is_none());
        let row = Row {
            seq,
            accepted_at,
            hash_before: self.hash,
            is_link,
            record,
            body,
            deletion: None,
        };
        *self = Self {
            seq,
            accepted_at,
            hash: row.hash_after(),
        };
        row
    }
}

/// A conversation as it stands inside a store's transaction.
pub(crate) struct Facts {
    pub(crate) epoch: Hash,
    pub(crate) is_stale: bool,
    pub(crate) tip: Tip,
    pub(crate) members: Vec<AccountKey>,
    /// Senders whom the other one of a direct conversation has blocked.
    pub(crate) blocked: Vec<AccountKey>,
    /// Senders in a direct conversation whose other member's name has been released.
    pub(crate) writing_to_lost: Vec<AccountKey>,
}

impl Facts {
    /// Returns a receipt for each message, and the new rows. A refusal changes nothing.
    pub(crate) fn accept<'a>(
        &mut self,
        sender: AccountKey,
        batch: &'a Batch,
        AtHand {
            stored,
            uploaded,
            spare_deletions,
        }: AtHand<'_>,
        now: Micros,
    ) -> Outcome<(Vec<Receipt>, Vec<NewRow<'a>>)> {
        let mut claimed = HashSet::new();
        let mut old_targets = HashSet::new();
        for (header, _) in &batch.messages {
            if !stored.contains_key(&(sender, header.id)) {
                self.check(sender, header, stored)?;
                let target = header
                    .deletes
                    .and_then(|target| stored.get(&(sender, target.id)));
                old_targets.extend(
                    target
                        .filter(|row| spends_allowance(row, now))
                        .map(|row| row.seq),
                );
                let mut blobs = header.blobs.iter().map(|blob| (sender, *blob));
                require(
                    blobs.all(|blob| uploaded.contains(&blob) && claimed.insert(blob)),
                    RefusalCode::NotFound,
                )?;
            }
        }
        if !old_targets.is_empty() {
            let spare = spare_deletions.entry(sender).or_default();
            *spare = spare
                .checked_sub(old_targets.len() as u64)
                .ok_or(RefusalCode::NeedsProof)?;
        }
        claimed.iter().for_each(|blob| _ = uploaded.remove(blob));
        let (mut receipts, mut rows) = (Vec::new(), Vec::new());
        for (header, sealed) in &batch.messages {
            let mut is_new = false;
            let row = stored.entry((sender, header.id)).or_insert_with(|| {
                is_new = true;
                self.tip
                    .append(sealed.header.clone(), Some(sealed.body.clone()), now)
            });
            // Without its body, which the sender can fetch: a request of small repeats must not get
            // a huge reply.
            let repeat_of = (!is_new).then(|| Row {
                body: None,
                ..row.clone()
            });
            let Row {
                seq,
                accepted_at,
                hash_before,
                ..
            } = *row;
            receipts.push(Receipt {
                seq,
                accepted_at,
                hash_before,
                repeat_of,
            });
            rows.extend(is_new.then(|| (header, row.clone())));
        }
        Ok((receipts, rows))
    }

    fn check(&self, sender: AccountKey, header: &Header, stored: &Stored) -> Outcome<()> {
        require(self.members.contains(&sender), RefusalCode::NotAMember)?;
        require(!self.blocked.contains(&sender), RefusalCode::Blocked)?;
        require(
            !self.writing_to_lost.contains(&sender),
            RefusalCode::NameReleased,
        )?;
        require(
            !self.is_stale && header.epoch == self.epoch,
            RefusalCode::StaleEpoch,
        )?;
        if let Some(target) = header.deletes {
            let row = stored
                .get(&(sender, target.id))
                .filter(|row| row.seq == target.seq);
            let target = message::unverified_header(&row.ok_or(RefusalCode::NotAllowed)?.record)?;
            require(target.deletes.is_none(), RefusalCode::NotAllowed)?;
        }
        Ok(())
    }
}
