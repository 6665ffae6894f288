//! Describes every method as an OpenRPC document. The types come from the methods' signatures.

use std::collections::BTreeMap;

use schemars::{Schema, generate::SchemaSettings};
use serde::{Deserialize, Serialize};

use crate::{Failure, Result, method::Kind, methods, subscription::Subscribed};

const DESCRIPTION: &str = "One device of a Heirloom account. \
    A method with `x-update` starts a subscription: each of its values then comes as the \
    notification `update`, with the parameters `subscription` and `value`. If it fails, the last \
    is `ended`, with `subscription` and `failure`. The `data` of every error is a `Failure`.";

/// An OpenRPC document.
#[derive(Serialize, schemars::JsonSchema)]
#[schemars(with = "BTreeMap<String, Schema>", inline)]
pub struct Document {
    openrpc: &'static str,
    info: Info,
    methods: Vec<MethodDescription>,
    components: Components,
}

#[derive(Serialize)]
struct Info {
    title: &'static str,
    version: &'static str,
    description: &'static str,
}

#[derive(Serialize)]
struct MethodDescription {
    name: &'static str,
    summary: &'static str,
    #[serde(rename = "paramStructure")]
    param_structure: &'static str,
    params: Vec<Content>,
    result: Content,
    #[serde(rename = "x-update", skip_serializing_if = "Option::is_none")]
    update: Option<Schema>,
}

#[derive(Serialize)]
struct Content {
    name: String,
    required: bool,
    schema: Schema,
}

#[derive(Serialize)]
struct Components {
    schemas: BTreeMap<String, Schema>,
}

/// The part of a struct's schema that lists its fields.
#[derive(Deserialize)]
struct Fields {
    #[serde(default)]
    properties: BTreeMap<String, Schema>,
    #[serde(default)]
    required: Vec<String>,
}

/// The document that `rpc.discover` returns.
pub fn discover() -> Result<Document> {
    describe().map_err(|error| Failure::new("internal", error))
}

fn describe() -> serde_json::Result<Document> {
    let mut settings = SchemaSettings::draft07();
    settings.definitions_path = "/components/schemas".into();
    // An optional field may be left out of what is read, and is null in what is written.
    let mut read = settings.clone().for_deserialize().into_generator();
    let mut written = settings.for_serialize().into_generator();
    written.subschema_for::<Failure>();

    let mut methods = Vec::new();
    for method in methods::all() {
        let output = (method.output)(&mut written);
        let (result, update) = match method.kind {
            Kind::Subscription => (written.subschema_for::<Subscribed>(), Some(output)),
            Kind::Query | Kind::Action => (output, None),
        };
        methods.push(MethodDescription {
            name: method.name,
            summary: method.summary,
            param_structure: "by-name",
            params: parameters((method.params)(&mut read))?,
            result: Content {
                name: "result".into(),
                required: true,
                schema: result,
            },
            update,
        });
    }

    let mut schemas = BTreeMap::new();
    for mut generator in [read, written] {
        for (name, schema) in generator.take_definitions(true) {
            schemas.insert(name, schema.try_into()?);
        }
    }
    Ok(Document {
        openrpc: "1.3.2",
        info: Info {
            title: "Heirloom",
            version: env!("CARGO_PKG_VERSION"),
            description: DESCRIPTION,
        },
        methods,
        components: Components { schemas },
    })
}

fn parameters(schema: Schema) -> serde_json::Result<Vec<Content>> {
    let fields = Fields::deserialize(schema.as_value())?;
    let mut parameters = Vec::new();
    for (name, schema) in fields.properties {
        parameters.push(Content {
            required: fields.required.contains(&name),
            name,
            schema,
        });
    }
    // OpenRPC wants the optional ones last.
    parameters.sort_by_key(|parameter| !parameter.required);
    Ok(parameters)
}
