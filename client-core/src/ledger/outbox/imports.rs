//! Decides which of an export's messages a group lacks, and puts those into the outbox.

use std::collections::HashMap;

use heirloom_import::{Key, Message};
use heirloom_protocol::{
    ConversationId, MessageId, Micros,
    wire::{Body, File, Imported, ImportedReaction, Target, body::Content},
};

use crate::{
    error::Result,
    ledger::{
        outbox::import_ids::Ids,
        timeline::{imported, markers},
        trust::{chains, ending},
    },
    store::{self, Tx, outbox::Outgoing},
};

/// Where one chat of an export goes.
#[derive(Clone, Copy)]
pub(crate) struct Destination {
    pub(crate) conversation: ConversationId,
    chat: Key,
    /// The time at which the group's rows ended when this import began. What is older is late.
    ended_at: Micros,
}

impl Destination {
    pub(crate) fn new(tx: &Tx, conversation: ConversationId, chat: Key) -> Result<Self> {
        let ended_at = store::pages::last_in_place_at(tx, conversation, true)?;
        Ok(Self {
            conversation,
            chat,
            ended_at: ended_at.unwrap_or(0),
        })
    }
}

/// A message that a group lacks, or has without its file.
pub(crate) struct Wanted {
    pub(crate) message: Message,
    /// The id that it has without a file. A dry run with no group has none.
    id: MessageId,
    pub(crate) is_new: bool,
    /// Its file, once that is sealed.
    pub(crate) file: Option<File>,
}

impl Wanted {
    /// For a group that does not exist.
    pub(crate) fn nowhere_yet(message: Message) -> Self {
        Self {
            message,
            id: MessageId::default(),
            is_new: true,
            file: None,
        }
    }
}

/// What was deleted still has its row, so it is not brought back.
pub(crate) fn wanted(
    tx: &Tx,
    group: ConversationId,
    messages: Vec<Message>,
) -> Result<Vec<Wanted>> {
    let ids = Ids::of(tx, group)?;
    let mut wanted = Vec::new();
    for message in messages {
        let id = ids.id(message.key);
        let brings_file = message.file.as_ref().is_some_and(|it| it.path.is_some());
        let is_new = match ids.row(tx, id)? {
            None => true,
            Some(row) if brings_file && imported::lacks_file(tx, row.at)? => false,
            Some(_) => continue,
        };
        wanted.push(Wanted {
            message,
            id,
            is_new,
            file: None,
        });
    }
    Ok(wanted)
}

pub(crate) fn queue(tx: &Tx, to: Destination, wanted: Vec<Wanted>) -> Result<Vec<MessageId>> {
    ending::check_account_lives(tx)?;
    let ids = Ids::of(tx, to.conversation)?;
    let author = tx.me.account;
    // A reply may name a message that has no row yet. Readers go by its id, so the number needs
    // only to be the likely one.
    let next_seq = store::conversations::last_seq(tx, to.conversation)? + 1;
    let mut queued: HashMap<Key, Target> = HashMap::new();
    let mut order = Vec::with_capacity(wanted.len());
    for (seq, one) in (next_seq..).zip(wanted) {
        let id = match one.file {
            Some(_) => imported::twin(one.id),
            None => one.id,
        };
        let reply_to = match one.message.reply_to {
            None => None,
            Some(key) if queued.contains_key(&key) => Some(queued[&key]),
            Some(key) => ids.row(tx, ids.id(key))?.map(|row| Target {
                seq: row.seq,
                author,
                id: row.id,
            }),
        };
        queued.insert(one.message.key, Target { seq, author, id });
        order.push(id);
        // An earlier import may have left it there, failed.
        store::outbox::remove(tx, id)?;
        let message = Outgoing {
            id,
            conversation: Some(to.conversation),
            body: body(one.message, one.file, reply_to, to),
            ..Outgoing::new(tx, Body::default())
        };
        store::outbox::add(tx, &message)?;
    }
    Ok(order)
}

/// Moves the read marker over an import, unless somebody's message is unread. A restored device
/// would otherwise fetch all of it to learn that nothing is.
pub(crate) fn mark_read(tx: &Tx, group: ConversationId) -> Result<()> {
    let chain = chains::known_conversation(tx, group)?;
    if markers::count_unread(tx, &chain)? == 0 {
        markers::read(tx, group, None)?;
    }
    Ok(())
}

fn body(message: Message, file: Option<File>, reply_to: Option<Target>, to: Destination) -> Body {
    let reactions = message.reactions.into_iter().map(|it| ImportedReaction {
        emoji: it.emoji,
        by: it.by,
        count: it.count,
    });
    let is_late = message.at + i64::from(message.tie) < to.ended_at;
    let claim = Imported {
        source: message.source.code().into(),
        author: message.author,
        is_own: message.is_mine.then_some(true),
        tie: (message.tie > 0).then_some(message.tie),
        is_late: is_late.then_some(true),
        lacking_file: message.file.filter(|_| file.is_none()).map(|it| it.name),
        forwarded_from: message.forwarded_from,
        reactions: reactions.collect(),
        chat: Some(to.chat.0.to_vec().into()),
    };
    Body {
        composed_at: message.at,
        reply_to,
        content: Some(file.map_or(Content::Text(message.text), Content::File)),
        imported: Some(claim),
        ..Body::default()
    }
}
