//! One parameter: a JSON Schema, plus how people say it and where it is sent.

use std::sync::OnceLock;

use indexmap::IndexMap;
use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::format::{self, Format};
use crate::common::text::{bare, clip, join};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Query,
    Body,
    Header,
}

/// How a value is written in a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Text,
    Number,
    Boolean,
    List,
    Object,
    /// No type, or several.
    Any,
}

impl ValueKind {
    pub fn of(schema: &Map<String, Value>) -> Self {
        match schema.get("type").and_then(Value::as_str) {
            Some("string") => Self::Text,
            Some("integer" | "number") => Self::Number,
            Some("boolean") => Self::Boolean,
            Some("array") => Self::List,
            Some("object") => Self::Object,
            _ => Self::Any,
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Param {
    pub name: String,
    pub schema: Map<String, Value>,
    /// Must be given: it has no default and is not optional.
    pub required: bool,
    pub positional: bool,
    /// Whether a model may only use a value that the requester wrote.
    pub stated: bool,
    pub aliases: IndexMap<String, Value>,
    pub location: Option<Location>,
    /// The backend's name for it, where that is not `name`.
    pub sent_as: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<super::ValueSource>,
    /// Compiled on first use, so that a large catalogue starts quickly.
    #[serde(skip)]
    pub(crate) validator: OnceLock<Result<Validator, String>>,
}

impl Param {
    pub fn kind(&self) -> ValueKind {
        ValueKind::of(&self.schema)
    }

    pub fn item_schema(&self) -> Option<&Map<String, Value>> {
        self.schema.get("items")?.as_object()
    }

    pub fn default(&self) -> Option<&Value> {
        self.schema.get("default")
    }

    /// Its format or that of its items, if it is one that the door enforces.
    pub fn format(&self) -> Option<Format> {
        self.schema.get("format").or_else(|| self.item_schema()?.get("format"))?.as_str()?.parse().ok()
    }

    pub fn description(&self) -> Option<&str> {
        self.schema.get("description")?.as_str()
    }

    /// An example, even one quoted in the description, asks for values to be written that way.
    pub fn shows_a_form(&self) -> bool {
        let quotes_an_example =
            |description: &str| [" '", " \"", "('", "(\""].iter().any(|mark| description.contains(mark));
        self.listed().is_empty()
            && (self.schema.contains_key("examples") || self.description().is_some_and(quotes_an_example))
    }

    pub fn wire_name(&self) -> &str {
        self.sent_as.as_deref().unwrap_or(&self.name)
    }

    fn listed(&self) -> &[Value] {
        let listed = self.schema.get("enum").or_else(|| self.item_schema()?.get("enum"));
        listed.and_then(Value::as_array).map(Vec::as_slice).unwrap_or_default()
    }

    /// The values of its `enum`, as typed.
    pub fn choices(&self) -> Vec<String> {
        self.listed().iter().map(bare).collect()
    }

    pub(crate) fn validator(&self) -> Result<&Validator, &String> {
        let compile = || format::validator(&self.schema.clone().into());
        self.validator.get_or_init(compile).as_ref()
    }

    /// The one spelling of a value: aliases and letter case resolved, `3.0` as `3`.
    pub(crate) fn canonical(&self, value: Value) -> Value {
        match value {
            Value::Array(items) if self.kind() == ValueKind::List => {
                items.into_iter().map(|item| self.canonical(item)).collect()
            }
            Value::String(_) if self.listed().contains(&value) => value,
            Value::String(text) => {
                let lower = text.to_lowercase();
                let listed = self
                    .listed()
                    .iter()
                    .find(|value| value.as_str().is_some_and(|v| v.to_lowercase() == lower));
                let aliased =
                    || self.aliases.iter().find(|(alias, _)| alias.to_lowercase() == lower).map(|(_, to)| to);
                let formatted =
                    || self.format().and_then(|format| format.canonical(&text)).unwrap_or(text).into();
                listed.or_else(aliased).cloned().unwrap_or_else(formatted)
            }
            Value::Number(number) => match number.as_f64() {
                Some(float) if number.is_f64() && float.fract() == 0.0 && float.abs() < 1e15 => {
                    (float as i64).into()
                }
                _ => number.into(),
            },
            other => other,
        }
    }

    /// Why the schema refuses this value, if it does.
    pub(crate) fn objection(&self, value: &Value) -> Option<String> {
        let error = match self.validator() {
            Ok(validator) => validator.validate(value).err()?,
            Err(cause) => return Some(format!("its schema in the configuration is broken: {cause}")),
        };
        let path = error.instance_path().to_string();
        let shown = clip(&error.instance().to_string(), 80);
        if let ValidationErrorKind::Format { format } = error.kind()
            && let Ok(format) = format.parse::<Format>()
        {
            return Some(format!("{shown} is not {}", format.form()));
        }
        Some(match error.kind().keyword() {
            "enum" if path.is_empty() => {
                format!("{shown} is not one of {}", clip(&join(self.choices(), ", "), 300))
            }
            _ if path.is_empty() => clip(&error.masked_with(shown).to_string(), 400),
            _ => clip(&format!("at {path}, {}", error.masked_with(shown)), 400),
        })
    }
}
