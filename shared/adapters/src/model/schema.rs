//! Answer schemas, cut down to what a provider's constrained decoding takes.

use serde_json::Value;

/// Constrained decoding by Claude takes closed objects and no bounds. The door checks those itself.
pub fn without_bounds(schema: &Value) -> Value {
    const KEPT: &[&str] = &["type", "enum", "const", "description", "default", "required"];
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let kept = fields.iter().filter_map(|(key, value)| {
        let value = match (key.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name.clone(), without_bounds(field))).collect()
            }
            ("anyOf" | "allOf", Value::Array(options)) => options.iter().map(without_bounds).collect(),
            ("items", items) => without_bounds(items),
            (key, value) => KEPT.contains(&key).then(|| value.clone())?,
        };
        Some((key.clone(), value))
    });
    kept.chain((schema["type"] == "object").then(|| ("additionalProperties".to_owned(), false.into())))
        .collect()
}

/// Hosted providers take no `anyOf` at a schema's root, so each field gets the choice instead.
pub fn with_object_root(schema: &Value) -> Value {
    let Some(options @ [first, ..]) = schema["anyOf"].as_array().map(Vec::as_slice) else {
        return schema.clone();
    };
    let mut merged = first.clone();
    for (name, field) in merged["properties"].as_object_mut().into_iter().flatten() {
        let mut choices = Vec::new();
        for choice in options.iter().map(|option| &option["properties"][name]) {
            choices.extend((!choices.contains(&choice)).then_some(choice));
        }
        *field = serde_json::json!({"anyOf": choices});
    }
    merged
}
