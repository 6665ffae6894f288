//! A file that an app wants to send, and a file that a message describes. Reading and sealing are
//! left to `files`.

use std::{
    io::{Read, Seek},
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use heirloom_protocol::wire;

pub(crate) type Reader = Box<dyn Read + Send>;

pub(crate) trait SeekableReader: Read + Seek + Send {}

impl<T: Read + Seek + Send> SeekableReader for T {}

/// Where an attachment's bytes come from.
#[derive(Clone)]
pub(crate) enum Source {
    Path(PathBuf),
    /// Clones share the reader, and the first one to be queued takes it.
    Stream {
        reader: Arc<Mutex<Option<Reader>>>,
        size: u64,
    },
    /// It is shared and taken as a stream is.
    Seekable(Arc<Mutex<Option<Box<dyn SeekableReader>>>>),
}

/// A file to send. See [`crate::Draft::file`].
#[derive(Clone)]
#[must_use]
pub struct Attachment {
    pub(crate) source: Source,
    pub(crate) name: Option<String>,
    pub(crate) caption: Option<String>,
    pub(crate) is_original: bool,
    /// The app's own picture of the file.
    pub(crate) preview: Option<Arc<[u8]>>,
    pub(crate) album: Option<u32>,
    pub(crate) voice_ms: Option<u32>,
}

impl Attachment {
    /// The file at `path`, of up to 2 GiB.
    /// A picture or video loses its metadata, such as where it was taken, and is not encoded again.
    /// One that cannot be cleaned is refused, unless it goes as the [`Attachment::original`].
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::of(Source::Path(path.into()))
    }

    fn of(source: Source) -> Self {
        Self {
            source,
            name: None,
            caption: None,
            is_original: false,
            preview: None,
            album: None,
            voice_ms: None,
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
        Self::of(source).name(name)
    }

    /// All that `reader` holds, from its first byte, treated as [`Attachment::from_reader`] treats
    /// a stream.
    ///
    /// Prefer this where the reader can seek: a picture or video from a plain stream has to be
    /// sealed twice.
    pub fn from_seekable(
        name: impl Into<String>,
        reader: impl Read + Seek + Send + 'static,
    ) -> Self {
        let source = Source::Seekable(Arc::new(Mutex::new(Some(Box::new(reader)))));
        Self::of(source).name(name)
    }

    /// With a preview that the app has made, such as a frame of a video: an upright JPEG, PNG, WebP
    /// or GIF.
    ///
    /// It is used only if the SDK can make no thumbnail itself, and is then scaled and encoded
    /// again. If it does not decode, the file goes without one.
    pub fn thumbnail(self, picture: impl Into<Vec<u8>>) -> Self {
        Self {
            preview: Some(picture.into().into()),
            ..self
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

    /// As a voice note that the app has just recorded. It goes byte for byte, so it must be nothing
    /// that the user picked from their files.
    pub fn voice_note(self, length: Duration) -> Self {
        Self {
            voice_ms: Some(length.as_millis().try_into().unwrap_or(u32::MAX)),
            ..self.original()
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
    /// The width and height of a picture or video, upright.
    pub dimensions: Option<(u32, u32)>,
    /// Whether [`crate::Client::thumbnail`] has a preview of it.
    pub has_thumbnail: bool,
    /// Files that one author sent in a row under one number are an album.
    pub album: Option<u32>,
    /// How long it lasts, if it is a voice note.
    pub voice_length: Option<Duration>,
}

/// What to look for among files, by the type that their sender gave them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// Every file.
    Any,
    /// Pictures and videos.
    Media,
    /// Voice notes, and other sound.
    Audio,
    /// The files of no other kind.
    Document,
}

impl FileKind {
    pub(crate) fn of(file: &wire::File) -> Self {
        match file.content_type.split('/').next() {
            _ if file.voice_ms.is_some() => Self::Audio,
            Some("audio") => Self::Audio,
            Some("image" | "video") => Self::Media,
            _ => Self::Document,
        }
    }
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
            album: file.album,
            voice_length: file.voice_ms.map(|ms| Duration::from_millis(ms.into())),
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
