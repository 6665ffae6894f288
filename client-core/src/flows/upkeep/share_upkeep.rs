//! Keeps owners and their guardians informed of each other.

use heirloom_protocol::wire::PutShareReceipt;

use crate::{
    error::Result,
    flows::{
        context::{Context, tolerate},
        fetch::{chain_updates, own_state},
    },
    ledger::trust::{held_shares, share_sets},
};

/// As a guardian: checks each new share, tells the user, and tells its owner what became of it.
pub(crate) async fn answer_owners(cx: Context<'_>) -> Result<()> {
    let owners = cx.db.read(held_shares::owners_with_news).await?;
    if owners.is_empty() {
        return Ok(());
    }
    chain_updates::accounts(cx, owners).await?;
    let receipts = cx.db.write(held_shares::answer).await?;
    if receipts.is_empty() {
        return Ok(());
    }
    for receipt in receipts {
        tolerate(cx.call(&PutShareReceipt { receipt }).await)?;
    }
    own_state::refresh(cx).await
}

/// As an owner: checks what the guardians have answered, and tells the user of any who is lost.
pub(crate) async fn hear_guardians(cx: Context<'_>) -> Result<()> {
    if cx.db.read(share_sets::all_guardians).await?.is_empty() {
        return Ok(());
    }
    let lacking = cx.db.read(share_sets::guardians_to_fetch).await?;
    chain_updates::accounts(cx, lacking).await?;
    cx.db.write(share_sets::report_lost_guardians).await
}

/// Fetches every guardian's chain, since nothing else tells of one who has deleted their account.
pub(crate) async fn look_in_on_guardians(cx: Context<'_>) -> Result<()> {
    let guardians = cx.db.read(share_sets::all_guardians).await?;
    chain_updates::accounts(cx, guardians).await?;
    hear_guardians(cx).await
}
