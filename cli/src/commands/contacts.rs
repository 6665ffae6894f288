//! `contact`.

use super::Context;
use crate::{args::Contact, failure::Outcome, views::contact_json};

impl Context {
    pub(super) async fn contact(&self, command: Contact) -> Outcome {
        let (client, is_online) = (&self.client, self.catch_up_if_possible().await?);
        let contacts = match command {
            Contact::List => client.contacts().await?,
            Contact::Show { name } => {
                let is_it = |it: &heirloom_client_core::Contact| {
                    !is_online && name.trim().trim_start_matches('@').eq_ignore_ascii_case(&it.person.name)
                };
                match client.contacts().await?.into_iter().find(is_it) {
                    Some(pinned) => vec![pinned],
                    None => vec![client.contact(&name).await?],
                }
            }
            Contact::Verify { name, number } => vec![client.verify_contact(&name, &number.concat()).await?],
            Contact::Trust { name } => vec![client.trust_contact(&name).await?],
            Contact::Block { name, undo } => vec![client.block_contact(&name, !undo).await?],
        };
        contacts.iter().try_for_each(|it| {
            self.out.show(contact_json(it), || {
                let notes = [
                    (it.is_verified, " [verified]"),
                    (it.is_blocked, " [blocked]"),
                    (it.is_changed, " [identity changed]"),
                ];
                let notes: String = notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect();
                let new = it
                    .new_safety_number
                    .as_ref()
                    .map_or(String::new(), |new| format!("\n    the new identity's: {new}"));
                format!("@{}{notes}\n    safety number: {}{new}", it.person.name, it.safety_number)
            })
        })
    }
}
