//! Passes a message on to another chat. The copy says that it is forwarded, and not by whom it was
//! written, since nobody there could check that.

use crate::{
    error::{Error, ErrorKind, Result},
    flows::{
        chats::{downloads, reading, sending},
        core::Core,
    },
    model::{ChatRef, Content, Draft, MessageRef, Receipt},
    views::messages,
};

pub(crate) async fn forward(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
    to: ChatRef,
) -> Result<Receipt> {
    let draft = draft(core, chat, message).await?;
    sending::send(core, to, draft).await
}

pub(crate) async fn draft(core: &Core, chat: ChatRef, message: MessageRef) -> Result<Draft> {
    let located = reading::locate(core, chat, message).await?;
    reading::fetch_edits(core, located).await?;
    let message = core
        .db
        .read(move |tx| messages::get(tx, located.conversation, located.target))
        .await?;
    let named = MessageRef::from(&message);
    let mut draft = match message.content {
        Content::Text(text) => Draft::text(text),
        Content::File(file) => {
            let mut attachment =
                downloads::attach_again(core, message.conversation.into(), named).await?;
            attachment.caption = file.caption;
            Draft::file(attachment)
        }
        _ => {
            let advice = "only a text or a file can be forwarded; choose one";
            return Err(Error::new(ErrorKind::NotAllowed, advice));
        }
    };
    draft.body.is_forwarded = Some(true);
    Ok(draft)
}
