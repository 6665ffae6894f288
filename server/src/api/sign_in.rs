//! Signing in with a signed challenge, and knowing a caller by its token.

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use heirloom_protocol::{
    AccountId, HolderId, Micros, SECOND, VERSION,
    account::AccountChain,
    labels, limits,
    wire::{GetInfo, Info, RefusalCode, SignIn, SignInProof, Signed, Token},
};

use super::chains::account_chain;
use crate::{
    Registration, custody,
    failure::{Outcome, require},
    node::Node,
    server_key::Ticket,
    store::{Caller, Standing, check_standing},
};

const CHALLENGE_LIFETIME: Micros = 300 * SECOND;
const TOKEN_LIFETIME: Micros = 3600 * SECOND;

/// Who may call a route.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Who {
    /// A reader too, on the few routes that `Caller::check_may_ask` lets it use.
    Device,
    /// A recovery method too.
    AnyHolder,
    /// A code or a passphrase, and no device.
    RecoveryHolder,
}

pub(super) async fn info(node: Arc<Node>, _: GetInfo) -> Outcome<Info> {
    Ok(Info {
        version: VERSION,
        server: node.id,
        challenge: node
            .key
            .seal_ticket(labels::SEAL_CHALLENGE, node.now() + CHALLENGE_LIFETIME, &[])
            .into(),
        limits: limits::published(),
        needs_invite: node.config.registration == Registration::Invite,
        push_key: node.key.push.public_key.clone(),
        started_at: node.started_at,
        format: Some(heirloom_protocol::FORMAT),
        recovery_delay_seconds: node.config.recovery_delay.as_secs(),
    })
}

/// Checks that a holder, past or present, has signed a fresh challenge. Returns its account's
/// chain, it, and the challenge.
pub(super) async fn check_proof(
    node: &Node,
    proof: &Signed,
) -> Outcome<(AccountChain, HolderId, Ticket)> {
    let SignInProof {
        server,
        account,
        holder,
        challenge,
    } = proof.unverified()?;
    require(server == node.id, RefusalCode::NotSignedIn)?;
    // A challenge that is old or used says nothing about the holder, who only needs another.
    let challenge = node
        .key
        .open_ticket(labels::SEAL_CHALLENGE, &challenge, node.now())
        .ok_or(RefusalCode::Conflict)?;
    let chain = account_chain(node, account)
        .await?
        .ok_or(RefusalCode::NotSignedIn)?;
    let signer = chain.holder(holder).ok_or(RefusalCode::NotSignedIn)?;
    proof
        .verify::<SignInProof>(&signer.signing_key)
        .map_err(|_| RefusalCode::NotSignedIn)?;
    Ok((chain, holder, challenge))
}

pub(super) async fn sign_in(node: Arc<Node>, request: SignIn) -> Outcome<Token> {
    let (chain, holder, challenge) = check_proof(&node, &request.proof).await?;
    let account = chain.id();
    admit(&node, account, holder, Who::AnyHolder).await?;
    if chain.holder(holder).is_some_and(|it| it.kind.has_shares()) {
        // An heir who was let in before still has the seed, and has to wait again.
        let records = custody::records(&node, account).await?;
        let claimants = custody::ready_claimants(&records, node.now());
        require(
            claimants.values().any(|set| *set == holder),
            RefusalCode::NotAllowed,
        )?;
    }
    require(
        node.store
            .use_ticket(&challenge.nonce, challenge.expires_at)
            .await?,
        RefusalCode::Conflict,
    )?;
    let newest_start = node.store.identity().await?.started_at.max(node.started_at);
    let contents = [
        &newest_start.to_be_bytes(),
        account.as_ref(),
        holder.as_ref(),
    ];
    let token = node
        .key
        .seal_ticket(labels::SEAL_TOKEN, node.now() + TOKEN_LIFETIME, &contents);
    Ok(Token {
        token: hex::encode(token),
    })
}

/// Whose token it is. The holder may have been removed since.
pub(crate) fn bearer(node: &Node, headers: &HeaderMap) -> Outcome<(AccountId, HolderId)> {
    let token = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    holder_of(node, token.ok_or(RefusalCode::NotSignedIn)?)
}

/// Whom a token was issued to.
pub(crate) fn holder_of(node: &Node, token: &str) -> Outcome<(AccountId, HolderId)> {
    let named = || {
        let ticket =
            node.key
                .open_ticket(labels::SEAL_TOKEN, &hex::decode(token).ok()?, node.now())?;
        // The database may have been restored since. A device that has to sign in learns of that
        // before it acts.
        let is_since_start =
            |(start, _): &(&[u8; 8], _)| Micros::from_be_bytes(**start) >= node.started_at;
        let (_, bearer) = ticket.contents.split_first_chunk().filter(is_since_start)?;
        let (account, holder) = bearer.split_first_chunk()?;
        Some((
            AccountId::from_bytes(*account),
            HolderId::try_from(holder).ok()?,
        ))
    };
    Ok(named().ok_or(RefusalCode::NotSignedIn)?)
}

pub(crate) async fn admit(
    node: &Node,
    account: AccountId,
    holder: HolderId,
    who: Who,
) -> Outcome<Caller> {
    let standing = standing(node, account, holder).await?;
    let may_call = match who {
        Who::Device => standing.is_device,
        Who::AnyHolder => true,
        Who::RecoveryHolder => !standing.is_device,
    };
    require(may_call, RefusalCode::NotAllowed)?;
    // Recovery methods are exempt: a stolen device must not be able to use up the owner's requests.
    if standing.is_device {
        spend_request(node, standing.caller)?;
    }
    Ok(standing.caller)
}

/// Asks the store each time, so that a removal takes effect at once, whatever tokens are about.
pub(crate) async fn standing(
    node: &Node,
    account: AccountId,
    holder: HolderId,
) -> Outcome<Standing> {
    let standing = node
        .store
        .standing(account, holder)
        .await?
        .ok_or(RefusalCode::NotSignedIn)?;
    check_standing(
        standing.is_deleted,
        standing.is_active,
        standing.is_suspended,
    )
    .map(|()| standing)
}

/// An account's readers have an allowance of their own, so that they cannot use up the owner's.
pub(crate) fn spend_request(node: &Node, caller: Caller) -> Outcome<()> {
    if node.config.rate_limits {
        let spender = (caller.account, caller.only_fetches);
        node.per_account.spend(spender, node.now())
    } else {
        Ok(())
    }
}
