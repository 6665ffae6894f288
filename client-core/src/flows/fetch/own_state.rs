//! Fetches this account's chain, keys, vault and recovery requests. Checking them is left to
//! `ledger`.

use heirloom_protocol::{
    account::link_hash,
    wire::{AccountLinks, GetAccountState, Head, Signed},
};

use crate::{
    error::{Error, Result},
    flows::{context::Context, fetch::holder_access::HolderAccess},
    ledger::{
        intake::learning,
        trust::{chains, problems, vault_merge},
    },
    model::ProblemKind,
    store::state,
};

/// What the device had before it asked, so that the answer cannot honestly be older.
struct Known {
    head: Option<Head>,
    vault_version: Option<u64>,
    own_request: Option<Signed>,
}

pub(crate) async fn refresh(cx: Context<'_>) -> Result<()> {
    refresh_as(cx, None).await
}

/// With a `recovery_method`, this asks in its name and opens its boxes, for a device that is not
/// enrolled yet.
pub(crate) async fn refresh_as(
    cx: Context<'_>,
    recovery_method: Option<&HolderAccess>,
) -> Result<()> {
    loop {
        let known = cx
            .db
            .read(|tx| {
                Ok(Known {
                    head: chains::account(tx, tx.me.account)?.map(|chain| chain.head()),
                    vault_version: tx.get(state::VAULT_VERSION)?,
                    own_request: tx.get(state::REQUEST)?,
                })
            })
            .await?;
        let request = GetAccountState {
            known: known.head.map_or(0, |head| head.position + 1),
        };
        let (got, holder) = match recovery_method {
            Some(method) => (method.call(&request).await?, method.holder.clone()),
            None => (cx.call(&request).await?, cx.me.device.clone()),
        };
        if known.head.is_some_and(|head| !shows(&got.links, head)) {
            cx.db
                .write(|tx| problems::add_for_account(tx, ProblemKind::OlderChain))
                .await?;
            return Err(Error::tampered(
                "the server shows an older or another chain of this account than the device has \
                 seen",
            ));
        }
        let has_more = got.more;
        let (verdict, length) = cx
            .db
            .write(move |tx| {
                vault_merge::check_not_older(tx, known.vault_version, got.vault.as_ref())?;
                let verdict =
                    learning::add_account_state(tx, &got, &holder, known.own_request.as_ref())?;
                Ok((verdict, chains::account_length(tx, tx.me.account)?))
            })
            .await?;
        verdict?;
        if !has_more || length == request.known {
            return Ok(());
        }
    }
}

fn shows(got: &AccountLinks, head: Head) -> bool {
    let Some(index) = head.position.checked_sub(got.first) else {
        return false;
    };
    got.links.get(index as usize).map(link_hash) == Some(head.hash)
}
