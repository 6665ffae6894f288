//! Handing out envelopes, the server's half of OPAQUE, and the wait before a device may change recovery alone.

use std::sync::Arc;

use heirloom_protocol::{AccountId, Hash, HolderId, Micros, Name, Record, SECOND, labels, wire::*};
use opaque_ke::{
    CredentialFinalization, CredentialRequest, RegistrationRequest, ServerLogin, ServerLoginParameters,
    ServerRegistration,
};
use rand_core_06::OsRng;

use super::chains::account_chain;
use crate::{
    failure::{Failure, Outcome, require},
    node::Node,
    server_key::Suite,
    store::{Caller, EscrowKey},
};

const EXCHANGE_LIFETIME: Micros = 300 * SECOND;
/// What an account with no passphrase claims, so that it answers like any other.
const USUAL_PROFILE: u32 = 1;

fn malformed<E>(_: E) -> Failure {
    RefusalCode::Malformed.into()
}

fn parameters() -> ServerLoginParameters<'static, 'static> {
    ServerLoginParameters { context: Some(labels::OPAQUE_CONTEXT.as_bytes()), ..Default::default() }
}

/// What selects the OPRF key. With the name in it, nobody can file a copy of a stolen record under an account of
/// their own and guess there.
fn credential_id(credential: Hash, name: &Name) -> Vec<u8> {
    [credential.as_ref(), name.as_str().as_bytes()].concat()
}

async fn recovery(node: &Node, by: EscrowKey) -> Outcome<Recovery> {
    let escrow = node.store.escrow(by).await?.ok_or(RefusalCode::WrongSecret)?;
    let Escrow { account, holder, .. } = escrow.unverified().map_err(|_| Failure::broken("an escrow is damaged"))?;
    // A lookup id proves nothing, and must not lead to the passphrase's record.
    let state = AccountState { escrows: Vec::new(), ..node.store.account_state(account, holder, 0).await? };
    Ok(Recovery { escrow, state })
}

pub(super) async fn find_escrow(node: Arc<Node>, request: FindEscrow) -> Outcome<Recovery> {
    recovery(&node, EscrowKey::Lookup(request.lookup)).await
}

pub(super) async fn register_passphrase(node: Arc<Node>, request: RegisterPassphrase) -> Outcome<PassphraseOffer> {
    // Always a fresh credential id, or this route would test guesses against an existing record uncounted.
    let credential = Hash::random();
    let id = credential_id(credential, &Name::canonical(&request.name).ok_or(RefusalCode::Malformed)?);
    let request = RegistrationRequest::deserialize(&request.opaque).map_err(malformed)?;
    let started = ServerRegistration::start(&node.key.opaque, request, &id).map_err(malformed)?;
    Ok(PassphraseOffer { opaque: started.message.serialize().to_vec().into(), credential })
}

pub(super) async fn begin_passphrase(node: Arc<Node>, request: BeginPassphrase) -> Outcome<PassphraseChallenge> {
    let name = Name::canonical(&request.name).ok_or(RefusalCode::Malformed)?;
    let message = CredentialRequest::deserialize(&request.opaque).map_err(malformed)?;
    let escrow = node.store.begin_try(&name).await?.and_then(|escrow| escrow.unverified::<Escrow>().ok());
    let Escrow { account, holder, passphrase, .. } = escrow.unwrap_or_default();
    let record = passphrase.as_ref().and_then(|stored| ServerRegistration::deserialize(&stored.opaque_record).ok());
    let credential = credential_id(passphrase.as_ref().map(|stored| stored.credential).unwrap_or_default(), &name);
    let started = ServerLogin::start(&mut OsRng, &node.key.opaque, record, message, &credential, parameters());
    let started = started.map_err(malformed)?;
    let state = [account.as_ref(), holder.as_ref(), &started.state.serialize()];
    Ok(PassphraseChallenge {
        opaque: started.message.serialize().to_vec().into(),
        profile: passphrase.map_or(USUAL_PROFILE, |stored| stored.profile),
        state: node.key.seal_ticket(labels::SEAL_PASSPHRASE_STATE, node.now() + EXCHANGE_LIFETIME, &state).into(),
    })
}

pub(super) async fn finish_passphrase(node: Arc<Node>, request: FinishPassphrase) -> Outcome<Recovery> {
    let ticket = node.key.open_ticket(labels::SEAL_PASSPHRASE_STATE, &request.state, node.now());
    let ticket = ticket.ok_or(RefusalCode::Conflict)?;
    let (account, rest) = ticket.contents.split_first_chunk().ok_or(RefusalCode::Malformed)?;
    let (holder, state) = rest.split_first_chunk().ok_or(RefusalCode::Malformed)?;
    let proof = CredentialFinalization::deserialize(&request.opaque).map_err(malformed)?;
    let login = ServerLogin::<Suite>::deserialize(state).map_err(malformed)?;
    login.finish(proof, parameters()).map_err(|_| RefusalCode::WrongSecret)?;
    // Once only, or replaying one success would reset the count for ever.
    require(node.store.use_ticket(&ticket.nonce, ticket.expires_at).await?, RefusalCode::Conflict)?;
    let account = AccountId::from_bytes(*account);
    node.store.finish_try(account).await?;
    recovery(&node, EscrowKey::Holder(account, HolderId::from_bytes(*holder))).await
}

pub(super) async fn open_request(node: Arc<Node>, caller: Caller, request: OpenRequest) -> Outcome<PendingRequest> {
    let chain = account_chain(&node, caller.account).await?.ok_or(RefusalCode::NotFound)?;
    require(chain.check_request(&request.request)?.change.device == caller.holder, RefusalCode::NotAllowed)?;
    let delay = Micros::try_from(node.config.recovery_delay.as_micros()).unwrap_or(Micros::MAX);
    let pending = PendingRequest { request: request.request, ready_at: node.now().saturating_add(delay) };
    node.store.open_request(caller, &pending).await?;
    Ok(pending)
}

pub(super) async fn cancel_requests(node: Arc<Node>, caller: Caller, _: CancelRequests) -> Outcome<Done> {
    node.store.cancel_requests(caller).await.map(|()| Done {})
}

pub(super) async fn release_request(node: Arc<Node>, caller: Caller, _: ReleaseRequest) -> Outcome<Signed> {
    let pending = node.store.request(caller.account, caller.holder).await?.ok_or(RefusalCode::NotFound)?;
    require(pending.ready_at <= node.now(), RefusalCode::NotReady)?;
    let change = pending.request.unverified::<RecoveryRequest>()?.change;
    Ok(Release { change, released_at: node.now() }.sign(&node.key.release))
}
