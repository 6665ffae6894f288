//! This account's own sets: who its guardians are, what they have answered, and the sheets that the
//! user has yet to save.
//!
//! The guardians are those in the escrow that the set's own key signed, and each answer is checked
//! against that guardian's chain. So the server can neither add a guardian nor answer for one.

use std::{collections::BTreeSet, time::Duration};

use heirloom_protocol::{
    AccountId, HolderId, Micros,
    account::{AccountChain, Holder, holder_id},
    wire::{self, Enrolment, Escrow, HolderKind, RecoveryRequest, ShareAnswer, ShareReceipt},
};

use crate::{
    error::Result,
    ledger::trust::{chains, names, vault},
    model::{Guardian, GuardianState, NoticeKind, ShareRole, ShareSet, ShareSheet},
    store::{self, Tx, state},
    timestamp::system_time,
};

fn active_sets(own: &AccountChain) -> impl Iterator<Item = &Holder> {
    own.active_holders().filter(|it| it.kind.has_shares())
}

fn guardian_ids(tx: &Tx, set: HolderId) -> Result<Vec<AccountId>> {
    let escrow = store::recovery::escrow(tx, set)?.unwrap_or_default();
    let shares = escrow.reload::<Escrow>().unwrap_or_default().shares;
    let boxes = shares.unwrap_or_default().boxes;
    Ok(boxes.iter().map(|sealed| sealed.guardian).collect())
}

/// The guardians of both sets.
pub(crate) fn all_guardians(tx: &Tx) -> Result<BTreeSet<AccountId>> {
    let own = chains::own(tx)?;
    let mut all = BTreeSet::new();
    for set in active_sets(&own) {
        all.extend(guardian_ids(tx, set.id)?);
    }
    Ok(all)
}

/// The guardians of whose chain the device lacks too much to name them, or to check their answer.
pub(crate) fn guardians_to_fetch(tx: &Tx) -> Result<BTreeSet<AccountId>> {
    let guardians = all_guardians(tx)?;
    let mut lacking = BTreeSet::new();
    for guardian in &guardians {
        if chains::account(tx, *guardian)?.is_none() {
            lacking.insert(*guardian);
        }
    }
    for signed in store::shares::receipts(tx)? {
        if let Ok(receipt) = signed.unverified::<ShareReceipt>()
            && guardians.contains(&receipt.guardian)
            && !chains::knows_holder(tx, receipt.guardian, receipt.device)?
        {
            lacking.insert(receipt.guardian);
        }
    }
    Ok(lacking)
}

fn guardian(tx: &Tx, set: HolderId, account: AccountId) -> Result<Guardian> {
    let mut guardian = Guardian {
        person: names::person(tx, account)?,
        state: GuardianState::Unconfirmed,
        answered_at: None,
    };
    let Some(chain) = chains::account(tx, account)? else {
        return Ok(guardian);
    };
    let receipts = store::shares::receipts(tx)?;
    let receipt = receipts
        .iter()
        .flat_map(|signed| chain.check_receipt(signed))
        .find(|receipt| receipt.account == tx.me.account && receipt.holder == set);
    guardian.answered_at = receipt.as_ref().map(|it| system_time(it.created_at));
    guardian.state = match receipt.map(|receipt| receipt.answer()) {
        _ if chain.is_deleted() || chain.has_reader() => GuardianState::Gone,
        Some(ShareAnswer::Holds) => GuardianState::Holds,
        Some(ShareAnswer::Declines) => GuardianState::Declined,
        Some(ShareAnswer::CannotOpen) => GuardianState::CannotOpen,
        Some(ShareAnswer::Unknown) | None => GuardianState::Unconfirmed,
    };
    Ok(guardian)
}

pub(crate) fn describe(tx: &Tx, own: &AccountChain, set: &Holder) -> Result<ShareSet> {
    let stated = set.shares.clone().unwrap_or_default();
    let mut guardians = Vec::new();
    for account in guardian_ids(tx, set.id)? {
        guardians.push(guardian(tx, set.id, account)?);
    }
    Ok(ShareSet {
        role: ShareRole::of(set.kind),
        since: system_time(own.links()[set.added as usize].created_at),
        needed: stated.needed as usize,
        sheets: stated.commitments.len().saturating_sub(guardians.len()),
        guardians,
        wait: Duration::from_secs(stated.wait_seconds),
        tried_at: vault::tried_at(tx, set.id)?.map(system_time),
    })
}

/// Tells the user, once, of each guardian who no longer holds a share.
pub(crate) fn report_lost_guardians(tx: &Tx) -> Result<()> {
    let own = chains::own(tx)?;
    for holder in active_sets(&own) {
        let set = describe(tx, &own, holder)?;
        let outcome = if set.is_short() {
            "Too few shares are left, so make a new set now."
        } else {
            "The other shares are still enough."
        };
        let whom = match set.role {
            ShareRole::Guardians => "one of your guardians",
            ShareRole::Heir => "who held a share for your heir",
        };
        for lost in set.guardians.iter().filter(|it| it.state.is_lost()) {
            let name = &lost.person.name;
            let message = format!("{name}, {whom}, {}. {outcome}", lost.state.meaning());
            let subject = format!("{} {}", holder.id, lost.person.account);
            store::notices::add(tx, NoticeKind::GuardianLost, subject, &message)?;
        }
    }
    Ok(())
}

/// The unsaved sheets of the active sets, and of one that this device's request will make active.
pub(crate) fn unsaved_sheets(tx: &Tx) -> Result<Vec<ShareSheet>> {
    let Some(own) = chains::account(tx, tx.me.account)? else {
        return Ok(Vec::new());
    };
    let mut sheets = Vec::new();
    for set in active_sets(&own) {
        let stated = set.shares.clone().unwrap_or_default();
        let since = own.links()[set.added as usize].created_at;
        sheets.extend(sheets_of(tx, set.id, set.kind, &stated, since)?);
    }
    let asked = tx.get(state::REQUEST)?;
    for stored in store::recovery::requests(tx)? {
        if asked.as_ref() != Some(&stored.request) {
            continue;
        }
        let request = stored
            .request
            .reload::<RecoveryRequest>()
            .unwrap_or_default();
        for enrolment in request
            .enrolments
            .iter()
            .flat_map(|it| it.reload::<Enrolment>())
        {
            let stated = enrolment.shares.unwrap_or_default();
            let keys = enrolment.keys;
            for mut sheet in sheets_of(
                tx,
                holder_id(&keys),
                keys.kind(),
                &stated,
                request.created_at,
            )? {
                sheet.pending_until = Some(system_time(stored.ready_at));
                sheets.push(sheet);
            }
        }
    }
    Ok(sheets)
}

fn sheets_of(
    tx: &Tx,
    set: HolderId,
    kind: HolderKind,
    stated: &wire::ShareSet,
    since: Micros,
) -> Result<Vec<ShareSheet>> {
    let mut sheets = Vec::new();
    for unsaved in store::shares::unsaved(tx, set)? {
        sheets.push(ShareSheet {
            role: ShareRole::of(kind),
            share: unsaved.share,
            number: unsaved.number,
            count: stated.commitments.len(),
            needed: stated.needed as usize,
            wait: Duration::from_secs(stated.wait_seconds),
            since: system_time(since),
            pending_until: None,
        });
    }
    Ok(sheets)
}
