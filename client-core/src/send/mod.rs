//! Sending. A message is queued as plaintext, and sealed only when it goes out.

mod extending;
mod flush;
mod outbox;
mod planning;
mod tombstones;

use std::fmt;

use heirloom_protocol::{
    ConversationId, MessageId, limits,
    wire::{Body, Custom, File, body::Content},
};
pub(crate) use outbox::Outgoing;
pub(crate) use planning::Edit;

use crate::{
    Attachment, ChatRef, Client, Error, ErrorKind, MessageRef, Result, code_guard, error::ensure,
    threads::blocking,
};

/// A message to send. Plain text converts into one.
#[derive(Clone)]
#[must_use]
pub struct Draft {
    body: Body,
    attachment: Option<Attachment>,
    reply_to: Option<MessageRef>,
    once: Option<String>,
    is_silent: bool,
    is_forced: bool,
}

impl Draft {
    fn new(content: Content, fallback: Option<String>) -> Self {
        let body = Body {
            content: Some(content),
            fallback,
            ..Body::default()
        };
        Self {
            body,
            attachment: None,
            reply_to: None,
            once: None,
            is_silent: false,
            is_forced: false,
        }
    }

    /// Text of up to 64 KiB, delivered exactly as it is.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Content::Text(text.into()), None)
    }

    /// A file. It is read when it is queued, and uploaded before its message goes out.
    pub fn file(attachment: Attachment) -> Self {
        let file = File {
            caption: attachment.caption.clone(),
            ..File::default()
        };
        Self {
            attachment: Some(attachment),
            ..Self::new(Content::File(file), None)
        }
    }

    /// An app's own content of up to 64 KiB. Apps that do not know `kind` show `fallback`.
    pub fn custom(
        kind: impl Into<String>,
        data: impl Into<Vec<u8>>,
        fallback: Option<String>,
    ) -> Self {
        Self::new(
            Content::Custom(Custom {
                r#type: kind.into(),
                data: data.into().into(),
            }),
            fallback,
        )
    }

    /// Answers a message.
    pub fn reply_to(self, message: impl Into<MessageRef>) -> Self {
        Self {
            reply_to: Some(message.into()),
            ..self
        }
    }

    /// Sends once for this key and chat, from any of the account's devices. A repeat with other
    /// content is refused.
    pub fn once(self, key: impl Into<String>) -> Self {
        Self {
            once: Some(key.into()),
            ..self
        }
    }

    /// Keeps it out of history, previews, search and unread counts. Listeners get it as
    /// [`crate::Event::Silent`].
    pub fn silent(self) -> Self {
        Self {
            is_silent: true,
            ..self
        }
    }

    /// Sends it even though it holds a recovery code.
    pub fn force(self) -> Self {
        Self {
            is_forced: true,
            ..self
        }
    }

    /// Whether it could be sent. Queueing checks the same, and then reads and checks any file.
    pub fn check(&self) -> Result<()> {
        let fits = |what: &str, length: usize, limit: usize| {
            let message = || {
                Error::new(
                    ErrorKind::TooLarge,
                    format!("the {what} is longer than {limit} bytes; send it in parts"),
                )
            };
            if length <= limit {
                Ok(())
            } else {
                Err(message())
            }
        };
        let text = match &self.body.content {
            Some(Content::Custom(custom)) => {
                ensure(
                    !custom.r#type.is_empty(),
                    ErrorKind::BadInput,
                    "a custom message needs a kind; name one",
                )?;
                fits("kind", custom.r#type.len(), limits::LABEL_BYTES)?;
                fits("data", custom.data.len(), limits::TEXT_BYTES)?;
                fits(
                    "fallback",
                    self.body.fallback().len(),
                    limits::FALLBACK_BYTES,
                )?;
                self.body.fallback()
            }
            Some(Content::Text(text)) => {
                ensure(
                    !text.is_empty(),
                    ErrorKind::BadInput,
                    "the message is empty; give some text",
                )?;
                fits("text", text.len(), limits::TEXT_BYTES)?;
                text
            }
            Some(Content::File(file)) => fits("caption", file.caption().len(), limits::TEXT_BYTES)
                .map(|()| file.caption())?,
            _ => "",
        };
        if self.is_forced {
            return Ok(());
        }
        if let Some(Content::Custom(custom)) = &self.body.content {
            code_guard::check_text("the kind", &custom.r#type, code_guard::FORCE)?;
            code_guard::check_bytes("the data", &custom.data, code_guard::FORCE)?;
        }
        code_guard::check_text("the text", text, code_guard::FORCE)
    }
}

impl<T: Into<String>> From<T> for Draft {
    fn from(text: T) -> Self {
        Self::text(text)
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draft").finish_non_exhaustive()
    }
}

/// The server has a message, durably.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// Its chat.
    pub conversation: ConversationId,
    /// Its place there.
    pub seq: u64,
    /// Its id.
    pub id: MessageId,
}

impl Client {
    /// Queues a message and waits until the server has it.
    ///
    /// After an error that [`Error::is_retryable`] it stays queued. After any other it does not.
    pub async fn send(&self, chat: impl Into<ChatRef>, draft: impl Into<Draft>) -> Result<Receipt> {
        let id = self.queue(chat, draft).await?;
        self.deliver_one(id).await
    }

    pub(crate) async fn deliver_one(&self, id: MessageId) -> Result<Receipt> {
        let mut receipt = None;
        self.deliver(&[id], |it| receipt = Some(it)).await?;
        receipt.ok_or_else(outbox::not_queued)
    }

    /// Queues a message durably, with no network. It goes out with the next send or sync, or at
    /// once while listening.
    pub async fn queue(
        &self,
        chat: impl Into<ChatRef>,
        draft: impl Into<Draft>,
    ) -> Result<MessageId> {
        let ids = self.queue_all(vec![(chat.into(), draft.into())]).await?;
        ids.first().copied().ok_or_else(outbox::not_queued)
    }

    /// Queues all of the messages, in order, or none.
    pub async fn queue_all(&self, mut drafts: Vec<(ChatRef, Draft)>) -> Result<Vec<MessageId>> {
        let spool = self.spool();
        let seal_files = move || {
            let mut spooled = Vec::new();
            for (_, draft) in &mut drafts {
                draft.check()?;
                if let Some(attachment) = &draft.attachment {
                    let (file, blobs) = attachment.seal(&spool, draft.is_forced)?;
                    draft.body.content = Some(Content::File(file));
                    spooled.extend(blobs);
                }
            }
            Ok((drafts, spooled))
        };
        let queue = async {
            let (drafts, spooled) = blocking(seal_files).await?;
            let (ids, _held_until_stored) = self
                .write(|tx| Ok((tx.queue_drafts(drafts)?, spooled)))
                .await?;
            Ok(ids)
        };
        let ids = queue.await;
        if ids.is_err() {
            self.sweep_spool().await?;
        }
        self.0.live.wake();
        ids
    }

    /// Sends the outbox until these queued messages are through, and gives each one's receipt, in
    /// order.
    ///
    /// At an error that is not [`Error::is_retryable`], those that got no receipt were not sent,
    /// and leave the outbox.
    pub async fn deliver(
        &self,
        mut ids: &[MessageId],
        mut acknowledged: impl FnMut(Receipt) + Send,
    ) -> Result<()> {
        loop {
            let next = ids[..ids.len().min(2 * limits::ITEMS_PER_REQUEST)].to_vec();
            let (receipts, failure) = self.read(move |tx| tx.receipts(&next)).await?;
            ids = &ids[receipts.len()..];
            receipts.into_iter().for_each(&mut acknowledged);
            let outcome = match failure {
                _ if ids.is_empty() => return self.sweep_spool().await,
                Some(failure) => Err(failure),
                None => self.bring_nearer(ids[0]).await,
            };
            if let Err(error) = outcome {
                if !error.is_retryable() {
                    let ids = ids.to_vec();
                    let _no_round_is_under_way = self.0.sending.lock().await;
                    self.write(move |tx| tx.withdraw(&ids))
                        .await?
                        .into_iter()
                        .for_each(&mut acknowledged);
                    self.sweep_spool().await?;
                }
                return Err(error);
            }
        }
    }
}
