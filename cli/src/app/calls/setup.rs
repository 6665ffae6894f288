//! Giving a folder a device, and taking it away.

use std::{fs, sync::Arc};

use axum::extract::State;
use heirloom_client_core::{Client, DeviceLink, ErrorKind, RecoverySecret, Restore, SignUp};
use serde_json::{Value, json};

use super::{Answer, Call, requests::Setup};
use crate::{
    app::{
        App, Named,
        device::{Backfill, Device},
        refusal::Refusal,
        views,
    },
    failure::Failure,
};

pub(in crate::app) async fn setup(
    State(app): State<Arc<App>>,
    Named(device): Named,
    Call(call): Call<Setup>,
) -> Result<Answer, Refusal> {
    // A page that is closed halfway must not leave half a device. One that stops waiting for a link
    // withdraws it.
    if matches!(call, Setup::AwaitLink {}) {
        return run(app, device, call).await.map(Answer);
    }
    let outcome = tokio::spawn(run(app, device.clone(), call)).await;
    let outcome =
        outcome.map_err(|_| Refusal::new("closed", "the app is stopping; start it again"))?;
    // The command may have set the folder up since the app started.
    if outcome
        .as_ref()
        .is_err_and(|it| it.code == ErrorKind::FolderInUse.code())
        && device.client().is_err()
    {
        device.open(device.home()).await?;
    }
    outcome.map(Answer)
}

async fn run(app: Arc<App>, device: Arc<Device>, call: Setup) -> Result<Value, Refusal> {
    let options = |server: &str, is_allowed: bool| {
        // The server that `up` runs is on this machine, whatever address it listens on.
        let is_own = app.local.as_ref().is_some_and(|local| local.url == server);
        // Making a key may wait for Argon2id, or for the key store to be unlocked.
        tokio::task::block_in_place(|| device.home().options_for_setup(is_allowed || is_own))
    };
    match call {
        Setup::Ping {} => {}
        Setup::SignUp {
            server,
            allow_plain_http,
            device_name,
            name,
            invite,
        } => {
            let request = SignUp::new(&server, &name).device_name(&device_name);
            let request = invite
                .iter()
                .fold(request, |request, invite| request.invite(invite));
            device.adopt(
                Client::sign_up(options(&server, allow_plain_http)?, request).await?,
                None,
            );
        }
        Setup::Restore {
            server,
            allow_plain_http,
            device_name,
            name,
            secret,
            remove_others,
        } => {
            let secret = match name {
                Some(name) => RecoverySecret::passphrase(&name, &secret.0)?,
                None => RecoverySecret::code(&secret.0)?,
            };
            let repair = json!({"repair": secret.repair()});
            let request = Restore::new(&server, secret).device_name(&device_name);
            let request = if remove_others {
                request.remove_others()
            } else {
                request
            };
            device.adopt(
                Client::restore(options(&server, allow_plain_http)?, request).await?,
                Some(Backfill::Running(None)),
            );
            return Ok(repair);
        }
        Setup::StartLink {
            server,
            allow_plain_http,
            device_name,
        } => {
            let link =
                DeviceLink::start(options(&server, allow_plain_http)?, &server, &device_name)
                    .await?;
            let code = link.code();
            device.standing().link = Some(link);
            return Ok(json!({"code": *code, "qr": views::qr_code(&code)}));
        }
        Setup::AwaitLink {} => {
            let link = device
                .standing()
                .link
                .take()
                .ok_or_else(Refusal::malformed)?;
            device.adopt(link.finish().await?, Some(Backfill::Running(None)));
        }
        Setup::Logout {} => device.client()?.logout().await.map(|()| device.forget())?,
        Setup::Wipe {} => device.client()?.erase().await.map(|()| device.forget())?,
        Setup::EndTour {} => {
            let mark = &app.local.as_ref().ok_or_else(Refusal::malformed)?.tour_mark;
            let folder = mark.parent().map_or(Ok(()), crate::home::private_folder);
            folder
                .and_then(|()| fs::write(mark, ""))
                .map_err(|error| Failure::file(mark, error))?;
            app.changes.send_replace(());
        }
    }
    Ok(Value::Null)
}
