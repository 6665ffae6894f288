//! Writes the OpenRPC document as TypeScript, so that the two cannot disagree.
//!
//! It knows the part of JSON Schema that the document uses, and panics at any other.

use serde_json::Value;

pub fn declarations(document: &Value) -> String {
    let mut text = String::from(
        "// Generated from the crate heirloom-rpc. docs/rpc.md says how to write it again.\n",
    );
    for (name, schema) in document["components"]["schemas"].as_object().unwrap() {
        text += "\n";
        text += &comment(&schema["description"], "");
        text += &format!("export type {name} = {};\n", type_of(schema, ""));
    }

    let mut calls = String::new();
    let mut subscriptions = String::new();
    for method in items(&document["methods"]) {
        match method.get("x-update") {
            Some(value) => subscriptions += &signature(method, "value", value),
            None => calls += &signature(method, "result", &method["result"]["schema"]),
        }
    }
    text += &format!("\nexport interface Calls {{\n{calls}}}\n");
    text += &format!("\nexport interface Subscriptions {{\n{subscriptions}}}\n");
    text
}

fn signature(method: &Value, output_name: &str, output: &Value) -> String {
    let mut fields = Vec::new();
    for parameter in items(&method["params"]) {
        fields.push(Field {
            name: parameter["name"].as_str().unwrap(),
            is_required: parameter["required"] == true,
            schema: &parameter["schema"],
        });
    }
    format!(
        "{}  {}: {{\n    params: {};\n    {output_name}: {};\n  }};\n",
        comment(&method["summary"], "  "),
        method["name"],
        object(&fields, "    "),
        type_of(output, "    "),
    )
}

fn type_of(schema: &Value, indent: &str) -> String {
    let mut parts = Vec::new();
    if let Some(path) = schema["$ref"].as_str() {
        parts.push(path.rsplit('/').next().unwrap().to_owned());
    }
    if let Some(constant) = schema.get("const") {
        parts.push(constant.to_string());
    } else if let Some(constants) = schema.get("enum") {
        parts.push(union(items(constants).iter().map(Value::to_string)));
    } else if let Some(name) = schema["type"].as_str() {
        parts.push(named_type(name, schema, indent));
    } else if let Some(names) = schema["type"].as_array() {
        let names = names.iter().map(|name| name.as_str().unwrap());
        parts.push(union(names.map(|name| named_type(name, schema, indent))));
    }
    if let Some(choices) = schema.get("oneOf").or(schema.get("anyOf")) {
        parts.push(union(items(choices).iter().map(|it| type_of(it, indent))));
    }
    parts.extend(items(&schema["allOf"]).iter().map(|it| type_of(it, indent)));
    assert!(!parts.is_empty(), "no TypeScript is known for {schema}");
    parts.join(" & ")
}

fn named_type(name: &str, schema: &Value, indent: &str) -> String {
    match name {
        "integer" => "number".into(),
        "string" | "boolean" | "null" => name.into(),
        "array" => {
            let item = type_of(&schema["items"], indent);
            match schema["minItems"].as_u64() {
                Some(length) if schema["maxItems"] == length => {
                    format!("[{}]", vec![item; length as usize].join(", "))
                }
                _ => format!("Array<{item}>"),
            }
        }
        "object" => {
            let Some(properties) = schema["properties"].as_object() else {
                return "Record<string, unknown>".into();
            };
            let mut fields = Vec::new();
            for (name, field) in properties {
                fields.push(Field {
                    name,
                    is_required: items(&schema["required"]).iter().any(|it| it == name),
                    schema: field,
                });
            }
            object(&fields, indent)
        }
        _ => panic!("no TypeScript is known for {schema}"),
    }
}

struct Field<'a> {
    name: &'a str,
    is_required: bool,
    schema: &'a Value,
}

fn object(fields: &[Field<'_>], indent: &str) -> String {
    if fields.is_empty() {
        return "Record<string, never>".into();
    }
    let inner = format!("{indent}  ");
    let mut text = String::from("{\n");
    for field in fields {
        let mark = if field.is_required { "" } else { "?" };
        text += &comment(&field.schema["description"], &inner);
        text += &format!(
            "{inner}{}{mark}: {};\n",
            field.name,
            type_of(field.schema, &inner)
        );
    }
    text + indent + "}"
}

fn comment(description: &Value, indent: &str) -> String {
    match description.as_str() {
        Some(words) => format!("{indent}/** {} */\n", words.replace('\n', " ")),
        None => String::new(),
    }
}

fn union(choices: impl Iterator<Item = String>) -> String {
    choices.collect::<Vec<_>>().join(" | ")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
