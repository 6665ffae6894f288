//! The part of a migration that SQL cannot do. An earlier version stored each body as far as it
//! understood it, beside the sealed body as it was received. This opens those again, so that what
//! arrived before an update appears after it.

use heirloom_protocol::{ConversationId, wire::Header};

use crate::{
    error::Result,
    ledger::{
        text::index,
        timeline::{
            amendments, classify, effects, gaps, imported, marks,
            opening::{self, OpenedBody},
            rows,
        },
        trust::{chains, keyring},
    },
    store::{
        self, Tx,
        amendments::Amends,
        chores::ChoreKind,
        rows::{RowFacts, RowKind, RowPlace, SET_ASIDE_FROM},
        state,
    },
};

/// Each transaction takes this many rows, so an upgrade that is cut short goes on where it was.
const ROWS_AT_ONCE: usize = 4000;

/// Does the next part of the work, if any is due.
pub(crate) fn go_on(tx: &Tx) -> Result<()> {
    let Some(mut after) = tx.get(state::REOPEN_AFTER)? else {
        return Ok(());
    };
    let places = store::rows::places_after(tx, after, ROWS_AT_ONCE)?;
    if places.is_empty() {
        for id in store::conversations::all(tx)? {
            apply_links_and_marks(tx, id)?;
        }
        return tx.clear(state::REOPEN_AFTER);
    }
    for RowPlace { conversation, seq } in places {
        if let Some(row) = store::rows::get(tx, conversation, seq)? {
            after = row.at;
            if row.kind == RowKind::Content {
                open_again(tx, conversation, &row)?;
            }
        }
    }
    tx.set(state::REOPEN_AFTER, &after)
}

fn open_again(tx: &Tx, conversation: ConversationId, row: &RowFacts) -> Result<()> {
    let stored = store::rows::payload(tx, row.at)?;
    let header = stored.record.reload::<Header>().unwrap_or_default();
    let key = keyring::epoch_key(tx, header.epoch)?;
    let mut opened = opening::open_body(key.as_deref(), &header, &stored.body.unwrap_or_default());
    let chain = chains::known_conversation(tx, conversation)?;
    imported::drop_unfounded_claim(&chain, &header, &mut opened);
    let OpenedBody::Open(body) = &opened else {
        return Ok(());
    };
    if Some(body) == stored.content.as_ref() {
        return Ok(());
    }
    if body.imported.is_some() && row.seq < SET_ASIDE_FROM {
        return rows::store_again(tx, &chain, row);
    }
    if classify::message_kind(&chain, &header, &opened) == RowKind::Hidden {
        return effects::erase_content(tx, row.at, RowKind::Hidden, None);
    }
    let amends = Amends::of(conversation, body);
    index::remove(tx, row.at)?;
    store::rows::set_content(tx, row.at, body, amends)?;
    if row.is_listed && amends.is_none() {
        store::search::enqueue(tx, row.at, None)?;
    }
    amendments::settle_row(tx, row.at)
}

/// The earlier version stored these whole, and did not know what they mean.
fn apply_links_and_marks(tx: &Tx, id: ConversationId) -> Result<()> {
    if let Some(chain) = chains::conversation(tx, id)? {
        let mut was_shared_with_me = false;
        for link in chain.epochs() {
            for account in link.shared_with() {
                store::rows::list_link(tx, id, link.seq)?;
                was_shared_with_me |= account == tx.me.account;
            }
        }
        if chain.importer().is_some() {
            store::imported::hide_first_link(tx, id)?;
            if let Some(last_listed) = store::pages::last_listed_at(tx, id)? {
                store::conversations::set_activity(tx, id, last_listed)?;
            }
        }
        if was_shared_with_me {
            gaps::widen(tx, &chain)?;
            store::chores::add(tx, id, ChoreKind::FetchShared, 0)?;
        }
    }
    marks::apply_clearings(tx, id)
}
