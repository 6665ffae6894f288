//! The calls about the connection itself.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::NoParams;
use crate::{Document, Result, Secret, session::Session};

pub(crate) async fn discover(_: Arc<Session>, _: NoParams) -> Result<Document> {
    crate::discover()
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Unsubscribe {
    subscription: u64,
}

pub(crate) async fn unsubscribe(session: Arc<Session>, params: Unsubscribe) -> Result<bool> {
    Ok(session.unsubscribe(params.subscription))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Drawn {
    text: String,
}

pub(crate) async fn qr_code(_: Arc<Session>, params: Drawn) -> Result<Vec<Secret>> {
    Ok(super::qr_code(&params.text))
}
