//! Keeping the device's copy equal to the server's: the log, the inbox, and the rows that they
//! point at.
//!
//! Everything fetched becomes a `Delivery`, and `delivery.rs` is the one way from there into the
//! database.

mod backfill;
mod chores;
mod delivery;
mod erasing;
mod gaps;
mod marks;
mod opening;
mod order;
mod reading;
mod rows;
mod undeleting;

pub use backfill::{Progress, RestoreReport};
pub(crate) use chores::{Chore, tolerate};
pub(crate) use delivery::Delivery;
use heirloom_protocol::wire::{GetInbox, GetLog, RefusalCode};
pub(crate) use reading::ReadState;
pub(crate) use rows::Kind;

use crate::{
    Client, Cursor, Error, ProblemKind, Result,
    heal::afresh,
    store::{Tx, state},
};

/// How often a compare-and-swap is tried before the caller is told that others are busy.
pub(crate) const MOST_CONFLICTS: usize = 16;
/// How many of each chat's messages a restore fetches before the app is usable.
const NEWEST: u32 = 20;

/// What a sync did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Synced {
    /// How many log entries it fetched.
    pub entries: u64,
    /// Where the device now stands in the log.
    pub cursor: Cursor,
    /// Whether it completed this device's pending change of recovery.
    pub completed_change: bool,
    /// Whether that change deleted the account. The device is then closed, and its database is
    /// gone.
    pub is_account_deleted: bool,
    /// The report of the restore that it finished, if one was under way.
    pub restored: Option<RestoreReport>,
}

impl Client {
    /// Fetches what happened since the last time, uploads markers, marks and settings, and
    /// completes this device's change of recovery if that is due. It sends no message.
    pub async fn catch_up(&self) -> Result<Synced> {
        let entries = self.read_log().await?;
        self.settle().await?;
        let cursor = self.cursor().await?;
        let completed_change = afresh(|| self.complete_request()).await?;
        let is_account_deleted = completed_change && self.is_closed();
        Ok(Synced {
            entries,
            cursor,
            completed_change,
            is_account_deleted,
            restored: None,
        })
    }

    /// Catches up, sends what is queued, and finishes backfill and indexing.
    pub async fn sync(&self) -> Result<Synced> {
        let mut synced = self.catch_up().await?;
        if synced.is_account_deleted {
            return Ok(synced);
        }
        self.flush().await?;
        self.refetch_damaged().await?;
        if self.read(|tx| tx.get(state::RESTORING)).await?.is_some() {
            synced.restored = Some(self.finish_restore(|_| {}).await?);
        }
        self.backfill(None, |_| {}).await?;
        self.drain_index().await?;

        Ok(synced)
    }

    pub(crate) async fn cursor(&self) -> Result<Cursor> {
        Ok(Cursor(
            self.read(|tx| tx.get(state::CURSOR))
                .await?
                .unwrap_or_default(),
        ))
    }

    /// Returns how many entries it fetched.
    pub(crate) async fn read_log(&self) -> Result<u64> {
        afresh(|| self.read_log_from_cursor()).await
    }

    async fn read_log_from_cursor(&self) -> Result<u64> {
        let mut entries = 0;
        loop {
            let (cursor, unsettled) = self
                .read(|tx: &Tx<'_>| Ok((tx.get(state::CURSOR)?, tx.unsettled_links()?)))
                .await?;
            let Some(after) = cursor else {
                return self.read_inbox().await.map(|()| entries);
            };
            let log = match self.call(&GetLog { after, limit: None }).await {
                Err(error) if error.is(RefusalCode::UnknownCursor) => {
                    self.heal_unannounced().await?;
                    return self.read_inbox().await.map(|()| entries);
                }
                log => log?,
            };
            let more = log.more && !log.entries.is_empty();
            entries += log.entries.len() as u64;
            self.take_in(Delivery::from_log(after, log)?).await?;
            if !more {
                if let Some(newest) = unsettled {
                    self.write_cache(move |tx| tx.raise(state::SETTLED_LINKS, &newest))
                        .await?;
                }
                return Ok(entries);
            }
        }
    }

    /// Every chat with its newest rows, and a cursor from before them.
    pub(crate) async fn read_inbox(&self) -> Result<()> {
        // The vault comes first, so that its pins judge the names in the inbox.
        self.refresh_account().await?;
        let (listed, had_rows) = self
            .read(|tx| Ok((tx.omitted_chats()?, tx.any("SELECT 1 FROM messages", &[])?)))
            .await?;
        let (mut after, mut cursor, mut seen) = (None, None, std::collections::HashSet::new());
        loop {
            let inbox = self
                .call(&GetInbox {
                    after,
                    newest: NEWEST,
                })
                .await?;
            cursor = cursor.or(Some(inbox.cursor));
            after = inbox
                .entries
                .last()
                .map(|entry| entry.conversation)
                .filter(|_| inbox.more);
            self.take_in(Delivery::from_inbox(inbox)).await?;
            match after {
                Some(last) if !seen.insert(last) => {
                    return Err(Error::tampered("the server's inbox never ends"));
                }
                Some(_) => {}
                None => break,
            }
        }
        if had_rows {
            self.fetch_marks().await?;
        }
        // Again: a change between the first look and the cursor would be in neither.
        self.refresh_account().await?;
        self.write(move |tx| {
            tx.set(state::CURSOR, &cursor.unwrap_or_default())?;
            let is_healing = tx.get(state::HEALING)?.is_some();
            let mut omitted = tx
                .omitted_chats()?
                .into_iter()
                .filter(|id| listed.contains(id) && !is_healing);
            omitted.try_for_each(|id| tx.add_problem(id, 0..=0, ProblemKind::OmittedChat))?;
            tx.check_vault_against_messages()
        })
        .await
    }
}
