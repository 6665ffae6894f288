//! Extending a conversation's chain, with the boxes that commit beside the link.

use std::{collections::BTreeMap, sync::Arc};

use heirloom_protocol::{
    ConversationId,
    conversation::{self, Accounts, ConversationChain},
    limits,
    wire::*,
};

use super::chains::account_chains;
use crate::{
    failure::{Failure, Outcome, require},
    node::Node,
    store::{Caller, ConversationExtension},
};

/// The stored chain, and the sequence of the conversation's newest row.
async fn stored_chain(node: &Node, id: ConversationId) -> Outcome<(ConversationChain, u64)> {
    let (links, last_seq) = node.store.whole_chain(id).await?;
    let mut chain = ConversationChain::new(id);
    links.iter().try_for_each(|row| chain.reload(&row.record, row.seq)).map_err(Failure::broken)?;
    Ok((chain, last_seq))
}

pub(super) async fn stage(node: Arc<Node>, caller: Caller, request: StageBoxes) -> Outcome<Done> {
    require(request.boxes.len() <= limits::BOXES_PER_PART, RefusalCode::TooLarge)?;
    let boxes = request.boxes.into_iter().map(|signed| Ok((signed.unverified::<EpochBox>()?.recipient, signed)));
    node.store.stage_boxes(caller, request.epoch, &boxes.collect::<Outcome<Vec<_>>>()?).await.map(|()| Done {})
}

pub(super) async fn extend(node: Arc<Node>, caller: Caller, request: ExtendConversation) -> Outcome<Row> {
    let ExtendConversation { link: signed, mut boxes } = request;
    let link = signed.unverified::<ConversationLink>()?;
    require((link.account, link.device) == (caller.account, caller.holder), RefusalCode::NotAllowed)?;
    require(link.set.len().max(link.deleted.len()) <= limits::MEMBERS, RefusalCode::TooLarge)?;
    let (chain, last_seq) = stored_chain(&node, conversation::conversation_of(&signed, &link)).await?;
    require(link.position == 0 || chain.seat(caller.account).is_some(), RefusalCode::NotAMember)?;
    let named = conversation::accounts_needed(&link).map(|(account, _)| account);
    let involved: Vec<_> = named.chain(chain.members().map(|(account, _)| account)).collect();
    let accounts = account_chains(&node, involved).await?;
    if link.set.len() + chain.members().count() > boxes.len() {
        boxes.extend(node.store.staged_boxes(caller, conversation::link_hash(&signed)).await?);
    }
    let check = move || check(chain, last_seq + 1, signed, &link, boxes, &accounts);
    let extension = tokio::task::spawn_blocking(check).await??;
    node.store.extend_conversation(caller, &extension).await
}

fn check(
    mut chain: ConversationChain,
    seq: u64,
    signed: Signed,
    link: &ConversationLink,
    boxes: Vec<Signed>,
    accounts: &Accounts,
) -> Outcome<ConversationExtension> {
    let epoch = chain.extend(&signed, seq, accounts)?.id;
    let mut boxed = BTreeMap::new();
    for signed in boxes {
        let sealed = chain.check_box(&signed, accounts)?;
        let is_the_links = (sealed.epoch, sealed.signer_account, sealed.signer) == (epoch, link.account, link.device);
        require(is_the_links && boxed.insert(sealed.recipient, signed).is_none(), RefusalCode::InvalidRecord)?;
    }
    let has_key = link.commitment.is_some();
    // Too few is a conflict: another process of the same device may have staged its own link over this one's.
    require(!has_key || boxed.len() == chain.members().count(), RefusalCode::Conflict)?;
    let pin = |member: &Member| {
        Some((member.account, accounts.get(&member.account)?.generation_at(member.head.position).position))
    };
    Ok(ConversationExtension {
        conversation: chain.id(),
        is_direct: chain.is_direct(),
        epoch,
        position: link.position,
        has_key,
        link: signed,
        pins: link.set.iter().filter_map(pin).collect(),
        leaving: link.remove.iter().copied().chain(link.deleted.iter().map(|gone| gone.account)).collect(),
        boxes: boxed.into_iter().collect(),
    })
}

/// Takes a good box for a member who said, in a link, that theirs did not open.
pub(super) async fn supply(node: Arc<Node>, caller: Caller, request: SupplyBox) -> Outcome<Done> {
    let sealed = request.supplied.unverified::<EpochBox>()?;
    require((sealed.signer_account, sealed.signer) == (caller.account, caller.holder), RefusalCode::NotAllowed)?;
    let (chain, _) = stored_chain(&node, sealed.conversation).await?;
    require(chain.seat(caller.account).is_some(), RefusalCode::NotAMember)?;
    chain.check_box(&request.supplied, &account_chains(&node, [caller.account, sealed.recipient]).await?)?;
    let asked = chain.epochs().iter().any(|it| it.account == sealed.recipient && it.wanted.contains(&sealed.epoch));
    let position = chain.epoch(sealed.epoch).filter(|_| asked).ok_or(RefusalCode::NotAllowed)?.position;
    node.store.supply_box(caller, &sealed, position, &request.supplied).await.map(|()| Done {})
}
