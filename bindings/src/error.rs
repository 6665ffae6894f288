//! The one error of every call.

use std::{
    fmt,
    str::FromStr,
    sync::Arc,
    time::{Duration, SystemTime},
};

use crate::sdk;

pub(crate) type Result<T, E = Arc<HeirloomError>> = std::result::Result<T, E>;

/// What went wrong, and what to do next. It never holds a secret or a message's text.
#[derive(uniffi::Object)]
#[uniffi::export(Debug, Display)]
pub struct HeirloomError {
    code: &'static str,
    message: String,
    is_retryable: bool,
    retry_after: Option<Duration>,
    ready_at: Option<SystemTime>,
}

#[uniffi::export]
impl HeirloomError {
    /// A name that never changes, such as `unreachable` or `wrong_secret`. Later versions add more.
    pub fn code(&self) -> String {
        self.code.into()
    }

    /// What happened and what to do, in English.
    pub fn message(&self) -> String {
        self.message.clone()
    }

    /// Whether the same call may succeed later with nothing changed.
    pub fn is_retryable(&self) -> bool {
        self.is_retryable
    }

    /// How long the server asks to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// For a code or passphrase that is pending: when it starts to work.
    pub fn ready_at(&self) -> Option<SystemTime> {
        self.ready_at
    }
}

impl HeirloomError {
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            code,
            message: message.into(),
            is_retryable: false,
            retry_after: None,
            ready_at: None,
        })
    }
}

impl fmt::Display for HeirloomError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Swift's `localizedDescription` shows this form.
impl fmt::Debug for HeirloomError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for HeirloomError {}

pub(crate) fn foreign(error: sdk::Error) -> Arc<HeirloomError> {
    Arc::new(HeirloomError {
        code: error.kind().code(),
        message: error.to_string(),
        is_retryable: error.is_retryable(),
        retry_after: error.retry_after(),
        ready_at: error.ready_at(),
    })
}

/// An error that is reported and not thrown.
#[derive(uniffi::Record)]
pub struct Failure {
    /// As in `HeirloomError`.
    pub code: String,
    /// What happened and what to do, in English.
    pub message: String,
}

impl From<sdk::Error> for Failure {
    fn from(error: sdk::Error) -> Self {
        Self {
            code: error.kind().code().into(),
            message: error.to_string(),
        }
    }
}

pub(crate) fn parse_id<T: FromStr>(text: &str, of: &str) -> Result<T> {
    text.parse().map_err(|_| {
        let advice = format!("that is not the id of a {of}; give one exactly as it was returned");
        bad_input(advice)
    })
}

pub(crate) fn bad_input(advice: impl Into<String>) -> Arc<HeirloomError> {
    HeirloomError::new(sdk::ErrorKind::BadInput.code(), advice.into())
}
