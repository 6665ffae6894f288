//! `edit`, `react` and `forward`.

use heirloom_client_core::{Draft, Message};
use heirloom_rpc::objects;

use super::{Context, saved_for_later};
use crate::{
    args::{Amending, OneMessage},
    failure::{Failure, Outcome},
    input,
    lines::{message_text, name_width},
    objects::Sent,
};

impl Context {
    pub(super) async fn amend(&self, command: Amending) -> Outcome {
        let client = &self.client;
        match command {
            Amending::Edit {
                message: OneMessage { chat, seq },
                text,
                force,
            } => {
                let mut text = Draft::text(text.map_or_else(input::message_from_stdin, Ok)?);
                if force {
                    text = text.force();
                }
                let (message, _) = self.meant(&chat, seq).await?;
                let edited = client.edit(message.conversation, &message, text).await;
                self.show_message(&edited.map_err(saved_for_later)?)
            }
            Amending::React {
                message: OneMessage { chat, seq },
                emoji,
                ..
            } => {
                let (message, _) = self.meant(&chat, seq).await?;
                let reacted = client
                    .react(message.conversation, &message, emoji.as_deref())
                    .await;
                self.show_message(&reacted.map_err(saved_for_later)?)
            }
            Amending::Forward {
                message: OneMessage { chat, seq },
                to_chat,
                original,
                force,
            } => {
                let (message, _) = self.meant(&chat, seq).await?;
                let fetched = client
                    .draft_to_forward(message.conversation, &message)
                    .await;
                let mut draft = fetched.map_err(|error| {
                    Failure::from(error).if_waiting("Nothing was queued; run the command again")
                })?;
                if original {
                    draft = draft.original();
                }
                if force {
                    draft = draft.force();
                }
                let receipt = client
                    .send(&to_chat, draft)
                    .await
                    .map_err(saved_for_later)?;
                let sent = Sent {
                    receipt: receipt.into(),
                    line: None,
                };
                self.out
                    .show(sent, || format!("Sent as message {}.", receipt.seq))
            }
        }
    }

    fn show_message(&self, message: &Message) -> Outcome {
        let text = || message_text(message, name_width([message]));
        self.out.show_styled(objects::Message::from(message), text)
    }
}
