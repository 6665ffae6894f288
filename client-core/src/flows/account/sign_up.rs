//! Makes an account and its first device. The first link and its keys are stored before the server
//! hears of them, so a sign-up that was cut short can be finished.

use heirloom_protocol::{
    Hash, Name, Record, VERSION,
    account::AccountChain,
    crypto::Secret,
    wire::{AccountLink, AccountLinks, ExtendAccount, Founding, HolderKind, NewHolder},
};

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{
        account::unfinished,
        core::Core,
        driver,
        fetch::{
            envelopes::{self, NewMethod},
            holder_access,
        },
        ingest::log,
    },
    keys::{HolderKey, PersonKey},
    ledger::{
        intake::learning,
        trust::{chains, escrows},
    },
    model::{Options, RecoverySecret, SignUp, checked_device_name, typed_name},
    remote::server::Server,
    store::state,
};

pub(crate) async fn run(options: Options, request: SignUp) -> Result<Core> {
    let name = typed_name(&request.name)?;
    let server = Server::at(&request.server)?;
    let passphrase = request
        .passphrase
        .as_ref()
        .map(|typed| RecoverySecret::new_passphrase(&name, typed))
        .transpose()?;
    let earlier = Core::open_if_set_up(options.clone()).await?;
    server.check_private(
        options.allows_plain_http,
        earlier.as_ref().map(|core| core.session.server()),
    )?;
    let core = match earlier {
        Some(core) if is_same_sign_up(&core, &name, &server).await? => core,
        other => {
            if let Some(core) = other {
                unfinished::discard(&core).await?;
            }
            create_device(options, &server, &name, &request, passphrase.as_ref()).await?
        }
    };
    let Some(founding) = core.db.read(|tx| tx.get(state::FOUNDING)).await? else {
        return Err(core.folder_in_use());
    };
    register(
        &core,
        ExtendAccount {
            invite: request.invite,
            ..founding
        },
    )
    .await?;

    let code = core.db.read(escrows::unsaved_code).await?;
    if let Some(code) = &code {
        envelopes::prove(
            &server,
            &RecoverySecret::code(&code.expose_secret())?,
            core.me.account,
        )
        .await?;
    }
    if let Some(passphrase) = &passphrase {
        envelopes::prove(&server, passphrase, core.me.account).await?;
    }
    driver::run(&core, log::read).await?;
    if code.is_none() {
        // With a code, the sign-up is over only once the user has saved it.
        core.db.write(|tx| tx.clear(state::FOUNDING)).await?;
    }
    Ok(core)
}

async fn is_same_sign_up(core: &Core, name: &Name, server: &Server) -> Result<bool> {
    Ok(core.me.name == name.as_str()
        && core.session.server().url() == server.url()
        && core.db.read(|tx| tx.is_set(state::FOUNDING)).await?)
}

/// Has the server accept the first link, and stores it.
async fn register(core: &Core, founding: ExtendAccount) -> Result<()> {
    let acceptance = match driver::call(core, &founding).await {
        Ok(acceptance) => acceptance,
        Err(error) => {
            // A folder whose account never came to be is left free for another try.
            let is_refused = matches!(error.kind(), ErrorKind::NameTaken | ErrorKind::BadInvite);
            if is_refused
                && core
                    .db
                    .read(|tx| chains::account_length(tx, tx.me.account))
                    .await?
                    == 0
            {
                core.erase().await?;
            }
            return Err(error);
        }
    };
    core.db
        .write(move |tx| {
            let links = AccountLinks {
                account: tx.me.account,
                first: 0,
                links: vec![founding.link.endorsed(acceptance)],
            };
            escrows::add(tx, &founding.escrows)?;
            learning::add_own_links(tx, &links, &founding.boxes, &tx.me.device)?
        })
        .await
}

async fn create_device(
    options: Options,
    server: &Server,
    name: &Name,
    request: &SignUp,
    passphrase: Option<&RecoverySecret>,
) -> Result<Core> {
    let device_name = checked_device_name(&request.device_name)?;
    let info = server.info().await?;
    let code = request.has_code.then(RecoverySecret::new_code);
    // The code's method comes first, if there is a code.
    let mut methods = Vec::new();
    for secret in [code.as_ref(), passphrase].into_iter().flatten() {
        methods.push(NewMethod::make(server, secret).await?);
    }
    let unsaved = code.zip(methods.first().map(|method| method.holder.id));

    let seed = Secret::random();
    let device = HolderKey::new(&seed, HolderKind::Device);
    let person_key = PersonKey::new(Secret::random());
    let mut link = AccountLink {
        version: VERSION,
        founding: Some(Founding {
            name: name.to_string(),
            server: info.server,
        }),
        signer: device.id,
        created_at: options.clock.now(),
        generation: Some(person_key.generation(Hash::default(), &[])),
        ..AccountLink::default()
    };
    link.add.push(NewHolder {
        enrolment: device.founding_enrolment(device.id),
        sealed_name: Some(person_key.seal_device_name(device.id, &device_name)),
    });
    for method in &methods {
        link.add.push(NewHolder {
            enrolment: method.holder.founding_enrolment(device.id),
            sealed_name: None,
        });
    }
    let link = link.sign(&device.signing);
    let chain =
        AccountChain::start(&link).map_err(|invalid| Error::invalid("the new account", invalid))?;
    let founding = ExtendAccount {
        link,
        boxes: chain
            .holders()
            .map(|holder| person_key.box_to(chain.id(), chain.head().hash, holder, &device))
            .collect(),
        escrows: methods
            .into_iter()
            .map(|method| method.into_escrow(chain.id(), chain.head()))
            .collect(),
        ..ExtendAccount::default()
    };

    let recovery_delay = holder_access::recovery_delay(&info);
    Core::create(options, server, &chain, seed, move |sql| {
        sql.set(state::FOUNDING, &founding)?;
        sql.set(state::RECOVERY_WAIT, &recovery_delay)?;
        if let Some((code, holder)) = unsaved {
            escrows::add_unsaved_code(sql, holder, &code)?;
        }
        Ok(())
    })
    .await
}
