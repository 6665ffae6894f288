//! Fetching the rows that the device lacks, most recently active chats first.

use std::collections::VecDeque;

use futures_util::{StreamExt, stream};
use heirloom_protocol::{
    ConversationId, limits,
    wire::{GetPages, Range},
};

use super::Delivery;
use crate::{
    Client, Error, Problem, Result,
    store::{Tx, state},
};

/// Small enough that fetching, checking and storing overlap, and that memory stays flat.
const CHUNK_ROWS: u64 = 2500;
/// The last piece of a gap takes all the rest, so a server that claims endless rows cannot cause
/// endless requests.
const MOST_PIECES: usize = 64;
const CHUNKS_AT_ONCE: usize = 3;

/// How far a restore has come, in rows, or a file, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// So far.
    pub done: u64,
    /// In all.
    pub total: u64,
}

/// What a restore verified, and what it could not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RestoreReport {
    /// How many messages the device now has, events and deleted ones aside.
    pub messages: u64,
    /// What was damaged or withheld. The rest is restored.
    pub damaged: Vec<Problem>,
}

impl Client {
    /// Fetches and indexes all history that the device lacks. It goes on where an earlier call
    /// stopped.
    pub async fn finish_restore(
        &self,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<RestoreReport> {
        self.backfill(None, progress).await?;
        self.drain_index().await?;
        if self.read(|tx| tx.get(state::RESTORING)).await?.is_some() {
            // Messages seen by now may name a vault that another device stored a moment ago.
            self.refresh_account().await?;
            self.write(|tx| {
                tx.check_vault_against_messages()
                    .and_then(|()| tx.clear(state::RESTORING))
            })
            .await?;
        }
        self.read(|tx| {
            Ok(RestoreReport {
                messages: tx.one("SELECT COUNT(*) FROM indexed", &[])?.unwrap_or(0),
                damaged: tx.problems()?,
            })
        })
        .await
    }

    pub(crate) async fn backfill(
        &self,
        only: Option<ConversationId>,
        mut progress: impl FnMut(Progress) + Send,
    ) -> Result<()> {
        let sql =
            "SELECT conversation, lowest, highest FROM gaps JOIN conversations ON id = conversation
                   WHERE id = COALESCE(?, id) ORDER BY active_at DESC, id, lowest DESC";
        let gaps = self.read(move |tx| tx.ranges(sql, only)).await?;
        if gaps.is_empty() {
            return Ok(());
        }
        let mut done = self
            .read(|tx| tx.one::<u64>("SELECT COUNT(*) FROM messages", &[]))
            .await?
            .unwrap_or(0);
        let total = done.saturating_add(rows_in(&gaps));
        progress(Progress { done, total });
        let fetch = |chunk: Vec<Range>| async move {
            let rows = rows_in(&chunk);
            self.fetch_rows(chunk).await.map(|()| rows)
        };
        let fetch_all = async {
            let mut fetched = stream::iter(chunks(gaps))
                .map(fetch)
                .buffer_unordered(CHUNKS_AT_ONCE);
            while let Some(rows) = fetched.next().await {
                done = done.saturating_add(rows?);
                progress(Progress { done, total });
            }
            Ok(())
        };
        // Indexing keeps the database busy while the cores check signatures.
        let index_meanwhile = async {
            let mut changes = self.0.changes.subscribe();
            while self.drain_index().await.is_ok() && changes.changed().await.is_ok() {}
            std::future::pending().await
        };
        tokio::select! {
            fetched = fetch_all => fetched,
            never = index_meanwhile => never,
        }
    }

    /// Asks again for what was damaged or missing, in case the server has it now.
    pub(super) async fn refetch_damaged(&self) -> Result<()> {
        self.refetch_boxes().await?;
        let sql = "SELECT conversation, seq, through FROM problems
                   WHERE conversation = COALESCE(?, conversation) AND seq > 0 AND kind IN ('missing', 'altered', 'withheld')";
        for chunk in chunks(self.read(move |tx| tx.ranges(sql, None)).await?) {
            self.fetch_rows(chunk).await?;
        }
        Ok(())
    }

    pub(crate) async fn fetch_rows(&self, ranges: Vec<Range>) -> Result<()> {
        let mut ranges = VecDeque::from(ranges);
        while !ranges.is_empty() {
            let pages = self
                .call(&GetPages {
                    ranges: ranges.clone().into(),
                })
                .await?
                .pages;
            if pages.is_empty() {
                return Err(Error::tampered(
                    "the server answered for none of the rows that were asked",
                ));
            }
            let (mut delivery, mut cut) = (Delivery::default(), Vec::new());
            for (mut page, asked) in pages
                .into_iter()
                .zip(std::iter::from_fn(|| ranges.pop_front()))
            {
                page.rows
                    .retain(|row| (asked.lowest..=asked.highest).contains(&row.seq));
                // Only a page that brought rows may say that it was cut, so that asking again ends.
                let lowest = if page.rows.is_empty() {
                    asked.lowest
                } else {
                    page.range.lowest.clamp(asked.lowest, asked.highest)
                };
                cut.extend((lowest > asked.lowest).then(|| Range {
                    highest: lowest - 1,
                    ..asked
                }));
                page.range = Range { lowest, ..asked };
                delivery.add_page(page);
            }
            ranges.extend(cut);
            self.take_in(delivery).await?;
        }
        Ok(())
    }
}

impl Tx<'_> {
    fn ranges(&self, sql: &str, only: Option<ConversationId>) -> Result<Vec<Range>> {
        let mut ranges = Vec::new();
        for (conversation, lowest, highest) in self.all(sql, &[&only])? {
            let readable =
                self.readable(&*self.known_conversation(conversation)?, lowest..=highest);
            ranges.extend(readable.iter().map(|it| Range {
                conversation,
                lowest: *it.start(),
                highest: *it.end(),
            }));
        }
        Ok(ranges)
    }
}

fn rows_in(ranges: &[Range]) -> u64 {
    ranges.iter().fold(0, |rows, range| {
        rows.saturating_add(range.highest - range.lowest + 1)
    })
}

/// Splits and groups ranges into requests of about `CHUNK_ROWS` rows.
fn chunks(ranges: Vec<Range>) -> Vec<Vec<Range>> {
    let (mut chunks, mut room) = (Vec::<Vec<Range>>::new(), 0);
    for mut rest in ranges {
        for piece in 1..=MOST_PIECES {
            let lowest = if piece == MOST_PIECES {
                rest.lowest
            } else {
                rest.lowest
                    .max((rest.highest + 1).saturating_sub(CHUNK_ROWS))
            };
            let rows = rest.highest - lowest + 1;
            if rows > room
                || chunks
                    .last()
                    .is_some_and(|chunk| chunk.len() == limits::ITEMS_PER_REQUEST)
            {
                chunks.push(Vec::new());
                room = CHUNK_ROWS;
            }
            chunks
                .last_mut()
                .into_iter()
                .for_each(|chunk| chunk.push(Range { lowest, ..rest }));
            room = room.saturating_sub(rows);
            if lowest == rest.lowest {
                break;
            }
            rest.highest = lowest - 1;
        }
    }
    chunks
}
