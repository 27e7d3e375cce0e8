//! From a schema of OpenAPI or of an MCP tool to one that stands alone, and is small.
//! What cannot be kept is loosened, so that a value which the server takes is not refused.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};
use usher_core::common::text::bare;

use crate::prose::short;
use crate::references::{BadReference, References, items};
use crate::shape::Shape;

pub type Schema = Map<String, Value>;

/// Of one parameter. A schema past the last two is expanded again, to fewer levels.
const MAX_LEVELS: usize = 6;
const MAX_NODES: usize = 300;
const MAX_BYTES: usize = 2_000;
const MAX_DESCRIPTION_CHARS: usize = 80;

const COUNTS: &[&str] = &["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
#[rustfmt::skip]
const LEFT_TO_THE_SERVER: &[&str] = &[
    "not", "if", "contains", "prefixItems", "patternProperties", "propertyNames", "dependentRequired",
    "dependentSchemas", "$dynamicRef", "$recursiveRef",
];

/// The schema of one parameter, and what was lost on the way.
#[derive(Default)]
pub struct Expanded {
    pub schema: Schema,
    pub losses: IndexSet<String>,
}

pub fn expand<'a>(references: References<'a>, parts: &[&'a Value]) -> Result<Expanded, BadReference> {
    let shape = Shape::of(references, parts)?;
    let mut levels = MAX_LEVELS;
    loop {
        let mut walk = Walk { references, open: Vec::new(), nodes: 0, losses: IndexSet::new() };
        let schema = walk.schema(&shape, levels)?;
        let is_small = || serde_json::to_vec(&schema).is_ok_and(|written| written.len() <= MAX_BYTES);
        if levels == 0 || (walk.nodes <= MAX_NODES && (walk.nodes <= 2 || is_small())) {
            let mut expanded = Expanded { schema, losses: walk.losses };
            expanded.set_default(shape.get("default"));
            expanded.describe(shape.get("description"));
            return Ok(expanded);
        }
        levels -= 1;
    }
}

impl Expanded {
    pub fn describe(&mut self, description: &Value) {
        if let Some(text) = description.as_str().and_then(|text| short(text, MAX_DESCRIPTION_CHARS)) {
            self.schema.insert("description".into(), text.into());
        }
    }

    /// Descriptions often quote a number, or give one item for a list.
    fn set_default(&mut self, default: &Value) {
        if default.is_null() {
            return;
        }
        let validator = jsonschema::validator_for(&self.schema.clone().into());
        let unquoted = default.as_str().and_then(|text| serde_json::from_str(text).ok());
        let quoted = (default.is_i64() || default.is_boolean()).then(|| bare(default).into());
        let mut spellings =
            [Some(default.clone()), unquoted, quoted, Some(json!([default]))].into_iter().flatten();
        let fits = |value: &Value| {
            is_writable(value) && validator.as_ref().is_ok_and(|schema| schema.is_valid(value))
        };
        match spellings.find(fits) {
            Some(value) => drop(self.schema.insert("default".into(), value)),
            None => _ = self.losses.insert("its default is not valid, and was left out".into()),
        }
    }
}

struct Walk<'a> {
    references: References<'a>,
    /// The properties, items and alternatives that are being expanded.
    open: Vec<Vec<*const Value>>,
    nodes: usize,
    losses: IndexSet<String>,
}

impl<'a> Walk<'a> {
    fn lose(&mut self, what: impl Into<String>) {
        self.losses.insert(what.into());
    }

    fn inner(&mut self, parts: &[&'a Value], levels: usize) -> Result<Schema, BadReference> {
        self.schema(&Shape::of(self.references, parts)?, levels - 1)
    }

    fn schema(&mut self, shape: &Shape<'a>, levels: usize) -> Result<Schema, BadReference> {
        self.nodes += 1;
        let mut schema = self.constraints(shape);
        let (item, other) = (shape.get("items"), shape.get("additionalProperties"));
        let nested = [item, other].into_iter().filter(|nested| nested.is_object());
        let children = shape.properties.values().flatten().chain(&shape.alternatives).copied().chain(nested);
        let children: Vec<_> = children.map(std::ptr::from_ref).collect();
        if self.open.contains(&children) && !children.is_empty() {
            self.lose("its schema is recursive (a cyclic reference), and was cut where it repeats");
        } else if !children.is_empty() && (levels == 0 || self.nodes > MAX_NODES) {
            self.lose("its schema is too large or deep, and was cut");
        } else {
            self.open.push(children);
            self.nest(shape, levels, &mut schema)?;
            self.open.pop();
        }
        // Model providers refuse a list that says nothing of its items.
        if schema.get("type").is_some_and(|name| name == "array") {
            schema.entry("items").or_insert_with(|| json!({}));
        }
        Ok(schema)
    }

    fn nest(&mut self, shape: &Shape<'a>, levels: usize, schema: &mut Schema) -> Result<(), BadReference> {
        let (mut properties, mut required) = (Map::new(), shape.required.clone());
        for (name, parts) in &shape.properties {
            if self.nodes > MAX_NODES {
                // This try is given up anyway.
                return Ok(());
            }
            let property = Shape::of(self.references, parts)?;
            if property.is_read_only() {
                required.shift_remove(name);
            } else {
                if property.nullable && required.contains(name) {
                    self.lose(format!("its `{name}` is required and may be null, but null cannot be sent"));
                }
                properties.insert((*name).into(), self.schema(&property, levels - 1)?.into());
            }
        }
        schema.extend((!properties.is_empty()).then(|| ("properties".into(), properties.into())));
        schema.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
        if shape.get("items").is_object() && shape.get("prefixItems").is_null() {
            let mut item = self.inner(&[shape.get("items")], levels)?;
            // Descriptions often list on the array what its items may be.
            if items(schema.get("enum").unwrap_or(&Value::Null)).iter().any(|choice| !choice.is_array()) {
                item.extend(schema.shift_remove_entry("enum"));
            }
            schema.insert("items".into(), item.into());
        }
        let other = match shape.get("additionalProperties") {
            _ if !shape.get("patternProperties").is_null() || !shape.alternatives.is_empty() => None,
            Value::Bool(false) => Some(false.into()),
            other @ Value::Object(_) => {
                Some(self.inner(&[other], levels)?).filter(|other| !other.is_empty()).map(Value::from)
            }
            _ => None,
        };
        schema.extend(other.map(|other| ("additionalProperties".into(), other)));
        let alternatives: Result<_, _> =
            shape.alternatives.iter().take(MAX_NODES).map(|one| self.inner(&[one], levels)).collect();
        for (keyword, value) in any_of(alternatives?) {
            schema.entry(keyword).or_insert(value);
        }
        Ok(())
    }

    fn constraints(&mut self, shape: &Shape) -> Schema {
        let mut schema = Schema::new();
        let mut keep = |keyword: &str, value: Value| drop(schema.insert(keyword.into(), value));
        let types = shape.types();
        match types.as_slice() {
            [] => {}
            [one] => keep("type", json!(one)),
            several => keep("type", json!(several)),
        }
        let choices: IndexSet<_> =
            shape.choices().into_iter().map(|choice| as_typed(choice, &types)).collect();
        if types == ["string"] && shape.choices().into_iter().any(Value::is_f64) {
            self.lose(
                "its choices were read as numbers, as 3.10 is 3.1, and were left out; put them in quotes",
            );
        } else if !choices.is_empty() && choices.iter().all(is_writable) {
            keep("enum", json!(choices));
        }
        if types == ["string"] && shape.get("format").is_string() {
            keep("format", shape.get("format").clone());
        }
        match shape.get("pattern") {
            Value::Null => {}
            pattern if jsonschema::validator_for(&json!({"pattern": pattern})).is_ok() => {
                keep("pattern", pattern.clone())
            }
            _ => self.lose("its pattern is not a valid regular expression, and was left out"),
        }
        for (inclusive, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
            // OpenAPI 3.0 makes a bound exclusive with a boolean beside it.
            let first = if *shape.get(exclusive) == true { exclusive } else { inclusive };
            for (keyword, bound) in [(first, shape.get(inclusive)), (exclusive, shape.get(exclusive))] {
                if bound.is_number() && is_writable(bound) {
                    keep(keyword, bound.clone());
                }
            }
        }
        for keyword in
            COUNTS.iter().filter(|keyword| shape.get(keyword).as_i64().is_some_and(|count| count >= 0))
        {
            keep(keyword, shape.get(keyword).clone());
        }
        if shape.get("multipleOf").as_f64().is_some_and(|step| step > 0.0)
            && is_writable(shape.get("multipleOf"))
        {
            keep("multipleOf", shape.get("multipleOf").clone());
        }
        if *shape.get("uniqueItems") == true && (types.is_empty() || types.contains(&"array")) {
            keep("uniqueItems", true.into());
        }
        for keyword in LEFT_TO_THE_SERVER.iter().filter(|keyword| !shape.get(keyword).is_null()) {
            self.lose(format!("its `{keyword}` is left for the server to check"));
        }
        schema
    }
}

/// YAML reads the `1` of a string's choices as a number, and people quote a number's.
fn as_typed(choice: &Value, types: &[&str]) -> Value {
    match (choice, types) {
        (Value::Number(_) | Value::Bool(_), ["string"]) => bare(choice).into(),
        (Value::String(text), ["integer" | "number" | "boolean"]) => {
            serde_json::from_str(text).unwrap_or_else(|_| choice.clone())
        }
        _ => choice.clone(),
    }
}

/// TOML has no null, and no integer past 63 bits.
fn is_writable(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Number(number) => number.is_i64() || number.is_f64(),
        Value::Array(items) => items.iter().all(is_writable),
        Value::Object(fields) => fields.values().all(is_writable),
        Value::Bool(_) | Value::String(_) => true,
    }
}

/// The simplest schema that takes whatever one of these takes. Never `oneOf`: loosened, they may overlap.
pub fn any_of(mut alternatives: Vec<Schema>) -> Schema {
    let mut seen = HashSet::new();
    alternatives.retain(|one| seen.insert(one.clone()));
    if alternatives.len() <= 1 || alternatives.iter().any(Schema::is_empty) {
        return alternatives.into_iter().min_by_key(Schema::len).unwrap_or_default();
    }
    let mut schema = Schema::new();
    let shared = alternatives[0]
        .get("type")
        .filter(|name| alternatives.iter().all(|one| one.get("type") == Some(name)));
    schema.extend(shared.map(|name| ("type".into(), name.clone())));
    let choices: Option<Vec<_>> = alternatives.iter().map(|one| one.get("enum")).collect();
    if let Some(choices) = choices {
        schema.insert("enum".into(), json!(choices.into_iter().flat_map(items).collect::<IndexSet<_>>()));
    } else if !alternatives.contains(&schema) {
        schema.insert("anyOf".into(), json!(alternatives));
    }
    schema
}
