//! Contacts and groups.

use heirloom_client_core::GroupChange;

use super::{
    Answer, Call,
    requests::{GroupEdit, People},
};
use crate::{
    app::{Named, refusal::Refusal},
    views::{chat_json, contact_json},
};

pub(in crate::app) async fn people(
    Named(device): Named,
    Call(call): Call<People>,
) -> Result<Answer, Refusal> {
    let client = device.client()?;
    Ok(Answer(match call {
        People::Contacts {} => client.contacts().await?.iter().map(contact_json).collect(),
        People::Contact { name } => contact_json(&client.contact(&name).await?),
        People::Verify { name, number } => {
            contact_json(&client.verify_contact(&name, &number).await?)
        }
        People::Trust { name } => contact_json(&client.trust_contact(&name).await?),
        People::Block { name, on } => contact_json(&client.block_contact(&name, on).await?),
        People::CreateGroup { title, names } => {
            chat_json(&client.create_group(&title, &names).await?)
        }
        People::ChangeGroup { chat, change } => {
            chat_json(&client.change_group(&chat, change.into()).await?)
        }
    }))
}

impl From<GroupEdit> for GroupChange {
    fn from(change: GroupEdit) -> Self {
        match change {
            GroupEdit::Add(names) => Self::Add(names),
            GroupEdit::Remove(name) => Self::Remove(vec![name]),
            GroupEdit::Promote(name) => Self::Promote(vec![name]),
            GroupEdit::Demote(name) => Self::Demote(vec![name]),
            GroupEdit::Rename(title) => Self::Rename(title),
            GroupEdit::Leave => Self::Leave,
        }
    }
}
