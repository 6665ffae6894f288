//! The account's other devices: letting one in, removing one, and what a removed one has left.

use std::sync::Arc;

use heirloom_client_core::{DeviceId, ErrorKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{NoParams, refresh, while_refreshing};
use crate::{
    Failure, Id, Result, Secret,
    objects::{Approved, Devices, DoubtedDevice, Message, RemovalReview, Undeleted, list},
    session::Session,
    subscription::Updates,
};

pub(crate) async fn devices(session: Arc<Session>, _: NoParams) -> Result<Devices> {
    refresh(&session.client()?).await;
    stored_devices(&session).await
}

pub(crate) async fn watch_devices(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Devices>,
) -> Result {
    while_refreshing(&session, updates.follow(|| stored_devices(&session))).await
}

async fn stored_devices(session: &Session) -> Result<Devices> {
    let client = session.client()?;
    let mut doubted = Vec::new();
    for device in client.removed_devices().await? {
        let unconfirmed = client.unconfirmed(device.id).await?.len();
        let deleted = client.deleted_by(device.id).await?;
        if unconfirmed > 0 || deleted > 0 {
            doubted.push(DoubtedDevice {
                device: (&device).into(),
                unconfirmed,
                deleted,
            });
        }
    }
    let active = list(&client.devices().await?);
    Ok(Devices { active, doubted })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Link {
    /// The link code that the new device shows.
    code: Secret,
}

pub(crate) async fn inspect_link(session: Arc<Session>, params: Link) -> Result<String> {
    let approval = session
        .client()?
        .approval(params.code.expose_secret())
        .await?;
    Ok(approval.device_name().into())
}

pub(crate) async fn approve_link(session: Arc<Session>, params: Link) -> Result<Approved> {
    let approval = session
        .client()?
        .approval(params.code.expose_secret())
        .await?;
    let name = approval.device_name().into();
    let device = Id(approval.approve().await?);
    Ok(Approved { device, name })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OneDevice {
    device: Id<DeviceId>,
}

pub(crate) async fn remove_device(
    session: Arc<Session>,
    params: OneDevice,
) -> Result<RemovalReview> {
    let removal = session.client()?.remove_device(params.device.0).await?;
    Ok(RemovalReview {
        removal: (&removal).into(),
        choices: removal.choices,
    })
}

pub(crate) async fn undelete(session: Arc<Session>, params: OneDevice) -> Result<Undeleted> {
    let messages = session.client()?.undelete(params.device.0, None).await?;
    Ok(Undeleted { messages })
}

pub(crate) async fn unconfirmed(session: Arc<Session>, params: OneDevice) -> Result<Vec<Message>> {
    Ok(list(&session.client()?.unconfirmed(params.device.0).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Vouch {
    device: Id<DeviceId>,
    /// How many messages the user was shown. If there are more or fewer by now, the call fails.
    count: usize,
}

pub(crate) async fn vouch(session: Arc<Session>, params: Vouch) -> Result {
    let client = session.client()?;
    let messages = client.unconfirmed(params.device.0).await?;
    if messages.len() != params.count {
        let advice = "those messages have changed; look at them again";
        return Err(Failure::of_kind(ErrorKind::Busy, advice));
    }
    Ok(client.vouch(params.device.0, &messages).await?)
}
