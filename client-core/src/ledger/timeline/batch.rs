//! Stores one conversation's new rows, and decides between two that hold the same message.

use crate::{
    error::Result,
    ledger::{
        text::index,
        timeline::{
            amendments, classify,
            clearings::Clearing,
            effects, imported, marks,
            opening::{OpenedBody, OpenedRow, Verdict},
        },
        trust::problems,
    },
    model::ProblemKind,
    store::{
        self, Tx,
        amendments::{MessageKey, Subject},
        rows::{NewRow, RowFacts, RowKind, SET_ASIDE_FROM},
        state,
    },
};
use heirloom_protocol::{
    ConversationId, MessageId, Micros,
    conversation::ConversationChain,
    wire::{Body, Header, Row, VaultStamp},
};
use std::collections::HashSet;

/// A message of this account's that has arrived as a verified row. It may be waiting in the outbox.
pub(crate) struct OwnMessage {
    pub(crate) conversation: ConversationId,
    pub(crate) id: MessageId,
    /// What it says, if it opened.
    pub(crate) body: Option<Body>,
}

/// Of two rows with one message, the earlier counts, whichever arrives first. Returns whether the
/// new row at `seq` is the replay.
///
/// A row that was set aside makes no replay of its successor. It gives way, unless the new row is
/// the worse of the two.
fn is_replay(tx: &Tx, header: &Header, seq: u64, is_readable: bool) -> Result<bool> {
    let rows = store::rows::with_id(tx, header.conversation, Some(header.account), header.id)?;
    let Some(other) = rows
        .iter()
        .filter(|row| !row.is_replay())
        .min_by_key(|row| row.seq)
    else {
        return Ok(false);
    };
    if other.seq <= seq {
        return Ok(true);
    }
    if other.seq < SET_ASIDE_FROM {
        effects::void(tx, header.conversation, other, ProblemKind::Replayed)?;
    } else if is_readable || other.kind == RowKind::Unreadable {
        replace_set_aside(tx, header.conversation, other, seq)?;
    }
    Ok(false)
}

/// A row that was set aside is back at `seq`. Its copy goes, and its marks and read state move
/// there.
fn replace_set_aside(
    tx: &Tx,
    conversation: ConversationId,
    copy: &RowFacts,
    seq: u64,
) -> Result<()> {
    index::remove(tx, copy.at)?;
    // It may come back deleted, and then its text must leave the write-ahead log too.
    tx.note_erasure();
    store::fetched_blobs::remove_of_row(tx, copy.at)?;
    // An edit may come back deleted, and then nothing else would say what it had edited.
    if copy.amends.is_some() {
        effects::erase_content(tx, copy.at, RowKind::Hidden, None)?;
    }
    store::rows::remove(tx, copy.at)?;
    store::markers::move_read_row(tx, conversation, copy.seq, seq)?;
    marks::move_to(tx, conversation, copy.seq, seq)
}

/// What one conversation's rows share while they are stored, so that most rows take three
/// statements and not ten.
pub(super) struct RowBatch<'a> {
    tx: &'a Tx<'a>,
    chain: &'a ConversationChain,
    has_deletions: bool,
    has_marks: bool,
    has_outbox: bool,
    has_amendments: bool,
    clearings: Vec<Clearing>,
    /// The subjects that these rows may bear on.
    unsettled: HashSet<Subject>,
    last_own_seq: u64,
    /// Whether these rows may change the time of the chat's last listed row.
    may_change_date: bool,
    /// The time of the first row that puts the chat in the inbox.
    first_active: Option<Micros>,

    /// The highest vault version and generation that the account's own messages state.
    stamp: Option<VaultStamp>,
    own_messages: Vec<OwnMessage>,
}

impl<'a> RowBatch<'a> {
    pub(super) fn new(tx: &'a Tx<'a>, chain: &'a ConversationChain) -> Result<Self> {
        let has_marks = store::marks::has_any(tx, chain.id())?;
        let clearings = if has_marks {
            Clearing::all_in(tx, chain.id())?
        } else {
            Vec::new()
        };
        Ok(Self {
            tx,
            chain,
            has_deletions: store::deletions::has_any(tx, chain.id())?,
            has_marks,
            has_outbox: store::outbox::has_any(tx)?,
            has_amendments: store::amendments::has_any(tx)?,
            clearings,
            unsettled: HashSet::new(),
            last_own_seq: 0,
            may_change_date: false,
            first_active: None,
            stamp: None,
            own_messages: Vec::new(),
        })
    }

    pub(super) fn insert(&mut self, opened: &mut OpenedRow) -> Result<()> {
        let tx = self.tx;
        if let Verdict::Message { header, body, .. } = &mut opened.verdict {
            imported::drop_unfounded_claim(self.chain, header, body);
            self.reconcile(&opened.row, header, body)?;
        }
        let seq = opened.row.seq;
        let mut row = classify::classify(tx.me, self.chain, opened);
        // Even a hidden row puts a chat in the inbox, except for the link that opens a direct one.
        if row.is_listed || seq > 1 {
            self.first_active.get_or_insert(row.shown_at());
        }
        imported::prefer_twin_with_file(tx, &mut row)?;
        self.note_subject(&row);
        if self
            .clearings
            .iter()
            .any(|clearing| clearing.covers_new(&row))
            || (self.has_marks && marks::is_deleted(tx, row.conversation, seq, row.id)?)
        {
            classify::hide(&mut row, &opened.verdict);
        }
        // A row that is back from a rollback may have dated the chat while it was set aside.
        self.may_change_date |= row.is_listed || row.first_at.is_some();
        let at = store::rows::insert(tx, &row)?;
        if row.is_listed && row.kind == RowKind::Content {
            store::search::enqueue(tx, at, None)?;
        }
        if let Some(problem) = row.problem {
            problems::add_for_row(tx, row.conversation, seq, problem)?;
        }
        Ok(())
    }

    /// Notes what the row amends, or that it may have edits, and whether the user wrote it.
    fn note_subject(&mut self, row: &NewRow) {
        let Some(author) = row.author.filter(|_| row.kind != RowKind::Link) else {
            return;
        };
        let subject = row.amends.map(|amends| amends.subject);
        let is_reaction = matches!(subject, Some(Subject::Reaction(_)));
        if author == self.tx.me.account && (row.is_listed || is_reaction) {
            self.last_own_seq = self.last_own_seq.max(row.sent.seq);
        }
        if let Some(subject) = subject {
            self.unsettled.insert(subject);
        } else if self.has_amendments {
            self.unsettled.insert(Subject::Text(MessageKey {
                conversation: row.conversation,
                author,
                id: row.id,
            }));
        }
    }

    /// Lets a message act on the stored rows, and lets them act on it: it may turn out to be a
    /// replay, or deleted already.
    fn reconcile(&mut self, row: &Row, header: &Header, body: &mut OpenedBody) -> Result<()> {
        let tx = self.tx;
        if classify::is_for_others(tx.me.account, self.chain, row, header) {
            *body = OpenedBody::Deleted;
        }
        // This is the deletion that the server shows in place of the body.
        let deletion = match (&*body, &row.body) {
            (OpenedBody::Deleted, None) => row.deletion.as_ref(),
            _ => None,
        };
        let is_readable = match deletion {
            Some(deletion) => !effects::is_too_late_to_delete(tx, deletion)?,
            None => !matches!(body, OpenedBody::Unreadable(_)),
        };
        if is_replay(tx, header, row.seq, is_readable)? {
            *body = OpenedBody::Unreadable(ProblemKind::Replayed);
            return Ok(());
        }
        effects::apply(tx, row, header, body)?;
        if header.account == tx.me.account {
            self.note_own(row, header, body);
        }
        if let Some(deletion) = deletion {
            effects::apply_deletion(tx, deletion)?;
        }
        if header.deletes.is_some() {
            self.has_deletions = true;
        } else if self.has_deletions
            && store::deletions::get(tx, header.conversation, header.account, header.id)?.is_some()
        {
            *body = OpenedBody::Deleted;
        }
        Ok(())
    }

    fn note_own(&mut self, row: &Row, header: &Header, body: &OpenedBody) {
        let body = match body {
            OpenedBody::Open(body) => Some(body),
            _ => None,
        };
        if let Some(stated) = body.and_then(|body| body.vault)
            && !classify::is_put_back(row)
        {
            let highest = self.stamp.get_or_insert_default();
            highest.version = highest.version.max(stated.version);
            highest.generation = highest.generation.max(stated.generation);
        }
        if self.has_outbox {
            self.own_messages.push(OwnMessage {
                conversation: header.conversation,
                id: header.id,
                body: body.cloned(),
            });
        }
    }

    pub(super) fn finish(self) -> Result<Vec<OwnMessage>> {
        let tx = self.tx;
        let id = self.chain.id();
        if let Some(first_active) = self.first_active {
            store::conversations::enter_inbox(tx, id, first_active)?;
        }
        if self.last_own_seq > 0 {
            store::conversations::raise_last_own_seq(tx, id, self.last_own_seq)?;
        }
        if !self.clearings.is_empty() {
            marks::resume_clearing(tx, self.chain)?;
        }
        for subject in self.unsettled {
            amendments::settle(tx, subject)?;
        }
        if self.may_change_date
            && let Some(last_listed) = store::pages::last_listed_at(tx, id)?
        {
            store::conversations::set_activity(tx, id, last_listed)?;
        }
        if let Some(stamp) = self.stamp {
            tx.raise(state::STAMPED_VERSION, &stamp.version)?;
            tx.raise(state::STAMPED_GENERATION, &stamp.generation)?;
        }
        Ok(self.own_messages)
    }
}
