//! The values that apps hand to the client and get back from it.
//!
//! Nothing here reads the database, the disk or the network. `views` fills these types, and `flows`
//! acts on them.

mod account;
mod amendment;
mod attachment;
mod chat;
mod claim;
pub(crate) mod code_guard;
mod contact;
mod draft;
mod event;
mod import;
mod imported;
pub(crate) mod mentions;
mod message;
mod options;
mod problem;
mod queries;
mod recovery;
mod references;
mod reports;
mod secret;
mod send_state;
mod setup;
mod shares;

pub use account::{AddedMember, Device, Leaving, Removal, TakeBack, Usage};
pub use amendment::{Reaction, UnsentEdit, Version};
pub use attachment::{Attachment, File, FileKind};
pub(crate) use attachment::{Reader, SeekableReader, Source, blobs_of};
pub use chat::{Chat, GroupChange, Member, NewChat, Role, SavedDraft, Timeline};
pub use claim::{AddedShare, ClaimRequest, Gathering, PendingClaim};
pub use contact::{Contact, Person, Profile};

pub use draft::{Draft, Receipt};
pub use event::{Cursor, Event, Listen, Notification, PushEndpoint};
pub(crate) use import::{ExportPlace, export_error};
pub use import::{Import, ImportedChat};
pub use imported::{Imported, ImportedReaction};
pub use message::{Content, GroupEvent, Message};
pub use options::{DatabaseKey, Options};
pub use problem::{Notice, NoticeKind, Problem, ProblemKind};
pub use queries::{History, HistoryQuery, Hit, Search, SearchResults};
pub use recovery::{
    Advice, BrokenMethod, PendingChange, RecoveryChange, RecoveryOutcome, RecoveryStatus,
};
pub use references::{ChatRef, MessageRef};
pub(crate) use references::{MessageName, quoted, typed_name};
pub use reports::{Progress, RestoreReport, Synced, Verification};
pub use secret::RecoverySecret;
pub(crate) use secret::SecretForm;
pub use send_state::SendState;
pub(crate) use setup::checked_device_name;
pub use setup::{Restore, SignUp};
pub use shares::{
    Guardian, GuardianState, HeldShare, NewShareSet, ShareRole, ShareSet, ShareSheet,
};
