//! Values as the text of a body or a query.

use serde_json::Value;

use crate::common::text::bare;

/// How a body is written, by the `Content-Type` that its call sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Json,
    Form,
    Text,
}

impl Encoding {
    pub fn of(content_type: &str) -> Self {
        match content_type.split(';').next().unwrap_or_default().trim().to_lowercase().as_str() {
            "application/x-www-form-urlencoded" => Self::Form,
            json if json.ends_with("/json") || json.ends_with("+json") || json.contains("/x-amz-json") => {
                Self::Json
            }
            _ => Self::Text,
        }
    }

    pub fn write(self, body: &Value) -> String {
        match self {
            Self::Json => body.to_string(),
            Self::Text => bare(body),
            Self::Form => {
                let mut pairs = Vec::new();
                for (name, value) in body.as_object().into_iter().flatten() {
                    query_pairs(name, value, &mut pairs);
                }
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
            }
        }
    }
}

/// A list of scalars repeats its name, and an object's fields go as `name[field]`. Any other list
/// goes as `name[0]`, or its items would run together.
pub fn query_pairs(name: &str, value: &Value, pairs: &mut Vec<(String, String)>) {
    let is_nested = name.ends_with(']') && !name.ends_with("[]");
    match value {
        Value::Array(items) if is_nested || items.iter().any(|item| item.is_object() || item.is_array()) => {
            items.iter().enumerate().for_each(|(at, item)| query_pairs(&format!("{name}[{at}]"), item, pairs))
        }
        Value::Array(items) => items.iter().for_each(|item| query_pairs(name, item, pairs)),
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| query_pairs(&format!("{name}[{key}]"), field, pairs))
        }
        scalar => pairs.push((name.to_owned(), bare(scalar))),
    }
}
