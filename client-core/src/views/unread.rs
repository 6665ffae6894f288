//! Where a chat's unread messages begin. Fetching what is lacking there is left to `flows`.

use heirloom_protocol::{ConversationId, wire::Range};

use crate::{
    error::Result,
    ledger::{
        timeline::markers,
        trust::{chains, vault},
    },
    store::{self, Tx},
};

pub(crate) enum FirstUnread {
    /// Everything is read.
    None,
    /// The sequence number of the unread message that is shown first.
    Stored(u64),
    /// These rows come after the marker and before any stored message that is unread.
    Lacking(Range),
}

impl FirstUnread {
    pub(crate) fn seq(&self) -> Option<u64> {
        match self {
            Self::None => None,
            Self::Stored(seq) => Some(*seq),
            Self::Lacking(rows) => Some(rows.lowest),
        }
    }
}

pub(crate) fn first(tx: &Tx, conversation: ConversationId) -> Result<FirstUnread> {
    let chain = chains::known_conversation(tx, conversation)?;
    let read = markers::done_with(tx, &chain)?;
    let blocked = vault::blocked_since(tx)?;
    // What people wrote while they were blocked is after the marker too, and does not count.
    let is_left_out = |seq| -> Result<bool> {
        Ok(store::rows::get(tx, conversation, seq)?.is_some_and(|row| {
            let written_at = row.taken_at();
            blocked
                .iter()
                .any(|&(account, since)| row.author == Some(account) && written_at >= since)
        }))
    };
    let mut in_place = store::markers::first_unread_in_place(tx, conversation, read.seq)?;
    while let Some(seq) = in_place
        && is_left_out(seq)?
    {
        in_place = store::markers::first_unread_in_place(tx, conversation, seq)?;
    }
    let end = in_place.unwrap_or(u64::MAX);
    if let Some(gap) = store::gaps::oldest_between(tx, conversation, read.seq, end)? {
        return Ok(FirstUnread::Lacking(Range {
            lowest: gap.lowest.max(read.seq + 1),
            ..gap
        }));
    }
    let mut displaced = None;
    for seq in store::markers::unread_displaced(tx, conversation, read)? {
        if !is_left_out(seq)? {
            displaced = Some(seq);
            break;
        }
    }
    let mut rows = Vec::new();
    for seq in in_place.into_iter().chain(displaced) {
        rows.extend(store::pages::visible(tx, conversation, seq)?);
    }
    Ok(match rows.iter().min_by_key(|row| row.shown_at()) {
        Some(row) => FirstUnread::Stored(row.seq),
        None => FirstUnread::None,
    })
}
