//! Account chains after a rollback: what to offer the server, and taking its branch in place of the
//! device's.

use heirloom_protocol::{
    AccountId,
    account::{AccountChain, link_hash},
    limits,
    wire::{AccountLinks, AccountState, Head, PersonBox, ResumeAccount, Signed},
};
use prost::Message as _;

use crate::{
    error::{Error, ErrorKind, Result},
    ledger::{
        intake::learning,
        rollback::losses,
        trust::{account_chains, chains, names, removals},
    },
    store::{self, Tx, state},
};

/// How many bytes of links go in one request, before the link that fills it.
const ROOM: usize = limits::REQUEST_BYTES / 2;

/// The envelopes that work, and each holder's newest box.
pub(crate) fn own_escrows(tx: &Tx) -> Result<ResumeAccount> {
    let own = chains::own(tx)?;
    let position_of = |signed: &Signed| {
        Some(
            own.generation(signed.reload::<PersonBox>().ok()?.generation)?
                .position,
        )
    };
    let mut request = ResumeAccount {
        account: own.id(),
        ..ResumeAccount::default()
    };
    for holder in own.active_holders() {
        request
            .escrows
            .extend(store::recovery::escrow(tx, holder.id)?);
        let boxes = store::keys::person_boxes_for(tx, holder.id)?;
        request
            .boxes
            .extend(boxes.into_iter().max_by_key(position_of));
    }
    Ok(request)
}

/// Every link of this account in as few requests as hold them, each with [`own_escrows`].
pub(crate) fn own_links(tx: &Tx) -> Result<Vec<ResumeAccount>> {
    let escrows = own_escrows(tx)?;
    let mut links = chains::with_inner_links(
        store::accounts::links(tx, tx.me.account)?,
        chains::inner_account_link,
    );
    // Requests are filled from the end, so that a change of recovery travels with the links that
    // follow it.
    let mut requests = Vec::new();
    while !links.is_empty() {
        let mut first = links.len();
        let mut bytes = 0;
        while first > 0 && bytes < ROOM {
            first -= 1;
            bytes += links[first].encoded_len();
        }
        requests.push(ResumeAccount {
            links: links.split_off(first),
            ..escrows.clone()
        });
    }
    requests.reverse();
    Ok(requests)
}

/// Every link of someone else's account that this device has seen, in the order in which they can
/// go back.
pub(crate) fn links_seen(tx: &Tx, account: AccountId) -> Result<Vec<Signed>> {
    let mut links = store::accounts::links(tx, account)?;
    links.extend(store::accounts::lost_links(tx, account)?);
    Ok(chains::with_inner_links(links, chains::inner_account_link))
}

/// Takes the server's chain of this account, which came in `pages`. Only a chain that has every
/// link seen here is taken, so no removal is undone.
pub(crate) fn adopt_own(tx: &Tx, shown: &AccountChain, pages: &[AccountState]) -> Result<()> {
    let own = chains::own(tx)?;
    let has_every_link = (0..).zip(own.links()).all(|(position, link)| {
        shown.knows(&Head {
            position,
            hash: link.hash,
        })
    });
    if !has_every_link || removals::overrules_seen_removal(tx, &own, shown)? {
        return Err(irreconcilable());
    }
    if shown.contains(&own.head()) {
        return Ok(());
    }
    // The generation that the vault is under has another position on the server's branch.
    let vault_generation = tx
        .get(state::VAULT_GENERATION)?
        .and_then(|position| shown.generation(own.generation_at(position).id));
    tx.set(
        state::VAULT_GENERATION,
        &vault_generation.map_or(0, |generation| generation.position),
    )?;
    // The links that have moved count as lost until the server's are added, to show meanwhile that
    // this device has seen them.
    let mut moved = Vec::new();
    for (position, link) in (0..).zip(store::accounts::links(tx, own.id())?) {
        if !shown.contains(&Head {
            position,
            hash: link_hash(&link),
        }) {
            moved.push(link);
        }
    }
    fall_back(
        tx,
        shown,
        &chains::with_inner_links(moved, chains::inner_account_link),
    )?;
    losses::note(tx)?;
    learning::add_own_chain(tx, pages, &tx.me.device)
}

/// Takes the server's chain of someone else, and remembers the links that it lacks.
pub(crate) fn adopt_other(tx: &Tx, shown: &AccountChain, links: Vec<Signed>) -> Result<()> {
    let account = shown.id();
    if let Some(seen) = chains::account(tx, account)?
        && removals::overrules_seen_removal(tx, &seen, shown)?
    {
        names::note_changed(tx, shown)?;
    }
    let mut lost = store::accounts::links(tx, account)?;
    lost.retain(|link| !shown.knows_link(link));
    fall_back(tx, shown, &lost)?;
    // The links have just been verified, and the user is told if one fails all the same.
    let _ = account_chains::add_links(
        tx,
        &AccountLinks {
            account,
            first: 0,
            links,
        },
    )?;
    Ok(())
}

/// Remembers `lost`, and drops the stored links after the last that `shown` shares.
fn fall_back(tx: &Tx, shown: &AccountChain, lost: &[Signed]) -> Result<()> {
    for link in lost {
        store::accounts::add_lost_link(tx, shown.id(), link)?;
    }
    let shared = match chains::account(tx, shown.id())? {
        Some(seen) => seen
            .links()
            .iter()
            .zip(shown.links())
            .take_while(|(seen, shown)| seen.hash == shown.hash)
            .count(),
        None => 0,
    };
    removals::drop_links_from(tx, shown.id(), shared)
}

pub(crate) fn irreconcilable() -> Error {
    let message = "the server went back to an earlier state, and does not take this account's \
                   changes back: its name or its recovery has changed there since. This device \
                   keeps its history. Restore into a new folder with the secret that works now, \
                   or ask the server's operator";
    Error::new(ErrorKind::Tampered, message)
}
