//! JSON-RPC 2.0's envelopes: which lines are requests, and what a response looks like.
//!
//! It knows no method, and leaves a request's parameters unread. It needs only serde, so that the
//! fuzzer can include this file.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

const VERSION: &str = "2.0";
/// The most calls in one batch. Their results are all held until the last is there.
pub(crate) const LARGEST_BATCH: usize = 64;

/// The `code` of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    /// The call was understood, and failed. This is the one code that is not the specification's.
    Failed = 1,
}

/// What one line holds.
pub(crate) enum Incoming<'a> {
    NotJson,
    One(Entry<'a>),
    Batch(Vec<Entry<'a>>),
    OversizedBatch,
}

/// A piece of JSON in the place of a request.
pub(crate) enum Entry<'a> {
    Request(Request<'a>),
    Invalid { id: Option<&'a RawValue> },
}

/// It borrows from the line, so that a secret among its parameters is not copied.
#[derive(Deserialize)]
pub(crate) struct Request<'a> {
    jsonrpc: String,
    /// A request with none is a notification, which gets no response. `null` is an id.
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    pub(crate) id: Option<&'a RawValue>,
    pub(crate) method: String,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    pub(crate) params: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(json: D) -> Result<Option<&'de RawValue>, D::Error> {
    <&RawValue>::deserialize(json).map(Some)
}

pub(crate) fn parse(line: &[u8]) -> Incoming<'_> {
    let Ok(json) = serde_json::from_slice::<&RawValue>(line) else {
        return Incoming::NotJson;
    };
    match serde_json::from_str::<Vec<&RawValue>>(json.get()) {
        Ok(batch) if batch.len() > LARGEST_BATCH => Incoming::OversizedBatch,
        Ok(batch) if !batch.is_empty() => Incoming::Batch(batch.into_iter().map(entry).collect()),
        _ => Incoming::One(entry(json)),
    }
}

fn entry(json: &RawValue) -> Entry<'_> {
    let text = json.get();
    // Serde would also read a struct from an array.
    if text.starts_with('{')
        && let Ok(request) = serde_json::from_str::<Request<'_>>(text)
        && request.jsonrpc == VERSION
        && request.id.is_none_or(is_id)
        && request
            .params
            .is_none_or(|params| params.get().starts_with(['{', '[']))
    {
        return Entry::Request(request);
    }
    Entry::Invalid {
        id: find_id(text.as_bytes()),
    }
}

/// An id is a string, a number or null.
fn is_id(json: &RawValue) -> bool {
    !json.get().starts_with(['{', '[', 't', 'f'])
}

/// The id of a request that is invalid or was cut short, if it comes before the damage. Without it
/// the caller could not tell which of its calls was refused.
pub(crate) fn find_id(start: &[u8]) -> Option<&RawValue> {
    let mut id = None;
    // The damage is an error, and `id` has been set by then.
    let _ = serde_json::Deserializer::from_slice(start).deserialize_map(IdFinder(&mut id));
    id.filter(|id| is_id(id))
}

struct IdFinder<'found, 'de>(&'found mut Option<&'de RawValue>);

impl<'de> Visitor<'de> for IdFinder<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a request")
    }

    fn visit_map<Fields: MapAccess<'de>>(self, mut fields: Fields) -> Result<(), Fields::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            let value = fields.next_value()?;
            if name == "id" {
                // A number may have been cut in two, so something has to follow it.
                fields.next_key::<IgnoredAny>()?;
                *self.0 = Some(value);
                break;
            }
        }
        Ok(())
    }
}

#[derive(Serialize)]
pub(crate) struct Response<Data> {
    jsonrpc: &'static str,
    id: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error<Data>>,
}

#[derive(Serialize)]
pub(crate) struct Error<Data> {
    code: i32,
    message: String,
    data: Box<Data>,
}

impl<Data: fmt::Display> Error<Data> {
    pub(crate) fn new(code: Code, data: Data) -> Self {
        Self {
            code: code as i32,
            message: data.to_string(),
            data: Box::new(data),
        }
    }
}

impl<Data> Response<Data> {
    pub(crate) fn new(
        id: Option<Box<RawValue>>,
        outcome: Result<Box<RawValue>, Error<Data>>,
    ) -> Self {
        let (result, error) = match outcome {
            Ok(result) => (Some(result), None),
            Err(error) => (None, Some(error)),
        };
        Self {
            jsonrpc: VERSION,
            id,
            result,
            error,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Notification<Params> {
    jsonrpc: &'static str,
    method: &'static str,
    params: Params,
}

impl<Params> Notification<Params> {
    pub(crate) fn new(method: &'static str, params: Params) -> Self {
        Self {
            jsonrpc: VERSION,
            method,
            params,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_only_if_it_is_whole() {
        let found = |start: &'static str| find_id(start.as_bytes()).map(RawValue::get);
        assert_eq!(found(r#"{"a": [1], "id": 12, "params": {"te"#), Some("12"));
        assert_eq!(found(r#"{"id": "x"}"#), Some(r#""x""#));
        assert_eq!(found(r#"{"id": 12"#), None);
        assert_eq!(found(r#"{"params": {"id": 3, "text": "cut"#), None);
        assert_eq!(found(r#"{"id": [1], "method": 2}"#), None);
    }
}
