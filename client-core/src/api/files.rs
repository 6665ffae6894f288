//! Uploading and fetching the files of messages.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use heirloom_protocol::MessageId;

use crate::{
    api::{
        boxing::{Boxed, shareable},
        client::Client,
    },
    error::Result,
    files::sink::SharedWriter,
    flows::{chats::downloads, context::Callback, core::Core, driver, send::uploads},
    model::{ChatRef, MessageRef, Progress},
};

impl Client {
    /// Uploads a queued message's file, going on from where an earlier try stopped. Sending does
    /// this by itself: call it first only to show progress, which is in bytes.
    pub async fn upload(&self, id: MessageId, progress: impl FnMut(Progress) + Send) -> Result<()> {
        fn boxed<'a>(
            core: &'a Core,
            id: MessageId,
            progress: Callback<'a, Progress>,
        ) -> Boxed<'a, ()> {
            Box::pin(driver::run(core, move |cx| {
                uploads::upload_one(cx, id, progress)
            }))
        }
        boxed(&self.core, id, &shareable(progress)).await
    }

    /// Saves a message's file in `folder`, under its own name made safe, and overwrites nothing.
    /// Progress is in bytes.
    ///
    /// If it is cut short, the same call goes on from a hidden file in that folder. A file that
    /// this device sent or fetched lately needs no network.
    pub async fn save_file(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        folder: &Path,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<PathBuf> {
        fn boxed<'a>(
            core: &'a Core,
            chat: ChatRef,
            message: MessageRef,
            folder: &'a Path,
            progress: Callback<'a, Progress>,
        ) -> Boxed<'a, PathBuf> {
            Box::pin(downloads::save(core, chat, message, folder, progress))
        }
        boxed(
            &self.core,
            chat.into(),
            message.into(),
            folder,
            &shareable(progress),
        )
        .await
    }

    /// Writes a message's file to `writer`, which may block, and gives the writer back. Progress is
    /// in bytes.
    ///
    /// Nothing touches the disk in the clear. The file is checked against its sender's signature
    /// only at its end, so after an error, discard whatever was written.
    pub async fn write_file<W: Write + Send + 'static>(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        writer: W,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<W> {
        fn boxed<'a>(
            core: &'a Core,
            chat: ChatRef,
            message: MessageRef,
            writer: SharedWriter,
            progress: Callback<'a, Progress>,
        ) -> Boxed<'a, ()> {
            Box::pin(downloads::write(core, chat, message, writer, progress))
        }
        let writer = Arc::new(Mutex::new(writer));
        boxed(
            &self.core,
            chat.into(),
            message.into(),
            writer.clone(),
            &shareable(progress),
        )
        .await?;
        let writer = Arc::into_inner(writer).expect("a download that has ended holds no writer");
        Ok(writer.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// A small JPEG of a message's picture, if it has one. Its sender chose the bytes, so decode
    /// them with care. Once it has been fetched, it needs no network.
    pub async fn thumbnail(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Option<Vec<u8>>> {
        fn boxed(core: &Core, chat: ChatRef, message: MessageRef) -> Boxed<'_, Option<Vec<u8>>> {
            Box::pin(downloads::thumbnail(core, chat, message))
        }
        boxed(&self.core, chat.into(), message.into()).await
    }
}
