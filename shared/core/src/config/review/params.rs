//! Checks of a parameter's schema, its default and its aliases.

use serde_json::{Map, Value};
use strum::VariantNames;

use crate::catalogue::{Format, Param, ValueKind};
use crate::common::text::nearest;
use crate::config::SCHEMA_KEYWORDS;
use crate::config::diagnostic::{At, Findings, suggest};

const TYPES: &[&str] = &["string", "integer", "number", "boolean", "array", "object", "null"];

pub fn check_param(at: At, param: &Param, found: &mut Findings) {
    if let Some(written) = texts_of(param, "type").find(|written| !TYPES.contains(written)) {
        let message = format!("`{}` is not a valid JSON Schema: there is no type `{written}`", param.name);
        return found.error(at.key("type"), message, fix_for_type(written));
    }
    for written in texts_of(param, "format").filter(|written| written.parse::<Format>().is_err()) {
        if let Some(near) = nearest(written, Format::VARIANTS.iter().copied()) {
            let message = format!("the door does not know the format `{written}`, and lets any text through");
            found.warning(at.key("format"), message, format!("did you mean `{near}`?"));
        }
    }
    if let Err(cause) = param.validator() {
        return found.error(
            at,
            format!("`{}` is not a valid JSON Schema: {cause}", param.name),
            "fix the keyword that it names",
        );
    }
    // A misspelt keyword in a nested schema would constrain nothing, in silence.
    if let Some((key, _)) =
        keywords(&param.schema).into_iter().find(|(key, _)| !SCHEMA_KEYWORDS.contains(key))
    {
        found.error(
            at,
            format!("unknown key `{key}`"),
            suggest(key, SCHEMA_KEYWORDS.iter().copied(), "use a JSON Schema keyword"),
        );
    }
    if let Some(why) = param.default().and_then(|default| param.objection(default)) {
        found.error(
            at.key("default"),
            format!("the default is not valid: {why}"),
            "change the default or the schema",
        );
    }
    for (alias, value) in &param.aliases {
        if let Some(why) = objection_to_item(param, value) {
            found.error(
                at.key("aliases"),
                format!("the alias `{alias}` leads nowhere: {why}"),
                "point it at a valid value",
            );
        }
    }
}

/// Each keyword of a schema and of the schemas inside it, with its value.
fn keywords(schema: &Map<String, Value>) -> Vec<(&str, &Value)> {
    let mut all = Vec::new();
    for (key, value) in schema {
        all.push((key.as_str(), value));
        let inner: Vec<_> = match key.as_str() {
            "items" | "additionalProperties" | "not" | "contains" => vec![value],
            "properties" | "patternProperties" => {
                value.as_object().into_iter().flat_map(Map::values).collect()
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => value.as_array().into_iter().flatten().collect(),
            _ => Vec::new(),
        };
        all.extend(inner.into_iter().filter_map(Value::as_object).flat_map(keywords));
    }
    all
}

/// The texts under one keyword, anywhere in the schema.
fn texts_of<'a>(param: &'a Param, keyword: &'a str) -> impl Iterator<Item = &'a str> {
    let values = keywords(&param.schema).into_iter().filter(move |(key, _)| *key == keyword);
    let items =
        values.flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    items.filter_map(Value::as_str)
}

/// What to write for a type that another language has.
fn fix_for_type(written: &str) -> String {
    let string_with = |format: Format| format!("write `type = \"string\", format = \"{format}\"`");
    let meant = match written.to_lowercase().as_str() {
        "int" | "int32" | "int64" | "i32" | "i64" | "uint" | "long" => "integer",
        "float" | "double" | "decimal" | "num" | "f64" => "number",
        "str" | "text" => "string",
        "bool" | "flag" | "switch" => "boolean",
        "list" | "vec" => "array",
        "dict" | "map" | "table" | "json" => "object",
        "enum" => return "write `type = \"string\", enum = […]`".into(),
        "date" => return string_with(Format::Date),
        "datetime" | "date-time" | "time" | "timestamp" => return string_with(Format::DateTime),
        "duration" => return string_with(Format::Duration),
        _ => return suggest(written, TYPES.iter().copied(), &format!("use one of {}", TYPES.join(", "))),
    };
    format!("write `type = \"{meant}\"`")
}

/// Conditions and aliases name the items of a list, not the list.
pub fn objection_to_item(param: &Param, value: &Value) -> Option<String> {
    match param.kind() {
        ValueKind::List => {
            jsonschema::validate(param.schema.get("items")?, value).err().map(|error| error.to_string())
        }
        _ => param.objection(value),
    }
}
