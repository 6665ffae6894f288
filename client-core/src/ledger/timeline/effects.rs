//! What one row does to others: a deletion erases its target, a vouch confirms earlier rows, and a
//! link ends an epoch.
//! Whenever a stored message loses its text, that is done by [`erase_content`]. Edits are left to
//! `amendments`.

use heirloom_protocol::{
    ConversationId,
    wire::{Body, Header, Row, Signed, body::Content},
};

use crate::{
    error::Result,
    ledger::{
        text::index,
        timeline::{amendments, classify, opening::OpenedBody},
        trust::{learned::NewLink, problems, removals},
    },
    model::ProblemKind,
    store::{
        self, Tx,
        amendments::{MessageKey, Subject},
        rows::{RowFacts, RowKey, RowKind},
    },
};

/// Does what a verified message asks besides being shown.
pub(super) fn apply(tx: &Tx, row: &Row, header: &Header, body: &OpenedBody) -> Result<()> {
    if header.deletes.is_some() {
        apply_deletion(tx, &row.record)?;
    }
    match body {
        OpenedBody::Open(Body {
            content: Some(Content::Vouch(vouch)),
            ..
        }) if !classify::is_put_back(row) => {
            store::checkpoints::add_vouch(tx, header, vouch.device, vouch.through.min(row.seq))
        }
        _ => Ok(()),
    }
}

/// Erases the message that a verified deletion names. The deletion is stored, both for a message
/// that arrives later and to be put back.
pub(crate) fn apply_deletion(tx: &Tx, deletion: &Signed) -> Result<()> {
    let header = deletion.reload::<Header>().unwrap_or_default();
    let Some(target) = header.deletes else {
        return Ok(());
    };
    if is_too_late_to_delete(tx, deletion)? {
        return Ok(());
    }
    store::deletions::add(tx, header.conversation, header.account, target.id, deletion)?;
    let rows = store::rows::with_id(tx, header.conversation, Some(header.account), target.id)?;
    let is_erasable = |row: &&RowFacts| {
        (row.kind.has_content() || row.kind == RowKind::Unreadable) && !row.is_replay()
    };
    let Some(row) = rows.iter().find(is_erasable) else {
        // Its edits may be here although it is not.
        return amendments::settle(
            tx,
            Subject::Text(MessageKey::of(header.conversation, target)),
        );
    };
    if let Some(problem) = row.problem {
        store::problems::remove(tx, header.conversation, row.seq, problem)?;
    }
    erase_content(tx, row.at, RowKind::Deleted, None)
}

/// Whether a verified deletion would take a text from this device on the word of a device that is
/// shut out.
pub(super) fn is_too_late_to_delete(tx: &Tx, deletion: &Signed) -> Result<bool> {
    let header = deletion.reload::<Header>().unwrap_or_default();
    if !removals::is_shut_out(tx, header.account, header.device)? {
        return Ok(false);
    }
    let target = header.deletes.unwrap_or_default();
    let rows = store::rows::with_id(tx, header.conversation, Some(header.account), target.id)?;
    Ok(rows.iter().any(|row| row.kind.has_content()))
}

/// A link ends the epochs before it, so their rows that come after it never counted.
pub(crate) fn void_rows_after(tx: &Tx, link: &NewLink) -> Result<()> {
    for row in store::rows::of_earlier_epochs(tx, link.conversation, link.seq, link.position)? {
        void(tx, link.conversation, &row, ProblemKind::Misplaced)?;
    }
    Ok(())
}

/// Makes a stored row unreadable, because it has turned out not to count.
pub(super) fn void(
    tx: &Tx,
    conversation: ConversationId,
    row: &RowFacts,
    problem: ProblemKind,
) -> Result<()> {
    erase_content(tx, row.at, RowKind::Unreadable, Some(problem))?;
    problems::add_for_row(tx, conversation, row.seq, problem)
}

/// Takes a row's text out of the table, the index and the database's files, and lets go of its
/// sealed blobs.
pub(super) fn erase_content(
    tx: &Tx,
    at: RowKey,
    kind: RowKind,
    problem: Option<ProblemKind>,
) -> Result<()> {
    index::remove(tx, at)?;
    store::sent_blobs::remove_of_row(tx, at)?;
    store::fetched_blobs::remove_of_row(tx, at)?;
    let stays_listed = kind != RowKind::Hidden && problem != Some(ProblemKind::Replayed);
    store::rows::erase_content(tx, at, kind, problem, stays_listed)?;
    amendments::settle_row(tx, at)
}
