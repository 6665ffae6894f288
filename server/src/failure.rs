//! The failure of a single request, and the refusal that its client gets. The errors that an
//! operator sees are in `error.rs`.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use heirloom_protocol::{
    Invalid, Micros, SECOND,
    wire::{Refusal, RefusalCode},
};
use prost::Message;

use crate::Error;

/// Why one request failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Failure {
    Refused(Refusal),
    /// The server's own fault. The text is for the operator, and holds nothing of the request.
    Broken(String),
    /// The same, because the database's disk is full or failing.
    Unwritable(String),
    /// A transaction lost to another, did nothing, and may be run again.
    Contended,
}

pub(crate) type Outcome<T> = Result<T, Failure>;

pub(crate) fn require(holds: bool, otherwise: RefusalCode) -> Outcome<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// For work that no client waits for: a fault goes to the operator's log.
pub(crate) fn logged<T>(outcome: Outcome<T>) -> Option<T> {
    outcome.map_err(Failure::into_refusal).ok()
}

impl Failure {
    pub(crate) fn too_many_tries(wait: Micros) -> Self {
        let retry_after_seconds = Some(wait.unsigned_abs().div_ceil(SECOND.unsigned_abs()));
        Self::Refused(Refusal {
            retry_after_seconds,
            ..RefusalCode::TooManyTries.into()
        })
    }

    /// For a pending recovery code that is tried before its wait is over.
    pub(crate) fn not_before(ready_at: Micros) -> Self {
        Self::Refused(Refusal {
            ready_at: Some(ready_at),
            ..RefusalCode::NotReady.into()
        })
    }

    pub(crate) fn trimmed_cursor() -> Self {
        Self::Refused(Refusal {
            is_trimmed: Some(true),
            ..RefusalCode::UnknownCursor.into()
        })
    }

    pub(crate) fn broken(cause: impl ToString) -> Self {
        Self::Broken(cause.to_string())
    }

    /// What the operator is told.
    pub(crate) fn cause(self) -> String {
        match self {
            Self::Broken(cause) | Self::Unwritable(cause) => cause,
            Self::Contended => "a transaction lost to another".to_owned(),
            Self::Refused(refusal) => refusal.code().as_str_name().to_owned(),
        }
    }

    /// What the client is told.
    pub(crate) fn into_refusal(self) -> Refusal {
        match self {
            Self::Refused(refusal) => refusal,
            fault => {
                tracing::error!(cause = fault.cause(), "a request failed");
                RefusalCode::Unavailable.into()
            }
        }
    }
}

impl From<RefusalCode> for Failure {
    fn from(code: RefusalCode) -> Self {
        Self::Refused(code.into())
    }
}

/// What a client is told about a record that failed its check.
pub(crate) fn refusal_for(invalid: Invalid) -> RefusalCode {
    tracing::debug!(%invalid, "a record was refused");
    match invalid {
        Invalid::Malformed => RefusalCode::Malformed,
        Invalid::TooLarge => RefusalCode::TooLarge,
        Invalid::OutOfOrder => RefusalCode::Conflict,
        Invalid::NotAMember => RefusalCode::NotAMember,
        Invalid::NotAnAdmin | Invalid::NeedsRelease => RefusalCode::NotAllowed,
        _ => RefusalCode::InvalidRecord,
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        refusal_for(invalid).into()
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::broken(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Database(failure.cause())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        use RefusalCode::*;
        let refusal = self.into_refusal();
        let status = match refusal.code() {
            Unknown | Malformed | InvalidRecord => StatusCode::BAD_REQUEST,
            TooLarge | OverQuota => StatusCode::PAYLOAD_TOO_LARGE,
            NotSignedIn | DeviceRemoved => StatusCode::UNAUTHORIZED,
            NotFound => StatusCode::NOT_FOUND,
            NameTaken | Conflict | StaleEpoch | UnknownCursor | NotReady => StatusCode::CONFLICT,
            BadInvite | NotAMember | NotAllowed | Blocked | WrongSecret | AccountDeleted
            | Suspended | MustWait | NeedsProof | Cancelled | NameReleased => StatusCode::FORBIDDEN,
            TooManyTries => StatusCode::TOO_MANY_REQUESTS,
            Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        let content_type = [(
            header::CONTENT_TYPE,
            heirloom_protocol::routes::CONTENT_TYPE,
        )];
        (status, content_type, refusal.encode_to_vec()).into_response()
    }
}
