//! Voids the marks with which a removed device deleted messages for this account.
//!
//! The server still has those rows. They become gaps here, and fetching them is left to `flows`.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_protocol::{
    ConversationId, HolderId, Record,
    account::AccountChain,
    wire::{Header, Mark, MarkKind, Signed, Undeletion},
};

use crate::{
    error::{ErrorKind, Result, ensure},
    ledger::{
        timeline::{clearings::Clearing, gaps},
        trust::{chains, holders},
    },
    store::{
        self, Tx,
        amendments::{MessageKey, Subject},
        marks::StoredMark,
        rows::RowKind,
    },
};

/// Voids what `device` and its gone descendants have deleted since a time in milliseconds. Returns
/// how many messages that is.
pub(crate) fn make(tx: &Tx, device: HolderId, since: u64) -> Result<usize> {
    let own = chains::own(tx)?;
    let is_active = own
        .device(device)
        .map_err(|_| holders::no_such_device())?
        .is_active();
    ensure(
        !is_active,
        ErrorKind::NotAllowed,
        "that device is still on the account; remove it first",
    )?;
    let mut voided = 0;
    for removed in holders::with_gone_descendants(tx, &own, &[device]) {
        let undeletion = Undeletion {
            account: own.id(),
            device: tx.me.device.id,
            removed,
            since,
        };
        voided += apply(
            tx,
            &undeletion,
            &undeletion.sign(&tx.me.device.signing),
            true,
        )?;
    }
    Ok(voided)
}

/// Checks and applies the undeletions that the server shows.
pub(crate) fn add(tx: &Tx, own: &AccountChain, shown: &[Signed]) -> Result<()> {
    for signed in shown {
        if !store::marks::has_undeletion(tx, signed)?
            && let Ok(undeletion) = own.check_undeletion(signed)
        {
            apply(tx, &undeletion, signed, false)?;
        }
    }
    Ok(())
}

/// How many messages `devices` and their gone descendants have deleted for this account.
pub(crate) fn count_deleted_by(tx: &Tx, devices: &[HolderId]) -> Result<usize> {
    let own = chains::own(tx)?;
    let family = holders::with_gone_descendants(tx, &own, devices);
    let is_theirs = |mark: &Mark| {
        family.contains(&mark.device) || mark.first_by.is_some_and(|id| family.contains(&id))
    };
    Ok(Hidden::by_marks(tx, is_theirs)?.messages.len())
}

pub(super) fn is_voided(tx: &Tx, mark: &Mark) -> Result<bool> {
    let undeletions = store::marks::undeletions_for(tx, mark)?;
    Ok(undeletions
        .iter()
        .flat_map(Signed::reload::<Undeletion>)
        .any(|undeletion| undeletion.voids(mark)))
}

/// Drops the marks that it voids, and turns their rows into gaps. Returns how many messages that is.
fn apply(tx: &Tx, undeletion: &Undeletion, signed: &Signed, is_unsent: bool) -> Result<usize> {
    if !store::marks::set_undeletion(tx, undeletion, signed, is_unsent)? {
        return Ok(0);
    }
    let hidden = Hidden::by_marks(tx, |mark| undeletion.voids(mark))?;
    for (kind, mark) in hidden.marks {
        store::marks::remove(tx, mark.conversation, mark.seq, kind)?;
    }
    for (conversation, seqs) in hidden.rows {
        gaps::fetch_again(tx, conversation, seqs)?;
    }
    Ok(hidden.messages.len())
}

/// Some marks that delete or clear, and what they have hidden.
#[derive(Default)]
struct Hidden {
    marks: Vec<(MarkKind, StoredMark)>,
    /// The stored rows, with the edits that were erased along with them.
    rows: BTreeMap<ConversationId, Vec<u64>>,
    /// The places of the messages, stored or not.
    messages: BTreeSet<(ConversationId, u64)>,
}

impl Hidden {
    fn by_marks(tx: &Tx, is_chosen: impl Fn(&Mark) -> bool) -> Result<Self> {
        let mut hidden = Self::default();
        for kind in [MarkKind::Deleted, MarkKind::Cleared] {
            for stored in store::marks::of_kind(tx, kind)? {
                let Some(mark) = stored.mark.reload::<Mark>().ok().filter(&is_chosen) else {
                    continue;
                };
                match kind {
                    MarkKind::Cleared => hidden.add_cleared(tx, &stored)?,
                    _ => hidden.add_deleted(tx, &stored, &mark)?,
                }
                hidden.marks.push((kind, stored));
            }
        }
        Ok(hidden)
    }

    fn add_deleted(&mut self, tx: &Tx, stored: &StoredMark, mark: &Mark) -> Result<()> {
        self.messages.insert((stored.conversation, stored.seq));
        if let Some(row) = store::rows::get(tx, stored.conversation, stored.seq)?
            && row.id == stored.id
            && row.kind == RowKind::Hidden
        {
            self.add_row(
                tx,
                MessageKey::of(stored.conversation, mark.target),
                row.seq,
            )?;
        }
        Ok(())
    }

    fn add_cleared(&mut self, tx: &Tx, stored: &StoredMark) -> Result<()> {
        let conversation = stored.conversation;
        let clearing = Clearing::of(stored);
        for seq in store::rows::seqs_by_hiding(tx, conversation, true)? {
            let row = store::rows::get(tx, conversation, seq)?;
            let Some(row) = row.filter(|row| clearing.covers_stored(row)) else {
                continue;
            };
            let payload = store::rows::payload(tx, row.at)?;
            if !payload.is_link
                && payload
                    .record
                    .reload::<Header>()
                    .is_ok_and(|it| !it.silent())
            {
                self.messages.insert((conversation, seq));
            }
            let author = row.author.unwrap_or_default();
            self.add_row(
                tx,
                MessageKey {
                    conversation,
                    author,
                    id: row.id,
                },
                seq,
            )?;
        }
        Ok(())
    }

    fn add_row(&mut self, tx: &Tx, message: MessageKey, seq: u64) -> Result<()> {
        let rows = self.rows.entry(message.conversation).or_default();
        rows.push(seq);
        rows.extend(store::amendments::erased(tx, Subject::Text(message))?);
        Ok(())
    }
}
