use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::backend::check_header_name;
use crate::catalogue::{Location, Param};
use crate::common::limits::MAX_TOOL_NAME;
use crate::config::diagnostic::{At, Findings, suggest};
use crate::config::file::{PARAM_KEYS, SCHEMA_KEYWORDS};

pub fn param(at: At, name: &str, mut schema: Map<String, Value>, found: &mut Findings) -> Param {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if !is_word || name.len() > MAX_TOOL_NAME {
        let fix = format!(
            "use up to {MAX_TOOL_NAME} letters, digits and underscores; `as` gives the name that is sent"
        );
        found.error(at, format!("`{name}` cannot name a parameter"), fix);
    }
    let known = || PARAM_KEYS.iter().chain(SCHEMA_KEYWORDS).copied();
    for key in schema.keys().filter(|key| !known().any(|known| known == *key)) {
        let fix = suggest(key, known(), "use a JSON Schema keyword, `positional`, `aliases` or `stated`");
        found.error(at.key(key), format!("unknown key `{key}`"), fix);
    }
    // A list under `required` is JSON Schema's own, for the fields of an object.
    let lists_fields = schema.get("required").is_some_and(Value::is_array);
    let required = if lists_fields { None } else { take(at, &mut schema, "required", found) };
    let mut param = Param {
        name: name.to_owned(),
        required: required.unwrap_or(true) && !schema.contains_key("default"),
        positional: take(at, &mut schema, "positional", found).unwrap_or(false),
        stated: take(at, &mut schema, "stated", found).unwrap_or(true),
        aliases: take(at, &mut schema, "aliases", found).unwrap_or_default(),
        location: take(at, &mut schema, "in", found),
        sent_as: take(at, &mut schema, "as", found),
        values: take(at, &mut schema, "values", found),
        schema,
        validator: Default::default(),
    };
    // A bind is compared with the default, and holds `1.0` as `1`.
    if let Some(default) = param.default().cloned() {
        param.schema["default"] = param.canonical(default);
    }
    if param.location == Some(Location::Header) {
        check_header_name(at, param.wire_name(), found);
    }
    param
}

fn take<T: DeserializeOwned>(
    at: At,
    schema: &mut Map<String, Value>,
    key: &str,
    found: &mut Findings,
) -> Option<T> {
    let read = serde_json::from_value(schema.shift_remove(key)?);
    read.map_err(|error| found.error(at.key(key), format!("`{key}`: {error}"), "fix its value")).ok()
}
