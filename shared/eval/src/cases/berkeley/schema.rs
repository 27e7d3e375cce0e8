//! The leaderboard's loose schemas, as parameters of a catalogue.

use serde_json::{Map, Value, json};
use usher_import::is_reworded;

pub fn param(name: &str, loose: &Value, required: bool) -> Value {
    let mut param = strict(loose);
    if is_reworded(name, &param, &[]) {
        param["stated"] = false.into();
    }
    if !required {
        param["required"] = false.into();
    }
    param
}

fn strict(loose: &Value) -> Value {
    let mut schema = json!({});
    let kind = loose["type"].as_str().and_then(json_type);
    if let Some(kind) = kind {
        schema["type"] = kind.into();
    }
    if loose["description"].is_string() {
        schema["description"] = loose["description"].clone();
    }
    if kind == Some("array") && loose["items"].is_object() {
        schema["items"] = strict(&loose["items"]);
    }
    if let Some(fields) = loose["properties"].as_object() {
        schema["properties"] = fields.iter().map(|(name, field)| (name.clone(), strict(field))).collect();
    }
    let listed = loose["enum"].as_array().into_iter().flatten().filter(|choice| !holds_null(choice));
    let choices: Vec<_> = listed.cloned().collect();
    if !choices.is_empty() {
        // Choices written on a list are those of its items.
        let of = if kind == Some("array") { &mut schema["items"] } else { &mut schema };
        if !choices.iter().all(|choice| fits(choice, of)) {
            *of = of.get("description").map_or(json!({}), |text| json!({"description": text}));
        }
        of["enum"] = choices.into();
    }
    // A default such as `null` for a number only says that the argument may be left out.
    if !holds_null(&loose["default"]) && fits(&loose["default"], &schema) {
        schema["default"] = loose["default"].clone();
    }
    schema
}

/// Nothing for `any`.
fn json_type(name: &str) -> Option<&'static str> {
    Some(match name.to_lowercase().as_str() {
        "string" | "str" | "char" => "string",
        "integer" | "int" | "long" => "integer",
        "number" | "float" | "double" => "number",
        "boolean" | "bool" => "boolean",
        "array" | "list" | "tuple" => "array",
        "object" | "dict" => "object",
        _ => return None,
    })
}

/// TOML cannot say it.
fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(fields) => fields.values().any(holds_null),
        scalar => scalar.is_null(),
    }
}

/// Covers the keywords that [`strict`] keeps.
fn fits(value: &Value, schema: &Value) -> bool {
    let fields_fit = |fields: &Map<String, Value>| {
        fields.iter().all(|(name, field)| fits(field, &schema["properties"][name]))
    };
    let has_type = match schema["type"].as_str() {
        Some("string") => value.is_string(),
        Some("integer") => value.is_i64(),
        Some("number") => value.is_number(),
        Some("boolean") => value.is_boolean(),
        Some("array") => {
            value.as_array().is_some_and(|all| all.iter().all(|one| fits(one, &schema["items"])))
        }
        Some("object") => value.as_object().is_some_and(fields_fit),
        _ => true,
    };
    has_type && schema["enum"].as_array().is_none_or(|choices| choices.contains(value))
}
