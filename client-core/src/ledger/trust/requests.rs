//! Tracks the account's recovery requests as the server shows them, and tells the user when one
//! comes or goes. Making a request is left to `plans`.

use heirloom_protocol::{
    Hash, HolderId, Micros,
    account::{AccountChain, holder_id, link_hash},
    wire::{HolderKeys, HolderKind, OpenRequest, PendingRequest, RecoveryRequest, Signed},
};

use crate::{
    error::Result,
    ledger::trust::{chains, holders},
    model::{NoticeKind, PendingChange},
    store::{self, Tx, state},
    timestamp::system_time,
};

/// A recovery method that a request adds.
pub(crate) struct PendingMethod {
    /// The device that asked.
    pub(crate) device: HolderId,
    pub(crate) keys: HolderKeys,
    /// The generation that the server holds for it.
    pub(crate) boxed: Option<Hash>,
}

fn reload(request: &Signed) -> RecoveryRequest {
    request.reload().unwrap_or_default()
}

fn is_cancelled(tx: &Tx, request: &Signed) -> Result<bool> {
    store::recovery::is_cancelled(tx, link_hash(request))
}

fn is_granted(own: &AccountChain, request: &RecoveryRequest) -> bool {
    let change = &request.change;
    change.deletes_account == own.is_deleted()
        && change.add.iter().all(|id| own.holder(*id).is_some())
        && change
            .remove
            .iter()
            .all(|id| own.holder(*id).is_some_and(|holder| !holder.is_active()))
}

pub(crate) fn pending_changes(tx: &Tx) -> Result<Vec<PendingChange>> {
    let own = chains::own(tx)?;
    let mut pending = Vec::new();
    for stored in store::recovery::requests(tx)? {
        let request = reload(&stored.request);
        if own.can_grant(&request) {
            pending.push(PendingChange {
                device: stored.device,
                what: describe_change(&own, &request),
                ready_at: system_time(stored.ready_at),
                adds_code: request
                    .new_holder()
                    .is_some_and(|keys| keys.kind() == HolderKind::Code),
                needs_device: stored.boxed.is_none(),
            });
        }
    }
    Ok(pending)
}

/// The methods to which the person key of `chain` may be boxed. A removed device's request gets
/// nothing.
pub(crate) fn pending_methods(tx: &Tx, chain: &AccountChain) -> Result<Vec<PendingMethod>> {
    let mut methods = Vec::new();
    for stored in store::recovery::requests(tx)? {
        let request = reload(&stored.request);
        if let Some(keys) = request.new_holder()
            && chain.can_grant(&request)
            && !is_cancelled(tx, &stored.request)?
        {
            methods.push(PendingMethod {
                device: stored.device,
                keys,
                boxed: stored.boxed,
            });
        }
    }
    Ok(methods)
}

/// Notes that the server now holds `generation` for a pending method.
pub(crate) fn note_boxed(tx: &Tx, method: HolderId, generation: Hash) -> Result<()> {
    for stored in store::recovery::requests(tx)? {
        let adds_method = reload(&stored.request)
            .new_holder()
            .is_some_and(|keys| holder_id(&keys) == method);
        if adds_method && stored.boxed.is_some() {
            store::recovery::set_boxed(tx, stored.device, generation)?;
        }
    }
    Ok(())
}

/// The devices whose requests the server shows although they were cancelled.
pub(crate) fn revived(tx: &Tx) -> Result<Vec<HolderId>> {
    let mut devices = Vec::new();
    for stored in store::recovery::requests(tx)? {
        if is_cancelled(tx, &stored.request)? {
            devices.push(stored.device);
        }
    }
    Ok(devices)
}

/// When this device first saw `device` ask to delete the account, if that request was still pending
/// when it last looked.
pub(crate) fn deletion_pending_since(tx: &Tx, device: HolderId) -> Result<Option<Micros>> {
    for stored in store::recovery::requests(tx)? {
        if stored.device == device
            && reload(&stored.request).change.deletes_account
            && !is_cancelled(tx, &stored.request)?
        {
            return Ok(stored.seen_at);
        }
    }
    Ok(None)
}

/// Stores the request that this device has just made. Of the server's `answer`, only the time and
/// the boxed generation are used.
pub(crate) fn set_own(tx: &Tx, opening: &OpenRequest, answer: PendingRequest) -> Result<()> {
    forget_own(tx)?;
    let pending = PendingRequest {
        request: opening.request.clone(),
        ..answer
    };
    store::recovery::set_request(tx, tx.me.device.id, &pending)?;
    if let Some(escrow) = &opening.escrow {
        tx.set(state::REQUEST_ESCROW, escrow)?;
    }
    tx.set(state::REQUEST, &opening.request)
}

/// Whether `request` is this device's request still.
pub(crate) fn is_own(tx: &Tx, request: &Signed) -> Result<bool> {
    Ok(tx.get(state::REQUEST)?.as_ref() == Some(request))
}

fn forget_own(tx: &Tx) -> Result<()> {
    store::recovery::remove_request(tx, tx.me.device.id)?;
    tx.clear(state::REQUEST_ESCROW)?;
    tx.clear(state::REQUEST)
}

/// Returns whether the account's chain has what this device's `request` asked for.
pub(crate) fn forget_if_granted(tx: &Tx, request: &Signed) -> Result<bool> {
    let own = chains::own(tx)?;
    if !is_granted(&own, &reload(request)) {
        return Ok(false);
    }
    if is_own(tx, request)? {
        forget_own(tx)?;
    }
    Ok(true)
}

/// The server has acknowledged this device's cancellation of every request.
pub(crate) fn note_cancelled(tx: &Tx, all: Vec<store::recovery::StoredRequest>) -> Result<()> {
    for stored in all {
        store::recovery::add_cancelled(tx, link_hash(&stored.request))?;
        if let Some(generation) = stored.boxed {
            // A backup may have that box for ever, and the void sheet may be anywhere.
            tx.set(state::EXPOSED_GENERATION, &generation)?;
        }
    }
    forget_own(tx)
}

/// Takes the server's list. `mine` is this device's own request as of before the server was asked,
/// if that is known.
pub(crate) fn set_all(
    tx: &Tx,
    own: &AccountChain,
    shown: &[PendingRequest],
    mine: Option<&Signed>,
) -> Result<()> {
    let is_shown = |request: &Signed| shown.iter().any(|pending| pending.request == *request);
    for stored in store::recovery::requests(tx)? {
        if !is_shown(&stored.request) {
            store::recovery::remove_request(tx, stored.device)?;
            let past = format!(
                "{} It has ended since.",
                describe(tx, own, &reload(&stored.request))?
            );
            store::notices::retire(
                tx,
                NoticeKind::RecoveryRequested,
                link_hash(&stored.request),
                NoticeKind::RequestEnded,
                &past,
            )?;
        }
    }
    for pending in shown {
        let Ok(request) = own.check_request(&pending.request) else {
            continue;
        };
        store::recovery::set_request(tx, request.change.device, pending)?;
        if request.change.device != tx.me.device.id && !is_cancelled(tx, &pending.request)? {
            let advice = "If that was not you, cancel it and remove the device now.";
            let message = format!("{} {advice}", describe(tx, own, &request)?);
            store::notices::add(
                tx,
                NoticeKind::RecoveryRequested,
                link_hash(&pending.request),
                &message,
            )?;
        }
    }
    if let Some(mine) = mine
        && !is_shown(mine)
        && is_own(tx, mine)?
    {
        note_own_ended(tx, own, mine)?;
    }
    Ok(())
}

fn note_own_ended(tx: &Tx, own: &AccountChain, signed: &Signed) -> Result<()> {
    forget_own(tx)?;
    let request = reload(signed);
    if is_granted(own, &request) {
        return Ok(());
    }
    store::recovery::add_cancelled(tx, link_hash(signed))?;
    let outcome = match request.new_kinds().next() {
        Some(HolderKind::Code) => {
            "The new recovery code and its sheet are void, and will never work."
        }
        Some(HolderKind::Passphrase) => "The new passphrase will never work.",
        Some(_) => "The new shares and their sheets are void, and will never work.",
        None => "It will not happen.",
    };
    let what = describe_change(own, &request);
    let message = format!(
        "This device's request to {what} was cancelled, overtaken or lost. {outcome} Ask again if \
         you still want it."
    );
    store::notices::add(tx, NoticeKind::RequestEnded, link_hash(signed), &message)
}

fn describe(tx: &Tx, own: &AccountChain, request: &RecoveryRequest) -> Result<String> {
    let who = holders::describe(tx, own, request.change.device)?;
    Ok(format!(
        "A request came from {who} to {}.",
        describe_change(own, request)
    ))
}

/// Words such as "replace the recovery code".
fn describe_change(own: &AccountChain, request: &RecoveryRequest) -> String {
    let added: Vec<_> = request.new_kinds().collect();
    let removed: Vec<_> = request
        .change
        .remove
        .iter()
        .filter_map(|id| own.holder(*id))
        .map(|holder| holder.kind)
        .collect();
    let mut parts = Vec::new();
    if request.change.deletes_account {
        parts.push("delete the account".to_owned());
    }
    for (kind, name) in [
        (HolderKind::Code, "recovery code"),
        (HolderKind::Passphrase, "passphrase"),
        (HolderKind::Guardians, "group of guardians"),
        (HolderKind::Heir, "set of shares for an heir"),
    ] {
        match (added.contains(&kind), removed.contains(&kind)) {
            (true, true) => parts.push(format!("replace the {name}")),
            (true, false) => parts.push(format!("add a {name}")),
            (false, true) => parts.push(format!("remove the {name}")),
            (false, false) => {}
        }
    }
    parts.join(" and ")
}
