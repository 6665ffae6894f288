//! Amendments: silent messages that edit a message, react to one, or bring a profile or a group's
//! picture.
//!
//! - An amendment is stored as a row of its own, and looked up when its subject is shown. So it
//!   does not matter which of the two arrives first.
//! - Its author numbers it, so the server cannot choose which of several stands.
//! - When a message is deleted, its edits are erased with it, whenever they arrive.

use heirloom_protocol::{
    conversation::ConversationChain,
    crypto::Secret,
    limits, message,
    wire::{Body, Header, Role, Target, body::Content},
};

use crate::{
    error::{OrStorage, Result},
    ledger::{
        text::{emoji, index},
        timeline::tombstones,
        trust::{keyring, profiles},
    },
    store::{
        self, Tx,
        amendments::{Involvement, MessageKey, Subject},
        rows::{RowKey, RowKind},
        search::QueuedText,
    },
};

/// Whether an amendment is well formed, and its author had the right to make it. One that is not
/// is ignored.
pub(super) fn counts(chain: &ConversationChain, header: &Header, body: &Body) -> bool {
    let is_in_range = |revision| revision <= limits::HIGHEST_NUMBER;
    match &body.content {
        Some(Content::Edit(edit)) => {
            edit.target.author == header.account && is_in_range(edit.revision)
        }
        Some(Content::Reaction(reaction)) => {
            reaction.emoji.as_deref().is_none_or(emoji::is_one) && is_in_range(reaction.revision)
        }
        Some(Content::Profile(profile)) => profiles::is_valid(profile),
        Some(Content::GroupPicture(it)) => {
            chain.role_in(header.account, header.epoch) == Some(Role::Admin)
                && it.picture.as_deref().is_none_or(profiles::is_valid_picture)
                && is_in_range(it.revision)
        }
        _ => false,
    }
}

/// The subject that has to be settled when the row at `at` changes.
pub(super) fn subject_of_row(tx: &Tx, at: RowKey) -> Result<Option<Subject>> {
    Ok(match store::amendments::involvement(tx, at)? {
        Some(Involvement {
            amends: Some(subject),
            ..
        }) => Some(subject),
        Some(Involvement {
            conversation,
            author: Some(author),
            id,
            ..
        }) => Some(Subject::Text(MessageKey {
            conversation,
            author,
            id,
        })),
        _ => None,
    })
}

/// Settles what the row at `at` bears on, now that it has changed.
pub(super) fn settle_row(tx: &Tx, at: RowKey) -> Result<()> {
    match subject_of_row(tx, at)? {
        Some(subject) => settle(tx, subject),
        None => Ok(()),
    }
}

/// Brings up to date all that depends on a subject's amendments, or on the message that they edit.
pub(super) fn settle(tx: &Tx, subject: Subject) -> Result<()> {
    match subject {
        Subject::Text(message) => settle_text(tx, message),
        Subject::Profile => {
            tx.cache.borrow_mut().names.clear();
            Ok(())
        }
        Subject::Reaction(_) | Subject::GroupPicture(_) => Ok(()),
    }
}

fn settle_text(tx: &Tx, message: MessageKey) -> Result<()> {
    let subject = Subject::Text(message);
    if !store::amendments::exist(tx, subject)? {
        return Ok(());
    }
    let MessageKey {
        conversation,
        author,
        id,
    } = message;
    let is_deleted = store::deletions::get(tx, conversation, author, id)?.is_some();
    // The server cannot tell which rows are a message's edits, so only its author can delete them.
    if is_deleted && author == tx.me.account {
        for id in store::amendments::undeleted(tx, subject)? {
            tombstones::add(tx, conversation, Target { seq: 0, author, id })?;
        }
    }
    let rows = store::rows::with_id(tx, conversation, Some(author), id)?;
    if is_deleted || rows.iter().any(|row| row.kind == RowKind::Hidden) {
        for at in store::amendments::with_content(tx, subject)? {
            store::rows::erase_content(tx, at, RowKind::Hidden, None, false)?;
        }
        return Ok(());
    }
    let edit = store::amendments::standing(tx, subject, author)?.map(|edit| edit.at);
    for row in rows {
        if row.is_listed && row.kind == RowKind::Content {
            index::remove(tx, row.at)?;
            store::search::enqueue(tx, row.at, edit)?;
        }
    }
    Ok(())
}

/// The key of the message at `at`, which also opens the texts of its edits.
pub(crate) fn message_key(tx: &Tx, at: RowKey) -> Result<Option<Secret>> {
    let record = store::rows::payload(tx, at)?.record;
    let header = record.reload::<Header>().or_storage()?;
    Ok(keyring::epoch_key(tx, header.epoch)?.map(|key| key.message_key(&header)))
}

/// Puts the text of `edit` in `body`, which is that of the message at `at`. Returns false, and
/// changes nothing, if that has no text to edit, or the edit does not open.
pub(crate) fn apply_edit(tx: &Tx, at: RowKey, body: &mut Body, edit: &Body) -> Result<bool> {
    let (Some(Content::Edit(edit)), Some(key)) = (&edit.content, message_key(tx, at)?) else {
        return Ok(false);
    };
    let Some(new_text) = message::open_edit(&key, edit) else {
        return Ok(false);
    };
    match &mut body.content {
        Some(Content::Text(text)) => *text = new_text,
        Some(Content::File(file)) => file.caption = Some(new_text).filter(|it| !it.is_empty()),
        _ => return Ok(false),
    }
    Ok(true)
}

/// The next texts that wait for the search index, each as its newest edit has it.
pub(crate) fn texts_to_index(tx: &Tx, after: RowKey, limit: usize) -> Result<Vec<QueuedText>> {
    let mut texts = store::search::queued_after(tx, after, limit)?;
    for text in &mut texts {
        if let Some(at) = text.edit
            && let Some(edit) = store::rows::payload(tx, at)?.content
        {
            apply_edit(tx, text.at, &mut text.content, &edit)?;
        }
    }
    Ok(texts)
}
