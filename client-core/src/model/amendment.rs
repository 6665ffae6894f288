//! What later happens to a message, as apps show it: edits and reactions.

use std::time::SystemTime;

use heirloom_protocol::MessageId;

use crate::model::{contact::Person, send_state::SendState};

/// One emoji on a message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reaction {
    /// The emoji.
    pub emoji: String,
    /// Who chose it, by name. Each person has at most one reaction on a message.
    pub by: Vec<Person>,
}

/// What a message said at one time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// The text, or a file's caption.
    pub text: String,
    /// When the server took it.
    pub at: SystemTime,
}

/// An edit that is still in this device's outbox. Others see the text as it was before.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnsentEdit {
    /// For [`crate::Client::retry`] and [`crate::Client::cancel`].
    pub id: MessageId,
    /// Whether it waits or has failed.
    pub state: SendState,
}
