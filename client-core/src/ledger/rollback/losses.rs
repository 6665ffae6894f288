//! Records that the server has lost something, and sets aside the end of a conversation that it no
//! longer has.

use heirloom_protocol::ConversationId;

use crate::{
    error::Result,
    ledger::{
        timeline::{markers, marks, tombstones},
        trust::chains,
    },
    model::NoticeKind,
    store::{self, Tx, chores::ChoreKind, markers::ReadState, state},
};

/// Tells the user, and forgets all that the device believed the server to have.
pub(crate) fn note(tx: &Tx) -> Result<()> {
    if !tx.is_set(state::HEALING)? {
        let losses = tx.get(state::LOSSES)?.unwrap_or(0) + 1;
        let message = "The server has gone back to an earlier state, as after a restore from a \
                       backup. This device keeps all it had, and puts back what the server lost. \
                       Messages from that time keep their place and get new numbers. Large or \
                       older files may have to be sent again.";
        store::notices::add(tx, NoticeKind::ServerWentBack, losses, message)?;
        tx.set(state::LOSSES, &losses)?;
        tx.set(state::HEALING, &true)?;
    }
    tx.clear(state::CURSOR)?;
    tx.clear(state::VAULT_VERSION)?;
    tx.clear(state::STAMPED_VERSION)?;
    tx.clear(state::STAMPED_GENERATION)?;
    store::notices::forget_log_numbers(tx)?;
    store::outbox::upload_all_again(tx)?;
    store::vault::set_all_unsent(tx)?;
    store::sent_blobs::set_all_unsent(tx)?;
    doubt_log(tx)?;
    store::set_aside::forget_unfetched_rows(tx)
}

/// Has all that leaves no row sent again. Only a cursor shows that the server still has it, and one
/// that was trimmed away may hide a rollback.
pub(crate) fn doubt_log(tx: &Tx) -> Result<()> {
    store::marks::resend_undeletions(tx)?;
    store::marks::set_all_unlogged(tx)?;
    store::markers::set_all_unlogged(tx)?;
    tombstones::offer_again(tx)
}

/// A cursor that the server knows vouches only for the marks and markers that have come back
/// through the log. The others are sent again after any restart.
pub(crate) fn resend_unlogged(tx: &Tx) -> Result<()> {
    store::marks::resend_unlogged(tx)?;
    store::markers::resend_unlogged(tx)
}

/// Sets aside all that follows row `shared`, which is the last that the server still has.
///
/// A link that came ahead of its row is set aside too, since nothing shows that the server still
/// has it.
pub(crate) fn set_aside_after(tx: &Tx, id: ConversationId, shared: u64) -> Result<()> {
    if !store::set_aside::has_more_than(tx, id, shared, tx.is_set(state::HEALING)?)? {
        return Ok(());
    }
    let shift = store::set_aside::next_shift(tx, id)?;
    store::set_aside::move_links(tx, id, shared, shift)?;
    tx.cache.borrow_mut().conversations.remove(&id);
    store::chores::remove_from(tx, id, chains::conversation_length(tx, id)?)?;

    marks::keep_clearings(tx, id, shared)?;
    store::set_aside::drop_other_rows(tx, id, shared)?;
    let read = markers::own(tx, id)?;
    remember_read_rows(tx, id, read, shared, shift)?;
    store::set_aside::move_rows(tx, id, shared, shift)?;
    if read.seq.max(read.put_back_seq) > shared {
        store::markers::remove_own(tx, id)?;
        markers::set(tx, id, shared.min(read.seq), None)?;
    }

    store::set_aside::forget_seqs_after(tx, id, shared)?;
    tx.clear(state::CURSOR)?;
    store::chores::add(tx, id, ChoreKind::PutBack, 0)
}

/// The read marker has to go back to `shared`, so each row beyond that which it covered is
/// remembered by itself.
fn remember_read_rows(
    tx: &Tx,
    id: ConversationId,
    read: ReadState,
    shared: u64,
    shift: u64,
) -> Result<()> {
    let mut was_read = store::markers::take_read_rows_after(tx, id, shared)?;
    was_read.extend(store::markers::covered_after(
        tx,
        id,
        shared.min(read.seq),
        read,
    )?);
    for seq in was_read {
        let place = if seq > shared { seq + shift } else { seq };
        store::markers::add_read_row(tx, id, place)?;
    }
    Ok(())
}
