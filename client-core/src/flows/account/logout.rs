//! Removes this device from its account, and erases it.

use heirloom_protocol::{account::AccountChain, wire::RefusalCode};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{
        core::Core,
        driver,
        publish::account_links::{self, Signer},
        send::uploads,
        sync::catch_up,
    },
    ledger::{
        plans::account_plan::AccountChange,
        trust::{escrows, holders},
    },
    store::Tx,
    views::status,
};

pub(crate) async fn run(core: &Core) -> Result<()> {
    let outcome = leave_account(core).await;
    if core.db.is_closed() && core.db.has_closing_reason() {
        // The account turned out to be deleted, and the device has erased itself for that.
        return Ok(());
    }
    match outcome {
        Err(error)
            if !matches!(
                error.kind(),
                ErrorKind::DeviceRemoved | ErrorKind::AccountDeleted
            ) =>
        {
            Err(error)
        }
        _ => core.erase().await,
    }
}

async fn leave_account(core: &Core) -> Result<()> {
    // An unsaved code stops even a device that has been removed, so it is checked before the
    // outcome of catching up.
    let caught_up = catch_up::catch_up(core).await;
    core.db.read(escrows::check_code_is_saved).await?;
    caught_up?;
    if let Some(pending) = core.db.read(status::leaving).await?.pending {
        let message = format!(
            "this device has asked to {}, and logging out would cancel that. Wait until it is \
             done, or cancel it first",
            pending.what
        );
        return Err(Error::new(ErrorKind::NotAllowed, message));
    }
    driver::run(core, |cx| uploads::flush_and_wait(cx, None)).await?;
    let must_wait = "this is all that holds the account, and the server was restored lately, so \
                     deleting it has to wait; ask to delete the account";
    let no_way_back = "no other device or working recovery method holds the account; mend its \
                       recovery first, or delete it";
    driver::run(core, |cx| {
        account_links::extend(cx, Signer::Device, last_link)
    })
    .await
    .map_err(|error| {
        error
            .explain(RefusalCode::MustWait, ErrorKind::NotAllowed, must_wait)
            .explain(RefusalCode::NotAllowed, ErrorKind::NotAllowed, no_way_back)
    })
}

/// The last holder deletes the account, or people would go on writing to one that nobody can ever
/// open.
fn last_link(tx: &Tx, own: &AccountChain) -> Result<Option<AccountChange>> {
    let mut change = AccountChange::default();
    if holders::is_last_holder(tx, own) {
        change.deletes_account = true;
    } else {
        change.remove.push(tx.me.device.id);
    }
    Ok(Some(change))
}
