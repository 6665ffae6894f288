//! Finds the last row of each conversation that the server still has. Setting aside what follows is
//! left to `ledger`.

use std::collections::BTreeMap;

use heirloom_protocol::{
    ConversationId, limits,
    wire::{Compare, SeenRow},
};

use crate::{
    error::{Error, Result},
    flows::context::Context,
    ledger::rollback::losses,
    store::{self, Tx},
};

/// How many rows one request asks about while searching.
const PROBES: u64 = 64;

pub(super) async fn all_conversations(cx: Context<'_>) -> Result<()> {
    // For each conversation, this has the last row that the server shares with the device.
    let mut shared = BTreeMap::new();
    let mut newest_rows = Vec::new();
    for (conversation, newest) in cx.db.read(newest_row_of_each).await? {
        shared.insert(conversation, newest.map_or(0, |row| row.seq));
        newest_rows.extend(newest);
    }
    let mut has_loss = false;
    for some in newest_rows.chunks(limits::ITEMS_PER_REQUEST) {
        for (row, is_same) in some.iter().zip(server_has(cx, some).await?) {
            if !is_same {
                has_loss = true;
                shared.insert(row.conversation, last_shared(cx, *row).await?);
            }
        }
    }
    cx.db
        .write(move |tx| {
            if has_loss {
                losses::note(tx)?;
            }
            for (conversation, seq) in shared {
                losses::set_aside_after(tx, conversation, seq)?;
            }
            Ok(())
        })
        .await
}

fn newest_row_of_each(tx: &Tx) -> Result<Vec<(ConversationId, Option<SeenRow>)>> {
    let mut newest = Vec::new();
    for id in store::conversations::with_links(tx)? {
        newest.push((id, store::rows::newest_verified(tx, id)?));
    }
    Ok(newest)
}

/// Whether the server has each row, with the same running hash.
async fn server_has(cx: Context<'_>, rows: &[SeenRow]) -> Result<Vec<bool>> {
    let answers = cx
        .call(&Compare {
            accounts: Vec::new(),
            rows: rows.to_vec(),
        })
        .await?
        .rows;
    if answers.len() != rows.len() {
        return Err(Error::tampered("the server did not answer for every row"));
    }
    Ok(answers)
}

/// A running hash covers every row before it, so the rows that match all come before those that do
/// not. Each request narrows the range between them.
async fn last_shared(cx: Context<'_>, lost: SeenRow) -> Result<u64> {
    let mut shared = 0;
    let mut first_lost = lost.seq;
    loop {
        let probes = cx
            .db
            .read(move |tx| probes_between(tx, lost.conversation, shared, first_lost))
            .await?;
        if probes.is_empty() {
            return Ok(shared);
        }
        for (probe, is_same) in probes.iter().zip(server_has(cx, &probes).await?) {
            if !is_same {
                first_lost = probe.seq;
                break;
            }
            shared = probe.seq;
        }
    }
}

/// Evenly spaced verified rows, with both bounds left out.
fn probes_between(
    tx: &Tx,
    conversation: ConversationId,
    mut after: u64,
    before: u64,
) -> Result<Vec<SeenRow>> {
    let step = (before - after) / PROBES;
    let mut probes = Vec::new();
    while let Some(row) = store::rows::verified_between(tx, conversation, after, before, 1)?.pop() {
        after = row.seq + step;
        probes.push(row);
    }
    Ok(probes)
}
