//! From stored rows to the messages that apps show.

use std::collections::{HashMap, hash_map::Entry};

use heirloom_protocol::{
    AccountId, ConversationId, HolderId, MessageId, Micros,
    conversation::{Change, ConversationChain, Epoch},
    limits,
    wire::{Body, MarkKind, body},
};

use crate::{
    Content, GroupEvent, Message, Person, ProblemKind, Result, SendState,
    heal::KEPT,
    model::time,
    store::{Arguments, Tx, row_struct},
    sync::{Kind, ReadState},
};

row_struct! {
    struct Stored {
        conversation: ConversationId,
        seq: u64,
        kind: Kind,
        author: Option<AccountId>,
        device: Option<HolderId>,
        id: MessageId,
        problem: Option<ProblemKind>,
        accepted_at: Micros,
        first_at: Option<Micros>,
        content: Option<Body>,
    }
}

/// What the messages of one chat share, looked up once.
struct Context {
    /// `None` in a large group.
    markers: Option<Vec<(Person, ReadState)>>,
    confirmed: HashMap<(AccountId, HolderId), u64>,
}

pub(crate) fn content_of(body: Body) -> Content {
    match body.content {
        Some(body::Content::Text(text)) => Content::Text(text),
        Some(body::Content::File(file)) => Content::File(crate::files::describe(file)),
        Some(body::Content::Custom(it)) => Content::Custom {
            kind: it.r#type,
            data: it.data.into(),
            fallback: body.fallback,
        },
        _ => Content::Custom {
            kind: String::new(),
            data: Vec::new(),
            fallback: body.fallback,
        },
    }
}

/// What search looks at.
pub(crate) fn text_of(body: &Body) -> &str {
    match &body.content {
        Some(body::Content::Text(text)) => text,
        Some(body::Content::File(file)) => file.caption(),
        _ => body.fallback(),
    }
}

impl Tx<'_> {
    /// The messages that `rest` of a query on the `messages` table selects, in its order.
    pub(crate) fn messages(&self, rest: &str, arguments: Arguments<'_>) -> Result<Vec<Message>> {
        let (mut contexts, mut messages) = (HashMap::new(), Vec::new());
        for row in self.all::<Stored>(
            &format!("SELECT {} FROM messages {rest}", Stored::COLUMNS),
            arguments,
        )? {
            let chain = self.known_conversation(row.conversation)?;
            let context = match contexts.entry(row.conversation) {
                Entry::Occupied(context) => context.into_mut(),
                Entry::Vacant(place) => {
                    let is_small = chain
                        .current()
                        .is_some_and(|epoch| epoch.member_count <= limits::SMALL_GROUP_MEMBERS);
                    place.insert(Context {
                        markers: is_small.then(|| self.markers(&chain)).transpose()?,
                        confirmed: HashMap::new(),
                    })
                }
            };
            messages.push(self.render(&chain, context, row)?);
        }
        Ok(messages)
    }

    /// One message, silent or listed, unless it has nothing to show.
    pub(crate) fn message(
        &self,
        conversation: ConversationId,
        seq: u64,
    ) -> Result<Option<Message>> {
        let rest = "WHERE conversation = ? AND seq = ? AND (is_listed OR kind = ?)";
        Ok(self
            .messages(rest, &[&conversation, &seq, &Kind::Content])?
            .pop())
    }

    /// How far each member has read, by name.
    pub(super) fn markers(&self, chain: &ConversationChain) -> Result<Vec<(Person, ReadState)>> {
        let mut markers = Vec::new();
        for account in self.all(
            "SELECT account FROM markers WHERE conversation = ?",
            &[&chain.id()],
        )? {
            if chain.seat(account).is_some() {
                markers.push((self.person(account)?, self.read_state(chain.id(), account)?));
            }
        }
        markers.sort_by(|(one, _), (other, _)| one.name.cmp(&other.name));
        Ok(markers)
    }

    fn render(
        &self,
        chain: &ConversationChain,
        context: &mut Context,
        row: Stored,
    ) -> Result<Message> {
        let Stored {
            conversation,
            seq,
            id,
            author,
            ..
        } = row;
        let accepted_at = row.first_at.unwrap_or(row.accepted_at);
        let (mut sent_at, mut reply_to) = (accepted_at, None);
        let content = match (row.kind, row.content) {
            (Kind::Link, _) => {
                let epoch =
                    &chain.epochs()[chain.epochs().partition_point(|epoch| epoch.seq < seq)];
                sent_at = epoch.created_at;
                Content::Event(
                    epoch
                        .changes
                        .iter()
                        .map(|change| self.event(epoch, *change))
                        .collect::<Result<_>>()?,
                )
            }
            (Kind::Content, Some(body)) => {
                sent_at = body.composed_at;
                reply_to = body
                    .reply_to
                    .map(|target| self.current_seq(conversation, target))
                    .transpose()?;
                content_of(body)
            }
            (Kind::Deleted, _) => Content::Deleted,
            _ => Content::Unreadable(row.problem.unwrap_or(ProblemKind::Garbled)),
        };
        let confirmed_through = match author
            .zip(row.device)
            .map(|signer| context.confirmed.entry(signer))
        {
            Some(Entry::Occupied(known)) => *known.get(),
            Some(Entry::Vacant(place)) => {
                let (account, device) = *place.key();
                *place.insert(self.confirmed_through(chain, account, device)?)
            }
            None => u64::MAX,
        };
        let sql = "SELECT 1 FROM marks WHERE conversation = ? AND seq = ? AND kind = ? AND id = ? AND is_set";
        Ok(Message {
            conversation,
            seq: Some(seq),
            id,
            from: author.map(|author| self.person(author)).transpose()?,
            content,
            sent_at: time(sent_at),
            accepted_at: Some(time(accepted_at)),
            put_back_at: (row.first_at.is_some() && seq < KEPT).then(|| time(row.accepted_at)),
            reply_to,
            is_starred: row.kind == Kind::Content
                && self.any(
                    sql,
                    &[&conversation, &seq, &i32::from(MarkKind::Starred), &id],
                )?,
            seen_by: context
                .markers
                .as_ref()
                .map(|markers| readers(markers, author, seq, row.first_at)),
            is_unconfirmed: seq > confirmed_through,
            state: SendState::Sent,
        })
    }

    fn event(&self, epoch: &Epoch, change: Change) -> Result<GroupEvent> {
        Ok(match change {
            Change::Created => GroupEvent::Created,
            Change::Added(account) => GroupEvent::Added(self.person(account)?),
            Change::Removed(account) => GroupEvent::Removed(self.person(account)?),
            Change::Left(account) if account == epoch.account => {
                GroupEvent::Left(self.person(account)?)
            }
            Change::Left(account) => GroupEvent::AccountDeleted(self.person(account)?),
            Change::Promoted(account) => GroupEvent::Promoted(self.person(account)?),
            Change::Demoted(account) => GroupEvent::Demoted(self.person(account)?),
            Change::Renamed => GroupEvent::Renamed(self.title_of(epoch)?.unwrap_or_default()),
        })
    }
}

pub(super) fn readers(
    markers: &[(Person, ReadState)],
    author: Option<AccountId>,
    seq: u64,
    first_at: Option<Micros>,
) -> Vec<String> {
    let readers = markers
        .iter()
        .filter(|(person, read)| Some(person.account) != author && read.covers(seq, first_at));
    readers.map(|(person, _)| person.name.clone()).collect()
}
