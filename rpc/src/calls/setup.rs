//! Giving the device an account, moving it, and taking the account away.

use std::sync::Arc;

use heirloom_client_core::{self as sdk, Client, DeviceLink, ErrorKind, Options, RecoverySecret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{NoParams, qr_code, refresh, while_refreshing};
use crate::{
    Failure, Result, Secret,
    objects::{Accepted, Backfill, Identity, Leaving, LinkCode, list},
    session::{Linking, Session},
    subscription::Updates,
    words,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SignUp {
    server: String,
    name: String,
    /// What the account's other devices call this one.
    device_name: String,
    invite: Option<Secret>,
    /// Accepts an `http://` address beyond this machine.
    #[serde(default)]
    allow_plain_http: bool,
    /// After `unfinished_sign_up`, discards the set-up that was cut short. A finished one stays.
    #[serde(default)]
    discard_unfinished: bool,
}

pub(crate) async fn sign_up(session: Arc<Session>, params: SignUp) -> Result<Identity> {
    let mut request =
        sdk::SignUp::new(&params.server, &params.name).device_name(&params.device_name);
    if let Some(invite) = &params.invite {
        request = request.invite(invite.expose_secret());
    }
    let consent = Consent {
        allow_plain_http: params.allow_plain_http,
        discard_unfinished: params.discard_unfinished,
    };
    let options = options(&session, &params.server, consent).await?;
    let client = unless_taken(&session, Client::sign_up(options, request).await).await?;
    let identity = Identity::from(&client);
    session.service.adopt(client, None);
    Ok(identity)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Restore {
    server: String,
    /// The recovery code or, with `name`, the passphrase.
    secret: Secret,
    name: Option<String>,
    device_name: String,
    /// Takes the account back from a thief: every other device and recovery method goes.
    #[serde(default)]
    remove_others: bool,
    #[serde(default)]
    allow_plain_http: bool,
    /// As for `sign_up`.
    #[serde(default)]
    discard_unfinished: bool,
}

pub(crate) async fn restore(session: Arc<Session>, params: Restore) -> Result<Accepted> {
    let typed = params.secret.expose_secret();
    let secret = match &params.name {
        Some(name) => RecoverySecret::passphrase(name, typed)?,
        None => RecoverySecret::code(typed)?,
    };
    let repair = secret.repair().map(String::from);
    let mut request = sdk::Restore::new(&params.server, secret).device_name(&params.device_name);
    if params.remove_others {
        request = request.remove_others();
    }
    let consent = Consent {
        allow_plain_http: params.allow_plain_http,
        discard_unfinished: params.discard_unfinished,
    };
    let options = options(&session, &params.server, consent).await?;
    let service = session.service.clone();
    let request = request.on_first_screen(move |chats| {
        service.update(|state| state.first_screen = list(&chats));
    });
    let restored = Client::restore(options, request).await;
    if restored.is_err() {
        session.service.update(|state| state.first_screen.clear());
    }
    let client = unless_taken(&session, restored).await?;
    session.service.adopt(client, Some(Backfill::STARTING));
    session.service.state().repair = repair.clone();
    Ok(Accepted { repair })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StartLink {
    server: String,
    device_name: String,
    #[serde(default)]
    allow_plain_http: bool,
    /// As for `sign_up`.
    #[serde(default)]
    discard_unfinished: bool,
}

pub(crate) async fn start_link(session: Arc<Session>, params: StartLink) -> Result<LinkCode> {
    let consent = Consent {
        allow_plain_http: params.allow_plain_http,
        discard_unfinished: params.discard_unfinished,
    };
    let options = options(&session, &params.server, consent).await?;
    let started = DeviceLink::start(options, &params.server, &params.device_name).await;
    let link = unless_taken(&session, started).await?;
    let code = link.code();
    let mut linking = session.linking();
    linking.stop.cancel();
    *linking = Linking {
        link: Some(link),
        stop: session.ending.child_token(),
    };
    Ok(LinkCode {
        qr: qr_code(&code),
        code: code.into(),
    })
}

pub(crate) async fn await_link(session: Arc<Session>, _: NoParams) -> Result<Identity> {
    let link = session.linking().link.take().ok_or_else(|| {
        let advice = "no link is waiting on this connection; call `start_link` first";
        Failure::of_kind(ErrorKind::NotFound, advice)
    })?;
    let stop = session.linking().stop.clone();
    let Some(finished) = stop.run_until_cancelled(link.finish()).await else {
        let advice = "the link was given up before it was approved; start another";
        return Err(Failure::new("cancelled", advice));
    };
    let client = finished?;
    let identity = Identity::from(&client);
    session.service.adopt(client, Some(Backfill::STARTING));
    Ok(identity)
}

pub(crate) async fn cancel_link(session: Arc<Session>, _: NoParams) -> Result {
    let mut linking = session.linking();
    linking.link = None;
    linking.stop.cancel();
    Ok(())
}

/// What the user has agreed to, after a set-up was refused without it.
pub(super) struct Consent {
    pub(super) allow_plain_http: bool,
    pub(super) discard_unfinished: bool,
}

pub(super) async fn options(session: &Session, server: &str, consent: Consent) -> Result<Options> {
    let host = &session.service.host;
    let mut options = host.new_device().await?;
    if consent.discard_unfinished {
        options = options.discard_unfinished();
    }
    // The program's own server is on this machine, whatever address it listens on.
    let is_own = host
        .local_server()
        .is_some_and(|local| local.server == server);
    if consent.allow_plain_http || is_own {
        return Ok(options.allow_plain_http());
    }
    Ok(options)
}

/// Passes the outcome of a set-up on. If another process has set a device up here since the service
/// started, the service first opens that one.
pub(super) async fn unless_taken<T>(session: &Session, outcome: sdk::Result<T>) -> Result<T> {
    let is_taken = matches!(&outcome, Err(error) if error.kind() == ErrorKind::FolderInUse);
    if is_taken
        && session.client().is_err()
        && let Some(options) = session.service.host.stored_device().await?
    {
        session.service.open(options).await?;
    }
    Ok(outcome?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetServer {
    url: String,
    #[serde(default)]
    allow_plain_http: bool,
}

pub(crate) async fn set_server(session: Arc<Session>, params: SetServer) -> Result {
    let client = session.client()?;
    if params.allow_plain_http {
        client.set_server_allowing_plain_http(&params.url).await?;
    } else {
        client.set_server(&params.url).await?;
    }
    // A listener that met another server at the old address has stopped, so a new one is started.
    session.service.adopt(client, None);
    Ok(())
}

pub(crate) async fn leaving(session: Arc<Session>, _: NoParams) -> Result<Leaving> {
    refresh(&session.client()?).await;
    stored_leaving(&session).await
}

pub(crate) async fn watch_leaving(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Leaving>,
) -> Result {
    while_refreshing(&session, updates.follow(|| stored_leaving(&session))).await
}

async fn stored_leaving(session: &Session) -> Result<Leaving> {
    let leaving = session.client()?.leaving().await?;
    let losses = words::losses(&leaving).into_iter();
    Ok(Leaving {
        losses: losses.map(|loss| loss.message).collect(),
        has_way_back: leaving.has_way_back,
    })
}

pub(crate) async fn logout(session: Arc<Session>, _: NoParams) -> Result {
    session.client()?.logout().await?;
    session.service.forget();
    Ok(())
}

pub(crate) async fn wipe(session: Arc<Session>, _: NoParams) -> Result {
    session.client()?.erase().await?;
    session.service.forget();
    Ok(())
}
