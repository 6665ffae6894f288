//! Records that the server's copy has failed a check, and tells the user. Finding problems is left
//! to the checks.

use std::ops::RangeInclusive;

use heirloom_protocol::ConversationId;

use crate::{
    error::Result,
    ledger::trust::names,
    model::{NoticeKind, ProblemKind},
    store::{self, Tx, state},
};

pub(crate) fn add(
    tx: &Tx,
    conversation: ConversationId,
    rows: RangeInclusive<u64>,
    kind: ProblemKind,
) -> Result<()> {
    let is_new = store::problems::add(tx, conversation, rows, kind)?;
    // A key that is lacking usually comes soon, and is no sign of tampering.
    if !is_new || kind == ProblemKind::NoKey {
        return Ok(());
    }
    let place = if conversation == ConversationId::default() {
        "this account".into()
    } else {
        format!("the chat {:?}", names::chat_title(tx, conversation)?)
    };
    let message = format!(
        "Something in {place} failed verification. {} Verifying history lists the rows.",
        kind.meaning()
    );
    // There is one notice for each kind in a chat, however many rows it touches.
    let subject = format!("{conversation} {}", kind.code());
    store::notices::add(tx, NoticeKind::Tampering, subject, &message)
}

pub(crate) fn add_for_row(
    tx: &Tx,
    conversation: ConversationId,
    seq: u64,
    kind: ProblemKind,
) -> Result<()> {
    add(tx, conversation, seq..=seq, kind)
}

pub(crate) fn add_for_conversation(
    tx: &Tx,
    conversation: ConversationId,
    kind: ProblemKind,
) -> Result<()> {
    add(tx, conversation, 0..=0, kind)
}

pub(crate) fn add_for_account(tx: &Tx, kind: ProblemKind) -> Result<()> {
    // After a rollback the server is older in every way, and the user has been told so.
    if tx.is_set(state::HEALING)? && kind != ProblemKind::DamagedVault {
        return Ok(());
    }
    add_for_conversation(tx, ConversationId::default(), kind)
}
