//! `contact`.

use heirloom_rpc::objects;

use super::Context;
use crate::{
    args::Contact,
    failure::Outcome,
    text::{BAD, FAINT, GOOD, STRONG, Text, joined, plain, styled},
};

impl Context {
    pub(super) async fn contact(&self, command: Contact) -> Outcome {
        let client = &self.client;
        let is_online = self.briefly(self.catch_up_if_possible()).await?;
        let contacts = match command {
            Contact::List => client.contacts().await?,
            Contact::Show { name } => match client.stored_contact(&name).await {
                Ok(stored) if !is_online => vec![stored],
                Ok(_) => vec![self.briefly(client.contact(&name)).await?],
                Err(_) => vec![client.contact(&name).await?],
            },
            Contact::Verify { name, number } => {
                vec![client.verify_contact(&name, &number.concat()).await?]
            }
            Contact::Trust { name } => vec![client.trust_contact(&name).await?],
            Contact::Nickname { name, text, .. } => {
                vec![client.set_nickname(&name, text.as_deref()).await?]
            }
            Contact::Block { name, undo } => vec![client.block_contact(&name, !undo).await?],
        };
        self.out.show_all(
            contacts.iter().map(objects::Contact::from),
            contacts.iter().map(contact_text),
            "No contacts yet. Writing to someone makes them one.",
        )
    }
}

fn contact_text(it: &heirloom_client_core::Contact) -> Text {
    let notes = [
        (it.is_verified, GOOD, "[verified]"),
        (it.is_blocked, FAINT, "[blocked]"),
        (it.is_changed, BAD, "[identity changed]"),
    ];
    let notes = notes
        .into_iter()
        .filter(|(holds, ..)| *holds)
        .map(|(_, style, note)| styled(style, note));
    let heading = joined(
        [styled(STRONG, format_args!("@{}", it.person.name))]
            .into_iter()
            .chain(it.person.display_name.as_deref().map(plain))
            .chain(notes),
        " ",
    );
    let number =
        |label: &str, number: &str| plain("\n    ") + styled(FAINT, label) + "\n    " + number;
    let new = it
        .new_safety_number
        .as_ref()
        .map(|new| number("the new identity's:", new));
    heading + number("safety number:", &it.safety_number) + new.unwrap_or_default()
}
