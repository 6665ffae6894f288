//! Catching up, a full sync, and finishing a restore. Each is a sequence of steps from the modules
//! below.

use heirloom_protocol::wire;

use crate::{
    error::Result,
    flows::{
        context::Callback,
        core::Core,
        driver,
        fetch::own_state,
        ingest::{backfill, indexing, log},
        send::uploads,
        upkeep::{account_deletion, chores, recovery_upkeep},
    },
    ledger::trust::vault_merge,
    model::{Cursor, Notice, Progress, RestoreReport, Synced},
    store::{self, state},
};

pub(crate) async fn catch_up(core: &Core) -> Result<Synced> {
    let entries = driver::run(core, log::read).await?;
    driver::run(core, chores::do_all).await?;
    let cursor = cursor(core).await?;
    let completed_change = complete_request(core).await?;
    Ok(Synced {
        entries,
        cursor: Cursor(cursor),
        completed_change,
        is_account_deleted: completed_change && core.db.is_closed(),
        restored: None,
    })
}

pub(crate) async fn sync(core: &Core) -> Result<Synced> {
    let mut synced = catch_up(core).await?;
    if synced.is_account_deleted {
        return Ok(synced);
    }
    driver::run(core, uploads::flush_all).await?;
    driver::run(core, chores::refetch_keys).await?;
    driver::run(core, backfill::refetch_damaged).await?;
    if is_restoring(core).await? {
        synced.restored = Some(finish_restore(core, &|_| {}).await?);
    }
    fetch_and_index(core, &|_| {}).await?;
    Ok(synced)
}

pub(crate) async fn finish_restore(
    core: &Core,
    progress: Callback<'_, Progress>,
) -> Result<RestoreReport> {
    fetch_and_index(core, progress).await?;
    if is_restoring(core).await? {
        // The messages that have arrived by now may name a vault that another device stored a
        // moment ago.
        driver::run(core, own_state::refresh).await?;
        core.db
            .write(|tx| {
                vault_merge::check_against_messages(tx)?;
                tx.clear(state::RESTORING)
            })
            .await?;
    }
    core.db
        .read(|tx| {
            Ok(RestoreReport {
                messages: store::search::count(tx)?,
                damaged: store::problems::all(tx)?,
            })
        })
        .await
}

/// Fetches every row that the device lacks, and indexes every text.
pub(crate) async fn fetch_and_index(core: &Core, progress: Callback<'_, Progress>) -> Result<()> {
    driver::run(core, |cx| backfill::fill_gaps(cx, None, progress)).await?;
    indexing::drain(core).await
}

/// Completes this device's recovery request if its delay is over. Returns whether it did.
pub(crate) async fn complete_request(core: &Core) -> Result<bool> {
    let Some(granted) = driver::run(core, recovery_upkeep::write_requested_link).await? else {
        return Ok(false);
    };
    if let Some(escrow) = &granted.escrow {
        driver::run(core, |cx| {
            recovery_upkeep::check_stored_envelope(cx, escrow)
        })
        .await?;
    }
    if granted.deletes_account {
        account_deletion::erase_device(core).await?;
    } else {
        driver::run(core, chores::do_all).await?;
    }
    Ok(true)
}

pub(crate) async fn cursor(core: &Core) -> Result<wire::Cursor> {
    Ok(core
        .db
        .read(|tx| tx.get(state::CURSOR))
        .await?
        .unwrap_or_default())
}

pub(crate) async fn is_restoring(core: &Core) -> Result<bool> {
    core.db.read(|tx| tx.is_set(state::RESTORING)).await
}

/// The notices after the one with id `after` that nobody has shown, or that a listener at entry
/// `log_number` has missed. They count as shown from now on.
pub(crate) async fn take_notices(core: &Core, after: u64, log_number: u64) -> Result<Vec<Notice>> {
    let notices = core
        .db
        .read(move |tx| store::notices::untold(tx, after, log_number))
        .await?;
    if let Some(last) = notices.last().map(|notice| notice.id) {
        core.db
            .write(move |tx| store::notices::set_shown_through(tx, last))
            .await?;
    }
    Ok(notices)
}
