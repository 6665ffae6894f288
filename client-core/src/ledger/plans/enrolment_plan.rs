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
        if holder.is_device() && holder.id != tx.me.device.id {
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
                .extend(unproven.filter(|id| own.device(*id).is_err()));
        }
    }
    let changes_nothing = change.add.is_empty() && change.remove.is_empty();
    Ok(if changes_nothing { None } else { Some(change) })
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
        .filter(|holder| !holder.is_device())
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
