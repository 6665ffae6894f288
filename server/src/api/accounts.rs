//! What belongs to one account, besides the links that `account_links.rs` takes.

use std::sync::Arc;

use heirloom_protocol::{Name, limits, wire::*};

use super::{chains::account_chain, sign_in::check_proof};
use crate::{
    custody,
    failure::{Outcome, require},
    node::Node,
    store::{Budget, Caller},
};

pub(super) async fn state(
    node: Arc<Node>,
    caller: Caller,
    request: GetAccountState,
) -> Outcome<AccountState> {
    state_from(&node, caller, request.known.saturating_sub(1)).await
}

/// The account's state, with its links from position `first` on.
pub(super) async fn state_from(node: &Node, caller: Caller, first: u32) -> Outcome<AccountState> {
    let mut state = node
        .store
        .account_state(caller.account, caller.holder, first)
        .await?;
    if caller.only_fetches {
        // A reader has the person key, so these would let it act as someone's guardian.
        state.held_shares.clear();
        state.escrows.clear();
    }
    if node.has_had_other_keys()
        && let Some(chain) = account_chain(node, caller.account).await?
    {
        state.is_passphrase_forgotten = Some(custody::is_passphrase_forgotten(node, &chain).await?);
        state.forgotten_sets = custody::forgotten_sets(node, &chain).await?;
    }
    Ok(state)
}

/// Shows a deleted account's chain to a holder that was active until the end, so that it can check
/// who deleted it.
pub(super) async fn ending(node: Arc<Node>, request: GetEnding) -> Outcome<AccountLinks> {
    let (chain, holder, _) = check_proof(&node, &request.proof).await?;
    let was_there = chain
        .holder(holder)
        .is_some_and(|holder| holder.removed == Some(chain.head().position));
    require(chain.is_deleted() && was_there, RefusalCode::NotAllowed)?;
    let wanted = [(chain.id(), request.known.saturating_sub(1))];
    let links = node
        .store
        .account_links(&wanted, &mut Budget::bytes(limits::PAGE_BYTES))
        .await?
        .pop();
    Ok(links.ok_or(RefusalCode::NotFound)?)
}

pub(super) async fn put_vault(node: Arc<Node>, caller: Caller, request: PutVault) -> Outcome<Done> {
    require(
        request.vault.ciphertext.len() <= limits::VAULT_BYTES,
        RefusalCode::TooLarge,
    )?;
    node.store
        .put_vault(caller, &request.vault)
        .await
        .map(|()| Done {})
}

pub(super) async fn set_block(node: Arc<Node>, caller: Caller, request: SetBlock) -> Outcome<Done> {
    node.store
        .set_block(caller, &request)
        .await
        .map(|()| Done {})
}

pub(super) async fn set_push(node: Arc<Node>, caller: Caller, request: SetPush) -> Outcome<Done> {
    let is_usable = request
        .endpoint
        .as_ref()
        .is_none_or(|it| crate::push::Subscription::read(it, &node.config.push_networks).is_some());
    require(is_usable, RefusalCode::NotAllowed)?;
    node.store
        .set_endpoint(caller, request.endpoint.as_ref())
        .await
        .map(|()| Done {})
}

pub(super) async fn find_names(
    node: Arc<Node>,
    _: Caller,
    request: FindNames,
) -> Outcome<FoundNames> {
    require(
        request.names.len() <= limits::ITEMS_PER_REQUEST,
        RefusalCode::TooLarge,
    )?;
    let names: Vec<_> = request
        .names
        .iter()
        .filter_map(|name| Name::canonical(name))
        .collect();
    Ok(FoundNames {
        accounts: node.store.find_names(&names).await?,
    })
}

pub(super) async fn put_link_step(node: Arc<Node>, request: PutLinkStep) -> Outcome<Done> {
    require(
        request.step < limits::LINK_STEPS && request.sealed.len() <= limits::BOX_BYTES,
        RefusalCode::TooLarge,
    )?;
    node.store.put_link_step(&request).await.map(|()| Done {})
}

pub(super) async fn link_step(node: Arc<Node>, request: GetLinkStep) -> Outcome<LinkStep> {
    node.store.link_step(&request).await
}
