//! How the account can be recovered, and what leaving this device would cost.

use heirloom_protocol::wire::HolderKind;

use crate::{
    error::Result,
    ledger::trust::{chains, claims, escrows, holders, requests, share_sets, vault},
    model::{Leaving, RecoveryStatus},
    store::{self, Tx, state},
    timestamp::system_time,
    views::advice,
};

pub(crate) fn recovery(tx: &Tx) -> Result<RecoveryStatus> {
    let own = chains::own(tx)?;
    let broken = escrows::broken_methods(tx, &own)?;
    let working = |kind| {
        own.recovery_method(kind)
            .filter(|method| !broken.contains_key(&method.id))
    };
    let since = |kind| {
        Some(system_time(
            own.links()[working(kind)?.added as usize].created_at,
        ))
    };
    let tried_at = |kind| match working(kind) {
        Some(method) => vault::tried_at(tx, method.id).map(|time| time.map(system_time)),
        None => Ok(None),
    };
    let set = |kind| working(kind).map(|set| share_sets::describe(tx, &own, set));
    let mut status = RecoveryStatus {
        code_since: since(HolderKind::Code),
        passphrase_since: since(HolderKind::Passphrase),
        broken: broken.values().cloned().collect(),
        pending: requests::pending_changes(tx)?,
        failed_tries: tx.get(state::FAILED_TRIES)?.unwrap_or(0),
        code_tried_at: tried_at(HolderKind::Code)?,
        passphrase_tried_at: tried_at(HolderKind::Passphrase)?,
        guardians: set(HolderKind::Guardians).transpose()?,
        heir: set(HolderKind::Heir).transpose()?,
        claims: claims::pending(tx)?,
        advice: Vec::new(),
    };
    if !tx.me.is_reader() {
        status.advice = advice::all(tx, &own, &status)?;
    }
    Ok(status)
}

pub(crate) fn leaving(tx: &Tx) -> Result<Leaving> {
    let own = chains::own(tx)?;
    let status = recovery(tx)?;
    let has_asked = tx.is_set(state::REQUEST)?;
    let others = own
        .active_holders()
        .filter(|holder| holder.is_device() && holder.id != tx.me.device.id);
    Ok(Leaving {
        unsent: store::outbox::count(tx)? as usize,
        other_devices: others.count(),
        has_way_back: status.has_way_back(),
        deletes_account: holders::is_last_holder(tx, &own),
        pending: status
            .pending
            .into_iter()
            .find(|change| has_asked && change.device == tx.me.device.id),
        has_unsaved_code: escrows::unsaved_code(tx)?.is_some(),
        is_last_copy: own.is_deleted(),
    })
}
