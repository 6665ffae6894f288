//! What the page can ask for, as it is parsed. It needs only serde, so that `.ci/fuzz` can include it.

use serde::Deserialize;
use zeroize::Zeroizing;

/// A code or passphrase as it was typed. It has no `Debug`.
#[derive(Deserialize)]
#[serde(from = "String")]
pub(crate) struct TypedSecret(pub(super) Zeroizing<String>);

impl From<String> for TypedSecret {
    fn from(text: String) -> Self {
        Self(Zeroizing::new(text))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Setup {
    /// Answers if the secret is right, so that a page can tell a stale address from a stopped app.
    Ping {},
    SignUp {
        server: String,
        device_name: String,
        #[serde(default)]
        allow_plain_http: bool,
        name: String,
        invite: Option<String>,
    },
    Restore {
        server: String,
        device_name: String,
        #[serde(default)]
        allow_plain_http: bool,
        name: Option<String>,
        secret: TypedSecret,
        remove_others: bool,
    },
    StartLink {
        server: String,
        device_name: String,
        #[serde(default)]
        allow_plain_http: bool,
    },
    AwaitLink {},
    Logout {},
    Wipe {},
    EndTour {},
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Account {
    Devices {},
    RemoveDevice {
        device: String,
    },
    Unconfirmed {
        device: String,
    },
    /// All of [`Account::Unconfirmed`], if they are still the `count` that the user has seen.
    Vouch {
        device: String,
        count: usize,
    },
    /// Without `approve` it only names the device that asks.
    Approval {
        code: TypedSecret,
        approve: bool,
    },
    Sheet {},
    SheetWasKept {
        code: TypedSecret,
    },
    Recovery {},
    CheckRecovery {
        secret: TypedSecret,
    },
    ChangeRecovery {
        change: RecoveryEdit,
        proof: Option<TypedSecret>,
    },
    CancelRecoveryChanges {},
    Notices {},
    DismissNotices {
        count: usize,
    },
    /// A restore that failed is then tried again.
    DismissBackfill {},
    Verify {},
    SetServer {
        url: String,
        #[serde(default)]
        allow_plain_http: bool,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RecoveryEdit {
    NewCode,
    SetPassphrase(TypedSecret),
    RemovePassphrase,
    DeleteAccount,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Chats {
    History { chat: String, before: u64, limit: u16 },
    Search { query: String, chat: Option<String>, limit: u16 },
    Starred {},
    Send(Outgoing),
    Retry { id: String },
    Cancel { id: String },
    Read { chat: String, through: u64 },
    Typing { chat: String },
    Mute { chat: String, on: bool },
    Star { chat: String, seq: u64, on: bool },
    Delete { chat: String, seq: u64, for_everyone: bool },
    Report { chat: String, seq: u64, reason: String },
    SeenBy { chat: String, seq: u64 },
}

#[derive(Deserialize)]
pub(crate) struct Outgoing {
    pub(super) chat: String,
    pub(super) text: String,
    pub(super) reply_to: Option<u64>,
    pub(super) force: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum People {
    Contacts {},
    Contact { name: String },
    Verify { name: String, number: String },
    Trust { name: String },
    Block { name: String, on: bool },
    CreateGroup { title: String, names: Vec<String> },
    ChangeGroup { chat: String, change: GroupEdit },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GroupEdit {
    Add(Vec<String>),
    Remove(String),
    Promote(String),
    Demote(String),
    Rename(String),
    Leave,
}
