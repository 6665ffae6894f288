//! Display names, nicknames and pictures, and the privacy setting. A picture is small enough to go
//! in a call, in hex.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{InChat, NoParams, once_saved, people::Named};
use crate::{
    Failure, Result,
    objects::{Contact, Profile, list},
    session::Session,
    subscription::Updates,
};

pub(crate) async fn people(session: Arc<Session>, _: NoParams) -> Result<Vec<Profile>> {
    Ok(list(&session.client()?.profiles().await?))
}

pub(crate) async fn watch_people(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Vec<Profile>>,
) -> Result {
    updates
        .follow(|| people(session.clone(), NoParams {}))
        .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetDisplayName {
    /// Up to 64 characters, with no `@`. Null removes it.
    text: Option<String>,
}

pub(crate) async fn set_display_name(session: Arc<Session>, params: SetDisplayName) -> Result {
    once_saved(
        session
            .client()?
            .set_display_name(params.text.as_deref())
            .await,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetNickname {
    name: String,
    /// Null removes it.
    text: Option<String>,
}

pub(crate) async fn set_nickname(session: Arc<Session>, params: SetNickname) -> Result<Contact> {
    let client = session.client()?;
    Ok((&client
        .set_nickname(&params.name, params.text.as_deref())
        .await?)
        .into())
}

pub(crate) async fn picture(session: Arc<Session>, params: Named) -> Result<Option<String>> {
    Ok(session
        .client()?
        .picture(&params.name)
        .await?
        .map(hex::encode))
}

pub(crate) async fn group_picture(session: Arc<Session>, params: InChat) -> Result<Option<String>> {
    Ok(session
        .client()?
        .group_picture(params.chat)
        .await?
        .map(hex::encode))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetPicture {
    /// A JPEG, PNG, WebP or GIF, in hex. Null removes it.
    picture: Option<String>,
}

pub(crate) async fn set_picture(session: Arc<Session>, params: SetPicture) -> Result {
    once_saved(session.client()?.set_picture(decode(params.picture)?).await)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetGroupPicture {
    chat: String,
    /// A JPEG, PNG, WebP or GIF, in hex. Null removes it.
    picture: Option<String>,
}

pub(crate) async fn set_group_picture(session: Arc<Session>, params: SetGroupPicture) -> Result {
    let client = session.client()?;
    once_saved(
        client
            .set_group_picture(params.chat, decode(params.picture)?)
            .await,
    )
}

fn decode(picture: Option<String>) -> Result<Option<Vec<u8>>> {
    let bytes = picture.map(hex::decode).transpose();
    bytes.map_err(|_| Failure::new("bad_input", "write the picture in hex"))
}

/// What others learn of the user.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Privacy {
    /// Whether this account's reading and typing are kept from others.
    hides_activity: bool,
}

pub(crate) async fn privacy(session: Arc<Session>, _: NoParams) -> Result<Privacy> {
    let hides_activity = session.client()?.hides_activity().await?;
    Ok(Privacy { hides_activity })
}

pub(crate) async fn watch_privacy(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Privacy>,
) -> Result {
    updates
        .follow(|| privacy(session.clone(), NoParams {}))
        .await
}

pub(crate) async fn set_privacy(session: Arc<Session>, params: Privacy) -> Result {
    once_saved(
        session
            .client()?
            .set_hides_activity(params.hides_activity)
            .await,
    )
}
