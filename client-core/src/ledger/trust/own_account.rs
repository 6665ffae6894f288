//! Stores this account's own links and state, and tells its owner of each change.

use heirloom_protocol::{
    account::{AccountChain, Holder},
    limits,
    wire::{AccountLinks, AccountState, HolderKind, Signed},
};

use crate::{
    error::{Error, Result},
    keys::HolderKey,
    ledger::trust::{
        account_chains, chains, claims, escrows, held_shares, holders, learned::Learned,
        person_boxes, requests, vault_merge,
    },
    model::NoticeKind,
    store::{self, Tx, state},
};

/// Whether the account's links passed. Those before the first that failed are stored either way, so
/// the caller commits first and fails afterwards.
pub(crate) type OwnVerdict = Result<()>;

/// Stores the links that pass, opens the boxes that are for `holder`, and announces the changes.
pub(crate) fn add_links(
    tx: &Tx,
    links: &AccountLinks,
    boxes: &[Signed],
    holder: &HolderKey,
) -> Result<(OwnVerdict, Learned)> {
    if links.account != tx.me.account {
        return Ok((
            Err(Error::tampered("the server sent another account's chain")),
            Learned::default(),
        ));
    }
    let known = chains::account_length(tx, tx.me.account)?;
    let verdict = account_chains::add_links(tx, links)?
        .map_err(|invalid| Error::invalid("this account's chain", invalid));
    let Some(own) = chains::account(tx, tx.me.account)? else {
        return Ok((verdict, Learned::default()));
    };
    let learned = person_boxes::add(tx, boxes, holder)?;
    // What came before this device is history, not news.
    if let Some(me) = own.holder(tx.me.device.id) {
        announce_from(tx, &own, known.max(me.added + 1))?;
    }
    Ok((verdict, learned))
}

/// Stores what comes with the whole chain: the vault, escrows, requests, and the server's counts.
/// `own_request` is this device's request as of before the server was asked.
pub(crate) fn set_state(
    tx: &Tx,
    own: &AccountChain,
    got: &AccountState,
    own_request: Option<&Signed>,
) -> Result<()> {
    if let Some(vault) = &got.vault {
        vault_merge::merge(tx, own, vault)?;
    }
    if got.is_name_released() {
        tx.set(state::IS_NAME_RELEASED, &true)?;
    } else {
        tx.clear(state::IS_NAME_RELEASED)?;
    }
    escrows::set_all(tx, own, got)?;
    requests::set_all(tx, own, &got.requests, own_request)?;
    claims::set_all(tx, own, &got.claims)?;
    held_shares::set_all(tx, &got.held_shares)?;
    let receipts = &got.receipts[..got.receipts.len().min(2 * limits::SHARES)];
    store::shares::set_receipts(tx, receipts)?;
    for seen in &got.last_seen {
        if own.holder(seen.device).is_some_and(|it| !it.is_method()) {
            store::accounts::set_last_seen(tx, seen.device, seen.at)?;
        }
    }
    if let Some(known) = tx.get(state::FAILED_TRIES)?
        && got.failed_tries > known
    {
        let new = got.failed_tries - known;
        let message = format!(
            "Wrong passphrases tried on this account: {new} more. If that was not you, set a \
             stronger one or remove it."
        );
        store::notices::add(tx, NoticeKind::FailedTries, got.failed_tries, &message)?;
    }
    tx.raise(state::FAILED_TRIES, &got.failed_tries)
}

/// Dismisses the notices about recovery that the link at `position` raised, which the user made on
/// this device. They are found by subject, since a listener may have stored that link first.
pub(crate) fn dismiss_own_change(tx: &Tx, position: u32) -> Result<()> {
    let postscript = "That was done on this device.";
    for holder in chains::own(tx)?.holders() {
        let is_added = holder.added == position;
        if is_added || holder.removed == Some(position) {
            let subject = subject(holder, is_added);
            store::notices::dismiss_about(tx, NoticeKind::RecoveryChanged, subject, postscript)?;
        }
    }
    Ok(())
}

fn subject(holder: &Holder, is_added: bool) -> String {
    format!("{is_added} {}", holder.id)
}

fn announce_from(tx: &Tx, own: &AccountChain, first_position: u32) -> Result<()> {
    for holder in own.holders() {
        if holder.added >= first_position {
            announce(tx, own, holder, holder.added, true)?;
        }
        if let Some(removed) = holder.removed
            && removed >= first_position
        {
            announce(tx, own, holder, removed, false)?;
        }
    }
    Ok(())
}

/// Tells the user that the link at `position` added or removed `holder`, unless this device made
/// it. A resume link does both to a holder that it refuses.
fn announce(
    tx: &Tx,
    own: &AccountChain,
    holder: &Holder,
    position: u32,
    is_added: bool,
) -> Result<()> {
    let sponsor = own.links()[position as usize].sponsor;
    if sponsor == tx.me.device.id {
        return Ok(());
    }

    let who = holders::describe(tx, own, holder.id)?;
    let by = holders::describe(tx, own, sponsor)?;
    let how = match own.device(sponsor) {
        Ok(_) => format!("from {by}"),
        Err(_) => format!("with {by} as proof"),
    };
    let method = match holder.kind {
        HolderKind::Passphrase => "passphrase",
        HolderKind::Guardians => "group of guardians",
        HolderKind::Heir => "heir",
        _ => "recovery code",
    };
    let advice = "If that was not you, restore with your recovery code and remove all others.";
    let is_by_guardians = own
        .holder(sponsor)
        .is_some_and(|it| it.kind == HolderKind::Guardians);
    let (kind, message) = match (!holder.is_method(), is_added) {
        (true, true) if holder.is_reader() => (
            NoticeKind::Restored,
            format!(
                "All your messages can now be read on {who}. If you do not want that, remove it, \
                 and then remove the heir."
            ),
        ),
        (true, true) if is_by_guardians => (
            NoticeKind::Restored,
            format!(
                "The account was restored on {who} with {by}. If that was not you, remove the \
                 device, and replace the recovery code that it made."
            ),
        ),
        (true, true) if own.device(sponsor).is_err() => (
            NoticeKind::Restored,
            format!(
                "The account was restored on {who} with {by}. If that was not you, remove the \
                 device and replace that secret."
            ),
        ),
        (true, true) => (
            NoticeKind::DeviceAdded,
            format!("The account was linked to {who} by {by}. {advice}"),
        ),
        (true, false) if sponsor == holder.id => (
            NoticeKind::DeviceGone,
            format!("There was a logout on {who}."),
        ),
        (true, false) => (
            NoticeKind::DeviceGone,
            format!("Someone removed {who}, {how}. {advice}"),
        ),
        (false, true) => (
            NoticeKind::RecoveryChanged,
            format!("A new {method} was set, {how}."),
        ),
        (false, false) => (
            NoticeKind::RecoveryChanged,
            format!("The earlier {method} no longer works. It was removed {how}."),
        ),
    };
    store::notices::add(tx, kind, subject(holder, is_added), &message)
}
