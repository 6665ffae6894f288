//! Boxes a planned link's key to its members and gets the link accepted, planning it again whenever
//! another member was faster.

use heirloom_protocol::{
    ConversationId,
    conversation::{conversation_of, link_hash},
    limits,
    wire::{
        Chains, ConversationLink, ConversationLinks, EpochBox, ExtendConversation, RefusalCode,
        Signed, StageBoxes,
    },
};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{
        context::Context,
        fetch::chain_updates,
        ingest::{arrival, backfill, log},
        publish::account_links,
    },
    ledger::{
        intake::delivery::Delivery,
        plans::conversation_plan::{self, ChatEdit, ConversationPlan},
        trust::chains,
    },
    platform::tasks::{blocking, in_parallel},
    remote::retry,
};

/// Returns the conversation's id, which for a new group is known only then.
pub(crate) async fn extend(
    cx: Context<'_>,
    id: ConversationId,
    edit: &ChatEdit,
) -> Result<ConversationId> {
    account_links::renew_generation(cx).await?;
    // A founder has just looked its members up.
    if !edit.is_founding() {
        chain_updates::members(cx, id).await?;
    }
    plan_and_post(cx, id, edit).await
}

/// Re-keys one of many conversations, if that is due.
///
/// The account's own state has an entry for each of its chats, so it is not fetched again for each.
/// If it has changed since the device caught up, the server refuses the link, and it is fetched then.
pub(crate) async fn rekey_in_turn(cx: Context<'_>, id: ConversationId) -> Result<()> {
    account_links::renew_generation(cx).await?;
    chain_updates::other_members(cx, id).await?;
    let edit = ChatEdit::Rekey { refused: None };
    plan_and_post(cx, id, &edit).await.map(drop)
}

async fn plan_and_post(
    cx: Context<'_>,
    id: ConversationId,
    edit: &ChatEdit,
) -> Result<ConversationId> {
    retry::until_settled(|| async {
        let Some(plan) = plan(cx, id, edit).await? else {
            return Ok(Some(id));
        };
        match post(cx, plan).await {
            Err(error) if error.is(RefusalCode::Conflict) || error.is(RefusalCode::StaleEpoch) => {}
            outcome => return outcome.map(Some),
        }
        chain_updates::members(cx, id).await?;
        let accounts = edit
            .newcomers()
            .iter()
            .copied()
            .chain([cx.me.account])
            .collect();
        chain_updates::accounts(cx, accounts).await?;
        Ok(None)
    })
    .await
}

async fn plan(
    cx: Context<'_>,
    id: ConversationId,
    edit: &ChatEdit,
) -> Result<Option<ConversationPlan>> {
    let try_to_plan = |edit: ChatEdit| cx.db.read(move |tx| conversation_plan::plan(tx, id, &edit));
    match try_to_plan(edit.clone()).await {
        Err(error) if error.kind() == ErrorKind::UnconfirmedMember => {
            // The row that confirms them may be one that this device has yet to fetch.
            log::read(cx).await?;
            backfill::fill_gaps(cx, Some(id), &|_| {}).await?;
            try_to_plan(edit.clone()).await
        }
        planned => planned,
    }
}

async fn post(cx: Context<'_>, plan: ConversationPlan) -> Result<ConversationId> {
    let ConversationPlan { link, key, members } = plan;
    let stated = link
        .reload::<ConversationLink>()
        .map_err(|invalid| Error::invalid("the new link", invalid))?;
    let conversation = conversation_of(&link, &stated);
    let epoch = link_hash(&link);
    let me = cx.me.clone();
    let mut boxes = blocking(move || {
        let Some(key) = key else {
            return Ok(Vec::new());
        };
        Ok(in_parallel(members.into_values().collect(), |member| {
            key.box_to((conversation, epoch), &member, (me.account, &me.device))
        }))
    })
    .await?;
    let is_own = |signed: &&Signed| {
        signed
            .reload::<EpochBox>()
            .is_ok_and(|sealed| sealed.recipient == cx.me.account)
    };
    let own_boxes = boxes.iter().filter(is_own).cloned().collect();

    // A large group's boxes do not fit in one request, so all but the last part go ahead of the
    // link.
    while boxes.len() > limits::BOXES_PER_PART {
        let part = boxes.split_off(boxes.len() - limits::BOXES_PER_PART);
        cx.call(&StageBoxes { epoch, boxes: part }).await?;
    }
    let advice = "this account has used up its room for changes to the chat, or for adding one of \
                  these people to chats. Ask another member; if a thief used it up, restore with \
                  a recovery secret";
    let row = cx
        .call(&ExtendConversation { link, boxes })
        .await
        .map_err(|error| error.explain(RefusalCode::TooLarge, ErrorKind::TooLarge, advice))?;

    // The answer is checked like anything else from the server.
    let links = ConversationLinks {
        conversation,
        first: stated.position,
        links: vec![row.clone()],
        boxes: own_boxes,
        shared_boxes: Vec::new(),
    };
    let delivery = Delivery {
        chains: Some(Chains {
            conversations: vec![links],
            ..Chains::default()
        }),
        rows: vec![(conversation, row)],
        ..Delivery::default()
    };
    if let Err(error) = arrival::take_in(cx, delivery).await {
        // A group's first link has been accepted, so the driver must not have this flow found a
        // second group.
        let founds_group = stated.conversation.is_none();
        return Err(if founds_group {
            error.without_signal()
        } else {
            error
        });
    }
    match cx
        .db
        .read(move |tx| chains::conversation(tx, conversation))
        .await?
    {
        Some(chain) if chain.epoch(epoch).is_some() => Ok(conversation),
        _ => Err(Error::tampered(
            "the server acknowledged another link than the one sent",
        )),
    }
}
