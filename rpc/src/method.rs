//! Makes a JSON-RPC method of an async function, whose signature gives the method's types.
//!
//! `methods` lists them, and `session` runs them.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};

use crate::{
    Failure, Result,
    session::Session,
    subscription::{Subscription, Updates},
    wire::{self, Code},
};

pub(crate) type Error = wire::Error<Failure>;
type Describe = fn(&mut SchemaGenerator) -> Schema;
type Prepare = dyn Fn(Arc<Session>, Option<&RawValue>) -> Result<Work, Error> + Send + Sync;

pub(crate) struct Method {
    pub(crate) name: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) kind: Kind,
    pub(crate) params: Describe,
    /// A call's result, or the value in each of a subscription's updates.
    pub(crate) output: Describe,
    /// Reads the parameters. Nothing is done before the work is polled.
    pub(crate) prepare: Box<Prepare>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Query,
    Action,
    Subscription,
}

pub(crate) enum Work {
    Call(BoxFuture<'static, Result<Box<RawValue>, Error>>),
    Subscription(Subscription),
}

impl Method {
    /// A call that changes nothing which a subscription shows.
    pub(crate) fn query<Params, Output, Running>(
        name: &'static str,
        run: fn(Arc<Session>, Params) -> Running,
    ) -> Self
    where
        Params: DeserializeOwned + JsonSchema + Send + 'static,
        Output: Serialize + JsonSchema,
        Running: Future<Output = Result<Output>> + Send + 'static,
    {
        let prepare = move |session: Arc<Session>, params: Option<&RawValue>| {
            let params = read_params(name, params)?;
            let call = async move {
                let outcome = run(session, params).await;
                to_json(&outcome.map_err(|failure| Error::new(Code::Failed, failure))?)
            };
            Ok(Work::Call(call.boxed()))
        };
        Self {
            name,
            summary: "",
            kind: Kind::Query,
            params: Params::json_schema,
            output: SchemaGenerator::subschema_for::<Output>,
            prepare: Box::new(prepare),
        }
    }

    /// A call after which subscriptions read their views again at once.
    pub(crate) fn action<Params, Output, Running>(
        name: &'static str,
        run: fn(Arc<Session>, Params) -> Running,
    ) -> Self
    where
        Params: DeserializeOwned + JsonSchema + Send + 'static,
        Output: Serialize + JsonSchema,
        Running: Future<Output = Result<Output>> + Send + 'static,
    {
        Self {
            kind: Kind::Action,
            ..Self::query(name, run)
        }
    }

    pub(crate) fn about(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    pub(crate) fn subscription<Params, Output, Running>(
        name: &'static str,
        run: fn(Arc<Session>, Params, Updates<Output>) -> Running,
    ) -> Self
    where
        Params: DeserializeOwned + JsonSchema + Send + 'static,
        Output: Serialize + JsonSchema + 'static,
        Running: Future<Output = Result> + Send + 'static,
    {
        let prepare = move |session: Arc<Session>, params: Option<&RawValue>| {
            let params = read_params(name, params)?;
            let start = |updates| run(session.clone(), params, updates).boxed();
            Ok(Work::Subscription(Subscription::new(&session, start)))
        };
        Self {
            name,
            summary: "",
            kind: Kind::Subscription,
            params: Params::json_schema,
            output: SchemaGenerator::subschema_for::<Output>,
            prepare: Box::new(prepare),
        }
    }
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<Box<RawValue>, Error> {
    to_raw_value(value).map_err(|_| {
        let advice = "the result could not be written as JSON; report this as a bug";
        Error::new(Code::InternalError, Failure::new("internal", advice))
    })
}

fn read_params<Params: DeserializeOwned>(
    method: &str,
    params: Option<&RawValue>,
) -> Result<Params, Error> {
    let invalid = |why: &str| {
        let message = format!("{why}; `rpc.discover` describes the parameters of `{method}`");
        Error::new(Code::InvalidParams, Failure::new("bad_params", message))
    };
    let mut text = params.map_or("{}", RawValue::get);
    if let Some(rest) = text.strip_prefix('[') {
        // Some libraries send an empty list where there are no parameters.
        if rest.trim() != "]" {
            return Err(invalid("parameters are given by name, in an object"));
        }
        text = "{}";
    }
    serde_json::from_str(text).map_err(|error| {
        // Serde's other messages quote what they were given, which may be a secret.
        let words = zeroize::Zeroizing::new(error.to_string());
        match words.split_once(" at line ") {
            Some((missing, _)) if missing.starts_with("missing field") => invalid(missing),
            _ => invalid(&format!(
                "the name or value near byte {} of `params` is unknown, of the wrong type, or out of \
                 range",
                error.column()
            )),
        }
    })
}
