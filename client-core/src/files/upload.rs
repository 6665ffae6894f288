//! Uploading a queued message's blobs. It holds no lock but that of their files, so other chats go
//! on meanwhile.

use std::{
    collections::HashSet,
    fs::{File, TryLockError},
    io::{Read, Seek, SeekFrom},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use heirloom_protocol::{
    ConversationId, MessageId, blob,
    wire::{BeginBlob, BlobKey, Body, PutBlobPart},
};

use crate::{Client, ErrorKind, Progress, Result, error::OrStorage, threads::blocking};

pub(super) const PARTS_AT_ONCE: usize = 4;

impl Client {
    /// Uploads a queued message's file, going on from where an earlier try stopped. Sending does
    /// this by itself: call it first only to show progress, which is in bytes.
    pub async fn upload(
        &self,
        id: MessageId,
        mut progress: impl FnMut(Progress) + Send,
    ) -> Result<()> {
        self.flush_ready().await?;
        while !self.try_upload(id, &mut progress).await? {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }

    /// Uploads each queued file that nobody else is uploading, and sends what waited for it.
    pub(crate) async fn upload_all(&self) -> Result<()> {
        let sql = "SELECT id FROM outbox WHERE needs_upload AND failure IS NULL ORDER BY number";
        for id in self.read(move |tx| tx.all(sql, &[])).await? {
            self.flush_ready().await?;
            self.try_upload(id, &mut |_| {}).await?;
            self.flush_ready().await?;
        }
        self.put_back_files().await?;
        self.sweep_spool().await
    }

    /// Sends all that is queued, waiting for those files of one chat, or of all, that others are
    /// uploading.
    pub(crate) async fn flush_with_uploads(&self, only: Option<ConversationId>) -> Result<()> {
        let sql = "SELECT id FROM outbox WHERE needs_upload AND failure IS NULL AND (?1 IS NULL OR conversation = ?1)
                   ORDER BY number";
        for id in self.read(move |tx| tx.all(sql, &[&only])).await? {
            self.upload(id, |_| {}).await?;
        }
        self.flush_ready().await?;
        self.sweep_spool().await
    }

    /// False if another task or process is at it. A lasting refusal is recorded on the message.
    async fn try_upload(
        &self,
        id: MessageId,
        progress: &mut (impl FnMut(Progress) + Send),
    ) -> Result<bool> {
        let sql = "SELECT conversation, body FROM outbox WHERE id = ? AND needs_upload AND failure IS NULL";
        let Some((conversation, body)) = self
            .read(move |tx| tx.one::<(Option<ConversationId>, Body)>(sql, &[&id]))
            .await?
        else {
            return Ok(true);
        };
        let blobs = super::blobs_of(&body);
        let upload = async {
            let lock = File::open(
                self.spool()
                    .path(blobs.first().map(|it| it.id).unwrap_or_default()),
            )
            .or_storage()?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(false),
                locked => locked.map_err(crate::Error::storage)?,
            }
            if let Some(chain) = self
                .read(move |tx| conversation.map_or(Ok(None), |id| tx.conversation(id)))
                .await?
            {
                self.read(move |tx| tx.check_may_write(&chain)).await?;
            }
            self.upload_blobs(&blobs, progress).await.map(|()| true)
        };
        match upload.await {
            Ok(true) => self
                .write(move |tx| tx.run("UPDATE outbox SET needs_upload = 0 WHERE id = ?", &[&id]))
                .await
                .map(|_| true),
            Err(error) if error.concerns_one_chat() || error.kind() == ErrorKind::Storage => self
                .write(move |tx| tx.fail(id, &error))
                .await
                .map(|()| true),
            other => other,
        }
    }

    pub(crate) async fn upload_blobs(
        &self,
        blobs: &[BlobKey],
        progress: &mut (impl FnMut(Progress) + Send),
    ) -> Result<()> {
        let (mut lacking, mut total) = (Vec::new(), 0);
        // Room for all of them first, so that over quota is refused before any byte is sent.
        for BlobKey { id, size, .. } in blobs {
            let size = blob::sealed_size(*size);
            let stored =
                HashSet::<u32>::from_iter(self.call(&BeginBlob { blob: *id, size }).await?.stored);
            let parts = (0..blob::part_count(size)).filter(|part| !stored.contains(part));
            lacking.extend(parts.map(|part| (*id, part, blob::part_size(size, part))));
            total += size;
        }
        let mut done = total
            - lacking
                .iter()
                .map(|(.., length)| *length as u64)
                .sum::<u64>();
        progress(Progress { done, total });
        let put = |(id, part, length): (_, u32, usize)| async move {
            let path = self.spool().path(id);
            let read = move || {
                let (mut file, mut data) = (File::open(path)?, vec![0; length]);
                file.seek(SeekFrom::Start(u64::from(part) * blob::PART_BYTES as u64))?;
                file.read_exact(&mut data).map(|()| data)
            };
            let data = blocking(move || read().or_storage()).await?.into();
            self.call(&PutBlobPart {
                blob: id,
                part,
                data,
            })
            .await
            .map(|_| length as u64)
        };
        let mut sent = stream::iter(lacking)
            .map(put)
            .buffer_unordered(PARTS_AT_ONCE);
        while let Some(length) = sent.next().await {
            done += length?;
            progress(Progress { done, total });
        }
        Ok(())
    }
}
