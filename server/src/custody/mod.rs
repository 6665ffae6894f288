//! Who holds an account, as far as only the server can enforce it: waits, holds, and a journal that
//! outlives the database.
//!
//! `rules.rs` and `putting_back.rs` decide, with no I/O. This file gathers what they need to know.

pub(crate) mod journal;
pub(crate) mod putting_back;
pub(crate) mod replay;
pub(crate) mod rules;

use std::collections::BTreeMap;

use heirloom_protocol::{
    AccountId, HolderId, Micros,
    account::{AccountChain, holder_id, link_hash},
    wire::{Acceptance, AccountLink, Claim, Escrow, HolderKind, Signed},
};
use rules::Circumstances;

use crate::{
    failure::Outcome,
    node::Node,
    store::{Budget, CustodyRecords, EscrowKey},
};

/// What the database has about an account's custody. A hold that the operator has asked for begins
/// first.
pub(crate) async fn records(node: &Node, account: AccountId) -> Outcome<CustodyRecords> {
    let records = node.store.custody(account).await?;
    if !records.is_hold_due {
        return Ok(records);
    }
    node.store.begin_hold_if_due(node.recovery_delay()).await?;
    node.store.custody(account).await
}

/// `chain` is the stored chain, if the server has the account.
pub(crate) async fn circumstances(
    node: &Node,
    chain: Option<&AccountChain>,
    records: &CustodyRecords,
) -> Outcome<Circumstances> {
    let mut working = records.escrowed.clone();
    if let Some(chain) = chain
        && is_passphrase_forgotten(node, chain).await?
    {
        working.retain(|id| {
            chain
                .holder(*id)
                .is_some_and(|holder| holder.kind != HolderKind::Passphrase)
        });
    }
    if let Some(chain) = chain {
        for set in forgotten_sets(node, chain).await? {
            working.remove(&set);
        }
    }
    // An account that was made after the rollback has lost nothing by it.
    let is_older_than_hold = records
        .accepted_at
        .first()
        .is_some_and(|founded| *founded <= records.all_held_since);
    let mut holds = vec![records.held_since];
    if is_older_than_hold {
        holds.push(records.all_held_since);
    }
    holds.retain(|since| *since > 0);
    Ok(Circumstances {
        now: node.now(),
        wait: node.recovery_delay(),
        accepted_at: records.accepted_at.clone(),
        holds,
        working,
        claimants: ready_claimants(records, node.now()),
    })
}

/// The devices and readers whose claim has waited and was not cancelled, each with its set.
pub(crate) fn ready_claimants(
    records: &CustodyRecords,
    now: Micros,
) -> BTreeMap<HolderId, HolderId> {
    records
        .claims
        .iter()
        .filter(|held| !held.is_cancelled && held.ready_at <= now)
        .flat_map(|held| held.claim.reload::<Claim>())
        .map(|claim| (holder_id(&claim.keys), claim.holder))
        .collect()
}

/// The account's sets whose part was sealed under another server key, and so open nothing any more.
pub(crate) async fn forgotten_sets(node: &Node, chain: &AccountChain) -> Outcome<Vec<HolderId>> {
    let mut forgotten = Vec::new();
    for set in chain.active_holders().filter(|it| it.kind.has_shares()) {
        let by = EscrowKey::Holder(chain.id(), set.id);
        if let Some(escrow) = node.store.escrow(by).await?
            && node.key.open_part(&escrow.reload::<Escrow>()?).is_none()
        {
            forgotten.push(set.id);
        }
    }
    Ok(forgotten)
}

/// Whether the account's passphrase was set under another server key, and so opens nothing any
/// more.
///
/// The server's acceptance of the link that added it was signed under the key of that time.
pub(crate) async fn is_passphrase_forgotten(node: &Node, chain: &AccountChain) -> Outcome<bool> {
    let Some(passphrase) = chain
        .recovery_method(HolderKind::Passphrase)
        .filter(|_| node.has_had_other_keys())
    else {
        return Ok(false);
    };
    let stored = node
        .store
        .account_links(&[(chain.id(), passphrase.added)], &mut Budget::bytes(1))
        .await?;
    let Some(link) = stored.first().and_then(|stored| stored.links.first()) else {
        return Ok(false);
    };
    let original: Signed = link
        .reload::<AccountLink>()?
        .resumes
        .unwrap_or_else(|| link.clone());
    let accepted = original
        .endorsement
        .as_ref()
        .map(|it| it.verify::<Acceptance>(&node.key.release.verifying_key()));
    Ok(!accepted.is_some_and(|verdict| {
        verdict.is_ok_and(|acceptance| acceptance.link == link_hash(&original))
    }))
}
