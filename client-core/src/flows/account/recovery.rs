//! Changes the account's recovery methods, and does whatever else takes a recovery secret as proof.
//!
//! With proof a change is one link. Without, it is a recovery request, which is announced, can be
//! cancelled, and is completed after the recovery delay.

use heirloom_protocol::{
    HolderId,
    account::AccountChain,
    limits,
    wire::{AllowDeletion, CancelRequests, HolderKind, RefusalCode},
};

use crate::{
    error::{ErrorKind, Result, ensure},
    flows::{
        account::share_sets,
        chats::{reading, sending},
        context::Context,
        core::Core,
        driver,
        fetch::{
            completion::Unsealed,
            envelopes::{self, NewMethod},
            holder_access::HolderAccess,
            own_state,
        },
        ingest::log,
        publish::account_links::{self, Signer},
        sync::catch_up,
        upkeep::{account_deletion, chores, recovery_upkeep, share_upkeep},
    },
    ledger::{
        plans::{
            account_plan::{self, AccountChange, Newcomer},
            request_plan,
        },
        trust::{chains, claims, escrows, holders, requests, vault},
    },
    model::{ChatRef, MessageRef, RecoveryChange, RecoveryOutcome, RecoverySecret, ShareRole},
    remote::retry,
    store,
    timestamp::system_time,
};

pub(crate) async fn refresh(core: &Core) -> Result<()> {
    driver::run(core, own_state::refresh).await?;
    driver::run(core, share_upkeep::look_in_on_guardians).await?;
    driver::run(core, recovery_upkeep::mend_methods).await
}

pub(crate) async fn check(core: &Core, secret: &RecoverySecret) -> Result<()> {
    catch_up::complete_request(core).await?;
    let unsealed = unseal_own(core, secret).await?;
    let opens_key = unsealed.opens_current_key(&core.session.server()).await?;
    let advice = "the secret is right, but its copy of the account's key does not open; make a \
                  new recovery code";
    ensure(opens_key, ErrorKind::Tampered, advice)?;
    let method = unsealed.holder.id;
    core.db.write(move |tx| vault::note_tried(tx, method)).await
}

pub(crate) async fn change(
    core: &Core,
    change: RecoveryChange,
    proof: Option<&RecoverySecret>,
) -> Result<RecoveryOutcome> {
    core.db.read(holders::check_is_not_reader).await?;
    driver::run(core, log::read).await?;
    driver::run(core, own_state::refresh).await?;
    catch_up::complete_request(core).await?;
    if proof.is_none() {
        core.db.read(request_plan::check_has_not_asked).await?;
    }
    if matches!(
        change,
        RecoveryChange::SetPassphrase(_) | RecoveryChange::SetShares(_)
    ) {
        core.db.read(escrows::check_has_name).await?;
    }
    let new_secret = match &change {
        RecoveryChange::NewCode => {
            core.db.read(escrows::check_code_is_saved).await?;
            Some(RecoverySecret::new_code())
        }
        RecoveryChange::SetPassphrase(typed) => {
            let own = core.db.read(chains::own).await?;
            Some(RecoverySecret::new_passphrase(own.name(), typed)?)
        }
        RecoveryChange::RemovePassphrase
        | RecoveryChange::DeleteAccount
        | RecoveryChange::SetShares(_)
        | RecoveryChange::RemoveShares(_) => None,
    };
    let prover = match proof {
        Some(proof) => Some(open_own(core, proof).await?),
        None => None,
    };

    let own = core.db.read(chains::own).await?;
    let replaced = replaced_kind(&change);
    let mut link = AccountChange {
        remove: methods_of_kind(&own, replaced),
        deletes_account: matches!(change, RecoveryChange::DeleteAccount),
        ..AccountChange::default()
    };
    if let Some(what) = removed_method(&change) {
        let advice = format!("the account has no {what}");
        ensure(!link.remove.is_empty(), ErrorKind::NotFound, advice)?;
    }
    if let RecoveryChange::SetShares(set) = &change {
        share_sets::add_set(core, &mut link, set).await?;
    }
    if let Some(secret) = &new_secret {
        add_method(core, &mut link, secret).await?;
    }
    if prover.is_none() && own.has_recovery() {
        return open_request(core, link).await;
    }

    let signer = prover.as_ref().map_or(Signer::Device, Signer::Method);
    match write_link(core, signer, &link, replaced).await {
        Err(error) if error.is(RefusalCode::MustWait) => return open_request(core, link).await,
        outcome => outcome?,
    }
    if link.deletes_account {
        account_deletion::erase_device(core).await?;
        return Ok(RecoveryOutcome::Done);
    }
    if let Some(secret) = &new_secret {
        envelopes::prove(&core.session.server(), secret, own.id()).await?;
    }
    driver::run(core, chores::do_all).await?;
    Ok(RecoveryOutcome::Done)
}

fn replaced_kind(change: &RecoveryChange) -> Option<HolderKind> {
    match change {
        RecoveryChange::NewCode => Some(HolderKind::Code),
        RecoveryChange::SetPassphrase(_) | RecoveryChange::RemovePassphrase => {
            Some(HolderKind::Passphrase)
        }
        RecoveryChange::SetShares(set) => Some(set.role.kind()),
        RecoveryChange::RemoveShares(role) => Some(role.kind()),
        RecoveryChange::DeleteAccount => None,
    }
}

/// What a change removes without putting anything in its place.
fn removed_method(change: &RecoveryChange) -> Option<&'static str> {
    match change {
        RecoveryChange::RemovePassphrase => Some("passphrase"),
        RecoveryChange::RemoveShares(ShareRole::Guardians) => Some("guardians"),
        RecoveryChange::RemoveShares(ShareRole::Heir) => Some("heir"),
        _ => None,
    }
}

/// An account has at most one method of a kind.
fn methods_of_kind(own: &AccountChain, kind: Option<HolderKind>) -> Vec<HolderId> {
    let method = kind.and_then(|kind| own.recovery_method(kind));
    Vec::from_iter(method.map(|holder| holder.id))
}

/// It fails if another device has meanwhile changed the method that `link` replaces.
async fn write_link(
    core: &Core,
    signer: Signer<'_>,
    link: &AccountChange,
    replaced: Option<HolderKind>,
) -> Result<()> {
    driver::run(core, |cx| {
        let link = link.clone();
        account_links::extend(cx, signer, move |_, own| {
            if methods_of_kind(own, replaced) != link.remove {
                return Err(account_plan::method_just_changed());
            }
            Ok(Some(link.clone()))
        })
    })
    .await
}

/// Has `link` add a method that `secret` opens. A code is stored on the device first.
pub(super) async fn add_method(
    core: &Core,
    link: &mut AccountChange,
    secret: &RecoverySecret,
) -> Result<()> {
    let own = core.db.read(chains::own).await?;
    let method = NewMethod::make(&core.session.server(), secret).await?;
    let holder = method.holder.id;
    link.add.push(Newcomer {
        enrolment: method.holder.enrolment(own.id()),
        name: None,
    });
    link.escrows.push(method.into_escrow(own.id(), own.head()));
    let secret = secret.clone();
    core.db
        .write(move |tx| escrows::add_unsaved_code(tx, holder, &secret))
        .await
}

pub(super) async fn open_request(core: &Core, change: AccountChange) -> Result<RecoveryOutcome> {
    core.db.read(request_plan::check_has_not_asked).await?;
    driver::run(core, |cx| post_request(cx, &change)).await
}

async fn post_request(cx: Context<'_>, change: &AccountChange) -> Result<RecoveryOutcome> {
    let attempt = || async {
        account_links::renew_generation(cx).await?;
        let change = change.clone();
        let opening = cx.db.read(|tx| request_plan::plan(tx, change)).await?;
        let pending = cx.call(&opening).await?;
        let ready_at = system_time(pending.ready_at);
        cx.db
            .write(move |tx| requests::set_own(tx, &opening, pending))
            .await?;
        Ok(RecoveryOutcome::Pending { ready_at })
    };
    retry::on_conflict(attempt, || own_state::refresh(cx)).await
}

pub(crate) async fn cancel_requests(core: &Core) -> Result<()> {
    driver::run(core, own_state::refresh).await?;
    // A listener may hear that they have ended before this call hears its answer.
    let (were_requested, were_claimed) = core
        .db
        .read(|tx| Ok((store::recovery::requests(tx)?, store::claims::all(tx)?)))
        .await?;
    let advice = "no change of recovery is pending";
    driver::call(core, &CancelRequests { device: None })
        .await
        .map_err(|error| error.explain(RefusalCode::NotFound, ErrorKind::NotFound, advice))?;
    core.db
        .write(move |tx| {
            requests::note_cancelled(tx, were_requested)?;
            claims::note_cancelled(tx, were_claimed)
        })
        .await?;
    driver::run(core, own_state::refresh).await?;
    driver::run(core, chores::do_all).await
}

/// Deletes a message for everyone, and uses `proof` if the day's allowance of old messages is used
/// up.
pub(crate) async fn delete_with_proof(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    proof: &RecoverySecret,
) -> Result<()> {
    let message = reading::locate(core, chat, message).await?;
    match sending::delete(core, message).await {
        Err(error) if error.kind() == ErrorKind::NeedsProof => {}
        outcome => return outcome,
    }
    let request = AllowDeletion {
        device: core.me.device.id,
    };
    let advice = "a passphrase has only just enrolled this device, so it cannot allow that; give \
                  the recovery code";
    let access = open_own(core, proof).await?;
    let mut outcome = Ok(());
    // Each call allows one row to go, and each of the message's edits is a row.
    for _ in 0..=limits::LISTED_EDITS {
        access
            .call(&request)
            .await
            .map_err(|error| error.explain(RefusalCode::MustWait, ErrorKind::NeedsProof, advice))?;
        outcome = sending::delete(core, message).await;
        if !matches!(&outcome, Err(error) if error.kind() == ErrorKind::NeedsProof) {
            break;
        }
    }
    outcome
}

async fn open_own(core: &Core, secret: &RecoverySecret) -> Result<HolderAccess> {
    let unsealed = unseal_own(core, secret).await?;
    let was_pending = unsealed.completion.is_some();
    let (access, _) = envelopes::enter(&core.session.server(), secret, unsealed).await?;
    if was_pending {
        // The method has just added itself to the chain.
        driver::run(core, own_state::refresh).await?;
    }
    Ok(access)
}

async fn unseal_own(core: &Core, secret: &RecoverySecret) -> Result<Unsealed> {
    let unsealed = envelopes::unseal(&core.session.server(), secret).await?;
    let advice = "that secret belongs to another account; use this account's own";
    ensure(
        unsealed.account == core.me.account,
        ErrorKind::WrongSecret,
        advice,
    )?;
    Ok(unsealed)
}
