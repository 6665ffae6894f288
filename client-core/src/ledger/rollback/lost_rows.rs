//! Reads a conversation's set-aside links and rows in the order that they had, a request's worth at
//! a time.

use std::sync::Arc;

use heirloom_protocol::{
    ConversationId, Hash, Record,
    account::AccountChain,
    conversation::ConversationChain,
    limits,
    message::{self, Claim},
    wire::{Carrier, Header, LostMessage},
};
use prost::Message as _;

use crate::{
    error::Result,
    ledger::trust::{chains, holders, keyring},
    store::{
        self, Tx,
        rows::SET_ASIDE_FROM,
        set_aside::{LostLink, LostRow},
    },
};

/// How many bytes of messages go in one request, before the message that fills it. Links get half
/// of that, since each goes with the links inside it.
const ROOM: usize = limits::REQUEST_BYTES / 2;

/// The first lost link after a place, and those that follow it with no row between them.
pub(crate) fn next_links(tx: &Tx, id: ConversationId, after: u64) -> Result<Vec<LostLink>> {
    let mut links: Vec<LostLink> = Vec::new();
    let mut bytes = 0;
    for lost in store::set_aside::links_after(tx, id, after, limits::SHORT_LIST)? {
        if let Some(last) = links.last()
            && store::set_aside::has_rows_between(tx, id, last.place, lost.place)?
        {
            break;
        }
        bytes += lost.link.encoded_len();
        links.push(lost);
        if bytes >= ROOM / 2 {
            break;
        }
    }
    Ok(links)
}

pub(crate) struct LostMessages {
    /// Those that count on the server's branch, each with this device's carrier.
    pub(crate) messages: Vec<LostMessage>,
    /// The place of the last row that was looked at.
    pub(crate) last_place: u64,
}

/// The next rows between two places, both left out. Returns `None` if there are none, or if this
/// account is no member and so cannot put them back.
pub(crate) fn next_messages(
    tx: &Tx,
    id: ConversationId,
    after: u64,
    before: u64,
) -> Result<Option<LostMessages>> {
    let Some(chain) = chains::conversation(tx, id)? else {
        return Ok(None);
    };
    if chain.seat(tx.me.account).is_none() {
        return Ok(None);
    }
    let epoch = chain.current().map(|epoch| epoch.id).unwrap_or_default();
    let mut candidates = Vec::new();
    let mut bytes = 0;
    let mut last_place = None;
    store::set_aside::each_row_between(tx, id, after, before, |row| {
        last_place = Some(row.seq);
        let author = chains::account(tx, row.author)?;
        let message = carry(tx, id, epoch, row)?;
        bytes += message.encoded_len();
        if let Some(author) = author {
            candidates.push(Candidate { message, author });
        }
        Ok(bytes < ROOM && candidates.len() < limits::ITEMS_PER_REQUEST)
    })?;
    let Some(last_place) = last_place else {
        return Ok(None);
    };
    Ok(Some(LostMessages {
        messages: those_that_count(tx, &chain, candidates)?,
        last_place,
    }))
}

struct Candidate {
    message: LostMessage,
    author: Arc<AccountChain>,
}

/// Attaches this device's signed statement that it puts the row back in `epoch`.
fn carry(tx: &Tx, id: ConversationId, epoch: Hash, row: LostRow) -> Result<LostMessage> {
    let carrier = Carrier {
        header: message::header_hash(&row.record),
        epoch,
        account: tx.me.account,
        device: tx.me.device.id,
        first_accepted_at: row.first_at,
    };
    let deletion = match row.body {
        Some(_) => None,
        None => store::deletions::get(tx, id, row.author, row.id)?,
    };
    Ok(LostMessage {
        header: row.record.endorsed(carrier.sign(&tx.me.device.signing)),
        body: row.body,
        deletion,
    })
}

/// Makes the checks that the server will make, since one message that fails them would have the
/// whole request refused. It also leaves out what would come back only as damage.
fn those_that_count(
    tx: &Tx,
    chain: &ConversationChain,
    candidates: Vec<Candidate>,
) -> Result<Vec<LostMessage>> {
    let own = chains::own(tx)?;
    let claims: Vec<_> = candidates
        .iter()
        .map(|candidate| Claim {
            signed: &candidate.message.header,
            seq: SET_ASIDE_FROM,
            conversation: chain,
            author: &candidate.author,
            carrier: Some(&own),
        })
        .collect();
    let results = message::verify_all(&claims);
    let mut messages = Vec::new();
    for (Candidate { message, author }, result) in candidates.into_iter().zip(results) {
        let Ok(verified) = result else { continue };
        let counts = match (&message.body, &message.deletion) {
            (Some(body), _) => {
                verified.check_body(body).is_ok()
                    && !is_only_damage(tx, verified.header(), &author)?
            }
            (None, Some(deletion)) => verified.check_deletion(deletion, chain, &author).is_ok(),
            (None, None) => false,
        };
        if counts {
            messages.push(message);
        }
    }
    Ok(messages)
}

/// Whether a message is a removed device's silent one, for which this device has no key.
///
/// That key may be on the removed device alone. No history would then list the message, and every
/// later restore would report it as damage. A device that has the key puts the message back itself.
/// A deletion needs no key to take effect.
fn is_only_damage(tx: &Tx, header: &Header, author: &AccountChain) -> Result<bool> {
    if !header.silent() || header.deletes.is_some() || holders::is_active(author, header.device) {
        return Ok(false);
    }
    Ok(keyring::epoch_key(tx, header.epoch)?.is_none())
}
