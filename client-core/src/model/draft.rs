//! A message that an app wants to send, its limits, and the receipt that it gets. Queueing is left
//! to `ledger::outbox`.

use std::fmt;

use heirloom_protocol::{
    ConversationId, MessageId, limits,
    wire::{Body, Custom, File, body::Content},
};

use crate::{
    error::{Error, ErrorKind, Result, ensure},
    model::{attachment::Attachment, code_guard, references::MessageRef},
};

/// A message to send. Plain text converts into one.
#[derive(Clone)]
#[must_use]
pub struct Draft {
    pub(crate) body: Body,
    pub(crate) attachment: Option<Attachment>,
    pub(crate) reply_to: Option<MessageRef>,
    pub(crate) once: Option<String>,
    pub(crate) is_silent: bool,
    pub(crate) is_forced: bool,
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

    /// Sends its file as the [`Attachment::original`]. It changes no other draft.
    pub fn original(self) -> Self {
        Self {
            attachment: self.attachment.map(Attachment::original),
            ..self
        }
    }

    /// Makes its file part of an album: files that are sent in a row under one random `number` are
    /// shown together. It changes no other draft.
    pub fn in_album(mut self, number: u32) -> Self {
        if let Some(attachment) = &mut self.attachment {
            attachment.album = Some(number);
        }
        self
    }

    /// The text of a draft that is to replace a message's. Unlike a message, it may be empty.
    pub(crate) fn into_edit(self) -> Result<String> {
        let Some(Content::Text(text)) = &self.body.content else {
            let advice = "only text can replace a message's text; send a file as a new message";
            return Err(Error::new(ErrorKind::BadInput, advice));
        };
        if !text.is_empty() {
            self.check()?;
        }
        Ok(text.clone())
    }

    /// Whether it could be sent. Queueing checks the same, and then reads and checks any file.
    pub fn check(&self) -> Result<()> {
        let text = match &self.body.content {
            Some(Content::Custom(custom)) => {
                ensure(
                    !custom.r#type.is_empty(),
                    ErrorKind::BadInput,
                    "a custom message needs a kind; name one",
                )?;
                check_length("kind", custom.r#type.len(), limits::LABEL_BYTES)?;
                check_length("data", custom.data.len(), limits::TEXT_BYTES)?;
                check_length(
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
                check_length("text", text.len(), limits::TEXT_BYTES)?;
                text
            }
            Some(Content::File(file)) => {
                check_length("caption", file.caption().len(), limits::TEXT_BYTES)?;
                file.caption()
            }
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

fn check_length(what: &str, length: usize, limit: usize) -> Result<()> {
    if length > limit {
        let message = format!("the {what} is longer than {limit} bytes; send it in parts");
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(())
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
