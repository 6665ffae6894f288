//! Edits messages and reacts to them. Each goes through the outbox, and shows on this device while
//! it waits there.

use heirloom_protocol::MessageId;

use crate::{
    error::Result,
    flows::{
        chats::{
            reading::{self, Located},
            sending,
        },
        core::Core,
    },
    ledger::outbox::amending,
    model::{ChatRef, Draft, Message, MessageRef, Version},
    views::{amendments, messages},
};

/// What the user does to a message.
pub(crate) enum Amendment {
    Edit(Box<Draft>),
    /// With no emoji, it takes the user's reaction back.
    Reaction(Option<String>),
}

/// Returns the message as it is once the server has the amendment.
pub(crate) async fn send(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    amendment: Amendment,
) -> Result<Message> {
    let message = reading::locate(core, chat, message).await?;
    let id = add(core, message, amendment).await?;
    sending::deliver_one(core, id).await?;
    core.db
        .read(move |tx| messages::get(tx, message.conversation, message.target))
        .await
}

pub(crate) async fn queue(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    amendment: Amendment,
) -> Result<MessageId> {
    let message = reading::locate(core, chat, message).await?;
    let id = add(core, message, amendment).await?;
    core.wake_listener();
    Ok(id)
}

async fn add(core: &Core, message: Located, amendment: Amendment) -> Result<MessageId> {
    let Located {
        conversation,
        target,
    } = message;
    core.db
        .write(move |tx| match amendment {
            Amendment::Edit(draft) => {
                amending::add_edit(tx, conversation, target, &draft.into_edit()?)
            }
            Amendment::Reaction(emoji) => {
                amending::add_reaction(tx, conversation, target, emoji.as_deref())
            }
        })
        .await
}

pub(crate) async fn versions(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<Vec<Version>> {
    let message = reading::locate(core, chat, message).await?;
    reading::fetch_edits(core, message).await?;
    core.db
        .read(move |tx| amendments::versions(tx, message.conversation, message.target))
        .await
}
