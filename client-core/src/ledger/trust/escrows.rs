//! Which recovery methods work, and the new code that the user has yet to save.
//!
//! A method in the chain is not enough: the server must be able to hand out its envelope. The
//! device stores a copy of each, and putting one back is left to `flows`.

use std::collections::BTreeMap;

use heirloom_escrow::RecoveryCode;
use heirloom_protocol::{
    HolderId,
    account::{AccountChain, Holder},
    wire::{AccountState, Escrow, HolderKind, RecoveryRequest, Signed},
};

use crate::{
    error::{ErrorKind, Result, ensure},
    ledger::trust::chains,
    model::{BrokenMethod, NoticeKind, RecoverySecret},
    store::{self, Sql, Tx, state},
};

/// Stores escrows that this device has made or has verified.
pub(crate) fn add(tx: &Tx, escrows: &[Signed]) -> Result<()> {
    for signed in escrows {
        let escrow = signed.reload::<Escrow>().unwrap_or_default();
        store::recovery::set_escrow(tx, escrow.holder, signed)?;
    }
    Ok(())
}

/// Stores each escrow that the server shows, and notes the methods for which it shows none.
pub(crate) fn set_all(tx: &Tx, own: &AccountChain, got: &AccountState) -> Result<()> {
    // A reply that is older than this device's chain cannot know of the newest methods, and a
    // reader is shown no escrows.
    let is_older = got.links.first as usize + got.links.links.len() < own.length() as usize;
    if is_older || tx.me.is_reader() {
        return Ok(());
    }
    let mut escrowed = Vec::new();
    for signed in &got.escrows {
        if let Some(holder) = store::recovery::holder_of_escrow(tx, signed)? {
            escrowed.push(holder);
        } else if let Ok(escrow) = own.check_escrow(signed) {
            store::recovery::set_escrow(tx, escrow.holder, signed)?;
            escrowed.push(escrow.holder);
        }
    }
    let mut mended = store::recovery::clear_breakages(tx)?;
    for method in own.active_holders().filter(|holder| holder.is_method()) {
        let is_forgotten = (method.kind == HolderKind::Passphrase && got.is_passphrase_forgotten())
            || got.forgotten_sets.contains(&method.id);
        if is_forgotten || !escrowed.contains(&method.id) {
            store::recovery::add_breakage(tx, method.id, is_forgotten)?;
            mended.retain(|id| *id != method.id);
        }
    }
    for holder in mended {
        let past = "A recovery method did not work for a time. It has been mended or replaced.";
        store::notices::retire(
            tx,
            NoticeKind::RecoveryBroken,
            holder,
            NoticeKind::RecoveryBroken,
            past,
        )?;
    }
    Ok(())
}

/// The active methods that would not restore the account now.
pub(crate) fn broken_methods(
    tx: &Tx,
    own: &AccountChain,
) -> Result<BTreeMap<HolderId, BrokenMethod>> {
    let mut broken = BTreeMap::new();
    for breakage in store::recovery::breakages(tx)? {
        let Some(holder) = own
            .holder(breakage.holder)
            .filter(|holder| holder.is_active())
        else {
            continue;
        };
        let cause = if breakage.is_forgotten {
            "the server has lost the key that it needs"
        } else {
            "the server has lost its envelope"
        };
        let (method, fault, remedy) = describe_broken(holder.kind);
        let message = format!("{fault}, because {cause}. {remedy}");
        broken.insert(holder.id, BrokenMethod { method, message });
    }
    if tx.is_set(state::IS_NAME_RELEASED)? {
        let finds_by_name =
            |holder: &&Holder| holder.is_method() && holder.kind != HolderKind::Code;
        for holder in own.active_holders().filter(finds_by_name) {
            let (method, fault, _) = describe_broken(holder.kind);
            let message =
                format!("{fault}, because the account's name was freed. Keep a recovery code.");
            broken.insert(holder.id, BrokenMethod { method, message });
        }
    }
    Ok(broken)
}

/// The method's name, what is wrong, and what usually mends it.
fn describe_broken(kind: HolderKind) -> (&'static str, &'static str, &'static str) {
    match kind {
        HolderKind::Code => ("code", "The recovery code does not work", "Make a new one."),
        HolderKind::Guardians => (
            "guardians",
            "Your guardians' shares do not work",
            "Choose guardians again.",
        ),
        HolderKind::Heir => (
            "heir",
            "Your heir's shares do not work",
            "Set the heir again.",
        ),
        _ => (
            "passphrase",
            "The passphrase does not work",
            "Set it again.",
        ),
    }
}

/// A passphrase and shares find an account by its name, so without one they would be of no use.
pub(crate) fn check_has_name(tx: &Tx) -> Result<()> {
    let advice = "the server's operator has freed this account's name, so only a recovery code \
                  can restore it; make one of those";
    ensure(
        !tx.is_set(state::IS_NAME_RELEASED)?,
        ErrorKind::NameReleased,
        advice,
    )
}

pub(crate) fn report_broken_methods(tx: &Tx) -> Result<()> {
    let own = chains::own(tx)?;
    for (holder, broken) in broken_methods(tx, &own)? {
        store::notices::add(tx, NoticeKind::RecoveryBroken, holder, &broken.message)?;
    }
    Ok(())
}

/// Stores a new code before the server hears of it, so that a crash cannot leave the account with a
/// code that nobody saw. A passphrase is never stored.
pub(crate) fn add_unsaved_code(
    database: &Sql,
    holder: HolderId,
    secret: &RecoverySecret,
) -> Result<()> {
    let Some(code) = secret.as_code() else {
        return Ok(());
    };
    database.set(state::OWN_CODE, &holder)?;
    store::recovery::add_unsaved_code(database, holder, code)
}

/// The unsaved code that is active, or that this device's request will make active.
pub(crate) fn unsaved_code(tx: &Tx) -> Result<Option<RecoveryCode>> {
    let Some(own) = chains::account(tx, tx.me.account)? else {
        return Ok(None);
    };
    let mut holders = Vec::new();
    if let Some(active) = own.recovery_method(HolderKind::Code) {
        holders.push(active.id);
    }
    if let Some(request) = tx.get(state::REQUEST)? {
        holders.extend(
            request
                .reload::<RecoveryRequest>()
                .unwrap_or_default()
                .change
                .add,
        );
    }
    for holder in holders {
        if let Some(code) = store::recovery::unsaved_code(tx, holder)? {
            return Ok(RecoveryCode::find_in(&code));
        }
    }
    Ok(None)
}

pub(crate) fn check_code_is_saved(tx: &Tx) -> Result<()> {
    let advice = "the newest recovery code has not been saved yet; save that first";
    ensure(unsaved_code(tx)?.is_none(), ErrorKind::NotAllowed, advice)
}

pub(crate) fn note_code_saved(tx: &Tx) -> Result<()> {
    tx.clear(state::FOUNDING)?;
    store::recovery::erase_unsaved_codes(tx)
}
