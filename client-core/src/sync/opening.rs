//! Checking and opening rows. It needs no database, so rows are opened on every core.

use std::sync::Arc;

use heirloom_protocol::{
    ConversationId, Hash, Invalid,
    account::AccountChain,
    conversation::{ConversationChain, link_hash},
    limits,
    message::{self, Claim, Verified},
    wire::{Body, Header, Row},
};

use crate::{ProblemKind, Result, keys::EpochKey, store::Tx, threads::in_shares};

/// A row with all that its check needs.
pub(super) struct Sealed {
    row: Row,
    chain: Arc<ConversationChain>,
    author: Option<Arc<AccountChain>>,
    carrier: Option<Arc<AccountChain>>,
    key: Option<Arc<EpochKey>>,
}

pub(super) struct Opened {
    pub(super) conversation: ConversationId,
    pub(super) row: Row,
    pub(super) hash_after: Hash,
    pub(super) verdict: Verdict,
}

#[allow(clippy::large_enum_variant)] // Nearly all are messages.
pub(super) enum Verdict {
    /// It is the link at this position of the verified chain.
    Link(u32),
    /// Its header counts. A body of `None` was deleted by its author.
    Message {
        header: Header,
        epoch: u32,
        body: Result<Option<Body>, ProblemKind>,
    },
    /// Not even its author is known.
    Unverified(ProblemKind),
}

impl Verdict {
    pub(super) fn problem(&self) -> Option<ProblemKind> {
        match self {
            Self::Message {
                body: Err(problem), ..
            }
            | Self::Unverified(problem) => Some(*problem),
            _ => None,
        }
    }
}

impl Tx<'_> {
    /// `None` for a row that this account may not read, which is ignored.
    pub(super) fn prepare(&self, conversation: ConversationId, row: Row) -> Result<Option<Sealed>> {
        let is_readable = |chain: &Arc<ConversationChain>| {
            chain
                .spans(self.me.account)
                .iter()
                .any(|it| it.contains(&row.seq))
        };
        let Some(chain) = self.conversation(conversation)?.filter(is_readable) else {
            return Ok(None);
        };
        let (author, key) = match row.record.unverified::<Header>() {
            Ok(header) if !row.is_link => {
                (self.account(header.account)?, self.epoch_key(header.epoch)?)
            }
            _ => (None, None),
        };
        let carrier = message::unverified_carrier(&row.record).filter(|_| !row.is_link);
        let carrier = carrier.map_or(Ok(None), |carrier| self.account(carrier.account))?;
        Ok(Some(Sealed {
            row,
            chain,
            author,
            carrier,
            key,
        }))
    }
}

/// How many signatures are checked together. One bad one makes that many be checked alone.
const BATCH: usize = 1500;

/// Keeps their order.
pub(super) fn open_all(sealed: Vec<Sealed>) -> Vec<Opened> {
    in_shares(sealed, |part| {
        let (mut part, mut opened) = (part.into_iter(), Vec::new());
        while part.len() > 0 {
            let batch: Vec<_> = part.by_ref().take(BATCH).collect();
            let mut verdicts =
                message::verify_all(&Vec::from_iter(batch.iter().filter_map(Sealed::claim)))
                    .into_iter();
            for sealed in batch {
                let verified = sealed.claim().and_then(|_| verdicts.next());
                opened.push(sealed.open(verified));
            }
        }
        opened
    })
}

impl Sealed {
    /// `None` for a link, or a header whose account is not known.
    fn claim(&self) -> Option<Claim<'_>> {
        Some(Claim {
            signed: &self.row.record,
            seq: self.row.seq,
            conversation: &self.chain,
            author: self.author.as_ref()?,
            carrier: self.carrier.as_deref(),
        })
    }

    fn open(self, verified: Option<Result<Verified, Invalid>>) -> Opened {
        let verdict = self.judge(verified).unwrap_or_else(|invalid| {
            Verdict::Unverified(match invalid {
                Invalid::NewerFormat => ProblemKind::NewerFormat,
                Invalid::WrongPlace
                | Invalid::WrongEpoch
                | Invalid::NotAMember
                | Invalid::RemovedSigner => ProblemKind::Misplaced,
                _ if self.row.is_link => ProblemKind::BadLink,
                _ => ProblemKind::Altered,
            })
        });
        Opened {
            conversation: self.chain.id(),
            hash_after: self.row.hash_after(),
            row: self.row,
            verdict,
        }
    }

    fn judge(&self, verified: Option<Result<Verified, Invalid>>) -> Result<Verdict, Invalid> {
        let Self { row, chain, .. } = self;
        if row.is_link {
            let epoch = chain
                .epoch(link_hash(&row.record))
                .filter(|epoch| epoch.seq == row.seq);
            return Ok(Verdict::Link(epoch.ok_or(Invalid::OutOfOrder)?.position));
        }
        let (author, verified) = self
            .author
            .as_ref()
            .zip(verified)
            .ok_or(Invalid::UnknownSigner)?;
        let verified = verified?;
        let body = match (&row.body, &row.deletion) {
            (Some(body), _)
                if body.len() > limits::BODY_BYTES || verified.check_body(body).is_err() =>
            {
                Err(ProblemKind::Altered)
            }
            (Some(body), _) => self.key.as_ref().ok_or(ProblemKind::NoKey).and_then(|key| {
                let header = verified.header();
                message::open_body(&key.message_key(header), header, body)
                    .map(Some)
                    .ok_or(ProblemKind::Garbled)
            }),
            (None, Some(deletion)) if verified.check_deletion(deletion, chain, author).is_ok() => {
                Ok(None)
            }
            (None, _) => Err(ProblemKind::Withheld),
        };
        Ok(Verdict::Message {
            header: verified.header().clone(),
            epoch: verified.epoch_position(),
            body,
        })
    }
}
