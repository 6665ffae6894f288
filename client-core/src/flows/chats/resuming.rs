//! Lets the user take a chat up where they left it: at its first unread message, and with what they
//! had typed.

use crate::{
    error::Result,
    flows::{chats::reading, core::Core, driver, ingest::backfill},
    ledger::{
        outbox::saved_drafts,
        timeline::{markers, targets},
        trust::{chains, chat_names, consent},
    },
    model::{ChatRef, Message, MessageRef, code_guard},
    views::{
        messages,
        unread::{self, FirstUnread},
    },
};

/// How many rows after the marker are fetched at first.
const FIRST_FETCHED: u64 = 100;

pub(crate) async fn first_unread(core: &Core, chat: ChatRef) -> Result<Option<Message>> {
    let conversation = reading::existing_chat(core, chat).await?;
    let mut rows = FIRST_FETCHED;
    loop {
        let first = core.db.read(move |tx| unread::first(tx, conversation));
        let mut gap = match first.await? {
            FirstUnread::None => return Ok(None),
            FirstUnread::Stored(seq) => {
                let message = core
                    .db
                    .read(move |tx| messages::at_seq(tx, conversation, seq));
                return message.await;
            }
            FirstUnread::Lacking(gap) => gap,
        };
        gap.highest = gap.highest.min(gap.lowest.saturating_add(rows));
        driver::run_unless_lost(core, |cx| backfill::fetch_rows(cx, vec![gap])).await?;
        // Each request asks for more, so that a long run of the user's own messages takes few.
        rows = rows.saturating_mul(8);
    }
}

pub(crate) async fn queue_read(core: &Core, chat: ChatRef, message: MessageRef) -> Result<()> {
    core.db
        .write(move |tx| {
            let conversation = chat_names::existing(tx, &chat)?;
            let seq = targets::find(tx, conversation, message)?.seq;
            // That a request was in view does not accept it.
            if consent::is_request(tx, &*chains::known_conversation(tx, conversation)?)? {
                return Ok(());
            }
            markers::read_stored_through_row(tx, conversation, seq)
        })
        .await?;
    core.wake_listener();
    Ok(())
}

pub(crate) async fn save_draft(
    core: &Core,
    chat: ChatRef,
    mut text: String,
    reply_to: Option<MessageRef>,
) -> Result<()> {
    // A thief must not find a recovery code on the device. An earlier draft may hold most of it, so
    // that goes too.
    let verdict = code_guard::check_text("the draft", &text, code_guard::LEAVE_OUT);
    if verdict.is_err() {
        text = String::new();
    }
    core.db
        .write(move |tx| saved_drafts::save(tx, &chat, text, reply_to))
        .await?;
    verdict
}
