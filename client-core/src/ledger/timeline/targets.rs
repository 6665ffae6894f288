//! Which stored row a caller or a signed record means. Fetching a row that is lacking is left to
//! `flows`.

use heirloom_protocol::{ConversationId, wire::Target};

use crate::{
    error::{Error, ErrorKind, Result},
    model::{MessageName, MessageRef},
    store::{
        self, Tx,
        rows::{RowFacts, RowKind},
    },
};

pub(crate) fn find(tx: &Tx, conversation: ConversationId, message: MessageRef) -> Result<Target> {
    let row = match message.0 {
        MessageName::Seq(seq) => {
            let advice = format!("that chat has no message {seq}; its history shows the numbers");
            store::rows::get(tx, conversation, seq)?
                .filter(RowFacts::is_visible)
                .ok_or_else(|| Error::new(ErrorKind::NotFound, advice))?
        }
        MessageName::Id { author, id } => store::rows::with_id(tx, conversation, author, id)?
            .into_iter()
            .filter(RowFacts::is_visible)
            .min_by_key(|row| row.seq)
            .ok_or_else(gone)?,
    };
    Ok(Target {
        seq: row.seq,
        author: row.author.unwrap_or_default(),
        id: row.id,
    })
}

/// The sequence number that a message has now. A rollback may have changed it since `target` was
/// made.
pub(crate) fn current_seq(tx: &Tx, conversation: ConversationId, target: Target) -> Result<u64> {
    let rows = store::rows::with_id(tx, conversation, Some(target.author), target.id)?;
    Ok(rows.iter().map(|row| row.seq).min().unwrap_or(target.seq))
}

/// The row at `target`'s sequence number, if it is still that message and has content.
pub(crate) fn with_content(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
) -> Result<Option<RowFacts>> {
    Ok(store::rows::get(tx, conversation, target.seq)?
        .filter(|row| row.id == target.id && row.kind == RowKind::Content))
}

pub(crate) fn gone() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "that message is no longer in the chat; look at its history again",
    )
}
