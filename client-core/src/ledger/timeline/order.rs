//! Checks the running hash and checkpoints, which is how a dropped, reordered or replaced row
//! shows.
//!
//! A row that failed its own check has been reported already, and judges no other.

use heirloom_protocol::{
    ConversationId,
    conversation::ConversationChain,
    message,
    wire::{Checkpoint, Row, SeenRow},
};

use crate::{
    error::Result,
    ledger::{
        timeline::{
            classify, gaps,
            opening::{OpenedRow, Verdict},
        },
        trust::problems,
    },
    model::ProblemKind,
    store::{self, Tx, rows::RowFacts},
};

/// Checks rows with consecutive sequence numbers, which have just been stored, against each other
/// and their neighbours.
pub(super) fn check_run(tx: &Tx, chain: &ConversationChain, run: &[OpenedRow]) -> Result<()> {
    let (Some(first), Some(last)) = (run.first(), run.last()) else {
        return Ok(());
    };
    let id = chain.id();
    // This is the hash that the next row has to follow, if it is known.
    let mut expected = match first.row.seq {
        1 => Some(message::hash_before_first_row(id)),
        seq => verified_row(tx, id, seq - 1)?.map(|row| row.hash_after),
    };
    let mut last_checked = None;
    for opened in run {
        if matches!(opened.verdict, Verdict::Unverified(_)) {
            expected = None;
            continue;
        }
        if expected.is_some_and(|hash| hash != opened.row.hash_before) {
            problems::add_for_row(tx, id, opened.row.seq, ProblemKind::BrokenOrder)?;
        }
        expected = Some(opened.hash_after);
        // One row stands for all those after it that state the same checkpoint.
        if let Some(checkpoint) = stated_checkpoint(chain, opened)
            && Some(checkpoint) != last_checked
            && check_checkpoint(tx, chain, &opened.row, &checkpoint)?
        {
            last_checked = Some(checkpoint);
        }
    }
    if let Some(expected) = expected
        && let Some(next) = verified_row(tx, id, last.row.seq + 1)?
        && next.hash_before != expected
    {
        problems::add_for_row(tx, id, next.seq, ProblemKind::BrokenOrder)?;
    }
    Ok(())
}

fn stated_checkpoint(chain: &ConversationChain, opened: &OpenedRow) -> Option<Checkpoint> {
    let checkpoint = match &opened.verdict {
        Verdict::Link(position) => chain.epochs()[*position as usize].checkpoint?,
        Verdict::Message { header, .. } if !classify::is_put_back(&opened.row) => header.checkpoint,
        _ => return None,
    };
    (checkpoint.seq > 0).then_some(checkpoint)
}

/// Returns false if the checkpoint is wrong. One that names a row which has not arrived waits for
/// it.
fn check_checkpoint(
    tx: &Tx,
    chain: &ConversationChain,
    row: &Row,
    checkpoint: &Checkpoint,
) -> Result<bool> {
    let shown = if checkpoint.seq == row.seq - 1 {
        Some(row.hash_before)
    } else {
        verified_row(tx, chain.id(), checkpoint.seq)?.map(|named| named.hash_after)
    };
    if checkpoint.seq >= row.seq || shown.is_some_and(|hash| hash != checkpoint.hash) {
        problems::add_for_row(tx, chain.id(), row.seq, ProblemKind::Checkpoint)?;
        return Ok(false);
    }
    if shown.is_none() && !gaps::readable(tx, chain, checkpoint.seq..=checkpoint.seq).is_empty() {
        store::checkpoints::add_waiting(tx, chain.id(), checkpoint, row.seq)?;
    }
    Ok(true)
}

/// Judges the waiting checkpoints whose row has arrived since.
pub(super) fn check_waiting(tx: &Tx, conversation: ConversationId) -> Result<()> {
    for checkpoint in store::checkpoints::due(tx, conversation)? {
        store::checkpoints::remove_waiting(tx, conversation, checkpoint.seq)?;
        if !checkpoint.matches {
            problems::add_for_row(
                tx,
                conversation,
                checkpoint.stated_in,
                ProblemKind::Checkpoint,
            )?;
        }
    }
    Ok(())
}

/// What this device can state: its newest verified row, and how far back from there it has seen
/// nothing wrong.
pub(crate) fn own_checkpoint(tx: &Tx, chain: &ConversationChain) -> Result<Checkpoint> {
    let Some(SeenRow { seq, hash, .. }) = store::rows::newest_verified(tx, chain.id())? else {
        return Ok(Checkpoint::default());
    };
    let last_lacking = store::gaps::last_lacking_before(tx, chain.id(), seq)?;
    let last_problem = store::problems::last_through(tx, chain.id(), seq)?;
    let joined = chain
        .spans(tx.me.account)
        .last()
        .map_or(1, |span| *span.start());
    Ok(Checkpoint {
        seq,
        hash,
        verified_from: joined.max(last_lacking + 1).max(last_problem + 1),
    })
}

fn verified_row(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<Option<RowFacts>> {
    Ok(store::rows::get(tx, conversation, seq)?.filter(|row| row.author.is_some()))
}
