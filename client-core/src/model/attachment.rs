//! A file that an app wants to send, and a file that a message describes. Reading and sealing are
//! left to `files`.

use std::{
    io::Read,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use heirloom_protocol::wire;

pub(crate) type Reader = Box<dyn Read + Send>;
/// Where an attachment's bytes come from.
#[derive(Clone)]
pub(crate) enum Source {
    Path(PathBuf),
    /// Clones share the reader, and the first one to be queued takes it.
    Stream {
        reader: Arc<Mutex<Option<Reader>>>,
        size: u64,
    },
}

/// A file to send. See [`crate::Draft::file`].
#[derive(Clone)]
#[must_use]
pub struct Attachment {
    pub(crate) source: Source,
    pub(crate) name: Option<String>,
    pub(crate) caption: Option<String>,
    pub(crate) is_original: bool,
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
        let source = Source::Stream {
            reader: Arc::new(Mutex::new(Some(Box::new(reader)))),
            size,
        };
        Self {
            source,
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

impl File {
    pub(crate) fn describe(file: wire::File) -> Self {
        Self {
            name: file.name,
            size: file.blob.size,
            content_type: file.content_type,
            caption: file.caption,
            dimensions: file.width.zip(file.height),
            has_thumbnail: file.thumbnail.is_some(),
        }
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
