//! Reads the account's log from the device's cursor. A device with no cursor reads the inbox
//! instead.

use std::collections::HashSet;

use heirloom_protocol::wire::{self, GetInbox, GetLastingEntries, GetLog, GetMarks, RefusalCode};

use crate::{
    error::{Error, Result},
    flows::{
        context::{Callback, Context},
        fetch::own_state,
        ingest::arrival,
    },
    ledger::{
        intake::delivery::Delivery,
        rollback::losses,
        trust::{problems, removals, vault, vault_merge},
    },
    model::{Chat, ProblemKind},
    store::{self, chores::ChoreKind, state},
    views,
};

/// How many of each chat's messages a restore fetches before the app is usable.
const NEWEST: u32 = 20;
/// How many chats a restore shows before that.
const FIRST_SCREEN: u32 = 12;

/// Reads the log to its end, and returns how many entries that was.
pub(crate) async fn read(cx: Context<'_>) -> Result<u64> {
    read_showing(cx, None).await
}

/// The same. A device that reads the inbox first shows its most recent chats.
pub(crate) async fn read_showing(
    cx: Context<'_>,
    show_first_screen: Option<Callback<'_, Vec<Chat>>>,
) -> Result<u64> {
    let mut entries = 0;
    loop {
        let (cursor, unsettled) = cx
            .db
            .read(|tx| Ok((tx.get(state::CURSOR)?, removals::unsettled(tx)?)))
            .await?;
        let Some(after) = cursor else {
            read_inbox(cx, show_first_screen).await?;
            break;
        };
        let log = match cx.call(&GetLog { after, limit: None }).await {
            Ok(log) => log,
            Err(error) if error.is_trimmed_cursor() => {
                start_over(cx).await?;
                continue;
            }
            Err(error) if error.is(RefusalCode::UnknownCursor) => {
                note_unannounced_loss(cx).await?;
                continue;
            }
            Err(error) => return Err(error),
        };
        let has_more = log.more && !log.entries.is_empty();
        entries += log.entries.len() as u64;
        arrival::take_in(cx, Delivery::from_log(after, log)?).await?;
        if has_more {
            continue;
        }
        if let Some(newest_link) = unsettled {
            cx.db
                .write_cache(move |tx| tx.raise(state::SETTLED_LINKS, &newest_link))
                .await?;
        }
        break;
    }
    if has_undated_blocks(cx).await? {
        cx.db.write(vault::date_blocks).await?;
    }
    Ok(entries)
}

async fn has_undated_blocks(cx: Context<'_>) -> Result<bool> {
    Ok(!cx.db.read(vault::undated_blocks).await?.is_empty())
}

/// The device was away for longer than the server keeps its log. This takes in the few entries that
/// the inbox cannot stand in for, and then drops the cursor.
async fn start_over(cx: Context<'_>) -> Result<()> {
    // A rollback may have reused the cursor's number, so it says nothing of what was seen.
    let mut after = 0;
    loop {
        let log = cx.call(&GetLastingEntries { after }).await?;
        let last = log.entries.last().map_or(0, |entry| entry.cursor.number);
        let has_more = log.more && last > after;
        arrival::take_in(cx, Delivery::from_entries(log)).await?;
        if !has_more {
            break;
        }
        after = last;
    }
    cx.db
        .write(|tx| {
            tx.clear(state::CURSOR)?;
            tx.set(state::STARTING_OVER, &true)
        })
        .await
}

/// The server does not know the cursor, so it has gone back without a restart. This drops the
/// cursor, and has the driver heal unless it is healing already.
async fn note_unannounced_loss(cx: Context<'_>) -> Result<()> {
    cx.db.write(losses::note).await?;
    if cx.is_healing() {
        return Ok(());
    }
    cx.session.gate.close();
    Err(Error::server_restarted())
}

/// Reads the log if that settles a removal or dates a block. A listener needs this, because its
/// socket never comes to an end of the log.
pub(crate) async fn settle(cx: Context<'_>) -> Result<()> {
    if cx.db.read(removals::unsettled).await?.is_some() || has_undated_blocks(cx).await? {
        read(cx).await?;
    }
    Ok(())
}

/// Fetches every chat with its newest rows, and sets the cursor to where the log stood before them.
pub(crate) async fn read_inbox(
    cx: Context<'_>,
    show_first_screen: Option<Callback<'_, Vec<Chat>>>,
) -> Result<()> {
    // The vault comes first, so that its pins judge the names in the inbox.
    own_state::refresh(cx).await?;
    let (expected, had_rows) = cx
        .db
        .read(|tx| Ok((vault::omitted_chats(tx)?, store::rows::has_any(tx)?)))
        .await?;
    if let Some(show) = show_first_screen {
        show(read_first_screen(cx).await?);
    }
    let cursor = read_inbox_pages(cx).await?;
    if had_rows {
        read_marks(cx).await?;
    }
    // A change between the first refresh and the cursor would otherwise be in neither.
    own_state::refresh(cx).await?;
    cx.db
        .write(move |tx| {
            tx.set(state::CURSOR, &cursor)?;
            if tx.is_set(state::STARTING_OVER)? {
                // The rows that were missed may delete or edit those that the device shows.
                store::chores::add_everywhere(tx, ChoreKind::FetchMissed)?;
                tx.clear(state::STARTING_OVER)?;
            }
            if !tx.is_set(state::HEALING)? {
                for id in vault::omitted_chats(tx)? {
                    if expected.contains(&id) {
                        problems::add_for_conversation(tx, id, ProblemKind::OmittedChat)?;
                    }
                }
            }
            vault_merge::check_against_messages(tx)
        })
        .await
}

/// The whole inbox brings these chats again, so nothing rests on the server's choice of them.
async fn read_first_screen(cx: Context<'_>) -> Result<Vec<Chat>> {
    let request = GetInbox {
        after: None,
        newest: NEWEST,
        packed: Some(true),
        most_recent: Some(FIRST_SCREEN),
    };
    let inbox = cx.call(&request).await?;
    arrival::take_in(cx, Delivery::from_inbox(inbox)?).await?;
    let mut chats = cx.db.read(views::inbox::chats).await?;
    chats.truncate(FIRST_SCREEN as usize);
    Ok(chats)
}

/// Returns the first page's cursor.
async fn read_inbox_pages(cx: Context<'_>) -> Result<wire::Cursor> {
    let mut after = None;
    let mut first_cursor = None;
    let mut page_ends = HashSet::new();
    loop {
        let inbox = cx
            .call(&GetInbox {
                after,
                newest: NEWEST,
                packed: Some(true),
                most_recent: None,
            })
            .await?;
        let cursor = *first_cursor.get_or_insert(inbox.cursor);
        after = inbox
            .entries
            .last()
            .map(|entry| entry.conversation)
            .filter(|_| inbox.more);
        arrival::take_in(cx, Delivery::from_inbox(inbox)?).await?;
        let Some(last) = after else { return Ok(cursor) };
        if !page_ends.insert(last) {
            return Err(Error::tampered("the server's inbox never ends"));
        }
    }
}

/// Fetches all of the account's marks. They otherwise come with their rows or through the log, so a
/// device that has rows and no cursor would miss some.
pub(crate) async fn read_marks(cx: Context<'_>) -> Result<()> {
    let mut after = None;
    let mut page_ends = HashSet::new();
    loop {
        let marks = cx.call(&GetMarks { after }).await?.marks;
        let Some(last) = marks.last().cloned() else {
            return Ok(());
        };
        if !page_ends.insert(last.signature.to_vec()) {
            return Err(Error::tampered("the server's list of marks never ends"));
        }
        arrival::take_in(
            cx,
            Delivery {
                marks,
                ..Delivery::default()
            },
        )
        .await?;
        after = Some(last);
    }
}
