//! The shares that this account holds for others: opening them, checking each against its owner's
//! chain, and answering the owner. Fetching those chains is left to `flows`.
//!
//! A share stays boxed on the server, and is opened each time that it is needed. It is in no chat
//! and not in the vault, so no deletion loses it and no reader gets it.

use std::{collections::BTreeSet, sync::Arc};

use heirloom_escrow::Share;
use heirloom_protocol::{
    AccountId, DAY, Micros, Record,
    account::{AccountChain, Holder},
    limits,
    wire::{self, ShareAnswer, ShareReceipt, Signed},
};

use crate::{
    error::Result,
    keys::shares,
    ledger::trust::{
        chains, keyring, names,
        vault::{self, VaultKey},
    },
    model::{HeldShare, NoticeKind, ShareRole},
    store::{self, Tx, shares::StoredShare},
    timestamp::system_time,
};

/// A receipt is renewed after this long, so that the owner can see who is still around.
const RECEIPT_LIFETIME: Micros = 30 * DAY;

/// A share whose set is active in its owner's verified chain.
pub(crate) struct CheckedShare {
    pub(crate) owner: Arc<AccountChain>,
    pub(crate) set: Holder,
    /// `None` if the box does not open, or holds something else than one of the set's shares.
    pub(crate) share: Option<Share>,
}

/// Takes the server's list.
pub(crate) fn set_all(tx: &Tx, shown: &[wire::HeldShare]) -> Result<()> {
    let shown = &shown[..shown.len().min(limits::HELD_SHARES)];
    for stored in store::shares::held(tx)? {
        if !shown.iter().any(|held| held.holder == stored.holder) {
            store::shares::remove_held(tx, stored.holder)?;
            let name = names::person(tx, stored.account)?.name;
            let past = format!("You held a share for {name}, and no longer hold that one.");
            let kind = NoticeKind::ShareHeld;
            store::notices::retire(tx, kind, stored.holder, kind, &past)?;
        }
    }
    for held in shown {
        store::shares::set_held(tx, held)?;
    }
    Ok(())
}

fn check(tx: &Tx, stored: &StoredShare) -> Result<Option<CheckedShare>> {
    let Some(owner) = chains::account(tx, stored.account)? else {
        return Ok(None);
    };
    let set = owner.holder(stored.holder).cloned();
    let Some(set) = set.filter(|set| set.is_active() && set.kind.has_shares()) else {
        return Ok(None);
    };
    let share = keyring::person_key(tx, stored.share_box.generation)?
        .and_then(|key| shares::open_as_guardian(&stored.share_box, owner.id(), set.id, &key))
        .filter(|share| share.number_in(owner.id(), &set).is_some());
    Ok(Some(CheckedShare { owner, set, share }))
}

fn is_declined(tx: &Tx, stored: &StoredShare) -> Result<bool> {
    vault::is_set(tx, VaultKey::Declined(stored.holder))
}

/// Those that the user has not declined.
pub(crate) fn all(tx: &Tx) -> Result<Vec<CheckedShare>> {
    let mut all = Vec::new();
    for stored in store::shares::held(tx)? {
        if !is_declined(tx, &stored)? {
            all.extend(check(tx, &stored)?);
        }
    }
    Ok(all)
}

pub(crate) fn describe(tx: &Tx, held: &CheckedShare) -> Result<HeldShare> {
    let stated = held.set.shares.clone().unwrap_or_default();
    Ok(HeldShare {
        owner: names::person(tx, held.owner.id())?,
        role: ShareRole::of(held.set.kind),
        since: system_time(held.owner.links()[held.set.added as usize].created_at),
        needed: stated.needed as usize,
        count: stated.commitments.len(),
        opens: held.share.is_some(),
    })
}

pub(crate) fn owners(tx: &Tx) -> Result<BTreeSet<AccountId>> {
    let held = store::shares::held(tx)?;
    Ok(held.iter().map(|stored| stored.account).collect())
}

/// What this account last answered, unless that was too long ago.
fn standing_answer(tx: &Tx, stored: &StoredShare) -> Option<ShareAnswer> {
    // The owner checks the signature. A server that forges one here only keeps the owner waiting.
    let receipt = stored.receipt.as_ref()?.unverified::<ShareReceipt>().ok()?;
    (tx.now < receipt.created_at.saturating_add(RECEIPT_LIFETIME)).then(|| receipt.answer())
}

/// The owners of the shares that the user has not heard of, or that need a new answer.
pub(crate) fn owners_with_news(tx: &Tx) -> Result<BTreeSet<AccountId>> {
    let mut owners = BTreeSet::new();
    for stored in store::shares::held(tx)? {
        let is_settled = match standing_answer(tx, &stored) {
            Some(ShareAnswer::Holds) => true,
            Some(_) => check(tx, &stored)?.is_none_or(|held| held.share.is_none()),
            None => false,
        };
        if !is_settled || !stored.is_told || is_declined(tx, &stored)? {
            owners.insert(stored.account);
        }
    }
    Ok(owners)
}

/// Tells the user of each new share, and signs the receipts that are due.
pub(crate) fn answer(tx: &Tx) -> Result<Vec<Signed>> {
    let mut receipts = Vec::new();
    for stored in store::shares::held(tx)? {
        let Some(held) = check(tx, &stored)? else {
            continue;
        };
        let answer = if is_declined(tx, &stored)? {
            ShareAnswer::Declines
        } else if held.share.is_some() {
            ShareAnswer::Holds
        } else {
            ShareAnswer::CannotOpen
        };
        if answer == ShareAnswer::Holds && !stored.is_told {
            names::pin_if_room(tx, &held.owner)?;
            let message = introduction(&describe(tx, &held)?);
            store::notices::add(tx, NoticeKind::ShareHeld, stored.holder, &message)?;
        }
        store::shares::set_told(tx, stored.holder)?;

        let is_due = match standing_answer(tx, &stored) {
            // Another device of this account may have the key that this one lacks.
            Some(standing) => standing != answer && answer != ShareAnswer::CannotOpen,
            None => true,
        };
        if is_due {
            let receipt = ShareReceipt {
                account: stored.account,
                holder: stored.holder,
                guardian: tx.me.account,
                device: tx.me.device.id,
                answer: answer.into(),
                created_at: tx.now,
            };
            receipts.push(receipt.sign(&tx.me.device.signing));
        }
    }
    Ok(receipts)
}

fn introduction(held: &HeldShare) -> String {
    let name = &held.owner.name;
    let purpose = match held.role {
        ShareRole::Guardians => format!(
            "{name} has made you a guardian. If {name} ever loses every device, they may read you \
             a code, so that you can help them back in."
        ),
        ShareRole::Heir => format!(
            "{name} has given you a share for their heir. If {name} dies, their heir may read you \
             a code, so that you can let them read {name}'s messages."
        ),
    };
    format!("{purpose} There is nothing to do until then, and you may decline.")
}
