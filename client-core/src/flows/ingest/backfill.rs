//! Fetches the rows that the device lacks, most recently active chats first.

use futures_util::{StreamExt, stream};
use heirloom_protocol::{
    ConversationId, limits,
    wire::{GetPages, Range},
};

use crate::{
    error::{Error, Result},
    flows::{
        context::{Callback, Context},
        ingest::{arrival, indexing},
    },
    ledger::{
        intake::delivery::{self, Delivery},
        timeline::gaps,
    },
    model::Progress,
    store,
};

/// A request for this many rows is small enough that fetching, checking and storing overlap, and
/// that memory stays flat.
const CHUNK_ROWS: u64 = 2500;
/// The last piece of a gap takes all the rest, so a server that claims endless rows cannot cause
/// endless requests.
const MOST_PIECES: usize = 64;
const CHUNKS_AT_ONCE: usize = 3;

/// Fetches the gaps of one conversation, or of all. Progress is in rows.
pub(crate) async fn fill_gaps(
    cx: Context<'_>,
    only: Option<ConversationId>,
    progress: Callback<'_, Progress>,
) -> Result<()> {
    let lacking = cx
        .db
        .read(move |tx| gaps::readable_ranges(tx, store::gaps::most_wanted_first(tx, only)?))
        .await?;
    if lacking.is_empty() {
        return Ok(());
    }
    let mut done = match only {
        Some(_) => 0,
        None => cx.db.read(store::rows::count).await?,
    };
    let total = done.saturating_add(rows_in(&lacking));
    progress(Progress { done, total });
    let fetch_chunk = |chunk: Vec<Range>| async move {
        let rows = rows_in(&chunk);
        fetch_rows(cx, chunk).await?;
        Ok::<u64, Error>(rows)
    };
    let fetch_all = async {
        let mut fetched = stream::iter(chunks(lacking))
            .map(fetch_chunk)
            .buffer_unordered(CHUNKS_AT_ONCE);
        while let Some(rows) = fetched.next().await {
            done = done.saturating_add(rows?);
            progress(Progress { done, total });
        }
        Ok(())
    };
    // Indexing keeps the database busy while the cores check signatures.
    tokio::select! {
        fetched = fetch_all => fetched,
        never = indexing::keep_draining(&cx) => match never {},
    }
}

/// Asks again for the rows that were damaged or missing, in case the server has them now.
pub(crate) async fn refetch_damaged(cx: Context<'_>) -> Result<()> {
    let damaged = cx
        .db
        .read(|tx| gaps::readable_ranges(tx, store::problems::refetchable(tx)?))
        .await?;
    for chunk in chunks(damaged) {
        fetch_rows(cx, chunk).await?;
    }
    Ok(())
}

pub(crate) async fn fetch_rows(cx: Context<'_>, ranges: Vec<Range>) -> Result<()> {
    let mut wanted = ranges;
    while !wanted.is_empty() {
        let pages = cx
            .call(&GetPages {
                ranges: wanted.clone(),
                packed: Some(true),
            })
            .await?
            .pages;
        if pages.is_empty() {
            return Err(Error::tampered(
                "the server answered for none of the rows that were asked",
            ));
        }
        // The server answers in the order of asking, for as many ranges as fit.
        let answered: Vec<Range> = wanted.drain(..pages.len().min(wanted.len())).collect();
        let mut delivery = Delivery::default();
        for (mut page, asked) in pages.into_iter().zip(answered) {
            delivery::unpack(&mut page)?;
            page.rows
                .retain(|row| (asked.lowest..=asked.highest).contains(&row.seq));
            // Only a page that brought rows may say that it was cut, so that asking again comes to
            // an end.
            let lowest = if page.rows.is_empty() {
                asked.lowest
            } else {
                page.range.lowest.clamp(asked.lowest, asked.highest)
            };
            if lowest > asked.lowest {
                wanted.push(Range {
                    highest: lowest - 1,
                    ..asked
                });
            }
            page.range = Range { lowest, ..asked };
            delivery.add_page(page);
        }
        arrival::take_in(cx, delivery).await?;
    }
    Ok(())
}

fn rows_in(ranges: &[Range]) -> u64 {
    ranges.iter().fold(0, |rows, range| {
        rows.saturating_add(range.highest - range.lowest + 1)
    })
}

/// Splits and groups ranges into requests of about [`CHUNK_ROWS`] rows.
fn chunks(ranges: Vec<Range>) -> Vec<Vec<Range>> {
    let mut chunks: Vec<Vec<Range>> = Vec::new();
    let mut room = 0;
    for piece in ranges.into_iter().flat_map(pieces) {
        let rows = rows_in(&[piece]);
        match chunks.last_mut() {
            Some(chunk) if rows <= room && chunk.len() < limits::ITEMS_PER_REQUEST => {
                chunk.push(piece)
            }
            _ => {
                chunks.push(vec![piece]);
                room = CHUNK_ROWS;
            }
        }
        room = room.saturating_sub(rows);
    }
    chunks
}

/// Cuts a range into pieces of [`CHUNK_ROWS`] rows, newest first.
fn pieces(mut rest: Range) -> Vec<Range> {
    let mut pieces = Vec::new();
    while rows_in(&[rest]) > CHUNK_ROWS && pieces.len() + 1 < MOST_PIECES {
        let lowest = rest.highest - CHUNK_ROWS + 1;
        pieces.push(Range { lowest, ..rest });
        rest.highest = lowest - 1;
    }
    pieces.push(rest);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(lowest: u64, highest: u64) -> Range {
        Range {
            conversation: ConversationId::default(),
            lowest,
            highest,
        }
    }

    #[test]
    fn a_long_gap_is_fetched_newest_first_and_short_ones_share_a_request() {
        assert_eq!(
            chunks(vec![range(1, 2600), range(7, 9)]),
            [vec![range(101, 2600)], vec![range(1, 100), range(7, 9)]]
        );
    }

    #[test]
    fn an_endless_gap_takes_a_bounded_number_of_requests() {
        let chunks = chunks(vec![range(1, 1 << 50)]);
        assert_eq!(chunks.len(), MOST_PIECES);
        assert_eq!(rows_in(&chunks.concat()), 1 << 50);
    }
}
