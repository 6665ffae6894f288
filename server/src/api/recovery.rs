//! Handing out envelopes, and the server's half of OPAQUE.

use std::{net::IpAddr, sync::Arc};

use heirloom_protocol::{AccountId, Hash, HolderId, Micros, Name, SECOND, labels, limits, wire::*};
use opaque_ke::{
    CredentialFinalization, CredentialRequest, RegistrationRequest, ServerLogin,
    ServerLoginParameters, ServerRegistration,
};
use rand_core_06::OsRng;

use super::requests::release_of;
use crate::{
    failure::{Failure, Outcome, require},
    node::Node,
    server_key::Suite,
    store::{Budget, EscrowKey},
};

const EXCHANGE_LIFETIME: Micros = 300 * SECOND;
/// What an account with no passphrase claims, so that it answers like any other.
const USUAL_PROFILE: u32 = 1;

fn malformed<E>(_: E) -> Failure {
    RefusalCode::Malformed.into()
}

fn parameters() -> ServerLoginParameters<'static, 'static> {
    ServerLoginParameters {
        context: Some(labels::OPAQUE_CONTEXT.as_bytes()),
        ..Default::default()
    }
}

/// What selects the OPRF key. With the name in it, nobody can file a copy of a stolen record under
/// an account of their own and guess there.
fn credential_id(credential: Hash, name: &Name) -> Vec<u8> {
    [credential.as_ref(), name.as_str().as_bytes()].concat()
}

pub(super) async fn recovery(node: &Node, by: EscrowKey) -> Outcome<Recovery> {
    let Some(escrow) = node.store.escrow(by).await? else {
        return pending_recovery(node, by).await;
    };
    let Escrow {
        account, holder, ..
    } = escrow
        .reload()
        .map_err(|_| Failure::broken("an escrow is damaged"))?;
    // A lookup id proves nothing, since a removed device may have kept it. It leads only to what a
    // restore needs before its holder can sign in.
    let AccountState {
        links, boxes, more, ..
    } = node.store.account_state(account, holder, 0).await?;
    let state = AccountState {
        links,
        boxes,
        more,
        ..AccountState::default()
    };
    Ok(Recovery {
        escrow,
        state,
        completion: None,
    })
}

/// The envelope and box of a holder that a request adds are held back until the request's wait is
/// over.
async fn pending_recovery(node: &Node, by: EscrowKey) -> Outcome<Recovery> {
    let held = node
        .store
        .pending_method(by)
        .await?
        .ok_or(RefusalCode::WrongSecret)?;
    let release = release_of(node, &held)?;
    let escrow = held.escrow.ok_or(RefusalCode::WrongSecret)?;
    // Such a holder cannot sign in for more of the chain, so it gets as much as a reply holds.
    let wanted = [(escrow.reload::<Escrow>()?.account, 0)];
    let links = node
        .store
        .account_links(&wanted, &mut Budget::bytes(limits::PAGE_BYTES))
        .await?
        .pop();
    let state = AccountState {
        links: links.unwrap_or_default(),
        ..AccountState::default()
    };
    let completion = Completion {
        request: held.request,
        release,
        person_box: held.person_box,
    };
    Ok(Recovery {
        escrow,
        state,
        completion: Some(completion),
    })
}

pub(super) async fn find_escrow(node: Arc<Node>, request: FindEscrow) -> Outcome<Recovery> {
    recovery(&node, EscrowKey::Lookup(request.lookup)).await
}

pub(super) async fn register_passphrase(
    node: Arc<Node>,
    request: RegisterPassphrase,
) -> Outcome<PassphraseOffer> {
    // Always a fresh credential id, or this route would test guesses against an existing record
    // uncounted.
    let credential = Hash::random();
    let id = credential_id(
        credential,
        &Name::canonical(&request.name).ok_or(RefusalCode::Malformed)?,
    );
    let request = RegistrationRequest::deserialize(&request.opaque).map_err(malformed)?;
    let started = ServerRegistration::start(&node.key.opaque, request, &id).map_err(malformed)?;
    Ok(PassphraseOffer {
        opaque: started.message.serialize().to_vec().into(),
        credential,
    })
}

pub(super) async fn begin_passphrase(
    node: Arc<Node>,
    address: IpAddr,
    request: BeginPassphrase,
) -> Outcome<PassphraseChallenge> {
    let name = Name::canonical(&request.name).ok_or(RefusalCode::Malformed)?;
    let message = CredentialRequest::deserialize(&request.opaque).map_err(malformed)?;
    let source = node.key.source_of_tries(&name, address);
    let escrow = node
        .store
        .begin_try(&name, source)
        .await?
        .and_then(|escrow| escrow.reload::<Escrow>().ok());
    let Escrow {
        account,
        holder,
        passphrase,
        ..
    } = escrow.unwrap_or_default();
    let record = passphrase
        .as_ref()
        .and_then(|stored| ServerRegistration::deserialize(&stored.opaque_record).ok());
    let credential = credential_id(
        passphrase
            .as_ref()
            .map(|stored| stored.credential)
            .unwrap_or_default(),
        &name,
    );
    let started = ServerLogin::start(
        &mut OsRng,
        &node.key.opaque,
        record,
        message,
        &credential,
        parameters(),
    );
    let started = started.map_err(malformed)?;
    let state = [
        account.as_ref(),
        holder.as_ref(),
        source.as_ref(),
        &started.state.serialize(),
    ];
    Ok(PassphraseChallenge {
        opaque: started.message.serialize().to_vec().into(),
        profile: passphrase.map_or(USUAL_PROFILE, |stored| stored.profile),
        state: node
            .key
            .seal_ticket(
                labels::SEAL_PASSPHRASE_STATE,
                node.now() + EXCHANGE_LIFETIME,
                &state,
            )
            .into(),
    })
}

pub(super) async fn finish_passphrase(
    node: Arc<Node>,
    request: FinishPassphrase,
) -> Outcome<Recovery> {
    let ticket = node
        .key
        .open_ticket(labels::SEAL_PASSPHRASE_STATE, &request.state, node.now());
    let ticket = ticket.ok_or(RefusalCode::Conflict)?;
    let (account, rest) = ticket
        .contents
        .split_first_chunk()
        .ok_or(RefusalCode::Malformed)?;
    let (holder, rest) = rest.split_first_chunk().ok_or(RefusalCode::Malformed)?;
    let (source, state) = rest.split_first_chunk().ok_or(RefusalCode::Malformed)?;
    let proof = CredentialFinalization::deserialize(&request.opaque).map_err(malformed)?;
    let login = ServerLogin::<Suite>::deserialize(state).map_err(malformed)?;
    login
        .finish(proof, parameters())
        .map_err(|_| RefusalCode::WrongSecret)?;
    // Once only, or replaying one success would reset the count for ever.
    require(
        node.store
            .use_ticket(&ticket.nonce, ticket.expires_at)
            .await?,
        RefusalCode::Conflict,
    )?;
    let account = AccountId::from_bytes(*account);
    node.store
        .finish_try(account, Hash::from_bytes(*source))
        .await?;
    recovery(
        &node,
        EscrowKey::Holder(account, HolderId::from_bytes(*holder)),
    )
    .await
}
