//! Reads chats and messages, and fetches the part that is asked for if a restore has not come to it
//! yet.

use std::time::SystemTime;

use heirloom_protocol::{
    ConversationId,
    wire::{GetMarkers, Range, Target},
};

use crate::{
    error::Result,
    flows::{
        core::Core,
        driver,
        ingest::{arrival, backfill, indexing},
    },
    ledger::{intake::delivery::Delivery, timeline::targets, trust::chat_names},
    model::{
        Chat, ChatRef, History, HistoryQuery, Message, MessageName, MessageRef, Search,
        SearchResults,
    },
    store,
    views::{
        history::{self, HistoryPage},
        inbox, messages, search,
    },
};

/// The fewest rows that scrolling into a gap fetches.
const LEAST_FETCHED: u64 = 100;

pub(crate) async fn existing_chat(core: &Core, chat: ChatRef) -> Result<ConversationId> {
    core.db
        .read(move |tx| chat_names::existing(tx, &chat))
        .await
}

pub(crate) async fn chat(core: &Core, chat: ChatRef) -> Result<Chat> {
    core.db
        .read(move |tx| inbox::chat(tx, chat_names::existing(tx, &chat)?))
        .await
}

pub(crate) async fn history(core: &Core, chat: ChatRef, query: HistoryQuery) -> Result<History> {
    let conversation = existing_chat(core, chat).await?;
    let mut rows = query.limit.max(LEAST_FETCHED);
    loop {
        let HistoryPage { messages, gap } = core
            .db
            .read(move |tx| history::read(tx, conversation, query))
            .await?;
        let history = History {
            messages,
            is_complete: gap.is_none(),
        };
        let Some(mut gap) = gap.filter(|_| !query.is_offline) else {
            return Ok(history);
        };
        match query.after {
            Some(_) => gap.highest = gap.highest.min(gap.lowest.saturating_add(rows)),
            None => gap.lowest = gap.lowest.max(gap.highest.saturating_sub(rows)),
        }
        match driver::run_unless_lost(core, |cx| backfill::fetch_rows(cx, vec![gap])).await {
            Err(error) if error.is_retryable() => return Ok(history),
            outcome => outcome?,
        }
        // Each request asks for more, so that a long run with nothing to show, real or claimed,
        // takes few.
        rows = rows.saturating_mul(8);
    }
}

/// A message that a caller has named. Its id tells it from another that a rollback gives the same
/// sequence number.
#[derive(Clone, Copy)]
pub(crate) struct Located {
    pub(crate) conversation: ConversationId,
    pub(crate) target: Target,
}

pub(crate) async fn locate(core: &Core, chat: ChatRef, message: MessageRef) -> Result<Located> {
    let conversation = existing_chat(core, chat).await?;
    if let MessageName::Seq(seq) = message.0
        && core
            .db
            .read(move |tx| store::gaps::contains(tx, conversation, seq))
            .await?
    {
        let row = Range {
            conversation,
            lowest: seq,
            highest: seq,
        };
        driver::run_unless_lost(core, |cx| backfill::fetch_rows(cx, vec![row])).await?;
    }
    let target = core
        .db
        .read(move |tx| targets::find(tx, conversation, message))
        .await?;
    Ok(Located {
        conversation,
        target,
    })
}

/// Fetches the rows after a message that a restore has not come to yet, since any may edit it.
pub(super) async fn fetch_edits(core: &Core, message: Located) -> Result<()> {
    let Located {
        conversation,
        target,
    } = message;
    let mut gaps = core
        .db
        .read(move |tx| store::gaps::most_wanted_first(tx, Some(conversation)))
        .await?;
    gaps.retain(|gap| gap.highest > target.seq);
    for gap in &mut gaps {
        gap.lowest = gap.lowest.max(target.seq);
    }
    driver::run_unless_lost(core, |cx| backfill::fetch_rows(cx, gaps.clone())).await
}

/// With the server away, it answers from the rows that the device has.
pub(crate) async fn message_at(
    core: &Core,
    chat: ChatRef,
    time: SystemTime,
) -> Result<Option<Message>> {
    let conversation = existing_chat(core, chat).await?;
    match driver::run(core, |cx| {
        backfill::fill_gaps(cx, Some(conversation), &|_| {})
    })
    .await
    {
        Err(error) if error.is_retryable() => {}
        outcome => outcome?,
    }
    core.db
        .read(move |tx| history::message_at(tx, conversation, time))
        .await
}

pub(crate) async fn message(core: &Core, chat: ChatRef, message: MessageRef) -> Result<Message> {
    let Located {
        conversation,
        target,
    } = locate(core, chat, message).await?;
    core.db
        .read(move |tx| messages::get(tx, conversation, target))
        .await
}

pub(crate) async fn stored_message(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<Message> {
    core.db
        .read(move |tx| {
            let conversation = chat_names::existing(tx, &chat)?;
            let seq = targets::find(tx, conversation, message)?.seq;
            messages::at_seq(tx, conversation, seq)?.ok_or_else(targets::gone)
        })
        .await
}

pub(crate) async fn seen_by(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<Vec<String>> {
    let Located {
        conversation,
        target,
    } = locate(core, chat, message).await?;
    driver::run_unless_lost(core, |cx| async move {
        let markers = cx.call(&GetMarkers { conversation }).await?.markers;
        arrival::take_in(
            cx,
            Delivery {
                markers,
                ..Delivery::default()
            },
        )
        .await
    })
    .await?;
    core.db
        .read(move |tx| messages::seen_by(tx, conversation, target))
        .await
}

pub(crate) async fn stored_seen_by(
    core: &Core,
    chat: ChatRef,
    message: MessageRef,
) -> Result<Vec<String>> {
    core.db
        .read(move |tx| {
            let conversation = chat_names::existing(tx, &chat)?;
            messages::seen_by(tx, conversation, targets::find(tx, conversation, message)?)
        })
        .await
}

pub(crate) async fn search(core: &Core, query: Search) -> Result<SearchResults> {
    let terms = search::terms(&query)?;
    indexing::drain(core).await?;
    core.db
        .read(move |tx| search::run(tx, &query, &terms))
        .await
}
