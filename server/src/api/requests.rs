//! The wait before a device may change recovery alone, and what the server holds back until it is
//! over.

use std::sync::Arc;

use heirloom_protocol::{Record, account::AccountChain, wire::*};

use super::chains::callers_chain;
use crate::{
    custody::{self, journal},
    failure::{Outcome, require},
    node::Node,
    store::{Caller, PendingMethod},
};

pub(super) async fn open(
    node: Arc<Node>,
    caller: Caller,
    opening: OpenRequest,
) -> Outcome<PendingRequest> {
    let chain = callers_chain(&node, caller).await?;
    let request = chain.check_request(&opening.request)?;
    require(
        request.change.device == caller.holder,
        RefusalCode::NotAllowed,
    )?;
    require(chain.can_grant(&request), RefusalCode::Conflict)?;
    // A format 1 device brings neither.
    let method = match opening.escrow.zip(opening.person_box) {
        Some((escrow, person_box)) => Some(check_method(&chain, &request, escrow, person_box)?),
        None => None,
    };
    let ready_at = node.now().saturating_add(node.recovery_delay());
    node.store
        .open_request(caller, &request, ready_at, method.as_ref())
        .await?;
    journal::record(&node, caller.account).await;
    Ok(PendingRequest {
        request: opening.request,
        ready_at,
        boxed: method.map(|method| method.generation),
    })
}

pub(super) async fn supply(
    node: Arc<Node>,
    caller: Caller,
    supply: SupplyRequest,
) -> Outcome<Done> {
    let chain = callers_chain(&node, caller).await?;
    let recipient = supply.person_box.unverified::<PersonBox>()?.recipient;
    for held in custody::records(&node, caller.account).await?.requests {
        let request = held.request.reload::<RecoveryRequest>()?;
        if request.change.add == [recipient] {
            let escrow = held.escrow.or(supply.escrow).ok_or(RefusalCode::NotFound)?;
            let method = check_method(&chain, &request, escrow, supply.person_box)?;
            node.store
                .supply_request(caller, &held.request, &method)
                .await?;
            journal::record(&node, caller.account).await;
            return Ok(Done {});
        }
    }
    Err(RefusalCode::NotFound.into())
}

fn check_method(
    chain: &AccountChain,
    request: &RecoveryRequest,
    escrow: Signed,
    person_box: Signed,
) -> Outcome<PendingMethod> {
    let escrow = request.check_escrow(&escrow)?;
    let person_box = chain.check_pending_box(&person_box)?;
    require(
        person_box.recipient == escrow.holder,
        RefusalCode::InvalidRecord,
    )?;
    Ok(PendingMethod::new(&escrow, &person_box))
}

pub(super) async fn cancel(
    node: Arc<Node>,
    caller: Caller,
    request: CancelRequests,
) -> Outcome<Done> {
    node.store.cancel_requests(caller, request.device).await?;
    journal::record(&node, caller.account).await;
    Ok(Done {})
}

pub(super) async fn release(node: Arc<Node>, caller: Caller, _: ReleaseRequest) -> Outcome<Signed> {
    for held in custody::records(&node, caller.account).await?.requests {
        if held.request.reload::<RecoveryRequest>()?.change.device == caller.holder {
            return release_of(&node, &held);
        }
    }
    Err(RefusalCode::NotFound.into())
}

/// The server's word that the wait is over.
pub(super) fn release_of(node: &Node, held: &HeldRequest) -> Outcome<Signed> {
    if node.now() < held.ready_at {
        return Err(crate::failure::Failure::not_before(held.ready_at));
    }
    let change = held.request.reload::<RecoveryRequest>()?.change;
    Ok(Release {
        change,
        released_at: node.now(),
    }
    .sign(&node.key.release))
}
