//! Keeps the account's recovery methods and pending requests working, whatever the server has lost
//! or brought back.

use heirloom_protocol::wire::{
    CancelRequests, Escrow, FindEscrow, RecoveryRequest, RefusalCode, ReleaseRequest, Signed,
};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{
        context::{Context, tolerate},
        fetch::own_state,
        healing::lost_accounts,
        publish::account_links::{self, Signer},
    },
    ledger::{
        plans::request_plan,
        trust::{claims, escrows, requests},
    },
    store::{self, state},
};

/// Puts back this device's copy of each envelope that the server lacks, and tells the user of what
/// stays broken.
pub(crate) async fn mend_methods(cx: Context<'_>) -> Result<()> {
    if cx.db.read(store::recovery::breakages).await?.is_empty() {
        return Ok(());
    }
    if cx.db.read(store::recovery::has_lost_escrow).await? {
        lost_accounts::put_back_escrows(cx).await?;
        own_state::refresh(cx).await?;
    }
    cx.db.write(escrows::report_broken_methods).await
}

/// Cancels again what a rollback has brought back, and keeps each pending method's key current.
pub(crate) async fn tend_requests(cx: Context<'_>) -> Result<()> {
    let (revived, supplies) = cx
        .db
        .read(|tx| {
            let revived = [requests::revived(tx)?, claims::revived(tx)?].concat();
            Ok((revived, request_plan::supplies(tx)?))
        })
        .await?;
    if revived.is_empty() && supplies.is_empty() {
        return Ok(());
    }
    for device in revived {
        tolerate(
            cx.call(&CancelRequests {
                device: Some(device),
            })
            .await,
        )?;
    }
    for supply in supplies {
        match cx.call(&supply).await {
            // The key has changed again, and the next catch-up supplies that one.
            Err(error) if error.is(RefusalCode::Conflict) => {}
            outcome => tolerate(outcome)?,
        }
    }
    own_state::refresh(cx).await
}

/// This device's request, now that the account's chain has what it asked for.
pub(crate) struct Granted {
    pub(crate) deletes_account: bool,
    pub(crate) escrow: Option<Signed>,
}

/// Writes the link that this device asked for, if the recovery delay is over.
pub(crate) async fn write_requested_link(cx: Context<'_>) -> Result<Option<Granted>> {
    let Some(request) = cx.db.read(|tx| tx.get(state::REQUEST)).await? else {
        return Ok(None);
    };
    let release = match cx.call(&ReleaseRequest {}).await {
        Ok(release) => release,
        Err(error) if error.is(RefusalCode::NotReady) => return Ok(None),
        Err(error) if error.is(RefusalCode::NotFound) => {
            // The account's state says what became of the request, and the user is told.
            own_state::refresh(cx).await?;
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    own_state::refresh(cx).await?;
    let granted = Granted {
        deletes_account: request
            .reload::<RecoveryRequest>()
            .unwrap_or_default()
            .change
            .deletes_account,
        escrow: cx.db.read(|tx| tx.get(state::REQUEST_ESCROW)).await?,
    };
    let asked = request.clone();
    match account_links::extend(cx, Signer::Device, move |tx, own| {
        request_plan::completion(tx, own, &asked, &release)
    })
    .await
    {
        Err(error) if error.kind() == ErrorKind::NotAllowed || error.is(RefusalCode::NotReady) => {
            // It was cancelled or put off at the last moment.
            own_state::refresh(cx).await?;
            return Ok(None);
        }
        outcome => outcome?,
    }
    let is_granted = cx
        .db
        .write(move |tx| requests::forget_if_granted(tx, &request))
        .await?;
    Ok(is_granted.then_some(granted))
}

/// The new code is no longer here to open its envelope with, so the server's copy is compared with
/// the device's own.
pub(crate) async fn check_stored_envelope(cx: Context<'_>, escrow: &Signed) -> Result<()> {
    let Some(lookup) = escrow.reload::<Escrow>().unwrap_or_default().lookup else {
        return Ok(());
    };
    if cx.call(&FindEscrow { lookup }).await?.escrow != *escrow {
        return Err(Error::tampered(
            "the server did not store the new code's envelope as it was sent",
        ));
    }
    Ok(())
}
