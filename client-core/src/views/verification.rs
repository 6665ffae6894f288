//! Reads a fresh copy of the server's history, in order to compare it with the device's own. Making
//! that copy is left to `flows`.

use heirloom_protocol::{ConversationId, wire::SeenRow};

use crate::{
    error::Result,
    model::{Problem, ProblemKind, Verification},
    store::{self, Tx},
};

/// The device's rows that this fresh copy lacks or has replaced. What the copy has reported by
/// itself is left out.
pub(crate) fn differences(
    tx: &Tx,
    conversation: ConversationId,
    devices_rows: &[SeenRow],
) -> Result<Vec<(u64, ProblemKind)>> {
    let last_seq = store::conversations::last_seq(tx, conversation)?;
    let mut differences = Vec::new();
    for seen in devices_rows {
        match store::rows::get(tx, conversation, seen.seq)?.filter(|row| row.author.is_some()) {
            Some(shown) if shown.hash_after != seen.hash => {
                differences.push((seen.seq, ProblemKind::Replaced))
            }
            None if seen.seq > last_seq => differences.push((seen.seq, ProblemKind::Missing)),
            _ => {}
        }
    }
    Ok(differences)
}

/// The report for one conversation, or for the account itself. `all_problems` has those of every
/// conversation.
pub(crate) fn report(
    tx: &Tx,
    conversation: Option<ConversationId>,
    all_problems: &[Problem],
) -> Result<Verification> {
    let first_row = |problem: &Problem| problem.rows.as_ref().map(|rows| *rows.start());
    let mut problems: Vec<_> = all_problems
        .iter()
        .filter(|problem| problem.conversation == conversation)
        .cloned()
        .collect();
    problems.sort_by_key(first_row);
    problems.dedup();
    let mut verified_through = match conversation {
        Some(id) => store::conversations::last_seq(tx, id)?,
        None => 0,
    };
    if let Some(first_damaged) = problems.iter().find_map(first_row) {
        verified_through = verified_through.min(first_damaged - 1);
    }
    Ok(Verification {
        conversation,
        verified_through,
        problems,
    })
}
