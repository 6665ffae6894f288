//! What the page can ask for, as it is parsed. It needs only serde, so that `.ci/fuzz` can include
//! it.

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
    Undelete {
        device: String,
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
    /// What a logout or a wipe would cost.
    Leaving {},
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
        ids: Vec<u64>,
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
    /// With no `before`, the newest.
    History {
        chat: String,
        before: Option<Shown>,
        limit: u16,
    },
    HistoryAfter {
        chat: String,
        after: Shown,
        limit: u16,
    },
    /// The sequence that a message has by now.
    Locate {
        chat: String,
        message: Shown,
    },
    Search {
        query: String,
        chat: Option<String>,
        limit: u16,
    },
    Starred {},
    Send(Outgoing),
    Retry {
        id: String,
    },
    Cancel {
        id: String,
    },
    Read {
        chat: String,
        message: Shown,
    },
    Typing {
        chat: String,
    },
    Mute {
        chat: String,
        on: bool,
    },
    Star {
        chat: String,
        message: Shown,
        on: bool,
    },
    Delete {
        chat: String,
        message: Shown,
        for_everyone: bool,
        proof: Option<TypedSecret>,
    },
    Report {
        chat: String,
        message: Shown,
        reason: String,
    },
    SeenBy {
        chat: String,
        message: Shown,
    },
}

/// A message as the page last had it. After a rollback on the server its sequence may be another's,
/// so the id decides.
#[derive(Deserialize)]
pub(crate) struct Shown {
    pub(super) seq: u64,
    /// Absent only where the page names a place in the chat, and no message.
    pub(super) id: Option<String>,
    pub(super) from_account: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Outgoing {
    pub(super) chat: String,
    pub(super) text: String,
    pub(super) reply_to: Option<Shown>,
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
