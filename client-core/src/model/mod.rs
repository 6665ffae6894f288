//! The values that apps hand to the client and get back from it.
//!
//! Nothing here reads the database, the disk or the network. `views` fills these types, and `flows`
//! acts on them.

mod account;
mod attachment;
mod chat;
pub(crate) mod code_guard;
mod contact;
mod draft;
mod event;
mod message;
mod options;
mod problem;
mod queries;
mod recovery;
mod references;
mod reports;
mod secret;
mod setup;

pub use account::{AddedMember, Device, Leaving, Removal, TakeBack};
pub use attachment::{Attachment, File};
pub(crate) use attachment::{Reader, SeekableReader, Source, blobs_of};
pub use chat::{Chat, GroupChange, Member, NewChat, Role, SavedDraft, Timeline};
pub use contact::{Contact, Person};
pub use draft::{Draft, Receipt};
pub use event::{Cursor, Event, Listen, Notification, PushEndpoint};
pub use message::{Content, GroupEvent, Message, SendState};
pub use options::{DatabaseKey, Options};
pub use problem::{Notice, NoticeKind, Problem, ProblemKind};
pub use queries::{History, HistoryQuery, Hit, Search, SearchResults};
pub use recovery::{BrokenMethod, PendingChange, RecoveryChange, RecoveryOutcome, RecoveryStatus};
pub use references::{ChatRef, MessageRef};
pub(crate) use references::{MessageName, quoted, typed_name};
pub use reports::{Progress, RestoreReport, Synced, Verification};
pub use secret::RecoverySecret;
pub(crate) use secret::SecretForm;
pub(crate) use setup::checked_device_name;
pub use setup::{Restore, SignUp};
