//! The durable queue of messages that the server does not have yet.

use std::collections::HashMap;

use heirloom_protocol::{
    ConversationId, MessageId,
    wire::{Body, Target, body::Content},
};

use super::{Draft, Receipt, tombstones::bars_writing};
use crate::{
    ChatRef, Client, Error, ErrorKind, Message, Result, SendState,
    chats::{Resolved, content_of},
    error::ensure,
    model::time,
    store::{Tx, row_struct},
};

row_struct! {
    pub(crate) struct Outgoing {
        id: MessageId,
        conversation: Option<ConversationId>,
        recipient: Option<String>,
        body: Body,
        is_silent: bool,
        deletes: Option<Target>,
        failure: Option<ErrorKind>,
        failure_message: Option<String>,
    }
}

impl Outgoing {
    /// A silent message that asks for something and shows nothing.
    pub(crate) fn control(
        conversation: ConversationId,
        body: Body,
        deletes: Option<Target>,
    ) -> Self {
        let (id, conversation) = (MessageId::random(), Some(conversation));
        Self {
            id,
            conversation,
            recipient: None,
            body,
            is_silent: true,
            deletes,
            failure: None,
            failure_message: None,
        }
    }
}

pub(super) fn not_queued() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "that message is not in the outbox; it was sent or cancelled",
    )
}

fn once_mismatch() -> Error {
    Error::new(
        ErrorKind::OnceMismatch,
        "that once key was already used in this chat for another message; use a new key",
    )
}

fn says_the_same(one: &Body, other: &Body) -> bool {
    match (&one.content, &other.content) {
        // Each sealing of a file has its own id and key.
        (Some(Content::File(one)), Some(Content::File(other))) => {
            (one.blob.digest, &one.name, &one.caption)
                == (other.blob.digest, &other.name, &other.caption)
        }
        _ => (&one.content, &one.fallback) == (&other.content, &other.fallback),
    }
}

impl Tx<'_> {
    pub(super) fn queue_drafts(&self, drafts: Vec<(ChatRef, Draft)>) -> Result<Vec<MessageId>> {
        self.check_account_lives()?;
        let (mut chats, mut ids) = (HashMap::new(), Vec::with_capacity(drafts.len()));
        for (chat, draft) in drafts {
            if !chats.contains_key(&chat) {
                let resolved = self.resolve(&chat)?;
                if let Resolved::Chat(id) = resolved {
                    // Someone who wrote first may have found no room for a pin.
                    self.accounts(self.peer(id)?)?
                        .values()
                        .try_for_each(|peer| self.pin_if_new(peer))?;
                }
                chats.insert(chat.clone(), resolved);
            }
            let is_once = draft.once.is_some();
            let id = self.queue_draft(&chats[&chat], draft)?;
            if matches!(chats[&chat], Resolved::Stranger(_)) && chat.is_bare() {
                self.run(
                    "UPDATE outbox SET may_be_title = 1, is_once = ? WHERE id = ?",
                    &[&is_once, &id],
                )?;
            }
            ids.push(id);
        }
        Ok(ids)
    }

    fn queue_draft(
        &self,
        chat: &Resolved,
        Draft {
            mut body,
            reply_to,
            once,
            is_silent,
            ..
        }: Draft,
    ) -> Result<MessageId> {
        body.reply_to = reply_to
            .map(|message| self.target(chat.existing()?, message))
            .transpose()?;
        let id = match &once {
            Some(key) => self.once_id(chat, key)?,
            None => MessageId::random(),
        };
        let (conversation, recipient) = match chat {
            Resolved::Chat(conversation) => (Some(*conversation), None),
            Resolved::Stranger(name) => (None, Some(name.to_string())),
        };
        if once.is_some() {
            let sql = "SELECT body FROM outbox WHERE id = ?1 AND failure IS NULL UNION ALL
                       SELECT content FROM messages INDEXED BY messages_by_id
                       WHERE conversation = ?3 AND id = ?1 AND author = ?2 AND problem IS NOT 'replayed'";
            let earlier = self.one::<Option<Body>>(sql, &[&id, &self.me.account, &conversation])?;
            // A deleted message has no text left to compare.
            if earlier
                .iter()
                .flatten()
                .any(|earlier| !says_the_same(earlier, &body))
            {
                return Err(once_mismatch());
            }
            self.run(
                "DELETE FROM outbox WHERE id = ? AND failure IS NOT NULL",
                &[&id],
            )?;
            if earlier.is_some() {
                return conversation
                    .map_or(Ok(()), |conversation| self.note_sent(id, conversation))
                    .map(|()| id);
            }
        }
        let (deletes, failure, failure_message) = (None, None, None);
        self.enqueue(Outgoing {
            id,
            conversation,
            recipient,
            body,
            is_silent,
            deletes,
            failure,
            failure_message,
        })
    }

    /// A direct chat is named by the other person's name, which is known before its id is.
    fn once_id(&self, chat: &Resolved, key: &str) -> Result<MessageId> {
        let scope = match chat {
            Resolved::Stranger(name) => format!("@{name}").into_bytes(),
            Resolved::Chat(id) => match self.peer(*id)? {
                Some(peer) => format!("@{}", self.person(peer)?.name).into_bytes(),
                None => id.as_ref().to_vec(),
            },
        };
        let first = self.person_key(self.own()?.generations()[0].id)?;
        let first = first.ok_or_else(|| {
            Error::tampered("this device lacks the account's first key, which once keys need")
        })?;
        Ok(first.once_id(&scope, key))
    }

    pub(crate) fn enqueue(&self, mut message: Outgoing) -> Result<MessageId> {
        message.body.composed_at = self.now;
        let Outgoing {
            id,
            conversation,
            recipient,
            body,
            is_silent,
            deletes,
            ..
        } = &message;
        let sql =
            "INSERT INTO outbox VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, NULL, NULL, ?7, ?7, 0, 0)";
        self.run(
            sql,
            &[
                id,
                conversation,
                recipient,
                body,
                is_silent,
                deletes,
                &matches!(body.content, Some(Content::File(_))),
            ],
        )
        .map(|_| *id)
    }

    pub(super) fn unqueue(&self, id: MessageId) -> Result<bool> {
        Ok(self.run("DELETE FROM outbox WHERE id = ?", &[&id])? > 0)
    }

    pub(crate) fn fail(&self, id: MessageId, error: &Error) -> Result<()> {
        let sql = "SELECT conversation, deletes FROM outbox WHERE id = ? AND deletes IS NOT NULL AND failure IS NULL";
        if bars_writing(error)
            && let Some((conversation, target)) = self.one(sql, &[&id])?
        {
            self.unqueue(id)?;
            return self.queue_tombstone(conversation, target);
        }
        let sql =
            "UPDATE outbox SET failure = ?, failure_message = ? WHERE id = ? AND failure IS NULL";
        self.run(sql, &[&error.kind(), &error.to_string(), &id])
            .map(drop)
    }

    /// A verified row of this account's has the id. Only that, and no receipt, ends a message's
    /// wait.
    pub(crate) fn leave_outbox(
        &self,
        (id, conversation): (MessageId, ConversationId),
        stored: Option<&Body>,
    ) -> Result<()> {
        match self.one::<Body>("SELECT body FROM outbox WHERE id = ?", &[&id])? {
            Some(queued) if stored.is_some_and(|stored| !says_the_same(stored, &queued)) => {
                self.fail(id, &once_mismatch())
            }
            Some(queued) => {
                // The stored message may be another device's, sent under the same once key with
                // blobs of its own.
                if stored.is_some_and(|stored| stored.content == queued.content) {
                    self.keep_sent_blobs(conversation, id, &queued)?;
                }
                self.unqueue(id)?;
                self.note_sent(id, conversation)
            }
            None => Ok(()),
        }
    }

    fn note_sent(&self, id: MessageId, conversation: ConversationId) -> Result<()> {
        self.run(
            "INSERT OR REPLACE INTO sent VALUES (?, ?)",
            &[&id, &conversation],
        )
        .map(drop)
    }

    /// The receipts of the leading messages that are through, and why the next one never will be,
    /// if so.
    pub(super) fn receipts(&self, ids: &[MessageId]) -> Result<(Vec<Receipt>, Option<Error>)> {
        let mut receipts = Vec::new();
        for &id in ids {
            let sql = "SELECT failure, failure_message FROM outbox WHERE id = ?";
            if let Some((kind, message)) =
                self.one::<(Option<ErrorKind>, Option<String>)>(sql, &[&id])?
            {
                return Ok((
                    receipts,
                    kind.zip(message)
                        .map(|(kind, message)| Error::new(kind, message)),
                ));
            }
            let sql = "SELECT conversation, seq FROM sent CROSS JOIN messages INDEXED BY messages_by_id USING (conversation, id)
                       WHERE id = ? AND author = ? ORDER BY seq LIMIT 1";
            match self.one(sql, &[&id, &self.me.account])? {
                Some((conversation, seq)) => receipts.push(Receipt {
                    conversation,
                    seq,
                    id,
                }),
                None => return Ok((receipts, Some(not_queued()))),
            }
        }
        Ok((receipts, None))
    }

    /// Takes messages out of the outbox. Returns the receipts of those that had gone already.
    pub(super) fn withdraw(&self, ids: &[MessageId]) -> Result<Vec<Receipt>> {
        let mut receipts = Vec::new();
        for &id in ids {
            if !self.unqueue(id)? {
                receipts.extend(self.receipts(&[id])?.0);
            }
        }
        Ok(receipts)
    }

    /// Local echo: the queued messages of one chat, or of all.
    pub(crate) fn queued(&self, chat: Option<&Resolved>) -> Result<Vec<Message>> {
        let (from, mut messages) = (Some(self.person(self.me.account)?), Vec::new());
        for it in self.all::<Outgoing>(
            &format!("SELECT {} FROM outbox ORDER BY number", Outgoing::COLUMNS),
            &[],
        )? {
            let is_wanted = match chat {
                Some(Resolved::Chat(id)) => it.conversation == Some(*id) && !it.is_silent,
                Some(Resolved::Stranger(name)) => {
                    it.recipient.as_deref() == Some(name.as_str()) && !it.is_silent
                }
                None => true,
            };
            let failure = it
                .failure
                .zip(it.failure_message)
                .map(|(kind, message)| Error::new(kind, message));
            messages.extend(is_wanted.then(|| Message {
                conversation: it.conversation.unwrap_or_default(),
                seq: None,
                id: it.id,
                from: from.clone(),
                sent_at: time(it.body.composed_at),
                accepted_at: None,
                put_back_at: None,
                reply_to: it.body.reply_to.map(|target| target.seq),
                content: content_of(it.body),
                is_starred: false,
                seen_by: Some(Vec::new()),
                is_unconfirmed: false,
                state: failure.map_or(SendState::Queued, SendState::Failed),
            }));
        }
        Ok(messages)
    }
}

impl Client {
    /// The messages that wait or have failed, oldest first. One to a name not yet looked up has a
    /// chat id of zeros.
    pub async fn outbox(&self) -> Result<Vec<Message>> {
        self.read(|tx| tx.queued(None)).await
    }

    /// Queues a failed message again, in its old place.
    pub async fn retry(&self, id: MessageId) -> Result<()> {
        let sql =
            "UPDATE outbox SET failure = NULL, failure_message = NULL, needs_upload = has_file
                   WHERE id = ? AND failure IS NOT 'once_mismatch'";
        let found = self.write(move |tx| tx.run(sql, &[&id])).await?;
        self.0.live.wake();
        ensure(
            found > 0,
            ErrorKind::NotFound,
            "that message cannot be retried; look in the outbox",
        )
    }

    /// Takes a message out of the outbox. One whose acknowledgement was lost may have arrived all
    /// the same.
    pub async fn cancel(&self, id: MessageId) -> Result<()> {
        let _no_round_is_under_way = self.0.sending.lock().await;
        self.write(move |tx| {
            tx.erased.set(true);
            if tx.unqueue(id)? {
                Ok(())
            } else {
                Err(not_queued())
            }
        })
        .await?;
        self.sweep_spool().await
    }
}
