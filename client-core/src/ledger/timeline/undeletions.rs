//! Voids the marks with which a removed device deleted messages for this account.
//!
//! The server still has those rows. They become gaps here, and fetching them is left to `flows`.

use std::collections::BTreeMap;

use heirloom_protocol::{
    ConversationId, HolderId, Record,
    account::AccountChain,
    wire::{Mark, MarkKind, Signed, Undeletion},
};

use crate::{
    error::{ErrorKind, Result, ensure},
    ledger::trust::{chains, holders},
    store::{
        self, Tx,
        rows::{RowKind, SET_ASIDE_FROM},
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
    let mut count = 0;
    for stored in store::marks::of_kind(tx, MarkKind::Deleted)? {
        let Ok(mark) = stored.mark.reload::<Mark>() else {
            continue;
        };
        if family.contains(&mark.device) || mark.first_by.is_some_and(|id| family.contains(&id)) {
            count += 1;
        }
    }
    Ok(count)
}

pub(super) fn is_voided(tx: &Tx, mark: &Mark) -> Result<bool> {
    let undeletions = store::marks::undeletions_for(tx, mark)?;
    Ok(undeletions
        .iter()
        .flat_map(Signed::reload::<Undeletion>)
        .any(|undeletion| undeletion.voids(mark)))
}

/// Drops the marks that it voids, and turns their rows into gaps. Returns how many marks that is.
fn apply(tx: &Tx, undeletion: &Undeletion, signed: &Signed, is_unsent: bool) -> Result<usize> {
    if !store::marks::set_undeletion(tx, undeletion, signed, is_unsent)? {
        return Ok(0);
    }
    let mut voided = store::marks::of_kind(tx, MarkKind::Deleted)?;
    voided.retain(|stored| {
        stored
            .mark
            .reload()
            .is_ok_and(|mark| undeletion.voids(&mark))
    });
    let mut lacking = BTreeMap::<ConversationId, Vec<u64>>::new();
    for mark in &voided {
        store::marks::remove(tx, mark.conversation, mark.seq, MarkKind::Deleted)?;
        if let Some(row) = store::rows::get(tx, mark.conversation, mark.seq)?
            && row.id == mark.id
            && row.kind == RowKind::Hidden
            && row.seq < SET_ASIDE_FROM
        {
            store::rows::remove(tx, row.at)?;
            lacking.entry(mark.conversation).or_default().push(row.seq);
        }
    }
    for (conversation, mut seqs) in lacking {
        seqs.sort_unstable();
        for run in seqs.chunk_by(|one, next| one + 1 == *next) {
            store::gaps::add(tx, conversation, run[0]..=run[run.len() - 1])?;
        }
    }
    Ok(voided.len())
}
