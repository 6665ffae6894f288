//! Acting on a chat, a message or a group.

use heirloom_client_core::{Error, GroupChange, Message};
use heirloom_rpc::objects::Chat;

use super::{Context, setup::recovery_secret};
use crate::{
    args::{Action, Group, OneMessage, People, Proof, Whom},
    failure::Outcome,
    input,
    lines::{group_text, preview},
    objects::Seen,
};

fn named(seq: u64, message: &Message) -> String {
    format!("message {seq} ({})", preview(message))
}

impl Context {
    pub(super) async fn act(&self, action: Action) -> Outcome {
        let (client, out) = (&self.client, self.out);
        match action {
            Action::Typing { chat } => {
                self.catch_up_or_wait().await?;
                client.typing(&chat).await?;
                if client.hides_activity().await? {
                    return out.say("You hide your activity, so nobody sees you typing.");
                }
                out.say("Those who have the chat open see you typing, for five seconds.")
            }
            Action::Report {
                message: OneMessage { chat, seq },
                reason,
            } => {
                let (message, _) = self.meant(&chat, seq).await?;
                let danger = "Reporting lets the server's operator read";
                out.confirm(
                    self.yes,
                    format_args!(
                        "{danger} {}, and no other. Report it?",
                        named(seq, &message)
                    ),
                )?;
                client
                    .report(message.conversation, &message, &reason)
                    .await?;
                out.say("Reported.")
            }
            Action::Seen(OneMessage { chat, seq }) => {
                let names = self.seen_by(&chat, seq).await?;
                let text = || {
                    if names.is_empty() {
                        "Nobody has seen it yet.".into()
                    } else {
                        format!("Seen by {}", names.join(", "))
                    }
                };
                out.show(
                    Seen {
                        seq,
                        seen_by: &names,
                    },
                    text,
                )
            }
            Action::Read { chat, through } => {
                self.tell_saved(self.mark_read(&chat, through).await, "Marked as read.")
            }
            Action::Delete {
                message: OneMessage { chat, seq },
                whom,
                proof,
            } => self.delete(&chat, seq, whom, &proof).await,
            Action::Star {
                message: OneMessage { chat, seq },
                undo,
            } => {
                let (message, _) = self.meant(&chat, seq).await?;
                let saved = client.star(message.conversation, &message, !undo).await;
                self.tell_saved(
                    saved,
                    if undo {
                        "No longer starred."
                    } else {
                        "Starred."
                    },
                )
            }
        }
    }

    async fn seen_by(&self, chat: &str, seq: u64) -> Outcome<Vec<String>> {
        let (message, waiting) = self.meant(chat, seq).await?;
        let chat = message.conversation;
        let answer = match waiting {
            Some(error) => Err(error),
            None => self.briefly(self.client.seen_by(chat, &message)).await,
        };
        match self.or_from_device(answer)? {
            Some(names) => Ok(names),
            None => Ok(self.client.stored_seen_by(chat, &message).await?),
        }
    }

    async fn mark_read(&self, chat: &str, through: Option<u64>) -> Result<(), Error> {
        let shown = match through {
            Some(seq) => self.client.stored_message(chat, seq).await.ok(),
            None => None,
        };
        self.catch_up_or_wait().await?;
        match shown {
            Some(message) => {
                self.client
                    .mark_read_through(message.conversation, &message)
                    .await
            }
            None => self.client.mark_read(chat, through).await,
        }
    }

    async fn delete(&self, chat: &str, seq: u64, whom: Whom, proof: &Proof) -> Outcome {
        let (client, out) = (&self.client, self.out);
        let (message, _) = self.meant(chat, seq).await?;
        let (chat, named) = (message.conversation, named(seq, &message));
        if whom == Whom::Me {
            out.confirm(
                self.yes,
                format_args!("Delete {named} on all your devices, for good?"),
            )?;
            return self.tell_saved(
                client.delete_for_me(chat, &message).await,
                "Deleted on your devices.",
            );
        }
        out.confirm(
            self.yes,
            format_args!("Delete {named} for everyone, for good?"),
        )?;
        let saved = if proof.is_given() {
            let proof = recovery_secret(out, proof, Some(client.name()))?;
            client
                .delete_for_everyone_with_proof(chat, &message, &proof)
                .await
        } else {
            client.delete_for_everyone(chat, &message).await
        };
        self.tell_saved(saved, "Deleted for everyone.")
    }

    pub(super) async fn group(&self, command: Group) -> Outcome {
        self.client.catch_up().await?;
        let change = async |chat: String, change| self.client.change_group(&chat, change).await;
        let chat = match command {
            Group::Create { title, names } => self.client.create_group(&title, &names).await,
            Group::Add {
                people: People { chat, names },
                share_history: false,
            } => change(chat, GroupChange::Add(names)).await,
            Group::Add {
                people: People { chat, names },
                share_history: true,
            } => change(chat, GroupChange::AddWithHistory(names)).await,
            Group::Picture { chat, file, .. } => {
                let picture = file.as_deref().map(input::picture).transpose()?;
                self.client.set_group_picture(&chat, picture).await?;
                self.client.chat(&chat).await
            }
            Group::Remove(People { chat, names }) => change(chat, GroupChange::Remove(names)).await,
            Group::Promote(People { chat, names }) => {
                change(chat, GroupChange::Promote(names)).await
            }
            Group::Demote(People { chat, names }) => change(chat, GroupChange::Demote(names)).await,
            Group::Leave { chat } => change(chat, GroupChange::Leave).await,
            Group::Rename { chat, title } => change(chat, GroupChange::Rename(title)).await,
        }?;
        self.out
            .show_styled(Chat::from(&chat), || group_text(&chat))
    }
}
