//! The steps of comparing with a restarted server, and of healing it if it has lost something.
//!
//! Any step can be cut short and run again, and any number of devices can take it at once. The gate
//! opens only at the end.

use std::sync::atomic::Ordering;

use heirloom_protocol::wire::{GetLog, RefusalCode};

use crate::{
    error::{Error, Result},
    flows::{
        context::{Context, tolerate},
        core::Core,
        healing::{lost_accounts, lost_keys, put_back, rewind},
        ingest::log,
        publish::{account_links, records},
    },
    ledger::{
        rollback::losses,
        trust::{chains, vault},
    },
    remote::{gate::DueComparison, retry::MOST_CONFLICTS},
    store::state,
};

/// Makes the comparison that is due, if another task has not just made it.
pub(crate) async fn heal(core: &Core) -> Result<()> {
    let _one_at_a_time = core.healing.lock().await;
    let gate = &core.session.gate;
    for _ in 0..MOST_CONFLICTS {
        let Some(due) = gate.due_comparison() else {
            return Ok(());
        };
        match compare_and_put_back(Context::new(core, due.pass)).await {
            Ok(()) => return finish(core, due).await,
            // The server has started yet again during this try.
            Err(_) if gate.check(due.pass).is_err() => {}
            Err(error) => return Err(error),
        }
    }
    Err(Error::server_restarted())
}

async fn compare_and_put_back(cx: Context<'_>) -> Result<()> {
    // A device that is still being set up has nothing to compare.
    if !cx
        .db
        .read(|tx| chains::knows_holder(tx, tx.me.account, tx.me.device.id))
        .await?
    {
        return Ok(());
    }
    // Accounts come first, because conversations rest on their devices and keys.
    lost_accounts::heal_own(cx).await?;
    lost_accounts::heal_others(cx).await?;
    compare_cursor(cx).await?;
    rewind::all_conversations(cx).await?;
    cx.db.write(losses::resend_unlogged).await?;
    let has_lost_something = cx.db.read(|tx| tx.is_set(state::HEALING)).await?;
    if !has_lost_something {
        return Ok(());
    }

    lost_accounts::put_back_escrows(cx).await?;
    log::read(cx).await?;
    if cx.me.is_reader() {
        // A reader goes on showing the rows that it has set aside, and may not put them back.
        return Ok(());
    }
    account_links::renew_generation(cx).await?;
    put_back::all(cx).await?;
    tolerate(lost_keys::supply_again(cx).await)?;
    // The server's vault may be under an older key, which would count as tampering once healing is
    // over.
    tolerate(records::upload_vault(cx).await)?;
    for block in cx.db.read(vault::blocks).await? {
        tolerate(cx.call(&block).await)?;
    }
    Ok(())
}

async fn compare_cursor(cx: Context<'_>) -> Result<()> {
    let Some(after) = cx.db.read(|tx| tx.get(state::CURSOR)).await? else {
        return Ok(());
    };
    match cx
        .call(&GetLog {
            after,
            limit: Some(1),
        })
        .await
    {
        Ok(_) => Ok(()),
        Err(error) if error.is_trimmed_cursor() => cx.db.write(losses::doubt_log).await,
        Err(error) if error.is(RefusalCode::UnknownCursor) => cx.db.write(losses::note).await,
        Err(error) => Err(error),
    }
}

async fn finish(core: &Core, due: DueComparison) -> Result<()> {
    let rollbacks = core
        .db
        .write(move |tx| {
            tx.clear(state::HEALING)?;
            tx.raise(state::SERVER_START, &due.start)?;
            tx.get(state::LOSSES)
        })
        .await?;
    core.healed_rollbacks
        .store(rollbacks.unwrap_or(0), Ordering::Relaxed);
    core.session.gate.finish(due);
    core.wake_listener();
    Ok(())
}
