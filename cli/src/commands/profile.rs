//! `profile`.

use std::{fs::File, io::Write, path::Path};

use heirloom_client_core::Error;

use super::Context;
use crate::{
    args::{Profile, SetProfile},
    failure::{Failure, Outcome},
    input,
    lines::person_text,
    objects::ShownProfile,
};

impl Context {
    pub(super) async fn profile(&self, command: Profile) -> Outcome {
        match command {
            Profile::Show { name, save_picture } => {
                self.briefly(self.catch_up_if_possible()).await?;
                let name = name.as_deref().unwrap_or(self.client.name());
                if let Some(path) = save_picture {
                    self.save_picture(name, &path).await?;
                }
                self.show_profile(name).await
            }
            Profile::Set(args) => self.set_profile(args).await,
        }
    }

    async fn show_profile(&self, name: &str) -> Outcome {
        let person = self.client.stored_contact(name).await?.person;
        let profiles = self.client.profiles().await?;
        let profile = profiles
            .iter()
            .find(|it| it.person.account == person.account);
        let is_own = person.account == self.client.account();
        let shown = ShownProfile {
            name: &person.name,
            display_name: profile.and_then(|it| it.own_name.as_deref()),
            nickname: profile.and_then(|it| it.nickname.as_deref()),
            has_picture: person.picture.is_some(),
            hides_activity: is_own.then_some(self.client.hides_activity().await?),
        };
        let picture = if shown.has_picture { "a" } else { "no" };
        let activity = match shown.hides_activity {
            Some(true) => " Others do not see what you have read, or when you type.",
            Some(false) => " Others see what you have read, and when you type.",
            None => "",
        };
        self.out.show(shown, || {
            format!(
                "{}, with {picture} picture.{activity}",
                person_text(&person)
            )
        })
    }

    async fn save_picture(&self, name: &str, path: &Path) -> Outcome {
        let Some(picture) = self.client.picture(name).await? else {
            let advice = "this device has no picture of them; it comes once they accept a chat";
            return Err(Failure::refused("not_found", advice));
        };
        File::create_new(path)
            .and_then(|mut file| file.write_all(&picture))
            .map_err(|error| Failure::file(path, error))
    }

    async fn set_profile(&self, args: SetProfile) -> Outcome {
        let client = &self.client;
        let picture = args.picture.as_deref().map(input::picture).transpose()?;
        self.catch_up_or_wait().await?;
        // With the server away, each change is still saved on the device.
        let mut waiting = Ok(());
        let mut note = |saved: Result<(), Error>| match saved {
            Err(error) if error.is_retryable() => {
                waiting = Err(error);
                Ok(())
            }
            other => other,
        };
        if args.hide_activity || args.show_activity {
            note(client.set_hides_activity(args.hide_activity).await)?;
        }
        if args.display_name.is_some() || args.no_display_name {
            note(client.set_display_name(args.display_name.as_deref()).await)?;
        }
        if picture.is_some() || args.no_picture {
            note(client.set_picture(picture).await)?;
        }
        self.tell_saved(waiting, "Saved.")
    }
}
