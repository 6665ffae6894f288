//! Does all that a device owes after it has learned or made something. Each debt is stored, so a
//! crash only delays it.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_protocol::{
    ConversationId,
    wire::{Header, SupplyBoxes},
};

use crate::{
    error::{ErrorKind, Result},
    flows::{
        context::{Context, tolerate},
        fetch::chain_updates,
        healing::{lost_keys, put_back},
        ingest::backfill,
        publish::{account_links, conversation_links, records, shared_history},
        send::sweep,
        upkeep::{recovery_upkeep, share_upkeep},
    },
    ledger::{plans::box_plan, trust::chains},
    store::{
        self, Tx,
        chores::{Chore, ChoreKind},
        rows::RowPlace,
        state,
    },
};

pub(crate) async fn do_all(cx: Context<'_>) -> Result<()> {
    if cx.me.is_reader() {
        // Everything else here writes to the server.
        for kind in [ChoreKind::FetchShared, ChoreKind::FetchMissed] {
            let owed = cx.db.read(move |tx| store::chores::of_kind(tx, kind));
            do_each(cx, owed.await?).await?;
        }
        return sweep::cache(&cx).await;
    }
    account_links::renew_generation(cx).await?;
    put_back::all(cx).await?;
    share_upkeep::answer_owners(cx).await?;
    share_upkeep::hear_guardians(cx).await?;
    tolerate(records::upload_vault(cx).await)?;
    tolerate(records::upload_blocks(cx).await)?;
    recovery_upkeep::mend_methods(cx).await?;
    recovery_upkeep::tend_requests(cx).await?;
    records::upload_undeletions(cx).await?;
    records::upload_marks(cx).await?;
    records::upload_tombstones(cx).await?;
    sweep::spool(&cx).await?;
    sweep::cache(&cx).await?;
    if cx.db.read(owes_rekeys).await? {
        cx.db
            .write(|tx| {
                store::chores::add_everywhere(tx, ChoreKind::Rekey)?;
                tx.clear(state::REKEY_AFTER)
            })
            .await?;
    }
    do_each(cx, cx.db.read(store::chores::all).await?).await
}

/// Gives out the keys of the history that this account has shared.
pub(crate) async fn share_history(cx: Context<'_>) -> Result<()> {
    let owed = cx
        .db
        .read(|tx| store::chores::of_kind(tx, ChoreKind::ShareHistory));
    do_each(cx, owed.await?).await
}

async fn do_each(cx: Context<'_>, chores: Vec<Chore>) -> Result<()> {
    for chore in chores {
        if try_chore(cx, chore).await? {
            cx.db
                .write(move |tx| store::chores::remove(tx, chore))
                .await?;
        }
    }
    Ok(())
}

/// A device that has started a generation re-keys every conversation, once it knows them all.
fn owes_rekeys(tx: &Tx) -> Result<bool> {
    let current = chains::own(tx)?.current_generation().position;
    let has_started = tx
        .get(state::REKEY_AFTER)?
        .is_some_and(|position| position <= current);
    Ok(has_started && tx.is_set(state::CURSOR)?)
}

/// Returns whether the chore is over, because it is done or never can be.
async fn try_chore(cx: Context<'_>, chore: Chore) -> Result<bool> {
    let Chore {
        conversation,
        kind,
        position,
    } = chore;
    let outcome = match kind {
        // These belong to healing, and to the next round of sending.
        ChoreKind::PutBack | ChoreKind::Introduce => return Ok(false),
        ChoreKind::ShareHistory => shared_history::supply(cx, conversation, position)
            .await
            .map(|()| true),
        ChoreKind::FetchShared => fetch_shared(cx, conversation).await.map(|()| true),
        ChoreKind::FetchMissed => backfill::fill_gaps(cx, Some(conversation), &|_| {})
            .await
            .map(|()| true),
        ChoreKind::Supply => supply(cx, conversation, position).await.map(|()| true),
        ChoreKind::SupplyLost => {
            lost_keys::supply_those_who_waited(cx, conversation, position).await
        }
        // Any new link asks for the boxes that this account wants.
        ChoreKind::Ask | ChoreKind::Rekey => conversation_links::rekey_in_turn(cx, conversation)
            .await
            .map(|()| true),
    };
    match outcome {
        // The chore waits for the user to decide about someone. A re-key need not, since the next
        // message brings one.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::KeyChanged | ErrorKind::UnconfirmedMember
            ) =>
        {
            Ok(kind == ChoreKind::Rekey)
        }
        Err(error) if error.concerns_one_chat() => Ok(true),
        outcome => outcome,
    }
}

/// The boxes may have come while the device was of format 1, which passes over them.
async fn fetch_shared(cx: Context<'_>, conversation: ConversationId) -> Result<()> {
    chain_updates::lacking_boxes(cx, conversation).await?;
    backfill::fill_gaps(cx, Some(conversation), &|_| {}).await
}

async fn supply(cx: Context<'_>, conversation: ConversationId, position: u32) -> Result<()> {
    chain_updates::members(cx, conversation).await?;
    let boxes = cx
        .db
        .read(move |tx| box_plan::for_asker(tx, conversation, position))
        .await?;
    if !boxes.is_empty() {
        cx.call(&SupplyBoxes { boxes }).await?;
    }
    Ok(())
}

/// Asks the server again for the keys that rows lack, and then asks the other members.
pub(crate) async fn refetch_keys(cx: Context<'_>) -> Result<()> {
    let lacking = cx.db.read(epochs_without_key).await?;
    if lacking.is_empty() {
        return Ok(());
    }
    for conversation in lacking.into_keys() {
        chain_updates::lacking_boxes(cx, conversation).await?;
    }
    cx.db
        .write(|tx| {
            for (conversation, positions) in epochs_without_key(tx)? {
                for position in positions {
                    store::chores::add(tx, conversation, ChoreKind::Ask, position)?;
                }
            }
            Ok(())
        })
        .await?;
    do_all(cx).await
}

/// For each conversation, the positions of the epochs that have a row with no key.
fn epochs_without_key(tx: &Tx) -> Result<BTreeMap<ConversationId, BTreeSet<u32>>> {
    let mut lacking = BTreeMap::<_, BTreeSet<_>>::new();
    for RowPlace { conversation, seq } in store::problems::all_keyless(tx)? {
        let Some(row) = store::rows::get(tx, conversation, seq)? else {
            continue;
        };
        let header = store::rows::payload(tx, row.at)?
            .record
            .reload::<Header>()
            .unwrap_or_default();
        if let Some(epoch) = chains::known_conversation(tx, conversation)?.known_epoch(header.epoch)
        {
            lacking
                .entry(conversation)
                .or_default()
                .insert(epoch.position);
        }
    }
    Ok(lacking)
}
