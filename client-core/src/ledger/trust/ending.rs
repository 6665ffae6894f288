//! Decides what a device does when its account is deleted: it erases itself, or turns read-only.
//! Erasing is left to `flows`.

use heirloom_protocol::{
    DAY, Micros,
    account::{AccountChain, LinkFacts},
    wire::{AccountLinks, RefusalCode},
};

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::trust::{account_chains, chains, holders, requests},
    model::NoticeKind,
    store::{self, Tx, state},
};

/// For a device that was set up before devices noted the server's recovery delay.
const USUAL_DELAY: Micros = 7 * DAY;

pub(crate) fn erased_error() -> Error {
    deleted("this device's data is erased")
}

pub(crate) fn read_only_error() -> Error {
    deleted(
        "this device keeps its history to read. Export what you want, and then log out to erase it",
    )
}

fn deleted(outcome: &str) -> Error {
    Error::from(RefusalCode::AccountDeleted).explain(
        RefusalCode::AccountDeleted,
        ErrorKind::AccountDeleted,
        &format!("the account was deleted; {outcome}"),
    )
}

/// Refuses to queue anything on a deleted account's device, or on a reader.
pub(crate) fn check_account_lives(tx: &Tx) -> Result<()> {
    holders::check_is_not_reader(tx)?;
    if chains::own(tx)?.is_deleted() {
        Err(read_only_error())
    } else {
        Ok(())
    }
}

/// Stores the account's last links, and decides once whether this device erases itself for them.
pub(crate) fn add_last_links(tx: &Tx, links: &AccountLinks) -> Result<()> {
    if chains::own(tx)?.is_deleted() || account_chains::add_links(tx, links)?.is_err() {
        return Ok(());
    }
    let own = chains::own(tx)?;
    let Some(deletion) = own.links().last().filter(|_| own.is_deleted()) else {
        return Ok(());
    };
    if is_owners_will(tx, &own, deletion)? {
        return tx.set(state::ERASES_ITSELF, &true);
    }
    let by = holders::describe(tx, &own, deletion.signer)?;
    let message = format!(
        "The account was deleted by {by}. This device keeps its history, to read and to export. \
         Logging out erases it."
    );
    store::notices::add(tx, NoticeKind::AccountDeleted, own.length(), &message)
}

/// If the link that this device wrote at `position` deletes the account, the device erases itself.
/// That is stored with the link, since the caller may be cut short before it has erased anything.
pub(crate) fn note_written_link(tx: &Tx, position: u32) -> Result<()> {
    let own = chains::own(tx)?;
    if own.is_deleted() && own.length() == position + 1 {
        tx.set(state::ERASES_ITSELF, &true)?;
    }
    Ok(())
}

/// The server can skip the recovery delay for a thief, or pass off a removed holder's link as a
/// lost one. So a device believes only a link that is the chain's own, and that a recovery secret
/// or this device signed, or that this device saw pending for the whole delay.
fn is_owners_will(tx: &Tx, own: &AccountChain, deletion: &LinkFacts) -> Result<bool> {
    if deletion.origin != deletion.hash {
        return Ok(false);
    }
    if own.device(deletion.signer).is_err() || deletion.signer == tx.me.device.id {
        return Ok(true);
    }
    let delay = tx.get(state::RECOVERY_WAIT)?.unwrap_or(USUAL_DELAY);
    let pending_since = requests::deletion_pending_since(tx, deletion.signer)?;
    Ok(pending_since.is_some_and(|since| since.saturating_add(delay) <= tx.now))
}
