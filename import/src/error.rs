//! Why an export, or one chat of it, cannot be read.

use std::{fmt::Display, io};

/// The result of reading.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal, with what to do about it. It never quotes what anybody wrote.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What sort of refusal it is.
    pub kind: ErrorKind,
    message: String,
}

/// What sort of refusal an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The files hold no chat in a form that can be read.
    NotAnExport,
    /// The dates can be read in more than one order, or not in the one that was given.
    DateOrder,
    /// The time zone is not known.
    TimeZone,
    /// A zip, a folder or a message is past its limit.
    TooLarge,
    /// A document is not what its source writes.
    Damaged,
    /// The system could not read a file.
    Unreadable,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    pub(crate) fn damaged(what: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, format!("{what}; export it again"))
    }

    /// Names the file that the error is about.
    pub(crate) fn in_file(self, path: &str) -> Self {
        Self::new(self.kind, format!("in {path:?}, {}", self.message))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        match error.kind() {
            InvalidData | InvalidInput | UnexpectedEof => Self::damaged(error),
            _ => Self::new(
                ErrorKind::Unreadable,
                format!("reading failed: {error}; check the file, and try again"),
            ),
        }
    }
}
