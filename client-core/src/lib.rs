//! The Heirloom SDK: end-to-end encrypted messaging whose history survives the loss of every
//! device.
//!
//! Ana signs up, sends a note, loses her phone, and gets the note back. `heirloom up` starts a
//! `server` to try it on.
//!
//! ```
//! use heirloom_client_core::{Client, DatabaseKey, Options, RecoverySecret, Restore, SignUp};
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?; std::env::set_current_dir(&scratch)?;
//! # let mut config = heirloom_server::Config::new(heirloom_server::Storage::under("server"), "127.0.0.1:0".parse()?);
//! # config.registration = heirloom_server::Registration::Open;
//! # let running = heirloom_server::Server::start(config).await?; let server = running.url();
//!
//! // A device is a folder and a key. Keep the key: `Client::open` needs it at the next start.
//! let phone = Options::new("phone", DatabaseKey::generate());
//! let ana = Client::sign_up(phone, SignUp::new(server, "ana")).await?;
//! let code = ana.unsaved_code().await?.expect("a new account has one").expose_secret();
//! ana.code_was_saved().await?; // once she has written it down
//! ana.send("@ana", "the key is under the mat").await?;
//!
//! ana.close().await;
//! std::fs::remove_dir_all("phone")?;
//!
//! let laptop = Options::new("laptop", DatabaseKey::generate());
//! let ana = Client::restore(laptop, Restore::new(server, RecoverySecret::code(&code)?)).await?;
//! ana.finish_restore(|progress| println!("{progress:?}")).await?;
//! let found = ana.search("MAT").await?;
//! assert_eq!(found.hits[0].message.text(), Some("the key is under the mat"));
//! # Ok(()) }
//! ```
//!
//! Encryption, escrow and storage are always on, and have nothing to configure. Everything is a
//! method of [`Client`]:
//!
//! | To | Start at |
//! |---|---|
//! | Get a device | [`Client::sign_up`], [`Client::restore`], [`DeviceLink`]; later [`Client::open`] |
//! | Send | [`Client::send`], or [`Client::queue`] not to wait; a [`Draft`] for files, replies and an app's own content |
//! | Receive | [`Client::listen`] to stay online, [`Client::sync`] now and then, [`Client::notifications`] when woken |
//! | Fill a screen | [`Client::watch_inbox`], [`Client::watch_timeline`], [`Client::history`], [`Client::search`] |
//! | Act on a message | [`Client::edit`], [`Client::react`], [`Client::forward`], [`Client::delete_for_everyone`] |
//! | Show people | [`Client::set_display_name`], [`Client::profiles`], [`Client::accept`] for a stranger's request |
//! | Act on a chat | [`Client::mark_read`], [`Client::save_file`], [`Client::create_group`], [`Client::change_group`] |
//! | Bring history from another messenger | [`Client::import`] |
//! | Keep the account safe | [`Client::devices`], [`Client::change_recovery`], [`Client::contact`], [`Client::take_notices`] |
//! | Involve guardians or an heir | [`NewShareSet`], [`Client::held_shares`], [`Claim`] |
//! | Be suspended | [`Client::close`] |
//!
//! Calls need a Tokio runtime, are `Send`, and are safe to cancel. Each fails with the one
//! [`Error`]. Enums and structs grow in later versions, so match them with a wildcard.

#![warn(missing_docs, missing_debug_implementations)]

// These are the layers, lowest first. Each uses only those above it in this list, and
// `tests/structure` checks that.
mod codes;

mod timestamp;

mod error;

mod model;

#[allow(missing_docs, missing_debug_implementations)] // Public only as `hazmat`.
mod keys;

mod platform;

mod files;

mod store;

mod ledger;

mod views;

mod remote;

mod flows;

mod api;

pub use api::{Approval, Claim, ClaimApproval, ClaimStep, Client, DeviceLink, Listener, Watch};
pub use error::{Error, ErrorKind, Result};
pub use files::file_names::safe_file_name;
pub use heirloom_escrow::RecoveryCode;
pub use heirloom_import::{DateOrder, Files as ExportFiles, Seekable as ExportFile};
pub use heirloom_protocol::{AccountId, ConversationId, HolderId as DeviceId, MessageId};
pub use model::{
    AddedMember, AddedShare, Advice, Attachment, BrokenMethod, Chat, ChatRef, ClaimRequest,
    Contact, Content, Cursor, DatabaseKey, Device, Draft, Event, File, FileKind, Gathering,
    GroupChange, GroupEvent, Guardian, GuardianState, HeldShare, History, HistoryQuery, Hit,
    Import, Imported, ImportedChat, ImportedReaction, Leaving, Listen, Member, Message, MessageRef,
    NewChat, NewShareSet, Notice, NoticeKind, Notification, Options, PendingChange, PendingClaim,
    Person, Problem, ProblemKind, Profile, Progress, PushEndpoint, Reaction, Receipt,
    RecoveryChange, RecoveryOutcome, RecoverySecret, RecoveryStatus, Removal, Restore,
    RestoreReport, Role, SavedDraft, Search, SearchResults, SendState, ShareRole, ShareSet,
    ShareSheet, SignUp, Synced, TakeBack, Timeline, UnsentEdit, Usage, Verification, Version,
};
#[cfg(target_family = "wasm")]
pub use platform::storage::open_browser_storage;
/// Holds a secret that a call returns, and wipes it when it is dropped.
#[doc(no_inline)]
pub use zeroize::Zeroizing;

/// The longest text, in bytes.
pub const LONGEST_TEXT: usize = heirloom_protocol::limits::TEXT_BYTES;

/// Key material, for tests that play a thief or a lying server, and the cleaning of pictures.
/// Outside the promise of compatibility.
#[cfg(feature = "hazmat")]
#[allow(missing_docs)]
pub mod hazmat {
    pub use crate::{
        files::in_memory::{Cleaned, clean},
        keys::{EpochKey, HolderKey, KemKey, PersonKey},
        views::stolen::StolenKeys,
    };
}
