//! What only commands print with `--json`. The objects that calls return too are `heirloom-rpc`'s.
//!
//! Scripts rely on these fields and on their order. Add fields at the end, and remove none.

use heirloom_client_core::{AccountId, DeviceId};
use heirloom_rpc::{
    Id, Secret, Time,
    objects::{Receipt, RecoveryOutcome, RecoveryStatus, RestoreReport},
};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Warning<'a> {
    pub(crate) warning: &'a str,
    pub(crate) message: String,
}

#[derive(Serialize)]
pub(crate) struct Status {
    pub(crate) status: &'static str,
}

/// `init`.
#[derive(Serialize)]
pub(crate) struct NewAccount<'a> {
    pub(crate) name: &'a str,
    pub(crate) account: Id<AccountId>,
    pub(crate) device: Id<DeviceId>,
    pub(crate) recovery_code: Option<Secret>,
}

/// A recovery code that is shown for the first time.
#[derive(Serialize)]
pub(crate) struct NewCode {
    pub(crate) recovery_code: Secret,
    /// When it starts to work, if it is pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ready_at: Option<Time>,
}

/// `restore` and `device link`.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum SetupEvent<'a> {
    Code {
        link_code: &'a str,
    },
    Waiting {
        ready_at: Time,
    },
    Usable {
        conversations: usize,
        name: &'a str,
        device: Id<DeviceId>,
        #[serde(flatten)]
        take_back: Option<TakeBack>,
        #[serde(flatten)]
        code: Option<NewCode>,
    },
    Complete(RestoreReport),
}

#[derive(Serialize)]
pub(crate) struct TakeBack {
    pub(crate) removed: Vec<Id<DeviceId>>,
    pub(crate) deleted: usize,
}

/// `recovery status`.
#[derive(Serialize)]
pub(crate) struct StatusAndCode {
    #[serde(flatten)]
    pub(crate) status: RecoveryStatus,
    #[serde(flatten)]
    pub(crate) code: Option<NewCode>,
}

/// `recovery new-code`.
#[derive(Serialize)]
pub(crate) struct OutcomeAndCode {
    #[serde(flatten)]
    pub(crate) outcome: RecoveryOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) recovery_code: Option<Secret>,
}

/// `recovery set-guardians` and its like.
#[derive(Serialize)]
pub(crate) struct OutcomeAndSheets<'a> {
    #[serde(flatten)]
    pub(crate) outcome: RecoveryOutcome,
    pub(crate) sheets: &'a [String],
}

/// `recovery save-sheets`.
#[derive(Serialize)]
pub(crate) struct Sheets<'a> {
    pub(crate) sheets: &'a [String],
}

/// `guardian approve` and `guardian decline`.
#[derive(Serialize)]
pub(crate) struct Named<'a> {
    pub(crate) name: &'a str,
}

/// `device lock`.
#[derive(Serialize)]
pub(crate) struct Locked {
    pub(crate) locked: bool,
}

/// `device set-server`.
#[derive(Serialize)]
pub(crate) struct Moved {
    pub(crate) url: String,
}

/// `doctor`.
#[derive(Serialize)]
pub(crate) struct Check<'a> {
    pub(crate) check: &'a str,
    pub(crate) ok: bool,
    pub(crate) message: &'a str,
}

/// `completions`.
#[derive(Serialize)]
pub(crate) struct Completions<'a> {
    pub(crate) script: &'a str,
}

/// `send`.
#[derive(Serialize)]
pub(crate) struct Sent {
    #[serde(flatten)]
    pub(crate) receipt: Receipt,
    /// The message's line in a batch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<usize>,
}

/// `seen`.
#[derive(Serialize)]
pub(crate) struct Seen<'a> {
    pub(crate) seq: u64,
    pub(crate) seen_by: &'a [String],
}

/// `profile show`.
#[derive(Serialize)]
pub(crate) struct ShownProfile<'a> {
    pub(crate) name: &'a str,
    pub(crate) display_name: Option<&'a str>,
    pub(crate) nickname: Option<&'a str>,
    pub(crate) has_picture: bool,
    /// Only in one's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hides_activity: Option<bool>,
}

/// `save`.
#[derive(Serialize)]
pub(crate) struct Saved<'a> {
    pub(crate) path: &'a str,
}

/// `export`.
#[derive(Serialize)]
pub(crate) struct Export<'a> {
    pub(crate) path: &'a str,
    pub(crate) chats: usize,
    pub(crate) messages: usize,
    pub(crate) files: usize,
    pub(crate) files_lacking: usize,
}

/// `app`, and `up`, which also has a server's `url`.
#[derive(Serialize)]
pub(crate) struct AppStarted<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) url: Option<&'a str>,
    pub(crate) app_url: Secret,
}

/// `serve`.
#[derive(Serialize)]
pub(crate) struct Serving<'a> {
    pub(crate) url: &'a str,
    pub(crate) metrics_url: Option<&'a str>,
    pub(crate) max_connections: usize,
}
