//! Why a command failed: a stable code, a message that says what to do, and the exit code.

use std::{fmt::Display, io, path::Path, time::SystemTime};

use heirloom_client_core::{Error, ErrorKind};
use heirloom_rpc::Time;

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) const RESTORE_ELSEWHERE: &str = "move the folder aside, and run `heirloom restore`";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Whoever read the output has stopped reading.
    Done = 0,
    Refused = 1,
    Usage = 2,
    Unreachable = 3,
    Unverified = 4,
    TooManyTries = 5,
    WrongSecret = 6,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) code: &'static str,
    pub(crate) message: String,
    pub(crate) retry_after: Option<u64>,
    /// When a pending secret starts to work.
    pub(crate) ready_at: Option<SystemTime>,
}

impl Failure {
    pub(crate) fn new(exit: Exit, code: &'static str, message: impl Display) -> Self {
        Self {
            exit,
            code,
            message: message.to_string(),
            retry_after: None,
            ready_at: None,
        }
    }

    pub(crate) fn refused(code: &'static str, message: impl Display) -> Self {
        Self::new(Exit::Refused, code, message)
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, "usage", message)
    }

    pub(crate) fn file(path: &Path, error: io::Error) -> Self {
        let advice = match error.kind() {
            io::ErrorKind::InvalidData => "save it as UTF-8 text",
            io::ErrorKind::AlreadyExists => "choose another name",
            _ => "check the path and its permissions",
        };
        Self::refused(
            "file",
            format!("cannot use {}: {error}; {advice}", path.display()),
        )
    }

    /// The same failure, as scripts and the app are told it.
    pub(crate) fn object(&self) -> heirloom_rpc::Failure {
        heirloom_rpc::Failure {
            error: self.code,
            message: self.message.clone(),
            retry_after: self.retry_after,
            ready_at: self.ready_at.map(Time),
        }
    }

    /// Adds what became of the work, if the server could not be reached or asked for a pause.
    pub(crate) fn if_waiting(mut self, note: &str) -> Self {
        if matches!(self.exit, Exit::Unreachable | Exit::TooManyTries)
            || self.code == ErrorKind::Busy.code()
        {
            self.message = format!("{}. {note}", self.message);
        }
        self
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (exit, command) = match error.kind() {
            ErrorKind::Unreachable => (Exit::Unreachable, None),
            ErrorKind::KeyChanged => (
                Exit::Unverified,
                Some("see `heirloom contact show NAME` and `heirloom contact trust NAME`"),
            ),
            ErrorKind::UnconfirmedMember => (
                Exit::Unverified,
                Some(
                    "`heirloom group remove`, `heirloom contact trust NAME` or `heirloom device vouch`",
                ),
            ),
            ErrorKind::Tampered => (Exit::Unverified, None),
            ErrorKind::TooManyTries => (Exit::TooManyTries, None),
            ErrorKind::WrongSecret => (Exit::WrongSecret, None),
            ErrorKind::BadInvite => (
                Exit::Refused,
                Some("the operator runs `heirloom admin invite`; give the result with --invite"),
            ),
            ErrorKind::NameReleased => (
                Exit::Refused,
                Some("see `heirloom contact show NAME` and `heirloom contact trust NAME`"),
            ),
            ErrorKind::Damaged => (Exit::Refused, Some(RESTORE_ELSEWHERE)),
            ErrorKind::FolderInUse => (Exit::Refused, Some("--home DIR")),
            ErrorKind::UnfinishedSignUp => (Exit::Refused, Some("--yes discards it")),
            ErrorKind::NoAccount => (
                Exit::Refused,
                Some("`heirloom init`, `heirloom restore` or `heirloom device link`"),
            ),
            ErrorKind::DeviceRemoved => (Exit::Refused, Some("--offline still reads what it has")),
            ErrorKind::NeedsProof => (Exit::Refused, Some("--code-file FILE")),
            ErrorKind::DateOrder => (Exit::Refused, Some("--date-order dmy, mdy or ymd")),
            ErrorKind::CannotStrip => (Exit::Refused, Some("--original")),
            ErrorKind::ContainsCode => (
                Exit::Refused,
                Some("`send`, `edit` and `forward` take --force"),
            ),
            ErrorKind::PlainHttp => (Exit::Refused, Some("--allow-plain-http")),
            ErrorKind::WrongKey => (Exit::Refused, Some("put this folder's own device.key back")),
            _ => (Exit::Refused, None),
        };
        let retry_after = error.retry_after().map(|wait| wait.as_secs());
        let wait = retry_after.map(|seconds| {
            format!(
                "the wait is {}",
                humantime::format_duration(std::time::Duration::from_secs(seconds))
            )
        });
        let message = command
            .map(String::from)
            .or(wait)
            .map_or(error.to_string(), |hint| format!("{error} ({hint})"));
        Self {
            exit,
            code: error.kind().code(),
            message,
            retry_after,
            ready_at: error.ready_at(),
        }
    }
}

impl From<heirloom_server::Error> for Failure {
    fn from(error: heirloom_server::Error) -> Self {
        match error {
            heirloom_server::Error::DamagedBackup(_)
            | heirloom_server::Error::DamagedSinceBackup(_) => {
                Self::new(Exit::Unverified, "damaged", error)
            }
            _ => Self::refused("server", error),
        }
    }
}
