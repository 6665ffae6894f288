//! Gets an account back on a new device, and takes it back from a thief. Whom the link adds and
//! removes is left to `ledger::plans::enrolment_plan`.
//!
//! A restore that was cut short goes on when it is run again in the same folder.

use heirloom_protocol::{
    crypto::Secret,
    limits,
    wire::{HolderKind, RefusalCode},
};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{
        account::{recovery, unfinished},
        context::Callback,
        core::Core,
        driver,
        fetch::{envelopes, holder_access::HolderAccess, own_state},
        ingest::log,
        publish::account_links::{self, Signer},
        sync::catch_up,
        upkeep::chores,
    },
    ledger::{
        plans::{
            account_plan::{self, AccountChange, Newcomer},
            enrolment_plan,
        },
        trust::{chains, contact_trust, escrows, requests},
    },
    model::{NoticeKind, Options, PendingChange, RecoverySecret, Restore, checked_device_name},
    remote::server::Server,
    store::{self, Tx, state},
    views::devices,
};

pub(crate) async fn run(options: Options, request: Restore) -> Result<Core> {
    let server = Server::at(&request.server)?;
    let device_name = checked_device_name(&request.device_name)?;
    let earlier = Core::open_if_set_up(options.clone()).await?;
    server.check_private(
        options.allows_plain_http,
        earlier.as_ref().map(|core| core.session.server()),
    )?;
    if let Some(core) = &earlier
        && !catch_up::is_restoring(core).await?
    {
        unfinished::check_never_usable(core).await?;
    }

    let (method, escrow) = envelopes::open(&server, &request.secret).await?;
    let account = method.chain.id();
    let device_count = method
        .chain
        .active_holders()
        .filter(|holder| holder.is_device())
        .count();
    let core = match earlier {
        Some(core) if core.me.account == account && catch_up::is_restoring(&core).await? => core,
        _ if !request.removes_others && device_count >= limits::DEVICES => {
            return Err(account_plan::too_many_devices());
        }
        other => {
            if let Some(core) = other {
                unfinished::discard(&core).await?;
            }
            Core::create(options, &server, &method.chain, Secret::random(), |sql| {
                sql.set(state::RESTORING, &true)
            })
            .await?
        }
    };
    method.store_in(&core).await?;
    core.db.write(move |tx| escrows::add(tx, &[escrow])).await?;

    let device = Newcomer {
        enrolment: core.me.device.enrolment(account),
        name: Some(device_name),
    };
    if request.removes_others {
        take_back(&core, method, device).await?;
    } else {
        enrol(&core, method, device).await?;
        let show = request.on_first_screen.as_ref();
        let show = show.map(|it| &*it.0 as Callback<'_, _>);
        driver::run(&core, |cx| log::read_showing(cx, show)).await?;
    }
    Ok(core)
}

/// This takes the recovery method, so that its keys are wiped as soon as they have done their work.
async fn enrol(core: &Core, method: HolderAccess, device: Newcomer) -> Result<()> {
    let method_id = method.holder.id;
    driver::run(core, |cx| {
        let device = device.clone();
        account_links::extend(cx, Signer::RestoringMethod(&method), move |tx, own| {
            enrolment_plan::restore(tx, own, method_id, &device)
        })
    })
    .await
    .map_err(explain_unproven)
}

async fn take_back(core: &Core, method: HolderAccess, device: Newcomer) -> Result<()> {
    driver::run(core, |cx| own_state::refresh_as(cx, Some(&method))).await?;
    let (ended_requests, has_made_code) = core.db.write(begin_take_back).await?;
    let method_id = method.holder.id;
    // A thief may have the old code, so a take-back by passphrase makes a new one.
    let needs_code = method.holder.public.kind() == HolderKind::Passphrase && !has_made_code;
    let new_code = needs_code.then(RecoverySecret::new_code);
    let mut new_methods = AccountChange::default();
    if let Some(code) = &new_code {
        recovery::add_method(core, &mut new_methods, code).await?;
    }

    let methods_must_wait = match remove_others(core, &method, &device, Some(&new_methods)).await {
        Ok(()) => false,
        Err(error) if error.is(RefusalCode::MustWait) => {
            // The devices can go at once all the same.
            remove_others(core, &method, &device, None)
                .await
                .map_err(explain_unproven)?;
            true
        }
        Err(error) => return Err(error),
    };
    drop(method);
    driver::run(core, log::read).await?;
    driver::run(core, log::read_marks).await?;
    core.db
        .write(move |tx| report_take_back(tx, &ended_requests))
        .await?;

    if methods_must_wait {
        let (remove, has_asked) = core
            .db
            .read(move |tx| {
                let own = chains::own(tx)?;
                Ok((
                    enrolment_plan::other_methods(tx, &own, method_id)?,
                    tx.is_set(state::REQUEST)?,
                ))
            })
            .await?;
        if !has_asked {
            recovery::open_request(
                core,
                AccountChange {
                    remove,
                    ..new_methods
                },
            )
            .await?;
        }
    } else if let Some(code) = new_code {
        envelopes::prove(&core.session.server(), &code, core.me.account).await?;
    }
    driver::run(core, chores::do_all).await
}

/// Returns the pending requests, and whether an earlier try has made a new code already. Going on
/// must not replace that code.
pub(super) fn begin_take_back(tx: &Tx) -> Result<(Vec<PendingChange>, bool)> {
    let own = chains::own(tx)?;
    if !tx.is_set(state::TOOK_BACK_FROM)? {
        tx.set(state::TOOK_BACK_FROM, &own.length())?;
    }
    let has_made_code =
        enrolment_plan::own_code(tx, &own)?.is_some() || tx.is_set(state::REQUEST)?;
    Ok((requests::pending_changes(tx)?, has_made_code))
}

async fn remove_others(
    core: &Core,
    method: &HolderAccess,
    device: &Newcomer,
    new_methods: Option<&AccountChange>,
) -> Result<()> {
    let method_id = method.holder.id;
    driver::run(core, |cx| {
        let device = device.clone();
        let new_methods = new_methods.cloned();
        account_links::extend(cx, Signer::RestoringMethod(method), move |tx, own| {
            enrolment_plan::take_back(tx, own, method_id, &device, new_methods.as_ref())
        })
    })
    .await
}

/// Undoes the trust that the removed devices may have given, and tells the user what was done and
/// found.
pub(super) fn report_take_back(tx: &Tx, ended_requests: &[PendingChange]) -> Result<()> {
    let Some(take_back) = devices::take_back(tx)? else {
        return Ok(());
    };
    let mut sentences = devices::describe_take_back(tx, &take_back, ended_requests)?;
    if contact_trust::withdraw_all_from_elsewhere(tx)? {
        sentences.push(
            "Those contacts and members count as unverified again, until you check them here."
                .into(),
        );
    }
    store::notices::add(
        tx,
        NoticeKind::TookBack,
        chains::own(tx)?.length(),
        &sentences.join(" "),
    )
}

/// Only the removal of an unproven recovery method makes an enrolment wait.
fn explain_unproven(error: Error) -> Error {
    let advice = "after a rollback the server brought back another recovery method, which this \
                  secret cannot vouch for or yet remove; restore with that newer code or \
                  passphrase, or try again after the waiting period";
    error.explain(RefusalCode::MustWait, ErrorKind::NotAllowed, advice)
}
