//! Moving a message's file. Progress is in bytes.

use std::sync::Arc;

use crate::{
    client::Client,
    error::{Result, parse_id},
    runtime::{Cancellation, ProgressListener, telling, unless_cancelled},
    streams::{FileWriter, Writing},
};

#[uniffi::export]
impl Client {
    /// Uploads a queued message's file. Sending does this by itself: call it first only to show
    /// progress.
    #[uniffi::method(default(progress = None, cancellation = None))]
    pub async fn upload(
        &self,
        id: String,
        progress: Option<Arc<dyn ProgressListener>>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> Result<()> {
        let id = parse_id(&id, "message")?;
        unless_cancelled(
            cancellation,
            self.call(async move |client| client.upload(id, telling(progress)).await),
        )
        .await
    }

    /// Saves a message's file in `folder`, overwriting nothing, and returns its path. The same call
    /// resumes.
    #[uniffi::method(default(progress = None, cancellation = None))]
    pub async fn save_file(
        &self,
        chat: String,
        seq: u64,
        folder: String,
        progress: Option<Arc<dyn ProgressListener>>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> Result<String> {
        let work = self.call(async move |client| {
            client
                .save_file(chat, seq, folder.as_ref(), telling(progress))
                .await
        });
        Ok(unless_cancelled(cancellation, work)
            .await?
            .to_string_lossy()
            .into_owned())
    }

    /// Gives a message's file to `writer`. It is checked at its end, so after an error, discard
    /// what was written.
    #[uniffi::method(default(progress = None, cancellation = None))]
    pub async fn write_file(
        &self,
        chat: String,
        seq: u64,
        writer: Arc<dyn FileWriter>,
        progress: Option<Arc<dyn ProgressListener>>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> Result<()> {
        let work = self.call(async move |client| {
            client
                .write_file(chat, seq, Writing(writer), telling(progress))
                .await
        });
        unless_cancelled(cancellation, work).await.map(drop)
    }

    /// A message's whole file, in memory. Look at its size first.
    pub async fn file_bytes(&self, chat: String, seq: u64) -> Result<Vec<u8>> {
        self.call(async move |client| client.write_file(chat, seq, Vec::new(), |_| {}).await)
            .await
    }

    /// A small JPEG of a message's picture, if it has one. Its sender chose the bytes, so decode
    /// them with care.
    pub async fn thumbnail(&self, chat: String, seq: u64) -> Result<Option<Vec<u8>>> {
        self.call(async move |client| client.thumbnail(chat, seq).await)
            .await
    }
}
