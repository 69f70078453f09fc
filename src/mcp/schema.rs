//! A tool's schema, derived from its request type, and arguments read as hosts really send them.

use anyhow::Result;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::{Code, Object, read_switch};

/// Every request that a model makes holds the schemas, so this keeps only each argument's type and
/// description.
pub fn schema_of<T: JsonSchema>() -> Object {
    let derived = SchemaSettings::draft07()
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    let mut properties = Object::new();
    for (name, property) in derived["properties"].as_object().into_iter().flatten() {
        let mut property = property.as_object().cloned().unwrap_or_default();
        property.retain(|keyword, _| ["type", "items", "description"].contains(&keyword.as_str()));
        // An optional argument comes as `["string", "null"]`, and some hosts take only one type.
        if let Some(kind) = property.get("type").and_then(|kinds| kinds.get(0)).cloned() {
            property.insert("type".into(), kind);
        }
        properties.insert(name.clone(), property.into());
    }
    let mut schema = Object::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties.into()),
    ]);
    if let Some(required) = derived.get("required") {
        schema.insert("required".into(), required.clone());
    }
    schema
}

pub fn read_arguments<T: JsonSchema + DeserializeOwned>(arguments: Object) -> Result<T> {
    let (schema, mut converted) = (schema_of::<T>(), Object::new());
    let wrong = |problem: String| Code::Usage.error(problem, "Follow the tool's schema.");
    for (name, value) in arguments.into_iter().filter(|(_, value)| !value.is_null()) {
        let Some(kind) = schema["properties"][&name]["type"].as_str() else {
            return Err(wrong(format!("the argument {name:?} is unknown")));
        };
        // Some hosts fill every optional argument with an empty text.
        if kind != "string" && value == "" {
            continue;
        }
        let value = convert(value, kind)
            .ok_or_else(|| wrong(format!("the argument {name:?} is not a valid {kind}")))?;
        converted.insert(name, value);
    }
    serde_json::from_value(converted.into())
        .map_err(|error| wrong(format!("the arguments do not fit: {error}")))
}

/// Hosts send numbers and lists as text, and text that looks like a number as a number.
fn convert(value: Value, kind: &str) -> Option<Value> {
    match (kind, value) {
        ("string", text @ Value::String(_)) => Some(text),
        ("string", other @ (Value::Number(_) | Value::Bool(_))) => Some(other.to_string().into()),
        ("integer", Value::Number(number)) => whole_number(&number.to_string()),
        ("integer", Value::String(text)) => {
            whole_number(text.trim().trim_start_matches(['P', 'p']))
        }
        ("boolean", switch @ Value::Bool(_)) => Some(switch),
        ("boolean", Value::String(text)) => read_switch(&text).map(Value::Bool),
        ("array", Value::Array(items)) => items
            .into_iter()
            .map(|item| convert(item, "string"))
            .collect(),
        ("array", Value::String(text)) => match serde_json::from_str(&text) {
            Ok(Value::Array(items)) => convert(items.into(), kind),
            _ => Some(
                text.split(',')
                    .map(str::trim)
                    .filter(|item| !item.is_empty())
                    .collect(),
            ),
        },
        _ => None,
    }
}

fn whole_number(text: &str) -> Option<Value> {
    text.strip_suffix(".0")
        .unwrap_or(text)
        .parse::<u64>()
        .ok()
        .map(Value::from)
}
