//! How far a message, or an edit of one, has come on its way to the server.

use crate::error::Error;

/// How far a message has come.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendState {
    /// It waits in the outbox.
    Queued,
    /// It stays in the outbox until it is retried or cancelled.
    Failed(Error),
    /// The server has it.
    Sent,
}

impl SendState {
    /// A name for its variant that never changes, such as `queued`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Failed(_) => "failed",
            Self::Sent => "sent",
        }
    }
}
