//! Attachments. A message holds only a file's key and description; its bytes are a blob, fetched
//! when asked for.
//!
//! A file is sealed into the device's folder when it is queued, so it can go out later whatever
//! becomes of the original.

mod download;
mod media;
mod naming;
mod photo;
mod source;
mod spool;
mod upload;

use std::{
    io::{self, Read},
    path::PathBuf,
};

use heirloom_protocol::wire;
pub use naming::safe_file_name;
use source::Source;
pub(crate) use spool::{Spool, Spooled};

use crate::{Error, ErrorKind, Result, code_guard, error::ensure};

/// How much of a file is searched for a recovery code, and for the signs of a picture or video.
const INSPECTED_BYTES: u64 = 256 << 10;
/// Longer than any file system allows, so that no real name is refused.
const LONGEST_NAME: usize = 1024;

/// A file to send. See [`crate::Draft::file`].
#[derive(Clone)]
#[must_use]
pub struct Attachment {
    source: Source,
    name: Option<String>,
    pub(crate) caption: Option<String>,
    is_original: bool,
}

impl Attachment {
    /// The file at `path`, of up to 2 GiB.
    ///
    /// A photo is turned upright and loses its metadata, such as where it was taken. A picture or
    /// video that cannot be cleaned is refused, unless it goes as the [`Attachment::original`].
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            source: Source::Path(path.into()),
            name: None,
            caption: None,
            is_original: false,
        }
    }

    /// A file of exactly `size` bytes that comes from `reader`, and is treated as
    /// [`Attachment::new`] treats one.
    ///
    /// It is sealed as it is read, so it never lies on the disk in the clear. The reader may block.
    /// It is read once: to try again after a refusal, make a new attachment.
    pub fn from_reader(
        name: impl Into<String>,
        size: u64,
        reader: impl Read + Send + 'static,
    ) -> Self {
        Self {
            source: Source::stream(reader, size),
            name: Some(name.into()),
            caption: None,
            is_original: false,
        }
    }

    /// Under another name than its own.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// With text beside it.
    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self {
            caption: Some(caption.into()),
            ..self
        }
    }

    /// Byte for byte, with all of a picture's or video's metadata. Warn the user.
    pub fn original(self) -> Self {
        Self {
            is_original: true,
            ..self
        }
    }

    /// Reads and seals the file. The spooled blobs are safe from sweeping for as long as they are
    /// held.
    pub(crate) fn seal(
        &self,
        spool: &Spool,
        is_forced: bool,
    ) -> Result<(wire::File, Vec<Spooled>)> {
        let own_name = self.source.own_name().unwrap_or_default();
        let name = self.name.clone().unwrap_or_else(|| own_name.clone());
        ensure(
            name.len() <= LONGEST_NAME,
            ErrorKind::TooLarge,
            format!("the file's name is longer than {LONGEST_NAME} bytes; shorten it"),
        )?;
        if !is_forced {
            code_guard::check_text("the file's name", &name, code_guard::FORCE)?;
        }
        let mut opened = self.source.open()?;
        opened.read_start(INSPECTED_BYTES)?;
        if !is_forced {
            code_guard::check_bytes("the file", &opened.start, code_guard::FORCE)?;
        }

        let named_type = mime_guess::from_path(&name).first_raw();
        let content_type = media::picture_type(&opened.start)
            .or(named_type)
            .unwrap_or("application/octet-stream");
        let media = media::recognise(&opened.start, &[&name, &own_name]);
        let photo = photo::prepare(&mut opened, media, self.is_original)?;
        let from_memory = |bytes: &[u8]| spool.seal(bytes, bytes.len() as u64, Error::storage);
        let size = opened.size;
        let main = match photo.as_ref().and_then(|photo| photo.stripped.as_deref()) {
            Some(stripped) => from_memory(stripped)?,
            None => spool.seal(opened.whole(), size, |error| self.source.unreadable(error))?,
        };
        opened.finish()?;
        let thumbnail = photo
            .as_ref()
            .map(|photo| from_memory(&photo.thumbnail))
            .transpose()?;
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
    let wire::File {
        blob,
        name,
        content_type,
        caption,
        width,
        height,
        thumbnail,
    } = file;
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
        Some(wire::body::Content::File(file)) => [&file.blob]
            .into_iter()
            .chain(&file.thumbnail)
            .cloned()
            .collect(),
        _ => Vec::new(),
    }
}

fn file_error(path: &std::path::Path, error: io::Error) -> Error {
    Error::new(
        ErrorKind::File,
        format!(
            "cannot use {}: {error}; check the path, its permissions and the free space",
            path.display()
        ),
    )
}
