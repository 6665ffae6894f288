//! Decides what an opened row counts as: whether it is shown, listed or unread, and what of it is
//! stored.
//!
//! Live, restored and set-aside rows all get their kind from [`message_kind`]. Nothing here reads
//! the database.

use heirloom_protocol::{
    AccountId, MessageId, Micros,
    conversation::ConversationChain,
    message,
    wire::{ConversationLink, Header, Row, body::Content},
};

use crate::{
    ledger::timeline::{
        amendments, imported,
        opening::{OpenedBody, OpenedRow, Verdict},
    },
    model::{ProblemKind, mentions},
    store::{
        Identity,
        amendments::Amends,
        rows::{NewRow, RowKind},
    },
    timestamp::LATEST,
};

pub(super) fn message_kind(
    chain: &ConversationChain,
    header: &Header,
    body: &OpenedBody,
) -> RowKind {
    match body {
        OpenedBody::Open(body) => {
            let only_has_an_effect =
                header.deletes.is_some() || matches!(body.content, Some(Content::Vouch(_)));
            if only_has_an_effect {
                RowKind::Hidden
            } else if Amends::of(chain.id(), body).is_none() {
                RowKind::Content
            } else if amendments::counts(chain, header, body) {
                RowKind::Amendment
            } else {
                RowKind::Hidden
            }
        }
        OpenedBody::Deleted => RowKind::Deleted,
        OpenedBody::Unreadable(_) => RowKind::Unreadable,
    }
}

/// `me` is the device that reads the row.
pub(super) fn classify<'a>(
    me: &Identity,
    chain: &ConversationChain,
    opened: &'a OpenedRow,
) -> NewRow<'a> {
    // This is a row of which nothing is known. A link or a message says more.
    let mut row = NewRow {
        conversation: chain.id(),
        sent: &opened.row,
        hash_after: opened.hash_after,
        kind: RowKind::Unreadable,
        is_listed: true,
        can_be_unread: false,
        author: None,
        device: None,
        id: MessageId::from_bytes(opened.hash_after.short()),
        epoch_position: None,
        checkpoint: None,
        problem: opened.verdict.problem(),
        first_at: first_accepted_at(chain, opened),
        content: None,
        stores_body: false,
        amends: None,
        mentions_me: false,
        claimed_at: None,
        is_late: false,
    };
    match &opened.verdict {
        Verdict::Unverified(_) => {}
        Verdict::Link(position) => {
            let link = &chain.epochs()[*position as usize];
            row.kind = RowKind::Link;
            row.is_listed = !link.changes.is_empty();
            row.author = Some(link.account);
            row.device = Some(link.device);
            row.id = MessageId::from_bytes(link.id.short());
            row.checkpoint = link.checkpoint.map(|checkpoint| checkpoint.seq);
            // An imported chat begins with its first message, years before it was founded here.
            if *position == 0 && chain.importer().is_some() {
                row.is_listed = false;
                row.claimed_at = Some(0);
            }
        }
        Verdict::Message {
            header,
            epoch,
            body,
        } => {
            row.kind = if is_for_others(me.account, chain, &opened.row, header) {
                RowKind::Hidden
            } else {
                message_kind(chain, header, body)
            };
            row.is_listed = !matches!(row.kind, RowKind::Hidden | RowKind::Amendment)
                && !header.silent()
                && row.problem != Some(ProblemKind::Replayed);
            // History that was shared is no news.
            row.can_be_unread = row.is_listed
                && row.kind == RowKind::Content
                && header.account != me.account
                && chain.is_member_of(me.account, header.epoch);
            row.author = Some(header.account);
            row.device = Some(header.device);
            row.id = header.id;
            row.epoch_position = Some(*epoch);
            if !is_put_back(&opened.row) {
                row.checkpoint = Some(header.checkpoint.seq);
            }
            if let OpenedBody::Open(body) = body
                && row.kind.has_content()
            {
                row.content = Some(body);
                row.amends = Amends::of(chain.id(), body);
                row.mentions_me = row.can_be_unread && mentions::in_body(body, &me.name);
            }
            imported::classify(&mut row, header, body);
            // A deletion has no text, and its body is stored so that it can be put back.
            row.stores_body = header.deletes.is_some()
                || row.kind.has_content()
                || row.kind == RowKind::Unreadable;
        }
    }
    row
}

/// Changes a row that this account has deleted for itself, so that its text is never written.
pub(super) fn hide(row: &mut NewRow, verdict: &Verdict) {
    row.kind = RowKind::Hidden;
    row.is_listed = false;
    row.can_be_unread = false;
    row.content = None;
    row.stores_body =
        matches!(verdict, Verdict::Message { header, .. } if header.deletes.is_some());
}

/// What a message that was put back says about sequence numbers and the vault is of a branch that
/// is gone.
pub(super) fn is_put_back(row: &Row) -> bool {
    row.record.endorsement.is_some()
}

/// A lost message may get its new row after this account has joined, although it was written
/// before.
pub(super) fn is_for_others(
    me: AccountId,
    chain: &ConversationChain,
    row: &Row,
    header: &Header,
) -> bool {
    is_put_back(row) && !chain.may_open(me, header.epoch)
}

/// When the server first took a row that it then lost. Rows that format 1 put back do not say, and
/// stay where they are.
fn first_accepted_at(chain: &ConversationChain, opened: &OpenedRow) -> Option<Micros> {
    let row = &opened.row;
    let stated = match &opened.verdict {
        Verdict::Link(position) => {
            let lost = chain.epochs()[*position as usize].lost.as_ref()?;
            let link = row.record.unverified::<ConversationLink>().ok()?;
            link.is_backdated().then_some(lost.created_at)?
        }
        Verdict::Message { .. } => message::unverified_carrier(&row.record)?.first_accepted_at?,
        Verdict::Unverified(_) => return None,
    };
    Some(stated.min(row.accepted_at).clamp(0, LATEST))
}
