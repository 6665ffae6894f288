//! Being woken by a push, and what to show the user then.

use std::{sync::Arc, time::Duration};

use heirloom_client_core::PushEndpoint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::NoParams;
use crate::{Failure, Result, Secret, objects::Message, session::Session};

/// A browser gives a woken page about half a minute, and has its own work to do in that.
const LONGEST_FETCH: Duration = Duration::from_secs(10);

/// A new message that is worth an alert.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Alert {
    /// Its chat's title.
    title: String,
    message: Message,
}

pub(crate) async fn notifications(session: Arc<Session>, _: NoParams) -> Result<Vec<Alert>> {
    let mut alerts = Vec::new();
    for notification in session.client()?.notifications(LONGEST_FETCH).await? {
        alerts.push(Alert {
            message: (&notification.message).into(),
            title: notification.title,
        });
    }
    Ok(alerts)
}

pub(crate) async fn push_key(session: Arc<Session>, _: NoParams) -> Result<String> {
    Ok(hex::encode(session.client()?.push_key().await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetPush {
    /// Null ends the wake-ups.
    endpoint: Option<Endpoint>,
}

/// A Web Push subscription.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Endpoint {
    url: String,
    /// Its public key, in hex.
    p256dh: String,
    /// Its secret, in hex.
    auth: Secret,
}

pub(crate) async fn set_push(session: Arc<Session>, params: SetPush) -> Result {
    let decode = |text: &str| {
        hex::decode(text).map_err(|_| Failure::new("bad_input", "write p256dh and auth in hex"))
    };
    let endpoint = match &params.endpoint {
        Some(endpoint) => Some(PushEndpoint::new(
            &endpoint.url,
            &decode(&endpoint.p256dh)?,
            &decode(endpoint.auth.expose_secret())?,
        )),
        None => None,
    };
    Ok(session.client()?.set_push(endpoint).await?)
}
