//! This account's marks on messages, which are believed only under its own devices' signatures.
//! Uploading them is left to `flows`.

use heirloom_protocol::{
    ConversationId, MessageId, Record, limits,
    wire::{Mark, MarkKind, Signed, Target},
};

use crate::{
    error::Result,
    ledger::{
        timeline::{effects, targets, undeletions},
        trust::{chains, problems, removals},
    },
    model::ProblemKind,
    store::{self, Tx, rows::RowKind},
};

/// Checks and stores a mark from the server.
pub(crate) fn add(tx: &Tx, signed: &Signed) -> Result<()> {
    match chains::own(tx)?.check_mark(signed) {
        Ok(mark) if mark.kind() == MarkKind::Deleted && !may_hide(tx, &mark)? => Ok(()),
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
    let earlier = store::marks::get(tx, conversation, seq, kind)?.map_or(0, |mark| mark.counter);
    // The time in milliseconds makes the later of two devices' marks win.
    let counter = (earlier + 1).max(tx.now.unsigned_abs() / 1000);
    sign_and_store(
        tx,
        Mark {
            conversation,
            account: tx.me.account,
            device: tx.me.device.id,
            target: Target { seq, ..target },
            kind: kind.into(),
            set: is_set,
            counter: counter.min(limits::HIGHEST_NUMBER),
            first_by: None,
        },
    )
}

/// Signs a set-aside row's marks again, for the sequence number at which it is back.
pub(super) fn move_to(tx: &Tx, conversation: ConversationId, from: u64, to: u64) -> Result<()> {
    for mark in store::marks::take(tx, conversation, from)?
        .iter()
        .flat_map(Signed::reload::<Mark>)
    {
        sign_and_store(
            tx,
            Mark {
                device: tx.me.device.id,
                // Whoever made it stays named, so that a thief's deletion can still be undone.
                first_by: mark.first_by.or(Some(mark.device)),
                target: Target {
                    seq: to,
                    ..mark.target
                },
                ..mark
            },
        )?;
    }
    Ok(())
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
    store_mark(tx, &mark, &mark.sign(&tx.me.device.signing), true)
}

fn store_mark(tx: &Tx, mark: &Mark, signed: &Signed, is_unsent: bool) -> Result<()> {
    store::marks::set(tx, mark, signed, is_unsent)?;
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

/// A mark of a device that is shut out takes nothing away that this device has. It does still hide
/// a row that arrives with it, or every lost phone's deletions would be undone.
fn may_hide(tx: &Tx, mark: &Mark) -> Result<bool> {
    if undeletions::is_voided(tx, mark)? {
        return Ok(false);
    }
    let is_stored = targets::with_content(tx, mark.conversation, mark.target)?.is_some();
    Ok(!is_stored || !removals::is_shut_out(tx, mark.account, mark.device)?)
}
