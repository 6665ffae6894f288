//! Holds on to the removals of holders that this device has seen, whatever the server shows later.
//!
//! A removal is *settled* once the device has read its log to the end since seeing it. Everything
//! that the removed device did in time has arrived by then.

use std::collections::BTreeSet;

use heirloom_protocol::{
    AccountId, Hash, HolderId,
    account::{AccountChain, link_hash},
    wire::{AccountLink, Signed},
};

use crate::{
    error::Result,
    ledger::trust::{chains, holders},
    store::{self, Tx, state},
};

/// The arrival number of the newest account link, if that link is not settled yet.
pub(crate) fn unsettled(tx: &Tx) -> Result<Option<i64>> {
    let newest = store::accounts::newest_arrival(tx)?;
    Ok(if newest > tx.get(state::SETTLED_LINKS)? {
        newest
    } else {
        None
    })
}

/// Drops an account's links from `position` on, so that another branch can take their place.
pub(crate) fn drop_links_from(tx: &Tx, account: AccountId, position: usize) -> Result<()> {
    tx.cache.borrow_mut().accounts.remove(&account);
    store::accounts::remove_links_from(tx, account, position)?;
    // The arrival numbers of those links will be used again, for links that are not settled.
    let settled = store::accounts::newest_arrival(tx)?.min(tx.get(state::SETTLED_LINKS)?);
    tx.set(state::SETTLED_LINKS, &settled.unwrap_or(0))
}

/// Whether the device's removal is settled. Anything new in its name then comes from a thief and
/// the server together.
pub(crate) fn is_shut_out(tx: &Tx, account: AccountId, device: HolderId) -> Result<bool> {
    let Some(chain) = chains::account(tx, account)? else {
        return Ok(false);
    };
    let Some(removed) = chain.holder(device).and_then(|device| device.removed) else {
        return Ok(lost_removals(tx, &chain)?.contains(&device));
    };
    let settled = tx.get(state::SETTLED_LINKS)?.unwrap_or(0);
    Ok(store::accounts::arrival(tx, account, removed)?.is_some_and(|arrival| arrival <= settled))
}

/// Whether `shown` overrules a removal that this device has seen, for a lost link that it has not.
///
/// After a real rollback the lost link is the older of the two. But the server and a removed holder
/// could sign the same today, and a device that saw the removal first cannot tell which it is. In
/// the device's own account any removal counts as seen, because the device would go on to box the
/// revived holder every key made since.
pub(crate) fn overrules_seen_removal(
    tx: &Tx,
    seen: &AccountChain,
    shown: &AccountChain,
) -> Result<bool> {
    if shown.links().iter().all(|link| link.overrules.is_empty()) {
        return Ok(false);
    }
    let mut known: Vec<Hash> = seen.links().iter().map(|link| link.origin).collect();
    known.extend(
        store::accounts::lost_links(tx, seen.id())?
            .iter()
            .map(link_hash),
    );
    let is_own = shown.id() == tx.me.account;
    let was_seen =
        |position: &u32| is_own || known.contains(&shown.links()[*position as usize].origin);
    Ok(shown
        .links()
        .iter()
        .any(|link| !known.contains(&link.origin) && link.overrules.iter().any(was_seen)))
}

/// The links of an account that this device has seen and that the server has lost, with the links
/// inside them.
pub(crate) fn lost_links(tx: &Tx, account: AccountId) -> Result<Vec<AccountLink>> {
    let links = chains::with_inner_links(
        store::accounts::lost_links(tx, account)?,
        chains::inner_account_link,
    );
    Ok(links.iter().flat_map(Signed::reload).collect())
}

/// The holders that this device has seen removed in links that the server has lost, and any that
/// those added since.
pub(crate) fn lost_removals(tx: &Tx, chain: &AccountChain) -> Result<BTreeSet<HolderId>> {
    let mut removed = BTreeSet::new();
    let mut first_lost = u32::MAX;
    for link in lost_links(tx, chain.id())? {
        first_lost = first_lost.min(link.position);
        if link.deletes_account() {
            removed.extend(chain.holders().map(|holder| holder.id));
        }
        removed.extend(link.remove);
    }
    Ok(chain.descendants(removed, |holder| holder.added >= first_lost))
}

/// Whether one of the [`lost_removals`] is still active in the server's chain.
pub(crate) fn lacks_a_removal(tx: &Tx, chain: &AccountChain) -> Result<bool> {
    Ok(lost_removals(tx, chain)?
        .into_iter()
        .any(|id| holders::is_active(chain, id)))
}
