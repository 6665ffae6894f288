//! Takes in a delivery: its chains first, then its rows, which are checked on every core, and then
//! one transaction for the rows and the cursor.

use heirloom_protocol::{ConversationId, wire::AccountState};

use crate::{
    error::Result,
    flows::{
        context::{Context, tolerate},
        fetch::{chain_updates, own_state},
    },
    ledger::{
        intake::{
            delivery::{self, Delivery, Lacking},
            learning,
        },
        timeline::{
            opening::{self, SealedRow},
            rows,
        },
        trust::{chains, succession},
    },
    platform::tasks::blocking,
    store::{self, chores::ChoreKind},
};

pub(crate) async fn take_in(cx: Context<'_>, mut delivery: Delivery) -> Result<()> {
    if let Some(account) = delivery.account.take() {
        take_in_account(cx, account).await?;
    }
    let mut were_chains_cut = false;
    if let Some(chains) = delivery.chains.take() {
        were_chains_cut = chains.more;
        chain_updates::learn(cx, chains).await?;
    }
    if were_chains_cut {
        for conversation in std::mem::take(&mut delivery.with_new_boxes) {
            chain_updates::lacking_boxes(cx, conversation).await?;
        }
    }
    for conversation in std::mem::take(&mut delivery.with_deleted_member) {
        tolerate(learn_of_deleted_member(cx, conversation).await)?;
    }
    if delivery.is_empty() {
        return Ok(());
    }

    // Usually no chain is lacking, and then one transaction both finds that out and prepares the
    // rows.
    let (mut delivery, readiness) = cx
        .db
        .read(move |tx| {
            let lacking = delivery::lacking(tx, &delivery, were_chains_cut)?;
            if !lacking.conversations.is_empty() || !lacking.accounts.is_empty() {
                return Ok((delivery, Readiness::Lacking(lacking)));
            }
            let sealed = rows::prepare_new(tx, std::mem::take(&mut delivery.rows))?;
            Ok((delivery, Readiness::Prepared(sealed)))
        })
        .await?;
    let sealed = match readiness {
        Readiness::Prepared(sealed) => sealed,
        Readiness::Lacking(lacking) => {
            chain_updates::conversations(cx, lacking.conversations).await?;
            chain_updates::accounts(cx, lacking.accounts).await?;
            let unprepared = std::mem::take(&mut delivery.rows);
            cx.db.read(|tx| rows::prepare_new(tx, unprepared)).await?
        }
    };
    let opened = blocking(|| Ok(opening::open_all(sealed))).await?;
    cx.db
        .write_cache(|tx| delivery::store_opened(tx, delivery, opened))
        .await
}

enum Readiness {
    Prepared(Vec<SealedRow>),
    Lacking(Lacking),
}

/// The server's word is only a hint. The member's own chain shows whether they are deleted.
async fn learn_of_deleted_member(cx: Context<'_>, conversation: ConversationId) -> Result<()> {
    chain_updates::members(cx, conversation).await?;
    cx.db
        .write(move |tx| {
            if succession::is_due(tx, conversation)? {
                store::chores::add(tx, conversation, ChoreKind::Rekey, 0)?;
            }
            Ok(())
        })
        .await
}

async fn take_in_account(cx: Context<'_>, got: AccountState) -> Result<()> {
    let (verdict, is_partial) = cx
        .db
        .write(move |tx| {
            let verdict = learning::add_account_state(tx, &got, &tx.me.device, None)?;
            let begins_too_late = got.links.first >= chains::account_length(tx, tx.me.account)?;
            Ok((verdict, got.more || begins_too_late))
        })
        .await?;
    verdict?;
    if is_partial {
        own_state::refresh(cx).await?;
    }
    Ok(())
}
