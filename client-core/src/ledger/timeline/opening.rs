//! Checks the signatures of rows and opens their bodies. Only [`prepare`] needs the database, so
//! the rest runs on every core.
//!
//! What a row then counts as is left to `classify`.

use std::sync::Arc;

use heirloom_protocol::{
    ConversationId, Hash, Invalid,
    account::AccountChain,
    conversation::{ConversationChain, link_hash},
    limits,
    message::{self, Claim},
    wire::{Body, Header, Row},
};

use crate::{
    error::Result,
    keys::EpochKey,
    ledger::trust::{chains, keyring},
    model::ProblemKind,
    platform::tasks,
    store::Tx,
};

/// How many signatures are checked together. One bad one makes that many be checked alone.
const BATCH: usize = 1500;

/// A row with all that its check needs.
pub(crate) struct SealedRow {
    row: Row,
    chain: Arc<ConversationChain>,
    author: Option<Arc<AccountChain>>,
    /// The account that put the row back, if one did.
    carrier: Option<Arc<AccountChain>>,
    key: Option<Arc<EpochKey>>,
}

pub(crate) struct OpenedRow {
    pub(crate) conversation: ConversationId,
    pub(super) row: Row,
    pub(super) hash_after: Hash,
    pub(super) verdict: Verdict,
}

#[allow(clippy::large_enum_variant)] // Nearly all rows are messages.
pub(super) enum Verdict {
    /// It is the link at this position of the verified chain.
    Link(u32),
    /// Its header has passed every check. `epoch` is the position of the link that it was written
    /// after.
    Message {
        header: Header,
        epoch: u32,
        body: OpenedBody,
    },
    /// Not even its author is known.
    Unverified(ProblemKind),
}

#[allow(clippy::large_enum_variant)] // Nearly all bodies open.
pub(super) enum OpenedBody {
    Open(Body),
    /// Its author has deleted it.
    Deleted,
    Unreadable(ProblemKind),
}

impl Verdict {
    pub(super) fn problem(&self) -> Option<ProblemKind> {
        match self {
            Self::Message {
                body: OpenedBody::Unreadable(problem),
                ..
            }
            | Self::Unverified(problem) => Some(*problem),
            _ => None,
        }
    }
}

/// Returns `None` for a row that this account may not read, which is ignored.
pub(crate) fn prepare(
    tx: &Tx,
    conversation: ConversationId,
    row: Row,
) -> Result<Option<SealedRow>> {
    let Some(chain) = chains::conversation(tx, conversation)? else {
        return Ok(None);
    };
    if !chain
        .readable(tx.me.account)
        .iter()
        .any(|span| span.contains(&row.seq))
    {
        return Ok(None);
    }
    let mut sealed = SealedRow {
        row,
        chain,
        author: None,
        carrier: None,
        key: None,
    };
    if !sealed.row.is_link {
        if let Ok(header) = sealed.row.record.unverified::<Header>() {
            sealed.author = chains::account(tx, header.account)?;
            sealed.key = keyring::epoch_key(tx, header.epoch)?;
        }
        if let Some(carrier) = message::unverified_carrier(&sealed.row.record) {
            sealed.carrier = chains::account(tx, carrier.account)?;
        }
    }
    Ok(Some(sealed))
}

/// The rows stay in their order.
pub(crate) fn open_all(rows: Vec<SealedRow>) -> Vec<OpenedRow> {
    tasks::in_shares(rows, |share| {
        let mut share = share.into_iter();
        let mut opened = Vec::new();
        while share.len() > 0 {
            let batch: Vec<SealedRow> = share.by_ref().take(BATCH).collect();
            let claims: Vec<Claim> = batch.iter().filter_map(SealedRow::claim).collect();
            let mut results = message::verify_all(&claims).into_iter();
            for sealed in batch {
                let result = sealed.claim().and_then(|_| results.next());
                opened.push(sealed.open(result.unwrap_or(Err(Invalid::UnknownSigner))));
            }
        }
        opened
    })
}

/// Opens a body whose header and hash have been checked.
pub(super) fn open_body(key: Option<&EpochKey>, header: &Header, sealed: &[u8]) -> OpenedBody {
    let Some(key) = key else {
        return OpenedBody::Unreadable(ProblemKind::NoKey);
    };
    match message::open_body(&key.message_key(header), header, sealed) {
        Some(body) => OpenedBody::Open(body),
        None => OpenedBody::Unreadable(ProblemKind::Garbled),
    }
}

impl SealedRow {
    /// Returns `None` for a link, and for a header whose account is not known.
    fn claim(&self) -> Option<Claim<'_>> {
        Some(Claim {
            signed: &self.row.record,
            seq: self.row.seq,
            conversation: &self.chain,
            author: self.author.as_ref()?,
            carrier: self.carrier.as_deref(),
        })
    }

    fn open(self, header_check: Result<message::Verified, Invalid>) -> OpenedRow {
        let verdict = if self.row.is_link {
            self.judge_link()
        } else {
            self.judge_message(header_check)
        };
        OpenedRow {
            conversation: self.chain.id(),
            hash_after: self.row.hash_after(),
            row: self.row,
            verdict,
        }
    }

    /// A link counts only if the verified chain has it at this very row.
    fn judge_link(&self) -> Verdict {
        match self.chain.epoch(link_hash(&self.row.record)) {
            Some(epoch) if epoch.seq == self.row.seq => Verdict::Link(epoch.position),
            _ => Verdict::Unverified(ProblemKind::BadLink),
        }
    }

    fn judge_message(&self, header_check: Result<message::Verified, Invalid>) -> Verdict {
        match header_check {
            Ok(verified) => Verdict::Message {
                header: verified.header().clone(),
                epoch: verified.epoch_position(),
                body: self.judge_body(&verified),
            },
            Err(Invalid::NewerFormat) => Verdict::Unverified(ProblemKind::NewerFormat),
            Err(
                Invalid::WrongPlace
                | Invalid::WrongEpoch
                | Invalid::NotAMember
                | Invalid::RemovedSigner,
            ) => Verdict::Unverified(ProblemKind::Misplaced),
            Err(_) => Verdict::Unverified(ProblemKind::Altered),
        }
    }

    fn judge_body(&self, verified: &message::Verified) -> OpenedBody {
        match (&self.row.body, &self.row.deletion, &self.author) {
            (Some(body), ..)
                if body.len() > limits::BODY_BYTES || verified.check_body(body).is_err() =>
            {
                OpenedBody::Unreadable(ProblemKind::Altered)
            }
            (Some(body), ..) => open_body(self.key.as_deref(), verified.header(), body),
            (None, Some(deletion), Some(author))
                if verified
                    .check_deletion(deletion, &self.chain, author)
                    .is_ok() =>
            {
                OpenedBody::Deleted
            }
            (None, ..) => OpenedBody::Unreadable(ProblemKind::Withheld),
        }
    }
}
