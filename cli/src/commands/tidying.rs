//! `accept`, `archive`, `clear` and `mute`.

use super::Context;
use crate::{args::Tidying, failure::Outcome, lines::chat_name};

impl Context {
    pub(super) async fn tidy(&self, command: Tidying) -> Outcome {
        let client = &self.client;
        self.catch_up_or_wait().await?;
        match command {
            Tidying::Accept { chat } => self.tell_saved(client.accept(&chat).await, "Accepted."),
            Tidying::Archive { chat, undo } => {
                let done = if undo {
                    "Back in the inbox."
                } else {
                    "Archived."
                };
                self.tell_saved(client.archive(&chat, !undo).await, done)
            }
            Tidying::Mute { chat, undo } => {
                let done = if undo { "No longer muted." } else { "Muted." };
                self.tell_saved(client.mute(&chat, !undo).await, done)
            }
            Tidying::Clear { chat } => {
                let chat = client.chat(&chat).await?;
                let name = chat_name(&chat);
                self.out.confirm(
                    self.yes,
                    format_args!("Delete every message of {name} on all your devices, for good?"),
                )?;
                self.tell_saved(client.clear(&chat).await, "Cleared on your devices.")
            }
        }
    }
}
