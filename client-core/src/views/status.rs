//! How the account can be recovered, and what leaving this device would cost.

use heirloom_protocol::wire::HolderKind;

use crate::{
    error::Result,
    ledger::trust::{chains, escrows, holders, requests},
    model::{Leaving, RecoveryStatus},
    store::{self, Tx, state},
    timestamp::system_time,
};

pub(crate) fn recovery(tx: &Tx) -> Result<RecoveryStatus> {
    let own = chains::own(tx)?;
    let broken = escrows::broken_methods(tx, &own)?;
    let working_since = |kind| {
        let method = own
            .recovery_method(kind)
            .filter(|method| !broken.contains_key(&method.id))?;
        Some(system_time(own.links()[method.added as usize].created_at))
    };
    Ok(RecoveryStatus {
        code_since: working_since(HolderKind::Code),
        passphrase_since: working_since(HolderKind::Passphrase),
        broken: broken.into_values().collect(),
        pending: requests::pending_changes(tx)?,
        failed_tries: tx.get(state::FAILED_TRIES)?.unwrap_or(0),
    })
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
