//! What a listener is told about each log entry, read back from the database so that only what was
//! verified is told.

use heirloom_protocol::{
    ConversationId, message,
    wire::{Entry, ReadMarker, Signed, Typing, entry::What},
};

use crate::{Cursor, Error, Message, Notice, Person, Result, store::Tx, trust::vault::Key};

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The listener is connected, for the first time or again. Everything from here on is
    /// delivered.
    Ready,
    /// A message, this account's own included.
    #[non_exhaustive]
    Message {
        /// The message.
        message: Message,
        /// Whether to notify: it is someone else's, was not read on any device, and its chat is not
        /// muted.
        alerts: bool,
    },
    /// A silent message.
    #[non_exhaustive]
    Silent {
        /// The message.
        message: Message,
    },
    /// A message was deleted for everyone.
    #[non_exhaustive]
    Deleted {
        /// What is left of it.
        message: Message,
    },
    /// Someone, this account included, has read a chat up to a sequence.
    #[non_exhaustive]
    Seen {
        /// The chat.
        conversation: ConversationId,
        /// Who.
        by: Person,
        /// How far.
        seq: u64,
    },
    /// Someone is typing in an open chat. Show it for five seconds.
    #[non_exhaustive]
    Typing {
        /// The chat.
        conversation: ConversationId,
        /// Who.
        by: Person,
    },
    /// Something that the account's owner should know.
    Security(Notice),
    /// The connection is down. The listener reconnects by itself, and misses nothing.
    Disconnected(Error),
}

impl Event {
    /// A name for its variant that never changes, such as `message`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Message { .. } => "message",
            Self::Silent { .. } => "silent",
            Self::Deleted { .. } => "deleted",
            Self::Seen { .. } => "seen",
            Self::Typing { .. } => "typing",
            Self::Security(_) => "security",
            Self::Disconnected(_) => "disconnected",
        }
    }
}

impl Tx<'_> {
    pub(super) fn events(&self, entries: &[Entry]) -> Result<Vec<(Cursor, Event)>> {
        let mut events = Vec::new();
        for entry in entries {
            let event = match &entry.what {
                Some(What::Row(it)) if it.tells_deletion() => {
                    let deleted = self
                        .message(it.conversation, it.row.seq)?
                        .filter(|it| it.content == crate::Content::Deleted);
                    deleted.map(|message| Event::Deleted { message })
                }
                Some(What::Row(it)) => self.row_event(it.conversation, it.row.seq)?,
                Some(What::Marker(signed)) => self.seen_event(signed)?,
                _ => None,
            };
            events.extend(event.map(|event| (Cursor(entry.cursor), event)));
        }
        Ok(events)
    }

    fn row_event(&self, conversation: ConversationId, seq: u64) -> Result<Option<Event>> {
        let sql = "SELECT is_listed, can_be_unread, record FROM messages WHERE conversation = ? AND seq = ?";
        let Some((is_listed, can_be_unread, record)) =
            self.one::<(bool, bool, Signed)>(sql, &[&conversation, &seq])?
        else {
            return Ok(None);
        };
        let Some(message) = self.message(conversation, seq)? else {
            let Some(target) = message::unverified_header(&record)
                .ok()
                .and_then(|header| header.deletes)
            else {
                return Ok(None);
            };
            let deleted = self
                .message(conversation, self.current_seq(conversation, target)?)?
                .filter(|it| it.id == target.id && it.content == crate::Content::Deleted);
            return Ok(deleted.map(|message| Event::Deleted { message }));
        };
        let alerts = can_be_unread
            && !self.has_read(conversation, seq)?
            && !self.vault_has(Key::Mute(conversation))?;
        Ok(Some(if is_listed {
            Event::Message { message, alerts }
        } else {
            Event::Silent { message }
        }))
    }

    fn seen_event(&self, signed: &Signed) -> Result<Option<Event>> {
        let ReadMarker {
            conversation,
            account,
            through,
            ..
        } = signed.unverified().unwrap_or_default();
        let sql = "SELECT 1 FROM markers WHERE conversation = ? AND account = ? AND seq >= ?";
        let is_member = self
            .conversation(conversation)?
            .is_some_and(|chain| chain.seat(account).is_some());
        if !is_member || !self.any(sql, &[&conversation, &account, &through.seq])? {
            return Ok(None);
        }
        Ok(Some(Event::Seen {
            conversation,
            by: self.person(account)?,
            seq: through.seq,
        }))
    }

    /// Who is typing, if a member sealed it under the conversation's current key.
    pub(super) fn typist(&self, typing: &Typing) -> Result<Option<Person>> {
        let chain = self
            .conversation(typing.conversation)?
            .filter(|chain| chain.seat(typing.account).is_some());
        let is_current = chain.is_some_and(|chain| {
            chain
                .current()
                .is_some_and(|epoch| epoch.id == typing.epoch)
        });
        let opens = is_current
            && self
                .epoch_key(typing.epoch)?
                .is_some_and(|key| key.opens_typing(typing));
        opens.then(|| self.person(typing.account)).transpose()
    }
}
