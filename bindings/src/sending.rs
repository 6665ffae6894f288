//! Drafts and the outbox.

use std::{io::Cursor, sync::Arc, time::Duration};

use crate::{
    client::Client,
    each,
    error::{Result, parse_id},
    message::Message,
    sdk,
    streams::{FileReader, Reading, SeekableFileReader, Seeking},
};

/// A message to send. Each method returns a new draft.
#[derive(uniffi::Object)]
pub struct Draft(pub(crate) sdk::Draft);

#[uniffi::export]
impl Draft {
    /// Text of up to 64 KiB, delivered exactly as it is.
    #[uniffi::constructor]
    pub fn text(text: String) -> Self {
        Self(sdk::Draft::text(text))
    }

    /// The file at `path`, of up to 2 GiB. A picture or video loses its metadata unless it is sent
    /// as the `original`. `thumbnail` is the app's own picture of it, for where the library can
    /// make none.
    #[uniffi::constructor(default(name = None, caption = None, original = false, thumbnail = None))]
    pub fn file(
        path: String,
        name: Option<String>,
        caption: Option<String>,
        original: bool,
        thumbnail: Option<Vec<u8>>,
    ) -> Self {
        let mut file = sdk::Attachment::new(path);
        if let Some(name) = name {
            file = file.name(name);
        }
        file_draft(file, caption, original, thumbnail)
    }

    /// A file that is in memory, treated as `file` treats one. The draft can be queued once.
    #[uniffi::constructor(default(caption = None, original = false, thumbnail = None))]
    pub fn file_from_bytes(
        name: String,
        content: Vec<u8>,
        caption: Option<String>,
        original: bool,
        thumbnail: Option<Vec<u8>>,
    ) -> Self {
        let file = sdk::Attachment::from_seekable(name, Cursor::new(content));
        file_draft(file, caption, original, thumbnail)
    }

    /// A file of exactly `size` bytes from `reader`, treated as `file` treats one. The draft can be
    /// queued once.
    #[uniffi::constructor(default(caption = None, original = false, thumbnail = None))]
    pub fn file_from_reader(
        name: String,
        size: u64,
        reader: Arc<dyn FileReader>,
        caption: Option<String>,
        original: bool,
        thumbnail: Option<Vec<u8>>,
    ) -> Self {
        let file = sdk::Attachment::from_reader(name, size, Reading(reader));
        file_draft(file, caption, original, thumbnail)
    }

    /// Like `file_from_reader`, and faster for a picture or video.
    #[uniffi::constructor(default(caption = None, original = false, thumbnail = None))]
    pub fn file_from_seekable(
        name: String,
        size: u64,
        reader: Arc<dyn SeekableFileReader>,
        caption: Option<String>,
        original: bool,
        thumbnail: Option<Vec<u8>>,
    ) -> Self {
        let file = sdk::Attachment::from_seekable(
            name,
            Seeking {
                reader,
                size,
                position: 0,
            },
        );
        file_draft(file, caption, original, thumbnail)
    }

    /// A voice note that the app has just recorded. It goes byte for byte, and can be queued once.
    #[uniffi::constructor]
    pub fn voice_note(name: String, content: Vec<u8>, length: Duration) -> Self {
        let file = sdk::Attachment::from_seekable(name, Cursor::new(content));
        Self(sdk::Draft::file(file.voice_note(length)))
    }

    /// An app's own content of up to 64 KiB. Apps that do not know `kind` show `fallback`.
    #[uniffi::constructor(default(fallback = None))]
    pub fn custom(kind: String, data: Vec<u8>, fallback: Option<String>) -> Self {
        Self(sdk::Draft::custom(kind, data, fallback))
    }

    /// Answers the message at `seq`.
    pub fn reply_to(&self, seq: u64) -> Self {
        Self(self.0.clone().reply_to(seq))
    }

    /// Sends once for this key and chat, from any of the account's devices.
    pub fn once(&self, key: String) -> Self {
        Self(self.0.clone().once(key))
    }

    /// Keeps it out of history, previews, search and unread counts. Listeners get it as a `silent`
    /// event.
    pub fn silent(&self) -> Self {
        Self(self.0.clone().silent())
    }

    /// Sends its file byte for byte, with any metadata that it has.
    pub fn original(&self) -> Self {
        Self(self.0.clone().original())
    }

    /// Makes its file part of an album: files that are sent in a row under one random number.
    pub fn in_album(&self, number: u32) -> Self {
        Self(self.0.clone().in_album(number))
    }

    /// Sends it even though it holds a recovery code.
    pub fn force(&self) -> Self {
        Self(self.0.clone().force())
    }
}

fn file_draft(
    mut file: sdk::Attachment,
    caption: Option<String>,
    is_original: bool,
    thumbnail: Option<Vec<u8>>,
) -> Draft {
    if let Some(caption) = caption {
        file = file.caption(caption);
    }
    if let Some(thumbnail) = thumbnail {
        file = file.thumbnail(thumbnail);
    }
    if is_original {
        file = file.original();
    }
    Draft(sdk::Draft::file(file))
}

/// The server has a message, durably.
#[derive(uniffi::Record)]
pub struct Receipt {
    /// Its chat.
    pub conversation: String,
    /// Its place there.
    pub seq: u64,
    /// Its id.
    pub id: String,
}

#[uniffi::export]
impl Client {
    /// Queues a message and waits until the server has it. After an error that is retryable, it
    /// stays queued.
    pub async fn send(&self, chat: String, draft: Arc<Draft>) -> Result<Receipt> {
        let sent = self
            .call(async move |client| client.send(chat, draft.0.clone()).await)
            .await?;
        Ok(Receipt {
            conversation: sent.conversation.to_string(),
            seq: sent.seq,
            id: sent.id.to_string(),
        })
    }

    /// Queues a message durably, with no network, and returns its id. While listening it goes out
    /// at once.
    pub async fn queue(&self, chat: String, draft: Arc<Draft>) -> Result<String> {
        Ok(self
            .call(async move |client| client.queue(chat, draft.0.clone()).await)
            .await?
            .to_string())
    }

    /// Sends all that is queued.
    pub async fn flush(&self) -> Result<()> {
        self.call(async |client| client.flush().await).await
    }

    /// The messages that wait or have failed, oldest first.
    pub async fn outbox(&self) -> Result<Vec<Message>> {
        self.call(async |client| client.outbox().await)
            .await
            .map(each)
    }

    /// Queues a failed message again, in its old place.
    pub async fn retry(&self, id: String) -> Result<()> {
        let id = parse_id(&id, "message")?;
        self.call(async move |client| client.retry(id).await).await
    }

    /// Takes a message out of the outbox. One whose acknowledgement was lost may have arrived all
    /// the same.
    pub async fn cancel(&self, id: String) -> Result<()> {
        let id = parse_id(&id, "message")?;
        self.call(async move |client| client.cancel(id).await).await
    }
}
