//! Turns stored rows and queued messages into [`Message`]s. Which rows to show is left to the other
//! views.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    sync::Arc,
};

use heirloom_protocol::{
    AccountId, ConversationId, HolderId, MessageId,
    conversation::{Change, ConversationChain, Epoch},
    limits,
    wire::{Body, MarkKind, Target, body},
};

use crate::{
    error::Result,
    ledger::{
        timeline::targets,
        trust::{chains, chat_names::Resolved, keyring, names, unconfirmed},
    },
    model::{Content, GroupEvent, Imported, Message, ProblemKind, SendState, mentions},
    store::{
        self, Tx,
        amendments::MessageKey,
        outbox::Outgoing,
        pages::ShownRow,
        rows::{RowKind, SET_ASIDE_FROM},
    },
    timestamp::system_time,
    views::{
        amendments::{self, Amendments, Edited},
        readers::Readers,
    },
};

/// Keeps the order of the rows.
pub(crate) fn render(tx: &Tx, rows: Vec<ShownRow>) -> Result<Vec<Message>> {
    let mut chats = HashMap::new();
    let mut messages = Vec::with_capacity(rows.len());
    for row in rows {
        let chat = match chats.entry(row.conversation) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(ChatFacts::load(tx, row.conversation)?),
        };
        messages.push(chat.render(tx, row)?);
    }
    Ok(messages)
}

/// One message, silent or listed, unless its row has nothing to show.
pub(crate) fn at_seq(tx: &Tx, conversation: ConversationId, seq: u64) -> Result<Option<Message>> {
    Ok(render(tx, store::pages::visible(tx, conversation, seq)?)?.pop())
}

/// One message, wherever it is by now.
pub(crate) fn get(tx: &Tx, conversation: ConversationId, target: Target) -> Result<Message> {
    at_seq(
        tx,
        conversation,
        targets::current_seq(tx, conversation, target)?,
    )?
    .ok_or_else(targets::gone)
}

pub(crate) fn starred(tx: &Tx) -> Result<Vec<Message>> {
    render(tx, store::pages::starred(tx)?)
}

/// Who has read a message, by the markers that the device has.
pub(crate) fn seen_by(
    tx: &Tx,
    conversation: ConversationId,
    target: Target,
) -> Result<Vec<String>> {
    let chain = chains::known_conversation(tx, conversation)?;
    let seq = targets::current_seq(tx, conversation, target)?;
    let first_at = store::rows::get(tx, conversation, seq)?.and_then(|row| row.first_at);
    Readers::load(tx, &chain)?.of(tx, &chain, Some(target.author), seq, first_at)
}

/// Every message that waits in the outbox or has failed, oldest first.
pub(crate) fn outbox(tx: &Tx) -> Result<Vec<Message>> {
    store::outbox::all(tx)?
        .into_iter()
        .map(|queued| render_queued(tx, queued))
        .collect()
}

/// One message of the outbox, if it is still there.
pub(crate) fn queued(tx: &Tx, id: MessageId) -> Result<Option<Message>> {
    let queued = store::outbox::get(tx, id)?;
    queued.map(|queued| render_queued(tx, queued)).transpose()
}

/// Local echo: one chat's queued messages that are not silent.
pub(crate) fn queued_in(tx: &Tx, chat: &Resolved) -> Result<Vec<Message>> {
    let queued = match chat {
        Resolved::Chat(id) => store::outbox::listed_for(tx, Some(*id), None)?,
        Resolved::Stranger(name) => store::outbox::listed_for(tx, None, Some(name.as_str()))?,
    };
    queued.into_iter().map(|it| render_queued(tx, it)).collect()
}

fn render_queued(tx: &Tx, queued: Outgoing) -> Result<Message> {
    Ok(Message {
        conversation: queued.conversation.unwrap_or_default(),
        seq: None,
        id: queued.id,
        from: Some(names::person(tx, tx.me.account)?),
        sent_at: system_time(queued.body.composed_at),
        accepted_at: None,
        put_back_at: None,
        reply_to: queued.body.reply_to.map(|target| target.seq),
        is_starred: false,
        seen_by: Some(Vec::new()),
        is_unconfirmed: false,
        is_being_deleted: false,
        state: queued.error().map_or(SendState::Queued, SendState::Failed),
        is_mine: Imported::is_signers_own(&queued.body),
        imported: Imported::of(&queued.body),
        edited_at: None,
        unsent_edit: None,
        reactions: Vec::new(),
        mentions_me: false,
        is_forwarded: queued.body.is_forwarded(),
        content: queued_content(queued),
    })
}

/// A deletion and a vouch have no words of their own, and the user must know what they would cancel.
fn queued_content(queued: Outgoing) -> Content {
    let mut body = queued.body;
    if queued.deletes.is_some() {
        return Content::Deleted;
    }
    if matches!(body.content, Some(body::Content::Vouch(_))) {
        body.fallback = Some("Vouched for a removed device's messages".into());
    }
    Content::of(body)
}

/// What the messages of one chat share, so that it is looked up once.
struct ChatFacts {
    chain: Arc<ConversationChain>,
    /// The server does not send a large group's markers unasked, so there this is `None`.
    readers: Option<Readers>,
    confirmed_through: HashMap<(AccountId, HolderId), u64>,
    /// This account's messages whose deletion for everyone waits in the outbox.
    being_deleted: HashSet<MessageId>,
    amendments: Amendments,
}

impl ChatFacts {
    fn load(tx: &Tx, conversation: ConversationId) -> Result<Self> {
        let chain = chains::known_conversation(tx, conversation)?;
        let is_small = chain
            .current()
            .is_some_and(|epoch| epoch.member_count <= limits::SMALL_GROUP_MEMBERS);
        let readers = if is_small {
            Some(Readers::load(tx, &chain)?)
        } else {
            None
        };
        let deletions = store::outbox::deletion_targets(tx, conversation)?;
        Ok(Self {
            chain,
            readers,
            being_deleted: deletions.iter().map(|target| target.id).collect(),
            confirmed_through: HashMap::new(),
            amendments: Amendments::load(tx, conversation)?,
        })
    }

    fn render(&mut self, tx: &Tx, row: ShownRow) -> Result<Message> {
        let ShownRow {
            conversation,
            seq,
            id,
            author,
            first_at,
            ..
        } = row;
        let shown_at = row.shown_at();
        let is_put_back = first_at.is_some() && seq < SET_ASIDE_FROM;
        let mut message = Message {
            conversation,
            seq: Some(seq),
            id,
            from: author.map(|author| names::person(tx, author)).transpose()?,
            content: Content::Unreadable(row.problem.unwrap_or(ProblemKind::Garbled)),
            sent_at: shown_at,
            accepted_at: Some(shown_at),
            put_back_at: is_put_back.then(|| system_time(row.accepted_at)),
            reply_to: None,
            is_starred: false,
            seen_by: self
                .readers
                .as_ref()
                .map(|readers| readers.of(tx, &self.chain, author, seq, first_at))
                .transpose()?,
            is_unconfirmed: match (author, row.device) {
                (Some(author), Some(device)) => self.is_unconfirmed(tx, author, device, seq)?,
                _ => false,
            },
            is_being_deleted: author == Some(tx.me.account) && self.being_deleted.contains(&id),
            state: SendState::Sent,
            is_mine: author == Some(tx.me.account),
            edited_at: None,
            unsent_edit: None,
            reactions: Vec::new(),
            mentions_me: false,
            is_forwarded: false,
            imported: None,
        };
        match (row.kind, row.content) {
            (RowKind::Link, _) => {
                let epochs = self.chain.epochs();
                let link = &epochs[epochs.partition_point(|epoch| epoch.seq < seq)];
                let events = link
                    .changes
                    .iter()
                    .map(|change| group_event(tx, link, *change));
                message.sent_at = system_time(link.created_at);
                message.content = Content::Event(events.collect::<Result<_>>()?);
            }
            (RowKind::Content, Some(body)) => {
                let star = store::marks::get(tx, conversation, seq, MarkKind::Starred)?;
                message.is_starred = star.is_some_and(|star| star.id == id && star.is_set);
                let author = author.unwrap_or_default();
                let key = MessageKey {
                    conversation,
                    author,
                    id,
                };
                self.add_body(tx, &mut message, key, seq, body)?;
            }
            (RowKind::Amendment, Some(body)) => {
                message.content = amendments::describe(tx, conversation, body)?;
            }
            (RowKind::Deleted, _) => message.content = Content::Deleted,
            _ => {}
        }
        Ok(message)
    }

    /// Fills in what a message says, after its newest edit, and the reactions to it.
    fn add_body(
        &mut self,
        tx: &Tx,
        message: &mut Message,
        key: MessageKey,
        seq: u64,
        mut body: Body,
    ) -> Result<()> {
        message.imported = Imported::of(&body);
        message.is_mine &= Imported::is_signers_own(&body);
        // An edit raises no alert, so it mentions nobody. Nor does an import.
        message.mentions_me =
            !message.is_mine && body.imported.is_none() && mentions::in_body(&body, &tx.me.name);
        // An edit would put the importer's words under another person's name.
        let edited = match body.imported {
            Some(_) => None,
            None => self.amendments.edit(tx, key, seq, &mut body)?,
        };
        match edited {
            Some(Edited::Sent { at, seq, device }) => {
                message.edited_at = Some(system_time(at));
                message.is_unconfirmed |= self.is_unconfirmed(tx, key.author, device, seq)?;
            }
            Some(Edited::Unsent { at, edit }) => {
                message.edited_at = Some(system_time(at));
                message.unsent_edit = Some(edit);
            }
            None => {}
        }
        if let Some(target) = body.reply_to {
            message.reply_to = Some(targets::current_seq(tx, key.conversation, target)?);
        }
        message.reactions = self.amendments.reactions(tx, key)?;

        message.is_forwarded = body.is_forwarded();
        message.sent_at = system_time(body.composed_at);
        message.content = Content::of(body);
        Ok(())
    }

    /// Whether the row at `seq`, which this device wrote, is unconfirmed.
    fn is_unconfirmed(
        &mut self,
        tx: &Tx,
        account: AccountId,
        device: HolderId,
        seq: u64,
    ) -> Result<bool> {
        let through = match self.confirmed_through.entry((account, device)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => *place.insert(unconfirmed::confirmed_through(
                tx,
                &self.chain,
                account,
                device,
            )?),
        };
        Ok(seq > through)
    }
}

fn group_event(tx: &Tx, link: &Epoch, change: Change) -> Result<GroupEvent> {
    let person = |account| names::person(tx, account);
    Ok(match change {
        Change::Created => GroupEvent::Created,
        Change::Added(account) => GroupEvent::Added(person(account)?),
        Change::Removed(account) => GroupEvent::Removed(person(account)?),
        Change::Left(account) if account == link.account => GroupEvent::Left(person(account)?),
        Change::Left(account) => GroupEvent::AccountDeleted(person(account)?),
        Change::Promoted(account) => GroupEvent::Promoted(person(account)?),
        Change::Demoted(account) => GroupEvent::Demoted(person(account)?),
        Change::SharedHistory(account) => GroupEvent::SharedHistory(person(account)?),
        Change::Renamed => GroupEvent::Renamed(keyring::open_title(tx, link)?.unwrap_or_default()),
    })
}
