//! Acting on a chat, a message or a group.

use heirloom_client_core::GroupChange;
use serde_json::json;

use super::Context;
use crate::{
    args::{Action, Group, OneMessage, People, Whom},
    failure::{Failure, Outcome},
    lines::group_text,
    views::chat_json,
};

impl Context {
    pub(super) async fn act(&self, action: Action) -> Outcome {
        let (client, out) = (&self.client, self.out);
        match &action {
            Action::Delete { message, whom: Whom::Me } => {
                out.confirm(self.yes, format_args!("Delete message {} on all your devices, for good?", message.seq))?
            }
            Action::Delete { message, .. } => {
                out.confirm(self.yes, format_args!("Delete message {} for everyone, for good?", message.seq))?
            }
            Action::Report { message, .. } => {
                out.confirm(
                    self.yes,
                    format_args!(
                        "Reporting lets the server's operator read message {}, and no other. Report it?",
                        message.seq
                    ),
                )?;
            }
            _ => {}
        }
        // If the server is away, the action itself says so, after it is saved on the device.
        if let Err(error) = client.catch_up().await
            && !error.is_retryable()
        {
            return Err(error.into());
        }
        let (saved, done) = match action {
            Action::Typing { chat } => {
                client.typing(&chat).await?;
                return out.say("Those who have the chat open see you typing, for five seconds.");
            }
            Action::Report { message: OneMessage { chat, seq }, reason } => {
                client.report(&chat, seq, &reason).await?;
                return out.say("Reported.");
            }
            Action::Seen(OneMessage { chat, seq }) => {
                let names = client.seen_by(&chat, seq).await?;
                let text = || {
                    if names.is_empty() {
                        "Nobody has seen it yet.".into()
                    } else {
                        format!("Seen by {}", names.join(", "))
                    }
                };
                return out.show(json!({"seq": seq, "seen_by": names}), text);
            }
            Action::Read { chat, through } => (client.mark_read(&chat, through).await, "Marked as read."),
            Action::Delete { message: OneMessage { chat, seq }, whom: Whom::Me } => {
                (client.delete_for_me(&chat, seq).await, "Deleted on your devices.")
            }
            Action::Delete { message: OneMessage { chat, seq }, .. } => {
                (client.delete_for_everyone(&chat, seq).await, "Deleted for everyone.")
            }
            Action::Star { message: OneMessage { chat, seq }, undo } => {
                (client.star(&chat, seq, !undo).await, if undo { "No longer starred." } else { "Starred." })
            }
            Action::Mute { chat, undo } => {
                (client.mute(&chat, !undo).await, if undo { "No longer muted." } else { "Muted." })
            }
        };
        saved.map_err(|error| {
            Failure::from(error).if_waiting("It is saved on this device, and goes out with the next `sync`")
        })?;
        out.say(done)
    }

    pub(super) async fn group(&self, command: Group) -> Outcome {
        self.client.catch_up().await?;
        let change = async |chat: String, change| self.client.change_group(&chat, change).await;
        let chat = match command {
            Group::Create { title, names } => self.client.create_group(&title, &names).await,
            Group::Add(People { chat, names }) => change(chat, GroupChange::Add(names)).await,
            Group::Remove(People { chat, names }) => change(chat, GroupChange::Remove(names)).await,
            Group::Promote(People { chat, names }) => change(chat, GroupChange::Promote(names)).await,
            Group::Demote(People { chat, names }) => change(chat, GroupChange::Demote(names)).await,
            Group::Leave { chat } => change(chat, GroupChange::Leave).await,
            Group::Rename { chat, title } => change(chat, GroupChange::Rename(title)).await,
        }?;
        self.out.show_styled(chat_json(&chat), || group_text(&chat))
    }
}
