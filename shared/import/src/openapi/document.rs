//! Reads a description, within limits.

use std::io::Read;
use std::path::Path;

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};
use usher_core::common::text::{bare, clip};

use super::lenient::Lenient;

const MAX_BYTES: u64 = 64 << 20;
/// What the JSON parser allows.
const MAX_DEPTH: usize = 127;
/// More than a file of the largest size holds, and far less than its aliases could make.
const MAX_YAML_EVENTS: usize = 8_000_000;

pub fn read(path: &Path) -> Result<Value, String> {
    let unreadable = |error: std::io::Error| format!("cannot be read: {error}");
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    let stated = file.metadata().map_err(unreadable)?.len();
    // A pipe states no length.
    if stated > MAX_BYTES
        || file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MAX_BYTES
    {
        return Err(format!("is too large: the size limit is {} MiB", MAX_BYTES >> 20));
    }
    let text = str::from_utf8(&bytes).map_err(|_| "is not UTF-8; save it as that")?;
    let is_named_yaml = path
        .extension()
        .is_some_and(|ending| ["yaml", "yml"].iter().any(|yaml| ending.eq_ignore_ascii_case(yaml)));
    let document = parse(text.trim_start_matches('\u{feff}'), is_named_yaml)?;
    let (name, version, major) = match (&document["openapi"], &document["swagger"]) {
        (Value::Null, Value::Null) => {
            return Err("is not an OpenAPI description: it has no `openapi` key".into());
        }
        (Value::Null, version) => ("Swagger", bare(version), "2"),
        (version, _) => ("OpenAPI", bare(version), "3"),
    };
    if version.split('.').next() != Some(major) {
        return Err(format!(
            "is {name} {}, and import reads Swagger 2 and OpenAPI 3.0 and 3.1",
            clip(&version, 20)
        ));
    }
    Ok(document)
}

fn parse(text: &str, is_named_yaml: bool) -> Result<Value, String> {
    let too_deep = || format!("is nested too deeply: the depth limit is {MAX_DEPTH} levels");
    if text.trim_start().starts_with(['{', '[']) {
        match serde_json::from_str(text) {
            Ok(document) => return Ok(document),
            Err(error) if error.to_string().starts_with("recursion limit") => return Err(too_deep()),
            Err(error) if !is_named_yaml => return Err(format!("is not valid JSON: {error}")),
            Err(_) => {}
        }
    }
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_events: MAX_YAML_EVENTS,
            max_nodes: MAX_YAML_EVENTS,
            enforce_alias_anchor_ratio: false,
        },
        // As in JSON. `on` and `no` are words, as YAML 1.2 has it.
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
    };
    let read = serde_saphyr::from_str_with_options(text, options).map(|Lenient(document)| document);
    read.map_err(|error| match error.to_string() {
        said if said.contains("Depth") || said.contains("recursion limit") => too_deep(),
        said if said.contains("budget breached") || said.contains("alias replay") => {
            "is too large once its YAML aliases are expanded".into()
        }
        said => format!("cannot be read as YAML: {}", clip(&said, 300)),
    })
}
