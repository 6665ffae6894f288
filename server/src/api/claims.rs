//! Getting in with shares: a new device's offer, guardians' approvals of it, and the claim whose
//! wait holds the server's part back.

use std::sync::Arc;

use heirloom_protocol::{
    Invalid, Micros, Name, SECOND,
    account::{check_claim_offer, holder_id},
    limits,
    wire::*,
};

use super::{chains::account_chain, recovery::recovery, shares::box_part};
use crate::{
    custody::{self, journal},
    failure::{Outcome, require},
    node::Node,
    store::{Caller, EscrowKey, check_standing},
};

/// It tells nobody, so a stranger cannot raise an alarm with it.
pub(super) async fn offer(node: Arc<Node>, request: PutClaimOffer) -> Outcome<ClaimApprovals> {
    let offer = check_claim_offer(&request.offer)?;
    let approvals = node.store.put_claim_offer(&offer).await?;
    Ok(ClaimApprovals { approvals })
}

pub(super) async fn inspect(node: Arc<Node>, _: Caller, request: GetClaimOffer) -> Outcome<Signed> {
    let offer = node.store.claim_offer(request.device).await?;
    Ok(offer.ok_or(RefusalCode::NotFound)?)
}

/// Only a guardian of the set that the offer asks for may approve it, so an offer has few
/// approvals.
pub(super) async fn approve(
    node: Arc<Node>,
    caller: Caller,
    approval: ApproveClaim,
) -> Outcome<Done> {
    require(
        approval.boxed_share.len() <= limits::BOX_BYTES,
        RefusalCode::TooLarge,
    )?;
    let offer = node.store.claim_offer(approval.device).await?;
    let offer = offer.ok_or(RefusalCode::NotFound)?.reload::<ClaimOffer>()?;
    let name = Name::canonical(&offer.name).ok_or(RefusalCode::Malformed)?;
    let account = node.store.find_names(&[name]).await?.pop();
    let account = account.ok_or(RefusalCode::NotAllowed)?;
    let chain = account_chain(&node, account).await?;
    let set = chain
        .as_ref()
        .zip(offer.keys.kind().claims_by())
        .and_then(|(chain, kind)| chain.recovery_method(kind))
        .ok_or(RefusalCode::NotAllowed)?;
    require(
        node.store.holds_share(caller, account, set.id).await?,
        RefusalCode::NotAllowed,
    )?;
    node.store
        .approve_claim(caller, &approval)
        .await
        .map(|()| Done {})
}

/// S5. A claim's signature is all the sign-in that it needs.
pub(super) async fn put(node: Arc<Node>, request: PutClaim) -> Outcome<ClaimState> {
    let account = request.claim.unverified::<Claim>()?.account;
    let chain = account_chain(&node, account)
        .await?
        .ok_or(RefusalCode::NotFound)?;
    let claim = match chain.check_claim(&request.claim) {
        Err(Invalid::RemovedSigner) => return Err(RefusalCode::WrongSecret.into()),
        verdict => verdict?,
    };
    let device = holder_id(&claim.keys);
    require(chain.holder(device).is_none(), RefusalCode::Conflict)?;
    let standing = node.store.standing(account, claim.holder).await?;
    let standing = standing.ok_or(RefusalCode::NotFound)?;
    check_standing(false, true, standing.is_suspended)?;

    // A set whose part is lost is refused now, and not after weeks of waiting.
    let set = EscrowKey::Holder(account, claim.holder);
    let escrow = node.store.escrow(set).await?;
    let escrow = escrow.ok_or(RefusalCode::NotFound)?.reload::<Escrow>()?;
    let part = node.key.open_part(&escrow).ok_or(RefusalCode::NotFound)?;

    // A hold that is due begins first, and puts off a claim that the rollback brought back.
    custody::records(&node, account).await?;
    let chosen_wait = chain
        .holder(claim.holder)
        .and_then(|holder| holder.shares.as_ref())
        .map_or(0, |shares| shares.wait_seconds);
    let wait = Micros::try_from(chosen_wait)
        .unwrap_or(Micros::MAX)
        .saturating_mul(SECOND)
        .max(node.recovery_delay());
    let held = node
        .store
        .put_claim(&claim, node.now().saturating_add(wait))
        .await?;
    journal::record(&node, account).await;

    require(!held.is_cancelled, RefusalCode::Cancelled)?;
    // The wait that was served is that of the stored claim, which may be on the other set.
    require(
        held.claim.payload == request.claim.payload,
        RefusalCode::Conflict,
    )?;
    let mut state = ClaimState {
        ready_at: held.ready_at,
        ..ClaimState::default()
    };
    if held.ready_at <= node.now() {
        state.recovery = Some(recovery(&node, set).await?);
        state.boxed_part = Some(box_part(&part, account, claim.holder, &claim.keys)?);
    }
    Ok(state)
}
