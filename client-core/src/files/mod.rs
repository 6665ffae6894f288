//! Attachments. A message holds only a file's key and description; its bytes are a blob, fetched when asked for.
//!
//! A file is sealed into the device's folder when it is queued, so it can go out later whatever becomes of the original.

mod download;
mod naming;
mod photo;
mod spool;
mod upload;

use std::{
    fs,
    io::{self, Read, Seek},
    path::PathBuf,
};

use heirloom_protocol::{limits, wire};
pub use naming::safe_file_name;
pub(crate) use spool::{Spool, Spooled};

use crate::{Error, ErrorKind, Result, error::ensure};

/// Longer than any file system allows, so that no real name is refused.
const LONGEST_NAME: usize = 1024;

/// A file to send. See [`crate::Draft::file`].
#[derive(Clone)]
#[must_use]
pub struct Attachment {
    path: PathBuf,
    name: Option<String>,
    pub(crate) caption: Option<String>,
    is_original: bool,
}

impl Attachment {
    /// The file at `path`, of up to 2 GiB. A photo is turned upright and loses its metadata, such as where it was taken.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), name: None, caption: None, is_original: false }
    }

    /// Under another name than its own.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// With text beside it.
    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self { caption: Some(caption.into()), ..self }
    }

    /// Byte for byte, with all of a photo's metadata. Warn the user.
    pub fn original(self) -> Self {
        Self { is_original: true, ..self }
    }

    /// Reads and seals the file. The spooled blobs are safe from sweeping for as long as they are held.
    pub(crate) fn seal(&self, spool: &Spool) -> Result<(wire::File, Vec<Spooled>)> {
        let name =
            self.name.clone().or_else(|| Some(self.path.file_name()?.to_string_lossy().into())).unwrap_or_default();
        ensure(
            name.len() <= LONGEST_NAME,
            ErrorKind::TooLarge,
            format!("the file's name is longer than {LONGEST_NAME} bytes; shorten it"),
        )?;
        let unreadable = |error| file_error(&self.path, error);
        // Asked first: opening a pipe would wait for ever.
        let facts = fs::metadata(&self.path).map_err(unreadable)?;
        ensure(
            facts.is_file(),
            ErrorKind::BadInput,
            format!("{} is not a file; pack a folder into an archive first", self.path.display()),
        )?;
        ensure(
            facts.len() <= limits::ATTACHMENT_BYTES,
            ErrorKind::TooLarge,
            "the file is larger than 2 GiB; split it",
        )?;
        let (mut source, mut start) = (fs::File::open(&self.path).map_err(unreadable)?, Vec::new());
        source.by_ref().take(8 << 10).read_to_end(&mut start).and_then(|_| source.rewind()).map_err(unreadable)?;

        let sniffed =
            infer::get(&start).filter(|it| it.matcher_type() == infer::MatcherType::Image).map(|it| it.mime_type());
        let content_type = sniffed.or(mime_guess::from_path(&name).first_raw()).unwrap_or("application/octet-stream");
        let photo = sniffed.map(|kind| photo::prepare(&source, kind, self.is_original)).transpose()?.flatten();
        source.rewind().map_err(unreadable)?;
        let from_memory = |bytes: &[u8]| spool.seal(bytes, bytes.len() as u64, Error::storage);
        let main = match photo.as_ref().and_then(|photo| photo.stripped.as_deref()) {
            Some(stripped) => from_memory(stripped)?,
            None => spool.seal(source, facts.len(), unreadable)?,
        };
        let thumbnail = photo.as_ref().map(|photo| from_memory(&photo.thumbnail)).transpose()?;
        let (width, height) = photo.map(|photo| photo.size).unzip();
        let (blob, caption) = (main.key.clone(), self.caption.clone());
        let file = wire::File {
            blob,
            name,
            content_type: content_type.into(),
            caption,
            width,
            height,
            thumbnail: thumbnail.as_ref().map(|it| it.key.clone()),
        };
        Ok((file, [main].into_iter().chain(thumbnail).collect()))
    }
}

impl std::fmt::Debug for Attachment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Attachment(..)")
    }
}

/// A file in a message, as its sender describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// Exactly as sent. Pass it through [`safe_file_name`] before using it as a path.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// Such as `image/jpeg`.
    pub content_type: String,
    /// The text beside it.
    pub caption: Option<String>,
    /// The width and height of a picture, upright.
    pub dimensions: Option<(u32, u32)>,
    /// Whether [`crate::Client::thumbnail`] has a preview of it.
    pub has_thumbnail: bool,
}

pub(crate) fn describe(file: wire::File) -> File {
    let wire::File { blob, name, content_type, caption, width, height, thumbnail } = file;
    File {
        name,
        size: blob.size,
        content_type,
        caption,
        dimensions: width.zip(height),
        has_thumbnail: thumbnail.is_some(),
    }
}

/// The blobs that a body names.
pub(crate) fn blobs_of(body: &wire::Body) -> Vec<wire::BlobKey> {
    match &body.content {
        Some(wire::body::Content::File(file)) => [&file.blob].into_iter().chain(&file.thumbnail).cloned().collect(),
        _ => Vec::new(),
    }
}

fn file_error(path: &std::path::Path, error: io::Error) -> Error {
    Error::new(
        ErrorKind::File,
        format!("cannot use {}: {error}; check the path, its permissions and the free space", path.display()),
    )
}
