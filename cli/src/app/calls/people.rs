//! Contacts and groups.

use heirloom_client_core::GroupChange;
use serde::Deserialize;

use super::{Answer, Call};
use crate::{
    app::{Named, refusal::Refusal},
    views::{chat_json, contact_json},
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::app) enum People {
    Contacts {},
    Contact { name: String },
    Verify { name: String, number: String },
    Trust { name: String },
    Block { name: String, on: bool },
    CreateGroup { title: String, names: Vec<String> },
    ChangeGroup { chat: String, change: Change },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::app) enum Change {
    Add(Vec<String>),
    Remove(String),
    Promote(String),
    Demote(String),
    Rename(String),
    Leave,
}

pub(in crate::app) async fn people(Named(device): Named, Call(call): Call<People>) -> Result<Answer, Refusal> {
    let client = device.client()?;
    Ok(Answer(match call {
        People::Contacts {} => client.contacts().await?.iter().map(contact_json).collect(),
        People::Contact { name } => contact_json(&client.contact(&name).await?),
        People::Verify { name, number } => contact_json(&client.verify_contact(&name, &number).await?),
        People::Trust { name } => contact_json(&client.trust_contact(&name).await?),
        People::Block { name, on } => contact_json(&client.block_contact(&name, on).await?),
        People::CreateGroup { title, names } => chat_json(&client.create_group(&title, &names).await?),
        People::ChangeGroup { chat, change } => chat_json(&client.change_group(&chat, change.into()).await?),
    }))
}

impl From<Change> for GroupChange {
    fn from(change: Change) -> Self {
        match change {
            Change::Add(names) => Self::Add(names),
            Change::Remove(name) => Self::Remove(vec![name]),
            Change::Promote(name) => Self::Promote(vec![name]),
            Change::Demote(name) => Self::Demote(vec![name]),
            Change::Rename(title) => Self::Rename(title),
            Change::Leave => Self::Leave,
        }
    }
}
