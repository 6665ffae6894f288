//! Making a set of shares, finding one, and a guardian's answer. Using shares is left to `claims`.

use std::sync::Arc;

use bytes::Bytes;
use heirloom_protocol::{
    AccountId, HolderId, Name, account::holder_id, crypto::Secret, labels, limits, wire::*,
};
use hpke::{
    Deserializable, Kem, OpModeS, Serializable, aead::ChaCha20Poly1305, kdf::HkdfSha256, kem::XWing,
};

use super::chains::account_chain;
use super::chains::callers_chain;
use crate::{
    failure::{Outcome, require},
    node::Node,
    store::{Budget, Caller},
};

/// The server chooses the part, and stores nothing until the set's escrow brings it back sealed.
pub(super) async fn make_part(
    node: Arc<Node>,
    caller: Caller,
    request: MakeServerPart,
) -> Outcome<ServerPart> {
    let set = holder_id(&request.keys);
    let part = Secret::random();
    Ok(ServerPart {
        boxed: box_part(&part, caller.account, set, &request.keys)?,
        sealed: node.key.seal_part(caller.account, set, &part).into(),
    })
}

/// The server's only call to HPKE. With it a part is safe from whatever ends TLS for the server.
pub(super) fn box_part(
    part: &Secret,
    account: AccountId,
    set: HolderId,
    recipient: &HolderKeys,
) -> Outcome<Bytes> {
    let info = labels::BOX_SERVER_PART.with(&[account.as_ref(), set.as_ref()]);
    let seal = hpke::single_shot_seal::<ChaCha20Poly1305, HkdfSha256, XWing>;
    let (encapsulation, ciphertext) = <XWing as Kem>::PublicKey::from_bytes(&recipient.kem_key)
        .and_then(|public| seal(&OpModeS::Base, &public, &info, part.expose_secret(), &[]))
        .map_err(|_| RefusalCode::Malformed)?;
    Ok([&encapsulation.to_bytes()[..], &ciphertext].concat().into())
}

pub(super) async fn put_receipt(
    node: Arc<Node>,
    caller: Caller,
    request: PutShareReceipt,
) -> Outcome<Done> {
    let guardian = callers_chain(&node, caller).await?;
    let receipt = guardian.check_receipt(&request.receipt)?;
    require(receipt.device == caller.holder, RefusalCode::NotAllowed)?;
    node.store.put_receipt(&receipt).await.map(|()| Done {})
}

/// Shows the account's chain to someone who has one of its shares. An unknown name gets the same
/// answer as an unknown share.
pub(super) async fn find(node: Arc<Node>, request: FindShareSet) -> Outcome<FoundShareSet> {
    let name = Name::canonical(&request.name).ok_or(RefusalCode::Malformed)?;
    let account = node.store.find_names(&[name]).await?.pop();
    let account = account.ok_or(RefusalCode::WrongSecret)?;
    let chain = account_chain(&node, account).await?;
    let set = chain
        .as_ref()
        .and_then(|chain| chain.set_with_share(request.lookup))
        .ok_or(RefusalCode::WrongSecret)?;
    let links = node
        .store
        .account_links(&[(account, 0)], &mut Budget::bytes(limits::PAGE_BYTES))
        .await?
        .pop();
    Ok(FoundShareSet {
        links: links.unwrap_or_default(),
        absent: node.store.absent_guardians(account, set.id).await?,
    })
}
