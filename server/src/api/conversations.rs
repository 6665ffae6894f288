//! Extending a conversation's chain, with the boxes that commit beside the link.

use std::{collections::BTreeMap, sync::Arc};

use heirloom_protocol::{
    ConversationId, Verified,
    conversation::{self, Accounts, ConversationChain, Epoch},
    limits,
    wire::*,
};

use super::{chains::account_chains, healing::acceptance};
use crate::{
    failure::{Failure, Outcome, require},
    node::Node,
    store::{Caller, ConversationExtension, SuppliedBox},
};

/// The stored chain, and the sequence of the conversation's newest row.
pub(super) async fn stored_chain(
    node: &Node,
    id: ConversationId,
) -> Outcome<(ConversationChain, u64)> {
    let (links, last_seq) = node.store.whole_chain(id).await?;
    let mut chain = ConversationChain::new(id);
    links
        .iter()
        .try_for_each(|row| chain.reload(&row.record, row.seq))
        .map_err(Failure::broken)?;
    Ok((chain, last_seq))
}

pub(super) async fn stage(node: Arc<Node>, caller: Caller, request: StageBoxes) -> Outcome<Done> {
    require(
        request.boxes.len() <= limits::BOXES_PER_PART,
        RefusalCode::TooLarge,
    )?;
    let boxes = request
        .boxes
        .into_iter()
        .map(|signed| Ok((signed.unverified::<EpochBox>()?.recipient, signed)));
    node.store
        .stage_boxes(caller, request.epoch, &boxes.collect::<Outcome<Vec<_>>>()?)
        .await
        .map(|()| Done {})
}

pub(super) async fn extend(
    node: Arc<Node>,
    caller: Caller,
    request: ExtendConversation,
) -> Outcome<Row> {
    let ExtendConversation {
        link: signed,
        mut boxes,
    } = request;
    let link = signed.unverified::<ConversationLink>()?;
    require(
        (link.account, link.device) == (caller.account, caller.holder),
        RefusalCode::NotAllowed,
    )?;
    require(link.resumes.is_none(), RefusalCode::NotAllowed)?;
    require(
        link.set.len().max(link.deleted.len()) <= limits::MEMBERS,
        RefusalCode::TooLarge,
    )?;
    let (chain, last_seq) =
        stored_chain(&node, conversation::conversation_of(&signed, &link)).await?;
    require(
        link.position == 0 || chain.seat(caller.account).is_some(),
        RefusalCode::NotAMember,
    )?;
    let named = conversation::accounts_needed(&link).map(|(account, _)| account);
    let involved: Vec<_> = named
        .chain(chain.members().map(|(account, _)| account))
        .collect();
    let accounts = account_chains(&node, involved).await?;
    let signer = accounts
        .get(&caller.account)
        .ok_or(RefusalCode::NotSignedIn)?;
    super::growth::check_conversation(&node, chain.id(), signer, (&signed, &link)).await?;
    if link.set.len() + chain.members().count() > boxes.len() {
        boxes.extend(
            node.store
                .staged_boxes(caller, conversation::link_hash(&signed))
                .await?,
        );
    }
    let signed = signed.endorsed(acceptance(&node, conversation::link_hash(&signed)));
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
        let is_the_links = (sealed.epoch, sealed.signer_account, sealed.signer)
            == (epoch, link.account, link.device);
        require(
            is_the_links && boxed.insert(sealed.recipient, sealed).is_none(),
            RefusalCode::InvalidRecord,
        )?;
    }
    let has_key = link.commitment.is_some();
    // Too few is a conflict: another process of the same device may have staged its own link over
    // this one's.
    require(
        !has_key || boxed.len() == chain.members().count(),
        RefusalCode::Conflict,
    )?;
    Ok(extension(
        &chain,
        (signed, link),
        boxed.into_values().collect(),
        accounts,
    ))
}

/// `chain` has the link already.
pub(super) fn extension(
    chain: &ConversationChain,
    (signed, link): (Signed, &ConversationLink),
    boxes: Vec<Verified<EpochBox>>,
    accounts: &Accounts,
) -> ConversationExtension {
    let pin = |member: &Member| {
        Some((
            member.account,
            accounts
                .get(&member.account)?
                .generation_at(member.head.position)
                .position,
        ))
    };
    let shared_with = chain.current().into_iter().flat_map(Epoch::shared_with);
    ConversationExtension {
        conversation: chain.id(),
        is_direct: chain.is_direct(),
        epoch: conversation::link_hash(&signed),
        position: link.position,
        has_key: link.commitment.is_some(),
        is_resumed: link.resumes.is_some(),
        link: signed,
        pins: link.set.iter().filter_map(pin).collect(),
        leaving: link
            .remove
            .iter()
            .copied()
            .chain(link.deleted.iter().map(|gone| gone.account))
            .collect(),
        boxes,
        widened: shared_with
            .map(|account| (account, chain.readable(account)))
            .collect(),
    }
}

/// Takes good boxes for a member who said, in a link, that theirs did not open, for the members of
/// a lost epoch, or for someone with whom the caller has shared history.
pub(super) async fn supply(node: Arc<Node>, caller: Caller, request: SupplyBoxes) -> Outcome<Done> {
    require(
        request.boxes.len() <= limits::BOXES_PER_PART,
        RefusalCode::TooLarge,
    )?;
    let claimed = request
        .boxes
        .iter()
        .map(Signed::unverified::<EpochBox>)
        .collect::<Result<Vec<_>, _>>()?;
    let (chain, _) = stored_chain(
        &node,
        claimed.first().ok_or(RefusalCode::Malformed)?.conversation,
    )
    .await?;
    require(
        !chain.spans(caller.account).is_empty(),
        RefusalCode::NotAMember,
    )?;
    let accounts = account_chains(
        &node,
        claimed
            .iter()
            .map(|it| it.recipient)
            .chain([caller.account]),
    )
    .await?;
    let mut supplied = Vec::new();
    for (sealed, signed) in claimed.iter().zip(&request.boxes) {
        require(
            (sealed.signer_account, sealed.signer) == (caller.account, caller.holder),
            RefusalCode::NotAllowed,
        )?;
        let is_lost = chain.lost_members(sealed.epoch).is_some();
        // The server may have lost that whole account too.
        let Some(recipient) = accounts.get(&sealed.recipient) else {
            continue;
        };
        require(
            is_lost || chain.seat(caller.account).is_some(),
            RefusalCode::NotAMember,
        )?;
        let sealed = chain.check_box(signed, &accounts)?;
        let has_asked = || {
            let mut links = chain.epochs().iter();
            links.any(|it| it.account == sealed.recipient && it.wanted.contains(&sealed.epoch))
        };
        let is_owed = is_lost || chain.has_shared(caller.account, sealed.recipient) || has_asked();
        let epoch = chain
            .known_epoch(sealed.epoch)
            .filter(|_| is_owed)
            .ok_or(RefusalCode::NotAllowed)?;
        let generation = recipient
            .generation(sealed.generation)
            .ok_or(RefusalCode::InvalidRecord)?;
        supplied.push(SuppliedBox {
            sealed,
            epoch_position: epoch.position,
            generation_position: generation.position,
        });
    }
    node.store.supply_boxes(caller, &supplied).await?;
    Ok(Done {})
}
