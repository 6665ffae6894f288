//! Takes opened rows in, and decides between two that claim one place.
//!
//! Storing them is left to `batch`, what a row counts as to `classify`, what it does to others to
//! `effects`, and whether it is in order to `order`.

use std::collections::HashSet;

use heirloom_protocol::{
    ConversationId,
    conversation::ConversationChain,
    wire::{Header, Row},
};

use crate::{
    error::Result,
    ledger::{
        text::index,
        timeline::{
            amendments,
            batch::{OwnMessage, RowBatch},
            classify, effects, gaps, imported,
            opening::{self, OpenedBody, OpenedRow, SealedRow, Verdict},
            order,
        },
        trust::{chains, keyring, problems},
    },
    model::ProblemKind,
    store::{
        self, Tx,
        rows::{RowFacts, RowKind, RowPayload, SET_ASIDE_FROM},
    },
};

/// Prepares those of the rows from which the device can learn something, to be opened.
pub(crate) fn prepare_new(tx: &Tx, rows: Vec<(ConversationId, Row)>) -> Result<Vec<SealedRow>> {
    let places: Vec<_> = rows
        .iter()
        .map(|(conversation, row)| (*conversation, row.seq))
        .collect();
    let taken = taken_places(tx, &places)?;
    let mut sealed = Vec::with_capacity(rows.len());
    for (conversation, row) in rows {
        // No honest server comes near the numbers of rows that are set aside.
        if row.seq >= SET_ASIDE_FROM {
            continue;
        }
        if taken.contains(&(conversation, row.seq)) && is_known(tx, conversation, &row)? {
            continue;
        }
        sealed.extend(opening::prepare(tx, conversation, row)?);
    }
    Ok(sealed)
}

/// Stores one conversation's rows. Returns those that may be waiting in the outbox.
pub(crate) fn add(
    tx: &Tx,
    chain: &ConversationChain,
    mut rows: Vec<OpenedRow>,
) -> Result<Vec<OwnMessage>> {
    let id = chain.id();
    rows.sort_by_key(|opened| opened.row.seq);
    let places: Vec<_> = rows.iter().map(|opened| (id, opened.row.seq)).collect();
    let mut taken = taken_places(tx, &places)?;
    let mut batch = RowBatch::new(tx, chain)?;
    let mut added = Vec::with_capacity(rows.len());
    for opened in rows {
        let Some(mut opened) = judge_again_if_outdated(tx, chain, opened)? else {
            continue;
        };
        let is_free = taken.insert((id, opened.row.seq));
        if is_free || make_room(tx, &opened)? {
            batch.insert(&mut opened)?;
            added.push(opened);
        }
    }
    let Some(newest) = added.last() else {
        return Ok(Vec::new());
    };
    let own_messages = batch.finish()?;
    gaps::extend_to(tx, chain, newest.row.seq)?;
    for run in added.chunk_by(|one, next| one.row.seq + 1 == next.row.seq) {
        gaps::close(tx, id, run[0].row.seq..=run[run.len() - 1].row.seq)?;
        order::check_run(tx, chain, run)?;
    }
    order::check_waiting(tx, id)?;
    Ok(own_messages)
}

/// Tries the rows again that lacked a key. Returns those that may be waiting in the outbox.
pub(crate) fn reopen(tx: &Tx, conversation: ConversationId) -> Result<Vec<OwnMessage>> {
    reopen_set_aside(tx, conversation)?;
    let mut sealed = Vec::new();
    for seq in store::problems::keyless(tx, conversation)? {
        if let Some(facts) = store::rows::get(tx, conversation, seq)? {
            sealed.extend(opening::prepare(tx, conversation, as_sent(tx, &facts)?)?);
        }
    }
    if sealed.is_empty() {
        return Ok(Vec::new());
    }
    let chain = chains::known_conversation(tx, conversation)?;
    add(tx, &chain, opening::open_all(sealed))
}

/// Stores a row anew, as if it had just arrived, because an earlier version did not know its place.
pub(super) fn store_again(tx: &Tx, chain: &ConversationChain, facts: &RowFacts) -> Result<()> {
    let Some(sealed) = opening::prepare(tx, chain.id(), as_sent(tx, facts)?)? else {
        return Ok(());
    };
    index::remove(tx, facts.at)?;
    store::rows::remove(tx, facts.at)?;
    add(tx, chain, opening::open_all(vec![sealed])).map(drop)
}

fn as_sent(tx: &Tx, facts: &RowFacts) -> Result<Row> {
    let RowPayload {
        is_link,
        record,
        body,
        ..
    } = store::rows::payload(tx, facts.at)?;
    Ok(Row {
        seq: facts.seq,
        accepted_at: facts.accepted_at,
        hash_before: facts.hash_before,
        is_link,
        record,
        body,
        deletion: None,
    })
}

/// A row that is set aside has no place in the chain to be checked against. Its header and sealed
/// body were verified when it came.
fn reopen_set_aside(tx: &Tx, conversation: ConversationId) -> Result<()> {
    for at in store::set_aside::keyless_rows(tx, conversation)? {
        let payload = store::rows::payload(tx, at)?;
        let header = payload.record.reload::<Header>().unwrap_or_default();
        let key = keyring::epoch_key(tx, header.epoch)?;
        let sealed = payload.body.unwrap_or_default();
        let mut body = opening::open_body(key.as_deref(), &header, &sealed);
        let chain = chains::known_conversation(tx, conversation)?;
        imported::drop_unfounded_claim(&chain, &header, &mut body);
        if let OpenedBody::Open(content) = &body
            && classify::message_kind(&chain, &header, &body) == RowKind::Content
        {
            store::rows::set_content(tx, at, content, None)?;
            store::search::enqueue(tx, at, None)?;
            amendments::settle_row(tx, at)?;
        }
    }
    Ok(())
}

/// Those of the places that have a row. Neighbours are looked up together.
fn taken_places(
    tx: &Tx,
    places: &[(ConversationId, u64)],
) -> Result<HashSet<(ConversationId, u64)>> {
    let mut taken = HashSet::new();
    for run in places.chunk_by(|(chat, seq), (next_chat, next_seq)| {
        chat == next_chat && seq.abs_diff(*next_seq) == 1
    }) {
        let (conversation, _) = run[0];
        let seqs = run.iter().map(|(_, seq)| *seq);
        let range = seqs.clone().min().unwrap_or(0)..=seqs.max().unwrap_or(0);
        for seq in store::rows::seqs_in(tx, conversation, range)? {
            taken.insert((conversation, seq));
        }
    }
    Ok(taken)
}

/// Whether the device has this very row, and can learn nothing more from it.
fn is_known(tx: &Tx, conversation: ConversationId, row: &Row) -> Result<bool> {
    let Some(stored) = store::rows::get(tx, conversation, row.seq)? else {
        return Ok(false);
    };
    let is_newly_deleted = stored.kind.has_content() && row.deletion.is_some();
    Ok(stored.hash_after == row.hash_after()
        && stored.kind != RowKind::Unreadable
        && !is_newly_deleted)
}

/// Rows are opened outside the transaction, so a link or a key may have arrived since one was
/// judged.
fn judge_again_if_outdated(
    tx: &Tx,
    chain: &ConversationChain,
    opened: OpenedRow,
) -> Result<Option<OpenedRow>> {
    let is_past_its_epoch = match opened.verdict {
        Verdict::Message { epoch, .. } => chain
            .epochs()
            .get(epoch as usize + 1)
            .is_some_and(|next| next.seq <= opened.row.seq),
        _ => false,
    };
    if !is_past_its_epoch && opened.verdict.problem().is_none() {
        return Ok(Some(opened));
    }
    let Some(sealed) = opening::prepare(tx, chain.id(), opened.row)? else {
        return Ok(None);
    };
    Ok(opening::open_all(vec![sealed]).pop())
}

/// Returns whether the row's place is free now. Only an unreadable row gives way, and never to a
/// worse one.
fn make_room(tx: &Tx, opened: &OpenedRow) -> Result<bool> {
    let OpenedRow {
        conversation,
        row,
        verdict,
        ..
    } = opened;
    let Some(stored) = store::rows::get(tx, *conversation, row.seq)? else {
        return Ok(true);
    };
    if stored.author.is_some() && stored.hash_after != opened.hash_after {
        problems::add_for_row(tx, *conversation, row.seq, ProblemKind::Replaced)?;
        return Ok(false);
    }
    if let Verdict::Message {
        body: OpenedBody::Deleted,
        ..
    } = verdict
        && let Some(deletion) = &row.deletion
    {
        effects::apply_deletion(tx, deletion)?;
    }
    let reveals_author = stored.author.is_none() && !matches!(verdict, Verdict::Unverified(_));
    let is_better = verdict.problem().is_none() || reveals_author;
    if stored.kind != RowKind::Unreadable || !is_better {
        return Ok(false);
    }
    store::rows::remove(tx, stored.at)?;
    if let Some(problem) = stored.problem {
        store::problems::remove(tx, *conversation, row.seq, problem)?;
    }
    Ok(true)
}
