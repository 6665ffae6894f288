//! The Heirloom SDK: end-to-end encrypted messaging whose history survives the loss of every device.
//!
//! ```no_run
//! use heirloom_client_core::{Client, DatabaseKey, Options, RecoverySecret, Restore, SignUp};
//!
//! # async fn run() -> heirloom_client_core::Result<()> {
//! let server = "http://127.0.0.1:4646";
//! // Keep the key in the platform's key store: `Client::open` needs it again.
//! let phone = Options::new("phone", DatabaseKey::generate());
//! let ana = Client::sign_up(phone, SignUp::new(server, "ana")).await?;
//! let code = ana.unsaved_code().await?.expect("a new account has a code");
//! println!("write this down: {}", *code.expose_secret());
//! ana.code_was_saved().await?;
//! ana.send("@ben", "the key is under the mat").await?;
//!
//! // The phone is lost. The code and the server's address bring everything back.
//! let secret = RecoverySecret::code(&code.expose_secret())?;
//! let laptop = Options::new("laptop", DatabaseKey::generate());
//! let ana = Client::restore(laptop, Restore::new(server, secret)).await?;
//! println!("{} chats are usable", ana.inbox().await?.len());
//! ana.finish_restore(|_| {}).await?;
//! assert_eq!(ana.search("MAT").await?.hits.len(), 1);
//! # Ok(()) }
//! ```
//!
//! Everything starts from [`Client`]. Calls need a Tokio runtime, and are safe to cancel.

#![warn(missing_docs)]

mod account;
mod chats;
mod client;
mod codes;
mod contacts;
mod error;
mod files;
#[allow(missing_docs)] // Public only as `hazmat`.
mod keys;
mod live;
mod model;
mod net;
mod push;
mod search;
mod send;
mod store;
mod sync;
mod trust;
mod verify;

pub use account::{
    Approval, Device, DeviceLink, PendingChange, RecoveryChange, RecoveryOutcome, RecoverySecret, RecoveryStatus,
    Removal, Restore, SignUp,
};
pub use chats::{ChatRef, GroupChange, History, HistoryQuery};
pub use client::{Client, DatabaseKey, Options};
pub use contacts::Contact;
pub use error::{Error, ErrorKind, Result};
pub use files::{Attachment, File, safe_file_name};
pub use heirloom_escrow::RecoveryCode;
pub use heirloom_protocol::{AccountId, ConversationId, HolderId as DeviceId, MessageId};
pub use live::{Event, Listen, Listener, Timeline, Watch};
pub use model::{
    Chat, Content, Cursor, GroupEvent, Member, Message, Notice, NoticeKind, Person, Problem, ProblemKind, Role,
    SendState,
};
pub use push::{Notification, PushEndpoint};
pub use search::{Hit, Search, SearchResults};
pub use send::{Draft, Receipt};
pub use sync::{Progress, RestoreReport, Synced};
pub use verify::Verification;

/// The longest text, in bytes.
pub const LONGEST_TEXT: usize = heirloom_protocol::limits::TEXT_BYTES;

/// Key material, for tests that play a thief or a lying server. Outside the promise of compatibility.
#[cfg(feature = "hazmat")]
#[allow(missing_docs)]
pub mod hazmat {
    pub use crate::keys::{EpochKey, HolderKey, KemKey, PersonKey, StolenKeys};
}
