//! Why a call failed, for the page to show.

use std::fmt::Display;

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use heirloom_client_core::Error;
use serde_json::{Value, json};

use crate::failure::Failure;

/// Unlike a [`Failure`], it names no commands or flags.
#[derive(Clone)]
pub(super) struct Refusal {
    status: StatusCode,
    pub(super) code: &'static str,
    message: String,
    retry_after: Option<u64>,
}

impl Refusal {
    pub(super) fn new(code: &'static str, message: impl Display) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            code,
            message: message.to_string(),
            retry_after: None,
        }
    }

    /// The parser's own words are left out: they may quote a secret.
    pub(super) fn malformed() -> Self {
        Self::new(
            "malformed",
            "the app did not understand the page; reload it",
        )
    }

    pub(super) fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(super) fn json(&self) -> Value {
        json!({"error": self.code, "message": self.message, "retry_after": self.retry_after})
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self {
            retry_after: error.retry_after().map(|wait| wait.as_secs()),
            ..Self::new(error.kind().code(), error)
        }
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::new(failure.code, failure.message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (
            self.status,
            [(header::CONTENT_TYPE, "application/json")],
            self.json().to_string(),
        )
            .into_response()
    }
}
