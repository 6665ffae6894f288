//! How things stand with a device: what decides an app's screen and its banners.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Advice, Chat, Identity, OpenNotice, OwnClaim, RestoreReport};
use crate::Failure;

/// How things stand with this device.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Standing {
    /// Null until the device is set up.
    pub account: Option<Account>,
    /// The server that runs in the same program, as under `heirloom up`.
    pub local: Option<LocalServer>,
    /// Where the device is stored.
    pub location: String,
    /// Whether the server is there.
    pub connection: Connection,
    /// Why the connection has stopped.
    pub stopped: Option<Failure>,
    /// The fetching of older history, as after a restore.
    pub backfill: Option<Backfill>,
    /// Oldest first.
    pub notices: Vec<OpenNotice>,
    /// Whether this program has deleted an earlier device here.
    pub wiped: bool,
    /// The typo in the code that restored this device, until `dismiss_repair`.
    pub repair: Option<String>,
    /// The restore with shares that is under way, while there is no account.
    pub claim: Option<OwnClaim>,
    /// The most recent chats, while `restore` is still fetching the rest of the inbox.
    pub first_screen: Vec<Chat>,
}

/// The account on this device.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Account {
    /// Whose it is.
    #[serde(flatten)]
    pub identity: Identity,
    /// Whether the server is reached through TLS, or on this machine.
    pub private: bool,
    /// Whether the device holds a new recovery code that the user has yet to keep.
    pub unsaved_code: bool,
    /// Whether a recovery secret let this device in, so that earlier devices may be lost.
    pub restored: bool,
    /// Whether this is an heir's reader, which only reads.
    pub reader: bool,
    /// Whether the device holds share sheets that the user has yet to keep.
    pub unsaved_sheets: bool,
    /// The findings of the recovery check-up, for a reminder.
    pub advice: Vec<Advice>,
}

/// A server that runs in the same program as its devices.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LocalServer {
    /// Its address.
    pub server: String,
    /// Whether the newcomer's tour is over.
    pub toured: bool,
    /// The account's name on each of the program's devices, or null for an empty one.
    pub names: Vec<Option<String>>,
}

/// Whether the server is there.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Connection {
    /// The device has not reached it yet.
    #[default]
    Connecting,
    /// Messages come and go at once.
    Online,
    /// The device keeps trying.
    Offline,
    /// Trying again would not help.
    Stopped,
}

/// The fetching of older history.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Backfill {
    /// It is under way.
    Running {
        /// How many rows it has fetched.
        done: u64,
        /// How many there are, or 0 until that is known.
        total: u64,
    },
    /// It is over.
    Done(RestoreReport),
    /// It has stopped. `dismiss_backfill` starts it again.
    Failed {
        /// Why.
        failure: Failure,
    },
}

impl Backfill {
    pub(crate) const STARTING: Self = Self::Running { done: 0, total: 0 };
}
