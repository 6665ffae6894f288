//! Boxes a group's earlier keys to those with whom its history is shared. The link that says so
//! comes first, because the server takes such a box only on its word.

use heirloom_protocol::{ConversationId, limits, wire::SupplyBoxes};

use crate::{
    error::Result,
    flows::{context::Context, fetch::chain_updates},
    ledger::plans::box_plan,
    platform::tasks::{blocking, in_parallel},
};

/// `position` is that of the link. A repeat changes nothing on the server.
pub(crate) async fn supply(cx: Context<'_>, id: ConversationId, position: u32) -> Result<()> {
    chain_updates::members(cx, id).await?;
    let recipients = cx
        .db
        .read(move |tx| box_plan::recipients_of_history(tx, id, position))
        .await?;
    for recipient in recipients {
        let owed = cx
            .db
            .read(move |tx| box_plan::history_for(tx, id, position, &recipient))
            .await?;
        let mut owed = owed.into_iter();
        while owed.len() > 0 {
            let part: Vec<_> = owed.by_ref().take(limits::BOXES_PER_PART).collect();
            let me = cx.me.clone();
            let boxes = blocking(move || Ok(in_parallel(part, |key| key.into_box(&me)))).await?;
            cx.call(&SupplyBoxes { boxes }).await?;
        }
    }
    Ok(())
}
