//! Puts back the account links that the server lost: this account's own, and those of everyone whom
//! it knows.

use std::collections::BTreeSet;

use heirloom_protocol::{
    AccountId,
    account::{AccountChain, link_hash},
    limits,
    wire::{Compare, GetAccountState, RefusalCode, ResumeAccount, SeenAccount, Signed},
};

use crate::{
    error::Result,
    flows::{
        context::Context,
        fetch::{chain_updates, holder_access::HolderAccess},
        healing::offers,
    },
    ledger::{
        intake::learning,
        rollback::{branches, losses},
        trust::{chains, vault},
    },
    store::{self, Tx, state},
};

pub(super) async fn heal_own(cx: Context<'_>) -> Result<()> {
    if !compare_own(cx).await? {
        put_back_own_links(cx).await?;
        compare_own(cx).await?;
    }
    Ok(())
}

/// Returns whether the server knows this device, and has the newest link that it has seen. If so,
/// it compares the vault too.
async fn compare_own(cx: Context<'_>) -> Result<bool> {
    let (own, seen_vault) = cx
        .db
        .read(|tx| Ok((chains::own(tx)?, vault::stamp(tx)?.version)))
        .await?;
    let got = match cx
        .call(&GetAccountState {
            known: own.length(),
        })
        .await
    {
        Ok(got) => got,
        // The server may have lost this device, or let one that it had removed remove it in turn.
        Err(error)
            if error.is(RefusalCode::NotSignedIn) || error.is(RefusalCode::DeviceRemoved) =>
        {
            return Ok(false);
        }
        Err(error) => return Err(error),
    };
    if got.links.links.first().map(link_hash) != Some(own.head().hash) {
        return Ok(false);
    }
    cx.db
        .write(move |tx| {
            if got.vault.as_ref().map_or(0, |vault| vault.version) < seen_vault {
                return losses::note(tx);
            }
            // The same version may be another vault, so it is merged again.
            tx.set(state::VAULT_VERSION, &seen_vault.saturating_sub(1))?;
            learning::add_account_state(tx, &got, &tx.me.device, None)?
        })
        .await?;
    Ok(true)
}

async fn put_back_own_links(cx: Context<'_>) -> Result<()> {
    let own = cx.db.read(chains::own).await?;
    for request in cx.db.read(branches::own_links).await? {
        if !offers::offer(cx, &request).await? {
            cx.db.write(losses::note).await?;
            return Err(branches::irreconcilable());
        }
    }
    let server = cx.session.server();
    let shown =
        HolderAccess::verify(&server, own.id(), own.head(), cx.me.device.clone(), None).await?;
    cx.db
        .write(move |tx| branches::adopt_own(tx, &shown.chain, &shown.pages))
        .await
}

/// A contact may have put this account's links back, and a contact has none of its envelopes.
pub(crate) async fn put_back_escrows(cx: Context<'_>) -> Result<()> {
    let request = cx.db.read(branches::own_escrows).await?;
    offers::offer(cx, &request).await?;
    Ok(())
}

pub(super) async fn heal_others(cx: Context<'_>) -> Result<()> {
    let seen = cx.db.read(others_heads).await?;
    let mut to_heal = BTreeSet::from_iter(cx.db.read(store::accounts::with_lost_links).await?);
    let mut has_new_loss = false;
    for some in seen.chunks(limits::ITEMS_PER_REQUEST) {
        let answers = cx
            .call(&Compare {
                accounts: some.to_vec(),
                rows: Vec::new(),
            })
            .await?
            .accounts;
        for (seen, is_same) in some.iter().zip(answers) {
            if !is_same {
                to_heal.insert(seen.account);
                has_new_loss = true;
            }
        }
    }
    if has_new_loss {
        cx.db.write(losses::note).await?;
    }
    for account in to_heal {
        heal_other(cx, account).await?;
    }
    Ok(())
}

fn others_heads(tx: &Tx) -> Result<Vec<SeenAccount>> {
    let mut others = chains::accounts(tx, store::accounts::all(tx)?)?;
    others.remove(&tx.me.account);
    Ok(others
        .into_iter()
        .map(|(account, chain)| SeenAccount {
            account,
            head: chain.head(),
        })
        .collect())
}

async fn heal_other(cx: Context<'_>, account: AccountId) -> Result<()> {
    let mut shown = whole_chain(cx, account).await?;
    let mut has_grown = false;
    // The links go one at a time, because the server refuses a change of recovery from all but the
    // account's own devices.
    for link in cx
        .db
        .read(move |tx| branches::links_seen(tx, account))
        .await?
    {
        if shown
            .as_ref()
            .is_some_and(|shown| shown.chain.knows_link(&link))
        {
            continue;
        }
        let generation = link_hash(&link);
        let boxes = cx
            .db
            .read(move |tx| store::keys::person_boxes_of(tx, generation))
            .await?;
        has_grown |= offers::offer(
            cx,
            &ResumeAccount {
                account,
                links: vec![link],
                boxes,
                escrows: Vec::new(),
            },
        )
        .await?;
    }
    if has_grown {
        shown = whole_chain(cx, account).await?;
    }
    let Some(shown) = shown else { return Ok(()) };
    cx.db
        .write(move |tx| branches::adopt_other(tx, &shown.chain, shown.links))
        .await
}

struct ShownChain {
    chain: AccountChain,
    links: Vec<Signed>,
}

/// The server's chain of an account, unless it has none that verifies.
async fn whole_chain(cx: Context<'_>, account: AccountId) -> Result<Option<ShownChain>> {
    let mut reply = chain_updates::account_links_after(cx, account, 0).await?;
    let mut links = reply.accounts.pop().unwrap_or_default().links;
    let Ok(mut chain) = AccountChain::verify(account, &links) else {
        return Ok(None);
    };
    while reply.more {
        let known = chain.length();
        reply = chain_updates::account_links_after(cx, account, known).await?;
        for link in reply
            .accounts
            .pop()
            .unwrap_or_default()
            .links
            .into_iter()
            .skip(1)
        {
            if chain.extend(&link).is_err() {
                return Ok(None);
            }
            links.push(link);
        }
        if chain.length() == known {
            break;
        }
    }
    Ok(Some(ShownChain { chain, links }))
}
