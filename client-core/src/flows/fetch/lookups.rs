//! Asks the server whom names belong to, and pins those that are new.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_protocol::{AccountId, Name, wire::FindNames};

use crate::{
    error::Result,
    flows::{context::Context, fetch::chain_updates},
    ledger::trust::{chains, names},
};

/// Returns the account that the server shows for each name, and notes any that is not the pinned
/// one. Unknown names are left out.
pub(crate) async fn look_up(cx: Context<'_>, wanted: &[Name]) -> Result<Vec<AccountId>> {
    let request = FindNames {
        names: wanted.iter().map(Name::to_string).collect(),
    };
    let found = cx.call(&request).await?.accounts;
    let found: BTreeSet<AccountId> = found.into_iter().take(wanted.len()).collect();
    let wanted: Arc<BTreeSet<Name>> = Arc::new(wanted.iter().cloned().collect());
    let asked = wanted.clone();
    let mut to_fetch = cx
        .db
        .read(move |tx| {
            let mut pinned = BTreeSet::new();
            for name in asked.iter() {
                pinned.extend(names::account_named(tx, name.as_str())?);
            }
            Ok(pinned)
        })
        .await?;
    to_fetch.extend(&found);
    chain_updates::accounts(cx, to_fetch).await?;
    cx.db
        .write(move |tx| {
            let mut answers = Vec::new();
            for (id, chain) in chains::accounts(tx, found)? {
                // The name is believed from the chain's first link, and not from the server's word.
                if !wanted.contains(chain.name()) {
                    continue;
                }
                names::pin_if_new(tx, &chain)?;
                if !names::owns_its_name(tx, &chain)? {
                    names::note_changed(tx, &chain)?;
                }
                answers.push(id);
            }
            Ok(answers)
        })
        .await
}

/// The account that each name is pinned to, after looking them all up. It fails if one is unknown.
pub(crate) async fn resolve(cx: Context<'_>, wanted: &[Name]) -> Result<Vec<AccountId>> {
    look_up(cx, wanted).await?;
    let wanted = wanted.to_vec();
    cx.db
        .read(move |tx| {
            wanted
                .iter()
                .map(|name| names::existing_account(tx, name))
                .collect()
        })
        .await
}
