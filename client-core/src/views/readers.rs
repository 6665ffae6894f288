//! Who has seen a row: those whose marker has passed it, and who could read it. It does not matter
//! whether they are still members.

use std::ops::RangeInclusive;

use heirloom_protocol::{AccountId, Hash, Micros, conversation::ConversationChain, message};

use crate::{
    error::Result,
    ledger::trust::names,
    model::Person,
    store::{self, Tx, markers::ReadState, rows::RowKind},
};

struct Reader {
    person: Person,
    read: ReadState,
    spans: Vec<RangeInclusive<u64>>,
}

/// Everyone who has a marker in one chat, in the order of their names.
pub(super) struct Readers(Vec<Reader>);

impl Readers {
    pub(super) fn load(tx: &Tx, chain: &ConversationChain) -> Result<Self> {
        let mut readers = Vec::new();
        for account in store::markers::readers(tx, chain.id())? {
            if let Some(read) = store::markers::get(tx, chain.id(), account)? {
                readers.push(Reader {
                    person: names::person(tx, account)?,
                    read,
                    spans: chain.spans(account),
                });
            }
        }
        readers.sort_by(|one, other| one.person.name.cmp(&other.person.name));
        Ok(Self(readers))
    }

    /// The names of those who have seen a row, other than its author.
    pub(super) fn of(
        &self,
        tx: &Tx,
        chain: &ConversationChain,
        author: Option<AccountId>,
        seq: u64,
        first_at: Option<Micros>,
    ) -> Result<Vec<String>> {
        // A message that was put back may have a row after someone's joining, and a key from
        // before.
        let epoch = match first_at {
            Some(_) => epoch_of_message(tx, chain, seq)?,
            None => None,
        };
        let mut names = Vec::new();
        for Reader {
            person,
            read,
            spans,
        } in &self.0
        {
            let could_read = spans.iter().any(|span| span.contains(&seq))
                && epoch.is_none_or(|epoch| chain.is_member_of(person.account, epoch));
            if could_read && read.covers(seq, first_at) && Some(person.account) != author {
                names.push(person.name.clone());
            }
        }
        Ok(names)
    }
}

fn epoch_of_message(tx: &Tx, chain: &ConversationChain, seq: u64) -> Result<Option<Hash>> {
    let row = store::rows::get(tx, chain.id(), seq)?;
    let Some(row) = row.filter(|row| row.kind != RowKind::Link) else {
        return Ok(None);
    };
    let record = store::rows::payload(tx, row.at)?.record;
    Ok(message::unverified_header(&record)
        .ok()
        .map(|header| header.epoch))
}
