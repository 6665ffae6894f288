//! Contacts and groups.

use std::sync::Arc;

use heirloom_client_core::{self as sdk};
use schemars::JsonSchema;
use serde::Deserialize;

use super::NoParams;
use crate::{
    Result,
    objects::{Chat, Contact, list},
    session::Session,
    subscription::Updates,
};

pub(crate) async fn contacts(session: Arc<Session>, _: NoParams) -> Result<Vec<Contact>> {
    Ok(list(&session.client()?.contacts().await?))
}

pub(crate) async fn watch_contacts(
    session: Arc<Session>,
    _: NoParams,
    updates: Updates<Vec<Contact>>,
) -> Result {
    updates
        .follow(|| contacts(session.clone(), NoParams {}))
        .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Named {
    pub(super) name: String,
}

pub(crate) async fn contact(session: Arc<Session>, params: Named) -> Result<Contact> {
    Ok((&session.client()?.contact(&params.name).await?).into())
}

pub(crate) async fn watch_contact(
    session: Arc<Session>,
    params: Named,
    updates: Updates<Contact>,
) -> Result {
    // Only this first look asks the server. It also turns what was typed into the pinned name.
    let name = contact(session.clone(), params).await?.name;
    let read = || async { Ok((&session.client()?.stored_contact(&name).await?).into()) };
    updates.follow(read).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct VerifyContact {
    name: String,
    /// The safety number, as they read it out.
    number: String,
}

pub(crate) async fn verify_contact(
    session: Arc<Session>,
    params: VerifyContact,
) -> Result<Contact> {
    let client = session.client()?;
    Ok((&client.verify_contact(&params.name, &params.number).await?).into())
}

pub(crate) async fn trust_contact(session: Arc<Session>, params: Named) -> Result<Contact> {
    Ok((&session.client()?.trust_contact(&params.name).await?).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BlockContact {
    name: String,
    on: bool,
}

pub(crate) async fn block_contact(session: Arc<Session>, params: BlockContact) -> Result<Contact> {
    let client = session.client()?;
    Ok((&client.block_contact(&params.name, params.on).await?).into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CreateGroup {
    title: String,
    /// The other members.
    names: Vec<String>,
}

pub(crate) async fn create_group(session: Arc<Session>, params: CreateGroup) -> Result<Chat> {
    let client = session.client()?;
    Ok((&client.create_group(&params.title, &params.names).await?).into())
}

/// A change to a group. People are given by name. Each but leaving needs an admin.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum GroupChange {
    Add(Vec<String>),
    AddWithHistory(Vec<String>),
    Remove(Vec<String>),
    Promote(Vec<String>),
    Demote(Vec<String>),
    Rename(String),
    Leave,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChangeGroup {
    chat: String,
    change: GroupChange,
}

pub(crate) async fn change_group(session: Arc<Session>, params: ChangeGroup) -> Result<Chat> {
    let change = match params.change {
        GroupChange::Add(names) => sdk::GroupChange::Add(names),
        GroupChange::AddWithHistory(names) => sdk::GroupChange::AddWithHistory(names),
        GroupChange::Remove(names) => sdk::GroupChange::Remove(names),
        GroupChange::Promote(names) => sdk::GroupChange::Promote(names),
        GroupChange::Demote(names) => sdk::GroupChange::Demote(names),
        GroupChange::Rename(title) => sdk::GroupChange::Rename(title),
        GroupChange::Leave => sdk::GroupChange::Leave,
    };
    Ok((&session.client()?.change_group(params.chat, change).await?).into())
}
