//! Fetching a blob: each part is opened as it comes, and the whole is checked against the signed
//! digest.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::{StreamExt, stream};
use heirloom_protocol::{
    ConversationId, blob,
    crypto::{Hasher, Secret},
    labels, limits,
    wire::{self, BlobKey, Body, GetBlobPart, RefusalCode, Target, body::Content},
};

use super::{file_error, naming, upload::PARTS_AT_ONCE};
use crate::{
    ChatRef, Client, Error, ErrorKind, MessageRef, ProblemKind, Progress, Result, threads::blocking,
};

/// A thumbnail is held in memory, so a sender cannot make it large.
const LARGEST_THUMBNAIL: u64 = 1 << 20;

fn damaged() -> Error {
    Error::new(
        ErrorKind::Tampered,
        "the server's copy of that file is damaged or gone; ask its sender to send it again",
    )
}

fn unwritable(error: io::Error) -> Error {
    Error::new(
        ErrorKind::File,
        format!("cannot write the file: {error}; check the free space, and try again"),
    )
}

/// Where plaintext goes, and the hash of what has gone there.
struct Sink<W> {
    writer: W,
    hasher: Hasher,
    written: u64,
}

impl<W> Sink<W> {
    fn new(writer: W) -> Self {
        Self {
            writer,
            hasher: Hasher::new(labels::HASH_BLOB),
            written: 0,
        }
    }
}

impl Client {
    /// Saves a message's file in `folder`, under its own name made safe, and overwrites nothing.
    /// Progress is in bytes.
    ///
    /// If it is cut short, the same call goes on from a hidden file in that folder.
    pub async fn save_file(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        folder: &Path,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<PathBuf> {
        let (row, file) = self.file_at(chat.into(), message.into()).await?;
        let partial = folder.join(format!(".heirloom-{}.part", file.blob.id));
        let (path, size, folder) = (partial.clone(), file.blob.size, folder.to_owned());
        let sink =
            blocking(move || resume(&path, size).map_err(|error| file_error(&path, error))).await?;
        match self.fetch_blob(row, &file.blob, sink, progress).await {
            Ok(written) => {
                blocking(move || {
                    let placed = written
                        .sync_all()
                        .and_then(|()| naming::place(&partial, &folder, &file.name));
                    placed.map_err(|error| file_error(&folder, error))
                })
                .await
            }
            Err(error) => {
                if !error.is_retryable() {
                    let _ = fs::remove_file(partial);
                }
                Err(error)
            }
        }
    }

    /// Writes a message's file to `writer`, which may block, and gives the writer back. Progress is
    /// in bytes.
    ///
    /// Nothing touches the disk. The file is checked against its sender's signature only at its
    /// end, so after an error, discard whatever was written.
    pub async fn write_file<W: Write + Send + 'static>(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
        writer: W,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<W> {
        let (row, file) = self.file_at(chat.into(), message.into()).await?;
        let mut writer = self
            .fetch_blob(row, &file.blob, Sink::new(writer), progress)
            .await?;
        blocking(move || writer.flush().map(|()| writer).map_err(unwritable)).await
    }

    /// A small JPEG of a message's picture, if it has one. Its sender chose the bytes, so decode
    /// them with care.
    pub async fn thumbnail(
        &self,
        chat: impl Into<ChatRef>,
        message: impl Into<MessageRef>,
    ) -> Result<Option<Vec<u8>>> {
        let (row, file) = self.file_at(chat.into(), message.into()).await?;
        let Some(thumbnail) = file.thumbnail.filter(|it| it.size <= LARGEST_THUMBNAIL) else {
            return Ok(None);
        };
        self.fetch_blob(row, &thumbnail, Sink::new(Vec::new()), |_| {})
            .await
            .map(Some)
    }

    /// Fetches the files of one chat, or of all, and keeps nothing but a note of each that is
    /// damaged.
    pub(crate) async fn check_files(&self, only: Option<ConversationId>) -> Result<()> {
        let files = self.read(move |tx| {
            let mut files = Vec::new();
            let sql = "SELECT conversation, seq, content FROM messages WHERE conversation = COALESCE(?, conversation) AND content IS NOT NULL";
            tx.each(sql, &[&only], |(conversation, seq, body): (_, _, Body)| {
                files.extend(super::blobs_of(&body).into_iter().map(|blob| ((conversation, seq), blob)));
                Ok(true)
            })
            .map(|()| files)
        });
        for (row, blob) in files.await? {
            match self
                .fetch_blob(row, &blob, Sink::new(io::sink()), |_| {})
                .await
            {
                Err(error)
                    if ![ErrorKind::Tampered, ErrorKind::NotFound].contains(&error.kind()) =>
                {
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn file_at(
        &self,
        chat: ChatRef,
        message: MessageRef,
    ) -> Result<((ConversationId, u64), wire::File)> {
        let (conversation, Target { seq, id, .. }) = self.locate(chat, message).await?;
        let sql = "SELECT content FROM messages WHERE conversation = ? AND seq = ? AND id = ?";
        let body = self
            .read(move |tx| tx.one::<Option<Body>>(sql, &[&conversation, &seq, &id]))
            .await?;
        match body.flatten().and_then(|body| body.content) {
            Some(Content::File(file)) => Ok(((conversation, seq), file)),
            _ => Err(Error::new(
                ErrorKind::NotFound,
                format!("message {seq} has no file; the chat's history shows those that do"),
            )),
        }
    }

    /// Also notes a file that is damaged.
    async fn fetch_blob<W: Write + Send + 'static>(
        &self,
        (conversation, seq): (ConversationId, u64),
        key: &BlobKey,
        sink: Sink<W>,
        progress: impl FnMut(Progress) + Send,
    ) -> Result<W> {
        let outcome = self.fetch_parts(key, sink, progress).await;
        let is_damaged = outcome.as_ref().is_err_and(|error| *error == damaged());
        if is_damaged {
            // Its sender may have deleted it a moment ago.
            self.read_log().await?;
            self.file_at(conversation.into(), seq.into()).await?;
            self.write(move |tx| tx.add_problem(conversation, seq..=seq, ProblemKind::DamagedFile))
                .await?;
        }
        outcome
    }

    async fn fetch_parts<W: Write + Send + 'static>(
        &self,
        blob_key: &BlobKey,
        mut sink: Sink<W>,
        mut progress: impl FnMut(Progress) + Send,
    ) -> Result<W> {
        let BlobKey {
            id, size, digest, ..
        } = *blob_key;
        let key = Arc::new(
            Secret::from_slice(&blob_key.key)
                .filter(|_| size <= limits::ATTACHMENT_BYTES)
                .ok_or_else(damaged)?,
        );
        let fetch = |part: u32| {
            let key = key.clone();
            async move {
                let got = self.call(&GetBlobPart { blob: id, part }).await;
                let data = got
                    .map_err(|error| {
                        if error.is(RefusalCode::NotFound) {
                            damaged()
                        } else {
                            error
                        }
                    })?
                    .data;
                let is_whole = data.len() == blob::part_size(blob::sealed_size(size), part);
                blocking(move || {
                    blob::open_part(&key, id, part, &data)
                        .filter(|_| is_whole)
                        .ok_or_else(damaged)
                })
                .await
            }
        };
        // Parts that hold only padding are fetched too, or the server would learn the size.
        let parts = (sink.written / blob::PART_PLAIN_BYTES as u64) as u32
            ..blob::part_count(blob::sealed_size(size));
        let mut parts = stream::iter(parts).map(fetch).buffered(PARTS_AT_ONCE);
        while let Some(plaintext) = parts.next().await {
            let mut plaintext = plaintext?;
            plaintext.truncate((size - sink.written).min(blob::PART_PLAIN_BYTES as u64) as usize);
            sink = blocking(move || {
                sink.writer.write_all(&plaintext).map_err(unwritable)?;
                sink.hasher.update(&plaintext);
                Ok(Sink {
                    written: sink.written + plaintext.len() as u64,
                    ..sink
                })
            })
            .await?;
            progress(Progress {
                done: sink.written,
                total: size,
            });
        }
        if sink.hasher.finish() == digest {
            Ok(sink.writer)
        } else {
            Err(damaged())
        }
    }
}

/// Opens a partial file, keeping its whole parts.
fn resume(path: &Path, size: u64) -> io::Result<Sink<File>> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut sink = Sink::new(
        options
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?,
    );
    sink.writer
        .try_lock()
        .map_err(|_| io::Error::other("the same file is being saved there already"))?;
    let (kept, mut part) = (
        sink.writer.metadata()?.len().min(size) / blob::PART_PLAIN_BYTES as u64,
        vec![0; blob::PART_PLAIN_BYTES],
    );
    for _ in 0..kept {
        sink.writer.read_exact(&mut part)?;
        sink.hasher.update(&part);
        sink.written += part.len() as u64;
    }
    sink.writer.set_len(sink.written).map(|()| sink)
}
