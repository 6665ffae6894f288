//! A *delivery* is what the server sent, in one shape whether it came from the log, the inbox or a
//! page of history.
//!
//! This module says which chains it needs, and stores its rows together with the cursor. Fetching
//! those chains is left to `flows::ingest`.

use std::collections::{BTreeMap, BTreeSet};

use heirloom_protocol::{
    AccountId, ConversationId, message,
    wire::{
        AccountState, Chains, Cursor, Header, Inbox, Log, Mark, Page, Range, ReadMarker, Row,
        Signed, entry::What,
    },
};

use crate::{
    error::{Error, Result},
    ledger::{
        outbox::{introductions, outcomes},
        timeline::{gaps, markers, marks, opening::OpenedRow, rows},
        trust::{chains, names},
    },
    store::{Tx, rows::SET_ASIDE_FROM, state},
};

/// Nothing in it is believed yet.
#[derive(Default)]
pub(crate) struct Delivery {
    pub(crate) account: Option<AccountState>,
    pub(crate) chains: Option<Chains>,
    pub(crate) rows: Vec<(ConversationId, Row)>,
    pub(crate) markers: Vec<Signed>,
    pub(crate) marks: Vec<Signed>,
    /// The server says that `rows` has every row in these ranges.
    pub(crate) answered: Vec<Range>,
    /// The newest sequence number of each of these conversations.
    pub(crate) last_seqs: Vec<(ConversationId, u64)>,
    /// The server says that a member of each of these conversations has deleted their account.
    pub(crate) with_deleted_member: BTreeSet<ConversationId>,
    /// The server says that it has new boxes for this account in each of these conversations.
    pub(crate) with_new_boxes: BTreeSet<ConversationId>,
    /// The server says that its operator has freed the names of these accounts.
    pub(crate) with_released_name: BTreeSet<AccountId>,
    pub(crate) log_span: Option<LogSpan>,
}

/// The log entries that a delivery has.
pub(crate) struct LogSpan {
    after: Cursor,
    last: Cursor,
}

/// The chains of which the device has too little to judge a delivery.
#[derive(Default)]
pub(crate) struct Lacking {
    pub(crate) conversations: BTreeSet<ConversationId>,
    pub(crate) accounts: BTreeSet<AccountId>,
}

impl Delivery {
    pub(crate) fn from_log(after: Cursor, log: Log) -> Result<Self> {
        let mut last = after;
        for entry in &log.entries {
            if Some(entry.cursor.number) != last.number.checked_add(1) {
                return Err(Error::tampered(
                    "the server's log skips or repeats an entry",
                ));
            }
            last = entry.cursor;
        }
        Ok(Self {
            log_span: (last != after).then_some(LogSpan { after, last }),
            ..Self::from_entries(log)
        })
    }

    /// It moves no cursor, so the entries may have gaps between them.
    pub(crate) fn from_entries(log: Log) -> Self {
        let mut delivery = Self {
            account: log.account,
            chains: log.chains,
            ..Self::default()
        };
        for entry in log.entries {
            match entry.what {
                Some(What::Row(logged)) => delivery.rows.push((logged.conversation, logged.row)),
                Some(What::Marker(marker)) => delivery.markers.push(marker),
                Some(What::Mark(mark)) => delivery.marks.push(mark),
                Some(What::MemberDeleted(conversation)) => {
                    delivery.with_deleted_member.insert(conversation);
                }
                Some(What::BoxSupplied(conversation)) => {
                    delivery.with_new_boxes.insert(conversation);
                }
                Some(What::NameReleased(account)) => {
                    delivery.with_released_name.insert(account);
                }
                Some(What::AccountChanged(_)) | None => {}
            }
        }
        delivery
    }

    pub(crate) fn from_inbox(inbox: Inbox) -> Result<Self> {
        let mut delivery = Self {
            chains: Some(inbox.chains),
            ..Self::default()
        };
        for entry in inbox.entries {
            delivery
                .last_seqs
                .push((entry.conversation, entry.last_seq.min(SET_ASIDE_FROM - 1)));
            delivery.markers.extend(entry.markers);
            if let Some(mut page) = entry.newest {
                unpack(&mut page)?;
                delivery.add_page(page);
            }
        }
        Ok(delivery)
    }

    pub(crate) fn add_page(&mut self, page: Page) {
        self.answered.push(page.range);
        self.marks.extend(page.marks);
        for row in page.rows {
            self.rows.push((page.range.conversation, row));
        }
    }

    /// Whether it has nothing for [`store_opened`].
    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
            && self.markers.is_empty()
            && self.marks.is_empty()
            && self.answered.is_empty()
            && self.last_seqs.is_empty()
            && self.with_released_name.is_empty()
            && self.log_span.is_none()
    }
}

pub(crate) fn unpack(page: &mut Page) -> Result<()> {
    page.unpack()
        .map_err(|_| Error::tampered("the server sent a page of rows that does not unpack"))
}

/// `were_chains_cut` says that the server left some chains out of the delivery for their size.
pub(crate) fn lacking(tx: &Tx, delivery: &Delivery, were_chains_cut: bool) -> Result<Lacking> {
    let mut lacking = Lacking::default();
    for (id, _) in &delivery.last_seqs {
        if were_chains_cut || chains::conversation(tx, *id)?.is_none() {
            lacking.conversations.insert(*id);
        }
    }
    let mut signers = BTreeSet::new();
    for (id, row) in &delivery.rows {
        let chain = chains::conversation(tx, *id)?;
        // The epoch is that in which the server took the row, if the row names one.
        let mut epoch = None;
        if !row.is_link {
            let carrier = message::unverified_carrier(&row.record);
            if let Some(carrier) = &carrier {
                signers.insert((carrier.account, carrier.device));
            }
            if let Ok(header) = row.record.unverified::<Header>() {
                epoch = Some(carrier.map_or(header.epoch, |carrier| carrier.epoch));
                signers.insert((header.account, header.device));
                for deletion in row.deletion.iter().flat_map(Signed::unverified::<Header>) {
                    signers.insert((deletion.account, deletion.device));
                }
            }
        }
        let is_chain_too_short = match chain {
            None => true,
            Some(chain) if row.is_link => chain.current().is_none_or(|newest| newest.seq < row.seq),
            Some(chain) => epoch.is_some_and(|epoch| chain.epoch(epoch).is_none()),
        };
        if is_chain_too_short {
            lacking.conversations.insert(*id);
        }
    }
    for marker in delivery
        .markers
        .iter()
        .flat_map(Signed::unverified::<ReadMarker>)
    {
        signers.insert((marker.account, marker.device));
    }
    for mark in delivery.marks.iter().flat_map(Signed::unverified::<Mark>) {
        signers.insert((tx.me.account, mark.device));
    }
    for (account, device) in signers {
        if !chains::knows_holder(tx, account, device)? {
            lacking.accounts.insert(account);
        }
    }
    Ok(lacking)
}

/// Stores a delivery whose chains are in, and whose rows have been `opened`.
pub(crate) fn store_opened(tx: &Tx, delivery: Delivery, opened: Vec<OpenedRow>) -> Result<()> {
    // Marks go first, so that what was deleted for this account is never written.
    for mark in &delivery.marks {
        marks::add(tx, mark)?;
    }
    for marker in &delivery.markers {
        markers::add(tx, marker)?;
    }
    for (conversation, last_seq) in delivery.last_seqs {
        if let Some(chain) = chains::conversation(tx, conversation)? {
            gaps::extend_to(tx, &chain, last_seq)?;
        }
    }
    let mut by_conversation = BTreeMap::<_, Vec<_>>::new();
    for row in opened {
        by_conversation
            .entry(row.conversation)
            .or_default()
            .push(row);
    }
    for (conversation, opened) in by_conversation {
        let chain = chains::known_conversation(tx, conversation)?;
        let mut has_sent = false;
        for message in rows::add(tx, &chain, opened)? {
            has_sent |= outcomes::note_arrival(tx, &message)?;
        }
        // The profile follows a message, so one that is cancelled shows it to nobody.
        if has_sent {
            introductions::add_profile_if_due(tx, conversation)?;
        }
    }
    for range in &delivery.answered {
        gaps::note_answered(tx, range)?;
    }
    for account in delivery.with_released_name {
        names::note_released(tx, account)?;
    }
    // A listener has a cursor of its own, which may be ahead of the device's or behind it. The
    // device's moves only if this delivery goes on from where it stands.
    if let Some(span) = delivery.log_span
        && let Some(cursor) = tx.get(state::CURSOR)?
        && (span.after.number..span.last.number).contains(&cursor.number)
    {
        tx.set(state::CURSOR, &span.last)?;
    }
    Ok(())
}
