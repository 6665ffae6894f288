//! Tracks which rows this account may read and this device lacks. Fetching them is left to `flows`.

use std::ops::RangeInclusive;

use heirloom_protocol::{ConversationId, conversation::ConversationChain, wire::Range};

use crate::{
    error::Result,
    ledger::trust::{chains, problems},
    model::ProblemKind,
    store::{self, Tx, rows::SET_ASIDE_FROM},
};

/// The parts of `rows` that this account may read.
pub(crate) fn readable(
    tx: &Tx,
    chain: &ConversationChain,
    rows: RangeInclusive<u64>,
) -> Vec<RangeInclusive<u64>> {
    let mut parts = Vec::new();
    for span in chain.readable(tx.me.account) {
        let part = *span.start().max(rows.start())..=*span.end().min(rows.end());
        if !part.is_empty() {
            parts.push(part);
        }
    }
    parts
}

/// The parts of `ranges` that this account may read.
pub(crate) fn readable_ranges(tx: &Tx, ranges: Vec<Range>) -> Result<Vec<Range>> {
    let mut parts = Vec::new();
    for range in ranges {
        let chain = chains::known_conversation(tx, range.conversation)?;
        for part in readable(tx, &chain, range.lowest..=range.highest) {
            parts.push(Range {
                lowest: *part.start(),
                highest: *part.end(),
                ..range
            });
        }
    }
    Ok(parts)
}

/// The conversation has rows through `seq`. Those that the device had not heard of become a gap.
pub(crate) fn extend_to(tx: &Tx, chain: &ConversationChain, seq: u64) -> Result<()> {
    let last_seq = store::conversations::last_seq(tx, chain.id())?;
    for gap in readable(tx, chain, last_seq + 1..=seq) {
        store::conversations::set_last_seq(tx, chain.id(), *gap.end())?;
        store::gaps::add(tx, chain.id(), gap)?;
    }
    Ok(())
}

/// History has been shared with this account, so earlier rows that the device lacks become gaps.
pub(crate) fn widen(tx: &Tx, chain: &ConversationChain) -> Result<()> {
    let id = chain.id();
    // Some of these were hidden only because they were written for others.
    fetch_again(tx, id, store::rows::seqs_by_hiding(tx, id, true)?)?;
    let last_seq = store::conversations::last_seq(tx, id)?;
    for part in readable(tx, chain, 1..=last_seq) {
        close(tx, id, part.clone())?;
        for gap in without_rows(tx, id, part)? {
            store::gaps::add(tx, id, gap)?;
        }
    }
    Ok(())
}

/// Turns hidden rows into gaps, so that they are fetched and judged afresh. A row that is set aside
/// cannot be, and a deletion has to stay in order to be put back.
pub(super) fn fetch_again(tx: &Tx, conversation: ConversationId, mut seqs: Vec<u64>) -> Result<()> {
    seqs.sort_unstable();
    let mut removed = Vec::new();
    for seq in seqs {
        if let Some(row) = store::rows::get(tx, conversation, seq)?
            && seq < SET_ASIDE_FROM
            && store::rows::payload(tx, row.at)?.body.is_none()
        {
            store::rows::remove(tx, row.at)?;
            removed.push(seq);
        }
    }
    for run in removed.chunk_by(|one, next| one + 1 == *next) {
        store::gaps::add(tx, conversation, run[0]..=run[run.len() - 1])?;
    }
    Ok(())
}

/// The parts of `rows` in which the device has no row.
fn without_rows(
    tx: &Tx,
    conversation: ConversationId,
    rows: RangeInclusive<u64>,
) -> Result<Vec<RangeInclusive<u64>>> {
    let mut parts = Vec::new();
    let mut expected = *rows.start();
    for seq in store::rows::seqs_in(tx, conversation, rows.clone())? {
        if seq > expected {
            parts.push(expected..=seq - 1);
        }
        expected = seq + 1;
    }
    if expected <= *rows.end() {
        parts.push(expected..=*rows.end());
    }
    Ok(parts)
}

/// These rows are lacking no longer. A gap that has them in its middle becomes two.
pub(super) fn close(
    tx: &Tx,
    conversation: ConversationId,
    rows: RangeInclusive<u64>,
) -> Result<()> {
    for gap in store::gaps::take_overlapping(tx, conversation, &rows)? {
        if gap.lowest < *rows.start() {
            store::gaps::add(tx, conversation, gap.lowest..=rows.start() - 1)?;
        }
        if gap.highest > *rows.end() {
            store::gaps::add(tx, conversation, rows.end() + 1..=gap.highest)?;
        }
    }
    Ok(())
}

/// The server has sent all that it has of `range`. A row that is still lacking there is a problem
/// now, and no longer a gap.
pub(crate) fn note_answered(tx: &Tx, range: &Range) -> Result<()> {
    let Range {
        conversation,
        lowest,
        highest,
    } = *range;
    let Some(chain) = chains::conversation(tx, conversation)? else {
        return Ok(());
    };
    if lowest > highest {
        return Ok(());
    }
    close(tx, conversation, lowest..=highest)?;
    store::problems::remove_within(tx, range, ProblemKind::Missing)?;
    let last_seq = store::conversations::last_seq(tx, conversation)?;
    for part in readable(tx, &chain, lowest..=highest.min(last_seq)) {
        for missing in without_rows(tx, conversation, part)? {
            problems::add(tx, conversation, missing, ProblemKind::Missing)?;
        }
    }
    Ok(())
}
