//! What a page says about a file that it sends or fetches. The file's bytes go beside the calls, in
//! whatever way the transport has.

use serde::Deserialize;

use crate::calls::{MessageRef, Outgoing};

/// A file to send.
#[derive(Deserialize)]
pub struct Upload {
    /// The message that it goes with.
    pub message: Outgoing,
    /// The file's name.
    pub name: String,
    /// Whether to send it as it is, with the place where it was taken.
    pub original: bool,
}

/// A file to fetch.
#[derive(Deserialize)]
pub struct Download {
    /// The chat that it is in.
    pub chat: String,
    /// The message that it came with.
    pub message: MessageRef,
    /// Whether only its preview is wanted.
    pub thumbnail: bool,
}
