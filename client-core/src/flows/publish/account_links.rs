//! Gets a link of this account's chain accepted, planning it again whenever another holder was
//! faster.

use std::sync::Arc;

use heirloom_protocol::{account::AccountChain, wire::RefusalCode};

use crate::{
    error::{ErrorKind, Result},
    flows::{
        context::Context,
        fetch::{holder_access::HolderAccess, own_state},
    },
    ledger::{
        intake::learning,
        plans::account_plan::{self, AccountChange, AccountPlan},
        trust::{chains, keyring},
    },
    remote::retry,
    store::Tx,
};

/// Who signs a link.
#[derive(Clone, Copy)]
pub(crate) enum Signer<'a> {
    Device,
    /// A recovery method that the user has opened on this device.
    Method(&'a HolderAccess),
    /// The same, on a device that is not enrolled yet. The method then also fetches the chain.
    RestoringMethod(&'a HolderAccess),
}

/// Makes the change that `decide` gives for the newest chain, if it gives any.
pub(crate) async fn extend(
    cx: Context<'_>,
    signer: Signer<'_>,
    decide: impl Fn(&Tx, &AccountChain) -> Result<Option<AccountChange>> + Send + Sync + 'static,
) -> Result<()> {
    let decide = Arc::new(decide);
    let (key, chain_reader) = match signer {
        Signer::Device => (&cx.me.device, None),
        Signer::Method(method) => (&method.holder, None),
        Signer::RestoringMethod(method) => (&method.holder, Some(method)),
    };
    let attempt = || async {
        let key = key.clone();
        let decide = decide.clone();
        let planned = cx
            .db
            .write(move |tx| {
                let own = chains::own(tx)?;
                decide(tx, &own)?
                    .map(|change| account_plan::plan(tx, &key, change))
                    .transpose()
            })
            .await?;
        let Some(plan) = planned else { return Ok(()) };
        post(cx, plan).await
    };
    retry::on_conflict(attempt, || own_state::refresh_as(cx, chain_reader)).await
}

async fn post(cx: Context<'_>, plan: AccountPlan) -> Result<()> {
    let AccountPlan {
        position,
        mut request,
    } = plan;
    let advice = "the account's devices have used up their room for changes; restore with a \
                  recovery secret";
    let acceptance = cx
        .call(&request)
        .await
        .map_err(|error| error.explain(RefusalCode::TooLarge, ErrorKind::TooLarge, advice))?;
    request.link = request.link.endorsed(acceptance);
    cx.db
        .write(move |tx| learning::add_written_link(tx, position, request))
        .await
}

/// Starts a generation if one is due: because a device logged out, or the current key is exposed or
/// does not open.
pub(crate) async fn renew_generation(cx: Context<'_>) -> Result<()> {
    if cx.me.is_reader() || !cx.db.read(keyring::needs_generation).await? {
        return Ok(());
    }
    own_state::refresh(cx).await?;
    extend(cx, Signer::Device, |tx, _| {
        Ok(keyring::needs_generation(tx)?.then(AccountChange::default))
    })
    .await
}
