//! Gives the members of a lost epoch their boxes again. A device has only its own account's box, so
//! it boxes the key afresh to each.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use heirloom_protocol::{
    ConversationId, Hash,
    account::AccountChain,
    conversation::ConversationChain,
    limits,
    wire::{EpochBox, Signed, SupplyBoxes},
};

use crate::{
    error::Result,
    flows::{
        context::{Context, tolerate},
        fetch::chain_updates,
        healing::offers,
    },
    ledger::{
        plans::box_plan::{self, LostMembers},
        trust::{chains, conversation_chains, keyring},
    },
    store::{self, chores::ChoreKind},
};

/// The lost epochs of which the server has a box for this account. Whoever boxed that has served
/// the others too.
pub(super) async fn boxed_epochs(cx: Context<'_>, id: ConversationId) -> Result<HashSet<Hash>> {
    let Some(chain) = cx.db.read(move |tx| chains::conversation(tx, id)).await? else {
        return Ok(HashSet::new());
    };
    let Some(first) = chain.epochs().iter().find(|epoch| epoch.lost.is_some()) else {
        return Ok(HashSet::new());
    };
    let got = chain_updates::links_after(cx, id, first.position + 1).await?;
    let boxes = got
        .conversations
        .iter()
        .flat_map(|links| &links.boxes)
        .flat_map(Signed::unverified::<EpochBox>);
    Ok(boxes.map(|sealed| sealed.epoch).collect())
}

/// A rollback can leave a link on the server, and take the boxes that were supplied for it
/// afterwards. Those are the boxes of a resume link, and of shared history.
pub(super) async fn supply_again(cx: Context<'_>) -> Result<()> {
    for id in cx.db.read(store::conversations::all).await? {
        let Some(chain) = cx.db.read(move |tx| chains::conversation(tx, id)).await? else {
            continue;
        };
        let boxed = boxed_epochs(cx, id).await?;
        for link in chain.epochs() {
            if conversation_chains::gives_or_gets_history(link, cx.me.account) {
                let position = link.position;
                cx.db
                    .write(move |tx| store::chores::add(tx, id, ChoreKind::ShareHistory, position))
                    .await?;
            }
            let Some(epoch) = link.lost.as_ref().map(|lost| lost.id) else {
                continue;
            };
            if !boxed.contains(&epoch)
                && cx
                    .db
                    .read(move |tx| keyring::epoch_key(tx, epoch))
                    .await?
                    .is_some()
            {
                tolerate(supply(cx, &chain, epoch, false).await)?;
            }
        }
    }
    Ok(())
}

/// Boxes a lost epoch's key to its members, unless it `is_boxed` already.
///
/// A member whose own account has yet to heal may have left the chat by the time that it has, and
/// could then not ask. So the device notes that it owes them their box.
pub(super) async fn supply(
    cx: Context<'_>,
    chain: &ConversationChain,
    epoch: Hash,
    is_boxed: bool,
) -> Result<()> {
    let members = BTreeSet::from_iter(chain.lost_members(epoch).into_iter().flatten());
    let Some(link) = chain
        .known_epoch(epoch)
        .filter(|_| members.contains(&cx.me.account))
    else {
        return Ok(());
    };
    if !is_boxed {
        chain_updates::accounts(cx, members.clone()).await?;
    }
    let id = chain.id();
    let position = link.position;
    let ready = cx
        .db
        .write(move |tx| {
            let LostMembers { ready, waiting } = box_plan::sort_lost_members(tx, members)?;
            for member in waiting {
                store::keys::add_owed_box(tx, epoch, member)?;
                store::chores::add(tx, id, ChoreKind::SupplyLost, position)?;
            }
            Ok(ready)
        })
        .await?;
    if is_boxed {
        return Ok(());
    }
    upload_boxes(cx, id, epoch, ready).await
}

/// Serves those who had to wait for the resume link at `position`. Returns whether none is left.
pub(crate) async fn supply_those_who_waited(
    cx: Context<'_>,
    id: ConversationId,
    position: u32,
) -> Result<bool> {
    let chain = cx
        .db
        .read(move |tx| chains::known_conversation(tx, id))
        .await?;
    let Some(epoch) = chain
        .epochs()
        .get(position as usize)
        .map(|link| link.keyed().id)
    else {
        return Ok(true);
    };
    let owed = BTreeSet::from_iter(
        cx.db
            .read(move |tx| store::keys::owed_boxes(tx, epoch))
            .await?,
    );
    chain_updates::accounts(cx, owed.clone()).await?;
    let members = owed.clone();
    let LostMembers { ready, waiting } = cx
        .db
        .read(|tx| box_plan::sort_lost_members(tx, members))
        .await?;
    upload_boxes(cx, id, epoch, ready).await?;
    cx.db
        .write(move |tx| {
            for member in owed.difference(&waiting) {
                store::keys::remove_owed_box(tx, epoch, *member)?;
            }
            Ok(waiting.is_empty())
        })
        .await
}

async fn upload_boxes(
    cx: Context<'_>,
    id: ConversationId,
    epoch: Hash,
    members: Vec<Arc<AccountChain>>,
) -> Result<()> {
    let boxes = cx
        .db
        .read(move |tx| box_plan::to_members(tx, id, epoch, &members))
        .await?;
    for part in boxes.chunks(limits::BOXES_PER_PART) {
        offers::offer(
            cx,
            &SupplyBoxes {
                boxes: part.to_vec(),
            },
        )
        .await?;
    }
    Ok(())
}
