//! Decides whom a restore adds and removes. Signing the link is left to `account_plan`.
//!
//! In each function `method` is the recovery method that restores, and `device` is this device.
//! `None` means that the chain needs no change.

use heirloom_protocol::{HolderId, account::AccountChain, wire::HolderKind};

use crate::{
    error::Result,
    ledger::{
        plans::account_plan::{AccountChange, Newcomer},
        trust::holders,
    },
    model::NoticeKind,
    store::{self, Tx, state},
};

/// Enrols this device. Holders that may be a thief's go in the same link, before any key is boxed
/// to them.
pub(crate) fn restore(
    tx: &Tx,
    own: &AccountChain,
    method: HolderId,
    device: &Newcomer,
) -> Result<Option<AccountChange>> {
    if own.holder(tx.me.device.id).is_some() {
        return Ok(None);
    }
    let remove = Vec::from_iter(own.unproven_holders(method));
    for id in &remove {
        let who = holders::describe(tx, own, *id)?;
        let message = format!(
            "This restore removes {who}. It had been removed before, and only the server's word \
             had brought it back. If it is yours, add it again."
        );
        store::notices::add(
            tx,
            NoticeKind::DeviceGone,
            format!("unproven {id}"),
            &message,
        )?;
    }
    Ok(Some(AccountChange {
        add: vec![device.clone()],
        remove,
        ..AccountChange::default()
    }))
}

/// Enrols this device, and removes all others. With `new_methods` it also adds those, and removes
/// the other recovery methods.
pub(crate) fn take_back(
    tx: &Tx,
    own: &AccountChain,
    method: HolderId,
    device: &Newcomer,
    new_methods: Option<&AccountChange>,
) -> Result<Option<AccountChange>> {
    let mut change = AccountChange::default();
    if own.holder(tx.me.device.id).is_none() {
        change.add.push(device.clone());
    }
    for holder in own.active_holders() {
        if !holder.is_method() && holder.id != tx.me.device.id {
            change.remove.push(holder.id);
        }
    }
    match new_methods {
        Some(new) => {
            change.add.extend(new.add.clone());
            change.escrows.extend(new.escrows.clone());
            change.remove.extend(other_methods(tx, own, method)?);
        }
        None => {
            let unproven = own.unproven_holders(method).into_iter();
            change
                .remove
                .extend(unproven.filter(|id| own.is_method(*id)));
        }
    }
    let changes_nothing = change.add.is_empty() && change.remove.is_empty();
    Ok(if changes_nothing { None } else { Some(change) })
}

/// Enrols this device with `new_code` in place of any earlier code, and ends the guardians (A14).
pub(crate) fn by_guardians(
    tx: &Tx,
    own: &AccountChain,
    method: HolderId,
    device: &Newcomer,
    new_code: &AccountChange,
    removes_others: bool,
) -> Result<Option<AccountChange>> {
    let Some(mut change) = restore(tx, own, method, device)? else {
        return Ok(None);
    };
    change.add.extend(new_code.add.clone());
    change.escrows.extend(new_code.escrows.clone());
    for holder in own.active_holders() {
        let goes = removes_others || holder.id == method || holder.kind == HolderKind::Code;
        if goes && !change.remove.contains(&holder.id) {
            change.remove.push(holder.id);
        }
    }
    Ok(Some(change))
}

/// Enrols this reader (A15). An heir removes nobody, so holders that may be a thief's get no key
/// from it. One that is the owner's then starts a generation of its own.
pub(crate) fn by_heir(
    tx: &Tx,
    own: &AccountChain,
    method: HolderId,
    reader: &Newcomer,
) -> Option<AccountChange> {
    own.holder(tx.me.device.id)
        .is_none()
        .then(|| AccountChange {
            add: vec![reader.clone()],
            withholds_key_from: Vec::from_iter(own.unproven_holders(method)),
            ..AccountChange::default()
        })
}

/// The recovery methods that a take-back removes.
pub(crate) fn other_methods(
    tx: &Tx,
    own: &AccountChain,
    method: HolderId,
) -> Result<Vec<HolderId>> {
    let own_code = own_code(tx, own)?;
    let methods = own
        .active_holders()
        .filter(|holder| holder.is_method())
        .map(|holder| holder.id);
    Ok(methods
        .filter(|id| *id != method && Some(*id) != own_code)
        .collect())
}

/// The active recovery code, if this device made it.
pub(crate) fn own_code(tx: &Tx, own: &AccountChain) -> Result<Option<HolderId>> {
    let Some(code) = own.recovery_method(HolderKind::Code) else {
        return Ok(None);
    };
    let is_own = tx.get(state::OWN_CODE)? == Some(code.id)
        || store::recovery::unsaved_code(tx, code.id)?.is_some();
    Ok(is_own.then_some(code.id))
}
