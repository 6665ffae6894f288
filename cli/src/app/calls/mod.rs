//! What the page can ask for. Each family is a route, and each call is `{"name": {arguments}}`.

mod account;
mod chats;
mod people;
mod requests;
mod setup;

pub(super) use account::account;
use axum::{
    body::Bytes,
    extract::{FromRequest, Request},
    http::header,
    response::{IntoResponse, Response},
};
pub(super) use chats::chats;
use heirloom_client_core::{Error, RecoverySecret};
pub(super) use people::people;
use requests::TypedSecret;
pub(super) use requests::{Outgoing, Shown};
use serde::de::DeserializeOwned;
use serde_json::Value;
pub(super) use setup::setup;

use super::refusal::Refusal;

/// A request's JSON.
pub(super) struct Call<T>(pub(super) T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Call<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let too_long = |_| {
            Refusal::new(
                "too_large",
                "that is too long; shorten it, or send it as a file",
            )
        };
        let body = Bytes::from_request(request, state)
            .await
            .map_err(too_long)?;
        serde_json::from_slice(&body)
            .map(Self)
            .map_err(|_| Refusal::malformed())
    }
}

pub(super) struct Answer(pub(super) Value);

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        (
            [(header::CONTENT_TYPE, "application/json")],
            self.0.to_string(),
        )
            .into_response()
    }
}

impl TypedSecret {
    /// From a field that takes a code or the passphrase.
    fn read(&self, name: &str) -> Result<RecoverySecret, Error> {
        RecoverySecret::code_or_passphrase(name, &self.0)
    }
}

/// For what the SDK keeps on the device and sends when it can: the server being away is no failure.
fn once_saved(outcome: Result<(), Error>) -> Result<(), Error> {
    outcome.or_else(|error| {
        if error.is_retryable() {
            Ok(())
        } else {
            Err(error)
        }
    })
}
