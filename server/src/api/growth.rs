//! How far one account may grow a chain. The server and other people's devices hold a chain whole
//! to check it.

use heirloom_protocol::{
    ConversationId,
    account::{AccountChain, Holder},
    limits,
    wire::{ConversationLink, RefusalCode, Signed},
};

use crate::{
    failure::{Outcome, require},
    node::Node,
    store::Budget,
};

/// `chain` ends with `link`, which is not stored yet. Devices get only a part of the room, afresh
/// after each link that a recovery method signs, so that a thief cannot use up what the owner needs
/// to take the account back.
pub(super) async fn check_account(node: &Node, chain: &AccountChain, link: &Signed) -> Outcome<()> {
    let stored = node
        .store
        .account_links(&[(chain.id(), 0)], &mut Budget::bytes(usize::MAX))
        .await?;
    let links = stored.iter().flat_map(|stored| &stored.links).chain([link]);
    let (mut in_all, mut by_devices) = (0, 0);
    for (signed, facts) in links.zip(chain.links()) {
        in_all += signed.payload.len();
        by_devices = if !chain.is_method(facts.signer) {
            by_devices + signed.payload.len()
        } else {
            0
        };
    }
    // Shutting a thief out must stay possible, and cannot be done often: there are few holders to
    // remove.
    let position = chain.length() - 1;
    let changed = || {
        chain
            .holders()
            .filter(|it| it.added == position || it.removed == Some(position))
    };
    let is_defence =
        changed().next().is_some() && !changed().any(|it| it.is_device() && it.is_active());
    let has_room = is_defence || by_devices <= limits::LINK_BYTES_PER_SIGNER;
    require(
        has_room && in_all <= limits::ACCOUNT_CHAIN_BYTES,
        RefusalCode::TooLarge,
    )
}

/// Each member has room of their own, so nobody can use up another's. What a thief used comes back
/// once it is removed and a recovery method has signed a link. There is always room to leave.
pub(super) async fn check_conversation(
    node: &Node,
    id: ConversationId,
    signer: &AccountChain,
    (signed, link): (&Signed, &ConversationLink),
) -> Outcome<()> {
    if link.remove == [signer.id()] && signed.payload.len() <= limits::BOX_BYTES {
        return Ok(());
    }
    let recovered_at = signer
        .links()
        .iter()
        .rposition(|it| signer.is_method(it.signer));
    let is_shut_out = |device: &Holder| {
        device
            .removed
            .is_some_and(|removed| Some(removed as usize) <= recovered_at)
    };
    let ((stored, _), mut in_all, mut counted) = (node.store.whole_chain(id).await?, 0, 0);
    for signed in stored.iter().map(|row| &row.record).chain([signed]) {
        let Some(link) = signed
            .unverified::<ConversationLink>()
            .ok()
            .filter(|it| it.account == signer.id())
        else {
            continue;
        };
        in_all += signed.payload.len();
        counted += if signer.holder(link.device).is_some_and(is_shut_out) {
            0
        } else {
            signed.payload.len()
        };
    }
    require(
        counted <= limits::LINK_BYTES_PER_SIGNER && in_all <= limits::LINK_BYTES_PER_MEMBER,
        RefusalCode::TooLarge,
    )
}
