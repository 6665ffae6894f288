//! How far one account may grow a chain. The server and other people's devices hold a chain whole to check it.

use heirloom_protocol::{
    AccountId, ConversationId,
    account::AccountChain,
    limits,
    wire::{ConversationLink, RefusalCode, Signed},
};

use crate::{
    failure::{Outcome, require},
    node::Node,
    store::Budget,
};

/// `chain` ends with `link`, which is not stored yet. Devices get only a part of the room, afresh after each link
/// that a recovery method signs, so that a thief cannot use up what the owner needs to take the account back.
pub(super) async fn check_account(node: &Node, chain: &AccountChain, link: &Signed) -> Outcome<()> {
    let stored = node.store.account_links(&[(chain.id(), 0)], &mut Budget::bytes(usize::MAX)).await?;
    let links = stored.iter().flat_map(|stored| &stored.links).chain([link]);
    let (mut in_all, mut by_devices) = (0, 0);
    for (signed, facts) in links.zip(chain.links()) {
        in_all += signed.payload.len();
        by_devices = if chain.device(facts.signer).is_ok() { by_devices + signed.payload.len() } else { 0 };
    }
    require(in_all <= limits::ACCOUNT_CHAIN_BYTES && by_devices <= limits::LINK_BYTES_PER_SIGNER, RefusalCode::TooLarge)
}

/// Each member has room of their own, so nobody can use up another's.
pub(super) async fn check_conversation(
    node: &Node,
    id: ConversationId,
    signer: AccountId,
    link: &Signed,
) -> Outcome<()> {
    let (stored, _) = node.store.whole_chain(id).await?;
    let links = stored.iter().map(|row| &row.record).chain([link]);
    let theirs = links.filter(|signed| signed.unverified::<ConversationLink>().is_ok_and(|it| it.account == signer));
    require(
        theirs.map(|signed| signed.payload.len()).sum::<usize>() <= limits::LINK_BYTES_PER_SIGNER,
        RefusalCode::TooLarge,
    )
}
