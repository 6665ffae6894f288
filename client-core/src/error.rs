//! The one error type, and how refusals and failures below this crate are put into words for the
//! user.

use std::{
    fmt,
    path::Path,
    time::{Duration, SystemTime},
};

use heirloom_protocol::{
    Invalid,
    wire::{Refusal, RefusalCode},
};

use crate::{codes::codes, timestamp::system_time};

/// What errors call the place where a device lives.
pub(crate) const HOME: &str = if cfg!(target_family = "wasm") {
    "this browser"
} else {
    "this folder"
};

/// The advice for a device that cannot be used any more.
pub(crate) const RESTORE_AFRESH: &str = if cfg!(target_family = "wasm") {
    "erase this device and restore your account"
} else {
    "restore into a new folder"
};

/// The advice for a place that has a device already.
pub(crate) const SET_UP_ELSEWHERE: &str = if cfg!(target_family = "wasm") {
    "log out first, or use another browser profile"
} else {
    "choose another folder"
};

/// What every call returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

codes! {
    /// What kind of thing went wrong.
    ErrorKind {
        Unreachable = "unreachable": "The server did not answer.",
        Busy = "busy": "Others kept changing the same thing.",
        WrongServer = "wrong_server": "The address is not this account's Heirloom server.",
        PlainHttp = "plain_http": "The address is another machine's, and has no TLS.",
        BadInput = "bad_input": "An argument makes no sense.",
        TooLarge = "too_large": "Something is past a limit.",
        NotFound = "not_found": "There is no such chat, message or device.",
        UnknownName = "unknown_name": "Nobody has that name.",
        Ambiguous = "ambiguous": "A word fits more than one thing.",
        NameTaken = "name_taken": "Someone else has that name.",
        BadInvite = "bad_invite": "The server wants an unused invite.",
        FolderInUse = "folder_in_use":
            "The folder already holds a device, or another process has it open.",
        UnfinishedSignUp = "unfinished_sign_up":
            "The folder holds another sign-up or link, which was cut short. Finish it, or discard it.",
        NoAccount = "no_account": "The folder holds no enrolled device.",
        NotAMember = "not_a_member": "The account is not in that chat.",
        NotAllowed = "not_allowed": "The account may not do that.",
        Blocked = "blocked": "One of the two has blocked the other.",
        AccountDeleted = "account_deleted": "The account was deleted.",
        NameReleased = "name_released":
            "The operator has given up that person's account, or this one, as lost.",
        DeviceRemoved = "device_removed": "This device was removed from its account.",
        Suspended = "suspended": "The operator suspended the account.",
        OverQuota = "over_quota": "The account has no room left on the server.",
        KeyChanged = "key_changed": "A contact's identity is not the one that was pinned.",
        UnconfirmedMember = "unconfirmed_member": "A device that was later removed added someone to the chat.",
        Tampered = "failed_verification": "What the server sent failed verification.",
        TooManyTries = "too_many_tries": "The server wants a pause first.",
        WrongSecret = "wrong_secret": "The recovery code, passphrase or device password is wrong.",
        NeedsProof = "needs_proof": "That takes the recovery code or passphrase.",
        WeakPassphrase = "weak_passphrase": "The passphrase is too easy to guess.",
        BadLinkCode = "bad_link_code": "The link code is mistyped, expired or used.",
        ClaimCancelled = "claim_cancelled":
            "The account's owner stopped this restore, or has replaced the shares.",
        OutOfMemory = "out_of_memory": "There is too little memory for Argon2id.",
        ContainsCode = "contains_recovery_code": "A message, file, title or name holds a recovery code.",
        OnceMismatch = "once_mismatch": "The once key was used for another message.",
        CannotStrip = "cannot_strip": "A picture's or video's metadata cannot be removed.",
        BadExport = "bad_export": "What was given to import is no export, or is damaged.",
        DateOrder = "date_order": "An export's dates can be read in more than one order. Ask the user.",
        File = "file": "A file outside the device's folder could not be read or written.",
        NewerFormat = "newer_format": "A later version of Heirloom wrote it.",
        Storage = "storage": "The device's disk is full or failed, or another process keeps its database locked.",
        Damaged = "damaged_device": "The device's database is damaged. Offer a restore.",
        WrongKey = "wrong_key": "The device's database is under another key.",
        Closed = "closed": "The client was closed.",
    }
}

/// What went wrong, and what to do next. It never holds a secret or a message's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    refusal: Option<Refusal>,
    signal: Option<Signal>,
}

/// Marks an error that `flows::driver` acts on before the caller hears of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// The gate refused a request, because the server has restarted and may have lost something.
    ServerRestarted,
    /// The server refused this device's own request, saying that its account is deleted.
    OwnAccountDeleted,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            refusal: None,
            signal: None,
        }
    }

    pub(crate) fn tampered(what: impl fmt::Display) -> Self {
        let advice = "nothing from it was believed. Try again later, and ask the server's \
                      operator what happened";
        Self::new(ErrorKind::Tampered, format!("{what}; {advice}"))
    }

    pub(crate) fn invalid(what: &str, invalid: Invalid) -> Self {
        match invalid {
            Invalid::NewerFormat => Self::new(
                ErrorKind::NewerFormat,
                format!("{what} is in a newer format; update Heirloom"),
            ),
            _ => Self::tampered(format!("{what} failed its check, because {invalid}")),
        }
    }

    pub(crate) fn storage(cause: impl fmt::Display) -> Self {
        let advice = if cfg!(target_family = "wasm") {
            "free some space on this device, and try again"
        } else {
            "free some disk space, and check the folder's permissions"
        };
        Self::new(
            ErrorKind::Storage,
            format!("the device's storage failed: {cause}; {advice}"),
        )
    }

    pub(crate) fn damaged(cause: impl fmt::Display) -> Self {
        let advice = format!("the server still has all that was sent, so {RESTORE_AFRESH}");
        Self::new(
            ErrorKind::Damaged,
            format!("this device's data is damaged ({cause}); {advice}"),
        )
    }

    pub(crate) fn file(path: &Path, cause: impl fmt::Display) -> Self {
        let advice = "check the path, its permissions and the free space";
        Self::new(
            ErrorKind::File,
            format!("cannot use {}: {cause}; {advice}", path.display()),
        )
    }

    pub(crate) fn unreachable(cause: impl fmt::Display) -> Self {
        let advice = "check the network and its address";
        Self::new(
            ErrorKind::Unreachable,
            format!("cannot reach the server: {cause}; {advice}"),
        )
    }

    pub(crate) fn server_restarted() -> Self {
        Self::unreachable("it has just started again").with_signal(Signal::ServerRestarted)
    }

    pub(crate) fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the client was closed; open it again")
    }

    pub(crate) fn reader() -> Self {
        Self::new(
            ErrorKind::NotAllowed,
            "this is an heir's reader, which can read, search and export, and can neither write \
             nor change anything",
        )
    }

    pub(crate) fn with_signal(self, signal: Signal) -> Self {
        Self {
            signal: Some(signal),
            ..self
        }
    }

    pub(crate) fn without_signal(self) -> Self {
        Self {
            signal: None,
            ..self
        }
    }

    pub(crate) fn signal(&self) -> Option<Signal> {
        self.signal
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.refusal.is_some()
    }

    pub(crate) fn busy() -> Self {
        RefusalCode::Conflict.into()
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the same call may succeed later with nothing changed.
    pub fn is_retryable(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::Unreachable | ErrorKind::Busy | ErrorKind::TooManyTries
        )
    }

    /// How long the server asks to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.refusal?.retry_after_seconds.map(Duration::from_secs)
    }

    /// For a new recovery code that was tried too early: when it begins to work.
    pub fn ready_at(&self) -> Option<SystemTime> {
        self.refusal?.ready_at.map(system_time)
    }

    /// Whether it is lasting, and leaves the account's other chats working.
    pub(crate) fn concerns_one_chat(&self) -> bool {
        use ErrorKind::*;
        let is_peer_deleted = self.kind == AccountDeleted && self.refusal.is_none();
        is_peer_deleted
            || matches!(
                self.kind,
                TooLarge
                    | OverQuota
                    | NotFound
                    | UnknownName
                    | NotAMember
                    | NotAllowed
                    | NeedsProof
                    | Blocked
                    | NameReleased
                    | KeyChanged
                    | UnconfirmedMember
            )
    }

    pub(crate) fn is(&self, code: RefusalCode) -> bool {
        self.refusal.is_some_and(|refusal| refusal.code() == code)
    }

    /// Whether the server no longer has the cursor only because it is old.
    pub(crate) fn is_trimmed_cursor(&self) -> bool {
        self.refusal.is_some_and(|refusal| refusal.is_trimmed())
    }

    /// Says it better if the server refused with `code`.
    pub(crate) fn explain(self, code: RefusalCode, kind: ErrorKind, message: &str) -> Self {
        if self.is(code) {
            Self {
                kind,
                message: message.to_owned(),
                ..self
            }
        } else {
            self
        }
    }
}

pub(crate) fn ensure(holds: bool, kind: ErrorKind, message: impl Into<String>) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::new(kind, message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        use ErrorKind as Kind;
        use RefusalCode::*;
        if let Some(ready_at) = refusal.ready_at.filter(|_| refusal.code() == NotReady) {
            let ready_at = humantime::format_rfc3339_seconds(system_time(ready_at));
            let message = format!(
                "that secret is still waiting, and works from {ready_at}; until then use the \
                 earlier one"
            );
            return Self {
                kind: Kind::WrongSecret,
                message,
                refusal: Some(refusal),
                signal: None,
            };
        }
        let (kind, message) = match refusal.code() {
            // A later server's code. Only a time to wait says that it will pass.
            Unknown if refusal.retry_after_seconds.is_some() => (
                Kind::TooManyTries,
                "the server asks for a pause; wait, and try again",
            ),
            Unknown | Malformed | InvalidRecord => (
                Kind::NotAllowed,
                "the server refused the request; update Heirloom",
            ),
            TooLarge => (
                Kind::TooLarge,
                "that is past one of the server's limits; send less",
            ),
            NotSignedIn => (
                Kind::NoAccount,
                "the server does not know this device; run its sign-up, restore or link again",
            ),
            DeviceRemoved => (
                Kind::DeviceRemoved,
                if cfg!(target_family = "wasm") {
                    "this device was removed from its account; erase it and restore your account"
                } else {
                    "this device was removed from its account; restore into a new folder"
                },
            ),
            NotFound => (
                Kind::NotFound,
                "the server has no such thing; catch up and try again",
            ),
            NameTaken => (
                Kind::NameTaken,
                "that name is taken; choose another, or restore if the account is yours",
            ),
            BadInvite => (
                Kind::BadInvite,
                "this server needs an unused invite that has not expired; ask its operator for one",
            ),
            Conflict | StaleEpoch | UnknownCursor => {
                (Kind::Busy, "others kept changing the same thing; try again")
            }
            NotReady => (
                Kind::NotAllowed,
                "the waiting period is not over; try again after it",
            ),
            MustWait => (
                Kind::NotAllowed,
                "that has to wait just now; use the recovery code, or try again after the waiting \
                 period",
            ),
            NeedsProof => (
                Kind::NeedsProof,
                "this account has deleted 100 old messages for everyone in a day; give the \
                 recovery code, or wait until tomorrow",
            ),
            Cancelled => (
                Kind::ClaimCancelled,
                "this was cancelled from one of the account's devices; talk to its owner before \
                 you try again",
            ),
            NotAMember => (
                Kind::NotAMember,
                "you are not in that chat; ask one of its admins to add you",
            ),
            NotAllowed => (
                Kind::NotAllowed,
                "the server does not let this account do that",
            ),
            Blocked => (
                Kind::Blocked,
                "that person does not take messages or invitations from you",
            ),
            WrongSecret => (
                Kind::WrongSecret,
                "no account on this server has that secret; check the server's address, and use \
                 the newest code or passphrase if it was replaced",
            ),
            TooManyTries => (Kind::TooManyTries, "too many requests; wait, and try again"),
            Unavailable => (
                Kind::Unreachable,
                "the server cannot serve just now; try again soon",
            ),
            AccountDeleted => (
                Kind::AccountDeleted,
                "the account was deleted; only the server's operator can free its name",
            ),
            NameReleased => (
                Kind::NameReleased,
                "the server's operator has given up their account, or yours, as lost. If they have \
                 made a new one, compare safety numbers with them, and then trust the contact",
            ),
            Suspended => (
                Kind::Suspended,
                "this account is suspended; ask the server's operator",
            ),
            OverQuota => (
                Kind::OverQuota,
                "the account has no room left; delete some files for everyone, or ask the operator",
            ),
        };
        Self {
            kind,
            message: message.to_owned(),
            refusal: Some(refusal),
            signal: None,
        }
    }
}

#[doc(hidden)]
impl From<RefusalCode> for Error {
    fn from(code: RefusalCode) -> Self {
        Refusal::from(code).into()
    }
}

#[doc(hidden)]
impl From<heirloom_escrow::Error> for Error {
    fn from(error: heirloom_escrow::Error) -> Self {
        use heirloom_escrow::Error::*;
        let kind = match error {
            Weak { .. } | IsACode => ErrorKind::WeakPassphrase,
            NotTypable | BadThreshold => ErrorKind::BadInput,
            NotALinkCode | LinkCodeForClaim | ClaimCodeForLink => ErrorKind::BadLinkCode,
            DamagedEnvelope | BadExchange | BrokenSet => ErrorKind::Tampered,
            UnknownFormat => ErrorKind::NewerFormat,
            OutOfMemory { .. } => ErrorKind::OutOfMemory,
            _ => ErrorKind::WrongSecret,
        };
        Self::new(kind, error.to_string())
    }
}

pub(crate) trait OrStorage<T> {
    fn or_storage(self) -> Result<T>;
}

impl<T> OrStorage<T> for std::io::Result<T> {
    fn or_storage(self) -> Result<T> {
        self.map_err(Error::storage)
    }
}

/// For a record that passed its checks before it was stored.
impl<T> OrStorage<T> for Result<T, Invalid> {
    fn or_storage(self) -> Result<T> {
        self.map_err(Error::damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_servers_refusal_passes_if_it_names_a_wait() {
        let refusal = |retry_after_seconds| {
            Error::from(Refusal {
                code: 999,
                retry_after_seconds,
                ..Refusal::default()
            })
        };
        assert_eq!(
            [None, Some(5)].map(|wait| refusal(wait).is_retryable()),
            [false, true]
        );
    }
}
