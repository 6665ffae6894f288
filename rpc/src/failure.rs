//! Why a call failed. `wire` wraps this in JSON-RPC's error object.

use std::fmt::{self, Display};

use heirloom_client_core as sdk;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Time;

/// What every call returns.
pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// What went wrong, and what to do next. It never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Failure {
    /// A code that never changes, such as `not_found`. Later versions add codes.
    pub error: &'static str,
    /// For people.
    pub message: String,
    /// How many seconds the server asks to wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
    /// When a secret that is still pending starts to work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_at: Option<Time>,
}

impl Failure {
    /// A failure with this code, and no time to wait.
    pub fn new(error: &'static str, message: impl Display) -> Self {
        Self {
            error,
            message: message.to_string(),
            retry_after: None,
            ready_at: None,
        }
    }

    pub(crate) fn of_kind(kind: sdk::ErrorKind, message: impl Display) -> Self {
        Self::new(kind.code(), message)
    }
}

impl From<sdk::Error> for Failure {
    fn from(error: sdk::Error) -> Self {
        Self {
            error: error.kind().code(),
            message: error.to_string(),
            retry_after: error.retry_after().map(|wait| wait.as_secs()),
            ready_at: error.ready_at().map(Time),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
