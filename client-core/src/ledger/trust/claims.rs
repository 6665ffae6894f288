//! Tracks the claims on this account, and tells the user of each. A claim is believed only if it
//! was signed with its set's shared secret, so the server cannot raise a false alarm.

use heirloom_escrow::ClaimCode;
use heirloom_protocol::{
    HolderId,
    account::{AccountChain, holder_id, link_hash},
    limits,
    wire::{Claim, HeldClaim},
};

use crate::{
    error::Result,
    ledger::trust::chains,
    model::{NoticeKind, PendingClaim, ShareRole},
    store::{self, Tx, claims::StoredClaim},
    timestamp::system_time,
};

/// Takes the server's list.
pub(crate) fn set_all(tx: &Tx, own: &AccountChain, shown: &[HeldClaim]) -> Result<()> {
    for stored in store::claims::all(tx)? {
        if !shown.iter().any(|held| held.claim == stored.claim) {
            store::claims::remove(tx, stored.device)?;
            store::notices::retire(
                tx,
                NoticeKind::RecoveryClaimed,
                stored.device,
                NoticeKind::RequestEnded,
                ending(tx, own, &stored),
            )?;
        }
    }
    for held in shown.iter().take(2 * limits::CLAIMS) {
        let Ok(claim) = own.check_claim(&held.claim) else {
            continue;
        };
        let device = holder_id(&claim.keys);
        store::claims::set(tx, device, held)?;
        let is_news = device != tx.me.device.id
            && !tx.me.is_reader()
            && !store::recovery::is_cancelled(tx, link_hash(&held.claim))?;
        if is_news {
            store::notices::add(
                tx,
                NoticeKind::RecoveryClaimed,
                device,
                &alarm(&claim, held),
            )?;
        }
    }
    Ok(())
}

/// What is left to say of a claim that has ended.
fn ending(tx: &Tx, own: &AccountChain, stored: &StoredClaim) -> &'static str {
    if stored.ready_at <= tx.now && own.holder(stored.device).is_none() {
        "Someone had shown enough shares, and their wait was over before it was ended. They may \
         have that set's key. If you have not done so, make the set again or remove it."
    } else {
        "Someone had shown enough shares to be let in. That wait has ended since."
    }
}

fn alarm(claim: &Claim, held: &HeldClaim) -> String {
    let from = humantime::format_rfc3339_seconds(system_time(held.ready_at));
    match ShareRole::of(claim.keys.kind()) {
        ShareRole::Guardians => format!(
            "Someone has enough of your guardians' shares, and gets this account from {from}. If \
             that is not you, cancel it now, and then choose new guardians."
        ),
        ShareRole::Heir => format!(
            "Someone has enough of your heir's shares, and can read all your messages from \
             {from}. If you do not want that yet, cancel it now."
        ),
    }
}

pub(crate) fn pending(tx: &Tx) -> Result<Vec<PendingClaim>> {
    let own = chains::own(tx)?;
    let mut pending = Vec::new();
    for stored in store::claims::all(tx)? {
        let claim = stored.claim.reload::<Claim>().unwrap_or_default();
        let still_stands = own.holder(claim.holder).is_some_and(|set| set.is_active())
            && own.holder(stored.device).is_none();
        if still_stands {
            pending.push(PendingClaim {
                role: ShareRole::of(claim.keys.kind()),
                device: stored.device,
                link_code: ClaimCode(stored.device).to_string(),
                ready_at: system_time(stored.ready_at),
            });
        }
    }
    Ok(pending)
}

/// The server has acknowledged this device's cancellation of every claim.
pub(crate) fn note_cancelled(tx: &Tx, all: Vec<StoredClaim>) -> Result<()> {
    for stored in all {
        store::recovery::add_cancelled(tx, link_hash(&stored.claim))?;
    }
    Ok(())
}

/// The devices whose claims the server shows although they were cancelled.
pub(crate) fn revived(tx: &Tx) -> Result<Vec<HolderId>> {
    let mut devices = Vec::new();
    for stored in store::claims::all(tx)? {
        if store::recovery::is_cancelled(tx, link_hash(&stored.claim))? {
            devices.push(stored.device);
        }
    }
    Ok(devices)
}
