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
        let (client, is_online) = (&self.client, self.catch_up_if_possible().await?);
        let contacts = match command {
            Contact::List => client.contacts().await?,
            Contact::Show { name } => {
                let is_it = |it: &heirloom_client_core::Contact| {
                    !is_online
                        && name
                            .trim()
                            .trim_start_matches('@')
                            .eq_ignore_ascii_case(&it.person.name)
                };
                match client.contacts().await?.into_iter().find(is_it) {
                    Some(pinned) => vec![pinned],
                    None => vec![client.contact(&name).await?],
                }
            }
            Contact::Verify { name, number } => {
                vec![client.verify_contact(&name, &number.concat()).await?]
            }
            Contact::Trust { name } => vec![client.trust_contact(&name).await?],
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
