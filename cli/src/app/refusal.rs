//! How a request that is no JSON-RPC call is refused: by a guard, or on a route for files.

use std::fmt::Display;

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use heirloom_rpc::Failure;
use serde::Serialize;

/// A failure, and the HTTP status that goes with it.
pub(super) struct Refusal {
    status: StatusCode,
    failure: Failure,
}

impl Refusal {
    pub(super) fn new(code: &'static str, message: impl Display) -> Self {
        Failure::new(code, message).into()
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
}

impl<Cause: Into<Failure>> From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            failure: cause.into(),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        json_response(self.status, &self.failure)
    }
}

pub(super) fn json_response(status: StatusCode, object: &impl Serialize) -> Response {
    match serde_json::to_string(object) {
        Ok(text) => (status, [(header::CONTENT_TYPE, "application/json")], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
