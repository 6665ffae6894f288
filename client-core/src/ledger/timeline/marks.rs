//! This account's marks on messages, which are believed only under its own devices' signatures.
//! Uploading them is left to `flows`.

use heirloom_protocol::{
    ConversationId, MessageId, Record,
    conversation::ConversationChain,
    wire::{Mark, MarkKind, Signed, Target},
};

use crate::{
    error::{OrStorage, Result},
    ledger::{
        timeline::{clearings::Clearing, effects, targets, undeletions},
        trust::{chains, holders, problems, removals},
    },
    model::ProblemKind,
    store::{self, Tx, rows::RowKind},
};

/// No row has this number. A clearing that is stored under it covers lost rows alone.
const WAITING: u64 = 0;

/// Checks and stores a mark from the server.
pub(crate) fn add(tx: &Tx, signed: &Signed) -> Result<()> {
    match chains::own(tx)?.check_mark(signed) {
        Ok(mark) if !counts(tx, &mark)? => Ok(()),
        Ok(mark) => store_mark(tx, &mark, signed, false),
        Err(_) => report_forgery(
            tx,
            signed.unverified::<Mark>().unwrap_or_default().conversation,
        ),
    }
}

/// Makes a mark on this device.
pub(crate) fn set(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
    kind: MarkKind,
    is_set: bool,
) -> Result<()> {
    let seq = targets::current_seq(tx, conversation, target)?;
    let mark = next_mark(tx, conversation, Target { seq, ..target }, kind)?;
    sign_and_store(
        tx,
        Mark {
            set: is_set,
            ..mark
        },
    )
}

/// Deletes all that a chat has so far for this account, including the rows that the device lacks.
pub(crate) fn clear(tx: &Tx, conversation: ConversationId) -> Result<()> {
    let mut target = Target {
        seq: store::conversations::last_seq(tx, conversation)?,
        ..Target::default()
    };
    // The newest row may be lacking, and then only this device's clock says when now is.
    let mut until = tx.now;
    if let Some(row) = store::rows::get(tx, conversation, target.seq)? {
        target.author = row.author.unwrap_or_default();
        target.id = row.id;
        until = store::pages::newest_time(tx, conversation)?;
    }
    let mark = next_mark(tx, conversation, target, MarkKind::Cleared)?;
    sign_and_store(
        tx,
        Mark {
            until: Some(until),
            ..mark
        },
    )
}

fn next_mark(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
    kind: MarkKind,
) -> Result<Mark> {
    let earlier = store::marks::get(tx, conversation, target.seq, kind)?;
    Ok(Mark {
        conversation,
        account: tx.me.account,
        device: tx.me.device.id,
        target,
        kind: kind.into(),
        set: true,
        counter: tx.number_after(earlier.map_or(0, |mark| mark.counter)),
        first_by: None,
        until: None,
    })
}

/// The server has lost the rows after `shared`. A clearing that names one of them is signed again
/// for the last row that is left, since nobody may ever put its own row back. If this account may
/// read none of those, the clearing waits on the device.
pub(crate) fn keep_clearings(tx: &Tx, conversation: ConversationId, shared: u64) -> Result<()> {
    let last_left = chains::conversation(tx, conversation)?
        .and_then(|chain| chain.readable(tx.me.account).pop())
        .map(|span| shared.min(*span.end()));
    for stored in store::marks::clearings(tx, conversation)? {
        if stored.seq <= shared {
            continue;
        }
        let mut mark: Mark = stored.mark.reload().or_storage()?;
        if let Some(seq) = last_left {
            sign_again(tx, mark, seq)?;
        } else {
            mark.target.seq = WAITING;
            store::marks::set(tx, &mark, &stored.mark, false)?;
        }
    }
    Ok(())
}

/// Signs a clearing that has waited, once this account is back in the conversation.
pub(super) fn resume_clearing(tx: &Tx, chain: &ConversationChain) -> Result<()> {
    match chain.spans(tx.me.account).first() {
        Some(span) => move_to(tx, chain.id(), WAITING, *span.start()),
        None => Ok(()),
    }
}

/// Signs a set-aside row's marks again, for the sequence number at which it is back.
pub(super) fn move_to(tx: &Tx, conversation: ConversationId, from: u64, to: u64) -> Result<()> {
    for mark in store::marks::take(tx, conversation, from)?
        .iter()
        .flat_map(Signed::reload::<Mark>)
    {
        sign_again(tx, mark, to)?;
    }
    Ok(())
}

fn sign_again(tx: &Tx, mark: Mark, seq: u64) -> Result<()> {
    let mark = Mark {
        device: tx.me.device.id,
        // Whoever made it stays named, so that a thief's deletion can still be undone.
        first_by: mark.first_by.or(Some(mark.device)),
        target: Target { seq, ..mark.target },
        ..mark
    };
    sign_and_store(tx, mark)
}

/// Whether this account has deleted the message for itself.
pub(super) fn is_deleted(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
    id: MessageId,
) -> Result<bool> {
    Ok(store::marks::get(tx, conversation, seq, MarkKind::Deleted)?
        .is_some_and(|mark| mark.id == id))
}

/// Reports a mark or a read marker that its owner did not sign. `claimed` is the conversation that
/// it names.
pub(super) fn report_forgery(tx: &Tx, claimed: ConversationId) -> Result<()> {
    let is_known = chains::conversation(tx, claimed)?.is_some();
    let conversation = if is_known {
        claimed
    } else {
        ConversationId::default()
    };
    problems::add_for_conversation(tx, conversation, ProblemKind::ForgedMark)
}

fn sign_and_store(tx: &Tx, mark: Mark) -> Result<()> {
    // A reader's star stays on its device. It deletes nothing, not even there.
    if mark.kind() != MarkKind::Starred {
        holders::check_is_not_reader(tx)?;
    }
    store_mark(tx, &mark, &mark.sign(&tx.me.device.signing), true)
}

fn store_mark(tx: &Tx, mark: &Mark, signed: &Signed, is_unsent: bool) -> Result<()> {
    // A clearing comes again with each page of its conversation.
    let is_new_clearing = mark.kind() == MarkKind::Cleared
        && store::marks::get(tx, mark.conversation, mark.target.seq, MarkKind::Cleared)?
            .is_none_or(|stored| stored.mark != *signed);
    store::marks::set(tx, mark, signed, is_unsent)?;
    if is_new_clearing {
        apply_clearings(tx, mark.conversation)?;
    }
    if mark.kind() == MarkKind::Deleted
        && let Some(row) = store::rows::get(tx, mark.conversation, mark.target.seq)?
        && row.id == mark.target.id
        && row.kind != RowKind::Hidden
    {
        effects::erase_content(tx, row.at, RowKind::Hidden, None)?;
        // The inbox dates a chat by the message that it previews, which may be an older one now.
        if let Some(last_listed) = store::pages::last_listed_at(tx, mark.conversation)? {
            store::conversations::set_activity(tx, mark.conversation, last_listed)?;
        }
    }
    Ok(())
}

/// Erases the stored rows that the conversation's clearings cover.
pub(super) fn apply_clearings(tx: &Tx, conversation: ConversationId) -> Result<()> {
    let clearings = Clearing::all_in(tx, conversation)?;
    if clearings.is_empty() {
        return Ok(());
    }
    for seq in store::rows::seqs_by_hiding(tx, conversation, false)? {
        if let Some(row) = store::rows::get(tx, conversation, seq)?
            && clearings
                .iter()
                .any(|clearing| clearing.covers_stored(&row))
        {
            effects::erase_content(tx, row.at, RowKind::Hidden, None)?;
        }
    }
    Ok(())
}

/// A mark of a device that is shut out takes nothing away that this device has. It does still hide
/// a row that arrives with it, or every lost phone's deletions would be undone.
fn counts(tx: &Tx, mark: &Mark) -> Result<bool> {
    let is_stored = match mark.kind() {
        MarkKind::Deleted => targets::with_content(tx, mark.conversation, mark.target)?.is_some(),
        // Whichever row it names, it may cover any of the others.
        MarkKind::Cleared => store::rows::has_any_in(tx, mark.conversation)?,
        _ => return Ok(true),
    };
    if undeletions::is_voided(tx, mark)? {
        return Ok(false);
    }
    Ok(!is_stored || !removals::is_shut_out(tx, mark.account, mark.device)?)
}
