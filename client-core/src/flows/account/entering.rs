//! Lets a device or a reader in, once a claim has opened its set's envelope. Whom the link adds and
//! removes is left to `ledger::plans::enrolment_plan`.

use heirloom_protocol::{
    crypto::Secret,
    wire::{HolderKind, RefusalCode},
};

use crate::{
    error::Result,
    flows::{
        account::{recovery, restore},
        core::Core,
        driver,
        fetch::{envelopes, holder_access::HolderAccess, own_state},
        ingest::log,
        publish::account_links::{self, Signer},
        upkeep::chores,
    },
    ledger::{
        plans::{
            account_plan::{AccountChange, Newcomer},
            enrolment_plan,
        },
        trust::escrows,
    },
    model::{Options, RecoverySecret},
    remote::server::Server,
    store::{self, state},
};

pub(super) struct Entry<'a> {
    pub(super) options: Options,
    pub(super) server: &'a Server,
    /// The seed of the keys that the claim named.
    pub(super) seed: Secret,
    pub(super) device_name: String,
    pub(super) removes_others: bool,
}

pub(super) async fn enter(entry: Entry<'_>, method: HolderAccess) -> Result<Core> {
    let is_heir = method.holder.public.kind() == HolderKind::Heir;
    let core = match Core::open_if_set_up(entry.options.clone()).await? {
        Some(core) => core,
        None => {
            let set_up = move |sql: &store::Sql| {
                if is_heir {
                    sql.set(state::IS_READER, &true)?;
                }
                sql.set(state::RESTORING, &true)
            };
            Core::create(
                entry.options,
                entry.server,
                &method.chain,
                entry.seed,
                set_up,
            )
            .await?
        }
    };
    method.store_in(&core).await?;
    // The link starts a generation, which has to be boxed to pending codes too.
    driver::run(&core, |cx| own_state::refresh_as(cx, Some(&method))).await?;
    let newcomer = Newcomer {
        enrolment: core.me.device.enrolment(core.me.account),
        name: Some(entry.device_name),
    };
    if is_heir {
        add_reader(&core, method, newcomer).await?;
    } else {
        add_device(&core, method, newcomer, entry.removes_others).await?;
    }
    finish(&core).await?;
    Ok(core)
}

async fn add_reader(core: &Core, method: HolderAccess, reader: Newcomer) -> Result<()> {
    let set = method.holder.id;
    driver::run(core, |cx| {
        let reader = reader.clone();
        account_links::extend(cx, Signer::RestoringMethod(&method), move |tx, own| {
            Ok(enrolment_plan::by_heir(tx, own, set, &reader))
        })
    })
    .await
}

async fn add_device(
    core: &Core,
    method: HolderAccess,
    device: Newcomer,
    removes_others: bool,
) -> Result<()> {
    let mut ended_requests = Vec::new();
    if removes_others {
        (ended_requests, _) = core.db.write(restore::begin_take_back).await?;
    }
    let mut new_code = AccountChange::default();
    recovery::add_method(core, &mut new_code, &RecoverySecret::new_code()).await?;
    let set = method.holder.id;
    driver::run(core, |cx| {
        let device = device.clone();
        let new_code = new_code.clone();
        account_links::extend(cx, Signer::RestoringMethod(&method), move |tx, own| {
            enrolment_plan::by_guardians(tx, own, set, &device, &new_code, removes_others)
        })
    })
    .await?;
    if removes_others {
        driver::run(core, log::read).await?;
        driver::run(core, log::read_marks).await?;
        core.db
            .write(move |tx| restore::report_take_back(tx, &ended_requests))
            .await?;
    }
    Ok(())
}

/// Finishes a claim that was cut short after the server had accepted its link. By then the claim is
/// over, and guardians' shares are used up.
pub(super) async fn go_on_if_enrolled(options: &Options) -> Result<Option<Core>> {
    let Some(core) = Core::open_if_set_up(options.clone()).await? else {
        return Ok(None);
    };
    // Another process may have given the folder a device of its own while this claim was open.
    if core.db.read(|tx| store::claims::own(tx)).await?.is_none() {
        return Err(core.folder_in_use());
    }
    match driver::run(&core, own_state::refresh).await {
        Err(error) if error.is(RefusalCode::NotSignedIn) => return Ok(None),
        outcome => outcome?,
    }
    finish(&core).await?;
    Ok(Some(core))
}

async fn finish(core: &Core) -> Result<()> {
    driver::run(core, log::read).await?;
    if let Some(code) = core.db.read(escrows::unsaved_code).await? {
        let code = RecoverySecret::code(&code.expose_secret())?;
        envelopes::prove(&core.session.server(), &code, core.me.account).await?;
    }
    driver::run(core, chores::do_all).await?;
    core.db.write(store::claims::erase_own).await
}
