//! Plans a recovery request, and the boxes that keep a pending method's key current. A request that
//! adds a code or a passphrase leaves its envelope and the person key with the server, so that the
//! new secret works after the recovery delay even if no device is left.

use heirloom_protocol::{
    Record,
    account::AccountChain,
    wire::{GuardedChange, OpenRequest, RecoveryRequest, Signed, SupplyRequest},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    ledger::{
        plans::account_plan::{self, AccountChange, Newcomer},
        trust::{chains, keyring, requests},
    },
    store::{Tx, state},
};

/// Signs the request for `change`, and boxes the current person key to the method that it adds.
pub(crate) fn plan(tx: &Tx, change: AccountChange) -> Result<OpenRequest> {
    let own = chains::own(tx)?;
    let request = RecoveryRequest {
        change: GuardedChange {
            account: own.id(),
            device: tx.me.device.id,
            add: change.add.iter().map(Newcomer::id).collect(),
            remove: change.remove,
            deletes_account: change.deletes_account,
        },
        enrolments: change
            .add
            .into_iter()
            .map(|newcomer| newcomer.enrolment)
            .collect(),
        created_at: tx.now,
    };
    if !own.can_grant(&request) {
        return Err(account_plan::method_just_changed());
    }
    let mut opening = OpenRequest {
        request: request.sign(&tx.me.device.signing),
        escrow: change.escrows.into_iter().next(),
        ..OpenRequest::default()
    };
    let Some(keys) = request.new_holder() else {
        return Ok(opening);
    };
    // Of two requests for one kind of method, the first to end would void the other, whose owner
    // would be left with a worthless sheet.
    let has_rival = requests::pending_methods(tx, &own)?
        .iter()
        .any(|rival| rival.device != tx.me.device.id && rival.keys.kind() == keys.kind());
    let advice = "another device has asked for the same change; wait for that, or cancel it first";
    ensure(!has_rival, ErrorKind::NotAllowed, advice)?;
    let generation = own.current_generation().id;
    let key = keyring::person_key(tx, generation)?.ok_or_else(Error::busy)?;
    opening.person_box = Some(key.box_to_pending(own.id(), generation, &keys, &tx.me.device));
    Ok(opening)
}

pub(crate) fn check_has_not_asked(tx: &Tx) -> Result<()> {
    let advice = "this device has a change pending already; wait for that, or cancel it first";
    ensure(!tx.is_set(state::REQUEST)?, ErrorKind::NotAllowed, advice)
}

/// A box of the current generation for each pending method of which the server has an older one, or
/// none.
pub(crate) fn supplies(tx: &Tx) -> Result<Vec<SupplyRequest>> {
    let own = chains::own(tx)?;
    let generation = own.current_generation().id;
    let mut supplies = Vec::new();
    for pending in requests::pending_methods(tx, &own)? {
        // A format 1 device left no envelope with the server, and only that device has it.
        let escrow = tx
            .get(state::REQUEST_ESCROW)?
            .filter(|_| pending.device == tx.me.device.id);
        let has_envelope = pending.boxed.is_some() || escrow.is_some();
        if has_envelope
            && pending.boxed != Some(generation)
            && let Some(key) = keyring::person_key(tx, generation)?
        {
            let person_box = key.box_to_pending(own.id(), generation, &pending.keys, &tx.me.device);
            supplies.push(SupplyRequest { person_box, escrow });
        }
    }
    Ok(supplies)
}

/// The change that this device's `signed` request asked for, if it still stands. It is taken from
/// the device's own record, and never from the server.
pub(crate) fn completion(
    tx: &Tx,
    own: &AccountChain,
    signed: &Signed,
    release: &Signed,
) -> Result<Option<AccountChange>> {
    let request = signed.reload::<RecoveryRequest>().unwrap_or_default();
    if !requests::is_own(tx, signed)? || !own.can_grant(&request) {
        return Ok(None);
    }
    Ok(Some(AccountChange {
        add: request
            .enrolments
            .into_iter()
            .map(|enrolment| Newcomer {
                enrolment,
                name: None,
            })
            .collect(),
        escrows: Vec::from_iter(tx.get(state::REQUEST_ESCROW)?),
        remove: request.change.remove,
        deletes_account: request.change.deletes_account,
        // With no recovery method the link needs no release, and has only waited for a hold to end.
        release: own.has_recovery().then(|| release.clone()),
        ..AccountChange::default()
    }))
}
