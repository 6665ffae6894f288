//! Extending an account's chain, and what else belongs to one account.

use std::sync::Arc;

use heirloom_protocol::{
    Name,
    account::{self, AccountChain},
    limits,
    wire::*,
};

use super::{chains::account_chain, healing::acceptance};
use crate::{
    Registration, admin,
    failure::{Outcome, require},
    node::Node,
    store::{AccountExtension, Caller},
};

/// A link's signatures are all the sign-in that it needs: a restoring device has no token yet.
pub(super) async fn extend(node: Arc<Node>, request: ExtendAccount) -> Outcome<Signed> {
    let ExtendAccount { link: signed, boxes, escrows, invite } = request;
    let link = signed.unverified::<AccountLink>()?;
    require(link.resumes.is_none(), RefusalCode::NotAllowed)?;
    let hash = account::link_hash(&signed);
    let accepted = acceptance(&node, hash);
    let chain = match account_chain(&node, link.account.unwrap_or(hash.into())).await? {
        Some(chain) if chain.contains(&Head { position: link.position, hash }) => return Ok(accepted),
        Some(mut chain) => chain.extend(&signed).map(|()| chain)?,
        None => AccountChain::start(&signed)?,
    };
    require(chain.server() == node.id, RefusalCode::InvalidRecord)?;
    super::growth::check_account(&node, &chain, &signed).await?;
    let (opened_boxes, opened_escrows) = chain.check_companions(&boxes, &escrows)?;
    let needs_invite = link.position == 0 && node.config.registration == Registration::Invite;
    let extension = AccountExtension {
        request: released_request(&node, &link).await?,
        invite: needs_invite.then(|| admin::invite_hash(&invite.unwrap_or_default())),
        boxes: opened_boxes.into_iter().zip(boxes).collect(),
        escrows: opened_escrows.into_iter().zip(escrows).collect(),
        links: vec![signed.endorsed(accepted.clone())],
        chain,
    };
    node.store.extend_account(&extension).await.map(|()| accepted)
}

/// The request that a link completes, if it carries a release. The chain has checked that the two agree (A7).
async fn released_request(node: &Node, link: &AccountLink) -> Outcome<Option<Signed>> {
    let Some(release) = &link.release else { return Ok(None) };
    let change = release.verify::<Release>(&node.key.release.verifying_key())?.change;
    let pending = node.store.request(change.account, change.device).await?.ok_or(RefusalCode::NotAllowed)?;
    require(pending.request.unverified::<RecoveryRequest>()?.change == change, RefusalCode::NotAllowed)?;
    require(pending.ready_at <= node.now(), RefusalCode::NotReady)?;
    Ok(Some(pending.request))
}

pub(super) async fn state(node: Arc<Node>, caller: Caller, request: GetAccountState) -> Outcome<AccountState> {
    node.store.account_state(caller.account, caller.holder, request.known.saturating_sub(1)).await
}

pub(super) async fn put_vault(node: Arc<Node>, caller: Caller, request: PutVault) -> Outcome<Done> {
    require(request.vault.ciphertext.len() <= limits::VAULT_BYTES, RefusalCode::TooLarge)?;
    node.store.put_vault(caller, &request.vault).await.map(|()| Done {})
}

pub(super) async fn set_block(node: Arc<Node>, caller: Caller, request: SetBlock) -> Outcome<Done> {
    node.store.set_block(caller, &request).await.map(|()| Done {})
}

pub(super) async fn set_push(node: Arc<Node>, caller: Caller, request: SetPush) -> Outcome<Done> {
    let is_usable = request
        .endpoint
        .as_ref()
        .is_none_or(|it| crate::push::Subscription::read(it, &node.config.push_networks).is_some());
    require(is_usable, RefusalCode::NotAllowed)?;
    node.store.set_endpoint(caller, request.endpoint.as_ref()).await.map(|()| Done {})
}

pub(super) async fn find_names(node: Arc<Node>, _: Caller, request: FindNames) -> Outcome<FoundNames> {
    require(request.names.len() <= limits::ITEMS_PER_REQUEST, RefusalCode::TooLarge)?;
    let names: Vec<_> = request.names.iter().filter_map(|name| Name::canonical(name)).collect();
    Ok(FoundNames { accounts: node.store.find_names(&names).await? })
}

pub(super) async fn put_link_step(node: Arc<Node>, request: PutLinkStep) -> Outcome<Done> {
    require(request.step < limits::LINK_STEPS && request.sealed.len() <= limits::BOX_BYTES, RefusalCode::TooLarge)?;
    node.store.put_link_step(&request).await.map(|()| Done {})
}

pub(super) async fn link_step(node: Arc<Node>, request: GetLinkStep) -> Outcome<LinkStep> {
    node.store.link_step(&request).await
}
